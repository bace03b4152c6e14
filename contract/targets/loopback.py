"""A small threaded HTTP/1.1 server on 127.0.0.1, which sends each chunk of a response as it is yielded."""

import os
import re
import socket
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import responses
from socketserver import BaseRequestHandler, TCPServer
from typing import Any

import h11

from distil.contract.targets.connection import Connection, header_map, headers_to_send, received_headers
from distil.support.errors import CannotJudge
from distil.wire.http import Hangup, Request, Response, json_response
from distil.wire.transport import ENCODINGS, TooLarge, inflate

Handler = Callable[[Request], Response]

HOST = "127.0.0.1"
BODY_LIMIT = 512 * 2**20
UNREADABLE = "cannot read the request body as its content-encoding says"

_LINGER_SECONDS = 2
_MOST_WAITING_THREADS = 3


def error_response(status: int, message: str) -> Response:
    return json_response({"error": {"message": message}}, status)


@contextmanager
def serve(
    handler: Handler,
    port: int = 0,
    *,
    limit: int = BODY_LIMIT,
    too_large: Handler = lambda _: error_response(413, "the request body is too large"),
) -> Iterator[int]:
    """Serve `handler`, one thread a connection, and yield the port.

    Bodies reach it decoded. A body past `limit` bytes, sent or inflated, is not kept: `too_large` answers,
    given the request with an empty body. A list or tuple of one chunk goes out with a content length.
    """
    try:
        server = _Server(port, handler, limit, too_large)
    except (OSError, OverflowError) as error:
        raise CannotJudge(f"cannot listen on {HOST}:{port}: {error}") from None
    owner = os.getpid()
    with server:
        server.add_thread()
        try:
            yield server.server_address[1]
        finally:
            if os.getpid() == owner:  # A forked child shares its parent's sockets.
                server.stop()


class _Server(TCPServer):
    """Each thread accepts a connection, answers it and waits for another, since starting one is slow."""

    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, port: int, handler: Handler, limit: int, too_large: Handler) -> None:
        super().__init__((HOST, port), _ConnectionHandler)
        self.handler, self.limit, self.too_large = handler, limit, too_large
        self._connections: set[socket.socket] = set()
        self._changed = threading.Condition()
        self._waiting = 0
        self._stopped = False

    def add_thread(self) -> None:
        self._waiting += 1
        threading.Thread(target=self._work, daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            for _ in range(self._waiting):
                socket.create_connection((HOST, self.server_address[1])).close()
            self._changed.wait_for(lambda: not self._waiting)
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _work(self) -> None:
        while True:
            connection, address = self._accept()
            try:
                if not self._stopped:
                    self.finish_request(connection, address)
            except Exception:  # noqa: BLE001 (it is printed, and other connections go on)
                self.handle_error(connection, address)
            with self._changed:
                self._connections.discard(connection)
                self.shutdown_request(connection)
                if self._stopped or self._waiting >= _MOST_WAITING_THREADS:
                    return
                self._waiting += 1

    def _accept(self) -> tuple[socket.socket, Any]:
        while True:
            with suppress(OSError):  # The client has gone, or we are out of descriptors for now.
                connection, address = self.socket.accept()
                break
        with self._changed:
            self._connections.add(connection)
            self._waiting -= 1
            self._changed.notify()
            if not (self._waiting or self._stopped):
                self.add_thread()
        return connection, address


class _ConnectionHandler(BaseRequestHandler):
    server: _Server

    def handle(self) -> None:
        self._connection = Connection(self.request, h11.SERVER)
        state = self._connection.state
        with suppress(ConnectionError):
            try:
                while isinstance(head := self._connection.receive(), h11.Request):
                    self._answer(head)
                    if state.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                        break
                    state.start_next_cycle()
            except h11.RemoteProtocolError as error:
                self._refuse(error_response(error.error_status_hint, "the request is not valid HTTP"))

    def _answer(self, head: h11.Request) -> None:
        headers = received_headers(head)
        encoding = headers.pop("content-encoding", "identity")
        # A proxy may join a base URL that ends in a slash to a path that starts with one.
        method, path = head.method.decode(), re.sub("^/+", "/", head.target.decode())
        try:
            body = _decoded(self._body(head), encoding, self.server.limit)
        except TooLarge:
            return self._refuse(self.server.too_large(Request(method, path, headers, b"")), method)
        except ValueError as error:
            return self._refuse(error_response(400, f"{UNREADABLE}: {error}"), method)
        try:
            response = self.server.handler(Request(method, path, headers, body))
        except Exception:
            self._refuse(error_response(500, "the server failed"), method)
            raise
        return self._send(response, method)

    def _body(self, head: h11.Request) -> bytes:
        room, pieces = self.server.limit, []
        if int(dict(head.headers).get(b"content-length", 0)) > room:
            raise TooLarge
        if self._connection.state.they_are_waiting_for_100_continue:
            self._connection.send(h11.InformationalResponse(status_code=100, headers=[], reason="Continue"))
        for piece in self._connection.body():
            if (room := room - len(piece)) < 0:
                raise TooLarge
            pieces.append(piece)
        return b"".join(pieces)

    def _refuse(self, response: Response, method: str = "") -> None:
        """Answer and hang up. Closing with input unread would reset the connection and lose the answer."""
        self._send(response, method, connection="close")
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_WR)
            self.request.settimeout(_LINGER_SECONDS)
            while self.request.recv(2**20):
                pass

    def _send(self, response: Response, method: str, **framing: str) -> None:
        chunks, send = response.chunks, self._connection.send
        try:
            if method == "HEAD" or response.status in (204, 304):
                send(_head(response, framing), h11.EndOfMessage())
            elif isinstance(chunks, Sequence) and len(chunks) <= 1:
                body = b"".join(chunks)
                framing["content-length"] = str(len(body))
                send(_head(response, framing), h11.Data(body), h11.EndOfMessage())
            else:
                send(_head(response, framing))
                for chunk in filter(None, chunks):
                    send(h11.Data(chunk))
                send(h11.EndOfMessage())
        except Hangup:
            if self._connection.state.their_http_version == b"1.0":
                # There a close is a body's usual end, so only a reset tells the peer of the break.
                self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.request.close()
            raise
        finally:
            if close := getattr(chunks, "close", None):
                close()


def _head(response: Response, framing: dict[str, str]) -> h11.Response:
    headers = headers_to_send(header_map(response.headers.items()) | framing)
    return h11.Response(
        status_code=response.status, headers=headers, reason=responses.get(response.status, "")
    )


def _decoded(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding.lower() == "identity" or not body:
        return body
    if encoding.lower() not in ENCODINGS:
        raise ValueError(f"content-encoding {encoding} is not supported")
    return inflate(body, limit)
