"""The provider that a proxy is pointed at. It hands each request to the `handle` call that caused it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from uuid import UUID

from distil.contract.targets.loopback import error_response
from distil.contract.targets.patience import Patience
from distil.shapes.replies import render, respond
from distil.shapes.reply import Reply, Text
from distil.wire.http import Hangup, Request, Response, Upstream, json_response
from distil.wire.jsonspans import loads
from distil.wire.routes import route_of
from distil.wire.usage import Usage

_SECONDS_TO_READ = 0.002
TAG_HEADER = "x-request-id"
"""Names each request. Most proxies pass it on, so a late upstream call is not put down to the next one."""

_TAG_PREFIX = "distil-"
_FINISH_SECONDS = 5


class BrokenReply(Response):
    """It begins as a success and fails halfway."""


@dataclass(eq=False)
class Call:
    """One client request on its way through the proxy."""

    request: Request
    upstream: Upstream
    tag: str
    open_replies: int = 0
    errors: int = 0
    """How many of the upstream's replies failed, after which the proxy may wait and try again."""
    skipped_seconds: int = 0
    """How much of that waiting was skipped, by moving the proxy's clock."""
    failure: Exception | None = None
    """What `upstream` raised, on the server's thread."""


class Mock:
    def __init__(self, added_headers: Mapping[str, str]) -> None:
        self.added_headers = added_headers
        self.wait_for_the_proxy: Callable[[], object] = lambda: time.sleep(_SECONDS_TO_READ)
        """Called at an empty chunk of a reply. It gives the proxy time to read what came before."""
        self._calls: list[Call] = []
        self._times_sent: Counter[bytes] = Counter()
        self._changed = threading.Condition()

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def begin(self, request: Request, upstream: Upstream) -> Call:
        digest = sha256(request.body).digest()[:12]
        with self._changed:
            self._times_sent[digest] += 1
            name = UUID(bytes=digest + self._times_sent[digest].to_bytes(4), version=4)
            call = Call(request, upstream, f"{_TAG_PREFIX}{name}")
            self._calls.append(call)
        return call

    def end(self, call: Call) -> None:
        with self._changed:
            self._calls.remove(call)

    def finish(self, call: Call) -> None:
        """Wait until the call's upstream replies have been read: a proxy may answer at their last event."""
        with self._changed:
            Patience(_FINISH_SECONDS).wait_for(partial(self._changed.wait_for, lambda: not call.open_replies))
        if call.failure:
            raise call.failure

    def __call__(self, request: Request) -> Response:
        with self._changed:
            if (call := self._cause(request)) is None:
                return harmless_answer(request)
            call.open_replies += 1
        try:
            response = call.upstream(replace(request, headers=self._own_headers(request, call)))
        except Exception as error:  # noqa: BLE001 (`finish` raises it on the caller's thread.)
            call.failure = error
            response = error_response(500, "the mock failed")
        call.errors += response.status >= 400 or isinstance(response, BrokenReply)
        if isinstance(response.chunks, list | tuple):
            self._close_reply(call)
            return response
        chunks = self._whole(self._paced(response.chunks), call)
        next(chunks)  # A generator cleans up on `close` only once it has begun.
        return replace(response, chunks=chunks)

    def _paced(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if chunk:
                yield chunk
            else:
                self.wait_for_the_proxy()

    def _cause(self, request: Request) -> Call | None:
        tag = request.headers.get(TAG_HEADER, "")
        for call in reversed(self._calls):
            if tag == call.tag or not tag.startswith(_TAG_PREFIX):
                is_poll = request.method in ("GET", "HEAD") and request.method != call.request.method
                return None if is_poll else call
        return None

    def _own_headers(self, request: Request, call: Call) -> dict[str, str]:
        """Without what the harness put in: tags and ports differ between runs, and --header holds secrets."""
        headers = dict(request.headers)
        headers.pop("host", None)
        for name, value in {TAG_HEADER: call.tag, **self.added_headers}.items():
            if headers.get(name) == value:
                del headers[name]
                if name in call.request.headers:
                    headers[name] = call.request.headers[name]
        return headers

    def _whole(self, chunks: Iterable[bytes], call: Call) -> Iterator[bytes]:
        """`chunks`, read to their end even if the proxy hangs up, so that nothing stays in flight."""
        rest, abandoned = iter(chunks), False
        try:
            with suppress(GeneratorExit):
                yield b""
                for chunk in rest:  # noqa: UP028 (`yield from` would close `rest`.)
                    yield chunk
            abandoned = True
            for _ in rest:
                pass
        except Hangup:
            if not abandoned:
                raise
        except Exception as error:  # noqa: BLE001 (`finish` raises it on the caller's thread.)
            call.failure = error
        finally:
            self._close_reply(call)

    def _close_reply(self, call: Call) -> None:
        with self._changed:
            call.open_replies -= 1
            self._changed.notify_all()


def harmless_answer(request: Request) -> Response:
    """A success that says nothing. An error could trip the proxy's retries or its circuit breaker."""
    route = route_of(request.path)
    if route is None or request.method != "POST":
        return json_response({"object": "list", "data": [], "models": [], "input_tokens": 1})
    try:
        body = dict(loads(request.body))
    except (ValueError, TypeError):
        return error_response(400, "the request body is not a JSON object")
    model = str(body.get("model") or route.model_in(request.path))
    serial = sha256(request.body).hexdigest()[:32]
    answer = render(route.api, Reply((Text("OK"),), serial), model, Usage(8, 0, 0, 0, 1))
    return respond(route.api, answer, streamed=route.is_streamed(request.path, body), route=route)
