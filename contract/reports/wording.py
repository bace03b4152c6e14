"""The sentences that every report shares."""

import shlex
from collections.abc import Sequence

from distil.contract.clauses import CLAUSES
from distil.contract.clauses.violation import Blame, Level
from distil.contract.engine.pricing import TYPICAL_TURNS
from distil.contract.engine.results import Finding, Report
from distil.contract.reports.evidence import evidence_of, printable
from distil.strategies.shrinking import features

_DOER = {
    Blame.TARGET: "the target's doing",
    Blame.CLIENT: "the client's doing",
    Blame.EXPIRY: "free, after expiry",
}


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def title(clause: str) -> str:
    return f"({clause}) {CLAUSES[clause].name}"


def status(finding: Finding) -> str:
    if finding.fails:
        return "ACCEPTED" if finding.accepted else "VIOLATED"
    return "spelling only" if finding.blame is Blame.TARGET else "excused"


def circumstances(finding: Finding) -> str:
    if finding.recording:
        return printable(f"{finding.api}, {finding.recording}:{finding.line}")
    if finding.script is None:
        return "the whole run"
    needs = sorted(features(finding.script)) if finding.shrunk else ["not shrunk"]
    return ", ".join([finding.api, counted(finding.turns, "request"), *needs])


def summary(finding: Finding) -> str:
    return printable(f"turn {finding.turn} {finding.message}" if finding.turn else finding.message)


def replay_command(report: Report, finding: Finding) -> str | None:
    file = finding.file or finding.recording
    return printable(shlex.join(["distil", "replay", *report.arguments, file])) if file else None


def details(report: Report, finding: Finding) -> list[str]:
    """What happened, where, the bytes, whose doing it was, the price, and the command to paste."""
    evidence, lines = evidence_of(finding), [summary(finding)]
    where = [f"at {printable(finding.path)}"] * bool(finding.path)
    if evidence.offset is not None:
        where.append(f"first difference at byte {evidence.offset:,}")
    lines += [", ".join(where)] * bool(where)
    sides = (("before", evidence.before), ("after ", evidence.after))
    lines += [f"  {label}  {text}" for label, text in sides if text is not None]
    lines += [f"  {change}" for change in evidence.changes]
    lines.append(f"{_DOER[finding.blame]}{_how_often(finding)}{_price(finding)}")
    if finding.flaky:
        lines.append("the same script did not show it again: the target answers one script in two ways")
    if finding.accepted:
        lines.append(f"accepted: {printable(finding.accepted)}")
    command = replay_command(report, finding) if finding.blame is Blame.TARGET else None
    return [*lines, command] if command else lines


def _how_often(finding: Finding) -> str:
    return f", {finding.hits} times" if finding.hits > 1 else ""


def _price(finding: Finding) -> str:
    if finding.level is Level.WIRE:
        return "; the provider renders both alike"
    if not (finding.cost_usd or finding.typical_cost_usd):
        return ""
    here = f"; modelled cost {dollars(finding.cost_usd)} here"
    if finding.typical_cost_usd is None:
        return here
    return f"{here}, {dollars(finding.typical_cost_usd)} in a typical {TYPICAL_TURNS}-turn session"


def grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings of one cause under several clauses, together. Those that fail the run come first."""
    groups: dict[object, list[Finding]] = {}
    for found in findings:
        place = (found.script, found.recording, found.api, found.turn, found.path, status(found))
        groups.setdefault(place, []).append(found)
    return sorted(groups.values(), key=lambda group: (not group[0].blocks, not group[0].fails))


def bill(report: Report) -> list[str]:
    total = report.tally.bill
    if total.ratio is None:
        return []
    changed = (
        f"{total.changed:,} of {counted(report.tally.requests, 'request')}" if total.changed else "nothing"
    )
    lines = [f"The target changed {changed}. Modelled bill: {total.ratio:.2f} of direct."]
    for api in report.apis if total.changed else ():
        each = report.tally.bills[api]
        if each.ratio is not None:
            saved = each.direct_tokens - each.target_tokens
            tokens = (
                f"{abs(saved):,} of {each.direct_tokens:,} input tokens {'saved' if saved >= 0 else 'added'}"
            )
            lines.append(f"  {api:<10} {each.ratio:.2f}  {tokens}")
    return lines


def outcome(report: Report) -> str:
    tally = report.tally
    requests, sessions = counted(tally.requests, "request"), counted(tally.sessions, "session")
    extent = f"{requests} in {sessions}, {report.seconds:.1f} s"
    if report.exit_code == 1:
        clauses = ", ".join(sorted({f"({found.clause})" for found in report.findings if found.blocks}))
        return f"VIOLATED: {clauses}. {extent}."
    if report.exit_code == 2:
        return f"COULD NOT JUDGE: {printable(report.cannot_judge.splitlines()[0]).rstrip('.')}. {extent}."
    return f"HELD: {counted(tally.checks.total(), 'comparison')} over {extent}."
