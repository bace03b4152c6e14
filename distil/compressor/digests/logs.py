"""Logs: each recurring form of line is shown once and summarised, and every other line stays in place."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence

from distil.compressor.digests import kinds
from distil.compressor.digests.sheet import Sheet
from distil.compressor.digests.summary import FEW, describe

_RECURRING = 4
_MOST_WORDS = 60
_LEAD_UPS = 3
_NOT_PUNCTUATION = (string.ascii_letters + string.digits + " _-.?").encode()
_BARE_WORD = re.compile(r"[\[(]?[^\W\d]++[\])]?[:,.]?")
_LEVELS = frozenset(("TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING"))

Line = tuple[int, list[str]]
"""A row number and its words."""


def fold(sheet: Sheet) -> None:
    if sheet.lossless or sheet.kinds.count(kinds.LOG) < 2 * _RECURRING:
        return
    pinned = sheet.pinned
    rows = [row for run in sheet.runs(f"{kinds.LOG}+") for row in run]
    # The end of a log is its present state, and the line before a failure is often its cause.
    shown = {*rows[-1:], *[row - 1 for row in rows if row in pinned][:_LEAD_UPS]}
    dropped: list[int] = []
    notes = []
    for group in _by_punctuation(sheet, [row for row in rows if row not in pinned]):
        for form, columns in _forms(group):
            standouts = {0}
            summary = " ".join([describe(column, standouts) for column in columns])
            hidden = [row for i, (row, _) in enumerate(form) if i not in standouts and row not in shown]
            if sum([len(sheet.lines[row]) for row in hidden]) > len(summary) + 40:
                dropped += hidden
                notes.append(f"[{len(form)} lines, {len(form) - len(hidden)} shown: {summary}]")
    if dropped:
        dropped.sort()
        sheet.elide(dropped, "line")
        sheet.note(dropped[-1], "\n".join(notes))


def _by_punctuation(sheet: Sheet, rows: Sequence[int]) -> list[list[Line]]:
    lines = [sheet.lines[row] for row in rows]
    marks = "\n".join(lines).encode("ascii", "replace").translate(None, _NOT_PUNCTUATION).split(b"\n")
    groups: dict[tuple[int, bytes], list[Line]] = defaultdict(list)
    for row, words, mark in zip(rows, map(str.split, lines), marks, strict=False):
        groups[len(words), mark].append((row, words))
    return [group for (length, _), group in groups.items() if length <= _MOST_WORDS]


def _forms(group: list[Line], splits: int = 4) -> Iterator[tuple[list[Line], list[tuple[str, ...]]]]:
    """Lines of one build can still be different messages: part them until the words agree."""
    if len(group) < _RECURRING:
        return
    columns = list(zip(*[words for _, words in group], strict=True))
    at = _telling_column(columns)
    if at is None:
        yield group, columns
    elif splits:
        parts: dict[str, list[Line]] = defaultdict(list)
        for line in group:
            parts[line[1][at]].append(line)
        for part in parts.values():
            yield from _forms(part, splits - 1)


def _telling_column(columns: Sequence[Sequence[str]]) -> int | None:
    """The column to part lines by, or None if a summary of each column leaves no doubt what they say."""
    varying = {
        at: count
        for at, column in enumerate(columns)
        if _BARE_WORD.fullmatch(column[0]) and (count := len(set(column))) > 1
    }
    for at in varying:
        if columns[at][0].strip("[]:").upper() in _LEVELS:
            return at
    adjacent = any(at + 1 in varying for at in varying)
    if adjacent or len(varying) > 3 or sum(count > FEW for count in varying.values()) > 1:
        return min(varying, key=varying.__getitem__)
    return None
