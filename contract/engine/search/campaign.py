"""One run's sessions and shrinking, as tasks for the workers and events for a collector."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import msgspec

from distil.contract.clauses.registry import binding
from distil.contract.engine.search.shrink import Shrink
from distil.contract.engine.search.sweep import Played, Sweep, batches
from distil.contract.engine.search.triage import Triage
from distil.contract.engine.search.workers import Workers
from distil.contract.results.report import Finding, Tally
from distil.contract.targets.subject import Subject
from distil.shapes.script import Act, Script
from distil.support.errors import TargetError
from distil.wire.api import Api


@dataclass(frozen=True)
class Outlook:
    """How far a run has come."""

    unfinished: frozenset[Api]
    """The APIs that have sessions left to play."""
    suspects: Sequence[Finding] = ()
    """What has been seen and waits to be shrunk."""
    sessions: int = 0
    """How many are planned; zero for a search."""
    share_done: float = 0.0
    """Of the sessions' steps or, once no API is unfinished, of the runs that shrinking may take."""


Event = Tally | Finding | Outlook
"""More sessions were judged, a finding is ready, or the run has moved on."""


def clauses_of(subject: Subject) -> frozenset[str]:
    return subject.clauses or frozenset(clause.id for clause in binding(subject.promises))


class Campaign:
    def __init__(
        self, subjects: Sequence[Subject], workers: Workers, tolerated: Callable[[Finding], bool]
    ) -> None:
        self._subjects, self._workers = subjects, workers
        self._triages = [Triage(tolerated) for _ in subjects]
        self._clauses = [clauses_of(subject) for subject in subjects]
        self._shrinks = map("shrink {}".format, count())
        self._times_planned: Counter[tuple[Script, ...]] = Counter()
        self.shrinking_runs = 0

    @property
    def suspects(self) -> list[Finding]:
        return [hit.whole for triage in self._triages for hit in triage.waiting]

    def sweeps(
        self, subject: int, fixed: Iterable[Script], drawn: Iterable[Script] = (), until: float = math.inf
    ) -> list[Sweep]:
        together = batches(self._subjects[subject], fixed, drawn)
        return [Sweep(self._name_of(each), subject, self._clauses[subject], each, until) for each in together]

    def _name_of(self, scripts: tuple[Script, ...]) -> str:
        """Not by its position, or a failure that is saved would change the text of all other sessions."""
        self._times_planned[scripts] += 1
        return f"sweep {self._times_planned[scripts]} of {msgspec.json.encode(scripts).decode()}"

    def play(self, sweeps: Sequence[Sweep]) -> Iterator[Played]:
        for sweep, results in zip(sweeps, self._workers.map(sweeps), strict=True):
            for played in results:
                for hit in played.hits:
                    self._triages[sweep.subject].add(hit)
                yield played

    def shrink_a_round(self, until: float = math.inf) -> Iterator[Finding]:
        tasks = [
            Shrink(next(self._shrinks), subject, self._clauses[subject], hit, triage.hints_for(hit), until)
            for subject, triage in enumerate(self._triages)
            for hit in triage.next_round()
        ]
        for task, shrunk in zip(tasks, self._workers.map(tasks), strict=True):
            self.shrinking_runs += shrunk.runs
            yield from self._triages[task.subject].settle(task.hit, shrunk.findings)

    def with_leftovers(self, events: Iterator[Event]) -> Iterator[Event]:
        """An interruption, or a target that dies, still yields what was found before it is raised again."""
        try:
            yield from events
        except (KeyboardInterrupt, TargetError):
            yield from self._leftovers()
            raise
        yield from self._leftovers()

    def _leftovers(self) -> Iterator[Finding]:
        return (finding for triage in self._triages for finding in triage.leftovers())


def can_play(subject: Subject, script: Script, *, in_full: bool) -> bool:
    """Whether it can be given the script's idle gaps and restarts.

    Without a clock an overlap still happens, and may be how a failure was found, but not `in_full` length.
    """
    acts = {step.act for step in script.steps}
    waits = Act.IDLE in acts or (in_full and Act.OVERLAP in acts)
    if Act.LOST_STORE in acts and not subject.can_lose_store:
        return False
    return (subject.sees_clock or not waits) and (subject.renewable or Act.RESTART not in acts)
