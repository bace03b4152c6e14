"""The lines around a finding's change, bounded however large the two sides are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from distil.contract.prompt.alignment import common_length
from distil.support.text import counted, printable

_LINE_END = re.compile(r'(?<=\\n)|(?<=[^\\]",)(?=\s?")|(?<=[}\]],)')
_CONTEXT, _MOST_LINES, _MOST_STRETCHES = 2, 5, 7
_MOST_PAIRS = 100_000
_LEAD, _WIDTH = 80, 260


@dataclass(frozen=True)
class Line:
    sign: str
    """`-`, `+`, a space for context, or empty for a count of lines left out."""
    same: str
    changed: str = ""
    rest: str = ""


def diff(before: bytes | None, after: bytes | None) -> list[Line]:
    """The bytes as they were sent, broken after each field and each escaped newline."""
    old, new = _lines(before), _lines(after)
    lines: list[Line] = []
    stretches = list(_stretches(old, new))
    for at, (removed, added) in enumerate(stretches[:_MOST_STRETCHES]):
        if removed == added:
            lines += _context(removed, follows=at > 0, precedes=at < len(stretches) - 1)
        else:
            lines += [*_side("-", removed, added), *_side("+", added, removed)]
    return [*lines, Line("", "and more")] if len(stretches) > _MOST_STRETCHES else lines


def _stretches(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Equal and unequal ones by turns. Matching takes quadratic time, so a long middle stays whole."""
    start = common_length(old, new)
    end = common_length(old[start:][::-1], new[start:][::-1])
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    middle = [(removed, added)]
    if len(removed) * len(added) <= _MOST_PAIRS:
        edits = SequenceMatcher(None, removed, added).get_opcodes()
        middle = [(removed[a:b], added[c:d]) for _, a, b, c, d in edits]
    head, tail = old[:start], old[len(old) - end :]
    return filter(any, [(head, head), *middle, (tail, tail)])


def _context(lines: list[str], *, follows: bool, precedes: bool) -> list[Line]:
    first, last = _CONTEXT * (follows or not precedes), _CONTEXT * precedes
    if len(lines) <= first + last + 1:
        return [_line(" ", text) for text in lines]
    shown = [_line(" ", text) for text in (*lines[:first], *lines[len(lines) - last :])]
    return [*shown[:first], *_left_out(len(lines) - first - last, "equal"), *shown[first:]]


def _lines(raw: bytes | None) -> list[str]:
    return list(filter(None, _LINE_END.split((raw or b"").decode(errors="backslashreplace"))))


def _side(sign: str, lines: Sequence[str], others: Sequence[str]) -> Iterator[Line]:
    for at, text in enumerate(lines[:_MOST_LINES]):
        yield _line(sign, text, others[0] if others and not at else None)
    yield from _left_out(len(lines) - _MOST_LINES, "more")


def _line(sign: str, text: str, other: str | None = None) -> Line:
    """With `other`, the part that differs from it is told apart and kept in view."""
    first = last = 0
    if other is not None:
        first = common_length(text, other)
        last = len(text) - common_length(text[first:][::-1], other[first:][::-1])
    start = max(0, first - _LEAD)
    end = start + _WIDTH
    same, changed, rest = map(printable, (text[start:first], text[first : min(last, end)], text[last:end]))
    return Line(sign, "…" * (start > 0) + same, changed, rest + "…" * (end < len(text)))


def _left_out(count: int, kind: str) -> list[Line]:
    return [Line("", counted(count, f"{kind} line"))] if count > 0 else []
