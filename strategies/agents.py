"""The sessions that an agent is put through: a fixed set, random ones, and simpler forms of a failing one."""

from collections.abc import Iterator
from itertools import count
from random import Random

from msgspec import structs

from distil.shapes.agent_script import ASKING, ORDINARY_SIZE, REPLYING, AgentAct, AgentStep, AgentSteps

_LARGE = 36_000
"""Just under the size at which the common agents cut a result."""
_NEARLY_FULL = 100_000
_AN_HOUR_AND_MORE = 3_900

ROUND, QUESTION = AgentStep(AgentAct.ROUND), AgentStep(AgentAct.QUESTION)
_EDIT, _COMMIT = AgentStep(AgentAct.EDIT), AgentStep(AgentAct.COMMIT)
_TEN_MINUTES = AgentStep(AgentAct.IDLE, 600)
"""Longer than the shortest lifetime of a cache, and shorter than the others."""
_REREAD, _MIDNIGHT = AgentStep(AgentAct.REREAD), AgentStep(AgentAct.MIDNIGHT)
_RESTART, _FRESH = AgentStep(AgentAct.RESTART), AgentStep(AgentAct.FRESH)


def _rounds(rounds: int, calls: int = 1, size: int = ORDINARY_SIZE) -> AgentStep:
    return AgentStep(AgentAct.ROUND, calls - 1, size, rounds - 1)


LEAD_IN = _rounds(2, size=8_000)
"""It takes even a small agent's prompt past every model's minimum for caching."""
PROBE = (LEAD_IN, QUESTION, _rounds(5), _rounds(1, calls=3), QUESTION)
"""It comes first in every run, and shows which tools work and whether the agent keeps its conversation.

It has no pause, and its history is longer than any that the other sessions pause at. So if the agent cuts
one of those and not this, the pause was the cause.
"""

_EVERYDAY = (
    *(LEAD_IN, _REREAD, _EDIT, _REREAD, _COMMIT, ROUND, _EDIT, AgentStep(AgentAct.IDLE, 260)),
    *(_RESTART, ROUND, _FRESH, ROUND),
)
_LATE = (
    *(LEAD_IN, _MIDNIGHT, ROUND, QUESTION, _rounds(3), _TEN_MINUTES, ROUND),
    *(AgentStep(AgentAct.IDLE, _AN_HOUR_AND_MORE), QUESTION, _rounds(2)),
)
_PRESSED = (
    *(AgentStep(AgentAct.PRESSURE, 120), _rounds(4)),
    *(AgentStep(AgentAct.PRESSURE, _NEARLY_FULL), _rounds(3), QUESTION, _rounds(3)),
)
# Each round adds a small share, so that a window of any size up to about 200,000 tokens is seen to slide.
_HEAVY = (_rounds(12, size=8_000), _rounds(8, size=18_000), _rounds(10, size=_LARGE))
_TROUBLES = (
    *(AgentStep(AgentAct.UPSTREAM_ERROR, 429), _rounds(2)),
    *(AgentStep(AgentAct.UPSTREAM_ERROR, 529), _rounds(2)),
    *(AgentStep(AgentAct.BROKEN_REPLY), _rounds(2), AgentStep(AgentAct.MISSING_FILE), _rounds(5)),
)
_CHATTY = (
    *(LEAD_IN, *(QUESTION, ROUND) * 3, _TEN_MINUTES, *(QUESTION, ROUND) * 3),
    *(structs.replace(QUESTION, repeat=4), structs.replace(_RESTART, repeat=1)),
)
_SAVED = (_rounds(1, size=24_000), _rounds(1, calls=3), QUESTION, _RESTART, _MIDNIGHT, _RESTART)
# Two tools in a random order keep theirs half of the time.
_NEW_CONVERSATIONS = (ROUND, structs.replace(_FRESH, repeat=5))


