"""OpenAI's Chat Completions, as the judge sees it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from distil.contract.apis import openrouter
from distil.contract.apis.anthropic.blocks import MARKER as CACHE_CONTROL
from distil.contract.apis.anthropic.blocks import placed_by_the_provider
from distil.contract.apis.anthropic.rules import marker_limits
from distil.contract.apis.dialect import ReplyOptions, by_tool_choice
from distil.contract.apis.openai import MARKER, OpenAI, cache_option_faults, content_of, message_of, tool
from distil.contract.apis.openai_rules import chat_faults
from distil.contract.apis.refusal import ModelRules, Refusal
from distil.contract.apis.service import Json, Service
from distil.contract.apis.streams import (
    ADDED_USAGE,
    END_MARK,
    Event,
    StreamFault,
    disagrees,
    lacks,
    out_of_order,
)
from distil.contract.prompt import drafts
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import Envelope, an_array, an_object, string_at, without_unread
from distil.contract.prompt.drafts import Draft
from distil.contract.prompt.grammar import Fields, ItemReader
from distil.contract.prompt.model import Block, Item, Kind, Marker, Prompt, Zone
from distil.contract.prompt.parameters import Parameter, Row, setting
from distil.shapes.reply import Call, Text
from distil.wire.api import Api
from distil.wire.model_names import vendor_of


class Chat(OpenAI):
    api = Api.CHAT
    history_required = True
    string_fields = ()
    unchecked_parts = (Text, Call)
    thinking_is_plain_text = long_tool_preamble = long_markers_unsure = True
    signatures_cover_thoughts = messages_have_phases = False
    thinking_may_bind = True
    on_by_default: tuple[str, ...] = ()
    previous_reply_field = ""
    service = Service
    own_parameters = (
        Row("response_format", Zone.TOOLS, ({"type": "text"},)),
        Row("reasoning_effort", Zone.TOOLS),
        Row("verbosity", Zone.TOOLS, ("medium",)),
    )

    def item_readers(self, assumed: Assumptions) -> Mapping[str, ItemReader]:
        return {"tools": _tool, "functions": _tool, "messages": _message}

    def parameters(self, model: str, fields: Fields, betas: str, assumed: Assumptions) -> Iterator[Parameter]:
        own = openrouter.claude_parameters if vendor_of(model) == "anthropic" else super().parameters
        return own(model, fields, betas, assumed)

    def marker_seconds(self, mark: Mapping[str, Any], fields: Fields) -> float:
        if mark.get("type") == "ephemeral":
            return openrouter.marker_seconds(mark, str(fields.get("model")))
        return super().marker_seconds(mark, fields)

    def top_level_marker(self, blocks: Sequence[Block], fields: Fields) -> Marker | None:
        mark, model = fields.get(CACHE_CONTROL), str(fields.get("model"))
        if not isinstance(mark, dict) or vendor_of(model) in ("openai", "google"):
            return None
        return placed_by_the_provider(blocks, openrouter.marker_seconds(mark, model))

    def faults(self, prompt: Prompt, model: ModelRules, whole: bool, since: int) -> Iterator[Refusal]:
        yield from cache_option_faults(prompt, model, ["30m"])
        yield from chat_faults(prompt, since)
        if model.is_claude:
            yield from marker_limits(prompt, len(prompt.markers))
        if not prompt.history:
            message = "Invalid 'messages': empty array."
            yield Refusal(400, "message_count", message, "messages", code="empty_array")
        asked: dict[str, None] = {}
        waiting: dict[str, None] = {}
        asked_at = first = prompt.items_before(since)
        for at, item in enumerate(prompt.history[first:], first):
            last = item.blocks[-1]
            if last.type == "tool":
                if last.call_id not in asked:
                    message = (
                        "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
                        "message with 'tool_calls'."
                    )
                    yield Refusal(400, "orphaned_result", message, f"messages[{at}].role")
                waiting.pop(last.call_id, None)
            elif waiting:
                break
            elif asked or last.kind is Kind.CALL:
                asked = {block.call_id: None for block in item.blocks if block.kind is Kind.CALL}
                waiting, asked_at = dict(asked), at
        if waiting:
            message = (
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                "'tool_call_id'. The following tool_call_ids did not have response messages: "
                f"{', '.join(waiting)}"
            )
            yield Refusal(400, "unanswered_call", message, f"messages[{asked_at}]")

    def seal_is_intact(self, issued: Block, sent: Block) -> bool:
        return issued.opaque == sent.opaque

    def as_replied(self, item: Item) -> list[Json]:
        text = "".join(block.text for block in item.blocks if block.kind is Kind.TEXT)
        calls = [without_unread(call) for call in item.value.get("tool_calls") or ()]
        return [item.value | {"content": text or None, "tool_calls": calls or None}]

    def reply_options(self, prompt: Prompt) -> ReplyOptions:
        options = by_tool_choice(prompt.fields, "response_format.json_schema.schema")
        asked = prompt.fields.get("reasoning")
        thinks = asked and setting(asked, "enabled") is not False and setting(asked, "effort") != "none"
        return options._replace(thinking=True) if thinks else options

    def ending(self, answer: Json) -> Mapping[str, list[object]]:
        reason = (answer.get("choices") or [{}])[0].get("finish_reason")
        return {"stop reason": [reason] if reason else []}

    def reports_usage(self, prompt: Prompt) -> bool:
        return not prompt.streamed or bool(setting(prompt.fields, "stream_options.include_usage"))

    def stream_faults(self, events: Sequence[Event], prompt: Prompt) -> Iterator[StreamFault]:
        chunks, finished = [event for event in events if event.data], set[object]()
        for event in chunks:
            choices = event.data.get("choices") or ()
            if not choices and event.data.get("usage") and not self.reports_usage(prompt):
                message = "has a chunk of usage with no choices, which the client did not ask for"
                yield StreamFault(ADDED_USAGE, "added a chunk with no choices", message, event)
            elif choices and event.data.get("id") != chunks[-1].data.get("id"):
                yield disagrees("the response id", event)
            for choice in choices:
                if choice.get("index") in finished and any((choice.get("delta") or {}).values()):
                    yield out_of_order(event)
                finished |= {choice.get("index")} if choice.get("finish_reason") else set()
        yield from _unreadable_to_the_sdks(chunks)
        for event in events[:-1]:
            if event.kind == END_MARK and events[-1].data:
                yield out_of_order(event)

    def answer_by_item(self, stream: bytes) -> None:
        return None


def _unreadable_to_the_sdks(chunks: Sequence[Event]) -> Iterator[StreamFault]:
    """OpenAI's stream helpers skip a chunk of another `object`, need the index and role, and join ids."""
    roles: dict[object, object] = {}
    named_calls = set()
    for event in chunks:
        is_read = event.data.get("object") == "chat.completion.chunk"
        if is_read and event.data.get("choices") is None:
            yield lacks("choices", event)
        for choice in event.data.get("choices") or ():
            index, delta = choice.get("index"), choice.get("delta") or {}
            yield from (
                lacks(name, event) for name in ("index", "delta") if is_read and choice.get(name) is None
            )
            if any(delta.values()) and not is_read:
                yield lacks("object", event)
            if roles.get(index) and delta.get("role"):
                message = "repeats the role, which the Python SDK then joins to itself"
                yield StreamFault("repeated-role", "repeated the role", message, event)
            roles[index] = roles.get(index) or delta.get("role")
            if choice.get("finish_reason") and not roles[index]:
                yield lacks("role", event)
            for call in (call for call in delta.get("tool_calls") or () if call.get("id")):
                if (index, call.get("index")) in named_calls:
                    message = "repeats a call's id, which the SDK then joins to itself"
                    yield StreamFault("repeated-call-id", "repeated a call's id", message, event)
                named_calls.add((index, call.get("index")))


