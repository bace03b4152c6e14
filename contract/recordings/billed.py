"""A transcript's replies with their reported usage, which an audit reads without rebuilding requests."""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from distil.wire.exchange import Exchange
from distil.wire.usage import Usage

RequestsAt = Callable[[Collection[int]], Iterator[Exchange]]
"""Rebuilds the requests of the replies at these lines. Call it once."""


class Event(StrEnum):
    """Something that happened between two requests. The value completes "just before it came"."""

    QUESTION = "a user's message"
    THINKING = "its thinking setting"
    """Claude Code records that beside a typed message, and not beside any other that opens a turn."""
    PLAN = "an accepted plan"
    RESULT = "a tool result"
    COMMAND = "a slash command"
    SKILL = "a skill"
    COMPACTION = "a compaction"
    CLEARING = "the clearing of old tool results"
    RESUME = "a restart of the client"
    UPGRADE = "a new version of the client"
    REWIND = "a return to an earlier message"
    ERROR = "an error from the provider"


class BilledReply(Struct, eq=False):
    id: str
    line: int
    """Of its first row."""
    t: float
    """When it was asked for."""
    model: str
    usage: Usage
    subagent: str
    """Empty in the main conversation."""
    thought: bool = False
    """It holds a thinking block."""
    earlier: "BilledReply | None" = None
    """The reply that its request follows."""
    events: frozenset[Event] = frozenset()
    """What happened since that one."""


class Billed(Struct, frozen=True):
    replies: Sequence[BilledReply]
    """In the order of their times."""
    project: str
    session_id: str
    """A subagent's transcript has that of the session which ran it."""
    requests_at: RequestsAt | None
    """None unless the file also says what each request held, which can show what changed."""
