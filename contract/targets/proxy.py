"""A proxy in another process, as a target: our client on one side of it and our mock on the other."""

import socket
import threading
import time
import zlib
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace

import h11

from distil.contract.targets.connection import Connection, header_map, headers_to_send, received_headers
from distil.contract.targets.loopback import BODY_LIMIT, error_response
from distil.contract.targets.mock import TAG_HEADER, Call, Mock
from distil.contract.targets.patience import Patience, PatientSocket
from distil.support.errors import CannotJudge, TargetError, TargetHung
from distil.wire.api import USUAL_APIS, Api
from distil.wire.http import Clock, Hangup, Request, Response, Upstream
from distil.wire.routes import Platform, likely_route
from distil.wire.transport import EITHER_ZLIB_HEADER, HOP_BY_HOP, ZLIB_ENCODINGS

IDLE_GAP = 30
"""A step of the clock this long, in seconds, is a gap rather than a tick."""


@dataclass(frozen=True)
class ProxySettings:
    apis: frozenset[Api] = frozenset(USUAL_APIS)
    headers: Mapping[str, str] = field(default_factory=dict)
    """Added to each request. Names are in lower case."""
    prefixes: Mapping[Api, str] = field(default_factory=dict)
    models: Mapping[Api, str] = field(default_factory=dict)
    platform: Platform = Platform.DIRECT
    environment: Mapping[str, str] = field(default_factory=dict)
    templates: Mapping[str, str] = field(default_factory=dict)
    """The text of each file that a started proxy finds in its home folder, by the file's name."""
    ready: str | None = None
    """A path that answers 2xx once the proxy is ready. Without one, an open port is enough."""
    start_timeout: float = 60
    timeout: float = 30
    real_time: bool = False
    faketime: bool = True

    def pointing_at(self, upstream: str) -> "ProxySettings":
        """With the mock's address in the headers, for gateways that take their upstream from each request."""
        headers = {name: value.replace("{upstream}", upstream) for name, value in self.headers.items()}
        return replace(self, headers=headers)


