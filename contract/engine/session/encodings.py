"""Compressed bodies. A script's request is always plain, and its headers say how it travels on a socket."""

import gzip
from collections.abc import Callable
from dataclasses import replace

from distil.contract.history.turn import Received
from distil.contract.targets.loopback import UNREADABLE
from distil.wire.http import Request, Response
from distil.wire.routes import SSE
from distil.wire.transport import zstd

_HEADER = "content-encoding"
_ENCODERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": lambda body: gzip.compress(body, 1, mtime=0),
    "zstd": zstd.compress,
}
_SENT_UNASKED = ("zstd",)
"""Codex compresses so under a ChatGPT login. No client that we know sends gzip unless it is told to."""


def encoded(request: Request) -> Request:
    encode = _ENCODERS.get(request.headers.get(_HEADER, ""))
    return replace(request, body=encode(request.body)) if encode else request


def plain(request: Request) -> Request:
    if _HEADER not in request.headers:
        return request
    return replace(request, headers={name: each for name, each in request.headers.items() if name != _HEADER})


def may_decline(request: Request, answer: Received) -> str:
    """The request's encoding, if `answer` is a fair way to say that the target does not know it.

    415 is the status for that. Any error will do for an encoding that clients do not send unasked, but not
    the provider's own: then the target has sent on a body that no longer is what its header says.
    """
    encoding = request.headers.get(_HEADER, "")
    is_own_error = answer.status != 200 and UNREADABLE not in answer.error
    return encoding if answer.status == 415 or (is_own_error and encoding not in _SENT_UNASKED) else ""


def encoded_reply(request: Request, response: Response) -> Response:
    """In gzip, if `request` accepts that and it is no stream."""
    if "gzip" not in request.headers.get("accept-encoding", "") or SSE in response.headers["content-type"]:
        return response
    body = _ENCODERS["gzip"](b"".join(response.chunks))
    return Response(response.status, {**response.headers, _HEADER: "gzip"}, [body])
