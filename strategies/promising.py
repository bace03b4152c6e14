"""The fixed scripts for a target that makes promises, as a compressor does.

They would ask too much of a gateway, or show nothing of one. Like those in `hazards`, each guards a line of
the reference compressor that no other session does.
"""

from collections.abc import Iterator
from functools import cache, partial

from msgspec import structs

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import extras_of
from distil.shapes.client.extras import output_of, suits
from distil.shapes.client.profiles import profiles_of
from distil.shapes.models import Model, models_of
from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.shapes.script import EXPAND_MISHAPS, Act, Lifetime, Mishap, Quote, Revision, Script, Step
from distil.strategies.hazards import ASK, rounds, script_on
from distil.strategies.packing import openings
from distil.wire.api import Api

_FILE = Payload(size=4_000)
_READ, _REREAD, _EDIT = (Step(act, payload=_FILE) for act in (Act.READ, Act.REREAD, Act.EDIT))
_LOG, _SMALL = rounds(1, kind=PayloadKind.LOG), rounds(1, kind=PayloadKind.LOG, size=40)
_EXPAND, _SPOKEN = Step(Act.EXPAND), Step(Act.SPOKEN_EXPAND)
_BESIDE = Step(Act.PARALLEL_EXPAND), Step(Act.PARALLEL_EXPAND, 1)
_RESTART, _JOIN, _UPGRADE, _UNREACHABLE = map(
    Step, (Act.RESTART, Act.JOIN, Act.UPGRADE, Act.UNREACHABLE_STORE)
)
_COLD = Step(Act.IDLE, 700)
_WITH_EXTRAS = {
    "output-format": (_LOG, _SPOKEN, ASK),
    **dict.fromkeys(("two-choices", "two-candidates-each-turn", "stream-as-array"), (_LOG, _EXPAND)),
    **dict.fromkeys(("code-execution", "new-container"), (_LOG, _EXPAND)),
    **dict.fromkeys(("context-editing", "limits"), (_READ, _REREAD)),
    **dict.fromkeys(("named-tool", "allowed-tools"), (_LOG,)),
    "history-without-tools": (_LOG, _RESTART),
    "long-result-for-a-program": (),
    # The model is shown the same text that only the program was.
    "call-from-code": (Step(Act.TOOL, payload=output_of("call-from-code")),),
}
_ALSO_STREAMED = ("output-format", "stream-as-array")


@cache
def promising_scripts(api: Api) -> list[Script]:
    scripts = [tour(api), *_expanding(api), *_reading(api), *_with_extras(api)]
    # What is left does not depend on the dialect, or happens only to Claude.
    if binding := next((model for model in models_of(api) if model.binds), None):
        scripts += (*_referring(api), *_going_cold(api), *_upset(api), *_bound(api, binding))
    return scripts


@cache
def tour(api: Api) -> Script:
    """A little of everything that a compressor acts on, and then a summary that takes most of it away."""
    plain = models_of(api)[0]
    outputs = rounds(1, kind=PayloadKind.TABLE), rounds(2, kind=PayloadKind.LOG, size=2_500), _SPOKEN
    noticed = Step(Act.TOOL, payload=Payload(size=1_200, spice=Spice.REMINDERS), repeat=1)
    steps = *outputs, _READ, noticed, _REREAD, Step(Act.COMPACTION), ASK, ASK, ASK
    return script_on(api, plain, *steps, thinking=plain.thinking[0])


def _expanding(api: Api) -> Iterator[Script]:
    plain, *_, newest = models_of(api)
    script, unthinking = partial(script_on, api), partial(script_on, api, plain, thinking=plain.thinking[0])
    mishaps = [Step(Act.MISHAP, list(Mishap).index(each)) for each in EXPAND_MISHAPS]
    failing = [step for mishap in mishaps for step in (mishap, _EXPAND)]
    for streamed in (False, True):
        yield script(newest, _LOG, *failing, _EXPAND, streamed=streamed)
    yield script(plain, _LOG, *_BESIDE, ASK)
    yield script(plain, _LOG, *_BESIDE, _SPOKEN, profile=profiles_of(api)[-1], streamed=True)
    yield script(newest, _LOG, _UNREACHABLE, _BESIDE[1], _SMALL)
    yield unthinking(_LOG, _SPOKEN, _EXPAND, ASK, _revise(Revision.BOOKKEEPING), ASK)
    if dialect_of(api).FEATURES.server_history:
        yield script(newest, _LOG, ASK, _EXPAND, server_history=True)
    if "two-choices" in extras_of(api):
        yield unthinking(_LOG, most_tools=True)


