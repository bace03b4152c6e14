"""One element of a request's history, as the client spelled it. Bytes seen before are hashed, not parsed."""

from hashlib import sha256

from msgspec import Struct

from distil.compressor import exact, splices
from distil.compressor.blocks import Block, Role, blocks_of, role_of
from distil.compressor.canonical import Mark, canonical
from distil.compressor.memory import Memory
from distil.wire.api import Api
from distil.wire.jsonspans import dumps


class Spelling(Struct, frozen=True):
    identity: bytes
    """Equal for canonically equal items."""
    bare: bytes
    """Equal for items whose bytes differ in their markers alone."""
    marks: tuple[Mark, ...]
    role: Role


class Item:
    __slots__ = ("_bare", "_blocks", "_value", "hidden", "raw", "spelling")

    def __init__(
        self, raw: bytes | memoryview, memory: Memory, key: bytes = b"", *, hidden: bool = False
    ) -> None:
        """`key` is the SHA-256 of `raw`, where the caller has it."""
        self.raw = raw
        self.hidden = hidden
        """Part of an expand round, which the client never saw."""
        self._value: exact.Object | None = None
        self._bare: bytes | None = None
        self._blocks: list[Block] | None = None
        key = key or sha256(raw).digest()
        self.spelling: Spelling = memory.get(key) or self._read(key, memory)

    @property
    def bare(self) -> bytes:
        """Its bytes without its markers."""
        if self._bare is None:
            self._bare = splices.without_marks(bytes(self.raw), self.spelling.marks)
        return self._bare

    @property
    def value(self) -> exact.Object:
        """Its canonical value."""
        return self._parse([]) if self._value is None else self._value

    def blocks(self, api: Api) -> list[Block]:
        if self._blocks is None:
            self._blocks = blocks_of(api, self.value)
        return self._blocks

    def _parse(self, marks: list[Mark]) -> exact.Object:
        value = canonical(exact.loads(self.raw), marks)
        self._value = value if isinstance(value, dict) else {"": value}
        return self._value

    def _read(self, key: bytes, memory: Memory) -> Spelling:
        marks: list[Mark] = []
        value = self._parse(marks)
        identity, role = exact.fingerprint(dumps(value)), role_of(value)
        bare = key
        if marks:
            self._bare = splices.without_marks(bytes(self.raw), marks)
            bare = sha256(self._bare).digest()
            # These are the bytes that it will have in the next request, when the marker has moved on.
            memory.put(bare, Spelling(identity, bare[:16], (), role))
        spelling = Spelling(identity, bare[:16], tuple(marks), role)
        memory.put(key, spelling)
        return spelling
