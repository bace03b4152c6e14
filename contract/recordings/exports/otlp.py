"""OpenTelemetry's spans and log records in OTLP JSON, gathered by the span that they belong to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from distil.contract.recordings.exports import genai
from distil.contract.recordings.exports.genai import Event
from distil.contract.recordings.exports.logged import REBUILT
from distil.contract.recordings.exports.messages import first_of
from distil.contract.recordings.ordering import Spool
from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Rows
from distil.shapes.apis.pieces import Json
from distil.wire.exchange import Exchange, seconds_of

# The protocol asks for the first spelling, and Protobuf's own converters write the second.
_SPANS = (("resourceSpans", "resource_spans", "batches"), ("scopeSpans", "scope_spans"), ("spans",))
_LOGS = (("resourceLogs", "resource_logs"), ("scopeLogs", "scope_logs"), ("logRecords", "log_records"))
_ERROR = (2, "STATUS_CODE_ERROR", "ERROR")
_TIMES = (
    *("startTimeUnixNano", "start_time_unix_nano", "start_time", "timeUnixNano", "time_unix_nano"),
    *("observedTimeUnixNano", "observed_time_unix_nano"),
)


def recognises(row: Json) -> bool:
    match row:
        case {"batches": [{"scopeSpans": _}, *_]}:  # Grafana Tempo's download.
            return True
    return _is_printed_span(row) or not row.keys().isdisjoint((*_SPANS[0][:2], *_LOGS[0]))


def _is_printed_span(row: Json) -> bool:
    """As the Python SDK's console exporter writes one."""
    return isinstance(row.get("context"), dict) and "span_id" in row["context"] and "attributes" in row


def read(name: str, rows: Rows) -> Contents:
    return Contents(_exchanges(rows), exact_bytes=False, has_markers=False, notes=(REBUILT,))


def _exchanges(rows: Rows) -> Iterator[Exchange]:
    with Spool(rows.name) as spool:
        spans = Spans(spool)
        spans.add(rows)
        yield from (exchange for _, exchange in spans.exchanges())


class _Kept(NamedTuple):
    rows: Rows
    number: int
    place: int
    """In the spool."""


class Spans:
    """A span's log records may stand anywhere, even in another file, so all are set aside until the end."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._spans: dict[object, _Kept] = {}
        self._logs: dict[object, list[_Kept]] = defaultdict(list)
        self._batches: dict[int, tuple[str, int]] = {}
        """The row in which each log record was first met."""
        self._parents: dict[object, object] = {}
        self._prompted: set[object] = set()

    def add(self, rows: Rows) -> None:
        for number, (line, is_span, record) in enumerate(_records(rows), 1):
            with rows.reading("the span" if is_span else "the log record", number):
                trace, span = (_id(record, name) for name in ("trace", "span"))
                event = _event(record)
                key: object = (trace, span) if span else (rows.name, number)
                if is_span and genai.is_model_call(event.attributes):
                    events = [_event(each, event.t) for each in record.get("events") or ()]
                    self._spans[key] = _Kept(rows, number, self._spool.put((event, events)))
                    self._parents[key] = (
                        trace,
                        first_of(record, "parentSpanId", "parent_span_id", "parent_id"),
                    )
                    self._prompted.update([key] if genai.holds_prompt(event, events) else ())
                elif not is_span and event.name.startswith("gen_ai."):
                    # A batch that is sent again repeats its records. Within one, a repeat is the client's.
                    batch = rows.name, line
                    if self._batches.setdefault(hash((key, repr(event))), batch) == batch:
                        self._logs[key].append(_Kept(rows, number, self._spool.put(event)))

    def exchanges(self) -> Iterator[tuple[Rows, Exchange]]:
        """Each after the file that holds its span."""
        spans, logs, get = self._spans, self._logs, self._spool.get
        repeats = _repeats(self._parents, self._prompted | logs.keys())
        for key in (key for key in {**spans, **logs} if key not in repeats):
            rows, number, place = spans.get(key) or logs[key][0]
            with rows.reading("the span", number):
                logged = sorted((get(each.place) for each in logs[key]), key=lambda each: each.t)
                own, events = get(place) if key in spans else (None, [])
                for call in genai.calls(own, events + logged):
                    yield rows, call.exchange(number)
                for kept in (*logs[key], *([spans[key]] if own else ())):
                    kept.rows.used += 1


def _repeats(parents: dict[object, object], prompted: set[object]) -> set[object]:
    """A framework and the SDK beneath it may each trace one call. Of those two spans, the one to drop.

    The inner span is nearer the wire, so it is kept if it holds the prompt.
    """
    nested = ((inner, outer) for inner, outer in parents.items() if outer in parents)
    return {outer if inner in prompted else inner for inner, outer in nested}


def _records(rows: Rows) -> Iterator[tuple[int, bool, Json]]:
    """Each span and log record, after its line and whether it is a span."""
    for line, row in rows:
        with rows.reading("the row", line):
            if not (recognises(row) or "resourceMetrics" in row):
                raise ValueError("it holds neither spans nor log records")
            if _is_printed_span(row):
                yield line, True, {**row, **row["context"]}
            for levels in (_SPANS, _LOGS):
                found = [row]
                for names in levels:
                    found = [inner for outer in found for inner in first_of(outer, *names) or ()]
                yield from ((line, levels is _SPANS, record) for record in found)


def _id(record: Json, of: str) -> str:
    return str(first_of(record, f"{of}Id", f"{of}_id") or "")


def _event(record: Json, default_time: float | None = None) -> Event:
    attributes = _attributes(record.get("attributes"))
    name = first_of(record, "eventName", "event_name") or attributes.get("event.name") or record.get("name")
    time = next((record[key] for key in _TIMES if record.get(key) not in (None, 0, "0")), default_time)
    failed = first_of(record.get("status") or {}, "code", "status_code") in _ERROR
    return Event(str(name or ""), seconds_of(time), attributes, _value(record.get("body")), failed)


def _attributes(pairs: Any) -> Json:
    if isinstance(pairs, dict):
        return pairs
    return {pair["key"]: _value(pair.get("value")) for pair in pairs or ()}


def _value(wrapped: Any) -> Any:
    """What an AnyValue holds. It is an object whose one key names the type."""
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in wrapped.items():
        if kind.startswith("array"):
            return [_value(each) for each in value.get("values") or ()]
        if kind.startswith("kvlist"):
            return _attributes(value.get("values"))
        return int(value) if kind.startswith("int") else value
    return None