def _reading(api: Api) -> Iterator[Script]:
    script = partial(script_on, api, models_of(api)[0])
    reads = (Step(Act.PARALLEL_READ, n, Payload(size=12_000, seed=n)) for n in (0, 1))
    yield script(*(step for read in reads for step in (read, _EDIT)))
    yield script(_READ, Step(Act.COMPACTION, 1), _REREAD, ASK)


def _with_extras(api: Api) -> Iterator[Script]:
    for name, steps in _WITH_EXTRAS.items():
        for streamed in (False, True) if name in _ALSO_STREAMED else (False,):
            scripts = (structs.replace(each, steps=steps, extras=(name,)) for each in openings(api, streamed))
            yield from [script for script in scripts if suits(script)][:1]


def _referring(api: Api) -> Iterator[Script]:
    """Texts that partly repeat earlier ones."""
    script = partial(script_on, api, models_of(api)[0])
    like_a_stub = Payload(size=4_000, seed=3, spice=Spice.STUB)
    written, read = Step(Act.WRITE, 0, like_a_stub), Step(Act.PARALLEL_READ, 0, Payload(size=1_500, seed=3))
    yield script(written, read, _LOG, _LOG)
    yield script(Step(Act.PARALLEL_READ, 0, like_a_stub), _RESTART, _SMALL)
    noticed = Step(Act.TOOL, 1, Payload(PayloadKind.JSON, 4_000, spice=Spice.REMINDERS))
    source, shorter = rounds(1, kind=PayloadKind.SOURCE, size=2_500), Step(Act.WRITE, 0, Payload(size=900))
    yield script(noticed, source, shorter, _REREAD, ASK, profile=profiles_of(api)[-1], streamed=True)
    yield script(_LOG, _revise(Revision.ARGUMENT_ORDER))


def _going_cold(api: Api) -> Iterator[Script]:
    script, old = partial(script_on, api, models_of(api)[0]), rounds(5, kind=PayloadKind.LOG)
    pause, hits = Step(Act.IDLE, 200), rounds(1, kind=PayloadKind.SEARCH, size=2_500)
    yield script(old, _COLD, ASK, Step(Act.EXPAND, 3), _RESTART, ASK)
    yield script(old, pause, rounds(1, 5), pause, rounds(1, 6), Step(Act.REWIND, 1), _RESTART, ASK)
    yield script(Step(Act.PARALLEL_READ, payload=hits.payload), hits, _COLD, _LOG)
    yield script(old, _COLD, ASK, Step(Act.UNREACHABLE_STORE, 1), ASK, ASK)
    yield script(_LOG, _COLD, rounds(1, 5), _UNREACHABLE, _SMALL)
    yield script(_LOG, _COLD, Step(Act.LOCKED_STORE), _LOG, _LOG)
    yield script(_LOG, Step(Act.IDLE, 3_500), _UNREACHABLE, ASK, lifetime=Lifetime.LONG)


def _upset(api: Api) -> Iterator[Script]:
    script = partial(script_on, api, models_of(api)[0])
    yield script(_LOG, _UPGRADE, _SMALL, _UPGRADE, _SMALL)
    yield script(Step(Act.THREAD), _LOG, rounds(1, 1))
    yield script(_LOG, _EXPAND, ASK, _UNREACHABLE, _SMALL)


def _bound(api: Api, model: Model) -> Iterator[Script]:
    """The thinking is signed against all before it, so nothing that was sent may ever change."""
    script = partial(script_on, api, model)
    yield script(rounds(1, 5), extras=("batch",))  # With this seed, the thinking is redacted.
    yield script(rounds(1, 7, size=12_000), ASK, Step(Act.EDIT, list(Quote).index(Quote.TOOL_OUTPUT)), ASK)
    yield script(_JOIN, _LOG)
    yield script(_LOG, _JOIN, _SMALL, _RESTART, _SMALL)
    yield script(_LOG, Step(Act.EMPTIED_STORE), Step(Act.CREDENTIAL, payload=_FILE), rounds(1, 1))
    yield script(_LOG, _RESTART, _UNREACHABLE, rounds(3, 1, PayloadKind.LOG))
    yield script(_LOG, _revise(Revision.RESULT), _UNREACHABLE, _SMALL)
    yield script(_LOG, _UNREACHABLE, _EXPAND)
    yield script(_LOG, _SPOKEN, _SMALL, Step(Act.LOST_STORE), _SMALL, _SMALL, _SMALL)
    yield script(_LOG, _SPOKEN, _revise(Revision.OLD_THINKING))
    # These edits drop all thinking, so the hidden round's is the first, and is then dropped too.
    yield script(_LOG, _revise(Revision.SYSTEM), _SPOKEN, _revise(Revision.TOOLS), ASK)


def _revise(revision: Revision) -> Step:
    return Step(Act.REVISE, list(Revision).index(revision))
