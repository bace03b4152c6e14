"""JSON as it was spelled on the wire, without its cache markers."""

import re

_VALUE = rb"\s*:\s*\{[^{}]*\}"
_MARKER = rb'(?:"(?:cache_control|prompt_cache_breakpoint)"%b|\{\s*"cachePoint"%b\s*\})' % (_VALUE, _VALUE)
_MARKER_AND_COMMA = re.compile(rb",\s*%b|%b\s*,\s*" % (_MARKER, _MARKER))


def unmarked(raw: bytes) -> bytes:
    if b'"cache_control"' in raw or b'"prompt_cache_breakpoint"' in raw or b'"cachePoint"' in raw:
        return _MARKER_AND_COMMA.sub(b"", raw)
    return raw
