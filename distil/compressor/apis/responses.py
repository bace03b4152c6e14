"""OpenAI's Responses. Each part of a model's turn is an item of its own."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from distil.compressor.apis.blocks import Block, Role, ToolResult, is_by_program, plain_block, plain_texts
from distil.compressor.apis.protocol import RawItems, Reply
from distil.compressor.calls import Call
from distil.compressor.exact import Object, as_object, child, loads, objects, string
from distil.compressor.models import AUTOMATIC_CACHING, ModelRules
from distil.wire.api import Api
from distil.wire.apis.responses import function_tool
from distil.wire.jsonspans import dumps

_OPENING = ("response.created", "response.queued", "response.in_progress")
_CLOSING = ("response.completed", "response.incomplete", "response.failed")
_UNANSWERED = re.compile(rb"No tool output found for function call ([\w-]+)")
_REASONING_ALONE = re.compile(
    rb"Item '([\w-]+)' of type 'reasoning' was provided without its required follow"
)
_LOST = "This output is no longer available. Call the tool again if you need it."


class Responses:
    api = Api.RESPONSES
    history_may_be_a_string = True
    thread_field = ""
    parts_field = ""
    pairs_by_order = False
    thinking_types: tuple[str, ...] = ()
    part_markers: tuple[str, ...] = ()
    add_placeholder = None
    parts_may_be_references = True
    format_fields: tuple[str, ...] = ("text.format.type",)

    def model_rules(self, model: str) -> ModelRules:
        return AUTOMATIC_CACHING

    def blocks_of(self, item: Object) -> Iterator[Block]:
        kind = string(item, "type")
        if kind == "reasoning":
            yield Block(item, opaque=kind, signature=string(item, "encrypted_content", "id"))
        elif kind == "item_reference":
            yield Block(item, signature=string(item, "id"))
        elif "encrypted_content" in item:
            yield plain_block(item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield Block(item, result=ToolResult(string(item, "call_id"), "", plain_texts(item, "output")))
        elif "call_id" in item and not kind.endswith("_output"):
            given = string(item, "arguments", "input") or child(item, "operation", "action")
            call = Call(string(item, "call_id"), string(item, "name", "type"), given, is_by_program(item))
            yield Block(item, call=call)
        elif "content" in item:
            yield from map(plain_block, objects(item["content"]))
        else:
            yield Block(item)

    def parts_of(self, items: list[Object]) -> list[Object]:
        return list(items)

    def model_items(self, parts: list[Object], like: Object) -> list[Object]:
        return parts

    def result_of(self, call: Call, text: str) -> Object:
        return {"type": "function_call_output", "call_id": call.id, "output": text}

    def tool_of(self, schema: Object, **named: str) -> Object:
        return function_tool(schema, **named) | {"strict": False}

    def takes_another_tool(self, tools: int, *, history_is_held: bool) -> bool:
        return True

    def may_call(self, name: str, field: Callable[[str], Any]) -> bool:
        choice = field("tool_choice")
        if not isinstance(choice, dict):
            return bool(choice != "none")
        return any(tool.get("name") == name for tool in objects(choice.get("tools")) or [choice])

    def mended(self, history: RawItems, error: bytes, *, history_is_held: bool) -> RawItems:
        """Our call needs an output if the provider holds it, and the reasoning before it needs the call."""
        if history_is_held and (call := _UNANSWERED.search(error)):
            return [dumps(self.result_of(Call(call[1].decode(), "", {}), _LOST)), *history]
        if not (alone := _REASONING_ALONE.search(error)):
            return history
        items = [as_object(loads(raw)) for raw in history]
        return [
            raw
            for raw, item, after in zip(history, items, [*items[1:], {}], strict=True)
            if item.get("id") != alone[1].decode()
            and not item.get("type") == after.get("type") == "reasoning"
        ]

    def may_clear(self, field: Callable[[str], Any]) -> bool:
        return bool(field("truncation") == "auto")

    def reader(self, previous: Reply | None, *, intercepts: bool) -> Reply:
        return _ResponsesReply(self, previous, intercepts)

    def compaction_stub(self, text: str, after: Role) -> list[Object]:
        return [{"role": "user", "content": [{"type": "input_text", "text": text}]}]


class _ResponsesReply(Reply):
    def _start(self) -> None:
        self._sequence: int = self.previous._sequence if isinstance(self.previous, _ResponsesReply) else -1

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
        name = item.get("type") == "function_call" and item.get("name")
        place = self._place(index, name, len(self.shown_before))
        if kind == "response.output_item.done":
            self.parts.append(item)
        if place is None:
            return None
        return self._numbered({**event, "output_index": place} if self.altered else event)

    def is_closing(self, event: Object) -> bool:
        return event.get("type") in _CLOSING

    def closing(self, event: Object, *, last: bool) -> Object | None:
        return self._numbered({**event, "response": self.joined(child(event, "response"))}) if last else None

    def assemble(self) -> None:
        """Each item arrives whole in an event of its own, so `parts` is up to date."""

    def read(self, whole: Any) -> None:
        self._finish(whole)

    def joined(self, whole: Any) -> Any:
        """It keeps the last round's id, which is the one that `previous_response_id` must name."""
        return self._with_all_output({**whole, "output": self.shown})

    def error_event(self, error: Object) -> Object:
        fields = {key: error.get(key) for key in ("code", "message", "param")}
        return self._numbered({"type": "error", **fields, "sequence_number": 0})

    def _finish(self, response: Object) -> None:
        self.id, self.usage = string(response, "id"), child(response, "usage")
        self.complete = response.get("status") != "failed"
        self.cut_short = response.get("status") == "incomplete"
        self.parts = self.parts or objects(response.get("output"))
        for part in self.parts:
            self._hide(part.get("type") == "function_call" and part.get("name"))

    def _numbered(self, event: Object) -> Object:
        number = event.get("sequence_number")
        if not isinstance(number, int):
            return event
        self._sequence = self._sequence + 1 if self.altered else number
        return {**event, "sequence_number": self._sequence} if self.altered else event
