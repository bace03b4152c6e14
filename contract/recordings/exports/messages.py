"""Messages as tracers log them, brought to one spelling.

A tracer keeps whatever its SDK or framework was given, so one file may hold the messages of any API, of
LangChain, or of OpenTelemetry's conventions. All become a role and blocks as Anthropic's API spells them.
The same logged message always gives the same blocks, so no change appears that the client did not make.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from distil.contract.recordings.transcripts.rebuild import text_block
from distil.shapes.apis.pieces import Json, stated
from distil.wire import jsonspans
from distil.wire.exchange import bytes_of

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call")
_RESULTS = (
    *("tool_result", "tool_call_response", "tool-result", "function_call_output", "custom_tool_call_output"),
)
_WRAPPED = {
    **dict.fromkeys(("functionCall", "function_call", "toolUse"), "tool_use"),
    **dict.fromkeys(("functionResponse", "function_response", "toolResult"), "tool_result"),
}
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id", "name")
_SCHEMAS = ("input_schema", "parameters", "inputSchema")
_LONGEST_SPELLED_OUT = 2000


def first_of(holder: Json, *names: str) -> Any:
    return next((holder[name] for name in names if holder.get(name) is not None), None)


def unpacked(value: Any) -> Any:
    """Exporters often keep a list or an object as JSON text, some of them twice over."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", '"[', '"{')):
        try:
            return unpacked(jsonspans.loads(bytes_of(value)))
        except ValueError:
            pass
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def is_tool_definition(message: Any) -> bool:
    """Langfuse's LangChain handler logs the tools as messages after the last."""
    content = message.get("content") if isinstance(message, dict) and message.get("role") == "tool" else None
    if not isinstance(content, dict) or "tool_call_id" in message:
        return False
    return "function" in content or "name" in content or "type" in content


def tools_of(logged: Any) -> Iterator[Json]:
    for entry in map(unpacked, listed(unpacked(logged))):
        for tool in first_of(entry, "functionDeclarations", "function_declarations") or [entry]:
            named = first_of(tool, "function", "toolSpec") or tool
            yield {
                "name": first_of(named, "name", "type") or _stand_in(named),
                **stated(description=named.get("description")),
                "input_schema": unpacked(first_of(named, *_SCHEMAS)) or {"type": "object"},
                **stated(cache_control=tool.get("cache_control") or named.get("cache_control")),
            }


def message_of(logged: Any) -> tuple[str, list[Json]]:
    """Its role, which is `system`, `user` or `assistant`, and its blocks."""
    if isinstance(logged, str):
        return "user", blocks_in(logged)
    kind = str(logged.get("role") or logged.get("type") or ("user" if "parts" in logged else ""))
    if (role := _ROLES.get(kind.strip().lower())) is None:
        if "role" in logged or not kind:
            raise ValueError(f"a message has the role {kind!r:.40}, which distil does not know")
        return "user" if kind.endswith("_output") else "assistant", blocks_in(logged)  # A Responses item.
    content = first_of(logged, "parts", "content", "contents")
    blocks = blocks_in(logged.get("thinking_blocks")) + blocks_in(content)
    if role == "tool" and not any(block["type"] == "tool_result" for block in blocks):
        blocks = [_result({**logged, **(logged.get("additional_kwargs") or {}), "content": content})]
    if not any(block["type"] == "tool_use" for block in blocks):  # LangChain keeps calls in both places.
        calls = logged.get("tool_calls") or (logged.get("additional_kwargs") or {}).get("tool_calls")
        blocks += (_call(call.get("tool_call", call)) for call in listed(unpacked(calls)))
    if blocks and logged.get("cache_control"):
        blocks[-1]["cache_control"] = logged["cache_control"]
    return "user" if role == "tool" else role, blocks


def blocks_in(content: Any) -> list[Json]:
    blocks: list[Json] = []
    for part in listed(content):
        if not isinstance(part, dict):
            blocks += [text_block(str(part))] if part else []
        elif "cachePoint" in part:
            for last in blocks[-1:]:
                last["cache_control"] = stated(type="ephemeral", ttl=part["cachePoint"].get("ttl"))
        elif block := _block(_from_openinference(part)):
            blocks.append(block | stated(cache_control=part.get("cache_control")))
    return blocks


def _from_openinference(part: Json) -> Json:
    """It wraps a part, and puts a call's fields beside that."""
    return {**part["message_content"], **part.get("tool_call", {})} if "message_content" in part else part


def _block(part: Json) -> Json | None:
    kind = part.get("type")
    for key in _WRAPPED.keys() & part.keys():
        if part[key]:
            kind, part = _WRAPPED[key], part[key]
    if kind in _CALLS:
        return _call(part)
    if kind in _RESULTS:
        return _result(part)
    if kind in ("thinking", "redacted_thinking", "reasoning") or part.get("thought"):
        is_whole = "data" in part or (part.get("signature") and "thinking" in part)
        kept = ("type", "thinking", "signature", "data")
        return {key: part[key] for key in kept if key in part} if is_whole else None
    text = first_of(part, "text", "content")
    if kind in (None, "text", "input_text", "output_text") and isinstance(text, str):
        return text_block(text) if text else None
    return text_block(_stand_in({key: part[key] for key in part if key != "cache_control"}))


def _stand_in(part: Json) -> str:
    """For a picture, a file or a part that we do not know. It changes whenever the part does."""
    spelled = jsonspans.dumps(part, sort_keys=True)
    if len(spelled) <= _LONGEST_SPELLED_OUT:
        return spelled.decode()
    return f"[{part.get('type', 'part')} {hashlib.sha256(spelled).hexdigest()[:16]}]"


def _call(logged: Json) -> Json:
    call = {**logged, **(logged.get("function") or {})}
    arguments = unpacked(first_of(call, "input", "arguments", "args")) or {}
    return {
        "type": "tool_use",
        "id": first_of(call, *_CALL_IDS),
        "name": call.get("toolName") or call["name"],
        "input": arguments if isinstance(arguments, dict) else {"input": arguments},
    }


def _result(logged: Json) -> Json:
    content = first_of(logged, "content", "response", "result", "output")
    parts = listed(content)
    are_blocks = isinstance(content, list) and all(isinstance(p, dict) and "type" in p for p in parts)
    if not (are_blocks or content is None or isinstance(content, str)):
        content = jsonspans.dumps(content).decode()
    blocks = blocks_in(content)
    markers = [block.pop("cache_control") for block in blocks if "cache_control" in block]
    result = {"type": "tool_result", "tool_use_id": first_of(logged, *_CALL_IDS) or "call", "content": blocks}
    return result | stated(is_error=logged.get("is_error") or None, cache_control=next(iter(markers), None))
