"""The reference compressor as the harness sees it: a target like any other, with every clause promised.

It runs the code that users run, on the same SQLite store. The differences are that a failure is raised,
and that the store can be made to fail.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from mmap import mmap

from distil.compressor import functions
from distil.compressor.apis import api_read_at
from distil.compressor.forms.choice import takes_effect
from distil.compressor.pipeline import Pipeline
from distil.compressor.prefix.breakpoints import LOOKBACK
from distil.compressor.request.splices import with_last
from distil.compressor.settings import Settings
from distil.compressor.store import SqliteStore, StoreError, Write
from distil.compressor.target import Reference
from distil.compressor.transforms import Result
from distil.contract.clauses.registry import PROMISED
from distil.contract.targets.subject import Subject
from distil.shapes.apis import dialect_of
from distil.shapes.client.platforms import route_for
from distil.shapes.script import Act, Placement, Script
from distil.support.errors import TargetError
from distil.wire.api import Api
from distil.wire.http import Clock, Request, Response, Upstream
from distil.wire.jsonspans import dumps, elements, members
from distil.wire.routes import Platform, model_in

_LOSSLESS, _LOSSY = Settings(), Settings(lossless=False)
_PLANNING = Settings(breakpoints=True)
_FEW_MARKERS = (Placement.NONE, Placement.TOOLS_ONLY, Placement.TOP_LEVEL, Placement.SYSTEM_ONLY)
_NEVER_ACTED = "the transform changed no result, so it went untested"


def with_transform(transform: object, name: str) -> list[Subject]:
    """It runs first, so that it sees every result as the tool printed it."""
    if not callable(transform):
        raise TargetError(f"a transform is a function, not a value of type {type(transform).__name__}")
    acted = mmap(-1, 1)  # Forked workers share it.

    def watched(result: Result) -> str | None:
        text = transform(result)
        if not isinstance(text, str | None):
            raise TypeError(f"{name} must return a string or None, not {type(text).__name__}")
        if takes_effect(text, result.text):
            acted[0] = True
        return text

    pipeline, *others = subjects(Settings(transforms=(watched, *_LOSSY.transforms)))
    named = f"{pipeline.name} with {name}"
    return [replace(pipeline, name=named, untested=lambda: "" if acted[0] else _NEVER_ACTED), *others]


def in_both_modes() -> list[Subject]:
    """The pipeline by default and when lossy, the functions likewise, and the breakpoint planner."""
    (pipeline, entry_points), (lossy, lossy_entry_points) = subjects(_LOSSLESS), subjects(_LOSSY)
    return [
        pipeline,
        replace(lossy, name="its lossy mode", mode="lossy"),
        entry_points,
        replace(lossy_entry_points, name="their lossy mode"),
        replace(subjects(_PLANNING)[0], name="its breakpoint planner", concerns=_gives_the_planner_work),
    ]


def _gives_the_planner_work(script: Script) -> bool:
    """The client marks little or sends rare blocks, or a turn is longer than the provider looks back."""
    is_wide = any(step.act is Act.TOOL and step.n >= LOOKBACK // 2 for step in script.steps)
    return dialect_of(script.api).FEATURES.needs_markers and bool(
        is_wide or script.extras or script.markers in _FEW_MARKERS
    )


def subjects(settings: Settings = _LOSSY) -> list[Subject]:
    """The whole pipeline, then the four `compress_*` functions."""
    without_replay = replace(settings, prefix_replay=False)
    pipeline = Subject(
        "the reference compressor",
        partial(_Pipeline, settings),
        promises=PROMISED,
        promises_at=api_read_at,
        strict_bytes=True,
        seamless=True,
        start_without_replay=partial(_Pipeline, without_replay),
    )
    entry_points = replace(
        pipeline,
        name="its compress_* functions",
        start=partial(_EntryPoints, settings),
        start_without_replay=partial(_EntryPoints, without_replay),
        sees_replies=False,
        sees_credentials=False,
    )
    return [pipeline, entry_points]


def on_routes(subject: Subject, platform: Platform, apis: Sequence[Api]) -> Subject:
    """It promises nothing on the routes that it only relays, so those cannot share a run with the others."""
    relayed = [api for api in apis if not api_read_at(route_for(platform, api).path_for("claude"))]
    if len(relayed) == len(apis):
        return replace(subject, apis=frozenset(apis), promises=frozenset(), strict_bytes=False)
    skipped = dict.fromkeys(relayed, "the reference compressor relays it untouched, so run it alone")
    return replace(subject, apis=frozenset(apis).difference(relayed), skipped=skipped)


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
        return super().commit(writes, touched, now)

    def _free(self) -> int:
        """A full store sweeps for room, as it would in service."""
        return 0 if self.fault is Act.FULL_STORE else super()._free()


def _raise_a_new_failure(pipeline: Pipeline, earlier: int, store: _FailingStore) -> None:
    """Failing open is right in service. Here it would let a crashing transform pass by doing nothing."""
    failure = pipeline.last_failure
    if failure and pipeline.failures > earlier and not (store.fault and isinstance(failure, StoreError)):
        raise failure


class _Pipeline(Reference):
    _store: _FailingStore

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, _FailingStore())

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        failures = self.failures
        response = super().handle(request, upstream, clock)

        def chunks() -> Iterator[bytes]:
            yield from response.chunks
            _raise_a_new_failure(self._pipeline, failures, self._store)

        return Response(response.status, response.headers, chunks())

    def impair_store(self, fault: Act | None) -> bool:
        return self._store.impair(fault)

    def upgrade(self) -> None:
        """To the default mode, as from the first release, and with no transform that made the old forms."""
        self._pipeline = Pipeline(replace(self._pipeline.settings, lossless=True, transforms=()), self._store)


class _EntryPoints:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._store = settings, _FailingStore()

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        api = api_read_at(request.path)
        if api is None:
            return upstream(request)
        pipeline = functions.pipeline_for(self._store, self._settings)
        failures, model = pipeline.failures, model_in(request.path)
        raw, ours = (request.body, b"") if self._settings.lossless else _with_expand_tool(api, request.body)
        body = functions.Compress(api)(
            raw, store=self._store, now=clock(), settings=self._settings, model=model
        )
        _raise_a_new_failure(pipeline, failures, self._store)
        # No caller is here to answer the tool, and it would void thinking that was signed without it.
        return upstream(replace(request, body=body.replace(ours, b"", 1)))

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
