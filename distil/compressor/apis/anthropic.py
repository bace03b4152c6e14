"""Anthropic's Messages."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from distil.compressor import exact
from distil.compressor.apis.blocks import (
    Block,
    Role,
    ToolResult,
    is_by_program,
    listed,
    parts_under,
    plain_block,
    plain_texts,
)
from distil.compressor.apis.canonical import MARKERS
from distil.compressor.apis.protocol import RawItems, Reply
from distil.compressor.calls import Call
from distil.compressor.exact import Object, child, objects, string
from distil.compressor.models import ModelRules, claude_rules
from distil.wire.api import Api
from distil.wire.apis.anthropic import function_tool

_INPUT_USAGE = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic:
    api = Api.ANTHROPIC
    history_may_be_a_string = False
    thread_field = "thread"
    parts_field = "content"
    tool_of = staticmethod(function_tool)
    pairs_by_order = False
    thinking_types: tuple[str, ...] = ("thinking", "redacted_thinking")
    part_markers: tuple[str, ...] = MARKERS
    add_placeholder = None
    parts_may_be_references = False
    format_fields: tuple[str, ...] = ("output_config.format.type", "output_format.type")

    def model_rules(self, model: str) -> ModelRules:
        return claude_rules(model)

    def blocks_of(self, item: Object) -> Iterator[Block]:
        for path, block in listed(item, "content"):
            kind = block.get("type")
            if kind == "tool_use":
                given = block.get("input")
                call = Call(string(block, "id"), string(block, "name"), given, is_by_program(block))
                yield Block(block, call=call)
            elif kind == "tool_result":
                texts = plain_texts(block, "content", path)
                yield Block(block, result=ToolResult(string(block, "tool_use_id"), "", texts))
            elif kind in self.thinking_types:
                yield Block(block, opaque="thinking", signature=string(block, "signature", "data"))
            else:
                yield plain_block(block)

    def parts_of(self, items: list[Object]) -> list[Object]:
        return parts_under("content", items)

    def model_items(self, parts: list[Object], like: Object) -> list[Object]:
        return [{"role": "assistant", **like, "content": parts}] if parts else []

    def result_of(self, call: Call, text: str) -> Object:
        return {"type": "tool_result", "tool_use_id": call.id, "content": text}

    def takes_another_tool(self, tools: int, *, history_is_held: bool) -> bool:
        return True

    def may_call(self, name: str, field: Callable[[str], Any]) -> bool:
        choice = exact.as_object(field("tool_choice"))
        return choice.get("type") != "none" and choice.get("name", name) == name

    def mended(self, history: RawItems, error: bytes, *, history_is_held: bool) -> RawItems:
        return history

    def may_clear(self, field: Callable[[str], Any]) -> bool:
        edits = objects(exact.as_object(field("context_management")).get("edits"))
        return any(string(edit, "type").startswith("clear_tool_uses") for edit in edits)

    def reader(self, previous: Reply | None, *, intercepts: bool) -> Reply:
        return _AnthropicReply(self, previous, intercepts)

    def compaction_stub(self, text: str, after: Role) -> list[Object]:
        stub = {"role": "user", "content": [{"type": "text", "text": text}]}
        # A system message may not be followed by a user's.
        return [{"role": "assistant", "content": "Understood."}, stub] if after is Role.SYSTEM else [stub]


class _AnthropicReply(Reply):
    def _start(self) -> None:
        self._blocks: dict[int, Object] = {}
        self._container: Object = (
            self.previous._container if isinstance(self.previous, _AnthropicReply) else {}
        )
        self._deltas: dict[int, list[Object]] = defaultdict(list)

    def relay(self, event: Object) -> Object | None:
        kind, index = event.get("type"), event.get("index")
        if kind == "message_start":
            self.usage = dict(child(child(event, "message"), "usage"))
            self._note(child(event, "message"))
            return None if self.previous else event
        if kind == "message_delta":
            self._note(child(event, "delta"))
            self.usage |= {key: value for key, value in child(event, "usage").items() if value is not None}
        self.complete |= kind == "message_stop"
        if not isinstance(index, int):
            return event
        if kind == "content_block_start":
            block = self._blocks[index] = child(event, "content_block")
            self._place(index, block.get("type") == "tool_use" and block.get("name"), len(self.shown_before))
        elif kind == "content_block_delta":
            self._deltas[index].append(child(event, "delta"))
        if not self.altered:
            return event
        return {**event, "index": self._places[index]} if self._places.get(index) is not None else None

    def is_closing(self, event: Object) -> bool:
        return event.get("type") in ("message_delta", "message_stop")

    def closing(self, event: Object, *, last: bool) -> Object | None:
        if not last or event["type"] == "message_stop":
            return event if last else None
        # The client saw the first round's `message_start`, and lets these figures overwrite it.
        usage = {key: self.usage[key] for key in _INPUT_USAGE if key in self.usage}
        delta = self._stopped(child(event, "delta"))
        return self._with_all_output({**event, "delta": delta, "usage": child(event, "usage") | usage})

    def assemble(self) -> None:
        if self._blocks:
            self.parts = [_assembled(block, self._deltas[index]) for index, block in self._blocks.items()]

    def read(self, whole: Any) -> None:
        self.parts, self.usage, self.complete = objects(whole.get("content")), child(whole, "usage"), True
        self._note(whole)
        for part in self.parts:
            self._hide(part.get("type") == "tool_use" and part.get("name"))

    def joined(self, whole: Any) -> Any:
        return self._with_all_output(self._stopped({**whole, "content": self.shown}))

    def error_event(self, error: Object) -> Object:
        return {"type": "error", "error": error}

    def _note(self, message: Object) -> None:
        self.cut_short = message.get("stop_reason") not in (None, "tool_use", "end_turn")
        if container := child(message, "container"):
            self._container, self.carried = container, {"container": container.get("id")}

    def _stopped(self, value: Object) -> Object:
        value = {**value, "container": self._container} if self._container else value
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
