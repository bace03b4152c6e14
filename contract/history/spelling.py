"""Wire bytes, compared item by item with the markers left out."""

import json
import re
from collections.abc import Iterator
from itertools import compress, count, takewhile
from operator import is_not, or_
from weakref import WeakKeyDictionary

from msgspec import Struct

from distil.contract.history.links import Link
from distil.contract.prompt.canonical import essence, fingerprint
from distil.contract.prompt.model import Key, Prompt
from distil.contract.prompt.unmarking import unmarked
from distil.contract.results.codes import Term
from distil.support.memo import Memo

_SIGNS = {
    Term("index-stamps", "index stamps"): re.compile(rb'"index"\s*:\s*(\d+)'),
    Term("null-fields", "null fields"): re.compile(rb'(?<=":)\s*(null)'),
    Term("string-and-block", "string and block"): re.compile(rb'"type"'),
    Term("spacing-and-escapes", "spacing and escapes"): re.compile(rb'\\u|": '),
}
_FINGERPRINTS: Memo[bytes, int] = Memo(16 << 20)


class Pair(Struct, frozen=True):
    """One item that the client sent twice with the same meaning, as it was spelled each time."""

    at: int
    """Of its first block, in the old forwarded prompt."""
    sent: tuple[bytes, bytes]
    forwarded: tuple[bytes, bytes]
    client_respelled: bool

    @property
    def canonically_equal(self) -> bool:
        return _canonical(self.sent[0]) == _canonical(self.sent[1])

    @property
    def respelling(self) -> Term:
        """What the client changed. A target may replay one kind and not another."""
        before, after = map(unmarked, self.sent)
        differs = (
            name for name, pattern in _SIGNS.items() if pattern.findall(before) != pattern.findall(after)
        )
        return next(differs, Term("key-order", "key order"))

    @property
    def sent_with_marker(self) -> bool:
        return any(unmarked(raw) != raw for raw in self.sent)

    @property
    def target_respelled(self) -> bool:
        before, after = self.forwarded
        # A string has to become a block to take a marker.
        return _differ(before, after) and not _became_blocks(unmarked(before), unmarked(after))

    @property
    def marker_left(self) -> bool:
        """A block went back to being a string when the target's marker moved on."""
        before, after = self.forwarded
        return unmarked(before) != before and _became_blocks(unmarked(after), unmarked(before))


_PAIRS: WeakKeyDictionary[Link, list[Pair]] = WeakKeyDictionary()


def respelled_pairs(link: Link) -> list[Pair]:
    """Of the whole items that were re-sent and kept, those whose bytes differ on either side.

    They end where the client did more than respell: a target may take all from there on for new.
    """
    if link not in _PAIRS:
        _PAIRS[link] = list(
            takewhile(lambda pair: not pair.client_respelled or pair.canonically_equal, _pairs(link))
        )
    return _PAIRS[link]


def respelled_by_client(link: Link) -> list[Pair]:
    return [pair for pair in respelled_pairs(link) if pair.client_respelled]


def _pairs(link: Link) -> Iterator[Pair]:
    old, new = link.old, link.new
    sent_old, sent_new = _by_block(old.sent), _by_block(new.sent)
    out_old, out_new = _by_block(old.forwarded), _by_block(new.forwarded)
    limit = _whole_items(min(link.resent, link.kept), old.forwarded, new.forwarded)
    aligned, last = old.turn.aligned[: _whole_items(link.shared, old.sent, new.sent)], None
    forwarded_anew = set(compress(count(), map(is_not, out_old, out_new)))
    anew = map(or_, map(is_not, sent_old, sent_new), map(forwarded_anew.__contains__, aligned))
    for index in compress(count(), anew):
        if (at := aligned[index]) is None or at >= limit:
            continue
        if out_old[at] is not last:
            last = out_old[at]
            sent, forwarded = (sent_old[index], sent_new[index]), (out_old[at], out_new[at])
            yield Pair(at, sent, forwarded, _differ(*sent))


def _differ(before: bytes, after: bytes) -> bool:
    return before != after and unmarked(before) != unmarked(after)


def _canonical(raw: bytes) -> int:
    if known := _FINGERPRINTS.get(raw):
        return known
    # A tool's payload is compared exactly, so 1e-07 is no respelling of 1e-7.
    value = json.loads(raw, parse_float=lambda spelled: {"number": spelled})
    return _FINGERPRINTS.put(raw, fingerprint(essence(value), sort_keys=True), len(raw))


def _became_blocks(before: bytes, after: bytes) -> bool:
    return after.count(b'"type"') > before.count(b'"type"')


_BY_BLOCK = Key[list[bytes]]()


def _by_block(prompt: Prompt) -> list[bytes]:
    """For each block, the bytes of the item around it."""
    found = prompt.derived.get(_BY_BLOCK)
    if found is None:
        found = prompt.derived[_BY_BLOCK] = prompt.inherit(_BY_BLOCK)
        found += [prompt.spelling[field][item or 0] for field, item, _ in prompt.places[len(found) :]]
    return found


def _whole_items(blocks: int, *prompts: Prompt) -> int:
    """`blocks`, less those of an item that goes on past them."""
    while blocks and any(
        blocks < len(prompt.places) and prompt.places[blocks][:2] == prompt.places[blocks - 1][:2]
        for prompt in prompts
    ):
        blocks -= 1
    return blocks
