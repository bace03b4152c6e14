"""A call as a tracer logged it, made into the request and the reply that it stands for.

Claude's calls become requests to the Messages API, and all others to Chat Completions.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field, structs

from distil.contract.recordings.exports import messages as spelling
from distil.contract.recordings.exports.messages import first_of, listed, unpacked
from distil.contract.recordings.transcripts.rebuild import usage_reply
from distil.shapes.apis.pieces import Json, stated
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.apis import function_tool, spelling_of
from distil.wire.exchange import Exchange, post
from distil.wire.model_names import vendor_of
from distil.wire.usage import Usage, as_reported

REBUILT = "Requests are rebuilt from what was logged, so a change to anything that was not cannot be seen."
FAILED = 500
"""The status of a call that failed, where the log does not say how."""

_CLAUDE_SETTINGS = ("thinking", "output_config", "cache_control", "speed")
_CHAT_SETTINGS = ("prompt_cache_key", "prompt_cache_retention", "reasoning_effort", "verbosity")
_MOST_BYTES_A_TOKEN = 6
_TOKENS_AFTER_ANY_MARKER = 10

_Messages = list[tuple[str, list[Json]]]


class LoggedCall(Struct):
    t: float
    model: str
    messages: Any
    settings: Json = field(default_factory=dict)
    """The request's other fields, `system` and `tools` among them."""
    usage: Usage = field(default_factory=Usage)
    reply_id: str | None = None
    status: int = 200
    keeps_markers: bool = False
    """The log would show a cache marker if the client had set one."""

    def __post_init__(self) -> None:
        if self.usage.read is None and self.usage.written:  # Some tracers leave a count of zero out.
            self.usage = structs.replace(self.usage, read=0)

    def exchange(self, line: int) -> Exchange:
        if not (self.model and isinstance(self.model, str)):
            raise ValueError("it names no model")
        if self.settings.get("previous_response_id"):
            raise ValueError("it continues a response that the provider stores, so its prompt is not logged")
        logged = listed(self.messages)
        tools = list(spelling.tools_of(self.settings.get("tools")))
        tools += spelling.tools_of([each["content"] for each in logged if spelling.is_tool_definition(each)])
        messages = [spelling.message_of(each) for each in logged if not spelling.is_tool_definition(each)]
        messages = [(role, blocks) for role, blocks in messages if blocks]
        system = spelling.blocks_in(_system_in(self.settings))
        if system and messages[:1] != [("system", system)]:
            messages.insert(0, ("system", system))
        is_claude = vendor_of(self.model) == "anthropic"
        api, spell = (Api.ANTHROPIC, _for_claude) if is_claude else (Api.CHAT, _for_chat)
        body = jsonspans.dumps({"model": self.model, **spell(self, tools, messages)})
        reported = as_reported(api, self.usage) if self.usage.prompt else None
        return Exchange(self.t, post(api, body), self.status, usage_reply(api, reported, self.reply_id), line)


def _system_in(settings: Json) -> Any:
    system = first_of(settings, "system", "instructions", "system_instruction", "systemInstruction")
    return system.get("parts", system) if isinstance(system, dict) else system


def count_in(holder: Json, *names: str) -> int | None:
    """The first of these counts that is there. Exporters write large integers as text."""
    if (count := first_of(holder, *names)) in (None, ""):
        return None
    if isinstance(count, bool) or not str(count).strip().removesuffix(".0").isdecimal():
        raise ValueError("a token count is not a number")
    return int(float(count))


def with_cache(prompt: int | None, read: int | None, written: int | None) -> int | None:
    """A count of input that should include the cache's tokens. Some loggers pass on one that does not."""
    cached = (read or 0) + (written or 0)
    return prompt + cached if prompt is not None and prompt < cached else prompt


