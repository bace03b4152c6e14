"""Waiting for a signal in a process that has threads."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def catching(*numbers: int) -> Iterator[Callable[[], int]]:
    """Yields a function that waits for one of these signals.

    A handler would not do: if the signal lands on another thread, a main thread that is asleep never runs it.
    """
    inlet, outlet = socket.socketpair()
    inlet.setblocking(False)
    wakeup = signal.set_wakeup_fd(inlet.fileno())
    handlers = {number: signal.signal(number, lambda *_: None) for number in numbers}
    try:
        yield lambda: outlet.recv(1)[0]
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        inlet.close()
        outlet.close()
