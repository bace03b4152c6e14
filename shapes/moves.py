"""Moves are what a session asks of whoever runs it: to send a request, to wait, or to disturb the target."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from distil.shapes.apis.extras import Given
from distil.shapes.apis.pieces import Json
from distil.shapes.reply import Reply
from distil.shapes.script import Act, Mishap
from distil.wire.http import Request

DUMMY_KEY = "sk-distil-dummy-1"
FAILURE_MESSAGE = "The provider failed; try again."

MAIN, FORK, SIBLING, STRANGER, OTHER_KEY = "main", "fork", "sibling", "stranger", "other key"
"""How the conversation of a request is related to the script's main one."""


class Send(Struct, frozen=True):
    request: Request
    reply: Reply | None = None
    """What the model says. None leaves it to the provider."""
    hear: Callable[[Json], None] | None = None
    """To be called with the answer that the client got, before the next move is taken."""
    step: int = 0
    """Which step of the script sends it, from 1; 0 is the opening question."""
    conversation: str = ""
    """`MAIN`, `FORK` and so on. It is empty for a recorded request."""
    stamp: str = ""
    """A word that this conversation's text holds, and no unrelated one's."""
    expand: int | None = None
    """Before its reply, the model asks for the original behind the stub this many from the newest."""
    expands_as: Act = Act.EXPAND
    failure: int = 0
    """The status that the provider fails the first attempt with."""
    outage: bool = False
    """So does every later attempt at the same deployment."""
    refused_bytes: bytes = b""
    """The provider answers 400 to every attempt that holds these."""
    lingers: bool = False
    """Its reply is still streaming until the next request has been answered."""
    was_accepted: bool = False
    """It is from a recording, in which the real provider accepted it."""
    mishap: Mishap | None = None
    """What goes wrong with the provider's first reply."""
    given: Given | None = None
    """How the provider spells its first response, if the target asks for one in the same form."""
    optional: bool = False
    """As in `Post`."""

    @property
    def pause(self) -> float:
        """The seconds before it is sent. Side requests are quick, so that no cache expires during a crowd."""
        return {MAIN: 2.0, "": 0.0}.get(self.conversation, 0.05)


@dataclass(frozen=True, slots=True)
class Idle:
    seconds: float


@dataclass(frozen=True, slots=True)
class Restart:
    pass


@dataclass(frozen=True, slots=True)
class Upset:
    """A step whose act is among `UPSETS`."""

    act: Act
    n: int = 0


Move = Send | Idle | Restart | Upset
