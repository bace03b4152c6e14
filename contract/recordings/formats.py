"""Recognises a file's format from its content and hands it to that format's reader."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from msgspec import structs

from distil.contract.recordings import log, unread
from distil.contract.recordings.recording import EXPORTS, Contents, Format, NotARecording, Recording
from distil.contract.recordings.rows import Damage, Rows, put_back
from distil.support.errors import InputError
from distil.wire.exchange import Exchange
from distil.wire.http import CREDENTIAL_HEADERS, credential_of
from distil.wire.lines import Line, Record, Source, is_truncated, json_fault
from distil.wire.lines import records as json_lines
from distil.wire.secrets import split_credentials

MAX_DOCUMENT_BYTES = 256 * 2**20
"""For a file that is one JSON or YAML value, and so is read whole."""

_ROWS_TO_RECOGNISE = 50
_EDGE = 256
_CASSETTE_START = re.compile(rb"""["']?(?:(?:http_)?interactions["']?:|requests:\s*$)""")
_NOT_SPACE = re.compile(r"\S")
_ALWAYS_JSON = {".jsonl", ".ndjson", ".har"}
_UNKNOWN = (
    "not a recording: expected an exchange log, request bodies, HAR, a VCR cassette, a transcript, "
    "a batch file, or an export from OpenTelemetry, Langfuse, LiteLLM, Bedrock or claude-trace"
)


_READERS = {
    Format.EXCHANGE_LOG: "log",
    Format.CLAUDE_CODE: "transcripts.claude_code",
    Format.BATCH: "exports.batch",
    Format.HAR: "har",
    Format.CASSETTE: "cassette",
    Format.CODEX: "transcripts.codex",
    Format.GEMINI_CLI: "transcripts.gemini_cli",
    Format.OPENCODE: "transcripts.opencode",
    Format.OTLP: "exports.otlp",
    Format.LITELLM: "exports.litellm",
    Format.BEDROCK: "exports.bedrock",
    Format.LANGFUSE: "exports.langfuse",
    Format.CLAUDE_TRACE: "exports.claude_trace",
    Format.BODIES: "bodies",
}
"""Each format's module. They are asked in this order, and imported only when their turn comes."""


class _Reader(Protocol):
    def recognises(self, row: dict[str, Any]) -> bool: ...

    def read(self, name: str, rows: Rows) -> Contents: ...


@cache
def _reader(kind: Format) -> _Reader:
    return import_module(f"{__package__}.{_READERS[kind]}")


def open_recording(path: Path | str, *, in_order: bool = True, by_usage: bool = False) -> Recording:
    """The recording at `path`, or on standard input for `-`. Raises InputError.

    Without `in_order`, a log's exchanges come as the file lists them, and the first comes sooner.
    With `by_usage`, a transcript that can be audited from its usage is read as `billed` alone.
    """
    source = Source(path)
    is_file = str(path) != "-" and source.size is not None
    rows = Rows(source.name, iter(()), Damage(), Path(path) if is_file else None, by_usage)
    try:
        kind, contents = _read(source, rows)
    except BaseException:
        source.close()
        raise
    contents = structs.replace(contents, exchanges=_delivered(source, kind, contents.exchanges, rows))
    recording = Recording(**structs.asdict(contents), format=kind, source=source, rows=rows)
    return structs.replace(recording, exchanges=exchanges_in_order(recording)) if in_order else recording


def exchanges_in_order(recording: Recording) -> Iterator[Exchange]:
    """Of a recording that was opened without `in_order`."""
    kind, path, exchanges = recording.format, recording.rows.path, recording.exchanges
    is_timed_log = kind is Format.EXCHANGE_LOG and recording.timed
    if kind in EXPORTS or (is_timed_log and not (path and log.is_in_order(path))):
        from distil.contract.recordings.ordering import in_time_order

        yield from in_time_order(recording.name, exchanges, exported=kind in EXPORTS)
    else:
        yield from exchanges


def _delivered(source: Source, kind: Format, exchanges: Iterator[Exchange], rows: Rows) -> Iterator[Exchange]:
    count = 0
    try:
        for exchange in exchanges:
            count += 1
            yield _anonymous(exchange)
    finally:
        source.close()
    whole_rows = rows.count - rows.damage.lost if count and kind not in EXPORTS else 0
    rows.damage.refuse_if_most(max(count, whole_rows))
    if not count:
        raise NotARecording(source.name, f"this {kind} holds no requests to a model", 1)


def _anonymous(exchange: Exchange) -> Exchange:
    """A target may tell credentials apart, so each gets a stand-in. The real one must reach nothing."""
    request, _ = split_credentials(exchange.request)
    if credential := credential_of(exchange.request):
        digest = hashlib.sha256(credential.encode(errors="replace")).hexdigest()[:12]
        name = next(
            (name for name in CREDENTIAL_HEADERS if name in exchange.request.headers), "x-goog-api-key"
        )
        scheme = "Bearer " if name == "authorization" else ""
        request = replace(request, headers={**request.headers, name: f"{scheme}recorded-{digest}"})
    return Exchange(exchange.t, request, exchange.status, exchange.response, exchange.line)


def _read(source: Source, rows: Rows) -> tuple[Format, Contents]:
    name, lines = source.name, source.lines()
    opening = _next_filled(lines)
    if not opening:
        raise NotARecording(name, "the file is empty", 1)
    start = opening[0][1][: unread.OPENING_BYTES].lstrip()
    if start.startswith(b"SQLite format 3\0"):
        if source.gzipped or not rows.path:
            raise InputError(name, "a SQLite database must be given as a plain file")
        from distil.contract.recordings.transcripts import opencode

        return Format.OPENCODE, opencode.read_database(rows.path, rows.damage)
    if not _looks_like_a_row(opening[0][1]):
        opening += _next_filled(lines)
    # Where only the second line is a row, the first is damaged, as when `tail -c` cut the file.
    has_rows = _looks_like_a_row(opening[-1][1]) and not start.startswith(b"[")
    if has_rows or (start.startswith(b"{") and len(opening) == 1):
        rows.records = json_lines(name, put_back(opening, lines), rows.damage.add)
    elif start.startswith((b"{", b"[")):
        rows.records = _values(rows, _whole(name, put_back(opening, lines)))
    else:
        rows.records = iter([(1, _yaml_cassette(name, opening, lines))])
        return Format.CASSETTE, _reader(Format.CASSETTE).read(name, rows)
    return _read_rows(rows)


def _next_filled(lines: Iterator[Line]) -> list[Line]:
    """The next line that is not blank, if there is one."""
    return list(islice((line for line in lines if line[1] and not line[1].isspace()), 1))


def _looks_like_a_row(line: bytes) -> bool:
    return line[:_EDGE].lstrip().startswith(b"{") and line[-_EDGE:].rstrip().endswith(b"}")


def _read_rows(rows: Rows) -> tuple[Format, Contents]:
    seen: list[Record] = []
    for record in islice(rows.records, _ROWS_TO_RECOGNISE):
        seen.append(record)
        for kind in _READERS:
            if _reader(kind).recognises(record[1]):
                is_log = kind is Format.EXCHANGE_LOG
                # Rows before a log's first are damaged, and must not decide what it is taken to hold.
                rows.records = put_back([record, *seen[:-1]] if is_log else seen, rows.records)
                return kind, _reader(kind).read(rows.name, rows)
    rows.damage.refuse_if_most(len(seen))
    known = unread.named_by_row(seen[0][1]) if seen else ""
    raise NotARecording(rows.name, known or _UNKNOWN, seen[0][0] if seen else 1)


def _yaml_cassette(name: str, opening: list[Line], lines: Iterator[Line]) -> Any:
    opening += islice(lines, _ROWS_TO_RECOGNISE)
    if not any(_CASSETTE_START.match(line) for _, line in opening):
        start = b"".join(line[: unread.OPENING_BYTES] for _, line in opening)[: unread.OPENING_BYTES]
        known = unread.named_by_opening(start)
        if _ALWAYS_JSON.isdisjoint(Path(name.lower()).suffixes):
            raise NotARecording(name, known or _UNKNOWN, opening[0][0])
        raise InputError(name, known or "not a recording: the line is not JSON", opening[0][0])
    from distil.contract.recordings import safe_yaml  # Importing PyYAML takes longer than reading most logs.

    return safe_yaml.load(name, _whole(name, put_back(opening, lines)))


def _whole(name: str, lines: Iterable[Line]) -> str:
    """The text of the lines, each at its own line number."""
    document, expected = bytearray(), 1
    for number, line in lines:
        document += b"\n" * (number - expected) + line
        expected = number + 1
        if len(document) > MAX_DOCUMENT_BYTES:
            limit = f"{MAX_DOCUMENT_BYTES >> 20} MiB"
            raise InputError(name, f"a file that is not JSON Lines may hold {limit} at most", number)
    try:
        return document.decode()
    except UnicodeDecodeError as error:
        number = document.count(b"\n", 0, error.start) + 1
        raise InputError(name, "the line is not UTF-8 text", number) from None


def _values(rows: Rows, text: str) -> Iterator[Record]:
    """Indented objects, one after another as `jq` prints them or in one array."""
    name, decoder = rows.name, json.JSONDecoder()
    start, end, line = 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = "the file is truncated: its JSON ends early" if is_truncated(error) else json_fault(error)
            raise InputError(name, cause, error.lineno) from None
        except (ValueError, RecursionError):
            raise InputError(name, "the JSON is nested too deeply or has too long a number", line) from None
        for number, element in enumerate(value, 1) if isinstance(value, list) else [(line, value)]:
            if isinstance(element, dict):
                yield number, element
            elif rows.count:
                rows.damage.add(InputError(name, "the row is not a JSON object", number))
            else:
                raise NotARecording(name, _UNKNOWN, line)
