"""Mutation-tests the judge: breaks one line of the reference compressor at a time, and plays `validate`.

    python -m benchmarks.mutation [--slice K] [--sessions N] [--cap N] [--jobs N] [MODULE...]

It plays the very sessions that `distil validate` does, through the same subjects. With no --slice it takes
every mutation of the modules that decide when a cached or signed block may change. With one, it takes an
eighth of those of the other modules that guard a conversation, chosen by a hash of their names.

`labels.toml` says why some mutations can do no harm, and which code `validate` is not meant to run. Those
play a few sessions, and count if caught.
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

import click

from benchmarks.mutation.switch import SWITCH, instrument
from benchmarks.mutation.trials import Trial, trials, unbroken
from distil.contract.engine.search import SWEEP_SESSIONS

CORE = ("forms.coldpoint", "forms.quotes", "forms.branch", "prefix.signatures", "prefix.breakpoints")
OTHERS = (
    *("plan", "mode", "pipeline", "turn", "recovery", "batches", "forms.choice", "forms.handles"),
    *(
        "prefix.head",
        "prefix.lineage",
        "prefix.renderer",
        "prefix.replay",
        "apis.canonical",
        "request.history",
    ),
    *("expand.hidden", "expand.tool", "expand.parts", "expand.relay", "store", "store.keys", "store.records"),
    *("lossless.references", "transforms.reread"),
)
SLICES = 8
_LABELS = Path(__file__).with_name("labels.toml")
_CAP_IF_LABELLED = 4
_VERDICTS = ("caught", "harmless", "unplayed", "MISSED")


def slice_of(name: str) -> int:
    return sha256(name.encode()).digest()[0] % SLICES + 1


def labels_of(names: Collection[str]) -> dict[str, str]:
    """In the file, `...` stands for any text, so that a label outlasts most edits of its line."""
    labels: dict[str, str] = {}
    for label, groups in tomllib.loads(_LABELS.read_text(encoding="utf-8")).items():
        listed = (re.escape(each) for group in groups for each in group["mutations"])
        pattern = re.compile("|".join(listed).replace(re.escape("..."), ".*"))
        labels |= dict.fromkeys(filter(pattern.fullmatch, names), label)
    return labels


def described(name: str, trial: Trial, verdict: str) -> str:
    how = trial.caught_by.violation if trial.caught_by else "changes traffic" * trial.changes_traffic
    return f"{verdict:<9}{how:<42} {trial.sessions:>4} sessions  {name}"


@click.command(help=__doc__)
@click.argument("modules", nargs=-1)
@click.option("--slice", "slices", type=click.IntRange(1, SLICES), multiple=True)
@click.option("--sessions", default=SWEEP_SESSIONS, help="Random sessions after the fixed set.")
@click.option("--cap", type=click.IntRange(1), help="The most sessions to play for one mutation.")
@click.option("--only", multiple=True, help="Only the mutations whose names hold this text.")
@click.option("--jobs", default=2, type=click.IntRange(1))
def main(
    modules: tuple[str, ...],
    slices: tuple[int, ...],
    sessions: int,
    cap: int | None,
    only: tuple[str, ...],
    jobs: int,
) -> None:
    modules = modules or (OTHERS if slices else CORE)
    instrument({*CORE, *OTHERS, *modules})  # Those that are not tried still tell one session from another.
    names = [name for name, module in SWITCH.modules.items() if module in modules]
    names = [name for name in names if not only or any(text in name for text in only)]
    names = [name for name in names if not slices or slice_of(name) in slices]
    plays = unbroken(sessions, jobs)
    if broken := next((each for each in plays if each.violation), None):
        raise click.ClickException(f"the reference itself violates {broken.violation} in {broken.script}")
    labels, counts = labels_of(names), defaultdict[str, Counter[str]](Counter)
    caps = {name: _CAP_IF_LABELLED if name in labels else cap for name in names}
    for name, trial in zip(names, trials(caps, plays, jobs), strict=True):
        verdict = "caught" if trial.caught_by else labels.get(name, "MISSED")
        counts[SWITCH.modules[name]][verdict] += 1
        click.echo(described(name, trial, verdict))
    for module, count in (*sorted(counts.items()), ("All", sum(counts.values(), Counter[str]()))):
        click.echo(
            f"{module:<22}" + ", ".join(f"{count[verdict]} {verdict.lower()}" for verdict in _VERDICTS)
        )


if __name__ == "__main__":
    main()
