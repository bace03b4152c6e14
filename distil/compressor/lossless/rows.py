"""Finding lines by their place in a text, counted from 0, without a Python loop over all of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import eq
from typing import TypeVar

from distil.compressor.lossless import cost

_K = TypeVar("_K")
Fold = tuple[range, list[str]]
"""Some rows, and the lines that go in their place."""

_TWO_REPEATS = re.compile(b"\x01{2,}")


def matching(text: str, patterns: Iterable[re.Pattern[str]]) -> set[int]:
    """A pattern that starts with a literal is found far faster than an alternation, so each runs alone."""
    rows = set()
    for pattern in patterns:
        row = cursor = 0
        while cursor >= 0 and (found := pattern.search(text, cursor)):
            row += text.count("\n", cursor, found.end())
            rows.add(row)
            cursor = text.find("\n", found.end())
    return rows


def beginning(text: str, after_a_break: re.Pattern[str]) -> set[int]:
    """The pattern starts with a line break, which stands for the start of a line."""
    return {row - 1 for row in matching("\n" + text, [after_a_break])}


def spans(text: str, after_a_break: re.Pattern[str]) -> Iterator[tuple[range, re.Match[str]]]:
    """Each match of a pattern that starts with a line break, with its rows."""
    row = cursor = 0
    for found in after_a_break.finditer("\n" + text):
        row, cursor = row + found.string.count("\n", cursor, found.start()), found.start()
        yield range(row, row + found[0].count("\n")), found


def groups(keys: Iterable[_K], start: int = 0) -> Iterator[tuple[_K, range]]:
    """The runs of equal keys."""
    for key, group in groupby(keys):
        yield key, range(start, start := start + len(list(group)))


def if_it_saves(lines: list[str], rows: range, folded: list[str]) -> Iterator[Fold]:
    if cost.saves("\n".join(lines[rows.start : rows.stop]), "\n".join(folded), cost.MARGIN):
        yield rows, folded


def equal(keys: Sequence[object]) -> Iterator[range]:
    """The runs of three or more."""
    for run in _TWO_REPEATS.finditer(bytes(map(eq, keys, keys[1:]))):
        yield range(run.start(), run.end() + 1)
