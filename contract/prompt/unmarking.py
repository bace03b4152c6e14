"""JSON as it was spelled on the wire, without its cache markers."""

import re

_NAMES = (b'"cache_control"', b'"prompt_cache_breakpoint"', b'"cachePoint"')
_VALUE = rb"\s*:\s*\{[^{}]*\}"
_MARKER = rb'(?:"(?:cache_control|prompt_cache_breakpoint)"%b|\{\s*"cachePoint"%b\s*\})' % (_VALUE, _VALUE)
_MARKER_AND_COMMA = re.compile(rb",\s*%b|%b\s*,\s*" % (_MARKER, _MARKER))


def unmarked(raw: bytes) -> bytes:
    if not (places := [at for at in map(raw.find, _NAMES) if at >= 0]):
        return raw
    # The pattern is slow, and a marker usually stands at the very end.
    start = max(0, raw.rfind(b",", 0, min(places)))
    return raw[:start] + _MARKER_AND_COMMA.sub(b"", raw[start:])
