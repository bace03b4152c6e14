"""One worker's run: sweep scripts without stopping, then shrink each distinct finding."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs

from distil.contract.clauses import binding
from distil.contract.engine.judging import judge
from distil.contract.engine.results import Finding, Tally
from distil.contract.engine.rig import Rig
from distil.contract.engine.sketch import interest_of, sketch_of
from distil.contract.engine.triage import Triage
from distil.contract.history import History
from distil.contract.targets.subject import Subject
from distil.shapes.script import Act, Script
from distil.wire.errors import TargetError

Event = Tally | Finding
"""More sessions were judged, or a finding is ready."""


@dataclass(frozen=True)
class Stage:
    subject: Subject
    scripts: Iterable[Script]
    optional: bool = False
    """It may be cut short for time, and lose its restarts where those are slow."""
    observe: Callable[[Script, History], None] | None = None


@dataclass(frozen=True)
class Pace:
    """In seconds from the start of the run."""

    optional_until: float = math.inf
    patience: float = math.inf
    """How long to go on sweeping for a target that has already failed."""
    shrinking: float = math.inf
    """How long to shrink once the sweep is over."""
    shrink_share: float = 0.0
    """The part of the sweep's time that may go to shrinking as findings come."""


def clauses_of(subject: Subject) -> frozenset[str]:
    return frozenset(clause.letter for clause in binding(subject.promises))


class Campaign:
    def __init__(self, pace: Pace, tolerated: Callable[[Finding], bool] = lambda finding: False) -> None:
        self._pace, self._tolerated = pace, tolerated
        self._began = time.monotonic()
        self._shrinking = 0.0
        self._sampled: tuple[bool, ...] = ()
        self._benches: dict[str, tuple[Rig, Triage]] = {}

    def run(self, stages: Sequence[Stage]) -> Iterator[Event]:
        """An interruption, or a target that dies, still yields what was found before it is raised again."""
        try:
            for stage in stages:
                yield from self._sweep(stage)
            deadline = time.monotonic() + self._pace.shrinking
            for _, triage in self._benches.values():
                while triage.waiting and time.monotonic() < deadline:
                    yield from triage.work(deadline)
        except (KeyboardInterrupt, TargetError):
            yield from self._leftovers()
            raise
        else:
            yield from self._leftovers()
        finally:
            for rig, _ in self._benches.values():
                rig.close()

    def _leftovers(self) -> Iterator[Finding]:
        for _, triage in self._benches.values():
            yield from triage.leftovers()

    def _sweep(self, stage: Stage) -> Iterator[Event]:
        subject, clauses = stage.subject, clauses_of(stage.subject)
        if subject.name not in self._benches:
            rig = Rig(subject)
            self._benches[subject.name] = rig, Triage(rig, clauses)
        rig, triage = self._benches[subject.name]
        for script in stage.scripts:
            elapsed = time.monotonic() - self._began
            if elapsed > self._pace.patience and any(
                each.fails and not self._tolerated(each) for each in triage.waiting
            ):
                yield Tally(
                    notes={"The sweep stopped early, because the target is slow and had already failed."}
                )
                return
            if stage.optional and elapsed > self._pace.optional_until:
                return
            if stage.optional and not rig.can_afford_a_start:
                script = structs.replace(
                    script, steps=tuple(s for s in script.steps if s.act is not Act.RESTART)
                )
            judgement = judge(rig.run(script, clauses, thrifty=True), script.api, clauses)
            triage.add(script, judgement)
            if stage.observe:
                stage.observe(script, judgement.history)
            if (interest := interest_of(judgement.history)) > self._sampled:
                self._sampled, judgement.tally.sample = interest, sketch_of(judgement.history)
            yield judgement.tally
            if triage.waiting and self._shrinking < self._pace.shrink_share * elapsed:
                began = time.monotonic()
                yield from triage.work(self._began + self._pace.optional_until + self._pace.shrinking)
                self._shrinking += time.monotonic() - began
