"""The reference compressor as an in-process target."""

from collections.abc import Callable, Iterator
from itertools import chain

from distil.compressor.pipeline import Pipeline
from distil.compressor.report import Report
from distil.compressor.settings import Settings
from distil.compressor.store import SqliteStore, Store
from distil.compressor.turn import Turn
from distil.wire.http import Clock, Request, Response, Upstream

_DEFAULTS = Settings()


class Reference:
    def __init__(
        self,
        settings: Settings = _DEFAULTS,
        store: Store | None = None,
        on_report: Callable[[Report], object] | None = None,
    ) -> None:
        """`on_report` is called as each reply ends."""
        self._store = store or SqliteStore()
        self._pipeline = Pipeline(settings, self._store)
        self._on_report = on_report

    @property
    def failures(self) -> int:
        """How many requests failed open."""
        return self._pipeline.failures

    @property
    def last_failure(self) -> Exception | None:
        return self._pipeline.last_failure

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        turn = Turn(self._pipeline, request, clock())
        chunks = self._drive(turn, upstream, clock)
        first = next(chunks)
        while turn.head is None:
            first = next(chunks)
        return Response(*turn.head, filter(None, chain([first], chunks)))

    def restart(self) -> None:
        self._pipeline.restart()

    def close(self) -> None:
        self._store.close()

    def _drive(self, turn: Turn, upstream: Upstream, clock: Clock) -> Iterator[bytes]:
        try:
            while turn.request:
                response = upstream(turn.request)
                turn.begin(response.status, response.headers)
                yield b""
                yield from map(turn.feed, response.chunks)
                yield turn.end(clock())
        finally:
            turn.close(clock())
            if self._on_report:
                self._on_report(turn.report)
        turn.rewrite(clock())
