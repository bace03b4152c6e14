"""What the model says, in no API's spelling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    cites: str = ""
    """What it quotes from a server-side search. Only Anthropic and Responses have citations."""


@dataclass(frozen=True, slots=True)
class Thinking:
    """Signed as the API signs it. Chat Completions has no signature and carries it as `reasoning_content`."""

    text: str
    redacted: bool = False


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    """Spelled as the API spells it. Empty for a Gemini call without one."""
    name: str
    arguments: Mapping[str, Any] | str
    """A string is the free-form input of a Responses custom tool."""


@dataclass(frozen=True, slots=True)
class ServerSearch:
    """A tool that the provider ran itself, with its encrypted result. Chat Completions has none."""

    query: str


@dataclass(frozen=True, slots=True)
class Sealed:
    """A signed or encrypted block: `compaction`, or a kind that no client knows yet."""

    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class Verbatim:
    """What a real model said, in its API's spelling: a block, a Chat message, a Responses item or a part."""

    value: dict[str, Any]


Part = Text | Thinking | Call | ServerSearch | Sealed | Verbatim


@dataclass(frozen=True, slots=True)
class Reply:
    parts: tuple[Part, ...]
    serial: str
    """Ids and signatures derive from this and the parts alone, so two providers give the same ones."""
