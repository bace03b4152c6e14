from typing import Any

from distil.compressor.exact import Object, child, objects
from distil.compressor.replies.base import Reply
from distil.wire.api import Api

_PLAIN_TEXT = ({"text"}, {"text", "thought"})


class GeminiReply(Reply):
    api = Api.GEMINI

    def _start(self) -> None:
        self._pieces: list[Object] = []

    def relay(self, event: Object) -> Object | None:
        candidate = _candidate(event)
        parts = _parts(candidate)
        self._pieces += parts
        self.usage = child(event, "usageMetadata") or self.usage
        self.complete |= bool(candidate.get("finishReason"))
        shown = [part for part in parts if not self._hide(child(part, "functionCall").get("name"))]
        if len(shown) == len(parts):
            return event
        return _with_parts(event, shown) if shown or self.complete else None

    def is_closing(self, event: Object) -> bool:
        return self.complete

    def closing(self, event: Object, *, last: bool) -> Object | None:
        if last:
            return event
        candidate = {key: value for key, value in _candidate(event).items() if key != "finishReason"}
        return {**event, "candidates": [candidate]} if _parts(candidate) else None

    def assemble(self) -> None:
        self.parts = []
        for piece in self._pieces:
            last = self.parts[-1] if self.parts else {}
            if (
                set(piece) in _PLAIN_TEXT
                and set(last) == set(piece)
                and last.get("thought") == piece.get("thought")
            ):
                self.parts[-1] = {**last, "text": last["text"] + piece["text"]}
            elif piece != {"text": ""}:
                self.parts.append(piece)

    def read(self, whole: Any) -> None:
        """Without `alt=sse` a stream is one JSON array."""
        for event in objects(whole) or [whole]:
            self.relay(event)
        self.complete = True

    def joined(self, whole: Any) -> Any:
        return (
            [_with_parts(whole[-1], self.shown)]
            if isinstance(whole, list)
            else _with_parts(whole, self.shown)
        )


def _candidate(event: Object) -> Object:
    return next(iter(objects(event.get("candidates"))), {})


def _parts(candidate: Object) -> list[Object]:
    return objects(child(candidate, "content").get("parts"))


def _with_parts(event: Object, parts: list[Object]) -> Object:
    candidate = _candidate(event)
    return {
        **event,
        "candidates": [{**candidate, "content": {**child(candidate, "content"), "parts": parts}}],
    }
