"""Plays an application that keeps its compressor's output as its history.

Our client re-sends raw history. Here the part that the compressor has seen is swapped for what it returned.
"""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate
from typing import Any

from distil.contract.apis import openai
from distil.contract.apis.anthropic import blocks as anthropic
from distil.contract.prompt.canonical import essence
from distil.contract.targets.forms import spelled
from distil.support.memo import Memo
from distil.wire.api import Api
from distil.wire.apis import history_field
from distil.wire.http import Request
from distil.wire.jsonspans import Span, dumps, elements, loads, members, splice

_MARKERS = (anthropic.MARKER, openai.MARKER)
_BLOCK_LISTS = ("content", "parts", "output")
_REQUESTS_KEPT = 2048


@dataclass(frozen=True, slots=True)
class _Item:
    raw: bytes
    origin: int | None = None
    """The place in the client's history of the item that it stands for."""
    sent: bytes = b""
    """That item as the client last spelled it."""


class KeptHistory:
    def __init__(self) -> None:
        self._outputs: Memo[bytes, list[_Item]] = Memo(2 * _REQUESTS_KEPT)

    def through(self, compress: Callable[[bytes], bytes], api: Api, request: Request) -> bytes:
        """Puts in the output for the longest earlier request that this one extends, even after a fork."""
        body = request.body
        if (history := _history(api, body)) is None:
            return compress(body)
        span, sent = history
        root = api.encode()  # Not the credential: an application keeps its history when it gets a new token.
        keys = list(accumulate(sent, lambda key, raw: sha256(key + _identity(raw)).digest(), initial=root))
        # A proper prefix, so that a retry is given what the first attempt was.
        seen = next((n for n in reversed(range(1, len(sent))) if self._outputs.get(keys[n]) is not None), 0)
        items = [_refreshed(item, sent) for item in self._outputs.get(keys[seen]) or ()]
        items += (_Item(raw, place, raw) for place, raw in enumerate(sent[seen:], seen))
        array = b"[%b]" % b",".join(item.raw for item in items)
        forwarded = compress(splice(body, [(span, array)]))
        # The client's own body comes back where the callable could not be given it.
        if forwarded is not body and (output := _history(api, forwarded)):
            self._outputs.put(keys[-1], _traced(output[1], items))
        return forwarded


def _history(api: Api, body: bytes) -> tuple[Span, list[bytes]] | None:
    try:
        span = members(body)[history_field(api)]
        return span, [body[start:end] for start, end in elements(body, span)]
    except (ValueError, KeyError):
        return None


def _traced(output: list[bytes], given: list[_Item]) -> list[_Item]:
    """The output's items, each with the origin of the input that it most likely came from."""
    items = [_Item(raw) for raw in output]
    before, after = [_identity(item.raw) for item in given], [_identity(raw) for raw in output]
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        # From the end, because compressors drop or merge the oldest.
        for old, new in zip(reversed(given[start:end]), reversed(range(new_start, new_end)), strict=False):
            items[new] = old if old.raw == output[new] else _Item(output[new], old.origin, old.sent)
    return items


def _refreshed(item: _Item, sent: list[bytes]) -> _Item:
    """`item` with the client's current markers. Stale ones would pile up and be blamed on the target."""
    if item.origin is None or (current := sent[item.origin]) == item.sent:
        return item
    if _identity(item.raw) == _identity(current):
        return _Item(current, item.origin, current)
    kept = loads(item.raw)
    _move_markers(kept, loads(item.sent), remove=True)
    _move_markers(kept, loads(current), remove=False)
    return _Item(spelled(kept), item.origin, current)


def _move_markers(kept: Any, source: Any, *, remove: bool) -> None:
    """Set, or remove, each of `source`'s markers at the nearest place in `kept`."""
    if not (isinstance(kept, dict) and isinstance(source, dict)):
        return
    for marker in filter(source.get, _MARKERS):
        if remove:
            kept.pop(marker, None)
        else:
            kept[marker] = source[marker]
    for name in _BLOCK_LISTS:
        if not (kept.get(name) and isinstance(blocks := source.get(name), list) and _marked(blocks)):
            continue
        if isinstance(kept[name], str) and not remove:
            kind = next((block["type"] for block in blocks if {"type", "text"} <= block.keys()), "text")
            kept[name] = [{"type": kind, "text": kept[name]}]
        if isinstance(kept[name], list):
            for place, block in enumerate(blocks):
                _move_markers(kept[name][min(place, len(kept[name]) - 1)], block, remove=remove)


def _marked(blocks: Any) -> bool:
    return isinstance(blocks, list) and any(
        any(map(block.get, _MARKERS)) or any(_marked(block.get(name)) for name in _BLOCK_LISTS)
        for block in blocks
        if isinstance(block, dict)
    )


@lru_cache(maxsize=4096)
def _identity(raw: bytes) -> bytes:
    """The same for every way in which a client respells one item."""
    return sha256(dumps(essence(loads(raw)), sort_keys=True)).digest()
