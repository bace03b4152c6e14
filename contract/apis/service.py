"""What a provider does for one dialect besides generating: its side endpoints, and what it stores."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from distil.contract.apis.refusal import Refusal
from distil.contract.prompt.model import Item, Prompt
from distil.contract.prompt.parameters import is_whole
from distil.wire.api import Api
from distil.wire.http import Request

Json = dict[str, Any]


class Host(NamedTuple):
    """What a service needs from the provider that runs it."""

    read: Callable[[Api, Request], Prompt]
    count_tokens: Callable[[Prompt], int]
    seal_fault: Callable[[Prompt], Refusal | None]
    batch_seal_fault: Callable[[Prompt], Refusal | None]
    has_explicit_caches: Callable[[Api, str], bool]
    unstored_item_status: int


class Earlier(Struct, frozen=True):
    """The turns that a request continues."""

    items: Sequence[Item] = ()
    whole: bool = True
    """False where they include turns that this provider has never seen."""


class Service:
    """One that stores nothing and has no side endpoint. A dialect that has either extends it."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def answer(self, request: Request, path: str, now: float) -> Json | Refusal | None:
        """None unless `path`, which has no query, is one of its own. An unreadable body is a ValueError."""
        return None

    def earlier(self, prompt: Prompt) -> Earlier:
        return Earlier(whole=is_whole(prompt.parameters))

    def fault(self, prompt: Prompt) -> Refusal | None:
        """What is wrong with a request, given what is stored."""
        return None

    def explicitly_cached(self, prompt: Prompt, now: float) -> int | Refusal:
        """How many tokens are in the explicit cache that the request names."""
        return 0

    def record(self, prompt: Prompt, whole: bool, tokens: int, answer: Json, reply: Sequence[Item]) -> None:
        """Store what an accepted request leaves behind. `prompt` holds the earlier turns too."""

    def rename(self, answer: Json, received: Json) -> None:
        """Also keep what is stored for `answer` under the id that `received` has."""

    def _tokens_in(self, api: Api, request: Request) -> int:
        return self._host.count_tokens(self._host.read(api, request))
