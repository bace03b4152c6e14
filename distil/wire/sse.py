"""Server-sent event framing."""

import re
from codecs import BOM_UTF8
from typing import NamedTuple

_BLANK_LINE = re.compile(rb"\n\n|\n\r\n?|\r\r\n?")
_USUAL_FRAME = re.compile(rb"(?:event: ([\w.]++)\n)?data: ([^\n]*+)\n\n")


class Event(NamedTuple):
    name: str | None
    data: bytes | None
    """None for a frame of comments alone."""
    raw: bytes
    """The frame as it arrived."""


def frame(data: bytes, name: str | None = None) -> bytes:
    """One event. `data` must be a single line, as compact JSON is."""
    if name is None:
        return b"data: %b\n\n" % data
    return b"event: %b\ndata: %b\n\n" % (name.encode(), data)


class Parser:
    """Turns chunks, cut anywhere, into events."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        events: list[Event] = []
        start = 0
        if not self._buffer and b"\r" not in chunk:
            while start < len(chunk) and (usual := _USUAL_FRAME.match(chunk, start)):
                raw, name, data = usual.group(0, 1, 2)
                events.append(Event(name.decode() if name else None, data, raw))
                start += len(raw)
            if start == len(chunk):
                return events
        return events + self._frames(chunk[start:])

    def _frames(self, chunk: bytes) -> list[Event]:
        buffer = self._buffer
        searched = max(0, len(buffer) - 3)
        buffer += chunk
        events, start = [], 0
        # A chunk cut inside the closing CRLF must not leave its LF to the next frame.
        end = len(buffer) - buffer.endswith(b"\r\n\r")
        for blank in _BLANK_LINE.finditer(buffer, searched, end):
            events.append(_event(bytes(buffer[start : blank.end()])))
            start = blank.end()
        del buffer[:start]
        return events

    @property
    def unfinished(self) -> bytes:
        """The bytes after the last whole frame."""
        return bytes(self._buffer)


def parse(stream: bytes) -> list[Event]:
    """The events of a whole stream. A last frame with no blank line after it is dropped."""
    return Parser().feed(stream)


def _event(raw: bytes) -> Event:
    name, data = None, []
    for line in raw.removeprefix(BOM_UTF8).splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip().decode(errors="replace")
    return Event(name, b"\n".join(data) if data else None, raw)
