"""Plays the sessions of `validate` against one mutation at a time.

A first pass, on the unbroken reference, notes the sessions in which each mutation would change a value. A
mutation then plays only those, and stops at the first violation.
"""

import gc
import multiprocessing
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import zip_longest
from typing import NamedTuple
from zlib import crc32

from benchmarks.mutation.switch import SWITCH
from distil import reference
from distil.contract.engine.search.campaign import clauses_of
from distil.contract.engine.search.plans import Plan
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.judgement import fails, judge
from distil.shapes.script import Script
from distil.strategies.hazards import hazard_scripts
from distil.strategies.promising import promising_scripts
from distil.strategies.upsets import upset_scripts
from distil.wire.api import USUAL_APIS

SUBJECTS = reference.in_both_modes()
_SECONDS_TO_SEEM_ENDLESS = 20
_AIMED = {
    script
    for api in USUAL_APIS
    for script in (*hazard_scripts(api), *upset_scripts(api, essential=False), *promising_scripts(api))
}


class Play(NamedTuple):
    """One session through one subject."""

    subject: int
    script: Script
    violation: str
    traffic: int
    """A hash of all that the target sent, to either side."""
    size: int
    """The bytes that the client sent, which stand for the time that it takes."""
    reached: frozenset[str]


class Trial(NamedTuple):
    sessions: int
    """In how many the mutation changes a value."""
    caught_by: Play | None
    changes_traffic: bool


def sessions_of_validate(drawn: int) -> Iterator[tuple[int, Script]]:
    for subject, parts in enumerate(Plan(SUBJECTS).scripts(drawn)):
        yield from ((subject, script) for part in parts for script in part)


def play(subject: int, script: Script) -> Play:
    chosen, SWITCH.would_matter = SUBJECTS[subject], set()
    clauses = clauses_of(chosen)
    with closing(SessionRunner(chosen)) as runner:
        history = runner.run(script, clauses)
    causes = (
        each for each in judge(history, script.api, clauses).violations if fails(each, chosen.strict_bytes)
    )
    violation, traffic = next((f"({each.clause}) {each.code}" for each in causes), ""), 0
    for turn in history.turns:
        for body in (*(hop.request.body for hop in turn.upstream), turn.received.body):
            traffic = crc32(body, traffic)
    size = sum(len(turn.direct.request.body) for turn in history.turns)
    return Play(subject, script, violation, traffic, size, frozenset(SWITCH.would_matter))


def unbroken(drawn: int, jobs: int) -> list[Play]:
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        return pool.starmap(play, sessions_of_validate(drawn), chunksize=16)


_PLAYS: list[Play] = []
"""Forked workers inherit it."""


def trials(caps: Mapping[str, int | None], plays: Sequence[Play], jobs: int) -> Iterator[Trial]:
    """Plays at most its cap of sessions for each mutation, in a process of its own: it may poison a cache."""
    _PLAYS[:] = sorted(plays, key=lambda each: each.size)
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(jobs, maxtasksperchild=1) as pool:
        yield from pool.imap(_try, caps.items())


def _try(task: tuple[str, int | None]) -> Trial:
    SWITCH.active, cap = task
    signal.signal(signal.SIGVTALRM, _give_up)
    plays, changes_traffic = [each for each in _PLAYS if SWITCH.active in each.reached], False
    for sound in _likeliest_first(plays)[:cap]:
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_TO_SEEM_ENDLESS, 1)
        try:
            broken = play(sound.subject, sound.script)
        except Exception as error:  # noqa: BLE001  # `validate` would not pass either.
            broken = sound._replace(violation=type(error).__name__)
        if broken.violation:
            return Trial(len(plays), broken, True)
        changes_traffic |= broken.traffic != sound.traffic
    return Trial(len(plays), None, changes_traffic)


def _give_up(*_: object) -> None:
    raise TimeoutError


def _likeliest_first(plays: list[Play]) -> list[Play]:
    """Every other one is from the scripts that were written to catch mutations, while there are any."""
    aimed = [each for each in plays if each.script in _AIMED]
    turns = zip_longest(_unlike_first(plays), _unlike_first(aimed))
    return list({id(each): each for pair in turns for each in pair if each}.values())


def _unlike_first(plays: list[Play]) -> list[Play]:
    """Each next one has the most that those before it lack: paths through the code, and kinds of step.

    Every other one takes a new path through the mutation's own module, while there is such a path.
    """
    left = {
        at: {*each.reached, *((each.subject, s.act) for s in each.script.steps)}
        for at, each in enumerate(plays)
    }
    first = []
    while any(left.values()):
        at = max(left, key=lambda at: len(left[at]) / plays[at].size ** 0.5)
        first.append(plays[at])
        shown = left.pop(at)
        for features in left.values():
            features -= shown
    ordered = [*first, *(plays[at] for at in left)]
    own = {name for name, module in SWITCH.modules.items() if module == SWITCH.modules[SWITCH.active]}
    leaders = {each.reached & own: at for at, each in reversed(list(enumerate(ordered)))}.values()
    turns = zip_longest((ordered[at] for at in sorted(leaders)), ordered)
    return list({id(each): each for pair in turns for each in pair if each}.values())
