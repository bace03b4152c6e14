"""Machine output, line by line. Each fold claims some lines, and the next may have the others."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from distil.compressor import kinds
from distil.compressor.lossless import failures, hits, notes, series, tables
from distil.compressor.lossless.rows import Fold, equal, if_it_saves, spans

_FEWEST = 3
_SMALLEST = 150
_DIFF_HEADER = re.compile(r"\ndiff --git a/(\S+) b/\1\n(index [\w. ]+)\n--- a/\1\n\+\+\+ b/\1(?=\n)")
_GO_PASSES = re.compile(r"\n=== RUN .*+(?:\n(?:=== RUN | *+--- PASS: ).*+)*+")
_GO_PASS = re.compile(r"( *)--- PASS: (\S+)")
_NAME = r"[\w.@+~-]++"
_NAMES = re.compile(rf"\n{_NAME}(?:\n(?:\n[\w./@+~-]++:\n)*+{_NAME}(?=\n)){{24,}}+(?=\n)")
_BETWEEN_NAMES = re.compile(r"(?<=[^\n:])\n(?!\n)")


def fold(text: str) -> str:
    lines = text.split("\n")
    if len(lines) < _FEWEST or len(text) < _SMALLEST:
        return text
    pinned, letters, folds = failures.failure_rows(text), list(kinds.classify(lines)), list[Fold]()
    for more in (_stretches, _repeats, hits.fold, series.fold):
        for rows, folded in list(more(lines, "".join(letters), pinned)):
            letters[rows.start : rows.stop] = kinds.TAKEN * len(rows)
            folds.append((rows, folded))
    out, cursor = list[str](), 0
    for rows, folded in sorted(folds, key=lambda each: each[0].start):
        out += lines[cursor : rows.start] + folded
        cursor = rows.stop
    return "\n".join(out + lines[cursor:])


def unfold(form: str) -> str:
    """Undoes `fold`, and the tables of JSON records."""
    lines, out, patterns = iter(form.split("\n")), list[str](), dict[str, str]()
    for line in lines:
        if found := notes.REPEATED.read(line):
            out += out[-1:] * int(found[1])
        elif found := notes.DIFF.read(line):
            out += ("diff --git a/{0} b/{0}\n{1}\n--- a/{0}\n+++ b/{0}".format(*found.groups()),)
        elif found := notes.PATTERN.read(line):
            patterns[found[1]] = found[2]
        elif found := notes.LINES.read(line) or notes.RECORDS.read(line):
            rows = tables.filled(found[2], found[3], patterns, list(islice(lines, int(found[1]))))
            out += [",".join(rows)] if notes.RECORDS.read(line) else rows
        else:
            out += _undone(line, lines)
    return "\n".join(out)


def _undone(line: str, following: Iterator[str]) -> list[str]:
    for note, undo in _UNDO:
        if found := note.read(line):
            return undo(*found.groups()[1:], list(islice(following, int(found[1]))))
    return [line]


def _repeats(lines: list[str], letters: str, pinned: set[int]) -> Iterator[Fold]:
    for rows in equal(lines):
        is_free = kinds.TAKEN not in letters[rows.start : rows.stop]
        if is_free and " " in (line := lines[rows.start]).strip() and not kinds.is_code(line):
            yield from if_it_saves(lines, rows, [line, notes.REPEATED.write(count=len(rows) - 1)])


def _stretches(lines: list[str], letters: str, pinned: set[int]) -> Iterator[Fold]:
    """Those that a pattern finds in the text. No line can match two of the patterns."""
    text = "\n".join(lines)
    for rows, found in spans(text, _DIFF_HEADER):
        if pinned.isdisjoint(rows):
            yield rows, [notes.DIFF.write(path=found[1], index=found[2])]
    for rows, _ in spans(text, _GO_PASSES):
        passes = list(filter(_GO_PASS.match, lines[rows.start : rows.stop]))
        rows = rows[: 2 * len(passes)]  # The last tests may have started and not passed.
        if passes and _with_starts(passes) == lines[rows.start : rows.stop] and pinned.isdisjoint(rows):
            yield from if_it_saves(lines, rows, [notes.GO_PASSES.write(count=len(passes)), *passes])
    for rows, found in spans(text, _NAMES):
        joined = _BETWEEN_NAMES.sub(" ", found[0][1:]).split("\n")
        if pinned.isdisjoint(rows):
            yield rows, [notes.NAMES.write(count=len(joined)), *joined]


def _with_starts(passes: list[str]) -> list[str]:
    """Go announces a test and its subtests, and then reports on them all."""
    out, start = list[str](), 0
    for found in filter(None, map(_GO_PASS.match, passes)):
        start = start + 1 if found[1] else len(out)
        out.insert(start, f"=== RUN   {found[2]}")
        out.append(found.string)
    return out


_UNDO: tuple[tuple[notes.Note, Callable[..., list[str]]], ...] = (
    (notes.BEGINNING, lambda beginning, rests: [beginning + rest for rest in rests]),
    (notes.HITS, hits.unfold),
    (notes.GO_PASSES, _with_starts),
    (notes.NAMES, lambda rows: [row.replace(" ", "\n") for row in rows]),
)
