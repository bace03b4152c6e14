"""Bedrock's model invocation logs, as delivered to S3 or read from CloudWatch Logs."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from distil.contract.recordings.encodings import event_stream
from distil.contract.recordings.exports.logged import FAILED, count_in
from distil.contract.recordings.exports.messages import first_of, listed, unpacked
from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Rows
from distil.contract.recordings.transcripts.rebuild import usage_reply
from distil.shapes.apis.pieces import Json
from distil.shapes.replies import assemble, content_type_of, usage_of
from distil.support.errors import InputError
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.exchange import Exchange, bytes_of, request_of, seconds_of
from distil.wire.lines import MAX_LINE_BYTES, Source
from distil.wire.model_names import vendor_of
from distil.wire.routes import BEDROCK_INVOKE, CONVERSE, OPENAI_CHAT, OPENAI_RESPONSES, api_of
from distil.wire.usage import Usage, as_reported, total

_ROUTES = {
    "invokemodel": (BEDROCK_INVOKE, False),
    "invokemodelwithresponsestream": (BEDROCK_INVOKE, True),
    "converse": (CONVERSE, False),
    "conversestream": (CONVERSE, True),
    "responses": (OPENAI_RESPONSES, False),
    "chatcompletions": (OPENAI_CHAT, False),
}
_STATUSES = {"ValidationException": 400, "AccessDeniedException": 403, "ThrottlingException": 429}
_CACHED = ("cacheReadInputTokenCount", "cacheWriteInputTokenCount")
_PAGES = ("events", "logEvents")


def recognises(row: Json) -> bool:
    return any(
        each.get("schemaType") == "ModelInvocationLog" or {"operation", "modelId", "input"} <= each.keys()
        for each in _invocations(row)
    )


def _invocations(row: Json) -> Iterator[Json]:
    """CloudWatch wraps each in an event, and begins a log with a line of plain text."""
    for event in listed(first_of(row, *_PAGES) or row):
        wrapped = first_of(event, "message", "@message") if isinstance(event, dict) else None
        if isinstance(found := unpacked(wrapped or event), dict):
            yield found
        elif str(found).startswith("{"):
            yield event  # Cut short, which is noted when it is read.


def read(name: str, rows: Rows) -> Contents:
    return Contents(_exchanges(rows), exact_bytes=False)


def _exchanges(rows: Rows) -> Iterator[Exchange]:
    for line, row in rows:
        for number, invocation in enumerate(_invocations(row), 1):
            place = line if row.keys().isdisjoint(_PAGES) else number
            with rows.reading("the invocation", place):
                if exchange := _exchange(invocation, place, rows.path):
                    yield exchange


def _exchange(invocation: Json, line: int, log: Path | None) -> Exchange | None:
    sent, error = invocation.get("input") or {}, invocation.get("errorCode")
    if (operation := invocation["operation"].strip().lower()) not in _ROUTES:
        raise ValueError(f"its operation is {invocation['operation']!r:.40}, which distil does not read")
    output = invocation.get("output") or {}
    answer, model = unpacked(output.get("outputBodyJson")), invocation["modelId"].strip()
    if not vendor_of(model):  # An application's inference profile, whose model only the reply names.
        match answer:
            case {"model": str(named)} | [{"message": {"model": str(named)}}, *_]:
                model = named
    route, streamed = _ROUTES[operation]
    path, body = route.path_for(model, streamed), sent.get("inputBodyJson")
    if body is None and (error or not api_of(path)):
        return None
    raw = _large_body(sent.get("inputBodyS3Path"), log) if body is None else bytes_of(body)
    request = request_of("POST", path, {"content-type": "application/json"}, raw)
    t = seconds_of(invocation["timestamp"])
    if error:
        return Exchange(t, request, _STATUSES.get(error, FAILED), line=line)
    reply_id = invocation.get("requestId")
    counts = {**sent, **output}
    try:
        reply = _whole_reply(route.api, answer, reply_id)
    except ValueError:
        # The log's own count of input leaves out the cache's tokens, so alone it would mislead.
        reply = bytes_of(answer) if isinstance(answer, dict) and counts.keys().isdisjoint(_CACHED) else None
    return Exchange(t, request, 200, reply or _counted_reply(route.api, counts, reply_id), line)


def _large_body(address: str | None, log: Path | None) -> bytes:
    """Bedrock keeps a body of over 100 KB in a file of its own, in `data` beside the log."""
    if not address:
        raise ValueError("its body was not logged: turn on text delivery in Bedrock's logging settings")
    file = log.parent / "data" / address.rpartition("/")[2] if log else None
    if not (file and file.is_file()):
        raise ValueError("its body is a separate object in S3: copy the `data` folder to beside the log")
    body = bytearray()
    try:
        with closing(Source(file)) as source:
            for _, line in source.lines():
                body += line
                if len(body) > MAX_LINE_BYTES:
                    raise ValueError(f"its body is over the limit of {MAX_LINE_BYTES >> 20} MiB")
    except InputError as error:
        raise ValueError(str(error)) from None
    return bytes(body)


def _whole_reply(api: Api, answer: Any, reply_id: str | None) -> bytes | None:
    """None unless it reports all its usage. A stream is logged as the list of its events."""
    raw = event_stream(answer) if isinstance(answer, list) else bytes_of(answer)
    whole = assemble(api, content_type_of(raw), raw)
    return None if usage_of(api, whole).read is None else jsonspans.dumps({"id": reply_id, **whole})


def _counted_reply(api: Api, counts: Json, reply_id: str | None) -> bytes | None:
    if (fresh := count_in(counts, "inputTokenCount")) is None:
        return None
    read, written = (count_in(counts, name) for name in _CACHED)
    usage = Usage(total(fresh, read, written), read, written, output=count_in(counts, "outputTokenCount"))
    return usage_reply(api, as_reported(api, usage), reply_id)
