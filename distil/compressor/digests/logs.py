"""Logs: each recurring form of line is shown once and summarised, and every other line stays in place."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain

from distil.compressor import kinds
from distil.compressor.digests.sheet import Sheet
from distil.compressor.digests.summary import FEW, describe, is_constant

_RECURRING = 4
_MOST_WORDS = 60
_LEAD_UPS = 3
_BARE_WORD = re.compile(r"[\[(]?[^\W\d]++[\])]?[:,.]?")
_LEVELS = frozenset(("TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING"))

Rows = list[int]
Words = dict[int, list[str]]
"""The words of each row."""


def fold(sheet: Sheet) -> None:
    if sheet.kinds.count(kinds.LOG) < 2 * _RECURRING:
        return
    pinned, lines = sheet.pinned, sheet.lines
    rows = list(chain.from_iterable(sheet.runs(f"{kinds.LOG}+")))
    # The end of a log is its present state, and the line before a failure is often its cause.
    shown = {*rows[-1:], *[row - 1 for row in sorted(pinned.intersection(rows))[:_LEAD_UPS]]}
    dropped: list[int] = []
    notes = []
    words = {row: lines[row].replace(',"', ', "').split() for row in rows if row not in pinned}
    for group in _by_punctuation(sheet, words):
        for form, columns in _forms(group, words):
            standouts = {0}
            summary = " ".join([describe(column, standouts) for column in columns])
            kept = shown.union(map(form.__getitem__, standouts))
            hidden = [row for row in form if row not in kept]
            if sum(map(len, map(lines.__getitem__, hidden))) > len(summary) + 40:
                dropped += hidden
                notes.append(f"[{len(form)} lines, {len(form) - len(hidden)} shown: {summary}]")
    if dropped:
        dropped.sort()
        sheet.elide(dropped, "line")
        sheet.note(dropped[-1], "\n".join(notes))


def _by_punctuation(sheet: Sheet, words: Words) -> list[Rows]:
    marks = kinds.punctuation("\n".join(map(sheet.lines.__getitem__, words)))
    groups = _grouped(words, zip(map(len, words.values()), marks, strict=False))
    return [group for group in groups if len(words[group[0]]) <= _MOST_WORDS]


def _grouped(rows: Iterable[int], keys: Iterable[Hashable]) -> Iterable[Rows]:
    groups: dict[Hashable, Rows] = defaultdict(list)
    for row, key in zip(rows, keys, strict=True):
        groups[key].append(row)
    return groups.values()


def _forms(group: Rows, words: Words, splits: int = 4) -> Iterator[tuple[Rows, list[tuple[str, ...]]]]:
    """Lines punctuated alike can still be different messages, so split them until their words agree."""
    if len(group) < _RECURRING:
        return
    columns = list(zip(*map(words.__getitem__, group), strict=True))
    at = _telling_column(columns)
    if at is None:
        yield group, columns
    elif splits:
        for part in _grouped(group, columns[at]):
            yield from _forms(part, words, splits - 1)


def _telling_column(columns: Sequence[Sequence[str]]) -> int | None:
    """The column to part lines by, or None if a summary of each column leaves no doubt what they say."""
    varying = {}
    for at, column in enumerate(columns):
        if not is_constant(column) and _BARE_WORD.fullmatch(column[0]):
            if column[0].strip("[]:").upper() in _LEVELS:
                return at
            varying[at] = len(set(column))
    if len(varying) < 2:
        return None
    adjacent = any(at + 1 in varying for at in varying)
    if adjacent or len(varying) > 3 or sum(count > FEW for count in varying.values()) > 1:
        return min(varying, key=varying.__getitem__)
    return None
