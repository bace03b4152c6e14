"""The reference compressor as an in-process target."""

from collections.abc import Iterator

from distil.compressor.pipeline import Pipeline
from distil.compressor.settings import DEFAULTS, Settings
from distil.compressor.store import SqliteStore, Store
from distil.compressor.turn import Turn
from distil.wire.http import Clock, Request, Response, Upstream


class Reference:
    def __init__(self, settings: Settings = DEFAULTS, store: Store | None = None) -> None:
        self._store = store or SqliteStore()
        self._pipeline = Pipeline(settings, self._store)

    @property
    def failures(self) -> int:
        """How many requests failed open."""
        return self._pipeline.failures

    @property
    def last_failure(self) -> Exception | None:
        return self._pipeline.last_failure

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        chunks = _Chunks(Turn(self._pipeline, request, clock()), upstream, clock)
        return Response(*chunks.head, chunks)

    def restart(self) -> None:
        self._pipeline.restart()

    def close(self) -> None:
        self._store.close()


class _Chunks:
    """The reply. It is no generator, because the collector could close one while the store is locked."""

    def __init__(self, turn: Turn, upstream: Upstream, clock: Clock) -> None:
        self._turn, self._clock, self._first = turn, clock, b""
        self._source = self._drive(upstream)
        while turn.head is None:
            self._first += self._step()
        self.head = turn.head

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        chunk, self._first = self._first, b""
        while not chunk:
            chunk = self._step()
        return chunk

    def close(self) -> None:
        self._turn.close(self._clock())

    def _step(self) -> bytes:
        try:
            return next(self._source)
        except BaseException:
            self.close()
            raise

    def _drive(self, upstream: Upstream) -> Iterator[bytes]:
        turn = self._turn
        while turn.request:
            response = upstream(turn.request)
            turn.begin(response.status, response.headers)
            yield b""
            yield from map(turn.feed, response.chunks)
            yield turn.end(self._clock())
        turn.rewrite(self._clock())
