"""The reference compressor as the harness sees it: a target like any other, with every clause promised."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from mmap import mmap

from distil.compressor.apis import api_read_at
from distil.compressor.compaction import Compaction
from distil.compressor.forms import handles
from distil.compressor.forms.choice import takes_effect
from distil.compressor.prefix.breakpoints import LOOKBACK
from distil.compressor.settings import Settings
from distil.compressor.transforms import Result
from distil.contract.clauses.registry import PROMISED
from distil.contract.targets.subject import Intercepted, Subject
from distil.reference.guarantees import with_lengths
from distil.reference.targets import FunctionsTarget, PipelineTarget
from distil.shapes.apis import dialect_of
from distil.shapes.client.platforms import route_for
from distil.shapes.models import MODELS
from distil.shapes.script import Act, Lifetime, Placement, Script, ThinkingMode
from distil.strategies.promising import tour
from distil.support.errors import TargetError
from distil.wire.api import Api
from distil.wire.routes import Platform

_LOSSLESS, _LOSSY = Settings(), Settings(lossless=False)
_SMALL_BUDGET = Compaction(budget=2_500, window=2_500)
_KEPT_BY_A_CUT = frozenset("glmnr")
"""Compaction gives up the cache on purpose, and has to keep all else."""
_KEPT_IN_KEPT_OUTPUT = frozenset("abclnr")
"""Such a caller's history has gone through the compressor already, so the control arms' has not."""
_MANY_STEPS = 12
_FEW_MARKERS = (
    Placement.NONE,
    Placement.TOOLS_ONLY,
    Placement.TOP_LEVEL,
    Placement.SYSTEM_ONLY,
    Placement.NESTED,
)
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
    """The pipeline by default and when lossy, the functions likewise, and a few options."""
    (pipeline, entry_points), (lossy, lossy_entry_points) = subjects(_LOSSLESS), subjects(_LOSSY)
    return [
        pipeline,
        replace(lossy, name="its lossy mode", mode="lossy"),
        entry_points,
        replace(lossy_entry_points, name="their lossy mode"),
        *_with_options(),
    ]


def _with_options() -> Iterator[Subject]:
    """Uses that are not the default, each with the few fixed scripts that bear on it."""
    planning, _ = subjects(Settings(breakpoints=True))
    yield replace(planning, name="its breakpoint planner", concerns=_gives_the_planner_work)
    planning, _ = subjects(Settings(breakpoints=True, lossless=False))
    yield replace(planning, name="the planner when lossy", concerns=_marks_only_tools)
    compacting, _ = subjects(Settings(compaction=_SMALL_BUDGET))
    yield replace(compacting, name="its compaction", concerns=_may_lose_no_thinking, clauses=_KEPT_BY_A_CUT)
    lossy, entry_points = subjects()
    keeping = partial(FunctionsTarget, _LOSSY, keeps_output=True)
    yield replace(
        entry_points,
        name="its output kept as history",
        start=keeping,
        concerns=_reads_again,
        clauses=_KEPT_IN_KEPT_OUTPUT,
    )
    toolless = partial(FunctionsTarget, _LOSSY, offers_tool=False)
    yield replace(
        entry_points, name="its functions with no expand tool", start=toolless, concerns=_is_the_tour
    )
    transforming, _ = subjects(Settings(transforms=(_halve, *_LOSSY.transforms)))
    yield replace(transforming, name="a careless transform in it", concerns=_is_the_tour)
    careless = partial(FunctionsTarget, Settings(lossless=True, transforms=(_halve,)))
    yield replace(entry_points, name="the same when lossless", start=careless, concerns=_is_the_tour)
    yield replace(
        lossy,
        name="its content lengths",
        start=lambda: Intercepted(PipelineTarget(_LOSSY), with_lengths),
        concerns=_is_the_tour,
    )


def _halve(result: Result) -> str | None:
    """It names no handle, and leaves nothing of a table. The pipeline has to make up for both."""
    if result.is_file:
        return None
    return " " if "\n|-" in result.text else result.text[: len(result.text) // 2]


def _is_the_tour(script: Script) -> bool:
    return script == tour(script.api)


def _may_lose_no_thinking(script: Script) -> bool:
    """A cut takes the thinking of the turns that it drops. So there is none, or no cut may be made."""
    expands = any(step.act is Act.SPOKEN_EXPAND for step in script.steps)
    return expands and (script.thinking is ThinkingMode.OFF or MODELS[script.model].binds)


def _reads_again(script: Script) -> bool:
    return any(step.act is Act.REREAD for step in script.steps) and len(script.steps) < _MANY_STEPS


def _marks_only_tools(script: Script) -> bool:
    return script.markers is Placement.TOOLS_ONLY and script.lifetime is Lifetime.LONG


def _gives_the_planner_work(script: Script) -> bool:
    """The client marks little or sends rare blocks, or a turn is longer than the provider looks back."""
    is_wide = any(step.act is Act.TOOL and step.n >= LOOKBACK // 2 for step in script.steps)
    has_work = is_wide or script.extras or script.markers in _FEW_MARKERS
    return bool(has_work and dialect_of(script.api).FEATURES.needs_markers) or _is_the_tour(script)


def subjects(settings: Settings = _LOSSY) -> list[Subject]:
    """The whole pipeline, then the four `compress_*` functions."""
    without_replay = replace(settings, prefix_replay=False)
    pipeline = Subject(
        "the reference compressor",
        partial(PipelineTarget, settings),
        promises=PROMISED,
        promises_at=api_read_at,
        strict_bytes=True,
        seamless=True,
        handle_pattern=handles.IN_STUB.pattern,
        start_without_replay=partial(PipelineTarget, without_replay),
    )
    entry_points = replace(
        pipeline,
        name="its compress_* functions",
        start=partial(FunctionsTarget, settings),
        start_without_replay=partial(FunctionsTarget, without_replay),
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
