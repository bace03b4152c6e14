"""Cold-point eviction: once Anthropic holds no entry of a conversation, its old results can shrink for free.

All requests that share any result share their first one, so one record under that result's key knows when any
of them last touched the cache, in whichever process and on whichever branch.
"""

from collections.abc import Iterable

import msgspec

from distil.compressor import exact
from distil.compressor.calls import EXPAND
from distil.compressor.forms import handles, quotes
from distil.compressor.forms.choice import Forms
from distil.compressor.request.history import Slot
from distil.compressor.store import LIVE_SECONDS, keys
from distil.compressor.store.records import Records

MARGIN_SECONDS = 15
_LIFETIMES = {b'"5m"': 300, b'"1h"': 3600}
_FRESH_TURNS = 2
_SMALLEST = 400
_STUB = "<<distil evicted older tool output ({lines} lines); distil_expand handle={handle} recovers it>>"


class _Warmth(msgspec.Struct, array_like=True):
    used: float
    lifetime: float = 0
    """The longest ever asked for, because a read renews an entry for the lifetime it was given."""
    in_flight: int = 0
    bound: bool = False
    """A signature may cover these results, on this branch or another."""
    revision: int = 0


_DECODER = msgspec.msgpack.Decoder(_Warmth)


def _lifetime(marker: bytes) -> float:
    """In seconds. A lifetime that we do not know is taken to be very long."""
    if b'"ttl"' not in marker or b'"ttl":null' in marker:
        return _LIFETIMES[b'"5m"']
    return next((seconds for ttl, seconds in _LIFETIMES.items() if ttl in marker), LIVE_SECONDS)


class ColdPoint(msgspec.Struct):
    records: Records
    may_evict: bool
    binds: bool
    key: bytes = b""
    """Empty unless this request is counted as in flight."""
    is_cold: bool = False
    is_bound: bool = False
    _warmth: _Warmth | None = None

    def revision_of(self, first: Slot) -> int:
        """A cold point starts a new revision, which tells every process to read the forms again."""
        now, key = self.records.now, keys.warmth(first.key)
        record = self.records.get(key)
        warmth = _DECODER.decode(record) if record else _Warmth(now)
        if warmth.bound:
            self.is_bound = True
            return warmth.revision
        idle = now - warmth.used
        # A request that a killed process left in flight stays so, since no age proves that it ended.
        expired = idle > warmth.lifetime + MARGIN_SECONDS and not warmth.in_flight
        self.is_cold = expired and self.may_evict and not self.binds
        warmth.revision += self.is_cold
        self.key, self._warmth = key, warmth
        return warmth.revision

    def note_start(self, markers: Iterable[bytes]) -> None:
        if warmth := self._warmth:
            warmth.used = max(warmth.used, self.records.now)
            warmth.lifetime = max(warmth.lifetime, *map(_lifetime, markers))
            warmth.in_flight += 1
            warmth.bound = self.binds
            self.records.put(self.key, msgspec.msgpack.encode(warmth))


def note_end(key: bytes, records: Records) -> None:
    if record := records.get(key):
        warmth = _DECODER.decode(record)
        warmth.used = max(warmth.used, records.now)
        warmth.in_flight = max(0, warmth.in_flight - 1)
        records.put(key, msgspec.msgpack.encode(warmth))


def evict(forms: Forms) -> None:
    history = forms.history
    quoted = history.quotes
    turns = [index for index, node in enumerate(history.nodes) if any(not slot.fixed for slot in node.slots)]
    calls = (call for node in history.nodes for call in node.calls)
    expanded = {exact.string(call.arguments, "handle") for call in calls if call.name == EXPAND} - {""}
    for index in turns[:-_FRESH_TURNS]:
        for slot in history.nodes[index].slots:
            is_small = len(history.shown(index, slot)) < _SMALLEST
            if is_small or slot.handle in expanded or history.may_be_quoted(index, slot):
                continue
            original = history.original(index, slot)
            if not any(quotes.holds(original, quote) for quote in quoted):
                data = exact.encode(original)
                handle = handles.handle_for(data, forms.records)
                stub = _STUB.format(lines=len(original.splitlines()), handle=handle)
                forms.change(slot, data, handle, stub)
                forms.report.done["cold_point"] += 1
