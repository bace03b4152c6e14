"""The steps of a session with a real agent, in which the harness plays the user, the model and the world.

A session opens with a question. A turn lasts from a question to the model's last word on it.
"""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class AgentAct(StrEnum):
    """In the descriptions, n is `AgentStep.n`, and a round is tool calls with their results."""

    ROUND = "round"
    """The model makes n + 1 parallel calls, each on a new file of `AgentStep.size` characters."""
    REREAD = "reread"
    """The model reads the first file again."""
    MISSING_FILE = "missing-file"
    """The model tries to read a file that is not there."""
    UPSTREAM_ERROR = "upstream-error"
    """The provider fails one request, with the status n."""
    BROKEN_REPLY = "broken-reply"
    """The connection breaks part of the way through a reply."""

    QUESTION = "question"
    """The model ends its turn, and the user asks again. An agent that has exited is resumed."""
    RESTART = "restart"
    """As a question, but an agent that is still running is first stopped and resumed."""
    FRESH = "fresh"
    """The user starts a new conversation, in the workspace as it first was."""

    IDLE = "idle"
    """n seconds pass."""
    MIDNIGHT = "midnight"
    """The date changes, within the lifetime of any cache."""
    EDIT = "edit"
    """Someone changes the first file and the project's guides, and adds files."""
    COMMIT = "commit"
    """Someone commits a change on a new git branch."""
    PRESSURE = "pressure"
    """Until the agent makes room, usage is reported as n thousand tokens, or nearly the model's window."""


ASKING = frozenset({AgentAct.QUESTION, AgentAct.RESTART, AgentAct.FRESH})
REPLYING = frozenset(list(AgentAct)[: list(AgentAct).index(AgentAct.QUESTION)])
"""The acts that answer one request each. The others of neither set are the world's."""
ORDINARY_SIZE = 3_000


class AgentStep(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    act: AgentAct
    n: Annotated[int, Meta(ge=0, le=100_000)] = 0
    size: Annotated[int, Meta(ge=1, le=200_000)] = ORDINARY_SIZE
    repeat: Annotated[int, Meta(ge=0, le=200)] = 0
    """How many more times the step happens."""

    def __post_init__(self) -> None:
        if self.act is AgentAct.ROUND and self.n >= 32:
            raise ValueError("a round has at most 32 calls")
        if self.act is AgentAct.UPSTREAM_ERROR and not 400 <= self.n <= 599:
            raise ValueError("an error's status is from 400 to 599")


AgentSteps = tuple[AgentStep, ...]
