"""JSON by byte span, so that one value can be read or replaced and the rest left as it was spelled.

Every function raises ValueError on malformed JSON, and accepts the lone surrogates that Node clients send.
"""

import json
import re
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, TypeVar

import msgspec

Span = tuple[int, int]
_T = TypeVar("_T")

_ANY = msgspec.json.Decoder()
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_AS_GIVEN = msgspec.json.Encoder().encode
_SORTED = msgspec.json.Encoder(order="sorted").encode
_PACKED = msgspec.msgpack.Encoder().encode
_FLOAT_TAG = 0xCB
_PACKED_INFINITY = re.compile(rb"\xcb[\x7f\xff]\xf0\x00{6}")
_BEFORE_ELEMENT = re.compile(rb"\s*[\[,]\s*")
_BEFORE_MEMBER = re.compile(rb'\s*[{,]\s*("[^"\\]*+(?:\\.[^"\\]*+)*+")\s*+:\s*+')
_OBJECT_END = re.compile(rb"\s*+(?:\{\s*+)?\}\s*+")
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD](?=[89a-fA-F])")
_SLICE = 1 << 20
_TOO_DEEP = "the JSON is nested too deeply"


def loads(raw: bytes) -> Any:
    try:
        try:
            return _ANY.decode(raw)
        except msgspec.DecodeError:
            # Only the standard library reads lone surrogates and numbers such as 1e400.
            return json.loads(raw.decode(), parse_constant=_refuse_constant)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def dumps(value: object, *, sort_keys: bool = False) -> bytes:
    """Compact UTF-8, with lone surrogates escaped, and 1e400 for the infinity that Python reads it as."""
    try:
        spelled = _SORTED(value) if sort_keys else _AS_GIVEN(value)
        if isinstance(value, str) or b"null" not in spelled or not _holds_infinity(value):
            return spelled
    except (UnicodeEncodeError, OverflowError):
        pass
    return _piece_by_piece(value, sort_keys)


def members(raw: bytes, span: Span | None = None) -> dict[str, Span]:
    """Where each value of the object at `span` lies in `raw`. A repeated key is a ValueError."""
    cursor, end = span or (0, len(raw))
    found = {}
    for key, value in _skim(_OBJECT, raw, cursor, end).items():
        gap = _BEFORE_MEMBER.match(raw, cursor, end)
        if gap is None:
            break
        if not key.isascii() or "\\" in key:  # It may hold the stand-in for a surrogate.
            key = loads(gap[1])
        start = gap.end()
        cursor = start + len(value)
        found[key] = (start, cursor)
    else:
        if _OBJECT_END.fullmatch(raw, cursor, end):
            return found
    raise ValueError("a JSON object repeats a key")


def elements(raw: bytes, span: Span | None = None) -> list[Span]:
    """Where each element of the array at `span` lies in `raw`."""
    cursor, end = span or (0, len(raw))
    found = []
    for value in _skim(_ARRAY, raw, cursor, end):
        gap = _BEFORE_ELEMENT.match(raw, cursor, end)
        assert gap is not None
        start = gap.end()
        cursor = start + len(value)
        found.append((start, cursor))
    return found


def splice(raw: bytes, edits: Iterable[tuple[Span, bytes]]) -> bytes:
    """`raw` with each span replaced. The spans must not overlap."""
    view = memoryview(raw)
    pieces: list[bytes | memoryview] = []
    cursor = 0
    for (start, end), replacement in sorted(edits, key=itemgetter(0)):
        pieces += (view[cursor:start], replacement)
        cursor = end
    return b"".join([*pieces, view[cursor:]]) if pieces else raw


def _holds_infinity(value: object) -> bool:
    """msgspec writes it as null in JSON, but keeps it in MessagePack, which is far quicker than a walk."""
    packed = _PACKED(value)
    first = packed.find(_FLOAT_TAG)
    return first >= 0 and _PACKED_INFINITY.search(packed, first, packed.rfind(_FLOAT_TAG) + 9) is not None


def _piece_by_piece(value: object, sort_keys: bool) -> bytes:
    """Only the strings that need it go to the standard library, which spells numbers another way."""
    if isinstance(value, dict):
        keys = sorted(value) if sort_keys else value
        return b"{%b}" % b",".join(dumps(str(k)) + b":" + dumps(value[k], sort_keys=sort_keys) for k in keys)
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(dumps(element, sort_keys=sort_keys) for element in value)
    if isinstance(value, float):
        return b"1e400" if value > 0 else b"-1e400"
    if isinstance(value, str):
        # In slices, because one emoji makes every copy of a text take four bytes a character.
        slices = (
            json.dumps(value[at : at + _SLICE], ensure_ascii=False) for at in range(0, len(value), _SLICE)
        )
        return b"".join((b'"', *(each[1:-1].encode("utf-8", "backslashreplace") for each in slices), b'"'))
    return dumps(msgspec.to_builtins(value), sort_keys=sort_keys)


def _skim(decoder: msgspec.json.Decoder[_T], raw: bytes, start: int, end: int) -> _T:
    try:
        try:
            return decoder.decode(memoryview(raw)[start:end])
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # msgspec refuses lone surrogates. Only lengths are wanted, so a stand-in as long will do.
            return decoder.decode(_SURROGATE_ESCAPE.sub(rb"\\u0", raw[start:end]))
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