class Proxy:
    """A proxy that is already running. `CommandProxy` adds what needs its process: health and the clock."""

    def __init__(self, settings: ProxySettings, mock: Mock, host: str, port: int) -> None:
        self.settings, self.mock, self.host, self.port = settings, mock, host, port
        self.timeout = settings.timeout
        self._last_request: tuple[float, float] | None = None
        self._timing = threading.Lock()
        self._skipped = 0.0
        """Seconds of back-off, which have passed for the proxy as if we had waited."""

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        self.check_alive()
        with self._timing:
            self._catch_up(clock())
        exchange = self._exchange(request, upstream)
        head = next(exchange)
        assert isinstance(head, Response)
        return Response(head.status, head.headers, (part for part in exchange if isinstance(part, bytes)))

    def restart(self) -> None:
        raise TargetError("a proxy given by --url cannot be restarted: use --cmd")

    def close(self) -> None:
        """It is not ours to stop."""

    def check_alive(self, wait: float = 0) -> None:
        """Raise if the process has ended, or does within `wait` seconds."""

    def failure(self, what: str) -> TargetError:
        return TargetError(f"the target at {self.host}:{self.port} {what}")

    def let_pass(self, seconds: float, *, is_gap: bool) -> None:
        if is_gap and self.settings.real_time:
            time.sleep(seconds)

    def skip_back_off(self, call: Call) -> None:
        """Called while `call` waits for a reply. Only a proxy whose clock we move can be hurried."""

    def is_ready(self, patience: Patience) -> bool:
        try:
            with PatientSocket((self.host, self.port), patience) as sock:
                if self.settings.ready is None:
                    return True
                reply = self._ask(Connection(sock, h11.CLIENT), "GET", self.settings.ready, {}, b"")
                return 200 <= reply.status_code < 300
        except (OSError, h11.RemoteProtocolError):
            return False

    def _catch_up(self, now: float) -> None:
        """Make the time since the last request at least as long for the proxy as it was on our clock."""
        if self._last_request:
            then, real_then = self._last_request
            owed = (now - then) - (time.monotonic() + self._skipped - real_then)
            is_gap = now - then >= IDLE_GAP
            # A gap in the middle of a reply would fire the proxy's read timeout, so it is left out for good.
            if owed > 0 and not (is_gap and self.mock.busy):
                self.let_pass(owed, is_gap=is_gap)
        self._last_request = now, time.monotonic() + self._skipped

    def _exchange(self, request: Request, upstream: Upstream) -> Iterator[Response | bytes]:
        """The response's head, then its chunks."""
        call = self.mock.begin(request, upstream)
        try:
            # A new connection each time: every step of the clock can fire the proxy's keep-alive timer.
            with self._connect(call) as sock:
                whole = yield from self._converse(Connection(sock, h11.CLIENT), call)
            self.mock.finish(call)
            if not whole:
                raise Hangup
        except TimeoutError:
            hung = self.failure(f"hung: no whole reply within {self.timeout:g} s (--timeout)")
            raise TargetHung(*hung.args) from None
        finally:
            self.mock.end(call)

    def _connect(self, call: Call) -> socket.socket:
        try:
            return PatientSocket(
                (self.host, self.port), Patience(self.timeout), lambda: self.skip_back_off(call)
            )
        except OSError as error:
            self.check_alive(wait=1)
            raise self.failure(f"takes no connections ({error})") from None

    def _ask(
        self, connection: Connection, method: str, path: str, headers: Mapping[str, str], body: bytes
    ) -> h11.Response:
        """Sends a request, and returns the head of the reply."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        usual = {"Host": f"{host}:{self.port}".removesuffix(":80"), "Accept-Encoding": "identity"}
        if body or method in ("POST", "PUT", "PATCH"):
            usual["Content-Length"] = str(len(body))
        headers = {**headers, **self.settings.headers}
        headers = {name: value for name, value in usual.items() if name.lower() not in headers} | headers
        try:
            head = h11.Request(method=method, target=path, headers=headers_to_send(headers))
            connection.send(head, h11.Data(body), h11.EndOfMessage())
        except h11.LocalProtocolError:  # Its message may quote a key.
            raise CannotJudge("a request cannot be sent: its path or a header is not valid HTTP") from None
        while isinstance(reply := connection.receive(), h11.InformationalResponse):
            pass
        assert isinstance(reply, h11.Response)
        return reply

    def _converse(self, connection: Connection, call: Call) -> Generator[Response | bytes, None, bool]:
        """Returns false if the connection broke before the end of the reply."""
        request, reply = call.request, None
        path = self.settings.prefixes.get(likely_route(request).api, "") + request.path
        own = header_map(pair for pair in request.headers.items() if pair[0] not in HOP_BY_HOP)
        try:
            reply = self._ask(connection, request.method, path, {TAG_HEADER: call.tag, **own}, request.body)
            headers, chunks = received_headers(reply), self._chunks(connection)
            if headers.pop("content-encoding", "").lower() in ZLIB_ENCODINGS:
                chunks = map(zlib.decompressobj(EITHER_ZLIB_HEADER).decompress, chunks)
            if not any(name in (b"content-length", b"transfer-encoding") for name, _ in reply.headers):
                headers["connection"] = "close"  # Such a body cannot show whether it is whole.
            yield Response(reply.status_code, headers, ())
            yield from chunks
        except (ConnectionError, h11.RemoteProtocolError, zlib.error):
            # From a live proxy this is its answer, for the judge to see.
            self.check_alive(wait=0.05)
            if reply is None:
                dropped = error_response(502, "the target closed the connection without a reply")
                yield dropped
                yield from dropped.chunks
            return False
        return True

    def _chunks(self, connection: Connection) -> Iterator[bytes]:
        size = 0
        for chunk in connection.body():
            if (size := size + len(chunk)) > BODY_LIMIT:
                raise TimeoutError
            yield chunk
