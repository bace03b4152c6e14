"""What a cache holds, and what one request does with it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct


class Entry(NamedTuple):
    expires: float
    seconds: float
    """The lifetime that it was written with."""


class Use(Struct, frozen=True):
    read_blocks: int
    read: int
    written: int | None
    written_long: int | None
    kept: Mapping[int, Entry]
    """The entries written or renewed, by the index of their last block."""


class Entries(dict[int, Entry]):
    """One credential's entries, by key."""

    most = 500_000

    def live(self, key: int, now: float) -> Entry | None:
        entry = self.get(key)
        return entry if entry and entry.expires > now else None

    def keep(self, entries: Mapping[int, Entry], now: float) -> None:
        self.update(entries)
        if len(self) > self.most:
            newest = sorted(self.items(), key=lambda pair: pair[1].expires)[-self.most // 2 :]
            self.clear()
            self.update((key, entry) for key, entry in newest if entry.expires > now)
