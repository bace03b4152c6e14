"""The reply to a request that nobody scripted: one tool call for each question, then a few words."""

import re
from typing import Any

from distil.contract.mock.examples import example_of
from distil.contract.mock.script import ToolCall, Turn
from distil.contract.prompt.canonical import camel_case
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.wire.api import Api
from distil.wire.jsonspans import dumps

_READS = re.compile(r"(?i)(?<![a-z])(read|glob|grep|list|get|find|view|look|search)")
_SCHEMAS = (
    "input_schema",
    "parameters",
    "function.parameters",
    "parametersJsonSchema",
    "parameters_json_schema",
)
_FORMATS = (
    *("output_config.format.schema", "response_format.json_schema.schema", "text.format.schema"),
    *("generationConfig.responseJsonSchema", "generationConfig.responseSchema"),
)
_FORCED_NAMES = ("tool_choice.name", "tool_choice.function.name")
_THOUGHT = "This is a mock, so there is little to think about."
_WORDS = "This is a reply from the mock provider."


def improvise(prompt: Prompt) -> Turn:
    thinking = _THOUGHT if _thinks(prompt) else None
    if tool := _tool_to_call(prompt):
        arguments = example_of(_first(tool.value, _SCHEMAS))
        return Turn(thinking, calls=[ToolCall(tool.name, arguments if isinstance(arguments, dict) else {})])
    schema = _first(_fields(prompt), _FORMATS)
    return Turn(thinking, dumps(example_of(schema)).decode() if schema else _WORDS)


def _thinks(prompt: Prompt) -> bool:
    if prompt.api is Api.RESPONSES:
        effort = setting(prompt.fields, "reasoning.effort")
        return effort != "none" and not prompt.model.startswith(("gpt-3", "gpt-4"))
    asked = setting(_fields(prompt), "generationConfig.thinkingConfig.includeThoughts")
    return setting(prompt.fields, "thinking.type") in ("enabled", "adaptive") or asked is True


def _tool_to_call(prompt: Prompt) -> Block | None:
    """An agent will really run it, so it is one that only reads where there is a choice."""
    fields = _fields(prompt)
    config = setting(fields, "toolConfig.functionCallingConfig")
    choice = setting(fields, "tool_choice.type") or fields.get("tool_choice") or setting(config, "mode")
    mode = str(choice or "auto").lower()
    latest = next((item for item in reversed(prompt.history) if item.role == "user"), None)
    answered = latest is not None and any(block.kind is Kind.RESULT for block in latest.blocks)
    if mode == "none" or (answered and mode not in ("any", "required", "tool", "function")):
        return None
    tools = [block for block in prompt.blocks if block.kind is Kind.TOOL and _is_function(block)]
    named = _first(fields, _FORCED_NAMES) or setting(config, "allowedFunctionNames")
    if named:
        tools = [tool for tool in tools if tool.name in (named if isinstance(named, list) else [named])]
    return next((tool for tool in tools if _READS.search(tool.name)), tools[0] if tools else None)


def _is_function(tool: Block) -> bool:
    """The provider's own tools have a type of their own and no schema."""
    value = tool.value
    takes_nothing = setting(value, "type") in (None, "function") and _first(value, ("name", "function.name"))
    return bool(tool.name and (takes_nothing or _first(value, _SCHEMAS) is not None))


def _fields(prompt: Prompt) -> dict[str, Any]:
    """Gemini's settings may be in snake_case."""
    fields = dict(prompt.fields)
    if prompt.api is Api.GEMINI:
        for name in ("generationConfig", "toolConfig"):
            fields[name] = _camel(fields.get(name), 2)
    return fields


def _camel(value: object, depth: int) -> object:
    if not depth or not isinstance(value, dict):
        return value
    return {
        camel_case(key): each if "chema" in key else _camel(each, depth - 1) for key, each in value.items()
    }


def _first(holder: Any, paths: tuple[str, ...]) -> Any:
    return next((found for path in paths if (found := setting(holder, path)) is not None), None)
