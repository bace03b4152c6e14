"""Lines of like output, such as those of a log, a test run or a listing, as tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from distil.compressor import kinds
from distil.compressor.lossless import notes, tables
from distil.compressor.lossless.rows import Fold, groups

_FEWEST = 3
_FEW = 100
_REPORT = "N"
"""The letter of a line of no known kind that begins as several others do, numbers aside."""
_OPENING = 10
_NOT_OF_AN_OPENING = b"0123456789 "
_REPORT_START = re.compile(r"(?![^ ,]*+,\S)(?:[^\W_]|[\[?]| ++\d)")
# Other lines may come between those of a known kind, as a stack trace does in a log.
_RUN = re.compile(
    rf"([{kinds.LOG}{kinds.PASS}{kinds.STEP}{kinds.ENTRY}{kinds.PATH}])(?:[^x]{{0,8}}?\1){{2,}}+"
    rf"|{_REPORT}(?:[{kinds.OTHER}]?{_REPORT}){{2,}}+"
)
_GROUPS = {
    kinds.LOG: (re.compile(r"\d\d(?=:\d\d:\d\d(?!:))|$"), 60),
    kinds.PASS: (re.compile(r"\S*(?:\[|::)|"), 8),
    kinds.PATH: (re.compile(r".*/|"), 8),
    kinds.STEP: (re.compile(r" *[A-Za-z]*"), 8),
}
"""So many lines of the same hour, test, folder or verb make a table of their own."""

_Words = dict[int, list[str]]


def fold(lines: list[str], letters: str, pinned: set[int]) -> Iterator[Fold]:
    letters = _with_reports(lines, letters)
    for run in _RUN.finditer(letters):
        kind = run[0][0]
        members = [row for row in range(*run.span()) if letters[row] == kind and row not in pinned]
        for group in _alike(lines, members, *_GROUPS[kind]) if kind in _GROUPS else [members]:
            if len(group) >= _FEWEST:
                yield from _table(lines, group, is_mixed=kind in (kinds.LOG, _REPORT))


def _with_reports(lines: list[str], letters: str) -> str:
    if kinds.OTHER * _FEWEST not in letters:
        return letters
    shapes = "\n".join(lines).encode("ascii", "replace").translate(None, _NOT_OF_AN_OPENING).split(b"\n")
    openings = [shape[:_OPENING] for shape in shapes]
    examples = dict(zip(openings, lines, strict=True))
    usual = {x for x, count in Counter(openings).items() if count >= _FEWEST and _is_report(examples[x])}
    if not usual:
        return letters
    return "".join(
        [
            _REPORT if x in usual and old == kinds.OTHER else old
            for x, old in zip(openings, letters, strict=True)
        ]
    )


def _is_report(line: str) -> bool:
    return _REPORT_START.match(line) is not None and not kinds.is_code(line)


def _alike(lines: list[str], members: list[int], key: re.Pattern[str], fewest: int) -> Iterator[list[int]]:
    """Small groups that follow each other are taken together."""
    small: list[int] = []
    for _, places in groups(
        [found and found[0] for found in map(key.search, map(lines.__getitem__, members))]
    ):
        group = members[places.start : places.stop]
        if len(group) < fewest:
            small += group
        else:
            yield from (small, group)
            small = []
    yield small


def _table(lines: list[str], members: list[int], *, is_mixed: bool) -> Iterator[Fold]:
    """Where lines are mixed, as a log's messages are, those that are punctuated alike share a pattern."""
    span = "\n".join(lines[members[0] : members[-1] + 1])
    gap = next((name for name, mark in tables.GAPS.items() if mark not in span), None)
    if gap is None or "\0" in span:
        return
    text = "\n".join([lines[row] for row in members])
    # Each word takes the spaces before it along.
    worded = text.replace(" ", "\0 ").replace(" \0", " ").replace("\t", "\0\t").split("\n")
    words = {row: line.split("\0") for row, line in zip(members, worded, strict=True)}
    patterns = _patterns(words, text) if is_mixed else {}
    # A few lines may not repay several patterns.
    table = tables.best_of(patterns, gap, None if is_mixed and len(words) > _FEW else _evenly(words))
    if table is None:
        return
    spans = [range(min(table.rows), max(table.rows) + 1)]
    if table.has_one_column:
        spans = [rows for fit, rows in groups([row in table.rows for row in spans[0]], spans[0].start) if fit]
    for rows in spans:
        heading = table.heading(notes.LINES, len(rows))
        if table.has_one_column and table.shape.endswith(notes.HOLE):
            heading = [notes.BEGINNING.write(count=len(rows), beginning=table.shape.removesuffix(notes.HOLE))]
        if table.repays(heading, len(rows)):
            yield rows, [*heading, *[table.rows.get(row, lines[row]) for row in rows]]


def _patterns(words: _Words, text: str) -> dict[bytes, _Words]:
    """The lines of rare patterns are taken as one more, since they may still share a date."""
    alike: dict[tuple[bytes, int], _Words] = defaultdict(dict)
    for (row, fields), marks in zip(words.items(), kinds.punctuation(text), strict=True):
        alike[marks, len(fields)][row] = fields
    fewest = max(2 * _FEWEST, len(words) // tables.MOST_PATTERNS)
    rare = {row: fields for group in alike.values() if len(group) < fewest for row, fields in group.items()}
    patterns = {b"%b%d" % key: group for key, group in alike.items() if len(group) >= fewest}
    return patterns | ({b"": _evenly(rare)} if rare else {})


def _evenly(words: _Words) -> _Words:
    """Cut into as many fields as most lines have words. The last field holds the rest of a longer line."""
    last = sorted(map(len, words.values()))[len(words) // 4] - 1
    return {row: [*each[:last], "".join(each[last:])] for row, each in words.items() if len(each) > last}
