"""What a client's request is made of, in no API's spelling."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from distil.shapes.models import Model
from distil.shapes.reply import Call
from distil.shapes.script import Lifetime, Profile, ThinkingMode
from distil.wire.api import Api
from distil.wire.apis import function_tool
from distil.wire.routes import Platform


@dataclass(frozen=True, slots=True, eq=False)
class Tool:
    name: str
    description: str
    schema: dict[str, Any] | None
    """None for a Responses custom tool, whose input is free-form."""
    deferred: bool = False

    def spelled(self, api: Api) -> dict[str, Any]:
        return function_tool(api, self.schema, name=self.name, description=self.description)


class Result(Struct, frozen=True):
    call: Call
    text: str
    failed: bool = False
    image: str = ""
    """A PNG in base64."""
    loads: str = ""
    """The deferred tool that it loads, in place of any text."""


class Setup(Struct, frozen=True, cache_hash=True):
    """Everything in a request but its history."""

    profile: Profile
    model: Model
    system: str
    tools: tuple[Tool, ...]
    thinking: ThinkingMode
    lifetime: Lifetime
    streamed: bool
    session: str
    key: str
    server_history: bool = False
    starts_threads: bool = False
    server_tool: bool = False
    server_compaction: bool = False
    max_tokens: int = 8_000
    tools_forbidden: bool = False
    more_effort: bool = False
    platform: Platform = Platform.DIRECT
    """Whose route the request takes."""
    extras: tuple[str, ...] = ()


class Marks(Struct, frozen=True):
    """Where one request carries cache markers. `items` are indexes into its history."""

    tools: bool = False
    system: bool = False
    items: tuple[int, ...] = ()
    nested: bool = False
    """A tool result takes its marker inside its content."""
    top_level: bool = False
