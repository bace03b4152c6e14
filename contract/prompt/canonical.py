"""One spelling for all the JSON that a provider renders alike.

An envelope is the API's own structure: its key order, nulls, markers and `index` stamps mean nothing.
A payload is the user's data inside it, and stays exactly as it is.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Any

from distil.wire.jsonspans import dumps, loads

PAYLOADS = frozenset(
    {
        *("input", "input_schema", "input_examples", "output_schema", "arguments", "parameters", "schema"),
        *("args", "response", "parametersJsonSchema", "responseJsonSchema", "json"),
    }
)
DEEPEST = 200
UNREAD = frozenset({"cache_control", "prompt_cache_breakpoint", "index"})
_CONTAINERS = (dict, list)
_UNDERSCORED = re.compile(r"_([a-z])")


def parsed(raw: bytes) -> Any:
    """JSON that is shallow enough for anything to walk."""
    value = loads(raw)
    if raw.count(b"{") + raw.count(b"[") < DEEPEST:
        return value
    level = [value]
    for _ in range(DEEPEST):
        level = [
            inner
            for each in level
            if isinstance(each, _CONTAINERS)
            for inner in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return value
    raise ValueError(f"the JSON is nested more than {DEEPEST} deep")


def fingerprint(value: object, *, sort_keys: bool = False) -> int:
    """The same in every process, unlike the hash of a string."""
    return int.from_bytes(sha256(dumps(value, sort_keys=sort_keys)).digest()[:8]) >> 4


@lru_cache(maxsize=512)
def camel_case(key: str) -> str:
    return _UNDERSCORED.sub(lambda match: match[1].upper(), key)


def standard_base64(text: str) -> str:
    return text.replace("-", "+").replace("_", "/").replace("=", "")


class Envelope:
    """The canonical form of one value, and the markers and seals that were found in it."""

    __slots__ = ("_camel", "_markers", "form", "has_payload", "marks", "seals")

    def __init__(self, value: object, *markers: str, camel: bool = False) -> None:
        """`markers` are the names that a marker may have."""
        self._markers = markers
        self._camel = camel
        self.has_payload = False
        self.marks: list[Mapping[str, Any]] = []
        self.seals: list[str] = []
        self.form: Any = self._walk(value)

    def _walk(self, value: object) -> object:
        if isinstance(value, list):
            return [self._walk(each) for each in value]
        if not isinstance(value, dict):
            return value
        if self._camel:
            value = {camel_case(key): each for key, each in value.items()}
        form = {}
        for key in sorted(value):
            each = value[key]
            if each is None or key in UNREAD:
                continue
            if isinstance(each, str):
                if each and ("ignature" in key or "encrypted" in key):
                    each = standard_base64(each) if self._camel else each
                    self.seals.append(each)
            elif key in PAYLOADS:
                self.has_payload = True
            else:
                each = self._walk(each)
            form[key] = each
        for marker in self._markers:
            if value.get(marker) is not None:
                self.marks.append(an_object(value[marker], marker))
        return form


def essence(value: object) -> object:
    """An item less what a client may respell: markers, `index` stamps, nulls, and a string as one block.

    It keeps more than the provider reads, such as an item's id, because a target need not know that.
    """
    if isinstance(value, dict):
        return {
            key: each if key in PAYLOADS else essence(each)
            for key, each in value.items()
            if each is not None and key not in UNREAD
        }
    if not isinstance(value, list):
        return value
    match items := [essence(each) for each in value if not (isinstance(each, dict) and "cachePoint" in each)]:
        case [{"type": _, "text": text, **rest}] if not rest:
            return text
    return items


def an_object(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be an object")
    return value


def an_array(value: object, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{what} must be an array")
    return value


def string_at(holder: Mapping[str, Any], key: str, default: str | None = None) -> str:
    value = holder.get(key)
    if value is None:
        value = default
    if not isinstance(value, str):
        raise ValueError(f"`{key}` must be a string")
    return value


def without_unread(value: dict[str, Any]) -> dict[str, Any]:
    """A copy without the fields that the model is not shown, nulls included."""
    return {name: each for name, each in value.items() if each is not None and name not in UNREAD}
