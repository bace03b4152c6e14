"""What a relay must know of HTTP messages: which headers end at each hop, content encodings, and errors."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from distil.wire.http import Request
from distil.wire.jsonspans import dumps

RawHeaders = Iterable[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    {
        *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
        *("te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "host", "expect"),
    }
)
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 413: "request_too_large"}
ZLIB_ENCODINGS = ("gzip", "x-gzip", "deflate")


class Refusal(Exception):
    """An answer of our own. Its message quotes nothing from the request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def body(self) -> bytes:
        """One envelope that the clients of all four APIs can read."""
        kind = _ERROR_TYPES.get(self.status, "api_error" if self.status >= 500 else "invalid_request_error")
        error = {"type": kind, "code": self.status, "message": f"distil: {self}"}
        return dumps({"type": "error", "error": error})


def too_large(limit: int) -> Refusal:
    return Refusal(413, f"the request body is over the limit of {limit / 2**20:g} MiB, set by --max-body")


def header_map(pairs: RawHeaders) -> dict[str, str]:
    """Repeated headers are joined by commas; cookies, which hold commas, by line breaks."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in pairs:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        if name in headers:
            value = headers[name] + {"set-cookie": "\n", "cookie": "; "}.get(name, ", ") + value
        headers[name] = value
    return headers


def header_pairs(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [
        (name.encode("latin-1"), value)
        for name, values in headers.items()
        for value in values.encode("latin-1").split(b"\n")
    ]


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    dropped = _HOP_BY_HOP.union(name.strip() for name in headers.get("connection", "").lower().split(","))
    if "transfer-encoding" in headers:
        dropped |= {"content-length"}
    return {name: value for name, value in headers.items() if name not in dropped}


def decoded_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Those that still hold once the body is decoded."""
    return {k: v for k, v in headers.items() if k not in ("content-encoding", "content-length")}


def inflated(request: Request, limit: int) -> Request:
    """The request with its body decoded; the same one where it is not encoded or we cannot decode it."""
    if request.headers.get("content-encoding", "").lower() not in ZLIB_ENCODINGS:
        return request
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        body = inflater.decompress(request.body, limit + 1)
    except zlib.error:
        return request
    if len(body) > limit:
        raise too_large(limit)
    if not inflater.eof or inflater.unused_data:
        return request
    return replace(request, headers=decoded_headers(request.headers), body=body)
