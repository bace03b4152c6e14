"""One element of a request's history, as the client spelled it. Bytes seen before are hashed, not parsed."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from msgspec import Struct

from distil.compressor import exact
from distil.compressor.apis.blocks import Block, Role, role_of
from distil.compressor.apis.canonical import Mark, canonical, gist_of
from distil.compressor.apis.protocol import Dialect
from distil.compressor.request import splices
from distil.compressor.store.records import ENTRY_BYTES
from distil.support.memo import Memo

LEAN_FROM = 8 << 20


class Spelling(Struct, frozen=True):
    identity: bytes
    """Equal for canonically equal items."""
    gist: bytes
    """Also equal for items that cannot stand in for each other, but that a provider may read alike."""
    bare: bytes
    """Equal for items whose bytes differ in their markers alone."""
    marks: tuple[Mark, ...]
    role: Role
    is_model: bool
    """Part of the model's turn, or a reference to such a part."""
    seal: bytes
    """The hash of its first thinking block's signature. Empty where it has none."""


class Wire(Struct, frozen=True):
    """The bytes that an item goes out with."""

    form: bytes | None
    """Without markers. None where it is the client's own bytes, which need not be kept in memory."""
    spelled: bytes
    """The hash of the client's bytes that it was made from."""


class Item(Struct, eq=False):
    raw: bytes | memoryview
    spelling: Spelling
    lean: bool = False
    """Part of a request so large that what is made from it is made again each time, and not kept."""
    hidden: bool = False
    """Part of an expand round, which the client never saw."""
    _value: exact.Object | None = None
    _bare: bytes | None = None
    _blocks: list[Block] | None = None

    @property
    def bare(self) -> bytes:
        """Its bytes without its markers."""
        return self._bare or splices.without_marks(bytes(self.raw), self.spelling.marks)

    @property
    def value(self) -> exact.Object:
        """Its canonical value."""
        value = _parsed(self.raw, []) if self._value is None else self._value
        self._value = None if self.lean else value
        return value

    def blocks(self, dialect: Dialect) -> list[Block]:
        blocks = list(dialect.blocks_of(self.value)) if self._blocks is None else self._blocks
        self._blocks = None if self.lean else blocks
        return blocks


def items_of(
    raws: Iterable[bytes | memoryview], hashes: Sequence[bytes], memory: Memo[bytes, Any], *, lean: bool
) -> list[Item]:
    """`hashes` are the SHA-256 of `raws`."""
    memory.touch(hashes)
    peek = memory.peek
    return [
        Item(raw, known, lean) if (known := peek(key)) else _read(raw, key, memory, lean)
        for raw, key in zip(raws, hashes, strict=True)
    ]


def item_of(raw: bytes, memory: Memo[bytes, Any]) -> Item:
    return items_of([raw], [sha256(raw).digest()], memory, lean=len(raw) > LEAN_FROM)[0]


def seal_of(signature: str) -> bytes:
    return exact.fingerprint(exact.encode(signature)) if signature else b""


def _read(raw: bytes | memoryview, key: bytes, memory: Memo[bytes, Any], lean: bool) -> Item:
    marks: list[Mark] = []
    value = _parsed(raw, marks)
    identity, role = exact.fingerprint(exact.dumps(value)), role_of(value)
    gist = gist_of(value) or identity
    is_model, kept = role is Role.MODEL or value.get("type") == "item_reference", None if lean else value
    thoughts = (
        b for b in exact.objects(value.get("content")) if exact.string(b, "type").endswith("thinking")
    )
    seal = seal_of(exact.string(next(thoughts, {}), "signature", "data")) if is_model else b""
    del thoughts
    del value
    unmarked, bare = None, key
    if marks:
        unmarked = splices.without_marks(bytes(raw), marks)
        bare = sha256(unmarked).digest()
        # These are the bytes that it will have in the next request, when the marker has moved on.
        memory.put(bare, Spelling(identity, gist, bare[:16], (), role, is_model, seal), ENTRY_BYTES)
    spelling = Spelling(identity, gist, bare[:16], tuple(marks), role, is_model, seal)
    memory.put(key, spelling, ENTRY_BYTES)
    return Item(raw, spelling, lean, False, kept, None if lean else unmarked)


def _parsed(raw: bytes | memoryview, marks: list[Mark]) -> exact.Object:
    parsed = canonical(exact.loads(raw), marks)
    return parsed if isinstance(parsed, dict) else {"": parsed}
