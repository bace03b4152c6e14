"""Writes the responses that extras prescribe: errors, and the rarer spellings of a reply."""

from collections.abc import Iterator

from distil.shapes.apis.extras import Given
from distil.wire import sse
from distil.wire.http import Response
from distil.wire.jsonspans import dumps

_THE_MODELS_OWN = "..."


def as_given(given: Given, usual: Response) -> Response:
    """`usual` is the response that the provider model would send."""
    headers, chunks = {**usual.headers, **given.headers}, list(usual.chunks)
    if given.body is not None:
        chunks = [given.body.encode() if isinstance(given.body, str) else dumps(given.body)]
    elif given.events or given.frame:
        chunks = list(_frames(given, sse.parse(b"".join(chunks))))
    return Response(given.status, headers, chunks)


def _frames(given: Given, usual: list[sse.Event]) -> Iterator[bytes]:
    def framed(name: str | None, data: bytes) -> bytes:
        if given.frame:
            return given.frame.encode() % {b"name": (name or "").encode(), b"data": data}
        return sse.frame(data, name)

    for event in given.events or (_THE_MODELS_OWN,):
        if event == _THE_MODELS_OWN:
            yield from (framed(name, data) for name, data, _ in usual if data)
        else:
            yield event.encode() if isinstance(event, str) else framed(event.get("type"), dumps(event))
