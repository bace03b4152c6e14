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
    __slots__ = ("_bare", "_blocks", "_value", "hidden", "lean", "raw", "spelling")

    def __init__(
        self,
        raw: bytes | memoryview,
        memory: Memory,
        key: bytes = b"",
        *,
        hidden: bool = False,
        lean: bool = False,
    ) -> None:
        """`key` is the SHA-256 of `raw`, where the caller has it."""
        self.raw = raw
        self.hidden = hidden
        """Part of an expand round, which the client never saw."""
        self.lean = lean
        """Part of a request so large that what is made from it is made again each time, and not kept."""
        self._value: exact.Object | None = None
        self._bare: bytes | None = None
        self._blocks: list[Block] | None = None
        key = key or sha256(raw).digest()
        self.spelling: Spelling = memory.get(key) or self._read(key, memory)

    @property
    def bare(self) -> bytes:
        """Its bytes without its markers."""
        bare = self._bare or splices.without_marks(bytes(self.raw), self.spelling.marks)
        self._bare = None if self.lean else bare
        return bare

    @property
    def value(self) -> exact.Object:
        """Its canonical value."""
        return self._parse([]) if self._value is None else self._value

    def blocks(self, api: Api) -> list[Block]:
        blocks = blocks_of(api, self.value) if self._blocks is None else self._blocks
        self._blocks = None if self.lean else blocks
        return blocks

    def _parse(self, marks: list[Mark]) -> exact.Object:
        parsed = canonical(exact.loads(self.raw), marks)
        value = parsed if isinstance(parsed, dict) else {"": parsed}
        self._value = None if self.lean else value
        return value

    def _read(self, key: bytes, memory: Memory) -> Spelling:
        marks: list[Mark] = []
        value = self._parse(marks)
        identity, role = exact.fingerprint(dumps(value)), role_of(value)
        del value
        bare = key
        if marks:
            unmarked = splices.without_marks(bytes(self.raw), marks)
            self._bare, bare = None if self.lean else unmarked, sha256(unmarked).digest()
            # These are the bytes that it will have in the next request, when the marker has moved on.
            memory.put(bare, Spelling(identity, bare[:16], (), role))
        spelling = Spelling(identity, bare[:16], tuple(marks), role)
        memory.put(key, spelling)
        return spelling
