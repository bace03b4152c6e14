"""OpenAI's Chat Completions and Responses as blocks. Where a message begins counts in both."""

from typing import Any

from distil.contract.prompt import drafts
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import Envelope, an_array, an_object, string_at
from distil.contract.prompt.drafts import Draft
from distil.contract.prompt.model import Item, Kind

MARKER = "prompt_cache_breakpoint"
_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_BOOKKEEPING = ("id", "status", "internal_chat_message_metadata_passthrough", "parsed_arguments")
_CALL_ARGUMENTS = {"function_call": "arguments", "custom_tool_call": "input"}
_RESULTS = ("function_call_output", "custom_tool_call_output")


def tool(value: object, assumed: Assumptions) -> Item:
    definition = an_object(value, "a tool")
    inside = definition.get("function") or definition.get("custom") or definition
    name = an_object(inside, "a tool's definition").get("name", definition.get("type"))
    rendered = assumed.deferred_tools_rendered or not definition.get("defer_loading")
    return drafts.item("", value, [drafts.tool(definition, Envelope(definition), name)], rendered=rendered)


def instructions(value: object, assumed: Assumptions) -> Item:
    if not isinstance(value, str):
        return input_item(value, assumed)
    return drafts.item("system", value, [drafts.plain_text(value)], "instructions", rendered=bool(value))


def chat_message(value: object, _: Assumptions) -> Item:
    holder = an_object(value, "a message")
    role = string_at(holder, "role")
    if role in ("tool", "function"):
        call_id = string_at(holder, "tool_call_id") if role == "tool" else ""
        return drafts.item(
            "user", value, [drafts.result(role, holder, Envelope(holder, MARKER), "content", call_id)]
        )
    thought = string_at(holder, "reasoning_content", "")
    calls = an_array(holder.get("tool_calls") or [], "`tool_calls`")
    found = [
        *([drafts.plain_text(thought, ".reasoning_content", Kind.THINKING)] if thought else []),
        *_content(holder),
        *drafts.placed(map(_chat_call, calls), ".tool_calls"),
    ]
    return _message(holder, found, "reasoning_content", "tool_calls", "annotations", "parsed")


def _chat_call(value: object) -> Draft:
    call = an_object(value, "a tool call")
    type_, key = ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")
    inside = an_object(call.get(type_), f"a tool call's `{type_}`")
    envelope = Envelope({**call, "type": type_})
    envelope.form[type_].pop("parsed_arguments", None)
    name, arguments = string_at(inside, "name"), string_at(inside, key)
    return Draft(Kind.CALL, type_, call, envelope, arguments, name, string_at(call, "id"))


def input_item(value: object, _: Assumptions) -> Item:
    if isinstance(value, str):
        return drafts.item("user", value, [drafts.plain_text(value)], {"role": "user"})
    holder = an_object(value, "an input item")
    type_ = string_at(
        holder, "type", "message" if "role" in holder or "id" not in holder else "item_reference"
    )
    if type_ == "message":
        return _message(holder, _content(holder), "type")
    envelope = Envelope(holder, MARKER)
    # With no content of its own, an item is known to the provider by its id alone.
    by_reference = type_ == "item_reference" or (type_ == "reasoning" and not envelope.seals)
    for key in _BOOKKEEPING[by_reference:]:
        envelope.form.pop(key, None)
    draft = _typed_item(type_, holder, envelope)
    return drafts.item(_role_of(draft), value, [draft])


def _typed_item(type_: str, holder: dict[str, Any], envelope: Envelope) -> Draft:
    if type_ in _CALL_ARGUMENTS:
        arguments = string_at(holder, _CALL_ARGUMENTS[type_])
        name, call_id = string_at(holder, "name"), string_at(holder, "call_id")
        return Draft(Kind.CALL, type_, holder, envelope, arguments, name, call_id)
    if type_ in _RESULTS:
        return drafts.result(type_, holder, envelope, "output", string_at(holder, "call_id", ""))
    if type_ == "reasoning":
        envelope.form = {key: each for key, each in envelope.form.items() if each != []}
        summary = an_array(holder.get("summary") or [], "`summary`")
        text = "\n".join(string_at(an_object(part, "a summary"), "text", "") for part in summary)
        return Draft(Kind.THINKING, type_, holder, envelope, text)
    if type_ == "additional_tools":
        return Draft(Kind.TOOL, type_, holder, envelope, drafts.as_text(envelope.form.get("tools", [])))
    draft = drafts.other(type_, holder, envelope)
    draft.call_id = string_at(holder, "call_id", "")
    return draft


def _role_of(draft: Draft) -> str:
    if draft.kind is Kind.TOOL:
        return ""
    return "user" if draft.type.endswith(("_output", "_response", "_message", "_trigger")) else "assistant"


def _content(holder: dict[str, Any]) -> list[Draft]:
    content = holder.get("content")
    if content is None or content == "":
        return []
    if isinstance(content, str):
        return [drafts.plain_text(content, ".content")]
    parts = an_array(content, "`content`, unless a string,")
    return drafts.placed((drafts.content_part(part, MARKER) for part in parts), ".content")


def _message(holder: dict[str, Any], found: list[Draft], *known: str) -> Item:
    role = _ROLES.get(string_at(holder, "role"))
    if role is None:
        raise ValueError("`role` must be user, assistant, system or developer")
    opening = drafts.beside(holder, "content", *_BOOKKEEPING, *known)
    return drafts.item(role, holder, found or [drafts.plain_text("", ".content")], opening)
