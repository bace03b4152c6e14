"""The task of playing and judging sessions, and the rules by which sessions share a proxy's restarts.

A proxy may take many seconds to start. So scripts that restart it are played together, and one restart
serves them all. A script that also has an idle gap cannot join them, since its gap would let their cached
prefixes expire.
"""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import msgspec
from msgspec import structs

from distil.contract.engine.search.explore import Observation, observe
from distil.contract.engine.search.hits import Hit, hits_in
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.judgement import judge
from distil.contract.judging.sketch import interest_of, sketch_of
from distil.contract.results.report import Tally
from distil.contract.targets.subject import Subject
from distil.shapes.script import UPSETS, Act, Script, Step

MOST_TOGETHER = 32
_ONE_RESTART_ALONE_IN = 12


@dataclass(frozen=True)
class Played:
    script: Script
    tally: Tally
    hits: list[Hit]
    observation: Observation | None


@dataclass(frozen=True)
class Sweep:
    name: str
    """Differs from every other task's in the run."""
    subject: int
    clauses: frozenset[str]
    scripts: tuple[Script, ...]
    until: float = math.inf
    """When a `fuzz` ends, on the monotonic clock."""

    def __call__(self, runners: Sequence[SessionRunner]) -> list[Played]:
        if time.monotonic() > self.until:
            return []
        runner = runners[self.subject]
        runner.begin(self.name)
        clauses, played = self.clauses, []
        for script, turns in zip(self.scripts, runner.play_together(self.scripts, self.until), strict=True):
            history = runner.with_controls(script, turns, clauses, thrifty=True)
            judgement = judge(history, script.api, clauses)
            if (interest := interest_of(history)) > runner.sampled:
                runner.sampled, judgement.tally.sample = interest, sketch_of(history)
            hits = hits_in(script, judgement, runner.subject.strict_bytes)
            seen = observe(script, history) if self.until < math.inf else None
            played.append(Played(script, judgement.tally, hits, seen))
        return played


def batches(subject: Subject, fixed: Iterable[Script], drawn: Iterable[Script]) -> list[tuple[Script, ...]]:
    """The scripts that are played together, most of them alone. Only `drawn` ones are ever altered."""
    if not (subject.remote and subject.renewable):
        return [(script,) for script in (*fixed, *drawn)]
    alone, together = list[Script](), list[Script]()
    for script in (*fixed, *(_rationed(subject, script) for script in drawn)):
        (together if can_share_restarts(subject, script) else alone).append(script)
    shared = [tuple(together[at : at + MOST_TOGETHER]) for at in range(0, len(together), MOST_TOGETHER)]
    single = [(script,) for script in alone]
    # Not first, where they would hold up the first findings, nor last, where other workers would stand idle.
    return [*single[: len(single) // 3], *shared, *single[len(single) // 3 :]]


def can_share_restarts(subject: Subject, script: Script) -> bool:
    has_gaps = subject.sees_clock and any(map(_is_gap, script.steps))
    restarts = subject.remote and subject.renewable and _has(script, Act.RESTART)
    return restarts and not has_gaps and not _is_upset(script)


def _rationed(subject: Subject, script: Script) -> Script:
    """With one restart at most. Beside it, only one script in a few keeps its gaps, or a lost store."""
    has_own_start = crc32(msgspec.json.encode(script)) % _ONE_RESTART_ALONE_IN == 0
    if not has_own_start:
        script = structs.replace(script, steps=tuple(s for s in script.steps if s.act is not Act.LOST_STORE))
    if not _has(script, Act.RESTART):
        return script
    keeps_gaps = not subject.sees_clock or has_own_start

    def steps() -> Iterator[Step]:
        restarted = False
        for step in script.steps:
            if step.act is Act.RESTART:
                yield from [structs.replace(step, repeat=0)] * (not restarted)
                restarted = True
            else:
                yield structs.replace(step, n=0) if _is_gap(step) and not keeps_gaps else step

    return structs.replace(script, steps=tuple(steps()))


def _has(script: Script, act: Act) -> bool:
    return any(step.act is act for step in script.steps)


def _is_upset(script: Script) -> bool:
    return any(step.act in UPSETS for step in script.steps)


def _is_gap(step: Step) -> bool:
    return step.act in (Act.IDLE, Act.OVERLAP) and step.n > 0
