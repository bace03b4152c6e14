"""The latest request of each branch of each conversation, found by what it holds, in bounded memory."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

from msgspec import Struct

from distil.contract.conversations.outline import Outline
from distil.support.memo import Memo

_T = TypeVar("_T")

_WHOLE_BYTES = 32 << 20
"""The requests that are kept in full, to quote from. Parsed, they weigh a few times this."""
_OUTLINE_BYTES = 96 << 20
_PER_BRANCH, _PER_BLOCK, _PER_PARSED_BLOCK = 2500, 80, 300
_PER_INDEX_KEY = 8
_MOST_CANDIDATES = 48


class Branch(Struct, Generic[_T], eq=False):
    outline: Outline
    tag: _T
    grown: bool = False
    """We saw its model turns being added, so they are not examples that came with the first prompt."""
    aside: bool = False
    """It is a side request: it shows another conversation's history, to get a title or a route."""
    asks_for_summary: bool = False
    successor: "tuple[_T, int, int] | None" = None
    """The request that rewrote it: its tag, the anchor of its last reply, and that of its last block."""
    index_keys: Sequence[Hashable] = ()


class Branches(Generic[_T]):
    def __init__(self) -> None:
        self._by_prefix: dict[int, Branch[_T]] = {}
        self._ends: set[int] = set()
        self._by_index_key: dict[Hashable, list[Branch[_T]]] = {}
        # A list and no bound method, since a reference cycle would keep a finished file's requests alive.
        evicted = self._evicted = list[Branch[_T]]()
        self._kept: Memo[Branch[_T], None] = Memo(_OUTLINE_BYTES, lambda branch, _: evicted.append(branch))
        self._whole: Memo[Branch[_T], Outline] = Memo(_WHOLE_BYTES, _drop_prompt)
        self.forgotten: _T | None = None
        """The tag of the last branch that had to make room."""

    def extended_by(self, keys: Sequence[int]) -> tuple[int, Branch[_T] | None]:
        """The length of the longest request that `keys` begins with, and the latest branch that does too."""
        count = next((count for count in range(len(keys), 0, -1) if keys[count - 1] in self._ends), 0)
        return count, self._by_prefix[keys[count - 1]] if count else None

    def candidates(self, new: Outline) -> list[Branch[_T]]:
        """Those that `new` may follow from, the likeliest first."""
        nearest = next(filter(None, map(self._by_prefix.get, reversed(new.keys))), None)
        marks = (new.answered_hash(), *_context_keys(new), *reversed(new.anchors[new.head :]))
        found = (branch for mark in marks for branch in reversed(self._by_index_key.get(mark, ())))
        return list(dict.fromkeys([*filter(None, [nearest]), *islice(found, _MOST_CANDIDATES)]))

    def add(self, branch: Branch[_T], size: int, replacing: Branch[_T] | None = None) -> None:
        """`replacing` is a branch that the new one begins with, so it need not be kept."""
        new = branch.outline
        self._by_prefix.update(dict.fromkeys(new.keys[max(0, new.head - 1) :], branch))
        self._ends.add(new.keys[-1])
        if replacing:
            self._remove(replacing)
        last = new.last_reply()
        latest = (new.anchors[at] for at in (last, new.last_reply(max(0, last)), len(new) - 1) if at >= 0)
        branch.index_keys = tuple({new.messages_hash(), *_context_keys(new), *latest})
        for mark in branch.index_keys:
            self._by_index_key[mark] = [*self._by_index_key.get(mark, ())[1 - _PER_INDEX_KEY :], branch]
        self._whole.put(branch, new, _PER_BRANCH + _PER_PARSED_BLOCK * len(new) + size)
        self._kept.put(branch, None, _PER_BRANCH + _PER_BLOCK * len(new))
        while self._evicted:
            oldest = self._evicted.pop(0)
            self._remove(oldest)
            self.forgotten = oldest.tag
            for key in oldest.outline.keys:
                if self._by_prefix.get(key) is oldest:
                    del self._by_prefix[key]
                    self._ends.discard(key)

    def _remove(self, branch: Branch[_T]) -> None:
        self._kept.discard(branch)
        self._whole.discard(branch)
        for mark in branch.index_keys:
            if others := [each for each in self._by_index_key.pop(mark, ()) if each is not branch]:
                self._by_index_key[mark] = others


def _drop_prompt(_: object, outline: Outline) -> None:
    outline.prompt = None


def _context_keys(outline: Outline) -> Iterator[Hashable]:
    """Index keys that need no message in common, to find a compacted history or a similar head."""
    if outline.thread:
        yield outline.thread
    if outline.head:
        yield outline.keys[0]
        yield outline.model, outline.tools, outline.head
