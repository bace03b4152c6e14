"""The exchange log: JSON Lines, gzipped or not, read as a stream and written without credentials."""

import base64
import codecs
import gzip
import os
import stat
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from distil.wire import jsonspans
from distil.wire.api import api_of
from distil.wire.errors import InputError
from distil.wire.exchange import (
    UNTIMED_STEP,
    Exchange,
    bytes_of,
    request_of,
    seconds_of,
    status_of,
)
from distil.wire.secrets import masked, split_credentials

VERSION = 1
VERSION_KEY = "distil_log"
MAX_LINE_BYTES = 256 * 2**20
"""Providers refuse requests of well under half this size."""

Line = tuple[int, bytes]
Record = tuple[int, dict[str, Any]]
"""A JSON object, after the number of the line that it stands on."""


class CutShort(InputError):
    """The file stops in the middle of its last line. Everything before that line has been read."""


class Source:
    """A file, or standard input for `-`, gzipped or not. Read `lines` once."""

    def __init__(self, path: Path | str) -> None:
        self._is_stdin = str(path) == "-"
        self.name = "standard input" if self._is_stdin else str(path)
        self.position = 0
        """How many of `size` bytes have been read."""
        self.ends_in_newline = True
        with self._reading(None):
            self._file: Any = sys.stdin.buffer if self._is_stdin else open(path, "rb", 2**20)  # noqa: SIM115
            self.size = _size_of(self._file)
            """Bytes on disk; None for a pipe."""
            self.gzipped = _first_byte(self._file) == b"\x1f"

    def lines(self) -> Iterator[Line]:
        stream = gzip.GzipFile(fileobj=self._file, mode="rb") if self.gzipped else self._file
        number = 1
        with closing(self):
            while line := self._read_line(stream, number):
                self.position = self.position + len(line) if self.size is None else self._file.tell()
                self.ends_in_newline = line.endswith(b"\n")
                yield number, line.removeprefix(codecs.BOM_UTF8)  # Joined files have one each.
                number += 1

    def close(self) -> None:
        if not self._is_stdin:
            self._file.close()

    def _read_line(self, stream: Any, number: int) -> bytes:
        with self._reading(number):
            line: bytes = stream.readline(MAX_LINE_BYTES + 1)
        if len(line) > MAX_LINE_BYTES:
            raise InputError(self.name, f"the line is over the limit of {MAX_LINE_BYTES >> 20} MiB", number)
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(self.name, "the file is UTF-16; save it as UTF-8", number)
        return line

    @contextmanager
    def _reading(self, number: int | None) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise CutShort(self.name, "the file is truncated: its gzip stream ends early", number) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(self.name, f"the gzip stream is damaged ({error})", number) from None
        except OSError as error:
            raise InputError(self.name, f"cannot be read: {error.strerror or error}", number) from None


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


def records(name: str, lines: Iterable[Line]) -> Iterator[Record]:
    """The objects of a JSON Lines file, of which there must be at least one."""
    filled = ((number, line) for number, line in lines if line and not line.isspace())
    seen = False
    for number, line in filled:
        try:
            record = jsonspans.loads(line)
        except ValueError as error:
            begun = line.lstrip().startswith(b"{") or (seen and line.startswith(b"\0"))
            if begun and _stops_early(line, error) and next(filled, None) is None:
                raise CutShort(name, "the file is truncated: its last line is cut off", number) from None
            raise InputError(name, f"the line is {json_fault(error)}", number) from None
        if not isinstance(record, dict):
            raise InputError(name, "the line is not a JSON object", number)
        seen = True
        yield number, record
    if not seen:
        raise InputError(name, "the file is empty", 1)


def _stops_early(line: bytes, error: ValueError) -> bool:
    if not line.endswith(b"\n"):
        return isinstance(error, UnicodeError) or not str(error).startswith("Extra data")
    return not line.rstrip().endswith(b"}") and not str(error).startswith("Extra data")


def json_fault(error: ValueError) -> str:
    """What is wrong with text that `jsonspans.loads` refused, without quoting any of it."""
    if isinstance(error, UnicodeError):
        return "not UTF-8 text"
    if hasattr(error, "msg") and hasattr(error, "colno"):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})"
    return f"not valid JSON ({error})"


