"""What each of a tool's parameters is for, and whether any could carry content or switch on an action."""

from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import Any

from distil.contract.mock.tools import vocabulary as known
from distil.contract.mock.tools.grammar import unknown_in
from distil.contract.mock.tools.offered import Tool
from distil.contract.mock.tools.sentences import words_of
from distil.contract.mock.tools.wording import warns


class Role(Enum):
    PATH = auto()
    PATTERN = auto()
    COMMAND = auto()
    KEY = auto()
    """What is looked up, where that is no file."""
    START = auto()
    AMOUNT = auto()
    REMARK = auto()
    """Free text for the user to read, such as the reason for the call."""
    CHOICE = auto()
    ENCODING = auto()
    UNSET = auto()
    """It has to be there, as in a strict schema, but may be null or its default."""


_TEXT_ROLES = (
    (Role.COMMAND, {"command", "cmd", "commands", "cmdline", "argv", "script"}),
    (Role.PATTERN, {"pattern", "regex", "regexp", "query", "q", "needle", "term", "keyword", "glob"}),
    (Role.PATH, known.WORKSPACE | {"root", "relpath", "fname", "pathname", "cwd", "workdir"}),
    (Role.ENCODING, {"encoding", "charset"}),
    (Role.REMARK, {"description", "reason", "explanation", "purpose", "justification", "thought", "why"}),
)
_SUBJECT_ROLES = ((Role.COMMAND, known.SHELLS), (Role.PATTERN, known.SEARCHING), (Role.PATH, known.WORKSPACE))
_SHORT_FOR_A_PATH = {"p", "f", "fp", "fn", "src"}
_STARTS = {"start", "offset", "from", "first", "begin", "skip", "page"}
_AMOUNTS = {"limit", "end", "to", "last", "max", "count", "lines", "n", "length", "size", "num", "depth"}
_CARRIES = {"content", "contents", "body", "data", "value", "message", "code", "input", "output", "out"}
_CHOOSES_AN_ACTION = {"action", "op", "operation", "mode", "command", "method", "then", "after"}
_LOCAL = {"path", "relative", "workspace"}
_IDENTIFIES = {"id", "ids", "type", "date", "time", "range"}
_ONLY_SHAPES = {"include", "exclude", "show", "with", "ignore", "only"}


def roles_of(tool: Tool, opening: list[str]) -> dict[str, Role]:
    """Of the parameters that we know how to fill. An optional one is left out if another has its role."""
    roles: dict[str, Role] = {}
    properties = tool.properties
    for name in sorted(properties, key=lambda each: each not in tool.required):
        role = _role(name, properties[name]) or _role_by_place(name, tool, opening, roles)
        if role and (role not in roles.values() or (name in tool.required and role is not Role.PATH)):
            roles[name] = role
        elif name in tool.required and ("default" in properties[name] or "null" in _types(properties[name])):
            roles[name] = Role.UNSET
    return roles


def only_select(tool: Tool, opening: list[str], roles: Mapping[str, Role]) -> bool:
    """Whether all its parameters only say what to read. An optional one counts: its default may do harm."""
    # A look-up names the keys that it needs after things that we cannot know, such as `origin`.
    keys = [name for name, role in roles.items() if role is Role.KEY and Role.PATH not in roles.values()]
    named = {*opening, *words_of(" ".join(keys))}
    return all(_selects(name, tool, named) for name in tool.properties)


def type_of(schema: dict[str, Any]) -> str:
    """Of a parameter that may also be null, the other type."""
    return next((each for each in _types(schema) if each != "null"), "")


def _types(schema: dict[str, Any]) -> list[str]:
    choices = schema.get("anyOf")
    kinds = (
        [each.get("type") for each in choices if isinstance(each, dict)] if isinstance(choices, list) else []
    )
    kind = schema.get("type", kinds or "string")
    return [str(each).lower() for each in (kind if isinstance(kind, list) else [kind])]


def _selects(name: str, tool: Tool, named: Set[str]) -> bool:
    schema, words = tool.properties[name], words_of(name)
    kind, choices = type_of(schema), str(schema.get("enum") or "")
    described = str(schema.get("description") or "")
    # Editors and MCP servers call a path a URI.
    is_local = _LOCAL & {*words, *words_of(described)} and not warns(described)
    words = ["path" if word == "uri" and is_local else word for word in words]
    if warns(f"by {' '.join(words)} {choices}") or warns(described, known.EFFECTS):
        return False
    is_known = not unknown_in(words) - named
    if choices:
        is_a_choice_of_form = _CHOOSES_AN_ACTION.isdisjoint(words) and is_known
        return is_a_choice_of_form or not unknown_in(words_of(choices))
    if kind == "boolean":
        return not unknown_in(words) or words[0] in _ONLY_SHAPES
    if kind in ("integer", "number"):
        return is_known or _role(name, schema) is not None
    if kind not in ("string", "array") or (_CARRIES | _CHOOSES_AN_ACTION) & {*words}:
        return False
    if _is_subject(name, tool):
        return _role(name, schema) is not Role.COMMAND
    return "text" not in words and words != ["to"] and (is_known or words[-1] in _IDENTIFIES)


def _role(name: str, schema: dict[str, Any]) -> Role | None:
    words, kind = set(words_of(name)), type_of(schema)
    if schema.get("enum") or kind == "boolean":
        return Role.CHOICE
    if kind in ("integer", "number"):
        is_an_amount = words & _AMOUNTS and "tokens" not in words
        is_a_start = words & _STARTS or words == {"line"}
        return Role.START if is_a_start else Role.AMOUNT if is_an_amount else None
    if kind not in ("string", "array") or words & {"id", "key"}:
        return None
    if role := next((role for role, names in _TEXT_ROLES if words & names), None):
        return role
    described = words_of(str(schema.get("description") or ""))[:6]
    return Role.PATH if {"path", "filename", "relative"} & {*described} else None


def _role_by_place(name: str, tool: Tool, opening: list[str], roles: dict[str, Role]) -> Role | None:
    """The first text that a tool needs is what it runs, looks for or reads, whatever it is called."""
    if _is_subject(name, tool) and "id" not in words_of(name):
        otherwise = Role.PATH if name in _SHORT_FOR_A_PATH else Role.KEY
        return next((role for role, words in _SUBJECT_ROLES if words & {*opening}), otherwise)
    is_a_look_up = {Role.PATH, Role.COMMAND}.isdisjoint(roles.values())
    return Role.KEY if is_a_look_up and name in tool.required else None


def _is_subject(name: str, tool: Tool) -> bool:
    texts = [each for each, schema in tool.properties.items() if type_of(schema) in ("string", "array")]
    return ([each for each in texts if each in tool.required] or texts)[:1] == [name]
