"""Prefix replay: an item goes out with the bytes that it had before, and the client's current markers.

Spellings are kept by credential, wherever a conversation's other records are. No signature covers them.
"""

from collections.abc import Callable, Mapping, Sequence

import msgspec
from msgspec import Struct

from distil.compressor import exact
from distil.compressor.apis.canonical import Mark, Path
from distil.compressor.request import splices
from distil.compressor.request.history import Slot
from distil.compressor.request.items import Item, Wire
from distil.compressor.store import keys
from distil.compressor.store.records import Records
from distil.wire.secrets import gives_tool_credentials

_BLOCKS = msgspec.msgpack.Decoder(dict[bytes, list[tuple[Path, str]]])
_HASH = 16
_VERBATIM = bytes(_HASH)


class Replay(Struct):
    records: Records
    enabled: bool
    first_sent: list[bytes] = []
    """The records that this request created."""

    def prefetch(self, items: list[bytes]) -> None:
        if self.enabled:
            self.records.prefetch(map(self._key_of, items))

    def recalled(self, key: bytes, item: Item) -> Wire | None:
        """The wire kept in memory under `key`, unless it stood for client's bytes that have since changed."""
        if not self.enabled:
            return None
        wire: Wire | None = self.records.recall(self._key_of(key))
        return wire if wire and (wire.form or wire.spelled == item.spelling.bare) else None

    def remembered(self, key: bytes, wire: Wire) -> Wire:
        self.records.remember(self._key_of(key), wire, len(wire.form or b""))
        return wire

    def _key_of(self, item: bytes) -> bytes:
        return keys.sent_bytes(item, self.records.credential)

    def wire(self, key: bytes, item: Item, texts: Sequence[tuple[Slot, Callable[[], str]]] = ()) -> Wire:
        """The item as it was first sent, with the present forms of its `texts`, each a slot and its original.

        Its record is a hash of the client's bytes, a hash of each text's form, and then the bytes sent.
        """
        changed = {slot.path: slot.text for slot, _ in texts if slot.handle and slot.text}
        forms = [changed.get(slot.path) for slot, _ in texts]
        stamps = [exact.fingerprint(exact.encode(form)) if form else _VERBATIM for form in forms]
        record_key = self._key_of(key)
        record = self.records.use(record_key) if self.enabled else None
        if record is None:
            form = splices.with_texts(item.bare, changed)
            if self.enabled and not gives_tool_credentials(form):
                record = b"".join((item.spelling.bare, *stamps, form))
                self.records.put(record_key, record)
                self.first_sent.append(record_key)
            return Wire(form if changed else None, item.spelling.bare)
        stale = {
            slot.path: changed.get(slot.path) or original()
            for n, ((slot, original), stamp) in enumerate(zip(texts, stamps, strict=True), 1)
            if record[n * _HASH : (n + 1) * _HASH] != stamp
        }
        form = splices.with_texts(record[(len(texts) + 1) * _HASH :], stale)
        as_client_has_it = record[:_HASH] == item.spelling.bare and not (changed or stale)
        return Wire(None if as_client_has_it else form, record[:_HASH])


class MarkerWriter:
    """Puts markers on the items of one conversation, or on one system text.

    A string that had to become a block to carry a marker stays one, so the store is asked on every request.
    """

    def __init__(self, group: bytes, replay: Replay) -> None:
        self.made_block = False
        self._records = replay.records
        self._key = keys.strings_made_blocks(group, self._records.credential)
        record = self._records.use(self._key) if replay.enabled else None
        self._blocks = _BLOCKS.decode(record) if record else {}

    def with_markers(
        self,
        key: bytes,
        item: Item,
        wire: Wire,
        texts: Mapping[Path, str] | None = None,
        added: Sequence[Mark] = (),
    ) -> bytes | memoryview:
        """The bytes to send now, with `texts` in place of those in `wire` and `added` markers of our own."""
        marks = item.spelling.marks
        ours = texts or added or key in self._blocks
        if not (marks or ours):
            return wire.form or item.raw
        kept = [mark for mark in marks if not mark.is_null]
        if not ours and wire.form is None and len(kept) == len(marks):
            return item.raw
        form = splices.with_texts(wire.form or item.bare, texts or {})
        for path, block_type in self._blocks.get(key, ()):
            form = splices.as_block(form, path, block_type)
        for mark in (*kept, *added) if wire.spelled != item.spelling.bare else added:
            block = splices.as_block(form, mark.path, mark.block_type)
            if block is not form:
                form, self.made_block = block, True
                self._blocks.setdefault(key, []).append((mark.path, mark.block_type))
                self._records.put(self._key, msgspec.msgpack.encode(self._blocks))
        return splices.with_marks(form, (*kept, *added))
