"""What a span and its events say of a call to a model.

OpenTelemetry's GenAI conventions have kept the prompt in three places: in `gen_ai.input.messages`, on the
span or on one event; before that in an event for each message; and at first in `gen_ai.prompt`, whole or
in numbered attributes. OpenInference, Langfuse and Vercel's AI SDK have names of their own.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from distil.contract.recordings.exports import langfuse
from distil.contract.recordings.exports.logged import FAILED, LoggedCall, count_in, with_cache
from distil.contract.recordings.exports.messages import first_of, listed, unpacked
from distil.shapes.apis.pieces import Json, stated
from distil.wire.usage import Usage

_OPERATIONS = (
    "chat",
    "generate_content",
    "text_completion",
    "completion",
    "acompletion",
    "llm",
    "generation",
)
_OTHER_OPERATIONS = (
    "agent",
    "workflow",
    "chain",
    "tool",
    "task",
    "span",
    "embed",
    "retriev",
    "rerank",
    "image",
)
_LANGFUSE = "langfuse.observation."
_DETAILS = "gen_ai.client.inference.operation.details"
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_MODEL = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_WHOLE_PROMPT = ("gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt")
_PROMPT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_READ = (
    *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
    *("gen_ai.usage.input_tokens.cached", "gen_ai.usage.details.cache_read_tokens"),
    *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
)
_WRITTEN = (
    *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    *("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_write_input_tokens"),
    *("gen_ai.usage.details.cache_write_tokens", "llm.token_count.prompt_details.cache_write"),
)
_NO_PROMPT = (
    "its messages were not captured: set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, "
    "and if they go to log records, give the file of those too"
)


class Event(NamedTuple):
    """A span, an event on one, or a log record."""

    name: str
    t: float
    attributes: Json
    body: Any
    failed: bool


def is_model_call(attributes: Json) -> bool:
    """Not an agent's run, a tool's, or an embedding."""
    kind = first_of(
        attributes, "gen_ai.operation.name", "llm.request.type", "openinference.span.kind", f"{_LANGFUSE}type"
    )
    kind = str(kind or "").strip().lower()
    if kind in _OPERATIONS or any(word in kind for word in _OTHER_OPERATIONS):
        return kind in _OPERATIONS
    model = first_of(attributes, *_MODEL)
    # The conventions let an instrumentation name operations of its own.
    return model is not None and "embed" not in str(model) and (not kind or _names_a_prompt(attributes))


def holds_prompt(span: Event, events: list[Event]) -> bool:
    return any(_names_a_prompt((each.name, *each.attributes)) for each in (span, *events))


def _names_a_prompt(names: Iterable[str]) -> bool:
    signs = (*_WHOLE_PROMPT, "llm.input_messages", f"{_LANGFUSE}input", *_MESSAGE_EVENTS)
    return any(name.startswith(signs) for name in names)


def calls(span: Event | None, events: list[Event]) -> Iterator[LoggedCall]:
    """Without their span, only events that describe a whole call can be read."""
    if span:
        yield _call(span, events)
        return
    if any(event.name in _MESSAGE_EVENTS for event in events):
        raise ValueError("its log records name no span that is here: give the file of spans too")
    for event in events:
        if event.name == _DETAILS and is_model_call(event.attributes):
            yield _call(event, [event])


def _call(span: Event, events: list[Event]) -> LoggedCall:
    attributes: Json = {}
    for event in events:
        if event.name in (_DETAILS, "gen_ai.content.prompt"):
            attributes |= event.attributes | (event.body if isinstance(event.body, dict) else {})
    attributes |= span.attributes
    if f"{_LANGFUSE}input" in attributes and f"{_LANGFUSE}model.name" in attributes:
        return _from_langfuse(span)
    read, written = count_in(attributes, *_READ), count_in(attributes, *_WRITTEN)
    prompt = with_cache(count_in(attributes, *_PROMPT), read, written)
    settings = _request_in(attributes) or stated(
        system=unpacked(attributes.get("gen_ai.system_instructions")),
        tools=_tools(attributes) or next(filter(None, map(_tools_in, events)), None),
        max_tokens=attributes.get("gen_ai.request.max_tokens"),
    )
    error = str(attributes.get("error.type") or "")
    return LoggedCall(
        span.t,
        first_of(attributes, *_MODEL),
        settings.get("messages") or _messages(attributes, events),
        settings,
        Usage(prompt, read, written, output=count_in(attributes, *_OUTPUT)),
        attributes.get("gen_ai.response.id"),
        FAILED if (span.failed or error) and not prompt else 200,
    )


def _from_langfuse(span: Event) -> LoggedCall:
    """Langfuse's SDKs send each field of an observation as an attribute."""
    fields = {
        name.removeprefix(_LANGFUSE).replace(".", "_"): value for name, value in span.attributes.items()
    }
    return langfuse.call_of({"startTime": span.t, **fields}, fields["model_name"])


