"""How what a target does now differs from what is stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from enum import StrEnum

from distil.contract.snapshot.store import Entry

_CONTEXT = 2


class Status(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    STALE = "stale"
    """Its sample is gone."""
    UNSTABLE = "unstable"
    """Two runs of the target gave two forms."""


@dataclass(frozen=True)
class Change:
    name: str
    status: Status
    before: Entry | None
    after: Entry | None

    def diff(self) -> list[str]:
        before, after = (entry.lines if entry else [] for entry in (self.before, self.after))
        sides = ("first run", "second run") if self.status is Status.UNSTABLE else ("stored", "now")
        return list(unified_diff(before, after, *sides, n=_CONTEXT, lineterm=""))


def changes(
    stored: Mapping[str, Entry], now: Mapping[str, Entry], is_gone: Callable[[Entry], bool]
) -> Iterator[Change]:
    for name, entry in now.items():
        if entry != stored.get(name):
            yield Change(name, Status.CHANGED if name in stored else Status.NEW, stored.get(name), entry)
    for name, entry in stored.items():
        if name not in now and is_gone(entry):
            yield Change(name, Status.STALE, entry, None)


def confirmed(found: Sequence[Change], again: Mapping[str, Entry]) -> list[Change]:
    """`again` is what a second run gave."""
    return [
        Change(each.name, Status.UNSTABLE, each.after, again[each.name])
        if each.after and each.after != again[each.name]
        else each
        for each in found
    ]
