"""Holds requests back while too many bytes are being served."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Budget:
    """Admits requests in order of arrival. One that is larger than the whole budget goes alone."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._held = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def holding(self, size: int) -> AsyncIterator[Callable[[int], None]]:
        """Yields a function that raises the share, for a body that turns out larger than it said."""

        def grow(to: int) -> None:
            nonlocal size
            self._held += max(0, to - size)
            size = max(size, to)

        async with self._queue:
            while self._held and self._held + size > self._size:
                self._freed.clear()
                await self._freed.wait()
            self._held += size
        try:
            yield grow
        finally:
            self._held -= size
            self._freed.set()
