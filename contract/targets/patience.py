"""Time limits that tell a hung target from a paused or starved machine.

A limit on the wall clock runs out while a CI runner is frozen, and then accuses a healthy target. These wait
in short slices, and a slice that overran counts for no more than two, so only time spent awake is counted.
"""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

_SLICE = 0.01
_SECONDS_TO_CONNECT = 30
_T = TypeVar("_T")


class Patience:
    def __init__(self, seconds: float) -> None:
        self._left = seconds

    def wait_for(self, wait: Callable[[float], object]) -> bool:
        """Calls `wait`, which blocks for at most the seconds that it is given, until its result is true."""
        while True:
            began = time.monotonic()
            done = wait(_SLICE)
            self._left -= min(time.monotonic() - began, 2 * _SLICE)
            if done or self._left < 0:
                return bool(done)

    def poll(self, condition: Callable[[], bool]) -> bool:
        def look(seconds: float) -> bool:
            if not (holds := condition()):
                time.sleep(seconds / 2)
            return holds

        return self.wait_for(look)

    @property
    def is_over(self) -> bool:
        return self._left < 0


class PatientSocket(socket.socket):
    """A connection that raises TimeoutError once its waits have used up `patience`."""

    def __init__(
        self, address: tuple[str, int], patience: Patience, on_silence: Callable[[], None] = lambda: None
    ) -> None:
        """`on_silence` is called after each slice in which nothing moved."""
        super().__init__(fileno=socket.create_connection(address, _SECONDS_TO_CONNECT).detach())
        self.settimeout(_SLICE)
        self._patience, self._on_silence = patience, on_silence

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._patiently(super().recv, size, flags)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._patiently(self.send, rest, flags) :]

    def _patiently(self, operation: Callable[..., _T], *arguments: object) -> _T:
        results: list[_T] = []

        def attempt(_: float) -> bool:
            with suppress(TimeoutError):
                results.append(operation(*arguments))
            if not results:
                self._on_silence()
            return bool(results)

        if self._patience.is_over or not self._patience.wait_for(attempt):
            raise TimeoutError
        return results[0]
