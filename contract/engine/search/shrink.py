"""The task of shrinking one hit, confirming it by a rerun and pricing it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from distil.contract.clauses.registry import all_clauses
from distil.contract.engine.search.hits import Hit, up_to
from distil.contract.engine.search.sweep import MOST_TOGETHER, can_share_restarts
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.history.turn import Turn
from distil.contract.judging.judgement import Judgement, judge
from distil.contract.judging.pricing import stretched, typical_cost
from distil.contract.results.report import Blame, Cause, Finding, Level
from distil.shapes.script import Script
from distil.strategies.search.shrinking import candidates, shrink

MOST_RUNS = 250
"""For one hit. See `_Trials.runs`."""
_RUNS_A_HANG = 100
"""A request that hangs takes the whole of the target's timeout."""
_RERUNS = 2
_RERUNS_OF_A_RACE = 4


@dataclass(frozen=True)
class Shrunk:
    findings: list[Finding]
    """The hit's cause, and any other that first shows at the same turn. Empty if it did not show again."""
    runs: int


@dataclass(frozen=True)
class Shrink:
    name: str
    """Differs from every other task's in the run."""
    subject: int
    clauses: frozenset[str]
    hit: Hit
    hints: tuple[Script, ...] = ()
    """Small scripts that may show the same cause, and are tried first."""
    until: float = math.inf
    """When a `fuzz` ends, on the monotonic clock."""

    def __call__(self, runners: Sequence[SessionRunner]) -> Shrunk:
        runner, hit, cause = runners[self.subject], self.hit, self.hit.whole.cause
        runner.begin(self.name)
        trials, gave_up = _Trials(runner, hit.script), False

        def still_fails(candidate: Script, cut: bool = True) -> Script | None:
            nonlocal gave_up
            if gave_up := trials.runs >= MOST_RUNS or time.monotonic() > self.until:
                return None
            history = runner.with_controls(candidate, trials.play(candidate), [cause.clause], thrifty=True)
            judgement = judge(history, candidate.api, [cause.clause])
            if cause not in judgement.violations:
                return None
            trials.smallest = up_to(candidate, judgement, cause) if cut else candidate
            return trials.smallest

        whole = hit.whole.script or hit.script
        reruns = _RERUNS_OF_A_RACE if hit.whole.may_be_a_race else 0
        if not all(self._confirmed(runner, whole) for _ in range(reruns)):
            return Shrunk([], 0)
        script = next(filter(None, map(still_fails, self.hints)), None) or shrink(hit.script, still_fails)
        # Twice, since a target that decides at random would otherwise have the whole session shrunk again.
        findings = self._confirmed(runner, script) or self._confirmed(runner, script)
        # A later step can shape earlier requests, as by declaring a tool, and then a cut loses the fault.
        if not findings and still_fails(whole):
            script = shrink(whole, lambda candidate: still_fails(candidate, cut=False))
            findings = self._confirmed(runner, script)
        findings = [replace(each, shrunk=not gave_up) for each in findings]
        for _ in range(_RERUNS):
            findings = findings or self._confirmed(runner, whole)
        return Shrunk(findings, trials.runs)

    def _confirmed(self, runner: SessionRunner, script: Script) -> list[Finding]:
        """Another cause that shows sooner is left out, because it has a smaller session."""
        judgement = judge(runner.run(script, self.clauses), script.api, self.clauses)
        if not (own := judgement.violations.get(self.hit.whole.cause)):
            return []
        beside = [cause for cause, found in judgement.violations.items() if found[0].turn is own[0].turn]
        return findings_in(runner, script, judgement, beside)


@dataclass
class _Trials:
    """Plays a shrinker's candidates. A restart that one needs also serves those that may come after it."""

    runner: SessionRunner
    smallest: Script
    """Of those that fail."""
    runs: int = 0
    """The candidates so far, and more for each start and each hang."""
    _played_ahead: dict[Script, list[Turn]] = field(default_factory=dict)

    def play(self, script: Script) -> list[Turn]:
        if script not in self._played_ahead:
            shares = partial(can_share_restarts, self.runner.subject)
            ahead = filter(shares, candidates(self.smallest)) if shares(script) else ()
            together = list(dict.fromkeys([script, *ahead]))[:MOST_TOGETHER]
            self._played_ahead.update(zip(together, self.runner.play_together(together), strict=True))
            self.runs += max(map(self.runner.runs_for_starts, together))
        turns = self._played_ahead.pop(script)
        self.runs += 1 + _RUNS_A_HANG * sum(turn.received.hung for turn in turns)
        return turns


def findings_in(
    runner: SessionRunner, script: Script, judgement: Judgement, causes: Sequence[Cause]
) -> list[Finding]:
    """The findings that are the target's doing, each with what it would cost in a typical session."""
    strict_bytes = runner.subject.strict_bytes
    findings = [judgement.finding(cause, strict_bytes) for cause in causes if cause.blame is Blame.TARGET]
    misses = (each.clause for each in findings if each.level is Level.CACHE)
    clauses = {clause for clause in misses if all_clauses()[clause].priced}
    longer = judge(runner.run(stretched(script), ()), script.api, clauses) if clauses else None

    def typical(finding: Finding) -> float | None:
        violations = longer.violations.get(finding.cause) if longer else None
        cost = typical_cost(longer.history, violations) if longer and violations else 0.0
        return cost or finding.typical_cost_usd

    return [replace(each, script=script, typical_cost_usd=typical(each)) for each in findings]
