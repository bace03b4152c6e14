"""A file's rows, and the damage met in reading them. A damaged row costs that row and a note."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from distil.support.errors import InputError
from distil.support.text import counted
from distil.wire.lines import CutShort, Record, SharedLine

_T = TypeVar("_T")
_MOST_CAUSES = 5


class Damage:
    """What was wrong with a file's rows. The first row of each of the first few causes is named."""

    def __init__(self) -> None:
        self.lost = 0
        """How many rows were left out."""
        self.first_loss: InputError | None = None
        self._examples: dict[str, InputError] = {}
        self._counts: Counter[str] = Counter()

    def add(self, fault: InputError) -> None:
        if not isinstance(fault, SharedLine):
            self.lost += 1
            self.first_loss = self.first_loss or fault
        cause = fault.args[1]
        if cause not in self._examples and len(self._examples) >= _MOST_CAUSES:
            cause = ""
        self._examples.setdefault(cause, fault)
        self._counts[cause] += 1

    def refuse_if_most(self, kept: int) -> None:
        """A verdict on the lesser part of a file would pass for a verdict on the file."""
        if self.first_loss and self.lost > kept:
            name, cause, line = self.first_loss.args
            if self.lost > 1:
                cause += f"; {self.lost:,} rows could not be read, which is most of them"
            raise InputError(name, cause, line)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(_note(fault, self._counts[cause] - 1) for cause, fault in self._examples.items())


def _note(fault: InputError, others: int) -> str:
    if isinstance(fault, CutShort):
        return f"{fault}. The lines before it were judged."
    if isinstance(fault, SharedLine):
        return f"{fault}. Each was read" + (f", as on {counted(others, 'other line')}." if others else ".")
    return f"{fault}. It was left out" + (f", with {counted(others, 'other row')}." if others else ".")


class Rows(Struct, eq=False):
    """The JSON objects of one file, each after its line number. They can be read once."""

    name: str
    records: Iterator[Record]
    damage: Damage
    path: Path | None = None
    """None for standard input."""
    by_usage: bool = False
    """Whoever reads them can do without the requests, if given the reported usage."""
    count: int = 0
    """How many have been read."""
    used: int = 0
    """Of a file of traces: how many of its spans and log records went into a call."""

    def __iter__(self) -> "Rows":
        return self

    def __next__(self) -> Record:
        try:
            record = next(self.records)
        except CutShort as cut:
            self.damage.add(cut)
            raise StopIteration from None
        self.count += 1
        return record

    def peek(self) -> dict[str, Any]:
        """The next row, which stays to be read."""
        record = next(self.records)
        self.records = put_back([record], self.records)
        return record[1]

    def give_to(self, take: Callable[[int, dict[str, Any]], None]) -> None:
        """As a loop with `reading` around each row, which would take longer than most rows do."""
        for line, row in self:
            try:
                take(line, row)
            except _WRONG_SHAPE as error:
                self.damage.add(_fault(self.name, "the row", line, error))

    @contextmanager
    def reading(self, what: str, line: int | None = None) -> Iterator[None]:
        """As `expecting`, but the fault is noted and reading goes on after the block."""
        try:
            yield
        except _WRONG_SHAPE as error:
            self.damage.add(_fault(self.name, what, line, error))


def put_back(taken: list[_T], rest: Iterator[_T]) -> Iterator[_T]:
    """Unlike `chain`, this lets go of each item as it is read. One may be most of a file."""
    taken.reverse()
    while taken:
        yield taken.pop()
    yield from rest


_WRONG_SHAPE = (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError)


@contextmanager
def expecting(name: str, what: str, line: int | None = None) -> Iterator[None]:
    """Readers index other programs' JSON directly; this names the place where it had another shape."""
    try:
        yield
    except _WRONG_SHAPE as error:
        raise _fault(name, what, line, error) from None


def _fault(name: str, what: str, line: int | None, error: Exception) -> InputError:
    if isinstance(error, KeyError):
        return InputError(name, f"{what} has no {error.args[0]!r:.40}", line)
    if isinstance(error, ValueError):
        return InputError(name, f"{what}: {error}", line)
    return InputError(name, f"{what} has a field of the wrong type", line)
