"""Like lines or records as a table: what they share is written once, and each row holds what differs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import itemgetter
from os.path import commonprefix
from string import ascii_uppercase
from typing import NamedTuple
from zlib import crc32

from distil.compressor.lossless import cost, notes

GAPS = {"tab": "\t", "|": "|", ";": ";"}
"""What may stand between the values of a row, by its name in a note."""

MOST_PATTERNS = 24

_LEAST_FOR_A_ROW = 1.5
_LETTER_AND_GAP = 2
_CHARACTERS_PER_COLUMN = 10
"""A column costs each row about what so many shared characters save it."""
# A word is never cut, so that a name or a number can be found and copied whole.
_UP_TO_A_BREAK = re.compile(r".*[^\w.\\-]")
_FROM_A_BREAK = re.compile(r"[^\w.\\-].*")


Fields = Mapping[int, Sequence[str]]
"""Texts by their place, each cut into the same number of fields."""


class Table(NamedTuple):
    gap: str
    shape: str
    """Empty where each row begins with the letter of one of several `patterns`."""
    rows: dict[int, str]
    """By the place of each text that fits."""
    saved: int
    """About how many tokens the rows save."""
    patterns: tuple[str, ...] = ()

    @property
    def has_one_column(self) -> bool:
        """No gap then tells a row from a line that stands whole, so every line must fit."""
        return self.shape.count(notes.HOLE) == 1

    def heading(self, note: notes.Note, count: int) -> list[str]:
        shape = f": {self.shape}" if self.shape else notes.BY_LETTER
        return [*self.patterns, note.write(count=count, gap=self.gap, shape=shape)]

    def repays(self, heading: list[str], count: int) -> bool:
        """Whether `count` of the rows save more than the heading costs, and enough to be worth reading so."""
        saved = (self.saved / len(self.rows) - _LEAST_FOR_A_ROW) * min(count, len(self.rows))
        return saved > sum(map(cost.tokens, heading))


def best_of(
    patterns: Mapping[bytes, Fields], gap: str = "tab", together: Fields | None = None
) -> Table | None:
    """Of one pattern, of all that repay a letter, or of the texts `together`. No text holds the `gap`."""
    largest = sorted(patterns, key=lambda key: -len(patterns[key]))[:MOST_PATTERNS]
    found = {key: _tabulate(patterns[key], gap) for key in largest if len(patterns[key]) > 1}
    tables = {key: table for key, table in found.items() if table}
    choices = [*tables.values(), *([_lettered(tables, gap)] if len(tables) > 1 else [])]
    choices += filter(None, [_tabulate(together, gap)] if together else [])
    worth = [table.saved - sum(map(cost.tokens, table.heading(notes.LINES, 0))) for table in choices]
    best = choices[worth.index(max(worth))] if choices else None
    return best if best and best.rows else None


def _lettered(tables: Mapping[bytes, Table], gap: str) -> Table:
    """A letter follows from its pattern's key, so that the same line reads the same in a later result."""
    notes_by_letter, rows, saved = dict[str, str](), dict[int, str](), 0
    for key, table in tables.items():
        start = crc32(key) % len(ascii_uppercase)
        letter = next(x for x in ascii_uppercase[start:] + ascii_uppercase if x not in notes_by_letter)
        note = notes.PATTERN.write(letter=letter, shape=table.shape)
        if (gain := table.saved - _LETTER_AND_GAP * len(table.rows)) > cost.tokens(note):
            notes_by_letter[letter], saved, lead = note, saved + gain, letter + GAPS[gap]
            rows.update(zip(table.rows, map(lead.__add__, table.rows.values()), strict=True))
    return Table(gap, "", rows, saved, tuple(sorted(notes_by_letter.values())))


def _tabulate(fields: Fields, gap: str) -> Table | None:
    """Each text comes cut into the same number of fields, none of which holds the `gap`."""
    columns = list(zip(*fields.values(), strict=True))
    odd: set[int] = set()
    width = sum([len(column[0]) for column in columns])
    for column in columns:
        if column.count(column[0]) < len(column) and len(set(column[:16])) <= 3:
            usual, count = Counter(column).most_common(1)[0]
            if 0 < (len(column) - count) * width <= _CHARACTERS_PER_COLUMN * len(column):
                odd.update(place for place, value in zip(fields, column, strict=True) if value != usual)
    if odd and 3 * len(odd) < len(fields):
        fields = {place: row for place, row in fields.items() if place not in odd}
        columns = list(zip(*fields.values(), strict=True))
    shared, cells = [""], list[Sequence[str]]()
    for column in columns:
        if column.count(column[0]) == len(column):
            shared[-1] += column[0]
            continue
        head, tail = _ends(column)
        shared[-1] += head
        values = list(map(itemgetter(slice(len(head), -len(tail) or None)), column))
        if cells and shared[-1] in ("", " "):
            cells[-1] = list(map(shared.pop().join, zip(cells[-1], values, strict=True)))
        else:
            cells.append(values)
        shared.append(tail)
    shape = notes.HOLE.join(shared)
    if not cells or shape.split(notes.HOLE) != shared:
        return None
    rows = dict(zip(fields, map(GAPS[gap].join, zip(*cells, strict=True)), strict=True))
    return Table(gap, shape, rows, len(rows) * (sum(map(cost.tokens, shared)) - len(cells) + 1))


def filled(gap: str, shape: str, patterns: Mapping[str, str], rows: Sequence[str]) -> list[str]:
    """`shape` is as a note words it. Unless it has one hole, a line without a gap stands whole."""
    mark = GAPS[gap]
    if shape == notes.BY_LETTER:
        return [_fill(patterns[row[0]], row[2:].split(mark)) if mark in row else row for row in rows]
    has_one_hole = shape.count(notes.HOLE) == 1
    return [_fill(shape[2:], row.split(mark)) if has_one_hole or mark in row else row for row in rows]


def _fill(shape: str, values: list[str]) -> str:
    head, *pieces = shape.split(notes.HOLE)
    return head + "".join(map(str.__add__, values, pieces))


def _ends(column: Sequence[str]) -> tuple[str, str]:
    """What all the values begin with and, after that, end with."""
    found = _UP_TO_A_BREAK.match(commonprefix(column))  # noqa: RUF071 (these are not paths)
    head = found[0] if found else ""
    if column[0][-1:] != column[-1][-1:] or column[0][-1:].isalnum():
        return head, ""
    found = _FROM_A_BREAK.search(commonprefix([value[len(head) :][::-1] for value in column])[::-1])  # noqa: RUF071
    return head, found[0] if found else ""
