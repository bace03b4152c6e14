"""Which request behind a proxy stands for which in front of it. Clocks and ids may differ; content tells."""

from collections.abc import Iterator
from typing import NamedTuple

from distil.contract.audit.calls import Call
from distil.contract.history.outline import Outline, outline_of

_AHEAD = 64
_AHEAD_BYTES = 24 << 20
_BEHIND = 32
"""A request that has been passed by so many later ones is the proxy's own."""


class _Waiting(NamedTuple):
    number: int
    call: Call
    outline: Outline


class Pairing:
    def __init__(self, upstream: Iterator[Call]) -> None:
        self._upstream = enumerate(upstream)
        self._waiting: list[_Waiting] = []
        self._newest_paired = -1

    def pair(self, call: Call) -> Call | None:
        self._read_ahead()
        sent = outline_of(call.exchange.request, call.prompt)
        scored = (
            (score, -each.number, each) for each in self._waiting if (score := _score(sent, each.outline))
        )
        best = max(scored, key=lambda entry: entry[:2], default=None)
        if best is None:
            return None
        chosen = best[2]
        self._waiting = [each for each in self._waiting if each is not chosen]
        self._newest_paired = max(self._newest_paired, chosen.number)
        return chosen.call

    def passed_over(self) -> list[Call]:
        """Requests that the proxy made of its own accord."""
        oldest = self._newest_paired - _BEHIND
        passed = [each.call for each in self._waiting if each.number < oldest]
        self._waiting = self._waiting[len(passed) :]
        return passed

    def rest(self) -> Iterator[Call]:
        yield from (each.call for each in self._waiting)
        yield from (call for _, call in self._upstream)

    def _read_ahead(self) -> None:
        ahead = [each.call for each in self._waiting if each.number > self._newest_paired]
        count, size = len(ahead), sum(len(call.exchange.request.body) for call in ahead)
        while count < 2 or (count < _AHEAD and size < _AHEAD_BYTES):
            number, call = next(self._upstream, (0, None))
            if call is None:
                return
            like = self._waiting[-1].outline if self._waiting else None
            self._waiting.append(_Waiting(number, call, outline_of(call.exchange.request, call.prompt, like)))
            count, size = count + 1, size + len(call.exchange.request.body)


def _score(sent: Outline, forwarded: Outline) -> tuple[int, ...] | None:
    """A proxy may change anything, but it cannot know a turn that is yet to come, and it keeps the last."""
    if not (len(sent) and len(forwarded)):
        return (1,) if len(sent) == len(forwarded) else None
    spoke, spoke_too = sent.last_spoken(), forwarded.last_spoken()
    asked, asked_too = (
        set(each.anchors[max(at + 1, each.head) :]) for each, at in ((sent, spoke), (forwarded, spoke_too))
    )
    same_reply = spoke >= 0 and spoke_too >= 0 and sent.anchors[spoke] == forwarded.anchors[spoke_too]
    same_length = sent.model_turns() == forwarded.model_turns()
    own, other = set(sent.anchors), set(forwarded.anchors)
    if not (same_reply or (same_length and (asked & asked_too or (spoke < 0 and own & other)))):
        return None
    return same_reply, len(asked & asked_too), same_length, len(own & other), sent.model == forwarded.model
