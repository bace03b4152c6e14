"""The settings and shapes that OpenAI refuses for its own models. Other servers take many of them.

Each rule is known from the errors that public reports quote. Some messages here are in our own words.
"""

import re
from collections.abc import Iterator

from distil.contract.apis.refusal import Refusal
from distil.contract.apis.service import Json
from distil.contract.prompt.model import Kind, Prompt
from distil.contract.prompt.parameters import setting

_OWN_MODEL = re.compile(r"gpt-\d|o\d")
_REASONING_MODEL = re.compile(r"gpt-[5-9](?!.*-(chat|search))|o\d")
_SERVED_BY_VLLM = "gpt-oss"
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]+")
_LONGEST_KEY = 64
_MOST_CHAT_TOOLS = 128
# Other dialects' fields, and arguments of the SDK that are no part of a body.
_NEVER_TAKEN = ("thinking", "top_k", "extra_body", "extra_headers")
_NOT_ON_CHAT = (*_NEVER_TAKEN, "max_output_tokens", "reasoning")
_NOT_ON_RESPONSES = (
    *_NEVER_TAKEN,
    *("max_tokens", "max_completion_tokens", "messages", "reasoning_effort", "response_format"),
    "stream_options.include_usage",
)


def is_openais_own(model: str) -> bool:
    return bool(_OWN_MODEL.match(model))


def chat_faults(prompt: Prompt, since: int) -> Iterator[Refusal]:
    fields, has_tools = prompt.fields, bool(prompt.items.get("tools"))
    # vLLM refuses it. Reports disagree on whether OpenAI still does.
    if prompt.model.startswith(_SERVED_BY_VLLM) and "tools" in prompt.items and not has_tools:
        yield _empty("tools")
    if not is_openais_own(prompt.model):
        return
    yield from _shared_faults(prompt, _NOT_ON_CHAT, "reasoning_effort", "function", since)
    if len(prompt.items.get("tools", ())) > _MOST_CHAT_TOOLS:
        message = (
            f"Invalid 'tools': array too long. Expected an array with maximum length {_MOST_CHAT_TOOLS}."
        )
        yield Refusal(400, "too_many_tools", message, "tools")
    for name, needed, is_there in (
        ("tool_choice", "'tools' are specified", has_tools),
        ("parallel_tool_calls", "'tools' are specified", has_tools),
        ("stream_options", "'stream' is enabled", prompt.streamed),
    ):
        if fields.get(name) is not None and not is_there:
            message = f"Invalid value for '{name}': '{name}' is only allowed when {needed}."
            yield Refusal(400, "stray_setting", message, name)
    if fields.get("max_tokens") is not None and _REASONING_MODEL.match(prompt.model):
        yield _unsupported("max_tokens")
    first = prompt.items_before(since)
    for at, item in enumerate(prompt.history[first:], first):
        yield from _chat_message_faults(item.value, f"messages[{at}]")


def _chat_message_faults(message: Json, path: str) -> Iterator[Refusal]:
    if message.get("tool_calls") == []:
        yield _empty(f"{path}.tool_calls")
    if not all(call.get("type") for call in message.get("tool_calls") or ()):
        yield _misshapen(f"{path}.tool_calls", "each call needs a 'type'")
    if message.get("role") == "tool" and message.get("content") is None:
        yield _misshapen(f"{path}.content", "expected a string, got null")
    if any(isinstance(setting(part, "image_url"), str) for part in _parts(message)):
        yield _misshapen(f"{path}.content", "'image_url' must be an object")


def responses_faults(prompt: Prompt, since: int) -> Iterator[Refusal]:
    if not is_openais_own(prompt.model):
        return
    yield from _shared_faults(prompt, _NOT_ON_RESPONSES, "reasoning.effort", "", since)
    first = prompt.items_before(since)
    for at, item in enumerate(prompt.history[first:], first):
        role = setting(item.value, "role")
        wrong = ("text", "input_text" if role == "assistant" else "output_text") if role else ()
        for kind in (setting(part, "type") for part in _parts(item.value)):
            if kind in wrong:
                yield _misshapen(f"input[{at}].content", f"a message of the {role} cannot hold '{kind}'")


def _parts(message: object) -> list[object]:
    content = setting(message, "content")
    return content if isinstance(content, list) else []


def _shared_faults(
    prompt: Prompt, unknown: tuple[str, ...], effort: str, holder: str, since: int
) -> Iterator[Refusal]:
    """`effort` is the path of that setting, and `holder` the field in which a tool keeps its name, if any."""
    fields = prompt.fields
    for path in unknown:
        if setting(fields, path) is not None:
            yield Refusal(
                400, "foreign_setting", f"Unknown parameter: '{path}'.", path, code="unknown_parameter"
            )
    if setting(fields, effort) not in (None, "none") and fields.get("temperature") not in (None, 1):
        yield _unsupported("temperature")
    if len(str(fields.get("prompt_cache_key"))) > _LONGEST_KEY:
        yield too_long("prompt_cache_key", _LONGEST_KEY)
    for at in range(since, prompt.head):
        block = prompt.blocks[at]
        if block.kind is Kind.TOOL and setting(block.value, "type") == "function":
            yield from _function_faults(
                block.name, block.value.get(holder, block.value), str(prompt.places[at])
            )


def _function_faults(name: str, function: object, path: str) -> Iterator[Refusal]:
    if not _TOOL_NAME.fullmatch(name):
        message = f"Invalid '{path}': the name does not match the pattern '^{_TOOL_NAME.pattern}$'."
        yield Refusal(400, "tool_name", message, path, code="invalid_value")
    properties, required = (setting(function, f"parameters.{field}") for field in ("properties", "required"))
    if not (isinstance(properties, dict | None) and isinstance(required, list | None)):
        fault = "'properties' must be an object, and 'required' an array"
    elif (
        properties
        and setting(function, "strict")
        and (
            setting(function, "parameters.additionalProperties") is not False
            or any(each not in (required or ()) for each in properties)
        )
    ):
        fault = "a strict schema must require every property, and allow no other"
    else:
        return
    message = f"Invalid schema for function '{name}': {fault}."
    yield Refusal(400, "tool_schema", message, path, code="invalid_function_parameters")


def too_long(path: str, most: int) -> Refusal:
    message = f"Invalid '{path}': string too long. Expected a string with maximum length {most}."
    return Refusal(400, "long_string", message, path, code="string_above_max_length")


def _misshapen(path: str, fault: str) -> Refusal:
    return Refusal(
        400, "misshapen_message", f"Invalid value for '{path}': {fault}.", path, code="invalid_value"
    )


def _empty(path: str) -> Refusal:
    message = f"Invalid '{path}': empty array. Expected an array with minimum length 1."
    return Refusal(400, "empty_array", message, path, code="empty_array")


def _unsupported(name: str) -> Refusal:
    message = f"Unsupported parameter: '{name}' is not supported with this model."
    return Refusal(400, "unsupported_setting", message, name, code="unsupported_parameter")
