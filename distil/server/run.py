"""A relay on uvicorn."""

import asyncio
import ctypes
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import uvicorn

from distil.server.relay import Relay

_IDLE_SECONDS = 24 * 3600
"""Longer than any client keeps a connection, so that none is closed just as it is used again."""
_DRAIN_SECONDS = 20
_HEAP = ((-8, 1), (-3, 4 << 20), (-1, 16 << 20))  # M_ARENA_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD


@contextmanager
def serving(relay: Relay, listener: socket.socket) -> Iterator[None]:
    """Serves in another thread. On the way out, replies that are under way get time to end."""
    config = uvicorn.Config(
        relay,
        interface="asgi3",
        http="h11",  # httptools is quicker, but bounds no header and loses the body of an h2c upgrade.
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.CRITICAL,  # Its lines quote paths, and paths can hold keys.
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    stop: Future[None] = Future()

    def run() -> None:
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(_serve(uvicorn.Server(config), listener, stop))
            runner.run(relay.close())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set_result(None)
        thread.join()


async def _serve(server: uvicorn.Server, listener: socket.socket, stop: Future[None]) -> None:
    running = asyncio.ensure_future(server.serve([listener]))
    await asyncio.wait([running, asyncio.wrap_future(stop)], return_when=asyncio.FIRST_COMPLETED)
    state, server.should_exit = server.server_state, True
    if server.started and not state.tasks:
        # With nothing under way, uvicorn's own shutdown would still sleep twice.
        for each in server.servers:
            each.close()
        for connection in list(state.connections):
            connection.shutdown()
        running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    await asyncio.gather(*state.tasks, return_exceptions=True)


def share_one_heap() -> None:
    """glibc gives each thread a heap that stays as large as at its busiest. Call it before any starts."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for parameter, value in _HEAP:
            mallopt(parameter, value)
