"""Recorded requests, as the moves of a session."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from distil.shapes.moves import Idle, Move, Send
from distil.wire.api import Api, api_of
from distil.wire.errors import InputError
from distil.wire.exchange import Exchange
from distil.wire.http import Request, credential_of

_KEY = "sk-distil-dummy-1"
_CREDENTIALS = {Api.ANTHROPIC: {"x-api-key": _KEY}, Api.GEMINI: {"x-goog-api-key": _KEY}}
_HOP_BY_HOP = {"host", "content-length", "content-encoding", "transfer-encoding", "accept-encoding"}
_HOP_BY_HOP |= {"connection", "keep-alive", "upgrade", "expect"}


def by_api(name: str, exchanges: Iterable[Exchange]) -> dict[Api, list[Exchange]]:
    """The requests that ask a model for a reply, or for a compaction, in the order that they began."""
    found = defaultdict(list)
    for exchange in sorted(exchanges, key=lambda exchange: exchange.t):
        request = exchange.request
        if request.method == "POST" and (api := api_of(request.path.removesuffix("/compact"))):
            found[api].append(exchange)
    if not found:
        raise InputError(name, "it holds no request to any of the four APIs, so there is nothing to judge", 1)
    return found


def moves_of(api: Api, exchanges: list[Exchange]) -> Iterator[Move]:
    now = exchanges[0].t
    for exchange in exchanges:
        yield Idle(exchange.t - now)
        yield Send(_sendable(api, exchange.request), step=exchange.line)
        now = exchange.t


def _sendable(api: Api, request: Request) -> Request:
    headers = {name: value for name, value in request.headers.items() if name not in _HOP_BY_HOP}
    headers.setdefault("content-type", "application/json")
    if not credential_of(request):
        headers |= _CREDENTIALS.get(api, {"authorization": f"Bearer {_KEY}"})
    return replace(request, headers=headers)
