"""The reference compressor's entry points as targets.

They run the code that users run, on the same SQLite store. The differences are that a failure is raised, that
the store can be made to fail, and that the guarantees which no clause can see are checked.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count

from distil.compressor import functions
from distil.compressor.apis import api_read_at
from distil.compressor.pipeline import Pipeline
from distil.compressor.rebuild import original_results
from distil.compressor.request.splices import with_last
from distil.compressor.settings import Settings
from distil.compressor.store import SqliteStore, StoreError, Write
from distil.compressor.target import Reference
from distil.contract.targets.kept_history import KeptHistory
from distil.reference.guarantees import (
    require_mended,
    require_no_key,
    require_no_needless_tool,
    require_nothing_dropped,
    require_rebuilt,
)
from distil.shapes.script import Act
from distil.wire.api import Api
from distil.wire.http import Clock, Request, Response, Upstream
from distil.wire.jsonspans import dumps, elements, members
from distil.wire.routes import model_in

_REBUILT_EVERY = 3
"""A form stays, so a later request shows a wrong one too."""


class _FailingStore(SqliteStore):
    fault: Act | None = None

    def impair(self, fault: Act | None) -> bool:
        if fault is Act.EMPTIED_STORE:
            self._execute("DELETE FROM records")
        else:
            self.fault, self._room = fault, 0
        return True

    def read(self, keys: Sequence[bytes]) -> Mapping[bytes, bytes]:
        if self.fault is Act.UNREACHABLE_STORE:
            raise StoreError("the store cannot be reached")
        return super().read(keys)

    def commit(self, writes: Sequence[Write], touched: Collection[bytes], now: float) -> bool:
        if self.fault in (Act.UNREACHABLE_STORE, Act.LOCKED_STORE):
            raise StoreError("the store takes no writes")
        require_no_key(writes)
        return super().commit(writes, touched, now)

    def _free(self) -> int:
        """A full store sweeps for room, as it would in service."""
        return 0 if self.fault is Act.FULL_STORE else super()._free()


def _raise_a_new_failure(pipeline: Pipeline, earlier: int, store: _FailingStore) -> None:
    """Failing open is right in service. Here it would let a crashing transform pass by doing nothing."""
    failure = pipeline.last_failure
    if failure and pipeline.failures > earlier and not (store.fault and isinstance(failure, StoreError)):
        raise failure


class PipelineTarget(Reference):
    _store: _FailingStore

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, _FailingStore())
        self._first_settings = settings

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        failures = self.failures

        def checked(forwarded: Request) -> Response:
            require_no_needless_tool(request.body, forwarded.body)
            if self._first_settings.lossless:
                require_nothing_dropped(request.body, forwarded.body)
            may_have_cut = self._first_settings.compaction or b"<<distil evicted" in forwarded.body
            if may_have_cut and (api := api_read_at(forwarded.path)):
                original_results(forwarded.body, api)  # It raises if a form refers to what has gone.
            return upstream(forwarded)

        response = super().handle(request, checked, clock)

        def chunks() -> Iterator[bytes]:
            yield from response.chunks
            _raise_a_new_failure(self._pipeline, failures, self._store)

        return Response(response.status, response.headers, chunks())

    def impair_store(self, fault: Act | None) -> bool:
        return self._store.impair(fault)

    def upgrade(self) -> None:
        """To the default mode, as from the first release, and with no transform that made the old forms."""
        self._pipeline = Pipeline(replace(self._pipeline.settings, lossless=True, transforms=()), self._store)


class FunctionsTarget:
    def __init__(self, settings: Settings, *, keeps_output: bool = False, offers_tool: bool = True) -> None:
        """With `keeps_output` their caller takes what they return as its history."""
        self._may_drop = offers_tool and not settings.lossless
        self._settings, self._store = settings, _FailingStore()
        self._kept = KeptHistory() if keeps_output else None
        self._requests = count(1)

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        api = api_read_at(request.path)
        if api is None:
            return upstream(request)
        compress = partial(self._compress, api, model_in(request.path), clock())
        body = self._kept.through(compress, api, request) if self._kept else compress(request.body)
        if next(self._requests) % _REBUILT_EVERY == 0:
            require_rebuilt(api, request.body, body)
        if self._kept:
            require_mended(api, request.body, body, compress)
        return upstream(replace(request, body=body))

    def _compress(self, api: Api, model: str, now: float, given: bytes) -> bytes:
        pipeline = functions.pipeline_for(self._store, self._settings)
        failures = pipeline.failures
        raw, ours = _with_expand_tool(api, given) if self._may_drop else (given, b"")
        body = functions.Compress(api)(raw, store=self._store, now=now, settings=self._settings, model=model)
        _raise_a_new_failure(pipeline, failures, self._store)
        if not self._may_drop:
            require_nothing_dropped(raw, body)
        # No caller is here to answer the tool, and it would void thinking that was signed without it.
        return body.replace(ours, b"", 1)

    def restart(self) -> None:
        functions.pipeline_for(self._store, self._settings).restart()

    def impair_store(self, fault: Act | None) -> bool:
        return self._store.impair(fault)

    def upgrade(self) -> None:
        self._settings = replace(self._settings, transforms=())

    def close(self) -> None:
        self._store.close()


def _with_expand_tool(api: Api, raw: bytes) -> tuple[bytes, bytes]:
    """The request as a caller sends it who wants digests, and the bytes that this added."""
    ours = dumps(functions.expand_tool(api))
    with suppress(ValueError):
        span = members(raw).get("tools")
        if span is None:
            field = b'"tools":[%b]' % ours
            return with_last(raw, (0, len(raw.rstrip())), field), b"," + field
        listed = elements(raw, span)
        return with_last(raw, span, ours), b"," + ours if listed else ours
    return raw, b""
