"""The bytes of one upstream reply on their way to the client. What need not change keeps its bytes."""

from typing import Any

from distil.compressor import exact
from distil.compressor.apis.protocol import Reply
from distil.compressor.exact import Object
from distil.wire import sse
from distil.wire.apis import direct_route
from distil.wire.jsonspans import dumps

_UNEXPLAINED = {"type": "api_error", "message": "the provider gave an error"}


class ReplyRelay:
    def __init__(self, reply: Reply, *, streamed: bool, refused: bool = False, holds: bool = False) -> None:
        """With `refused`, the body is an error that must end a stream which is already under way.

        With `holds`, a stream waits until it has ended, and reaches the client only if it is the last round.
        """
        self.holds = holds
        self.reply = reply
        self.streamed = streamed
        self.refused = refused
        self._parser = sse.Parser()
        self._chunks: list[bytes] = []
        self._whole: Any = None
        self._waiting: list[tuple[sse.Event, Object | None]] = []

    @property
    def unread_bytes(self) -> int:
        return 0 if self.streamed else sum(map(len, self._chunks))

    def feed(self, chunk: bytes) -> bytes:
        if not self.streamed:
            self._chunks.append(chunk)
            return b""
        relayed = b"".join([self._relay(event) for event in self._parser.feed(chunk)])
        if self.holds:
            self._chunks.append(relayed)
        return b"" if self.holds else relayed

    def finish(self) -> None:
        """Read what is left, now that the upstream reply has ended."""
        if not self.streamed:
            self._whole = _parsed(b"".join(self._chunks))
            # On a route where server-sent events must be asked for, a stream is otherwise one array.
            is_array = direct_route(self.reply.dialect.api).sse_query and exact.objects(self._whole)
            if not self.refused and (isinstance(self._whole, dict) or is_array):
                self.reply.read(self._whole)
        if self.reply.altered:
            self.reply.assemble()

    def rest(self, *, last: bool) -> bytes:
        """`last` says that no other round follows."""
        if self.refused:
            error = exact.child(self._whole, "error") if isinstance(self._whole, dict) else {}
            return self.error_frame(error or _UNEXPLAINED)
        if self.streamed and (last or not self.holds):
            closing = b"".join(self._closing(*each, last=last) for each in self._waiting)
            return b"".join((*self._chunks, closing, self._parser.unfinished)) if last else closing
        if not last:
            return b""
        rewritten = self.reply.altered and self.reply.complete
        return dumps(self.reply.joined(self._whole)) if rewritten else b"".join(self._chunks)

    def error_frame(self, error: Object) -> bytes:
        event = self.reply.error_event(error)
        return sse.frame(dumps(event), event.get("type"))

    def _relay(self, event: sse.Event) -> bytes:
        value = _parsed(event.data)
        if not isinstance(value, dict):
            if not self._waiting:
                return event.raw
            self._waiting.append((event, None))
            return b""
        shown = self.reply.relay(value)
        if shown is None:
            return b""
        if self.reply.altered and self.reply.is_closing(shown):
            self._waiting.append((event, shown))
            return b""
        return event.raw if shown is value else sse.frame(dumps(shown), event.name)

    def _closing(self, event: sse.Event, value: Object | None, *, last: bool) -> bytes:
        if value is None:
            return event.raw if last else b""
        shown = self.reply.closing(value, last=last)
        return b"" if shown is None else sse.frame(dumps(shown), event.name)


def _parsed(data: bytes | None) -> Any:
    try:
        return exact.loads(data) if data and data != b"[DONE]" else None
    except (ValueError, RecursionError):
        return None
