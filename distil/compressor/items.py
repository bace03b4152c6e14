"""One element of a request's history, as the client spelled it. Bytes seen before are hashed, not parsed."""

from hashlib import sha256
from typing import NamedTuple

from distil.compressor import exact, splices
from distil.compressor.blocks import Block, Role, blocks_of, role_of
from distil.compressor.canonical import Mark, canonical
from distil.compressor.memory import Memory
from distil.wire.api import Api


class Spelling(NamedTuple):
    identity: bytes
    """Equal for canonically equal items."""
    bare: bytes
    """Equal for items whose bytes differ in their markers alone."""
    marks: tuple[Mark, ...]
    role: Role
    is_model: bool


class Item:
    __slots__ = ("_bare", "_value", "hidden", "raw", "spelling")

    def __init__(
        self, raw: bytes | memoryview, memory: Memory, key: bytes = b"", *, hidden: bool = False
    ) -> None:
        """`key` is the SHA-256 of `raw`, where the caller has it."""
        self.raw = raw
        self.hidden = hidden
        """Part of an expand round, which the client never saw."""
        self._value: exact.Object | None = None
        self._bare: bytes | None = None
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
        if self._value is None:
            self._parse([])
        assert self._value is not None
        return self._value

    def blocks(self, api: Api) -> list[Block]:
        return blocks_of(api, self.value)

    def _parse(self, marks: list[Mark]) -> None:
        value = canonical(exact.loads(bytes(self.raw)), marks)
        self._value = value if isinstance(value, dict) else {"": value}

    def _read(self, key: bytes, memory: Memory) -> Spelling:
        marks: list[Mark] = []
        self._parse(marks)
        self._bare = splices.without_marks(bytes(self.raw), marks)
        bare = exact.fingerprint(self._bare) if marks else key[:16]
        value = self.value
        role = role_of(value)
        spelling = Spelling(
            exact.fingerprint(exact.dumps(value)), bare, tuple(marks), role, role is Role.MODEL
        )
        memory.put(key, spelling)
        return spelling
