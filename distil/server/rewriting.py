"""The aged-step rewriter's way to its model, and the thread that waits for it."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from distil.wire.http import Request, Response, Upstream

_TIMEOUT_SECONDS = 120
_MOST_WAITING = 16


def endpoint(url: str, key: str) -> Upstream:
    """An OpenAI-compatible endpoint, with a key of its own: no client's key goes there."""
    import httpx2

    from distil.server.upstream import transport_options

    client = httpx2.Client(timeout=_TIMEOUT_SECONDS, trust_env=False, **transport_options(httpx2.URL(url)))

    def send(request: Request) -> Response:
        # A base URL with a path of its own already holds its version.
        path = request.path.removeprefix("/v1") if httpx2.URL(url).path.strip("/") else request.path
        headers = {**request.headers, **({"authorization": f"Bearer {key}"} if key else {})}
        answer = client.post(url.rstrip("/") + path, headers=headers, content=request.body)
        return Response(answer.status_code, answer.headers, (answer.content,))

    return send


class Background:
    """Work that nothing waits for, not even the end of the process. What does not fit is dropped."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[Callable[[], None]] = queue.Queue(_MOST_WAITING)
        threading.Thread(target=self._work, daemon=True).start()

    def offer(self, job: Callable[[], None]) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(job)

    def _work(self) -> None:
        while True:
            self._waiting.get()()
