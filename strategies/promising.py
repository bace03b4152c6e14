"""The fixed scripts for a target that makes promises, as a compressor does.

They would ask too much of a gateway, or show nothing of one. Like those in `hazards`, each guards a line of
the reference compressor that no other session does.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from msgspec import structs

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import extras_of
from distil.shapes.client.extras import output_of, suits
from distil.shapes.client.profiles import profiles_of
from distil.shapes.models import models_of
from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.shapes.script import EXPAND_MISHAPS, Act, Lifetime, Mishap, Quote, Revision, Script, Step
from distil.strategies.hazards import ASK, rounds, script_on
from distil.strategies.packing import openings
from distil.wire.api import Api

_FILE = Payload(size=4_000)
_READ, _REREAD, _EDIT = (Step(act, payload=_FILE) for act in (Act.READ, Act.REREAD, Act.EDIT))
_EXPAND, _RESTART, _COLD = Step(Act.EXPAND), Step(Act.RESTART), Step(Act.IDLE, 700)
_LOG = rounds(1, kind=PayloadKind.LOG)
_SMALL = Step(Act.TOOL, payload=Payload(size=40))
_JOIN, _UPGRADE, _UNREACHABLE = map(Step, (Act.JOIN, Act.UPGRADE, Act.UNREACHABLE_STORE))
_BESIDE = Step(Act.PARALLEL_EXPAND), Step(Act.PARALLEL_EXPAND, 1)
_WITH_EXTRAS = {
    "output-format": (_LOG, Step(Act.SPOKEN_EXPAND), ASK),
    **dict.fromkeys(("two-choices", "two-candidates-each-turn"), (_LOG, _EXPAND)),
    **dict.fromkeys(("code-execution", "new-container"), (_LOG, _EXPAND)),
    **dict.fromkeys(("context-editing", "limits"), (_READ, _REREAD)),
    **dict.fromkeys(("named-tool", "allowed-tools"), (_LOG,)),
    "history-without-tools": (_LOG, _RESTART),
    "stream-as-array": (_LOG, _EXPAND),
    "long-result-for-a-program": (),
    # The model is shown the same text that only the program was.
    "call-from-code": (Step(Act.TOOL, payload=output_of("call-from-code")),),
}


@cache
def promising_scripts(api: Api) -> list[Script]:
    return [tour(api), *_on_every_api(api), *_with_extras(api), *_with_markers(api)]


@cache
def tour(api: Api) -> Script:
    """A little of everything that a compressor acts on, and then a summary that takes most of it away."""
    plain = models_of(api)[0]
    noticed = Step(Act.TOOL, payload=Payload(size=1_200, spice=Spice.REMINDERS), repeat=1)
    logs = rounds(2, kind=PayloadKind.LOG, size=2_500)
    outputs = rounds(1, kind=PayloadKind.TABLE), logs, Step(Act.SPOKEN_EXPAND), _READ, noticed, _REREAD
    steps = *outputs, Step(Act.COMPACTION), ASK, ASK, ASK
    return script_on(api, plain, *steps, thinking=plain.thinking[0])


def _on_every_api(api: Api) -> Iterator[Script]:
    plain, *_, newest = models_of(api)
    script = partial(script_on, api)
    for streamed in (False, True):
        steps = (step for each in EXPAND_MISHAPS for step in (_mishap(each), _EXPAND))
        yield script(newest, _LOG, *steps, _EXPAND, streamed=streamed)
    yield script(plain, _LOG, *_BESIDE, ASK)
    yield script(
        plain,
        _LOG,
        Step(Act.SPOKEN_EXPAND),
        _EXPAND,
        ASK,
        _revise(Revision.BOOKKEEPING),
        ASK,
        thinking=plain.thinking[0],
    )
    yield script(plain, _LOG, *_BESIDE, profile=profiles_of(api)[-1], streamed=True)
    yield script(newest, _LOG, _UNREACHABLE, _BESIDE[1], _SMALL)
    yield script(newest, _LOG, _BESIDE[1], _SMALL, _revise(Revision.RESULT), _SMALL)
    yield script(
        plain,
        *(step for n in (0, 1) for step in (Step(Act.PARALLEL_READ, n, Payload(size=12_000, seed=n)), _EDIT)),
    )
    yield script(plain, _READ, Step(Act.COMPACTION, 1), _REREAD, ASK)
    if dialect_of(api).FEATURES.server_history:
        yield script(newest, _LOG, ASK, _EXPAND, server_history=True)
    if "two-choices" in extras_of(api):
        yield script(plain, _LOG, most_tools=True, thinking=plain.thinking[0])


def _with_extras(api: Api) -> Iterator[Script]:
    for name, steps in _WITH_EXTRAS.items():
        for streamed in (False, True) if name in ("output-format", "stream-as-array") else (False,):
            scripts = (structs.replace(each, steps=steps, extras=(name,)) for each in openings(api, streamed))
            yield from [script for script in scripts if suits(script)][:1]


def _with_markers(api: Api) -> Iterator[Script]:
    if not dialect_of(api).FEATURES.needs_markers:
        return
    plain, *_, newest = models_of(api)
    script, old = partial(script_on, api), rounds(5, kind=PayloadKind.LOG)
    yield script(plain, old, _COLD, ASK, Step(Act.EXPAND, 3), _RESTART, ASK)
    yield script(plain, old, _COLD, ASK, Step(Act.UNREACHABLE_STORE, 1), ASK, ASK)
    yield script(plain, _LOG, Step(Act.IDLE, 3_500), _UNREACHABLE, ASK, lifetime=Lifetime.LONG)
    pause = Step(Act.IDLE, 200)
    yield script(plain, old, pause, rounds(1, 5), pause, rounds(1, 6), Step(Act.REWIND, 1), _RESTART, ASK)
    yield script(newest, rounds(1, 5), extras=("batch",))
    yield script(plain, _LOG, _UPGRADE, _SMALL, _UPGRADE, _SMALL)
    yield script(plain, Step(Act.THREAD), _LOG, rounds(1, 1))
    yield script(plain, old, Step(Act.THREAD), _COLD, ASK, Step(Act.THREAD), ASK)
    yield script(plain, _LOG, _UPGRADE, Step(Act.CROWD), Step(Act.SIBLING, payload=_FILE), _SMALL)
    yield script(plain, _LOG, _EXPAND, ASK, _UNREACHABLE, _SMALL)
    repeated = rounds(1, kind=PayloadKind.DIFF, size=900)
    yield script(plain, repeated, _SMALL, _SMALL, repeated, _COLD, ASK)
    failed = Step(Act.EDIT, list(Quote).index(Quote.TOOL_OUTPUT))
    yield script(newest, rounds(1, 7, size=12_000), ASK, failed, ASK)
    yield script(newest, _JOIN, _LOG)
    yield script(newest, _LOG, _JOIN, _SMALL, _RESTART, _SMALL)
    yield script(newest, _LOG, Step(Act.EMPTIED_STORE), Step(Act.CREDENTIAL, payload=_FILE), rounds(1, 1))
    yield script(newest, _LOG, _RESTART, _UNREACHABLE, rounds(3, 1, PayloadKind.LOG))
    yield script(newest, _LOG, _revise(Revision.RESULT), _UNREACHABLE, _SMALL)
    spoken = Step(Act.SPOKEN_EXPAND)
    yield script(newest, _LOG, spoken, _revise(Revision.OLD_THINKING))
    # These edits drop all thinking, so the hidden round's is the first, and is then dropped too.
    yield script(newest, _LOG, _revise(Revision.SYSTEM), spoken, _revise(Revision.TOOLS), ASK)
    yield script(plain, _LOG, _revise(Revision.ARGUMENT_ORDER))
    yield script(plain, _LOG, _COLD, rounds(1, 5), _UNREACHABLE, _SMALL)
    like_a_stub = Payload(size=1_500, seed=3, spice=Spice.STUB)
    written = Step(Act.WRITE, payload=replace(like_a_stub, size=4_000))
    yield script(plain, written, Step(Act.PARALLEL_READ, payload=Payload(size=1_500, seed=3)), _LOG, _LOG)
    yield script(plain, Step(Act.PARALLEL_READ, payload=like_a_stub), _RESTART, _SMALL)
    yield script(newest, _LOG, spoken, _SMALL, Step(Act.LOST_STORE), _SMALL, _SMALL, _SMALL)


def _revise(revision: Revision) -> Step:
    return Step(Act.REVISE, list(Revision).index(revision))


def _mishap(mishap: Mishap) -> Step:
    return Step(Act.MISHAP, list(Mishap).index(mishap))
