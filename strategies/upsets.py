"""The fixed scripts in which something happens to the target: its store fails, or it is put in midway.

A third party's target is judged by validity alone after the first upset, so these sessions are short. An
upgrade stands where a restart could, since it costs a proxy in another process nothing.
"""

from collections.abc import Iterator
from typing import Any

from distil.shapes.apis import dialect_of
from distil.shapes.models import Model, models_of
from distil.shapes.payload import Payload, PayloadKind
from distil.shapes.script import Act, Profile, Script, Step
from distil.strategies.search.choices import own_markers
from distil.wire.api import Api

_ASK, _UPGRADE, _JOIN, _THREAD = map(Step, (Act.QUESTION, Act.UPGRADE, Act.JOIN, Act.THREAD))
_TOO_SMALL_TO_CHANGE = Step(Act.TOOL, payload=Payload(size=40))


def upset_scripts(api: Api, *, essential: bool) -> Iterator[Script]:
    models, features = models_of(api), dialect_of(api).FEATURES
    binding = next((model for model in models if model.binds), None)

    def script(model: Model, *steps: Step, **rest: Any) -> Script:
        markers = own_markers(api, Profile.SDK)
        return Script(api, model.name, steps, thinking=model.thinking[-1], markers=markers, **rest)

    if binding:
        yield script(binding, _rounds(2), _JOIN, _rounds(2, 2), _UPGRADE, _rounds(1, 4))
    yield script(binding or models[-1], *_failing_store())
    if essential or not binding:
        return
    older = models[0]
    yield script(older, *_failing_store())
    for model in older, binding:
        yield script(model, _rounds(2), Step(Act.UNREACHABLE_STORE, 1), _rounds(3, 2))
    yield script(
        binding, _TOO_SMALL_TO_CHANGE, Step(Act.LEAVE), _rounds(2), _JOIN, _rounds(2, 2), _UPGRADE, _ASK
    )
    yield script(binding, _rounds(2), _JOIN, Step(Act.UNREACHABLE_STORE, 1), _rounds(3, 2))
    yield script(
        binding, _rounds(2), Step(Act.EMPTIED_STORE), _rounds(1, 2), Step(Act.LOST_STORE), _rounds(2, 3)
    )
    yield script(older, _rounds(4), Step(Act.SLOW_CLOCK, 400), _rounds(2, 4))
    in_flight = Step(Act.OVERLAP), Step(Act.EMPTIED_STORE), Step(Act.CROWD)
    yield script(older, _rounds(2), *in_flight, _rounds(2, 2), streamed=True)
    if features.threads:
        yield script(binding, _TOO_SMALL_TO_CHANGE, _THREAD, _rounds(2), _THREAD, _rounds(1, 2))
        yield script(older, _rounds(2), _THREAD, _rounds(1, 2), _UPGRADE, _rounds(1, 3))


def _rounds(count: int, seed: int = 0) -> Step:
    """Records, which lossless and lossy compressors both shorten."""
    return Step(Act.TOOL, payload=Payload(PayloadKind.JSON, 4_000, seed), repeat=count - 1)


def _failing_store() -> Iterator[Step]:
    """The upgrade shows whether what was sent meanwhile has been stored since."""
    yield from (_rounds(1), Step(Act.LOCKED_STORE), _rounds(2, 1), Step(Act.FULL_STORE, 1), Step(Act.EXPAND))
    yield from (_rounds(2, 3), _ASK, _UPGRADE, _rounds(1, 6))
