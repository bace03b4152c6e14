"""A request that is relayed as it came, and its reply."""

from collections.abc import Mapping

from distil.wire.http import Request


class Plain:
    def __init__(self, request: Request, added: Mapping[str, str] | None = None) -> None:
        """`added` are headers for the reply."""
        self.request: Request | None = request
        self.client_head: tuple[int, Mapping[str, str]] | None = None
        self._added = added or {}

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.client_head = (status, {**headers, **self._added})

    def feed(self, chunk: bytes) -> bytes:
        return chunk

    def end(self, now: float) -> bytes:
        self.request = None
        return b""

    def close(self, now: float) -> None:
        self.request = None
