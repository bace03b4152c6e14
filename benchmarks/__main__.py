"""Print Markdown tables of time and peak memory. It needs Linux and the `dev` extra.

PARTS are start, validate, turns, sweeps, library, files, readers, serving, crowd, marathon and recordings,
which all run by default, and power and hypothesis, which measure the fuzzer and the Hypothesis
strategies against the mutants.

Every case runs in a process of its own, with a fresh HOME. Growth is the time for a byte of the tenfold input
over that for a byte of the large one, after the small input's time is taken off both: 1 is linear. A dash
means that the times are too close to tell.

For --peers, make a folder with a virtual environment called NAME-VERSION for any of these. The run then moves
into a network namespace, for which it needs `unshare` and `ip`.

\b
    python -m venv DIR/distil-llm-1.58.0
    DIR/distil-llm-1.58.0/bin/pip install distil-llm==1.58.0
    python -m venv DIR/headroom-ai-0.42.0
    DIR/headroom-ai-0.42.0/bin/pip install 'headroom-ai[proxy]==0.42.0'
    python -m venv DIR/promptcachelint-0.1.0
    DIR/promptcachelint-0.1.0/bin/pip install promptcachelint==0.1.0
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import hypothesis_power, power
from benchmarks.inputs import SHAPES
from benchmarks.parts import PARTS, Bench
from benchmarks.peers import Peers, leave_the_network
from benchmarks.tables import SIZES
from distil.contract.mutants import MUTANTS

_PATH = click.Path(exists=True, resolve_path=True, path_type=Path)
_COUNT = click.IntRange(1)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "power", "hypothesis"]), metavar="[PARTS]...")
@click.option("--seed", default=0, help="Chooses the inputs.")
@click.option("--size", "sizes", multiple=True, type=click.Choice(SIZES), default=SIZES)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    type=click.Choice(list(SHAPES)),
    default=("session", "line"),
    help="An agent's session, outputs of one line up to a megabyte, or a session of up to 1,000 turns.",
)
@click.option("--recording", "recordings", multiple=True, type=_PATH, help="Measure on this file too.")
@click.option("--peers", type=_PATH, metavar="DIR", help="Measure the peers in this folder too.")
@click.option("--seeds", default=20, type=_COUNT, help="For power: how many, from --seed on.")
@click.option("--cap", default=300, type=_COUNT, help="For power: the most sessions for a seed.")
@click.option(
    "--mutant",
    "mutants",
    multiple=True,
    type=click.Choice(list(MUTANTS)),
    metavar="NAME",
    help="For power and hypothesis: only this one.",
)
def main(
    parts: tuple[str, ...],
    seed: int,
    sizes: tuple[str, ...],
    shapes: tuple[str, ...],
    recordings: tuple[Path, ...],
    peers: Path | None,
    seeds: int,
    cap: int,
    mutants: tuple[str, ...],
) -> None:
    others = Peers.under(peers) if peers else Peers()
    if peers:
        leave_the_network()
    with TemporaryDirectory(prefix="distil-bench-") as scratch:
        bench = Bench.of(seed, sizes, shapes, recordings, others, Path(scratch))
        for part in parts or PARTS:
            if part == "power":
                jobs = len(os.sched_getaffinity(0))
                lines = power.report(mutants or list(MUTANTS), range(seed, seed + seeds), cap, jobs)
            elif part == "hypothesis":
                lines = hypothesis_power.report(mutants or list(MUTANTS), seed)
            else:
                lines = PARTS[part](bench)
            for line in lines:
                click.echo(line)


if __name__ == "__main__":
    main()
