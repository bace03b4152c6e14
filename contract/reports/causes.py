"""Gathers findings by their cause, so that a report tells of each cause once and gives it one price.

One fault usually violates several clauses, on several APIs and in several sessions, and there is a finding
for each. Findings are gathered under their root: the symptom that the others follow from.
"""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import Struct

from distil.contract.results.report import Finding
from distil.wire.api import Api


class Family(Struct, frozen=True):
    """The findings that have one cause."""

    sessions: list[list[Finding]]
    """Those of each session that shows it, the simplest session first."""

    @property
    def lead(self) -> Finding:
        """The finding whose evidence and price stand for them all."""
        return self.sessions[0][0]

    @property
    def findings(self) -> list[Finding]:
        return [found for session in self.sessions for found in session]

    @property
    def symptoms(self) -> list[Finding]:
        """One finding for each clause and code, the lead first."""
        distinct: dict[tuple[str, str], Finding] = {}
        for found in self.findings:
            distinct.setdefault((found.clause, found.code), found)
        return list(distinct.values())

    @property
    def clauses(self) -> list[str]:
        return list(dict.fromkeys(found.clause for found in self.findings))

    def priced(self, finding: Finding) -> Finding:
        """One of its findings, at the price that the cause has on that finding's API."""
        lead = next(found for found in self.findings if found.api is finding.api)
        return replace(finding, cost_usd=lead.cost_usd, typical_cost_usd=lead.typical_cost_usd)


def families(findings: Sequence[Finding]) -> list[Family]:
    """Those that fail the run come first."""
    places: dict[object, list[Finding]] = {}
    for found in findings:
        place = (found.script, found.recording, found.line, found.api, found.turn, _spot(found))
        places.setdefault((place, _standing(found)), []).append(found)
    alike: dict[object, list[list[Finding]]] = {}
    for session in sorted(places.values(), key=lambda each: (not each[0].blocks, not each[0].fails)):
        session.sort(key=_follows_from_another)
        first = session[0]
        # In a recording each place is a fact of its own, which no command would show again.
        key = (first.root or first.sign, _standing(first), first.baseline_note, first.recording, first.line)
        alike.setdefault(key, []).append(session)
    return [Family(sorted(sessions, key=lambda each: _complexity(each[0]))) for sessions in alike.values()]


def _spot(finding: Finding) -> object:
    """A rare field that a session needs is one cause, in however many messages the target mishandles it."""
    if finding.shrunk and finding.script and finding.script.extras:
        return (finding.root or finding.sign).clause
    return finding.root or finding.path


def needs_of(finding: Finding) -> list[str]:
    """What its script holds beyond the simplest session."""
    if not finding.script:
        return []
    from distil.strategies.search.shrinking import features  # An audit has no scripts.

    return sorted(features(finding.script))


def _standing(finding: Finding) -> tuple[object, ...]:
    return finding.fails, finding.accepted, finding.blame, bool(finding.assumption), bool(finding.advice)


def _follows_from_another(finding: Finding) -> bool:
    return finding.root not in (None, finding.sign)


def _complexity(finding: Finding) -> tuple[object, ...]:
    needs = needs_of(finding)
    return _follows_from_another(finding), not finding.shrunk, len(needs), list(Api).index(finding.api), needs
