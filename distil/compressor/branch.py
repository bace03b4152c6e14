"""What one request hands on to those that extend it. A fork inherits from the request that it forks from."""

import msgspec

from distil.compressor.history import History
from distil.compressor.records import Records
from distil.compressor.replay import Blocked


class Cut(msgspec.Struct):
    """The items from `start` up to `end` were dropped, by a request of `made_at` items."""

    start: int
    end: int
    made_at: int
    stub: list[bytes]
    handles: list[str]


class Branch(msgspec.Struct, omit_defaults=True):
    blocked: Blocked = {}
    frontier: tuple[int, int] | None = None
    """The item and block of the last marker, where the planner is on."""
    cut: Cut | None = None
    aged: list[bytes] = []
    """The results whose rewrite has been taken up."""


_DECODER = msgspec.msgpack.Decoder(Branch)


def inherited(history: History, records: Records) -> tuple[int, Branch]:
    """The length of the longest earlier request that this one extends, and its state."""
    for length in range(len(history.nodes), 0, -1):
        if record := records.get(b"b" + history.nodes[length - 1].key + records.scope):
            return length, _DECODER.decode(record)
    return 0, Branch()


def hand_on(branch: Branch, history: History, records: Records) -> None:
    records.put(b"b" + history.tip.key + records.scope, msgspec.msgpack.encode(branch))
