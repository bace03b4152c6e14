"""Turns many hits into few findings, by choosing which hits to shrink."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from distil.contract.engine.search.hits import Hit
from distil.contract.results.report import MOST_SHRINKS, Cause, Finding, Level
from distil.shapes.script import Script
from distil.strategies.search.shrinking import features, transplant

_MOST_WAITING = 12
_MOST_AT_ONCE = 4
_MOST_HINTS = 2
_MOST_DETAILS = 8
"""For one code on one API. An error that quotes its request may never read the same twice."""
_NO_RACE = "it also happens with a provider that takes its time, and a clock that does not jump"


class Triage:
    def __init__(self, tolerated: Callable[[Finding], bool]) -> None:
        self._tolerated = tolerated
        self._waiting: defaultdict[Cause, list[tuple[bool, Hit]]] = defaultdict(list)
        """Each hit with whether a baseline may accept it, the most promising first."""
        self._found: defaultdict[Cause, list[Script]] = defaultdict(list)
        self._shrinks: Counter[Cause] = Counter()

    @property
    def waiting(self) -> list[Hit]:
        """The best hit of each cause that has any."""
        return [hits[0][1] for hits in self._waiting.values() if hits]

    def add(self, hit: Hit) -> None:
        cause = hit.whole.cause
        details = [each for each in self._waiting if each[:5] == cause[:5]]
        if self._is_wanted(hit) and (cause in details or len(details) < _MOST_DETAILS):
            hits = self._waiting[cause]
            hits.append((self._tolerated(hit.unshrunk), hit))
            # Hits of an accepted fault must not crowd out those of a new one with the same code.
            hits.sort(key=lambda each: (each[0], each[1].whole.turn, len(each[1].needs)))
            del hits[_MOST_WAITING:]

    def next_round(self) -> list[Hit]:
        """The most novel hits, as far as shrinking one is unlikely to explain another."""
        chosen: list[Hit] = []
        for hit in sorted(self.waiting, key=self._priority):
            if len(chosen) < _MOST_AT_ONCE and not any(_are_related(hit, other) for other in chosen):
                chosen.append(hit)
        return chosen

    def hints_for(self, hit: Hit) -> tuple[Script, ...]:
        cause = hit.whole.cause
        alike = [] if self._found[cause] else self._alike(cause)
        return tuple(transplant(script, cause.api) for script in alike[:_MOST_HINTS])

    def settle(self, hit: Hit, findings: list[Finding]) -> list[Finding]:
        """Takes what shrinking `hit` gave, and returns those findings that are new."""
        cause = hit.whole.cause
        self._shrinks[cause] += 1
        if not (findings or self._found[cause]) and self._shrinks[cause] == 1:
            findings = [_unconfirmed(hit.whole)]
        new = [
            each
            for each in findings
            if each.script and not self._explained(each.cause, features(each.script))
        ]
        for finding in new:
            self._found[finding.cause].append(finding.script or hit.script)
        for hits in self._waiting.values():
            hits[:] = [each for each in hits if each[1] is not hit and self._is_wanted(each[1])]
        return new

    def leftovers(self) -> Iterator[Finding]:
        """The causes that were never shrunk, each in its session as far as it first shows."""
        for cause, hits in self._waiting.items():
            if hits and not self._found[cause]:
                yield hits[0][1].unshrunk

    def _is_wanted(self, hit: Hit) -> bool:
        """One shrink will do for a cause that does not fail the run."""
        cause, most = hit.whole.cause, MOST_SHRINKS if hit.whole.fails else 1
        return self._shrinks[cause] < most and not self._explained(cause, hit.needs)

    def _priority(self, hit: Hit) -> tuple[object, ...]:
        finding, cause = hit.whole, hit.whole.cause
        return not finding.fails, len(self._alike(cause)), len(self._found[cause]), finding.turn

    def _alike(self, cause: Cause) -> list[Script]:
        """What was found with the same code, on any API."""
        alike = (scripts for each, scripts in self._found.items() if each._replace(api=cause.api) == cause)
        return [script for scripts in alike for script in scripts]

    def _explained(self, cause: Cause, needs: frozenset[str]) -> bool:
        return any(features(script) <= needs for script in self._found[cause])


def _unconfirmed(finding: Finding) -> Finding:
    if finding.may_be_a_race:
        finding = replace(finding, level=Level.UNKNOWN, fails=False, assumption=_NO_RACE)
    return replace(finding, flaky=True)


def _are_related(one: Hit, other: Hit) -> bool:
    return one.script == other.script or one.whole.root == other.whole.root
