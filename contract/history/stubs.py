"""Stubs and the tool that expands them, as a model would recognise them in any target's output."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from distil.contract.prompt.alignment import align
from distil.contract.prompt.model import Block, Kind, Prompt

_LABELLED = re.compile(r"\b(?:handle|hash|ref|id|key)\b\W{0,3}?([\w-]*[0-9a-f]{6,}[\w-]*)", re.ASCII)
_BARE = re.compile(r"\b(?:[a-z]+_)?[0-9a-f]{8,}\b", re.ASCII)
_LIKE_A_HANDLE = re.compile(r"\b(?![A-Z]?[a-z]{1,9}\b)\w{5,64}\b", re.ASCII)
_RECOVERY_WORDS = re.compile(
    r"expand|retriev|recover|restore|recall|original|full|truncated|omitted", re.IGNORECASE
)


class RecoveryTool(NamedTuple):
    name: str
    parameter: str


class Stubs(NamedTuple):
    """How to recognise one target's stubs. What its user has not named is guessed."""

    tool: str = ""
    pattern: str = ""
    """A regular expression whose one group, or else whose whole match, is a handle."""

    def handle_in(self, original: Block, form: Block) -> str | None:
        return _handle_in(original, form, self.pattern)

    def in_view(self, sent: Prompt, forwarded: Prompt) -> list[tuple[str, Block]]:
        """Each handle with the original behind it, newest first."""
        pairs = zip(sent.blocks, align(sent, forwarded), strict=True)
        results = [
            (block, forwarded.blocks[at])
            for block, at in pairs
            if at is not None and block.kind is Kind.RESULT
        ]
        return [
            (handle, block) for block, form in reversed(results) if (handle := self.handle_in(block, form))
        ]

    def recovery_tool(self, sent: Prompt, forwarded: Prompt) -> RecoveryTool | None:
        """The added tool of that name, or else one that speaks of getting originals back."""
        for definition in added_tools(sent, forwarded):
            name = definition["name"]
            if (
                name == self.tool
                if self.tool
                else _RECOVERY_WORDS.search(f"{name} {definition.get('description')}")
            ):
                return RecoveryTool(name, _first_parameter(definition))
        return None

    def cannot_tell(self, sent: Prompt, forwarded: Prompt, original: Block, form: Block) -> bool:
        """Whether the target may have offered a way back to `original` that is not recognised."""
        if not added_tools(sent, forwarded):
            return False
        if not self.recovery_tool(sent, forwarded):
            return not self.tool
        if self.pattern or self.handle_in(original, form):
            return False
        return any(word not in original.text for word in _LIKE_A_HANDLE.findall(form.text))


@lru_cache(maxsize=4096)
def _handle_in(original: Block, form: Block, pattern: str) -> str | None:
    """Text that the client sent may look like a handle, and is none."""
    for each in (re.compile(pattern),) if pattern else (_LABELLED, _BARE):
        for found in reversed(each.findall(form.text)):
            if found not in original.text:
                return str(found)
    return None


def added_tools(sent: Prompt, forwarded: Prompt) -> list[dict[str, Any]]:
    """The list is shared: do not change it."""
    return _added_to(tuple(sent.blocks[: sent.head]), tuple(forwarded.blocks[: forwarded.head]))


@lru_cache(maxsize=16)
def _added_to(sent: tuple[Block, ...], forwarded: tuple[Block, ...]) -> list[dict[str, Any]]:
    own = {definition["name"] for definition in _definitions(sent)}
    return [definition for definition in _definitions(forwarded) if definition["name"] not in own]


def _definitions(head: tuple[Block, ...]) -> Iterator[dict[str, Any]]:
    for block in head:
        if block.kind is Kind.TOOL:
            yield from _named(block.value)


def _named(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if isinstance(inner := value.get("tools"), list):
            for each in inner:
                yield from _named(each)
        elif isinstance(value.get("name"), str):
            yield value
        else:
            yield from _named(value.get("function"))


def _first_parameter(definition: dict[str, Any]) -> str:
    for schema in definition.values():
        if isinstance(schema, dict) and (names := schema.get("required") or schema.get("properties")):
            return str(next(iter(names)))
    return "handle"
