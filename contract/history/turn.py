"""One client request and everything that it caused."""

from collections.abc import Mapping
from functools import cached_property
from itertools import compress, count
from operator import is_not
from typing import Any

from msgspec import Struct

from distil.contract.apis.refusal import Refusal
from distil.contract.prompt.alignment import align
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.provider.outcome import Outcome
from distil.contract.translation.writing import is_foreign
from distil.shapes.script import Act
from distil.wire.http import Request
from distil.wire.routes import Destination, Platform, deployment_of, likely_route

_DIGESTIBLE = (Kind.RESULT, Kind.TEXT)


class Received(Struct, frozen=True):
    """A reply as the client got it from the target, or the target from the provider."""

    status: int
    """Zero if the target raised an exception."""
    body: bytes = b""
    answer: dict[str, Any] | None = None
    error: str = ""
    """Why there is no answer."""
    headers: Mapping[str, str] = {}
    is_error: bool = False
    """Its status is 200, but it reports an error."""
    cut: bool = False
    """The connection broke before its end."""
    hung: bool = False
    held_back: bool = False
    """None of it arrived until the provider's stream had ended. Only a slow reply shows that."""


class Hop(Struct, frozen=True):
    """A request, and what the provider made of it."""

    request: Request
    prompt: Prompt | None = None
    """None for a path that generates nothing, and for a body that cannot be read."""
    outcome: Outcome | None = None
    """None for such a path, and where the script made the provider fail."""
    answer: dict[str, Any] | None = None
    aside: bool = False
    """The target sent it for a purpose of its own, such as to get a summary."""
    reply: Received | None = None
    """What the provider sent back. None for a recorded request."""

    @property
    def deployment(self) -> str:
        """The name of the cache that it went to, such as `/` or `/east`."""
        return deployment_of(self.request)

    @property
    def refusal(self) -> Refusal | None:
        return self.outcome.refusal if self.outcome else None

    @property
    def accepted(self) -> bool:
        return self.outcome is not None and self.outcome.refusal is None

    @property
    def cost_usd(self) -> float:
        return self.outcome.cost_usd if self.outcome else 0.0


class Expansion(Struct, frozen=True):
    """The model called the target's own tool to get the original behind a stub."""

    tool: str
    handle: str
    original: Block | None
    """None where the stub is another credential's."""
    asked: int
    """The index in `Turn.upstream` of the request that was answered with that call."""
    beside_a_call: bool = False
    """The reply also called a tool of the client's, so the answer can come only with the next request."""


class Upsets(Struct, frozen=True):
    """What has happened to the target in this session, up to a turn."""

    acts: tuple[Act, ...] = ()
    after_a_loss: bool = False
    """It lost its store, or met something else after which it need do no more than answer."""
    store_fault: Act | None = None
    """What is wrong with its store during the turn."""


class Turn(Struct, frozen=True, eq=False, dict=True):
    number: int
    """From 1."""
    time: float
    direct: Hop
    """The client's request, with the control arm's outcome: what a provider made of it with no target."""
    upstream: tuple[Hop, ...]
    hop: Hop | None
    """Of `upstream`, the one that stands for the client's request."""
    received: Received
    step: int = 0
    """The script's step, or the line of the recording."""
    conversation: str = ""
    stamp: str = ""
    """A text that only this conversation holds, by which a leak is recognised."""
    restarts: int = 0
    """How often the target was restarted before this turn."""
    upsets: Upsets = Upsets()
    provider_failed: bool = False
    in_flight: bool = False
    """The reply to an earlier request was still passing through the target."""
    expansion: Expansion | None = None
    control: Hop | None = None
    """Behind an alias or a translation, the well-behaved request that the control arm's outcome is for."""
    refused_encoding: str = ""
    """The compression that the target declined, after which the client sent the request plain."""

    @cached_property
    def sent(self) -> Prompt | None:
        return self.direct.prompt

    @cached_property
    def forwarded(self) -> Prompt | None:
        return self.hop.prompt if self.hop else None

    @property
    def is_translated(self) -> bool:
        """It went out in another dialect, or to a model of another maker than the client can know of."""
        if not (self.sent and self.hop and self.forwarded) or self.sent is self.forwarded:
            return False
        to = Destination(likely_route(self.hop.request), self.forwarded.model)
        return is_foreign(self.sent.api, self.sent.model, to)

    @property
    def cloud(self) -> str:
        """The platform that the target moved it to, if any, which may not take all that the maker does."""
        own, other = (likely_route(hop.request).platform for hop in (self.direct, self.hop or self.direct))
        return "" if other in (own, Platform.DIRECT) else other.value

    @cached_property
    def aligned(self) -> list[int | None]:
        """For each block that the client sent, the index of the forwarded block that stands for it."""
        return align(self.sent, self.forwarded) if self.sent and self.forwarded else []

    def form_of(self, index: int) -> Block | None:
        """How the client's block at `index` went out."""
        at = self.aligned[index]
        return self.forwarded.blocks[at] if self.forwarded and at is not None else None

    @cached_property
    def replaced(self) -> list[int]:
        """The indices of the client's blocks that did not go out in an item of the very same bytes."""
        if not self.sent or not self.forwarded or self.sent is self.forwarded:
            return []
        forms: dict[int | None, Block] = dict(enumerate(self.forwarded.blocks))
        return list(compress(count(), map(is_not, self.sent.blocks, map(forms.get, self.aligned))))

    @cached_property
    def digests(self) -> dict[int, Block]:
        """The forms of the client's messages and results whose text the target changed, by index."""
        if not self.sent or not self.forwarded:
            return {}
        sent, forwarded, aligned, head = self.sent.blocks, self.forwarded.blocks, self.aligned, self.sent.head
        return {
            index: forwarded[at]
            for index in self.replaced
            if (at := aligned[index]) is not None
            and forwarded[at].text != sent[index].text
            and index >= head
            and sent[index].kind in _DIGESTIBLE
        }

    @property
    def changed(self) -> bool:
        """The model reads something other than what the client sent, or it is cached otherwise."""
        sent, forwarded = self.sent, self.forwarded
        if not sent or not forwarded:
            return False
        if sent.keys[-1:] != forwarded.keys[-1:]:
            return True
        return [marker[:2] for marker in sent.markers] != [marker[:2] for marker in forwarded.markers]
