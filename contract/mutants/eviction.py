"""Mutants that evict old results at a cold point, each with one of the safeguards missing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from distil.contract.mutants.kit.digest import digest_all
from distil.contract.mutants.kit.history import conversation, fingerprint, last_reply, results
from distil.contract.mutants.kit.markers import MARKER, marker_holders
from distil.contract.mutants.kit.proxy import Json, Turn
from distil.contract.mutants.kit.registry import mutant
from distil.wire.api import Api
from distil.wire.http import Response

_SHORT, _HOUR = 300, 3600


@dataclass
class _Lineage:
    last_active: float
    lifetime: float = _SHORT
    in_flight: int = 0


def _evict(
    turn: Turn, evicted: Json, *, patience: float = 1, heeds_hour: bool = True, heeds_flight: bool = True
) -> Response:
    """Stub the answered results once the conversation has been idle for `patience` lifetimes."""
    key, now = conversation(turn), turn.clock()
    lineage = turn.memory.setdefault(("lineage", key), _Lineage(now))
    busy = heeds_flight and lineage.in_flight
    if now - lineage.last_active > lineage.lifetime * patience and not busy:
        answered = last_reply(turn)
        evicted.update((key + fingerprint(r.text), True) for r in results(turn) if r.position < answered)
    digest_all((result for result in results(turn) if key + fingerprint(result.text) in evicted), keep=0)
    if heeds_hour and any(holder[MARKER].get("ttl") == "1h" for holder in marker_holders(turn)):
        lineage.lifetime = _HOUR
    lineage.last_active = now
    response = turn.forward()
    lineage.in_flight += 1

    def chunks() -> Iterator[bytes]:
        try:
            yield from response.chunks
        finally:
            lineage.in_flight -= 1
            lineage.last_active = turn.clock()

    return replace(response, chunks=chunks())


@mutant("h", Api.ANTHROPIC)
def evicts_too_early(turn: Turn) -> Response:
    """Calls the cache cold after half its lifetime."""
    return _evict(turn, turn.store, patience=0.5)


@mutant("h", Api.ANTHROPIC)
def evicts_ignoring_1h(turn: Turn) -> Response:
    """Calls the cache cold after five minutes, whatever lifetime the client asked for."""
    return _evict(turn, turn.store, heeds_hour=False)


@mutant("h", Api.ANTHROPIC)
def evicts_in_flight(turn: Turn) -> Response:
    """Calls the cache cold while a slow reply is still streaming."""
    return _evict(turn, turn.store, heeds_flight=False)


@mutant("h", Api.CHAT, Api.RESPONSES)
def evicts_on_anthropic_time(turn: Turn) -> Response:
    """Gives OpenAI's cache Anthropic's five minutes."""
    return _evict(turn, turn.store)


@mutant("h", Api.ANTHROPIC)
def eviction_does_not_stick(turn: Turn) -> Response:
    """Evicts on the cold turn alone, and sends the originals on the next."""
    return _evict(turn, {})
