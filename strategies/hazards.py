"""The fixed scripts for guards that matter only when several rare things meet.

Each was added because a line of the reference compressor could be broken, to its users' harm, with no session
noticing. `benchmarks/mutation` finds such lines.
"""

from collections.abc import Iterator
from typing import Any

from distil.shapes.apis import dialect_of
from distil.shapes.models import Model, models_of
from distil.shapes.payload import Payload, PayloadKind
from distil.shapes.script import Act, Mishap, Placement, Profile, Quote, Revision, Script, Step
from distil.strategies.search.choices import own_markers
from distil.wire.api import Api

ASK = Step(Act.QUESTION)
_EXPANDS = (
    Step(Act.SPOKEN_EXPAND, 1),
    *(Step(Act.PARALLEL_EXPAND, n, Payload(size=300, seed=n)) for n in (0, 1)),
)


def script_on(api: Api, model: Model, *steps: Step, **settings: Any) -> Script:
    """An SDK's session, in which the model thinks."""
    usual: dict[str, Any] = {"thinking": model.thinking[-1], "markers": own_markers(api, Profile.SDK)}
    return Script(api, model.name, steps, **(usual | settings))


def rounds(count: int, seed: int = 0, kind: PayloadKind = PayloadKind.JSON, size: int = 4_000) -> Step:
    """By default of records, which lossless and lossy compressors both shorten."""
    return Step(Act.TOOL, payload=Payload(kind, size, seed), repeat=count - 1)


def hazard_scripts(api: Api) -> Iterator[Script]:
    plain, *_, newest = models_of(api)
    features = dialect_of(api).FEATURES
    yield script_on(api, newest, *_expanding(), streamed=True)
    yield script_on(api, plain, *_expanding(), thinking=plain.thinking[0])
    if features.server_history:
        # The provider holds the earlier results, so each call needs a new stub in view.
        steps = (step for each in _EXPANDS for step in (rounds(1, kind=PayloadKind.LOG), each))
        yield script_on(api, newest, *steps, ASK, streamed=True, server_history=True)
    if not features.needs_markers:
        return
    yield script_on(
        api, plain, rounds(1), Step(Act.MISHAP, list(Mishap).index(Mishap.MISSPELLED)), rounds(2, 1)
    )
    quoted, failed = rounds(1, 7, size=12_000), _edit(Quote.TOOL_OUTPUT)
    yield script_on(api, plain, quoted, ASK, _edit(Quote.MISQUOTED), failed, quoted, ASK, failed, ASK)
    yield script_on(api, plain, rounds(1, 7, PayloadKind.LOG, 12_000), ASK, _edit(Quote.MISQUOTED), ASK)
    wide = Step(Act.TOOL, 24, Payload(size=300))
    yield script_on(api, plain, rounds(3, size=300), wide, ASK, markers=Placement.LAGGING)
    yield script_on(api, plain, rounds(5, size=300), wide, ASK, markers=Placement.RETREATING)


def _expanding() -> Iterator[Step]:
    """Hidden rounds of every form, which then have to outlast an edit and the loss of the thinking."""
    yield from (rounds(2, kind=PayloadKind.LOG), *_EXPANDS, ASK, Step(Act.PARAMETERS, 3))
    yield from (Step(Act.REVISE, list(Revision).index(Revision.QUESTION)), ASK)


def _edit(quote: Quote) -> Step:
    return Step(Act.EDIT, list(Quote).index(quote))
