"""What the reference compressor guarantees where no clause can look. A breach is raised."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from distil.compressor.calls import EXPAND
from distil.compressor.forms import handles
from distil.compressor.rebuild import original_results
from distil.compressor.store import Write
from distil.shapes.moves import DUMMY_KEY
from distil.wire.api import Api
from distil.wire.apis import history_field
from distil.wire.http import Clock, Request, Response, Target, Upstream
from distil.wire.jsonspans import dumps, loads

_NOT_RESTORED = re.compile(r"\s+|(?:\x1b|\\u001b)\[[0-9;]*m")
"""Spacing and terminal colours."""
_OUR_TOOL, _TOOLS = EXPAND.encode(), b'"tools"'
_KEYS = (DUMMY_KEY.encode(), b'"authorization":"dummy"')
"""The client's, and one that it gives to a tool."""
_LENGTH = "content-length"


def require_rebuilt(api: Api, sent: bytes, forwarded: bytes) -> None:
    """No clause can read our forms. Yet each that names no handle has to give its original back."""
    for original, rebuilt in zip(original_results(sent, api), original_results(forwarded, api), strict=True):
        if rebuilt == original or handles.named_in(rebuilt):
            continue
        if _NOT_RESTORED.sub("", rebuilt) != _NOT_RESTORED.sub("", original):
            raise LookupError("a result cannot be rebuilt from the request that was forwarded")


def require_mended(api: Api, sent: bytes, kept: bytes, compress: Callable[[bytes], bytes]) -> None:
    """A caller that keeps our output may trim away what its newest result refers to."""
    one, two = (len(original_results(_trimmed(api, sent, items), api)) for items in (1, 2))
    if one == two > 0:  # The last item holds the results, and the one before it their calls.
        require_rebuilt(api, _trimmed(api, sent, 2), compress(_trimmed(api, kept, 2)))


def _trimmed(api: Api, raw: bytes, items: int) -> bytes:
    """With its first item, and so many of its last."""
    body, field = loads(raw), history_field(api)
    return dumps(body | {field: body[field][:1] + body[field][1:][-items:]})


def require_no_needless_tool(sent: bytes, forwarded: bytes) -> None:
    """A request for a title, which has no tools, must not turn into a tool call."""
    if _TOOLS not in sent and _TOOLS in forwarded and not handles.named_in(forwarded.decode()):
        raise ValueError("the expand tool was added to a request with no tools and no stub")


def require_nothing_dropped(sent: bytes, forwarded: bytes) -> None:
    """Every stub names our tool."""
    if _OUR_TOOL in forwarded and forwarded.count(_OUR_TOOL) > sent.count(_OUR_TOOL):
        raise ValueError("a stub or the expand tool was added, though nothing may be dropped")


def require_no_key(writes: Iterable[Write]) -> None:
    if any(key in write.value for write in writes if write.value for key in _KEYS):
        raise ValueError("a credential was written to the store")


def with_lengths(target: Target, request: Request, upstream: Upstream, clock: Clock) -> Response:
    """Bodies state their lengths, as on a socket, and a length that is passed on has to be right."""

    def measured(forwarded: Request) -> Response:
        _require_length(forwarded.headers.get(_LENGTH), forwarded.body)
        response = upstream(forwarded)
        body = b"".join(response.chunks)
        return Response(response.status, {**response.headers, _LENGTH: str(len(body))}, [body])

    headers = {**request.headers, _LENGTH: str(len(request.body))}
    response = target.handle(replace(request, headers=headers), measured, clock)

    def chunks() -> Iterator[bytes]:
        yield (body := b"".join(response.chunks))
        _require_length(response.headers.get(_LENGTH), body)

    return replace(response, chunks=chunks())


def _require_length(stated: str | None, body: bytes) -> None:
    if stated not in (None, str(len(body))):
        raise ValueError("a body is not as long as its content-length says")
