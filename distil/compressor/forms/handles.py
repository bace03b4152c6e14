"""Content-addressed handles, and the originals behind them."""

import re
from collections.abc import Callable
from hashlib import sha256

from distil.compressor import exact
from distil.compressor.calls import EXPAND
from distil.compressor.store import keys
from distil.compressor.store.records import Records

_DIGITS = 12
IN_STUB = re.compile(rf"handle=([0-9a-f]{{{_DIGITS},64}})")


def handle_for(data: bytes, records: Records) -> str:
    """A short hash, or the whole one where the short one already names another text."""
    whole = sha256(data).hexdigest()
    short = whole[:_DIGITS]
    return short if records.get(keys.original(short, records.credential)) in (None, data) else whole


def unchecked_handle_for(data: bytes) -> str:
    """For a form that drops nothing, whose original is not kept. It saves a trip to the store."""
    return sha256(data).hexdigest()[:_DIGITS]


def keep(data: bytes, handle: str, records: Records) -> None:
    records.first(keys.original(handle, records.credential), data)


def names(handle: str, data: bytes) -> bool:
    return len(handle) >= _DIGITS and sha256(data).hexdigest().startswith(handle)


def tidied(handle: str) -> str:
    """As a model may have copied it."""
    return handle.strip().lower().removeprefix("handle=")


def original(handle: str, records: Records) -> str | None:
    data = records.use(keys.original(tidied(handle), records.credential))
    return None if data is None else exact.decode(data)


def originals(handle: str, starting_with: Callable[[bytes], list[bytes]]) -> set[str]:
    """What a handle names under any credential. For the owner of the store, who can read it anyway."""
    return set(map(exact.decode, starting_with(keys.original(handle, b""))))


def named_in(text: str) -> list[str]:
    """The handles of the stubs in a text."""
    return IN_STUB.findall(text) if EXPAND in text else []


def recovery_note(handle: str) -> str:
    return f"[{EXPAND} handle={handle} returns the original]"