def _tool(value: object, assumed: Assumptions) -> Item:
    return tool(value, assumed, CACHE_CONTROL)


def _message(value: object, _: Assumptions) -> Item:
    holder = an_object(value, "a message")
    role = string_at(holder, "role")
    if role in ("tool", "function"):
        call_id = string_at(holder, "tool_call_id") if role == "tool" else ""
        result = drafts.result(role, holder, Envelope(holder, MARKER, CACHE_CONTROL), "content", call_id)
        return drafts.item("user", value, [result])
    thoughts, known = (
        openrouter.thoughts_in(holder),
        ["reasoning_content", "tool_calls", "annotations", "parsed"],
    )
    if thoughts:
        known += ("reasoning", *openrouter.THINKING_FIELDS)  # The plain text repeats them.
    elif thought := string_at(holder, "reasoning_content", ""):
        thoughts = [drafts.plain_text(thought, ".reasoning_content", Kind.THINKING)]
    calls = an_array(holder.get("tool_calls") or [], "`tool_calls`")
    found = [*thoughts, *content_of(holder, CACHE_CONTROL), *drafts.placed(map(_call, calls), ".tool_calls")]
    if found and holder.get(CACHE_CONTROL) is not None and not found[-1].envelope.marks:
        found[-1].envelope.marks.append(an_object(holder[CACHE_CONTROL], f"`{CACHE_CONTROL}`"))
    return message_of(holder, found, *known)


def _call(value: object) -> Draft:
    call = an_object(value, "a tool call")
    type_, key = ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")
    inside = an_object(call.get(type_), f"a tool call's `{type_}`")
    envelope = Envelope({**call, "type": type_}, CACHE_CONTROL)
    envelope.form[type_].pop("parsed_arguments", None)
    name, arguments = string_at(inside, "name"), string_at(inside, key)
    return Draft(Kind.CALL, type_, call, envelope, arguments, name, string_at(call, "id"))
