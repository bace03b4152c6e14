"""The tools that a request offers, in one form for every dialect."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from distil.contract.prompt.model import Kind, Prompt
from distil.contract.prompt.parameters import setting

_SCHEMAS = (
    "input_schema",
    "parameters",
    "parametersJsonSchema",
    "parameters_json_schema",
    "inputSchema.json",
)
_WRAPPERS = ("function", "toolSpec")
_DEFAULT_NAMESPACE = "functions"
_A_COMMAND = {"properties": {"command": {"type": "string"}}, "required": ["command"]}


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    free_form: bool = False
    """Its input is one text, and no object."""
    read_only: bool | None = None
    """As its MCP annotations declare, where a client passes them on."""

    @property
    def properties(self) -> dict[str, dict[str, Any]]:
        found = self.schema.get("properties")
        pairs = found.items() if isinstance(found, dict) else ()
        return {name: each if isinstance(each, dict) else {} for name, each in pairs}

    @property
    def required(self) -> list[str]:
        found = self.schema.get("required")
        return list(map(str, found)) if isinstance(found, list) else []


def tools_in(prompt: Prompt) -> list[Tool]:
    """Those that the client runs. The provider's own tools have a type of their own and no schema."""
    return [tool for block in prompt.blocks if block.kind is Kind.TOOL for tool in _tools(block.value)]


def _tools(value: Any) -> Iterator[Tool]:
    if not isinstance(value, dict):
        return
    kind = str(value.get("type") or "function")
    if isinstance(inner := value.get("tools"), list):
        if value.get("name", _DEFAULT_NAMESPACE) == _DEFAULT_NAMESPACE:
            for each in inner:
                yield from _tools(each)
        return
    value = next((value[key] for key in _WRAPPERS if isinstance(value.get(key), dict)), value)
    schema = next(filter(None, (setting(value, path) for path in _SCHEMAS)), None)
    if not isinstance(name := value.get("name"), str):
        return
    if kind.startswith("bash_"):  # Anthropic defines it, and the client runs it.
        yield Tool(name, "Run a command in a bash shell.", _A_COMMAND)
    elif schema or kind in ("function", "custom"):
        description = str(value.get("description") or "")
        free_form = kind == "custom" and not schema
        yield Tool(
            name, description, schema if isinstance(schema, dict) else {}, free_form, _read_only(value)
        )


def _read_only(definition: dict[str, Any]) -> bool | None:
    if setting(definition, "annotations.destructiveHint") is True:
        return False
    hint = setting(definition, "annotations.readOnlyHint")
    return hint if isinstance(hint, bool) else None
