"""Gathers a run's events into its report, and saves each finding's script as it arrives."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import product
from pathlib import Path

from distil.contract.clauses.registry import all_clauses, whole_run_clauses
from distil.contract.engine.search.campaign import Event, Outlook, clauses_of
from distil.contract.judging.judgement import whole_run
from distil.contract.results import saved
from distil.contract.results.report import Blame, Finding, Report, Tally
from distil.contract.targets.subject import Subject
from distil.shapes.script import Script
from distil.strategies.search.shrinking import features
from distil.support.errors import TargetError, why_stopped


class Collector:
    def __init__(self, subjects: Sequence[Subject], folder: Path | None = None) -> None:
        """Failures are saved in `folder`, if there is one."""
        self._subjects, self._folder = subjects, folder
        self._began = time.monotonic()
        self.unjudged = ""
        """Why the run was cut short, if it was."""
        self.outlook = Outlook(subjects[0].apis if subjects else frozenset())
        self._files: dict[Script, str] = {}
        self.tally = Tally()
        self.findings: list[Finding] = []

    def take(self, events: Iterable[Event], on_event: Callable[[], None] = lambda: None) -> None:
        """What was found is kept through Ctrl-C, and when the target dies."""
        stream = iter(events)
        try:
            try:
                for event in stream:
                    self._add(event)
                    on_event()
            except KeyboardInterrupt as interruption:
                self.unjudged = why_stopped(interruption)
                self._wind_up(stream, interruption)
        except TargetError as error:
            self.unjudged = str(error)

    def _wind_up(self, stream: Iterator[Event], interruption: KeyboardInterrupt) -> None:
        """If it came between two events, the engine has not heard of it yet."""
        try:
            if isinstance(stream, Generator):
                self._add(stream.throw(interruption))
            for event in stream:
                self._add(event)
        except (KeyboardInterrupt, StopIteration):
            pass

    def report(self, command: str, *, seed: int | None = None, whole: bool = True) -> Report:
        """A run that is not `whole` leaves out the clauses about a whole run, and requires no promise."""
        first = self._subjects[0]
        left_out = frozenset() if whole else whole_run_clauses()
        unfinished = self.outlook.unfinished if self.unjudged else frozenset()
        clauses = clauses_of(first) - left_out
        for cell in product(left_out, self.tally.bills):
            del self.tally.checks[cell]
        unjudged, notes = self.unjudged, list(_limits(first))
        if not unjudged and (untested := first.untested()):
            if whole:
                unjudged = untested
            else:
                notes.append(f"{untested.capitalize()}.")
        if not (unjudged or self.tally.bill.changed):
            unjudged = first.misfit()
        return Report(
            command=command,
            target=" and ".join(subject.name for subject in self._subjects if not subject.concerns),
            tally=self.tally,
            findings=[*self.findings, *whole_run(self.tally, () if unfinished else clauses)],
            seconds=time.monotonic() - self._began,
            clauses=clauses,
            required=first.promises if whole else frozenset(),
            arguments=first.arguments,
            seed=seed,
            notes=(*notes, *sorted(self.tally.notes)),
            unjudged=unjudged,
            cut_short=bool(self.unjudged),
            unfinished=unfinished,
        )

    def _add(self, event: Event) -> None:
        if isinstance(event, Tally):
            self.tally += event
        elif isinstance(event, Outlook):
            self.outlook = event
        elif not any(_covers(known, event) for known in self.findings):
            self.findings = [known for known in self.findings if not _covers(event, known)]
            self.findings.append(replace(event, file=event.file or self._file_of(event)))

    def _file_of(self, finding: Finding) -> str | None:
        script = finding.script
        if script and script not in self._files and self._folder and finding.blame is Blame.TARGET:
            try:
                self._files[script] = str(saved.save(self._folder, script, finding.clause, finding.symptom))
            except OSError as error:
                self.tally.notes.add(f"Failures could not be saved in {self._folder}: {error.strerror}.")
        return self._files.get(script) if script else None


Progress = Callable[[Collector], AbstractContextManager[Callable[[], None]]]
"""Shows a run as it goes. It yields a function, which is called whenever the collector has changed."""


def _covers(one: Finding, other: Finding) -> bool:
    """The pipeline and its entry points may each find the same bug."""
    if one.cause != other.cause or not (one.script and other.script):
        return False
    if one.shrunk and not other.shrunk:
        return True
    return one.shrunk == other.shrunk and features(one.script) <= features(other.script)


def _limits(subject: Subject) -> Iterator[str]:
    for api, reason in subject.skipped.items():
        yield f"{api} was skipped: {reason}"
    clauses = all_clauses().values()
    if not subject.sees_clock:
        timed = " and ".join(f"({clause.id})" for clause in clauses if clause.needs_clock)
        yield (
            f"The target cannot see idle gaps, so {timed} is not exercised. libfaketime, if installed, "
            "shows them to a program that --cmd starts, unless it is a static or Go binary. "
            "--real-time waits through them."
        )
    if not subject.renewable:
        parts = {f"({clause.id})": clause for clause in clauses}
        *others, last = [
            *(name for name, each in parts.items() if each.needs_restarts and not each.part_needing_restarts),
            *(f"{part} in {name}" for name, each in parts.items() if (part := each.part_needing_restarts)),
        ]
        yield f"The target cannot be restarted, so {', '.join(others)} and {last} go unchecked."
