"""A file of lines, gzipped or not, read as a stream; and JSON Lines, with errors that name the line."""

import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from json import JSONDecodeError, JSONDecoder
from pathlib import Path
from typing import Any

from distil.support.errors import InputError
from distil.support.files import file_error
from distil.wire import jsonspans

MAX_LINE_BYTES = 256 * 2**20
"""Providers refuse requests of well under half this size."""

_BUFFER = 120 << 10  # A larger one is mapped afresh for each file, which costs more than it saves.
_NEWLINE = ord("\n")
_BETWEEN_ROWS = re.compile(r"[\s\0,\ufeff]*")
_FIRST_KEY = re.compile(r'\{\s*"[^"]{1,40}"')
_MOST_RESTARTS = 8

Line = tuple[int, bytes]
Record = tuple[int, dict[str, Any]]
"""A JSON object, after the number of the line that it stands on."""


class CutShort(InputError):
    """The file stops in the middle of its last line. Everything before that line has been read."""


class SharedLine(InputError):
    """A line holds more than one row, as when two processes write to one file. Nothing is lost."""


def refuse(fault: InputError) -> None:
    raise fault


class Source:
    """A file, or standard input for `-`, gzipped or not. Read `lines` once."""

    def __init__(self, path: Path | str) -> None:
        self._is_stdin = str(path) == "-"
        self.name = "standard input" if self._is_stdin else str(path)
        self._number = 0
        """Of the line that is being read."""
        self.ends_in_newline = True
        with self._reading():
            self._file: Any = sys.stdin.buffer if self._is_stdin else open(path, "rb", _BUFFER)  # noqa: SIM115
            self.size = _size_of(self._file)
            """Bytes on disk; None for a pipe."""
            self.gzipped = _first_byte(self._file) == b"\x1f"

    @property
    def position(self) -> int:
        """How many of `size` bytes have been read."""
        return self.size or 0 if self._file.closed or self.size is None else self._file.tell()

    def lines(self) -> Iterator[Line]:
        read = (gzip.GzipFile(fileobj=self._file, mode="rb") if self.gzipped else self._file).readline
        self._number = 1
        with closing(self), self._reading():
            # No name holds the line, so that a long one is freed as soon as its reader is done with it.
            while (waiting := [read(MAX_LINE_BYTES + 1)])[0]:
                if self._number == 1 or len(waiting[0]) > MAX_LINE_BYTES:
                    self._check(waiting[0])
                self.ends_in_newline = waiting[0][-1] == _NEWLINE
                yield self._number, waiting.pop().removeprefix(codecs.BOM_UTF8)  # Joined files have one each.
                self._number += 1

    def close(self) -> None:
        if not self._is_stdin:
            self._file.close()

    def _check(self, line: bytes) -> None:
        if len(line) > MAX_LINE_BYTES:
            cause = f"the line is over the limit of {MAX_LINE_BYTES >> 20} MiB"
            raise InputError(self.name, cause, self._number)
        if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(self.name, "the file is UTF-16; save it as UTF-8", self._number)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            cause = "the file is truncated: its gzip stream ends early"
            raise CutShort(self.name, cause, self._number) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(self.name, f"the gzip stream is damaged ({error})", self._number) from None
        except OSError as error:
            raise file_error(self.name, "read", error, self._number or None) from None


def _size_of(file: Any) -> int | None:
    if not file.seekable():
        return None
    start = file.tell()
    size: int = file.seek(0, os.SEEK_END)
    file.seek(start)
    return size


def _first_byte(file: Any) -> bytes:
    if not file.seekable():
        return bytes(file.peek(1)[:1])
    first: bytes = file.read(1)
    file.seek(-len(first), os.SEEK_CUR)
    return first


def records(
    name: str, lines: Iterable[Line], damaged: Callable[[InputError], None] = refuse
) -> Iterator[Record]:
    """The objects of a JSON Lines file, which must not be empty. Each line's fault goes to `damaged`.

    A last line that is cut off raises CutShort.
    """
    last: InputError | None = None  # A line that stops early, until we know whether another follows it.
    seen = False
    for number, line in lines:
        if not line or line.isspace():
            continue
        if last:
            damaged(last)
        last, fault = None, None
        try:
            found = [jsonspans.loads(line)]
        except ValueError as error:
            found, is_whole = _rows_within(line)
            fault = InputError(name, f"the line is {json_fault(error)}", number)
            begun = line.lstrip().startswith(b"{") or (seen and line.startswith(b"\0"))
            if is_whole:
                fault = SharedLine(name, "the line holds more than one row", number) if found[1:] else None
            elif begun and not found and _stops_early(line, error):
                last, fault = fault, None
        del line
        if found and not isinstance(found[0], dict):
            found, fault = [], InputError(name, "the line is not a JSON object", number)
        if fault:
            damaged(fault)
        seen = True
        while found:
            yield number, found.pop(0)
    if last:
        raise CutShort(name, "the file is truncated: its last line is cut off", last.args[2])
    if not seen:
        raise InputError(name, "the file is empty", 1)


def _rows_within(line: bytes) -> tuple[list[Any], bool]:
    """The whole rows on a line that is not one JSON value, and whether they are all of it."""
    try:
        text = line.decode().rstrip()
    except UnicodeDecodeError:
        return [], False
    found: list[Any] = []
    at = 0
    while (gap := _BETWEEN_ROWS.match(text, at)) and (at := gap.end()) < len(text):
        if not (row := _row_at(text, at)):
            return found + _row_after_a_cut(text, at), False
        found.append(row[0])
        at = row[1]
    return found, bool(found)


def _row_after_a_cut(text: str, at: int) -> list[Any]:
    """A writer that crashed in mid-row adds its next row to the same line, with the same first key."""
    if key := _FIRST_KEY.match(text, at):
        for _ in range(_MOST_RESTARTS):
            if (at := text.find(key[0], at + 1)) < 0:
                break
            # After these it is a value inside the row that was cut.
            is_nested = text[max(0, at - 2) : at].rstrip().endswith((":", "[", ","))
            if not is_nested and (row := _row_at(text, at)) and row[1] == len(text):
                return [row[0]]
    return []


def _row_at(text: str, at: int) -> tuple[Any, int] | None:
    try:
        row, end = JSONDecoder(parse_constant=int).raw_decode(text, at)  # `int` refuses NaN.
    except (ValueError, RecursionError):
        return None
    return (row, end) if isinstance(row, dict) else None


def _stops_early(line: bytes, error: ValueError) -> bool:
    looks_finished = line.endswith(b"\n") and line.rstrip().endswith(b"}")
    return not looks_finished and not str(error).startswith("Extra data")


def json_fault(error: ValueError) -> str:
    """What is wrong with text that `jsonspans.loads` refused, without quoting any of it."""
    if isinstance(error, UnicodeError):
        return "not UTF-8 text"
    if hasattr(error, "msg") and hasattr(error, "colno"):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})"
    return f"not valid JSON ({error})"


def is_truncated(error: JSONDecodeError) -> bool:
    """Whether the text stops before its JSON value does."""
    return error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
