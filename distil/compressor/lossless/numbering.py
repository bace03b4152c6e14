"""A read tool's line numbers, thinned, and reading such a listing back."""

import re
from collections.abc import Callable, Iterator
from itertools import count, islice, takewhile, tee
from typing import NamedTuple

from distil.compressor.lossless import failures, notes, rows

_NEAREST, _FARTHEST = 25, 50
"""The next number stays on the first definition that is so far from the last, or else at the far end."""
_FARTHEST_IN_OUTPUT = 100
_ALWAYS_FROM = 1000
"""In so long a file agents find their way by number, and ask for the very line that they saw."""
_FEWEST = 6
_NUMBER = re.compile(r"( *[0-9]{1,9})(\t|→|: | ?\| ?|:)")
_LOOKS_NUMBERED = re.compile(r"\n *+[0-9]++(?:[\t→:]| ?\|)")
DEFINITION = r"\S|[ \t]+(?:(?:def|async|fn|pub|public|private|protected|static|it|test)\b|@)"
"""How one begins, in most languages, after a blank line."""
_DEFINITIONS = re.compile(rf"\n\n(?={DEFINITION})")
_PADDED = re.compile(r"\n  +\d+\t")


class Style(NamedTuple):
    """How a tool writes a line's number."""

    fill: str
    width: int
    separator: str

    @classmethod
    def of(cls, line: str) -> "tuple[Style, int] | None":
        """With the line's number."""
        found = _NUMBER.match(line)
        if found is None:
            return None
        fill = "0" if found[1][0] == "0" else " "
        width = len(found[1]) if found[1][0] == fill else 0
        return cls(fill, width, found[2]), int(found[1])

    def prefix(self, number: int) -> str:
        return str(number).rjust(self.width, self.fill) + self.separator

    def bare(self, lines: list[str]) -> list[str]:
        """The lines of a thinned listing without their numbers. Only the first keeps its padding."""
        return re.sub(rf"\n *[0-9]+{re.escape(self.separator)}", "\n", "\n" + "\n".join(lines)).split("\n")[
            1:
        ]


def thin(text: str, fold: Callable[[str], str] | None = None) -> str:
    """Where little of the text is numbered, the numbers are the file's own, and they stay.

    `fold` shortens the lines further. It is for output, such as a log, which no edit will quote.
    """
    lines = text.split("\n")
    runs = list(_runs(lines))
    if 2 * sum(len(bare) for *_, bare in runs) < len(lines):
        return text
    out, cursor = list[str](), 0
    for start, first, separator, bare in runs:
        source, last = "\n".join(bare), first + len(bare) - 1
        # A line that itself begins with a number would pass for a numbered one.
        numbered = failures.failure_rows(source) | rows.beginning(source, _LOOKS_NUMBERED)
        numbered.update(range(max(0, _ALWAYS_FROM - first), len(bare)))
        numbered.update(range(0, len(bare), _FARTHEST_IN_OUTPUT) if fold else _landmarks(source, len(bare)))
        for row in numbered:
            bare[row] = f"{first + row}{separator}{bare[row]}"
        note = notes.NUMBERED.write(first=first, last=last, which=", only some numbered")
        rest = "\n".join(bare[1:])
        if fold and (folded := fold(rest)) != rest:
            note, rest = notes.NUMBERED_OUTPUT.write(first=first, last=last), folded
        out += (*lines[cursor:start], note, lines[start], rest)
        cursor = start + len(bare)
    return "\n".join(out + lines[cursor:])


def _landmarks(source: str, length: int) -> Iterator[int]:
    """The rows that an agent is likeliest to cite or ask for, and enough others to count from."""
    definitions, row = rows.matching(source, [_DEFINITIONS]), 0
    while (
        row := min(definitions.intersection(range(row + _NEAREST, row + _FARTHEST)), default=row + _FARTHEST)
    ) < length:
        yield row


def number_output(form: str) -> str:
    """Undoes the thinning of output, once it has been unfolded."""
    lines, out = iter(form.split("\n")), list[str]()
    for line in lines:
        found = notes.NUMBERED_OUTPUT.read(line)
        listing = list(islice(lines, int(found[2]) - int(found[1]) + 1)) if found else []
        if listing and (opening := Style.of(listing[0])):
            style, first = opening
            out += [style.prefix(number) + bare for number, bare in enumerate(style.bare(listing), first)]
        else:
            out.append(line)
    return "\n".join(out)


def unpad(text: str) -> str:
    """The numbers of `nl` and `cat -n` were asked for, so they all stay. Only the spaces before them go."""
    if not _PADDED.search(text):
        return text
    lines, out, cursor = text.split("\n"), list[str](), 0
    for start, first, separator, bare in _runs(lines):
        if separator == "\t" and lines[start].startswith("  "):
            note = notes.NUMBERED.write(first=first, last=first + len(bare) - 1, which="")
            out += (*lines[cursor:start], note, lines[start])
            out += [line.lstrip(" ") for line in lines[start + 1 : start + len(bare)]]
            cursor = start + len(bare)
    return "\n".join(out + lines[cursor:])


def _runs(lines: list[str]) -> Iterator[tuple[int, int, str, list[str]]]:
    """Each stretch of lines whose numbers count up: its start, first number, separator and bare lines."""
    start = 0
    while start < len(lines):
        bare: list[str] = []
        if found := Style.of(lines[start]):
            (fill, width, separator), first = found
            prefixes, again = tee(map(f"%{fill.strip()}{width or ''}d{separator}".__mod__, count(first)))
            rest = map(lines.__getitem__, range(start, len(lines)))
            length = sum(takewhile(bool, map(str.startswith, rest, prefixes)))
            bare = list(map(str.removeprefix, lines[start : start + length], again))
            if len(bare) >= _FEWEST and first + len(bare) < 10**9:
                yield start, first, separator, bare
        start += len(bare) or 1
