from collections import defaultdict
from contextlib import suppress
from typing import Any

from distil.compressor import exact
from distil.compressor.exact import Object, child, objects, string
from distil.compressor.replies.base import Reply
from distil.wire.api import Api

_INPUT_USAGE = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicReply(Reply):
    api = Api.ANTHROPIC

    def _start(self) -> None:
        self._blocks: dict[int, Object] = {}
        self._deltas: dict[int, list[Object]] = defaultdict(list)
        self._places: dict[int, int] = {}

    def relay(self, event: Object) -> Object | None:
        kind, index = event.get("type"), event.get("index")
        if kind == "message_start":
            self.usage = dict(child(child(event, "message"), "usage"))
            return None if self.previous else event
        if kind == "message_delta":
            self.usage |= {key: value for key, value in child(event, "usage").items() if value is not None}
        self.complete |= kind == "message_stop"
        if not isinstance(index, int):
            return event
        if kind == "content_block_start":
            block = self._blocks[index] = child(event, "content_block")
            if not (block.get("type") == "tool_use" and self._hide(block.get("name"))):
                self._places[index] = len(self.shown_before) + len(self._places)
        elif kind == "content_block_delta":
            self._deltas[index].append(child(event, "delta"))
        if not self.altered:
            return event
        return {**event, "index": self._places[index]} if index in self._places else None

    def is_closing(self, event: Object) -> bool:
        return event.get("type") in ("message_delta", "message_stop")

    def closing(self, event: Object, *, last: bool) -> Object | None:
        if not last or event["type"] == "message_stop":
            return event if last else None
        # The client saw the first round's `message_start`, and lets these figures overwrite it.
        usage = {key: self.usage[key] for key in _INPUT_USAGE if key in self.usage}
        return {
            **event,
            "delta": self._stopped(child(event, "delta")),
            "usage": child(event, "usage") | usage,
        }

    def assemble(self) -> None:
        if self._blocks:
            self.parts = [_assembled(block, self._deltas[index]) for index, block in self._blocks.items()]

    def read(self, whole: Any) -> None:
        self.parts, self.usage, self.complete = objects(whole.get("content")), child(whole, "usage"), True
        for part in self.parts:
            self._hide(part.get("type") == "tool_use" and part.get("name"))

    def joined(self, whole: Any) -> Any:
        return self._stopped({**whole, "content": self.shown})

    def error_event(self, error: Object) -> Object:
        return {"type": "error", "error": error}

    def _stopped(self, value: Object) -> Object:
        dangling = value.get("stop_reason") == "tool_use" and not self.calls_client
        return {**value, "stop_reason": "end_turn"} if dangling else value


def _assembled(start: Object, deltas: list[Object]) -> Object:
    block = dict(start)
    for key in ("text", "thinking", "signature", "content", "encrypted_content"):
        if added := "".join([string(delta, key) for delta in deltas if key in delta]):
            block[key] = string(block, key) + added
    if citations := [delta["citation"] for delta in deltas if "citation" in delta]:
        block["citations"] = objects(block.get("citations")) + citations
    # A call that was cut off keeps its empty input.
    with suppress(ValueError):
        if given := "".join([string(delta, "partial_json") for delta in deltas if "partial_json" in delta]):
            block["input"] = exact.loads(exact.encode(given))
    return block
