"""What a cache holds, and what one request does with it."""

from collections.abc import Callable, Mapping, Sequence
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
    """One deployment's entries, by key."""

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


class Deployment:
    """One prompt cache. Requests that go to different deployments share no entries, whatever their keys."""

    def __init__(self) -> None:
        self.entries = Entries()
        self._hidden: list[tuple[dict[int, Entry], float]] = []

    def keep(self, written: dict[int, Entry], now: float, *, hidden: bool) -> None:
        """A `hidden` request renews entries at once, but its new ones cannot be read until `reveal`."""
        if hidden:
            self._hidden.append((written, now))
            written = {key: entry for key, entry in written.items() if self.entries.live(key, now)}
        self.entries.keep(written, now)

    def reveal(self) -> None:
        entries = self.entries
        for written, now in self._hidden:
            newer = {key: entry for key, entry in written.items() if entry >= entries.get(key, entry)}
            entries.keep(newer, now)
        self._hidden.clear()


def held_blocks(keys: Sequence[int], expiry: Callable[[int], float | None], now: float) -> tuple[int, int]:
    """How many of a request's blocks the provider still holds, and how many it has held at some time."""
    once = 0
    for count in range(len(keys), 0, -1):
        if (expires := expiry(keys[count - 1])) is not None:
            once = once or count
            if expires > now:
                return count, once
    return 0, once
