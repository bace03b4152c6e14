"""A text as lines, for the folds to work on. Pinned lines come out as they went in, whatever a fold does."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from distil.compressor.digests import kinds, pins, terminal
from distil.compressor.digests.options import Options, Span
from distil.compressor.digests.source import is_code

_NEIGHBOURS = 3
_compiled = cache(re.compile)


class Sheet:
    def __init__(self, text: str, options: Options) -> None:
        self.options = options
        self.lossless = options.lossless
        self.text = text if options.lossless else terminal.uncoloured(text)
        self._raw = text
        self.originals = text.split("\n")
        self.lines = self.originals if self.text == text else self.text.split("\n")
        """What a terminal would show."""
        self._out: list[str | None] = list(self.lines)
        if "\r" in text and not options.lossless:
            self._out = list(shown := [terminal.last_frame(line) for line in self.lines])
            self.lines = [line.removesuffix("\r") for line in shown]
        self.kinds = kinds.classify(self.lines)
        self._taken: list[Span] = []
        self._notes: dict[int, str] = {}
        self._pinned: set[int] | None = None

    @property
    def pinned(self) -> set[int]:
        if self._pinned is None:
            self._pinned = pins.pinned_lines(self._raw, self.options.keep)
            if self.text != self._raw:
                self._pinned |= pins.pinned_lines(self.text, self.options.keep)
                self._pinned |= terminal.lines_that_quote_escapes(self.originals)
        return self._pinned

    def runs(self, pattern: str) -> list[range]:
        """The stretches of lines whose kinds match `pattern`, and that no earlier fold took."""
        return [range(*found.span()) for found in _compiled(pattern).finditer(self.free_kinds())]

    def free_kinds(self) -> str:
        if self._taken:
            letters = list(self.kinds)
            for start, end in self._taken:
                letters[start:end] = kinds.TAKEN * (end - start)
            self.kinds, self._taken = "".join(letters), []
        return self.kinds

    def take(self, run: range) -> None:
        self._taken.append((run.start, run.stop))

    def unpinned(self, run: Iterable[int]) -> Iterator[range]:
        """The stretches of consecutive lines in `run` that may change."""
        pinned = self.pinned
        if isinstance(run, range) and run and pinned.isdisjoint(run):
            yield run
            return
        start = stop = 0
        for row in run:
            if row not in pinned:
                if row != stop:
                    if stop > start:
                        yield range(start, stop)
                    start = row
                stop = row + 1
        if stop > start:
            yield range(start, stop)

    def slice(self, run: range) -> list[str]:
        return self.lines[run.start : run.stop]

    def beside_code(self, run: range) -> bool:
        """Whether the lines around `run` suggest that it is part of a source file."""
        around = self.lines[max(0, run.start - _NEIGHBOURS) : run.start]
        around += self.lines[run.stop : run.stop + _NEIGHBOURS]
        return any(is_code(line.removeprefix("Output: ")) for line in around if not terminal.is_wrapper(line))

    def replace(self, run: range, text: str | None) -> None:
        """Put `text` in the place of unpinned lines."""
        self._out[run.start : run.stop] = [text, *[None] * (len(run) - 1)]
        self.take(run)

    def replace_copies(self, run: range, text: str) -> None:
        """Like `replace`, for lines that each have an exact copy which stays."""
        self.pinned.difference_update(run)
        self.replace(run, text)

    def elide(self, rows: Iterable[int], noun: str) -> None:
        """Drop the unpinned lines among ordered `rows`, leaving a count at each gap."""
        for gap in self.unpinned(rows):
            self.replace(gap, f"[… {len(gap)} {noun}{'s' if len(gap) > 1 else ''}]")

    def note(self, row: int, text: str) -> None:
        """Add a line of our own after `row`."""
        self._notes[row] = f"{self._notes[row]}\n{text}" if row in self._notes else text

    def render(self) -> str:
        out = self._out
        if not self._notes and out == self.originals:
            return self._raw
        for row in self.pinned:
            out[row] = self.originals[row]
        for row, note in self._notes.items():
            out[row] = note if out[row] is None else f"{out[row]}\n{note}"
        return "\n".join([line for line in out if line is not None])
