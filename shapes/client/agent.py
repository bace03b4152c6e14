"""The tool calls that a step asks of the model, and what each tool then prints."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct

from distil.shapes.client import prose
from distil.shapes.client.toolkits import DEFERRED, QUERY, REPORT, TOOL_SEARCH, Toolkit
from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.shapes.reply import Call
from distil.shapes.request import Result
from distil.shapes.script import Act, Quote, Step


class Corpus(NamedTuple):
    """Where bulk text comes from."""

    render: Callable[[Payload, str, str], str]
    """A payload's text, given the conversation's stamp and something to echo."""
    topics: Sequence[str]


_COMMANDS = {
    PayloadKind.LOG: "journalctl -u nightly",
    PayloadKind.TESTS: "pytest -v",
    PayloadKind.DIFF: "git diff HEAD~1",
    PayloadKind.SOURCE: "git show HEAD:src/job.py",
}
_ODD_ARGUMENTS: dict[Spice, dict[str, object]] = {
    Spice.NUMBERS: {"id": 9007199254740993, "rate": 1e-07, "note": None, "tags": [], "all": False, "in": {}},
    Spice.LETTERS: {"name": "Zoë <日本> & \u2028 🔎", "blank": "", "json": '{"a": [1]}'},
}


class Agent(Struct):
    """Remembers the last file and the last output, for a later step to re-read or quote."""

    toolkit: Toolkit
    corpus: Corpus
    stamp: str
    defers: bool = False
    """The client has a deferred tool, and one that loads it."""
    files: int = 0
    source: str = ""
    printed: str = ""

    @property
    def path(self) -> str:
        return f"/srv/app/src/module_{self.files}.py"

    def actions(self, step: Step) -> list[Result]:
        match step.act:
            case Act.TOOL:
                payload = step.payload
                # Only the first few of a wide round are bulky.
                others = (
                    replace(payload, seed=payload.seed + 1_000 * i, size=payload.size if i < 3 else 80)
                    for i in range(1, step.n + 1)
                )
                return [self._run(payload), *map(self._run, others)]
            case Act.FAILING_TOOL | Act.SYSTEM | Act.INTERRUPT | Act.PARALLEL_EXPAND:
                return [self._run(step.payload, failed=step.act is Act.FAILING_TOOL)]
            case Act.READ | Act.REREAD:
                return [self._read(step)]
            case Act.PARALLEL_READ:
                return [self._run(step.payload), self._read(Step(Act.READ, 0, step.payload))][
                    :: -1 if step.n % 2 else 1
                ]
            case Act.EDIT:
                return [self._edit(step)]
            case Act.WRITE:
                self._new_file(step.payload)
                return [Result(self.toolkit.write(self.path, self.source), f"Wrote {self.path}.")]
            case Act.IMAGE if step.n % 2:
                return [self._look(step.payload.seed + i) for i in range(step.n // 2 + 1)]
            case Act.TOOL_SEARCH if self.defers:
                return [Result(Call("", TOOL_SEARCH.name, {"query": DEFERRED.name}), "", loads=DEFERRED.name)]
        return []

    def _look(self, seed: int) -> Result:
        return Result(self.toolkit.read(f"/srv/app/chart_{seed}.png"), "An image.", image=prose.picture(seed))

    def render(self, payload: Payload) -> str:
        return self.corpus.render(payload, self.stamp, prose.opening(self.stamp))

    def _run(self, payload: Payload, failed: bool = False) -> Result:
        self.printed = self.render(payload)
        if payload.kind is PayloadKind.JSON:
            arguments = {
                "table": "orders",
                "index": payload.seed,
                "sample": 1.0,
                "where": {"since": "2026-01-01", **_ODD_ARGUMENTS.get(payload.spice, {})},
            }
            return Result(Call("", QUERY.name, arguments), self.printed, failed)
        if payload.kind is PayloadKind.TABLE:
            return Result(Call("", REPORT.name, {}), self.printed, failed)
        if payload.kind is PayloadKind.SEARCH:
            return Result(self.toolkit.grep("def"), self.printed, failed)
        call = self.toolkit.run(_COMMANDS[payload.kind])
        return Result(call, self.toolkit.output(self.printed, failed), failed)

    def _new_file(self, payload: Payload) -> None:
        self.files += 1
        self.source = self.render(replace(payload, kind=PayloadKind.SOURCE))

    def _read(self, step: Step) -> Result:
        if step.act is Act.READ or not self.source:
            self._new_file(step.payload)
        elif step.n % 2:
            self._change(_excerpt(self.source, step.payload.seed + 1, 1))
        if step.act is Act.READ and step.n % 2:
            return Result(self.toolkit.run(f"cat {self.path}"), self.toolkit.output(self.source))
        return Result(self.toolkit.read(self.path), self.toolkit.listing(self.path, self.source))

    def _edit(self, step: Step) -> Result:
        quote = list(Quote)[step.n % len(Quote)]
        # The file does not hold a tool's output. Some targets restore a result only for an edit that failed.
        fails = quote in (Quote.TOOL_OUTPUT, Quote.MISQUOTED)
        text = self.printed if fails else "" if quote is Quote.UNSEEN else self.source
        old = _excerpt(text, step.payload.seed, 3 if quote is Quote.LINES else 1)
        old = old or f"RETRY_LIMIT_{self.stamp} = {step.payload.seed}"
        old += "~" * (quote is Quote.MISQUOTED)
        outcome = f"Error: the text was not found in {self.path}." if fails else f"Updated {self.path}."
        return Result(self.toolkit.edit(self.path, old, self._change(old)), outcome)

    def _change(self, old: str) -> str:
        new = f"{old}  # checked"
        self.source = self.source.replace(old, new, 1)
        return new


def _excerpt(text: str, seed: int, count: int) -> str:
    """`count` lines from the middle half of `text`, which is what a digest drops."""
    lines = text.split("\n")
    middle = range(len(lines) // 4, max(len(lines) * 3 // 4, 1))
    starts = [index for index in middle if 20 <= len(lines[index].strip()) <= 400]
    if not starts:
        return ""
    start = starts[(len(starts) // 2 + seed * 7) % len(starts)]
    return "\n".join(lines[start : start + count]).rstrip()
