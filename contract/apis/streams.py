"""A stream as the judge reads it: each event by itself, however damaged."""

from typing import Any, NamedTuple

from distil.wire import sse
from distil.wire.jsonspans import loads

END_MARK = "[DONE]"
ADDED_USAGE = "added-usage-chunk"
_KEEP_ALIVES = ("ping", "keepalive")


class Event(NamedTuple):
    name: str | None
    kind: str
    """Its `type`, or `END_MARK`. Empty where it has none."""
    data: dict[str, Any]
    """Empty unless it is a JSON object."""
    raw: bytes


class StreamFault(NamedTuple):
    """A way in which a stream's events do not agree with each other."""

    code: str
    symptom: str
    message: str
    """To follow "a stream that"."""
    event: Event


def disagrees(what: str, event: Event) -> StreamFault:
    code = "inconsistent-" + what.removeprefix("the ").replace("_", "-").replace(" ", "-")
    return StreamFault(code, f"made events disagree on {what}", f"has events which disagree on {what}", event)


def lacks(field: str, event: Event) -> StreamFault:
    """For a field that the maker's SDK reads or appends to without a check, even while it is empty."""
    message = f"lacks a field `{field}` that the SDKs need"
    return StreamFault(f"lost-event-field-{field}", f"lost the event field {field}", message, event)


def out_of_order(event: Event) -> StreamFault:
    message = f"has {event.kind or 'a chunk'} out of its place"
    return StreamFault("event-out-of-order", "put an event out of order", message, event)


def events_in(stream: bytes) -> list[Event]:
    """Without keep-alives. Bytes after the last whole event count as one more, which cannot be read."""
    parser = sse.Parser()
    frames = [frame for frame in parser.feed(stream) if frame.data]
    events = [event for event in map(_read, frames) if (event.name or event.kind) not in _KEEP_ALIVES]
    if rest := parser.unfinished.strip():
        events.append(Event(None, END_MARK * rest.endswith(END_MARK.encode()), {}, parser.unfinished))
    return events


def _read(frame: sse.Event) -> Event:
    try:
        data = loads(frame.data or b"")
    except ValueError:
        data = None
    if not isinstance(data, dict):
        return Event(frame.name, END_MARK * (frame.data or b"").startswith(END_MARK.encode()), {}, frame.raw)
    return Event(frame.name, str(data.get("type") or ""), data, frame.raw)
