"""The arguments with which a usable tool reads the workspace."""

import json
import posixpath
import re
import shlex
from typing import Any, NamedTuple

from distil.contract.mock.examples import example_of
from distil.contract.mock.script import ToolCall
from distil.contract.mock.tools.parameters import Role, type_of
from distil.contract.mock.tools.recognition import Purpose, Usable

_MOST_LINES, _MOST_CHARACTERS = 2000, 200_000
_IN_CHARACTERS = re.compile(r"(?i)byte|char")
_FROM_ONE = re.compile(r"(?i)\b(?:1|one)[- ](?:based|indexed)|\b(?:from|at) 1\b")
_OF_A_TEXT = re.compile(r"(?i)\b(?:text|contents?|doc|document)\b")
_AN_EXAMPLE = re.compile(r"(?i)\b(?:e\.g\.|for example|such as|like)[:,]? ['\"`]?([\w-]+(?:[./@][\w-]+)*)")


class Errand(NamedTuple):
    """What the model wants to see. Each tool shows it as well as it can."""

    file: str
    """Relative to `root`."""
    word: str
    """One that a search can find."""
    root: str = ""
    absolute: bool = False
    """Give the whole path, even to a tool that does not ask for that."""


def call_of(usable: Usable, errand: Errand, words: str = "example") -> ToolCall:
    """`words` fills any text that the tool needs and we know nothing of."""
    tool = usable.tool
    if usable.arguments is not None:
        return ToolCall(tool.name, usable.arguments)
    if usable.purpose is Purpose.SCRIPTED_SHELL:
        arguments = json.dumps({"cmd": shlex.join(["cat", errand.file])})
        return ToolCall(tool.name, f"text(await tools.exec_command({arguments}));")
    if tool.free_form:
        return ToolCall(tool.name, words)
    example = example_of(tool.schema, words)
    values = example if isinstance(example, dict) else {}
    for name, role in usable.roles.items():
        value = _value(usable, name, role, errand)
        if value is not None and (name in tool.required or _is_worth_giving(usable, role)):
            is_list = type_of(tool.properties[name]) == "array" and not isinstance(value, list)
            values[name] = [value] if is_list else value
        elif role is Role.UNSET:
            values[name] = tool.properties[name].get("default")
    # Not in sorted order, so that it shows if the client sorts the keys later.
    return ToolCall(tool.name, dict(sorted(values.items(), reverse=True)))


def _is_worth_giving(usable: Usable, role: Role) -> bool:
    if usable.purpose is Purpose.SHELL:
        return role is Role.COMMAND
    if role is Role.PATH:
        return usable.purpose is not Purpose.GLOB
    return role in (Role.PATTERN, Role.KEY) or (role is Role.AMOUNT and usable.purpose is Purpose.READ)


def _value(usable: Usable, name: str, role: Role, errand: Errand) -> Any:
    schema, folder = usable.tool.properties[name], posixpath.dirname(errand.file) or "."
    match role:
        case Role.PATH:
            wants_a_file = usable.purpose is Purpose.READ or "file" in name.lower()
            needs_a_file = usable.purpose is Purpose.SEARCH and " a file" in usable.tool.description
            path = errand.file if wants_a_file or needs_a_file else folder
            described = str(schema.get("description")).lower()
            absolute = errand.absolute or ("absolute" in described and "relative" not in described)
            return posixpath.join(errand.root, path) if absolute else path
        case Role.PATTERN:
            return f"{folder}/*" if usable.purpose is Purpose.GLOB else errand.word
        case Role.COMMAND if usable.purpose is Purpose.SHELL:
            command = ["cat", posixpath.join(errand.root, errand.file) if errand.absolute else errand.file]
            is_argv = type_of(schema) == "array" and name != "commands"
            return command if is_argv else shlex.join(command)
        case Role.KEY if type_of(schema) == "string":
            shown = _AN_EXAMPLE.search(f"{schema.get('description')} {usable.tool.description}")
            may_be_a_path = _OF_A_TEXT.search(usable.tool.description)
            return shown[1] if shown else errand.file if may_be_a_path else errand.word
        case Role.ENCODING:
            return "utf-8"
        case Role.START:
            is_from_zero = re.search("(?i)offset|skip", name) and not _FROM_ONE.search(str(schema))
            return schema.get("minimum", 0 if is_from_zero else 1)
        case Role.AMOUNT:
            in_characters = _IN_CHARACTERS.search(f"{name} {schema.get('description')}")
            enough, most = _MOST_CHARACTERS if in_characters else _MOST_LINES, schema.get("maximum")
            return min(most, enough) if isinstance(most, int) else enough
    return None