def _request_in(attributes: Json) -> Json | None:
    """OpenInference also keeps the whole request, which has the markers and outlasts the attribute limit."""
    match unpacked(attributes.get("input.value")):
        case {"model": _, "messages": [{"role": _}, *_]} as request:
            return dict(request)
    return None


def _tools_in(event: Event) -> Any:
    """OpenLLMetry logs Claude's tools as a user's message after the last."""
    match event.body:
        case {"content": {"tools": tools}}:
            return tools
    return None


def _tools(attributes: Json) -> Any:
    return (
        first_of(attributes, "gen_ai.tool.definitions", "ai.prompt.tools")
        or _numbered(attributes, "llm.request.functions")
        or [each["tool"]["json_schema"] for each in _numbered(attributes, "llm.tools")]
    )


def _messages(attributes: Json, events: list[Event]) -> list[Any]:
    if whole := unpacked(first_of(attributes, *_WHOLE_PROMPT)):
        if isinstance(whole, str) and whole.lstrip().startswith(("[", "{")):
            raise ValueError("its messages are cut short: raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
        return listed(whole.get("messages", whole) if isinstance(whole, dict) else whole)
    messages = _numbered(attributes, "gen_ai.prompt")
    messages = messages or [each["message"] for each in _numbered(attributes, "llm.input_messages")]
    messages = messages or [
        {"role": _MESSAGE_EVENTS[event.name], **event.attributes, **_fields(event)}
        for event in events
        if event.name in _MESSAGE_EVENTS and not _tools_in(event)
    ]
    if not any(first_of(each, "content", "contents", "tool_calls") for each in messages):
        raise ValueError(_NO_PROMPT)
    return [{**each, "content": _content(each.get("content"))} for each in messages]


def _fields(event: Event) -> Json:
    body = unpacked(event.body or event.attributes.get("gen_ai.event.content"))
    return body if isinstance(body, dict) else stated(content=body)


def _content(content: Any) -> Any:
    """An attribute holds blocks as JSON text. Other text that happens to be JSON stays text."""
    match unpacked(content):
        case [{"type": _} | {"text": _} | {"toolUse": _} | {"toolResult": _}, *_] as blocks:
            return blocks
    return content


def _numbered(attributes: Json, prefix: str) -> list[Any]:
    """The list that was flattened to attributes such as `PREFIX.0.tool_calls.1.name`."""
    tree: Json = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}.") and (path := name[len(prefix) + 1 :].split("."))[0].isdecimal():
            holder = tree
            for step in path[:-1]:
                holder = holder.setdefault(step, {})
            holder[path[-1]] = value
    return listed(_with_lists(tree)) if tree else []


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if not all(map(str.isdecimal, tree)):
        return {key: _with_lists(value) for key, value in tree.items()}
    numbers = sorted(map(int, tree))
    if numbers and (numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers)):
        raise ValueError("some of its attributes were dropped: raise OTEL_ATTRIBUTE_COUNT_LIMIT")
    return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
