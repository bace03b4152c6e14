"""The fixed scripts in which something happens to the target: its store fails, or it is put in midway.

A third party's target is judged by validity alone after the first upset, so these sessions are short. An
upgrade stands where a restart could, since it costs a proxy in another process nothing.
"""

from collections.abc import Iterator
from functools import partial

from distil.shapes.apis import dialect_of
from distil.shapes.models import models_of
from distil.shapes.payload import Payload, PayloadKind
from distil.shapes.script import Act, Revision, Script, Step
from distil.strategies.hazards import ASK, rounds, script_on
from distil.wire.api import Api

_UPGRADE, _JOIN, _THREAD = map(Step, (Act.UPGRADE, Act.JOIN, Act.THREAD))
_FORGET = Step(Act.REVISE, list(Revision).index(Revision.OLD_THINKING))
_TOO_SMALL_TO_CHANGE = Step(Act.TOOL, payload=Payload(size=40))


def upset_scripts(api: Api, *, essential: bool) -> Iterator[Script]:
    models, features = models_of(api), dialect_of(api).FEATURES
    binding = next((model for model in models if model.binds), None)

    script = partial(script_on, api)
    if binding:
        yield script(binding, rounds(2), _JOIN, rounds(2, 2), _UPGRADE, _FORGET, rounds(1, 4))
    yield script(binding or models[-1], *_failing_store())
    if essential or not binding:
        return
    older, tables = models[0], rounds(4, kind=PayloadKind.TABLE)
    yield script(older, *_failing_store())
    yield script(binding, _TOO_SMALL_TO_CHANGE, ASK, _JOIN, _TOO_SMALL_TO_CHANGE, _FORGET, ASK)
    for model in older, binding:
        yield script(model, rounds(2), Step(Act.UNREACHABLE_STORE, 1), rounds(3, 2))
    yield script(
        binding, _TOO_SMALL_TO_CHANGE, Step(Act.LEAVE), rounds(2), _JOIN, rounds(2, 2), _UPGRADE, ASK
    )
    yield script(binding, rounds(2), _JOIN, Step(Act.UNREACHABLE_STORE, 1), rounds(3, 2))
    yield script(
        binding, rounds(2), Step(Act.EMPTIED_STORE), rounds(1, 2), Step(Act.LOST_STORE), rounds(2, 3)
    )
    yield script(older, tables, rounds(1, size=40), Step(Act.SLOW_CLOCK, 400), ASK, ASK)
    # The first reply ends on an empty store, and the second on one that has begun to fill again.
    under_way = Step(Act.OVERLAP), Step(Act.EMPTIED_STORE)
    steps = tables, *under_way, Step(Act.CROWD), ASK, *under_way, ASK, Step(Act.OVERLAP, 5_000), ASK
    yield script(older, *steps, streamed=True)
    # Past a day, only the records that are marked as still in use are spared when the store is swept.
    day = [Step(Act.IDLE, 50_000), ASK] * 2
    yield script(
        binding, rounds(2), Step(Act.EXPAND), *day, Step(Act.FULL_STORE), rounds(2, 2), _UPGRADE, ASK
    )
    others = Step(Act.CROWD), Step(Act.CREDENTIAL, 1), Step(Act.NEW_TOKEN)
    yield script(binding, *others, rounds(3), Step(Act.NEW_TOKEN), ASK, Step(Act.EXPAND), _UPGRADE, ASK)
    if features.threads:
        yield script(binding, _TOO_SMALL_TO_CHANGE, _THREAD, rounds(2), _THREAD, rounds(1, 2))
        yield script(binding, _THREAD, Step(Act.QUICK_EXPAND), rounds(1))
        yield script(older, rounds(2), Step(Act.UNREACHABLE_STORE), _THREAD, ASK)
        yield script(older, rounds(2), _THREAD, rounds(1, 2), _UPGRADE, rounds(1, 3))


def _failing_store() -> Iterator[Step]:
    """The upgrade shows whether what was sent meanwhile has been stored since."""
    yield from (rounds(1), Step(Act.LOCKED_STORE), rounds(2, 1), Step(Act.FULL_STORE, 1), Step(Act.EXPAND))
    yield from (rounds(2, 3), ASK, _UPGRADE, rounds(1, 6))
