"""JSON values that keep the spelling of their numbers, since `1.10` and `1.1` are different prompts."""

import json
import math
from hashlib import sha256
from typing import Any

import msgspec

from distil.wire import jsonspans

Object = dict[str, Any]

_DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)


def loads(raw: bytes) -> Any:
    try:
        return _DECODER.decode(raw)
    except msgspec.DecodeError:
        return json.loads(raw.decode(), parse_float=msgspec.Raw)


def dumps(value: object, *, sort_keys: bool = False) -> bytes:
    try:
        return msgspec.json.encode(value, order="sorted" if sort_keys else None)
    except UnicodeEncodeError:
        return dumps_slowly(value, sort_keys=sort_keys)


def dumps_slowly(value: object, *, sort_keys: bool = False) -> bytes:
    """Also writes lone surrogates, and the infinity that Python reads `1e400` as."""
    if isinstance(value, dict):
        pairs = (
            b"%b:%b" % (jsonspans.dumps(str(key)), dumps_slowly(value[key], sort_keys=sort_keys))
            for key in (sorted(value) if sort_keys else value)
        )
        return b"{%b}" % b",".join(pairs)
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(dumps_slowly(each, sort_keys=sort_keys) for each in value)
    if isinstance(value, float) and math.isinf(value):
        return b"1e400" if value > 0 else b"-1e400"
    return jsonspans.dumps(value)


def fingerprint(data: bytes) -> bytes:
    return sha256(data).digest()[:16]


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def objects(value: object) -> list[Object]:
    """The objects in what should be a list of them."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def child(value: Object, *names: str) -> Object:
    """The object under the first of `names` that holds one; otherwise an empty one."""
    for name in names:
        if isinstance(found := value.get(name), dict):
            return found
    return {}


def string(value: Object, *names: str) -> str:
    """The text under the first of `names` that holds some; otherwise an empty one."""
    for name in names:
        if isinstance(found := value.get(name), str) and found:
            return found
    return ""
