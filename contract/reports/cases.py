"""A report as test cases, one for each clause and API: the cells of every grid, JUnit's and pytest's."""

from enum import StrEnum

from msgspec import Struct

from distil.contract.reports import wording
from distil.contract.results.report import Finding, Report
from distil.support.text import counted, printable
from distil.wire.api import Api


class Outcome(StrEnum):
    HELD = "held"
    VIOLATED = "VIOLATED"
    ACCEPTED = "accepted"
    """Violated, in ways that the baseline accepts."""
    NOT_EXERCISED = "not exercised"
    UNMET = "NOT EXERCISED"
    """It had to be exercised, and no API did."""
    INCOMPLETE = "incomplete"
    """The run was cut short, and the sessions that are left could still violate it."""


class Case(Struct, frozen=True):
    report: Report
    clause: str
    api: Api | None = None
    """None for all of them together."""

    @property
    def checks(self) -> int:
        return self.report.checks(self.clause, self.api)

    @property
    def findings(self) -> list[Finding]:
        """Those that fail the run come first."""
        own = self.report.findings_of(self.clause, self.api)
        return sorted(own, key=lambda found: (not found.blocks, not found.fails))

    @property
    def outcome(self) -> Outcome:
        findings = self.findings
        if findings and findings[0].blocks:
            return Outcome.VIOLATED
        if self.report.is_unfinished(self.clause, self.api):
            return Outcome.INCOMPLETE
        if findings and findings[0].fails:
            return Outcome.ACCEPTED
        if self.checks:
            return Outcome.HELD
        unmet = self.clause in self.report.required and not self.report.checks(self.clause)
        return Outcome.UNMET if unmet else Outcome.NOT_EXERCISED

    @property
    def message(self) -> str:
        match self.outcome:
            case Outcome.HELD:
                return f"held in {counted(self.checks, 'comparison')}"
            case Outcome.VIOLATED:
                return wording.summary(self.findings[0])
            case Outcome.ACCEPTED:
                return f"accepted by the baseline: {printable(self.findings[0].accepted)}"
            case Outcome.INCOMPLETE:
                why = wording.gist(self.report.unjudged)
                return f"incomplete after {counted(self.checks, 'comparison')}: {why}"
            case Outcome.UNMET:
                return f"{wording.title(self.clause)} was promised, but no session exercised it"
        return "not exercised: no session gave this clause anything to compare"

    @property
    def details(self) -> str:
        return wording.as_text(self.report, self.findings)


def cases(report: Report, api: Api | None = None) -> list[Case]:
    from distil.contract.clauses.registry import all_clauses  # An audit of a client shows no grid.

    return [Case(report, clause, api) for clause in all_clauses() if clause in report.clauses]
