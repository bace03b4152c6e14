"""The invalidation tables: which settings enter the cache key, and at which zone."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import Envelope
from distil.contract.prompt.model import Zone
from distil.wire.api import Api

BETA_HEADER = "anthropic-beta"
THREAD = "thread.previous_message_id"
_STORED_RESPONSES = ("previous_response_id", "conversation")
CONTINUING = (*_STORED_RESPONSES, THREAD)
"""The settings that stand for turns that the provider holds, and move on with the conversation."""
_HELD = (*CONTINUING, "cachedContent")
# From the Claude models' overview pages. Stating a default equals leaving it out.
_MEDIUM_EFFORT = re.compile(r"(opus-5[-.][56]|sonnet-5[-.]6|haiku-5[-.]5)\b")
_THINKS_ONLY_IF_ASKED = re.compile(r"claude-3|(opus|sonnet|haiku)-4")


class _Row(NamedTuple):
    path: str
    zone: Zone | None
    defaults: tuple[object, ...] = ()
    """Values that are as good as leaving it out."""


# OpenAI renders its settings into hidden text ahead of the tools.
_OPENAI = (
    _Row("prompt_cache_key", Zone.TOOLS),
    _Row("service_tier", Zone.TOOLS, ("auto", "default")),
    _Row("parallel_tool_calls", Zone.TOOLS, (True,)),
)
_CHAT = (
    *_OPENAI,
    _Row("response_format", Zone.TOOLS, ({"type": "text"},)),
    _Row("reasoning_effort", Zone.TOOLS),
    _Row("verbosity", Zone.TOOLS, ("medium",)),
)
_RESPONSES = (
    *_OPENAI,
    _Row("text.format", Zone.TOOLS, ({"type": "text"},)),
    _Row("reasoning.effort", Zone.TOOLS),
    _Row("text.verbosity", Zone.TOOLS, ("medium",)),
    _Row("context_management", Zone.TOOLS),
    *(_Row(path, Zone.MESSAGES) for path in _STORED_RESPONSES),
)


def _table(api: Api, model: str, assumed: Assumptions) -> tuple[_Row, ...]:
    if api is Api.ANTHROPIC:
        thinking = "disabled" if _THINKS_ONLY_IF_ASKED.search(model) else "adaptive"
        effort = "medium" if _MEDIUM_EFFORT.search(model) else "high"
        return (
            _Row("mcp_servers", Zone.TOOLS),
            _Row("speed", Zone.SYSTEM, ("standard",)),
            _Row(THREAD, Zone.MESSAGES),
            _Row("tool_choice.type", Zone.MESSAGES, ("auto",)),
            _Row("tool_choice.name", Zone.MESSAGES),
            _Row("tool_choice.disable_parallel_tool_use", Zone.MESSAGES, (False,)),
            _Row("thinking.type", assumed.thinking_zone, (thinking,)),
            _Row("thinking.budget_tokens", assumed.thinking_zone),
            _Row("output_config.effort", assumed.thinking_zone, (effort,)),
            _Row("output_config.format", assumed.format_zone),
            _Row("context_management", assumed.format_zone),
        )
    if api is Api.GEMINI:
        return (_Row("cachedContent", Zone.TOOLS), _Row("toolConfig", assumed.tool_config_zone))
    return _CHAT if api is Api.CHAT else _RESPONSES


def parameters_of(
    api: Api, model: str, fields: Mapping[str, Any], betas: str, assumed: Assumptions
) -> Iterator[tuple[Zone, str, object]]:
    """Each setting that is in force: its zone, its path and its canonical value."""
    for path, zone, defaults in _table(api, model, assumed):
        value = Envelope(setting(fields, path), camel=api is Api.GEMINI).form
        if zone and value not in (None, [], {}, *defaults):
            yield zone, path, value
    names = sorted({name.strip() for name in betas.split(",")} - {""})
    if api is Api.ANTHROPIC and names and assumed.beta_zone:
        yield assumed.beta_zone, BETA_HEADER, names


def is_whole(parameters: Mapping[str, object]) -> bool:
    """Whether a prompt with these settings has all its turns in it, with none that the provider holds."""
    return parameters.keys().isdisjoint(_HELD)


def setting(fields: object, path: str) -> Any:
    """The value at a dotted path, or None."""
    value: Any = fields
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