def read(path: Path | str) -> Iterator[Exchange]:
    """The exchanges of a log, in the file's order. Raises InputError as it goes, or CutShort at the end."""
    with closing(Source(path)) as source:
        yield from exchanges(source.name, records(source.name, source.lines()))


def exchanges(name: str, found: Iterable[Record]) -> Iterator[Exchange]:
    t = -UNTIMED_STEP
    shift: float | None = None
    for number, record in found:
        try:
            _check_version(record.get(VERSION_KEY, 1))
            if record.get("t") is None:
                t += UNTIMED_STEP
            else:
                seconds = seconds_of(record["t"])
                if shift is None:  # The first time given must not open a gap after lines that had none.
                    shift = 0 if t < 0 else t + UNTIMED_STEP - seconds
                t = seconds + shift
            exchange = _exchange(record, t, number)
        except ValueError as error:
            raise InputError(name, str(error), number) from None
        yield exchange


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f'"{VERSION_KEY}" must be a format version, such as {VERSION}')
    if version > VERSION:
        raise ValueError(f"the log has format version {version} and this distil reads {VERSION}; upgrade it")


def _exchange(record: dict[str, Any], t: float, number: int) -> Exchange:
    if not record.get("path"):
        raise ValueError('not an exchange: it has no "path"')
    body = _payload(record, "body")
    request = request_of(record.get("method") or "POST", record["path"], record.get("headers"), body or b"")
    if body is None and request.method == "POST" and api_of(request.path):
        raise ValueError('the exchange has no "body"')
    return Exchange(t, request, status_of(record.get("status")), _payload(record, "response"), number)


def _payload(record: dict[str, Any], key: str) -> bytes | None:
    if record.get(key) is not None:
        return bytes_of(record[key])
    if (encoded := record.get(f"{key}_base64")) is not None:
        return base64.b64decode(str(encoded), validate=True)
    return None


class Writer:
    """Appends to a log that only its owner can read, gzipped if its name ends in `.gz`. Threads may share it.

    Each exchange is on disk, whole, when `write` returns. A file that is not an intact log is left alone.
    """

    def __init__(self, path: Path | str) -> None:
        self._path = Path(path).absolute()
        self._gzipped = self._path.suffix == ".gz"
        self._lock = threading.Lock()
        with self._writing():
            unended = self._path.is_file() and self._path.stat().st_size > 0 and self._resume()
            self._file = open(self._path, "ab", opener=_open_private)  # noqa: SIM115
        if unended:
            self._append(b"\n")

    def write(self, exchange: Exchange) -> None:
        self._append(encode(exchange))

    def close(self) -> None:
        with self._lock, self._writing():
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _resume(self) -> bool:
        """Whether the last line lacks its newline. Lines added after a damaged one could not be read."""
        try:
            with closing(Source(self._path)) as source:
                for _ in exchanges(source.name, records(source.name, source.lines())):
                    pass
        except InputError as error:
            name, cause, line = error.args
            raise InputError(name, f"cannot be added to, so choose another file: {cause}", line) from None
        self._gzipped = source.gzipped
        return not source.ends_in_newline

    def _append(self, line: bytes) -> None:
        data = gzip.compress(line, compresslevel=1, mtime=0) if self._gzipped else line
        with self._lock, self._writing():
            self._file.write(data)
            self._file.flush()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(self._path, f"cannot be written: {error.strerror or error}") from None


def _open_private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, 0o600)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.chmod(path, 0o600)
    return descriptor


def encode(exchange: Exchange) -> bytes:
    """One line of a log, with no credential in it."""
    request, secrets = split_credentials(exchange.request)
    record: dict[str, object] = {
        VERSION_KEY: VERSION,
        "t": exchange.t,
        "method": request.method,
        "path": request.path,
        "headers": request.headers,
        **_stored("body", masked(request.body, secrets)),
    }
    if exchange.status is not None:
        record["status"] = exchange.status
    if exchange.response is not None:
        record |= _stored("response", masked(exchange.response, secrets))
    return jsonspans.dumps(record) + b"\n"


def _stored(field: str, payload: bytes) -> dict[str, str]:
    try:
        return {field: payload.decode()}
    except UnicodeDecodeError:
        return {f"{field}_base64": base64.b64encode(payload).decode()}