def fixed_sessions(*, few_turns: bool) -> list[AgentSteps]:
    """With `few_turns`, it leaves out the turns that it can, since each may start the agent anew."""
    common = [_EVERYDAY, _LATE, (_rounds(30 if few_turns else 52), *_PRESSED), _HEAVY]
    if few_turns:
        return [*common, (LEAD_IN, *_TROUBLES)]
    # An agent that gives up at an error needs a finished turn to resume from.
    troubled = (LEAD_IN, QUESTION, *_TROUBLES, QUESTION, _RESTART)
    return [*common, troubled, _CHATTY, _SAVED, _NEW_CONVERSATIONS]


def random_sessions(seed: str) -> Iterator[AgentSteps]:
    for number in count():
        random = Random(f"{seed}/{number}")
        events = [step for _ in range(random.randint(3, 6)) for step in _episode(random)]
        if random.random() < 0.3:
            events.insert(random.randrange(len(events)), _MIDNIGHT)
        yield (LEAD_IN, *events)


def _episode(random: Random) -> Iterator[AgentStep]:
    """Something happens, perhaps the user asks again, and the model works on."""
    amounts = {
        AgentAct.IDLE: (70, 240, 400, _AN_HOUR_AND_MORE),
        AgentAct.UPSTREAM_ERROR: (429, 500, 529),
        AgentAct.PRESSURE: (60, 120, 180, _NEARLY_FULL),
    }
    act = random.choice([act for act in AgentAct if act is not AgentAct.MIDNIGHT])
    if act is AgentAct.PRESSURE:  # An agent can only make room in a history that has some length.
        yield _rounds(20)
    yield AgentStep(act, random.choice(amounts.get(act, (0,))))
    if act not in ASKING and random.random() < 0.4:
        yield QUESTION
    size = random.choice((300, ORDINARY_SIZE, ORDINARY_SIZE, 8_000, _LARGE))
    yield _rounds(random.choice((1, 2, 3, 8)), random.choice((1, 1, 2, 5)), size)


def unrolled(steps: AgentSteps) -> list[AgentStep]:
    return [structs.replace(step, repeat=0) for step in steps for _ in range(step.repeat + 1)]


def rolled(steps: list[AgentStep]) -> AgentSteps:
    """The opposite of `unrolled`."""
    found: list[AgentStep] = []
    for step in steps:
        if found and structs.replace(found[-1], repeat=0) == step:
            step = structs.replace(step, repeat=found.pop().repeat + 1)
        found.append(step)
    return tuple(found)


def simpler(steps: AgentSteps) -> Iterator[AgentSteps]:
    """Each costs a run of the agent, so the likeliest and boldest come first. The last step always stays."""
    if (steps[:1] == (LEAD_IN,) and len(steps) <= 2) or len(steps) <= 1:
        return
    *earlier, last = steps
    events = [step for step in earlier if step.act is not AgentAct.ROUND]
    candidates = [
        (LEAD_IN, last),
        *((LEAD_IN, event, last) for event in reversed(events) if event.act not in REPLYING),
        *((*earlier[:at], *earlier[at + 1 :], last) for at, step in enumerate(earlier) if step in events),
        *((*earlier[:at], *earlier[at + 1 :], last) for at, step in enumerate(earlier) if step not in events),
        tuple(structs.replace(step, n=0) if step.act is AgentAct.ROUND else step for step in steps),
    ]
    yield from (each for each in dict.fromkeys(candidates) if weight(each) < weight(steps))


def weight(steps: AgentSteps) -> tuple[int, ...]:
    """The lighter of two sessions is the simpler."""
    return len(agent_features(steps)), sum(step.repeat + 1 for step in steps)


def agent_features(steps: AgentSteps) -> frozenset[str]:
    """What a session holds besides plain rounds."""
    found = {str(step.act) for step in steps if step.act is not AgentAct.ROUND}
    rounds = [step for step in steps if step.act is AgentAct.ROUND]
    found |= {"parallel calls" for step in rounds if step.n}
    return frozenset(found | {"large results" for step in rounds if step.size > LEAD_IN.size})
