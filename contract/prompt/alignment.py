"""Which forwarded block stands for which of the client's, when a target may add, drop or rewrite any."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import compress
from operator import attrgetter, is_not

from distil.contract.prompt.model import Block, Kind, Prompt

_PLACE = attrgetter("kind", "role", "call_id", "seal")
_MOST_MATCHED = 128 * 128
"""Pairs of blocks. difflib takes cubic time where text repeats, so longer runs are split first."""


def align(sent: Prompt, forwarded: Prompt) -> list[int | None]:
    """Within one dialect's messages the result only rises, so a block that was moved counts as dropped."""
    if sent.keys[-1:] == forwarded.keys[-1:]:
        return list(range(len(sent.blocks)))
    head = _align_head(tuple(sent.blocks[: sent.head]), tuple(forwarded.blocks[: forwarded.head]))
    own, theirs = sent.blocks[sent.head :], forwarded.blocks[forwarded.head :]
    in_messages = _in_order if sent.api is forwarded.api else _across_dialects
    return head + in_messages(own, theirs, forwarded.head)


def common_prefix(one: Prompt, other: Prompt) -> int:
    """How many leading blocks the provider's cache takes for the same."""
    return common_keys(one.keys, other.keys)


def common_keys(one: Sequence[int], other: Sequence[int]) -> int:
    """Each key hashes the whole prefix up to its block, so a binary search finds where two differ."""
    return bisect_left(range(min(len(one), len(other))), True, key=lambda at: one[at] != other[at])


def common_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How many leading characters or bytes are the same."""
    return bisect_left(
        range(min(len(one), len(other))), True, key=lambda at: one[: at + 1] != other[: at + 1]
    )


def anchor(block: Block) -> Hashable:
    """What is likeliest to stay the same when a block is rewritten."""
    return block.kind, block.call_id or block.seal or block.text or block.signed_identity


def _across_dialects(sent: Sequence[Block], forwarded: Sequence[Block], offset: int) -> list[int | None]:
    """A translation may reorder a message, as by putting its calls before its text."""
    own, theirs = list(map(_in_any_dialect, sent)), list(map(_in_any_dialect, forwarded))
    found = _in_order(own, theirs, offset)
    if None not in found:
        return found
    free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    taken = set(found)
    for at, block in enumerate(theirs, offset):
        if at not in taken:
            free[anchor(block)].append(at)
    for index, block in enumerate(own):
        if found[index] is None and (places := free.get(anchor(block))):
            found[index] = places.popleft()
    return found


@lru_cache(maxsize=4096)
def _in_any_dialect(block: Block) -> Block:
    """Without what a translation may change: ids, seals, the spelling of arguments and the system role."""
    text = block.name if block.kind is Kind.CALL else block.text
    return Block(block.kind, "assistant" if block.role == "assistant" else "user", None, 0, 0, text)


@lru_cache(maxsize=16)
def _align_head(sent: Sequence[Block], forwarded: Sequence[Block]) -> list[int | None]:
    # By name, since sorting the tools is no fault.
    named = {(block.kind, block.name or block.text): at for at, block in enumerate(forwarded)}
    found = [named.get((block.kind, block.name or block.text)) for block in sent]
    free = sorted(set(range(len(forwarded))).difference(found))
    for index, block in enumerate(sent):
        if found[index] is None and not block.name:
            found[index] = at = next((at for at in free if forwarded[at].kind is block.kind), None)
            free = [each for each in free if each != at]
    return found


def _in_order(sent: Sequence[Block], forwarded: Sequence[Block], offset: int) -> list[int | None]:
    if len(sent) == len(forwarded) and _same_places(sent, forwarded):
        return list(range(offset, offset + len(sent)))
    found: list[int | None] = [None] * len(sent)
    for start, end, at, stop in _runs(list(map(anchor, sent)), list(map(anchor, forwarded))):
        for index in range(start, end):
            block = sent[index]
            match = next((each for each in range(at, stop) if _alike(block, forwarded[each])), None)
            if match is not None:
                found[index], at = offset + match, match + 1
    return found


def _runs(
    one: Sequence[Hashable], other: Sequence[Hashable], left: int = 0, right: int = 0
) -> Iterator[tuple[int, int, int, int]]:
    """The runs that stand for each other, as two spans counted from `left` and `right`."""
    if len(one) * len(other) <= _MOST_MATCHED:
        for _, start, end, at, stop in SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
            yield left + start, left + end, right + at, right + stop
    elif pins := _pins(one, other):
        start = at = 0
        for end, stop in pins:
            if start < end and at < stop:
                yield from _runs(one[start:end], other[at:stop], left + start, right + at)
            start, at = end + 1, stop + 1
            yield left + end, left + start, right + stop, right + at
        yield from _runs(one[start:], other[at:], left + start, right + at)
    else:
        yield left, left + len(one), right, right + len(other)


def _pins(one: Sequence[Hashable], other: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Pairs the anchors that occur once on each side. If there are none, pairs repeats in their order."""
    ours, theirs = _numbered(one), _numbered(other)
    pairs = [(index, theirs[key]) for key, index in ours.items() if key in theirs]
    unique = [pair for pair in pairs if (one[pair[0]], 2) not in ours and (one[pair[0]], 2) not in theirs]
    return _rising(unique or pairs)


def _numbered(anchors: Sequence[Hashable]) -> dict[tuple[Hashable, int], int]:
    seen, found = Counter[Hashable](), {}
    for index, each in enumerate(anchors):
        seen[each] += 1
        found[each, seen[each]] = index
    return found


def _rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence whose second members rise."""
    ends: list[int] = []
    lengths = []
    for _, at in pairs:
        lengths.append(length := bisect_left(ends, at))
        ends[length : length + 1] = [at]
    found: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(found) - 1:
            found.append(pair)
    return found[::-1]


def _same_places(sent: Sequence[Block], forwarded: Sequence[Block]) -> bool:
    changed = list(map(is_not, sent, forwarded))
    return list(map(_PLACE, compress(sent, changed))) == list(map(_PLACE, compress(forwarded, changed)))


def _alike(block: Block, form: Block) -> bool:
    other_call = block.kind in (Kind.CALL, Kind.RESULT) and block.call_id and block.call_id != form.call_id
    return block.kind is form.kind and block.role == form.role and not other_call
