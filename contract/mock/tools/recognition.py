"""Decides what a tool is good for, from its name, its description and its schema together."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from distil.contract.mock.tools import vocabulary as known
from distil.contract.mock.tools import wording
from distil.contract.mock.tools.grammar import unknown_in
from distil.contract.mock.tools.offered import Tool
from distil.contract.mock.tools.parameters import Role, only_select, roles_of
from distil.contract.mock.tools.sentences import words_of
from distil.support.errors import CannotJudge
from distil.wire.jsonspans import loads

Allowed = Mapping[str, dict[str, Any] | None]
"""The tools that the user vouches for, by name, each with its arguments if the user gave them."""


class Purpose(Enum):
    READ = auto()
    LIST = auto()
    SEARCH = auto()
    GLOB = auto()
    LOOK_UP = auto()
    """It reads something other than the workspace, such as the agent's own records."""
    SHELL = auto()
    SCRIPTED_SHELL = auto()
    """Codex's code mode: JavaScript that can run a shell command."""
    ANSWER = auto()
    """It takes the model's last word, and ends the turn."""
    OTHER = auto()
    """The user allowed it, and we cannot tell what it does."""


SHELLS = (Purpose.SHELL, Purpose.SCRIPTED_SHELL)


class Usable(NamedTuple):
    tool: Tool
    purpose: Purpose
    roles: Mapping[str, Role]
    arguments: dict[str, Any] | None = None
    """Those that the user gave."""
    doubt: int = 0
    """A tool with any is called only for want of a surer one."""


_ANSWERS = {"final answer", "final result", "attempt completion", "finish", "done", "task complete"}
_OF_AN_ANSWER = {"answer", "response", "result", "task", "turn", "conversation", "summary"}
_GLOBS = {"glob", "wildcard", "wildcards", "fnmatch", "filename", "filenames", "names", "name"}
_FOLDERS = {"dir", "directory", "folder"}
_FILES = {"doc", "document", "note", "module", "text", "source"}
_WHERE_A_SHELL_RUNS = known.SHELLS | known.WORKSPACE | {"sandbox"}
DOUBT_IN_A_LOOK_UP = 100
"""At the least. So any reader of the workspace is surer."""


def allowed_from(values: tuple[str, ...]) -> Allowed:
    """From the values of `--allow-tool`: a name, or a name, `=` and a JSON object of arguments."""
    allowed: dict[str, dict[str, Any] | None] = {}
    for name, is_given, text in (value.partition("=") for value in values):
        try:
            allowed[name] = dict(loads(text.encode()).items()) if is_given else None
        except (ValueError, AttributeError):
            raise CannotJudge(f"--allow-tool {name!a}: what follows = must be a JSON object") from None
    return allowed


def recognise(tool: Tool, allowed: Allowed) -> Usable | None:
    """None for a tool that must not be called."""
    if "_" in tool.name:  # So that what it says of itself is not taken for advice on another tool.
        tool = tool._replace(description=re.sub(rf"`?\b{re.escape(tool.name)}\b`?", "this", tool.description))
    opening = wording.opening_of(tool.name, tool.description)
    roles = roles_of(tool, opening)
    if tool.free_form and "JavaScript" in tool.description and "tools.exec_command" in tool.description:
        return Usable(tool, Purpose.SCRIPTED_SHELL, {})
    fillable = not tool.free_form and all(each in roles for each in tool.required)
    takes_a_command = fillable and Role.COMMAND in roles.values()
    if takes_a_command and not allowed.get(tool.name) and wording.runs_a_command(tool.name, tool.description):
        if tool.name in allowed or not _WHERE_A_SHELL_RUNS.isdisjoint(opening):
            return Usable(tool, Purpose.SHELL, roles)
        if not unknown_in(opening) and len(tool.required) == 1 and {"command", "cmd"} & {*tool.required}:
            return Usable(tool, Purpose.SHELL, roles, doubt=DOUBT_IN_A_LOOK_UP - 1)
    if tool.name in allowed:
        reads = fillable and (Role.PATH in roles.values() or Role.PATTERN in roles.values())
        purpose = _way_of_reading(tool, opening, roles) if reads else Purpose.OTHER
        return Usable(tool, purpose, roles, allowed[tool.name])
    if tool.read_only is False:
        return None
    if _is_an_answer(tool):
        return Usable(tool, Purpose.ANSWER, {})
    says_so = wording.only_reads(tool.name, tool.description, declared=bool(tool.read_only))
    return (
        _reader(tool, opening, roles) if fillable and says_so and only_select(tool, opening, roles) else None
    )


def _is_an_answer(tool: Tool) -> bool:
    says_so = not tool.description or _OF_AN_ANSWER & {*words_of(tool.description)}
    return " ".join(words_of(tool.name)) in _ANSWERS and bool(says_so) and not wording.warns(tool.description)


def _reader(tool: Tool, opening: list[str], roles: Mapping[str, Role]) -> Usable | None:
    name, described = words_of(tool.name), words_of(tool.description)
    # "Load a file" may run it, where "Load a file's text" does not.
    is_ambiguous = (known.READING - known.READS_ONLY_TEXT | known.CONTENT).isdisjoint(opening)
    doubt = is_ambiguous + len(unknown_in(name)) + 2 * len(unknown_in(described))
    opens_plainly = wording.is_conventional(tool.name) and not unknown_in(opening)
    doubt = min(doubt, 1 if opens_plainly else DOUBT_IN_A_LOOK_UP - 1)
    is_of_files = Role.PATH in roles.values() or (known.WORKSPACE | {"code"}) & {*opening}
    if is_of_files and Role.KEY not in roles.values():
        return Usable(tool, _way_of_reading(tool, opening, roles), roles, doubt=doubt)
    # What it reads is unknown to us, so its name has to agree: `book_seat` may also "Return the seat".
    has_a_reading_verb = (known.READING - {"return"} | known.CONTENT) & {*name}
    is_a_subject = "return" not in name and not unknown_in(name).difference(described)
    if has_a_reading_verb or is_a_subject or tool.read_only:
        is_plain = (known.PLAINLY_READING - {"get", "gets"}) & {*opening}
        return Usable(tool, Purpose.LOOK_UP, roles, doubt=DOUBT_IN_A_LOOK_UP + (0 if is_plain else doubt))
    return None


def _way_of_reading(tool: Tool, opening: list[str], roles: Mapping[str, Role]) -> Purpose:
    of_one_file = "file" in opening and {"files", *_FOLDERS}.isdisjoint(opening)
    lists = not (of_one_file or known.LISTING.isdisjoint(opening[: len(words_of(tool.name)) + 1]))
    if Role.PATTERN in roles.values() and (lists or not known.SEARCHING.isdisjoint(opening)):
        in_text = not {"grep", "regex", "lines", "text", "contents", "containing"}.isdisjoint(opening)
        return Purpose.GLOB if not in_text and (lists or not _GLOBS.isdisjoint(opening)) else Purpose.SEARCH
    paths = [word for each, role in roles.items() if role is Role.PATH for word in words_of(each)]
    subject = next((word for word in opening if word in _FOLDERS | _FILES), None)
    of_a_folder = not _FOLDERS.isdisjoint(paths) or ("file" not in opening and subject in _FOLDERS)
    return Purpose.LIST if lists or of_a_folder or not paths else Purpose.READ
