"""One request's reads and writes, committed together or not at all, and what a process keeps between them."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

from msgspec import Struct

from distil.compressor import exact
from distil.compressor.store import Store, StoreError, Write, keys
from distil.compressor.store.reserve import Reserve
from distil.support.memo import Memo

_RECALL_SECONDS = 3000
_UNSAVED_BYTES = 32 << 20
_SMALL_RECORD = 96
_WRITE_BYTES = 300
_MEMORY_BYTES, _MOST_MEMORY_BYTES = 6 << 20, 48 << 20
"""Memory grows only when a live conversation has been pushed out, so finished ones do not pile up."""
_USUAL_READS = 12
ENTRY_BYTES = 600
"""What an entry costs in memory, apart from its content."""


class Conflict(Exception):
    """Another thread or process wrote first, so the work must be done again from what it wrote."""


class Owner(Struct, frozen=True):
    """Whose records these are. Both are hashes."""

    tenant: bytes
    scope: bytes
    """The tenant and the credential."""
    is_subscription: bool = False
    """It pays by subscription and not by the token, so its markers are left to its client."""

    @classmethod
    def of(cls, tenant: str, credential: str) -> "Owner":
        hashed = exact.fingerprint(b"tenant:" + exact.encode(tenant))
        return cls(
            hashed, exact.fingerprint(hashed + exact.encode(credential)), credential.startswith("sk-ant-oat")
        )


@dataclass
class State:
    """Everything that outlasts a request."""

    store: Store
    reserve: Reserve | None = None
    memory: Memo[bytes, Any] = field(default_factory=lambda: Memo(_MEMORY_BYTES))
    """All of it can be rebuilt from a request and the store."""
    unsaved: OrderedDict[bytes, Write] = field(default_factory=OrderedDict)
    """What was sent while the store took no writes."""
    unsaved_bytes: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Held to change `unsaved`."""

    def __post_init__(self) -> None:
        if self.reserve:
            self.unsaved.update((write.key, write) for write in self.reserve.held())
            self.unsaved_bytes = sum(map(_size, self.unsaved.values()))

    def postpone(self, writes: list[Write]) -> None:
        """Holds writes for later. Hidden rounds and small records come first, since nothing rebuilds them."""
        with self.lock:
            if any(self.unsaved[w.key].value != w.expected for w in writes if w.key in self.unsaved):
                raise Conflict
            vital = []
            for write in writes:
                is_vital = len(write.value or b"") <= _SMALL_RECORD or write.key.startswith(
                    keys.HIDDEN_ROUNDS
                )
                fits = self.unsaved_bytes + _size(write) <= _UNSAVED_BYTES // 2
                if is_vital or fits or write.key in self.unsaved:
                    earlier = self.unsaved.get(write.key)
                    held = self.unsaved[write.key] = Write(
                        write.key, write.value, (earlier or write).expected
                    )
                    self.unsaved_bytes += _size(held) - (_size(earlier) if earlier else 0)
                    vital += [held] * is_vital
            while self.unsaved_bytes > _UNSAVED_BYTES:  # The store may never come back.
                self.unsaved_bytes -= _size(self.unsaved.popitem(last=False)[1])
            if self.reserve:
                self.reserve.keep(vital)

    def catch_up(self, now: float) -> None:
        with self.lock:
            while self.unsaved:
                write = next(iter(self.unsaved.values()))
                if not self.store.commit([write], (), now):
                    self.memory.clear()
                self.unsaved_bytes -= _size(self.unsaved.pop(write.key))
            if self.reserve:
                self.reserve.release()


def _size(write: Write) -> int:
    return len(write.value or b"") + _WRITE_BYTES


class Records:
    """With `tolerant`, a store that fails is worked around instead of reported."""

    def __init__(self, state: State, owner: Owner, now: float, *, tolerant: bool = False) -> None:
        self.memory = state.memory
        self.tenant, self.is_subscription = owner.tenant, owner.is_subscription
        self.credential = self.scope = owner.scope
        """The scope moves to an earlier credential's, for a conversation that began under that one."""
        self.now = now
        self.saved = True
        self.touched: set[bytes] = set()
        self._state = state
        self._tolerant = tolerant
        self.unreachable = False
        self.recalls_since = -math.inf if tolerant else now - _RECALL_SECONDS
        self._read: dict[bytes, bytes | None] = {}
        self._written: dict[bytes, bytes | None] = {}
        self._prefetched: list[bytes] = []
        self._remembered: list[tuple[bytes, object, int]] = []

    def prefetch(self, wanted: Iterable[bytes]) -> None:
        """These will be wanted, so the next trip to the store brings them along."""
        self._prefetched += wanted

    def get(self, key: bytes) -> bytes | None:
        if key not in self._read:
            self._fetch(key)
        return self._written.get(key, self._read[key])

    def use(self, key: bytes) -> bytes | None:
        """Read a record that this conversation needs kept."""
        value = self.get(key)
        if value is not None and key not in self._written:
            self.touched.add(key)
        return value

    def put(self, key: bytes, value: bytes | None) -> None:
        if self.get(key) != value:
            self._written[key] = value

    def first(self, key: bytes, value: bytes) -> bytes:
        """Writes `value` unless the key holds one already, and returns the one that it now holds."""
        found = self.use(key)
        if found is None:
            self._written[key] = found = value
        return found

    def recall(self, key: bytes) -> Any:
        """What was remembered lately. Older values are rebuilt, which marks their records as still in use."""
        found = self.memory.get(key)
        return found[0] if found and found[1] >= self.recalls_since else None

    def remember(self, key: bytes, value: object, size: int = 0) -> None:
        """Keep something in memory once the records that it rests on are committed."""
        self._remembered.append((key, value, size))

    def commit(self) -> None:
        writes = [Write(key, value, self._read[key]) for key, value in self._written.items()]
        try:
            if self._state.unsaved:
                self._state.catch_up(self.now)
            if (writes or self.touched) and not self._state.store.commit(writes, self.touched, self.now):
                raise Conflict
        except StoreError:
            if not self._tolerant:
                raise
            self.saved = False
            self._state.postpone(writes)
        for key, record in self._written.items():
            if key.startswith(keys.READ_BY_THE_NEXT_REQUEST):  # A copy serves if the store cannot be reached.
                self.memory.put(keys.MEMO_COPY + key, record, len(record or b"") + ENTRY_BYTES)
        if len(self.touched) > _USUAL_READS:
            rebuilt = sum([size + 3 * ENTRY_BYTES for *_, size in self._remembered])
            self.memory.grow(rebuilt, _MOST_MEMORY_BYTES)
        for key, value, size in self._remembered:
            self.memory.put(key, (value, self.now), size + ENTRY_BYTES)

    def _fetch(self, key: bytes) -> None:
        wanted = dict.fromkeys([key, *filterfalse(self._read.__contains__, self._prefetched)])
        self._prefetched, unsaved = [], self._state.unsaved
        # In this order, a write that another thread is moving to the store is found in one of the two.
        held = {each: write.value for each in wanted if (write := unsaved.get(each))} if unsaved else {}
        wanted.update(self._stored(list(wanted)))
        wanted.update(held)
        self._read.update(wanted)

    def _stored(self, wanted: list[bytes]) -> Mapping[bytes, bytes | None]:
        try:
            if not self.unreachable:
                return self._state.store.read(wanted)
        except StoreError:
            if not self._tolerant:
                raise
            self.unreachable = True
        return {key: self.memory.get(keys.MEMO_COPY + key) for key in wanted}
