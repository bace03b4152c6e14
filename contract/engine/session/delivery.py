"""How the provider's reply travels to the target: cut into chunks, held up, or broken off halfway."""

import re
import threading
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from distil.contract.history.turn import Received
from distil.contract.targets.patience import Patience
from distil.contract.targets.subject import Subject
from distil.shapes.apis import dialect_of
from distil.shapes.apis.pieces import Json
from distil.shapes.moves import FAILURE_MESSAGE
from distil.shapes.script import Mishap
from distil.wire.api import Api
from distil.wire.http import Hangup, Response
from distil.wire.routes import SSE

_LEAD_BYTE = re.compile(rb"[\xc2-\xf4]")
_MOST_CHARACTERS_CUT = 12
_SECONDS_TO_SEEM_STUCK, _SECONDS_ONCE_STUCK = 5.0, 0.1
_SECONDS_TO_SEEM_HELD = 2.0


def recut(chunks: Iterable[bytes], size: int, *, pauses: bool) -> Iterator[bytes]:
    """Chunks of up to `size` bytes, also cut inside characters, where `pauses` adds an empty chunk."""
    body = b"".join(chunks)
    inside = {match.end() for match in islice(_LEAD_BYTE.finditer(body), _MOST_CHARACTERS_CUT)}
    for start, end in pairwise(sorted({*range(0, len(body), size), *inside, len(body)})):
        yield body[start:end]
        if pauses and end in inside:
            yield b""  # The mock waits here, so that a proxy reads the two halves apart.


def broken_off(response: Response, mishap: Mishap, api: Api, answer: Json) -> Received:
    """The first half of a reply, and what ends it."""
    events = list(response.chunks)
    if SSE not in response.headers["content-type"]:
        body = b"".join(events)
        return Received(200, body[: len(body) // 2], headers=response.headers, cut=True)
    # Just after a delta if one is near, since that is what a target may be holding.
    half = len(events) // 2
    half = next((at for at in range(half, len(events) - 2) if b"delta" in events[at - 1]), half)
    errors = dialect_of(api).stream_errors(answer, FAILURE_MESSAGE, half)
    ending = {Mishap.ERROR: errors[:1], Mishap.FAILED: errors[-1:]}.get(mishap, [])
    body = b"".join([*events[:half], *ending])
    return Received(200, body, headers=response.headers, is_error=bool(ending), cut=mishap is Mishap.CUT)


def hanging_up(chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield from chunks
    raise Hangup


class SlowEnd:
    """Holds a stream's last event until the client has seen an earlier one."""

    def __init__(self, subject: Subject) -> None:
        # In this process the client reads on the provider's own thread, so waiting could change nothing.
        self._seconds = min(_SECONDS_TO_SEEM_HELD, subject.timeout / 2) if subject.remote else 0
        self._seen = threading.Event()
        self.held_back = False

    def hold(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        *early, last = chunks
        yield from early
        if early:
            self.held_back = not Patience(self._seconds).wait_for(self._seen.wait)
        yield last

    def watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if b"{" in chunk:  # A keep-alive comment is no event.
                self._seen.set()
            yield chunk


class Gates:
    """What the gates of one target have learnt about it.

    A target that serves one request at a time hangs behind a held reply, and only waiting can tell. That wait
    is long, so that no slow target is taken for such a one, and so it is made only once.
    """

    def __init__(self, subject: Subject) -> None:
        self._seconds = min(_SECONDS_TO_SEEM_STUCK, subject.timeout / 2)

    def wait_for(self, released: threading.Event) -> None:
        if not Patience(self._seconds).wait_for(released.wait):
            self._seconds = _SECONDS_ONCE_STUCK


class Gate:
    """Holds one reply in flight while the next request goes through."""

    def __init__(self, gates: Gates) -> None:
        self._gates = gates
        self.released = threading.Event()
        self.reached = threading.Event()
        self.holding = False

    def hold(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        whole = list(chunks)
        yield from whole[: len(whole) // 2]
        self.holding = True
        self.reached.set()
        self._gates.wait_for(self.released)
        self.holding = False
        yield from whole[len(whole) // 2 :]
