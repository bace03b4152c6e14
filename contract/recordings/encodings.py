"""Bodies as HAR files and cassettes keep them: text, parsed, base64 or still compressed."""

import base64
import binascii
import zlib
from dataclasses import replace

from distil.wire.exchange import bytes_of, header_of
from distil.wire.exchange_log import MAX_LINE_BYTES
from distil.wire.http import Request

_TRANSPORT_HEADERS = {
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "host",
}


def plain(request: Request) -> Request:
    """Without the headers that describe the recorded connection rather than the decoded request."""
    headers = {name: value for name, value in request.headers.items() if name not in _TRANSPORT_HEADERS}
    return replace(request, headers=headers)


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except binascii.Error:
        raise ValueError("a body is not valid base64") from None


def decoded(body: object, headers: object) -> bytes | None:
    """The plain bytes, or None for a compression that we cannot undo.

    Recorders often undo the compression and keep its header, so the bytes decide.
    """
    raw = body if isinstance(body, bytes) else bytes_of(body)
    encoding = (header_of(headers, "content-encoding") or "identity").lower()
    if raw.startswith(b"\x1f\x8b") or (encoding == "deflate" and raw.startswith(b"\x78")):
        return _inflated(raw)
    readable = encoding == "identity" or raw.lstrip()[:5].startswith((b"{", b"[", b"data:", b"event", b":"))
    return raw if readable or not raw else None


def _inflated(raw: bytes) -> bytes:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either header, gzip or zlib.
    try:
        inflated = inflater.decompress(raw, MAX_LINE_BYTES)
    except zlib.error:
        raise ValueError("a compressed body is damaged") from None
    if not inflater.eof:
        raise ValueError(f"a compressed body is cut off, or over the limit of {MAX_LINE_BYTES >> 20} MiB")
    return inflated
