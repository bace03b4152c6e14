"""A running target, with the clock that it lives by."""

import time
from collections.abc import Callable

from distil.contract.targets.subject import Impairable, Subject
from distil.shapes.script import Act
from distil.wire.http import Request, Response, Target, Upstream

_EPOCH = 1_800_000_000.0


class RunningTarget:
    def __init__(self, subject: Subject, start: Callable[[], Target] | None = None) -> None:
        self.subject = subject
        self._start = start or subject.start
        self.target = self._start()
        self.restarts = 0
        self.store_fault: Act | None = None
        self.is_bypassed = False
        self.clock_lag = 0.0
        """The seconds by which the target's clock is behind the provider's."""
        self.spare: Callable[[], RunningTarget] | None = None
        """Gives another proxy, which has seen nothing of the present session."""
        self._born = self._now = time.time() if subject.remote else _EPOCH

    @property
    def age(self) -> float:
        return self._now - self._born

    def clock(self) -> float:
        return self._now

    def handle(self, request: Request, upstream: Upstream) -> Response:
        if self.is_bypassed:
            return upstream(request)
        return self.target.handle(request, upstream, lambda: self._now - self.clock_lag)

    def tick(self, seconds: float) -> None:
        self._now += seconds

    def idle(self, seconds: float) -> None:
        """A gap that the target cannot see must not pass for the provider either."""
        if self.subject.sees_clock:
            self._now += seconds

    def restart(self) -> None:
        if self.store_fault and self.subject.remote:  # It need not be able to start on a failing disk.
            self.impair_store(None)
        self.target.restart()
        self.restarts += 1

    def lose_store(self) -> None:
        """To save a start, it changes places with its spare. That works once in a session."""
        if self.spare is None:
            self.replace()
        else:
            other, self.spare = self.spare(), None
            self.target, other.target = other.target, self.target

    def replace(self) -> None:
        lost, self.target = self.target, self._start()
        lost.close()
        self.store_fault = None

    def empty_store(self) -> bool:
        return isinstance(self.target, Impairable) and self.target.impair_store(Act.EMPTIED_STORE)

    def impair_store(self, fault: Act | None) -> bool:
        could = isinstance(self.target, Impairable) and self.target.impair_store(fault)
        self.store_fault = fault if could else self.store_fault
        return could

    def close(self) -> None:
        self.target.close()
