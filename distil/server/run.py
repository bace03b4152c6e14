"""A relay on uvicorn."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from distil.server.relay import Relay

_IDLE_SECONDS = 24 * 3600
"""Longer than any client keeps a connection, so that none is closed just as it is used again."""
_DRAIN_SECONDS = 20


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
    server = uvicorn.Server(config)

    async def serve() -> None:
        await server.serve([listener])
        await asyncio.gather(*server.server_state.tasks, return_exceptions=True)
        await relay.close()

    def run() -> None:
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(serve())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
