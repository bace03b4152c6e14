"""What a tool call says about its result: which files it reads, and which text it quotes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from distil.compressor import exact
from distil.wire.jsonspans import dumps, loads

EXPAND = "distil_expand"

_READ_TOOL = re.compile(
    r"(?i:(?:^|[_.-])(?:read|view|open|cat(?!eg|al))|file_?contents?|(?:get|show|load|fetch)[_-]?file)|[a-z]Read"
)
_READ_ACTIONS, _ACTION_KEYS = ("view", "read"), ("command", "action", "operation")
_EDIT_TOOL = re.compile(r"(?i)edit|replace|write|insert|goto|scroll")
_SEARCH_TOOL = re.compile(r"(?i)grep|search|find")
_SHOWN = re.compile(
    r"\bgit (?:show|cat-file -p) \S*:(\S+)"
    r"""|(?:\bjq (?:-\w+ )*["']?\.["']?|\bjson\.tool|\bgrep (?:-\w+ )*(?:""|''|\^)|^type)"""
    r""" +["']?([^\s|;&"'-][^\s|;&"']*)"""
    r"""|(?:print\(open|print\(Path|log\([\w.]*readFileSync)\(\\?["']([^"'\\]+)"""
    r"""|\bcat +"?(\$(?!\w*(?i:log|out))[\w{]+)(?![\w}"]*[/.])|\b(xargs) (?:-\S+ )*cat\b"""
)
"""Other ways to show a whole file. The group that matches holds its name, or what stands for that."""
_WRITES = re.compile(r"<<|(?<![\d&])>")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_file", "filename", "file")
_COMMAND_KEYS = ("command", "cmd", "commands", "CommandLine", "script", "code", "input")
_PAGER = re.compile(
    r"(?:(?<![\w./-])|(?<=bin/))(?:cat|tac|bat|batcat|sed|nl|head|tail|awk|less|more|Get-Content)\s([^|;&\n]{1,500})"
)
_SCRIPTED = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\]){1,2000})""")
_OPERAND = re.compile(r"(?<![^\s<])(?![-+\d]+(?!\S)|-|\d*>)(?:[\w./~*@\\-]+|[^\s<>]+\.[a-zA-Z]\w*)(?!\S)")
_QUOTE = re.compile(r"""\\?["']""")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_SLASH = re.compile(r"[/\\]")
_LOG = re.compile(r"(?i)\.(?:log(?:\.\d+)?|out)$|(?<![a-z])(?:logs?|output)(?![a-z]).*\.(?:jsonl|ndjson)$")
_DATA = re.compile(r"(?i)\.(?:json|jsonl|ndjson|csv|tsv|lock)$")
_CONFIG = re.compile(r"(?i)package\.json|config|settings|manifest|composer|schema|rc\.json")
_JSON = re.compile(r"(?i)\.(?:\w*json\w?|ipynb|har|map)$")
_COLUMNS = re.compile(r"(?i)\.(?:tsv|tab|psv|dat|txt)$")
_LONGEST_COMMAND, _LONGEST_READ = 50, 300
"""How much of a command names it. One that reads a file must show the whole path."""
_QUOTE_KEYS = frozenset({"old_string", "oldString", "old_str", "old_text", "oldText"})
_PATCH = "*** Begin Patch"
_PATCH_LITERAL = re.compile(r'"\*\*\* Begin Patch(?:[^"\\]|\\.)*+"')
_HUNK = re.compile(r"(?m)(?:^[-+ ].*\n?)+")


