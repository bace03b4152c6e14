"""What the model says, in no API's spelling."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct


class Text(Struct, frozen=True):
    text: str
    cites: str = ""
    """What it quotes from a server-side search. Only Anthropic and Responses have citations."""


class Thinking(Struct, frozen=True):
    """Signed as the API signs it. Chat Completions has no signature and carries it as `reasoning_content`."""

    text: str
    redacted: bool = False


class Call(Struct, frozen=True):
    id: str
    """Spelled as the API spells it. Empty for a Gemini call without one."""
    name: str
    arguments: Mapping[str, Any] | str
    """A string is the free-form input of a Responses custom tool."""


class ServerSearch(Struct, frozen=True):
    """A tool that the provider ran itself, with its encrypted result. Chat Completions has none."""

    query: str


class Sealed(Struct, frozen=True):
    """A signed or encrypted block: `compaction`, or a kind that no client knows yet."""

    kind: str
    text: str


class Verbatim(Struct, frozen=True):
    """What a real model said, in its API's spelling: a block, a Chat message, a Responses item or a part."""

    value: dict[str, Any]


Part = Text | Thinking | Call | ServerSearch | Sealed | Verbatim


class Reply(Struct, frozen=True, dict=True):
    parts: tuple[Part, ...]
    serial: str
    """Ids and signatures derive from this and the parts alone, so two providers give the same ones."""
    edits: tuple[dict[Any, Any], ...] = ()
    """Merged into the answer in turn: how it ends, and what else the provider reports."""

    @cached_property
    def identity(self) -> bytes:
        return ascii((self.serial, self.parts, *self.edits)).encode()


INVENTED_KIND = "memory_checkpoint"
"""A kind of sealed block that no provider has. It stands for one that a provider may add."""
INVENTED_FIELD = "future_feature"
"""The same for a field or a stream's event. A target may leave it out, but must not fail on it."""
