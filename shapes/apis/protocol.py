"""What a dialect provides. A dialect is one API's way to spell a request, a reply and a stream.

Nothing here has a default, so the type checker lists whatever a new dialect lacks.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from distil.shapes.apis.pieces import Json, Mint
from distil.shapes.reply import Call, Part
from distil.shapes.request import Marks, Result, Setup
from distil.shapes.script import Profile


class CountEndpoint(NamedTuple):
    """Takes these fields of a request, and answers with their number of tokens."""

    path: str
    fields: tuple[str, ...]


class CompactEndpoint(NamedTuple):
    """Takes a model and a history, and answers with a shorter history in `items_field`."""

    path: str
    items_field: str


class Features(NamedTuple):
    """What a session can do in a dialect. The generator and the covering set choose by these."""

    needs_markers: bool
    """Nothing is cached unless the client marks it."""
    longest_lifetime: int | None
    """The most seconds that a client can ask a marked prefix to be kept for."""
    deferred_tools: bool
    server_tools: bool
    sealed_blocks: bool
    server_history: bool
    """A request can name the previous response in place of the history."""
    count_endpoint: CountEndpoint | None
    compact_endpoint: CompactEndpoint | None
    ends_in_thinking: bool
    """A reply can stop after its thinking, and be sent back like that."""
    thinks_twice: bool
    """A reply can hold a second thought, after a search."""
    index_stamps: bool
    """Clients are known to leave an `index` field on the blocks that they send back."""
    threads: bool
    """A request can ask the provider to hold its history as a thread."""


class Dialect(Protocol):
    """Each module beside this one fits it. An item is one element of a request's history array."""

    FEATURES: Features
    CONTENT_FIELD: str
    """The field of an item that holds its blocks."""
    TEXT_BLOCK: dict[str, str]
    """What a text block holds besides its `text`."""
    SYSTEM_ROLE: str
    """The role of an instruction in the middle of a history."""
    NULLABLE: tuple[str, str]
    """Beside the first field, SDKs write the second as null when they reload a history."""
    CALL_ID_PREFIX: str
    CALL_ID_DIGITS: int

    # Writing a request.

    def headers(self, setup: Setup) -> dict[str, str]: ...

    def fields(self, setup: Setup, marks: Marks, nonce: str, previous_response: str) -> Json:
        """The body, with only those items in its history array that come before the conversation."""

    def question(self, text: str, image: str = "") -> Json: ...

    def pdf_block(self, data: str) -> Json: ...

    def results(self, results: Sequence[Result], profile: Profile) -> list[Json]: ...

    # Editing an item.

    def echo(self, item: Json, setup: Setup) -> Json:
        """An item of a reply, as this client sends it back."""

    def without_thinking(self, item: Json) -> Json | None:
        """None if nothing is left."""

    def flip(self, item: Json) -> Json:
        """`item` with strings as text blocks and text blocks as strings, where both are allowed."""

    def markable(self, item: Json) -> bool: ...

    def mark(self, item: Json, setup: Setup, nested: bool) -> Json: ...

    # Writing an answer, which is a reply as one JSON object.

    def render(self, parts: tuple[Part, ...], mint: Mint, model: str) -> Json: ...

    def stream(self, answer: Json, usage_asked: bool) -> Iterator[bytes]:
        """One chunk for each event. A dialect that always reports usage ignores `usage_asked`."""

    def stream_errors(self, answer: Json, message: str, position: int) -> list[bytes]:
        """Each form of event with which the provider gives up a stream after `position` events."""

    # Reading an answer as the official SDK does.

    def read_plain(self, body: bytes) -> Json: ...

    def read_stream(self, body: bytes) -> Json: ...

    def items_of(self, answer: Json) -> list[Json]: ...

    def calls_of(self, answer: Json) -> list[Call]: ...