class Call(Struct, frozen=True, dict=True):
    id: str
    name: str
    given: Any
    """The arguments as they were sent: an object, JSON in a string, or free text. Or `packed`."""
    by_program: bool = False
    """Made by code that the provider runs, which parses the result."""

    @property
    def arguments(self) -> exact.Object:
        """Free text stands under `input`."""
        value = exact.loads(self.given) if isinstance(self.given, bytes) else self.given
        if isinstance(value, str) and value.lstrip().startswith("{"):
            with suppress(ValueError):
                value = exact.loads(exact.encode(value))
        return value if isinstance(value, dict) else {"input": value}

    def packed(self) -> "Call":
        """With its arguments in UTF-8. One emoji makes Python hold a whole text at four bytes a character."""
        return replace(self, given=exact.dumps(self.given))

    @cached_property
    def reads(self) -> frozenset[str]:
        """The names of the files that it shows and an edit may quote, which is any but a log."""
        # In this order, packed arguments are never held unpacked twice.
        is_read_tool, arguments = self.is_read_tool, self.arguments
        paths = [exact.string(arguments, *_PATH_KEYS) or self.name] if is_read_tool else _paged(arguments)
        return frozenset([_SLASH.split(path)[-1] for path in paths if not _LOG.search(path)])

    def pages_data(self, text: str) -> bool:
        """`text` shows only data files, and in a shell. Most edit tools want a read tool's look first."""
        # A script may print each command's output as a text of its own.
        is_document = text.startswith(("[\n", "{\n")) and text.rstrip().endswith(("\n]", "\n}"))
        names = [name for name in self.reads if not is_document or _JSON.search(name)]
        is_bulk = [_DATA.search(name) and not _CONFIG.search(name) for name in names]
        return bool(is_bulk) and all(is_bulk) and not self.is_read_tool

    @property
    def reads_json(self) -> bool:
        """JSON in its result is then the file itself, and no wrapper around one."""
        return any(map(_JSON.search, self.reads))

    @cached_property
    def numbers_lines(self) -> bool:
        """Line numbers in its result are the tool's own. In a shell or a search, the agent asked for them."""
        if self.name != "Read" and any(map(_COLUMNS.search, self.reads)):
            return False  # Not every read tool numbers lines, and this file's first column may count up.
        return bool(self.is_read_tool or self.is_edit) and not _SEARCH_TOOL.search(self.name)

    @property
    def is_edit(self) -> bool:
        return bool(_EDIT_TOOL.search(self.name))

    @cached_property
    def path(self) -> str:
        """Empty where it names none."""
        return exact.string(self.arguments, *_PATH_KEYS)

    @cached_property
    def label(self) -> str:
        """What a reference calls it, on one line: the tool, and its path or the start of its command."""
        path = "" if _SEARCH_TOOL.search(self.name) else self.path
        arguments = self.arguments
        # A form outlasts a client's change of key order, so the order of the values must not follow from it.
        values = sorted(_values(arguments), key=lambda value: (len(value), value))
        said = exact.string(arguments, *_COMMAND_KEYS, "pattern", "query") or " ".join(values)
        said = "; ".join([found[2] for found in _SCRIPTED.finditer(said)]) or said
        longest = _LONGEST_READ if self.reads else _LONGEST_COMMAND
        said = said if len(said) <= longest else f"{said[:longest]}…"
        return " ".join([self.name, path or f"`{said}`"]).replace("\n", " ")

    @cached_property
    def long_arguments(self) -> tuple[str, ...]:
        """The names of those that hold several lines, such as a new file's content."""
        texts = ((name, value) for name, value in self.arguments.items() if isinstance(value, str))
        return tuple(
            [name for name, text in texts if name.isidentifier() and name.isascii() and text.count("\n") > 3]
        )

    @property
    def is_read_tool(self) -> bool:
        return (
            bool(_READ_TOOL.search(self.name)) or exact.string(self.arguments, *_ACTION_KEYS) in _READ_ACTIONS
        )

    @property
    def quotes(self) -> tuple[str, ...]:
        """The text that an edit expects to find in a file."""
        return tuple(filter(str.strip, _quotes(self.arguments, "")))


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    else:  # A number gets one spelling, since clients differ on `1e-7` and `1e-07`.
        yield value if isinstance(value, str) else exact.decode(dumps(loads(exact.dumps(value))))


def _paged(arguments: exact.Object) -> Iterator[str]:
    arguments = exact.child(arguments, "action") or arguments
    given = next((arguments[key] for key in _COMMAND_KEYS if key in arguments), "")
    script = (
        ("\n" if "commands" in arguments else " ").join(map(str, given))
        if isinstance(given, list)
        else str(given)
    )
    if _PATCH in script:
        return
    for command in [found[2] for found in _SCRIPTED.finditer(script)] or [script]:
        yield from map("".join, _SHOWN.findall(command))
        for operands in _PAGER.findall(command):
            if not _WRITES.search(_QUOTED.sub("", operands)):
                yield from _OPERAND.findall(_QUOTE.sub(" ", operands))


def _quotes(value: object, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _quotes(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _quotes(inner, key)
    elif isinstance(value, str):
        if key in _QUOTE_KEYS:
            yield value
        elif key == "diff" or _PATCH in value:
            yield from _patch_quotes(value)


def _patch_quotes(text: str) -> Iterator[str]:
    """Each hunk's context and removed lines. In Codex's code mode the patch is a JavaScript string."""
    patches = [text]
    with suppress(ValueError):
        patches = [exact.loads(exact.encode(literal)) for literal in _PATCH_LITERAL.findall(text)] or patches
    for patch in patches:
        for hunk in _HUNK.findall(patch):
            yield "\n".join(line[1:] for line in hunk.split("\n") if line.startswith(("-", " ")))
