"""Runs the sessions of a baseline's entries again, and the sessions around them.

An entry's own session tells a fault that is gone from one that a run did not come upon. Those around it are
tried before a finding is accepted, since a fault may not need all that its shrunk session holds. An entry
that asked for all of that would fail under the next seed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from distil.contract.baseline import Entry
from distil.contract.clauses.registry import all_clauses
from distil.contract.engine.search.campaign import can_play, clauses_of
from distil.contract.engine.session.runner import SessionRunner, runners_of
from distil.contract.judging.judgement import judge
from distil.contract.targets.subject import Subject
from distil.shapes.models import models_of
from distil.shapes.payload import Payload
from distil.shapes.script import Act, Placement, Profile, Script, Step
from distil.strategies.search.choices import own_markers
from distil.strategies.search.shrinking import features

_MOST_RUNS = 1_500
_ROUND = Step(Act.TOOL, payload=Payload(size=4_000, seed=60))
_SECONDS = {Act.IDLE: (200, 600), Act.OVERLAP: (200,)}
_STEPS = [Step(act, n, _ROUND.payload) for act in Act for n in _SECONDS.get(act, (0,))]
_TRIES = 3
"""A fault may be random."""


def fixed_among(entries: Iterable[Entry], subjects: Sequence[Subject]) -> frozenset[Entry]:
    """Those whose session can be played here and no longer shows their fault."""
    fixed = set()
    with runners_of(subjects) as runners:
        for runner in runners:
            runner.begin("baseline")
        for entry in entries if subjects else ():
            script = entry.session
            playable = script and _can_show(subjects[0], script, entry.clause)
            if script and playable and not any(shows(runner, entry, script) for runner in runners * _TRIES):
                fixed.add(entry)
    return frozenset(fixed)


def _can_show(subject: Subject, script: Script, clause: str) -> bool:
    if script.agent is not None or script.api not in subject.apis or clause not in clauses_of(subject):
        return False
    needs_restarts = all_clauses()[clause].needs_restarts
    return can_play(subject, script, in_full=True) and (subject.renewable or not needs_restarts)


def shows(runner: SessionRunner, entry: Entry, script: Script) -> bool:
    clauses = [entry.clause]
    history = runner.run(script, clauses, thrifty=True)
    return any(map(entry.has_cause, judge(history, script.api, clauses).violations))


def loosened(entries: Iterable[Entry], subjects: Sequence[Subject]) -> list[Entry]:
    """Drops each need without which the fault also shows, and then each entry that another covers."""
    runs, kept = 0, list[Entry]()
    with runners_of(subjects[:1]) as runners:
        for runner in runners:
            runner.begin("near the findings")
        for entry in sorted(entries, key=lambda each: len(each.needs)):
            if any(other.covers(entry) for other in kept):
                continue
            needs = entry.needs
            for script in _around(entry.session) if entry.session and runners else ():
                if runs < _MOST_RUNS and not needs <= features(script):
                    runs += 1 + runners[0].runs_for_starts(script)
                    needs &= features(script) if shows(runners[0], entry, script) else needs
            loose = replace(entry, needs=needs)
            kept = [*(other for other in kept if not loose.covers(other)), loose]
    return sorted(kept, key=lambda each: (each.clause, each.code, each.api or ""))


def _around(script: Script) -> Iterator[Script]:
    steps = script.steps
    for model in models_of(script.api):
        for thinking in model.thinking:
            longer = (_ROUND, *steps, _ROUND)
            yield structs.replace(script, model=model.name, thinking=thinking, steps=longer)
    for step in _STEPS:
        yield structs.replace(script, steps=(*steps[:-1], step, *steps[-1:], _ROUND))
        yield structs.replace(script, steps=(*steps, step, _ROUND))
        for at, old in enumerate(steps):
            if old.act is not Act.TOOL or at == len(steps) - 1:
                yield structs.replace(script, steps=(*steps[:at], step, *steps[at + 1 :]))
    for markers in Placement if own_markers(script.api, Profile.SDK) is not Placement.NONE else ():
        yield structs.replace(script, markers=markers)
