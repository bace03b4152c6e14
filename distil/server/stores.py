"""Opens the store that a user names."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from distil.compressor.store import SqliteStore, default_location

if TYPE_CHECKING:
    from distil.server.redis_store import RedisStore


def location_of(given: str | None, environ: Mapping[str, str]) -> str:
    return given or default_location(environ)


def is_url(location: str) -> bool:
    return "://" in location


def open_store(location: str, max_bytes: int = 1 << 30) -> "SqliteStore | RedisStore":
    """`location` is a file, or the URL of a Redis or Valkey server."""
    if not is_url(location):
        return SqliteStore(location, max_bytes=max_bytes)
    from distil.server.redis_store import RedisStore

    return RedisStore(location, max_bytes=max_bytes)
