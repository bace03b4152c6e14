"""Each client's tools: their definitions, how the model calls them and how their output is wrapped."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from distil.shapes.apis.pieces import Json
from distil.shapes.reply import Call
from distil.shapes.request import Tool


def _tool(name: str, description: str, /, *required: str, **optional: Json) -> Tool:
    properties = {field: {"type": "string", "description": f"The {field}."} for field in required} | optional
    return Tool(name, description, {"type": "object", "properties": properties, "required": list(required)})


_NUMBER = {"type": "number"}
_FILTER = {
    "type": "object",
    "properties": {
        "since": {"type": "string", "description": "The earliest date."},
        "region": {"type": "string", "enum": ["eu-west-1", "us-east-2"]},
        "amount": {"type": "object", "properties": {"min": _NUMBER, "max": _NUMBER}},
    },
}
QUERY = _tool(
    "mcp__db__query",
    "Fetch one page of a table.",
    "table",
    index={"type": "integer"},
    sample=_NUMBER,
    where=_FILTER,
)
REPORT = _tool("mcp__db__report", "Print the daily report. It takes no arguments.")
DEFERRED = replace(_tool("mcp__mail__send", "Send a message.", "to", "body"), deferred=True)
TOOL_SEARCH = _tool("ToolSearch", "Load deferred tools by name.", "query")
ADDED = _tool("mcp__calendar__list", "List the events of one day.", "day")
_GENERATED = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "state": {"type": "string", "enum": ["open", "closed", "draft", "all"], "default": "open"},
        "owner": {"anyOf": [{"type": "string", "format": "email"}, {"type": "null"}], "title": "Owner"},
        "labels": {"type": "array", "items": {"$ref": "#/$defs/Label"}},
        "page": {"type": ["integer", "null"], "minimum": 1},
    },
    "required": ["state", "owner", "labels"],
    "additionalProperties": False,
    "$defs": {"Label": {"type": "string"}},
}
CATALOGUE = tuple(
    Tool(f"mcp__project-tracker-of-the-platform-team__{verb}_{noun}", f"Can {verb} {noun}.", _GENERATED)
    for noun in ("tickets", "milestones", "review_comments", "releases", "alerts", "pages", "builds", "teams")
    for verb in ("search", "list", "count", "close", "label", "watch")
)
"""The longest name has 64 characters, which is the most that every provider takes."""
_MOST_TOOLS = 128


def filled_up(tools: tuple[Tool, ...]) -> tuple[Tool, ...]:
    numbers = range(len(tools), _MOST_TOOLS)
    return *tools, *(_tool(f"mcp__jobs__start_{number}", "Start a job.") for number in numbers)


@lru_cache(maxsize=32)
def private_tool(stamp: str) -> Tool:
    """A tool that one conversation alone has, so that it shows when another inherits it."""
    return _tool(f"mcp__notes_{stamp}__find", "Find a note of this project.", "words")


@dataclass(frozen=True)
class Toolkit:
    """Its calls have no id: the reply that holds one gives it that."""

    shell: str = "bash"
    search: str = "grep"
    reader: str = "read_file"
    editor: str = "edit_file"
    writer: str = "write_file"
    path_field: str = "path"
    quote_fields: tuple[str, str] = ("old_string", "new_string")
    numbering: str = ""
    """What a read puts between a line's number and its text; empty where lines are not numbered."""
    read_wrapper: str = "{text}"
    output_wrapper: str = "{text}"
    failure_wrapper: str = "Exit code 1\n{text}"

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return (
            _tool(self.shell, "Run a shell command.", "command", description={"type": "string"}),
            _tool(self.reader, "Read a file.", self.path_field, offset=_NUMBER, limit=_NUMBER),
            _tool(self.editor, "Replace text in a file.", self.path_field, *self.quote_fields),
            _tool(self.writer, "Write a whole file.", self.path_field, "content"),
            _tool(self.search, "Search files for a pattern.", "pattern", "path"),
            QUERY,
            REPORT,
        )

    def run(self, command: str) -> Call:
        return Call("", self.shell, {"command": command, "description": f"Run {command.split()[0]}"})

    def grep(self, pattern: str) -> Call:
        return Call("", self.search, {"pattern": pattern, "path": "src"})

    def read(self, path: str) -> Call:
        return Call("", self.reader, {self.path_field: path})

    def edit(self, path: str, old: str, new: str) -> Call:
        old_field, new_field = self.quote_fields
        return Call("", self.editor, {self.path_field: path, old_field: old, new_field: new})

    def write(self, path: str, content: str) -> Call:
        return Call("", self.writer, {self.path_field: path, "content": content})

    def output(self, text: str, failed: bool = False) -> str:
        return (self.failure_wrapper if failed else self.output_wrapper).format(text=text)

    def listing(self, path: str, text: str) -> str:
        if self.numbering:
            text = "\n".join(f"{n}{self.numbering}{line}" for n, line in enumerate(text.split("\n"), 1))
        return self.read_wrapper.format(path=path, text=text)


_CODEX_OUTPUT = "Chunk ID: 5e1f0a\nWall time: 0.2 seconds\nProcess exited with code %d\nOutput:\n{text}"


@dataclass(frozen=True)
class CodexToolkit(Toolkit):
    """No read tool: files arrive through the shell, and edits are patches."""

    read_wrapper: str = _CODEX_OUTPUT % 0
    output_wrapper: str = _CODEX_OUTPUT % 0
    failure_wrapper: str = _CODEX_OUTPUT % 1

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        patch = Tool("apply_patch", "Apply a patch to files.", None)
        return _tool("exec_command", "Run a shell command.", "cmd", "workdir"), patch, QUERY, REPORT

    def run(self, command: str) -> Call:
        return self._invoke("exec_command", {"cmd": command, "workdir": "/srv/app"})

    def grep(self, pattern: str) -> Call:
        return self.run(f"rg -n {pattern} src")

    def read(self, path: str) -> Call:
        return self.run(f"cat {path}")

    def edit(self, path: str, old: str, new: str) -> Call:
        return self._patch(f"*** Update File: {path}\n@@\n{_signed('-', old)}{_signed('+', new)}")

    def write(self, path: str, content: str) -> Call:
        return self._patch(f"*** Add File: {path}\n{_signed('+', content)}")

    def _patch(self, body: str) -> Call:
        return self._invoke("apply_patch", f"*** Begin Patch\n{body}*** End Patch")

    def _invoke(self, name: str, arguments: Any) -> Call:
        return Call("", name, arguments)


@dataclass(frozen=True)
class CodeModeToolkit(CodexToolkit):
    """Codex on its newer models: every call is a line of JavaScript."""

    read_wrapper: str = "{text}"
    output_wrapper: str = "{text}"
    failure_wrapper: str = "{text}"

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return (
            Tool("exec", "Run JavaScript that may call tools.exec_command and tools.apply_patch.", None),
            QUERY,
            REPORT,
        )

    def _invoke(self, name: str, arguments: Any) -> Call:
        return Call("", "exec", f"text(await tools.{name}({json.dumps(arguments)}));")


def _signed(sign: str, text: str) -> str:
    return "".join(f"{sign}{line}\n" for line in text.split("\n"))
