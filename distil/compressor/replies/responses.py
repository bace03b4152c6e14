from typing import Any

from distil.compressor.exact import Object, child, objects, string
from distil.compressor.replies.base import Reply
from distil.wire.api import Api

_OPENING = ("response.created", "response.queued", "response.in_progress")
_CLOSING = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReply(Reply):
    api = Api.RESPONSES

    def _start(self) -> None:
        self._places: dict[int, int | None] = {}
        self._sequence: int = self.previous._sequence if self.previous else 0

    def relay(self, event: Object) -> Object | None:
        kind, index = event.get("type"), event.get("output_index")
        if kind in _CLOSING:
            self._finish(child(event, "response"))
            return event
        if kind in _OPENING and self.previous:
            return None
        if not isinstance(index, int):
            return self._numbered(event)
        item = child(event, "item")
        if index not in self._places:
            hidden = self._hide(item.get("type") == "function_call" and item.get("name"))
            shown = sum(place is not None for place in self._places.values())
            self._places[index] = None if hidden else len(self.shown_before) + shown
        if kind == "response.output_item.done":
            self.parts.append(item)
        if self._places[index] is None:
            return None
        return self._numbered({**event, "output_index": self._places[index]} if self.altered else event)

    def is_closing(self, event: Object) -> bool:
        return event.get("type") in _CLOSING

    def closing(self, event: Object, *, last: bool) -> Object | None:
        return self._numbered({**event, "response": self.joined(child(event, "response"))}) if last else None

    def read(self, whole: Any) -> None:
        self._finish(whole)

    def joined(self, whole: Any) -> Any:
        """It keeps the last round's id, which is the one that `previous_response_id` must name."""
        return {**whole, "output": self.shown}

    def error_event(self, error: Object) -> Object:
        fields = {key: error.get(key) for key in ("code", "message", "param")}
        return self._numbered({"type": "error", **fields, "sequence_number": 0})

    def _finish(self, response: Object) -> None:
        self.id, self.usage = string(response, "id"), child(response, "usage")
        self.complete = response.get("status") != "failed"
        self.parts = self.parts or objects(response.get("output"))
        for part in self.parts:
            self._hide(part.get("type") == "function_call" and part.get("name"))

    def _numbered(self, event: Object) -> Object:
        number = event.get("sequence_number")
        if not isinstance(number, int):
            return event
        self._sequence = self._sequence + 1 if self.altered else number
        return {**event, "sequence_number": self._sequence} if self.altered else event