def _for_claude(call: LoggedCall, tools: list[Json], messages: _Messages) -> Json:
    system: list[Json] = []
    while messages and messages[0][0] == "system":
        system += messages.pop(0)[1]
    settings = stated(**{name: unpacked(call.settings.get(name)) for name in _CLAUDE_SETTINGS})
    if effort := call.settings.get("reasoning_effort"):
        settings.setdefault("output_config", {"effort": effort})
    parts = [tools, system, *(blocks for _, blocks in messages)]
    if not any("cache_control" in each for part in ([settings], *parts) for each in part):
        _assume_markers(call, parts)
    history: list[Json] = []
    for role, blocks in messages:
        follows_results = history and history[-1]["content"][-1]["type"] == "tool_result"
        if follows_results and blocks[0]["type"] == "tool_result":
            history[-1]["content"] += blocks
        else:
            history.append({"role": "assistant" if role == "assistant" else "user", "content": blocks})
    limit = first_of(call.settings, "max_tokens", "max_completion_tokens")
    limit = int(limit) if str(limit).isdecimal() else None  # Langfuse logs "Infinity" where there is none.
    head = stated(max_tokens=limit or None, tools=tools or None, system=system or None)
    choice = stated(tool_choice=_claude_choice(unpacked(call.settings.get("tool_choice"))) if tools else None)
    return {**spelling_of(Api.ANTHROPIC).REQUIRED_FIELDS, **head, **choice, **settings, "messages": history}


def _claude_choice(choice: Any) -> Any:
    match choice:
        case str():
            return {"type": "any" if choice == "required" else choice}
        case {"function": {"name": name}}:
            return {"type": "tool", "name": name}
    return choice


def _assume_markers(call: LoggedCall, parts: list[list[Json]]) -> None:
    """Marks the end of the head, and the last message that the reported usage shows to have been cached.

    `parts` are the tools, the system text, and each message's blocks.
    """
    usage = call.usage
    cached = (usage.read or 0) + (usage.written or 0)
    if not cached and (call.keeps_markers or usage.read is not None):
        return
    uncached = (usage.prompt or 0) - cached - _TOKENS_AFTER_ANY_MARKER if cached else 0
    end = len(parts)
    while end > 2 and uncached > 0:
        uncached -= len(jsonspans.dumps(parts[end - 1])) // _MOST_BYTES_A_TOKEN
        end -= 1
    for part in (parts[1] or parts[0], parts[end - 1]):
        for block in [each for each in part if "thinking" not in each.get("type", "")][-1:]:
            block["cache_control"] = stated(type="ephemeral", ttl="1h" if usage.written_long else None)


def _for_chat(call: LoggedCall, tools: list[Json], messages: _Messages) -> Json:
    functions = [
        function_tool(Api.CHAT, tool["input_schema"], **stated(name=tool["name"], description=described))
        for tool in tools
        for described in [tool.get("description")]
    ]
    history: list[Json] = []
    for message in (each for role, blocks in messages for each in _chat_messages(role, blocks)):
        if history and "tool_calls" in history[-1] and message.keys() == {"role", "tool_calls"}:
            history[-1]["tool_calls"] += message["tool_calls"]  # The Responses API lists calls one by one.
        else:
            history.append(message)
    settings = {name: call.settings.get(name) for name in _CHAT_SETTINGS}
    match unpacked(call.settings.get("reasoning")):
        case {"effort": effort}:  # As the Responses API spells it.
            settings["reasoning_effort"] = effort
    return {**stated(**settings, tools=functions or None), "messages": history}


def _chat_messages(role: str, blocks: list[Json]) -> Iterator[Json]:
    calls = []
    for block in blocks:
        if block["type"] == "tool_result":
            yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": _text(block["content"])}
        elif block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": jsonspans.dumps(block["input"]).decode()}
            calls.append({"id": block["id"], "type": "function", "function": function})
    if (text := _text(blocks)) or calls:
        yield stated(role=role, content=text or None, tool_calls=calls or None)


def _text(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")
