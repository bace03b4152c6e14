"""Prefix replay: an item goes out with the bytes that it had before, and the client's current markers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from distil.compressor import exact, splices
from distil.compressor.canonical import Mark, Path
from distil.compressor.items import Item
from distil.compressor.records import Records

Blocked = dict[bytes, list[tuple[Path, str]]]
"""For each item, the strings in it that went out as a block, and that block's type."""

_HASH = 16
_VERBATIM = bytes(_HASH)


class Text(NamedTuple):
    path: Path
    form: str | None
    """None for the original."""
    original: Callable[[], str]


class Wire(NamedTuple):
    form: bytes | None
    """Without markers. None where it is the client's own bytes, which need not be kept in memory."""
    spelled: bytes
    """The hash of the client's bytes that it was made from."""

    def serves(self, item: Item) -> bool:
        return self.form is not None or self.spelled == item.spelling.bare


@dataclass(slots=True)
class Replay:
    records: Records
    enabled: bool
    blocked: Blocked = field(default_factory=dict)
    first_sent: list[bytes] = field(default_factory=list)
    """The records that this request created."""
    unblocked: bool = False
    """Whether a string became a block in this request."""

    def wire(self, key: bytes, item: Item, texts: Sequence[Text] = ()) -> Wire:
        stamps = [exact.fingerprint(exact.encode(t.form)) if t.form else _VERBATIM for t in texts]
        changed = {text.path: text.form for text in texts if text.form}
        record_key = b"w" + key + self.records.scope
        record = self.records.use(record_key) if self.enabled else None
        if record is None:
            form = splices.with_texts(item.bare, changed)
            if self.enabled:
                self.records.put(record_key, b"".join((item.spelling.bare, *stamps, form)))
                self.first_sent.append(record_key)
            return Wire(form if changed else None, item.spelling.bare)
        stale = {
            text.path: text.form or text.original()
            for n, (text, stamp) in enumerate(zip(texts, stamps, strict=True), 1)
            if record[n * _HASH : (n + 1) * _HASH] != stamp
        }
        form = splices.with_texts(record[(len(texts) + 1) * _HASH :], stale)
        as_client_has_it = record[:_HASH] == item.spelling.bare and not (changed or stale)
        return Wire(None if as_client_has_it else form, record[:_HASH])

    def dress(
        self,
        key: bytes,
        item: Item,
        wire: Wire,
        texts: Mapping[Path, str] | None = None,
        added: Sequence[Mark] = (),
    ) -> bytes | memoryview:
        """The bytes to send now, with `texts` in place of those in `wire` and `added` markers of our own."""
        marks = item.spelling.marks
        ours = texts or added or key in self.blocked
        if not (marks or ours):
            return wire.form or item.raw
        kept = [mark for mark in marks if not mark.is_null]
        if not ours and wire.form is None and len(kept) == len(marks):
            return item.raw
        form = splices.with_texts(wire.form or item.bare, texts or {})
        for path, block_type in self.blocked.get(key, ()):
            form = splices.as_block(form, path, block_type)
        for mark in (*kept, *added) if wire.spelled != item.spelling.bare else added:
            form = self._as_block(key, form, mark.path, mark.block_type)
        return splices.with_marks(form, (*kept, *added))

    def _as_block(self, key: bytes, form: bytes, path: Path, block_type: str) -> bytes:
        block = splices.as_block(form, path, block_type)
        if block is not form:
            self.blocked.setdefault(key, []).append((path, block_type))
            self.unblocked = True
        return block
