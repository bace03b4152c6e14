"""One recorded request, with its answer where that is known."""

from dataclasses import dataclass

from distil.wire.http import Request


@dataclass(frozen=True, slots=True)
class Exchange:
    t: float
    """Seconds, from any origin."""
    request: Request
    status: int | None = None
    response: bytes | None = None
    line: int = 0
    """Where it stands in its file, from 1."""
