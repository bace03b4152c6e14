"""The sentences that every report shares."""

import shlex
from collections.abc import Iterator, Sequence

from distil.contract.reports.account import NOT_CAPTURED
from distil.contract.reports.account import lines as account_lines
from distil.contract.reports.causes import Family, families
from distil.contract.reports.evidence import evidence_of
from distil.contract.results.report import TYPICAL_TURNS, Blame, Finding, Level, Report
from distil.contract.results.titles import OF_A_CLIENT
from distil.misses import Reason
from distil.support.text import abridged, clipped, counted, dollars, printable

_LONGEST_MESSAGE = 600
_LONGEST_PHRASE = 200
_NOBODYS_FAULT = (Reason.UNEXPLAINED, Reason.PROVIDER)
_DOER = {
    Blame.TARGET: "the target's doing",
    Blame.CLIENT: "the client's doing",
    Blame.EXPIRY: "free, after expiry",
}


def title(clause: str) -> str:
    if clause in OF_A_CLIENT:
        return str(OF_A_CLIENT[clause])
    from distil.contract.clauses.registry import all_clauses

    return all_clauses()[clause].title


def status(finding: Finding) -> str:
    if finding.fails:
        return "ACCEPTED" if finding.accepted else "VIOLATED"
    if finding.assumption:
        return "rests on an unknown"
    if finding.advice:
        return "advice"
    return "spelling only" if finding.blame is Blame.TARGET else "excused"


def heading(report: Report) -> str:
    seed = "" if report.seed is None else f", seed {report.seed}"
    return f"distil {report.command}: {printable(report.target)}{seed}"


def circumstances(finding: Finding) -> str:
    if finding.recording:
        return printable(f"{finding.api}, {finding.recording}:{finding.line}")
    if finding.script is None:
        return "the whole run"
    session = f"{finding.api}, {counted(finding.turns, 'request')}"
    if not finding.shrunk:
        return f"{session}, not shrunk"
    from distil.strategies.search.shrinking import features_in_words  # An audit has no scripts.

    needs = ", ".join(features_in_words(finding.script))
    return f"{session}, with {needs}" if needs else session


def summary(finding: Finding) -> str:
    message = abridged(finding.message, _LONGEST_MESSAGE)
    # An agent's turn holds many requests.
    counted_as = "request" if finding.script and finding.script.agent is not None else "turn"
    return printable(f"{counted_as} {finding.turn} {message}" if finding.turn else message)


def symptom(finding: Finding) -> str:
    return printable(clipped(finding.symptom, _LONGEST_PHRASE))


def place(finding: Finding) -> str:
    return f"at {printable(clipped(finding.path, _LONGEST_PHRASE))}" if finding.path else ""


def replay_command(report: Report, finding: Finding) -> str | None:
    file = finding.file or finding.recording
    return printable(shlex.join(["distil", "replay", *report.arguments, file])) if file else None


def command_to_show(report: Report, finding: Finding) -> str | None:
    return replay_command(report, finding) if finding.blame is Blame.TARGET else None


def other_clauses(family: Family) -> list[str]:
    return [f"also {title(other.clause)}: {symptom(other)}" for other in family.symptoms[1:]]


def other_sessions(report: Report, family: Family) -> Iterator[tuple[str, str | None]]:
    """Where else the cause shows, each with the command that shows it there."""
    for other, *_ in family.sessions[1:]:
        same = "the same" if other.clause == family.lead.clause else f"as ({other.clause})"
        yield f"{same} on {circumstances(other)}", command_to_show(report, other)


def remarks(finding: Finding) -> Iterator[str]:
    """Whose doing it was, the price, and what the baseline makes of it."""
    doer = "a pause's doing" if finding.reason == Reason.EXPIRY else _DOER[finding.blame]
    doer = "not known to be the client's doing" if finding.reason in _NOBODYS_FAULT else doer
    how_often = f", {finding.hits} times" if finding.hits > 1 else ""
    yield f"{doer}{how_often}{_price(finding)}"
    if finding.assumption:
        yield f"it fails no run, since it is only assumed that {printable(finding.assumption)}"
    if finding.is_reported:
        yield f"{finding.lost_tokens:,} tokens lost, by the provider's own counts"
    elif finding.lost_tokens is not None:
        reported = NOT_CAPTURED if finding.reported_read is None else f"{finding.reported_read:,}"
        read = f"modelled {finding.modelled_read:,}, reported {reported}"
        yield f"{finding.lost_tokens:,} tokens lost; read from the cache at that turn: {read}"
    if finding.advice:
        yield f"cause: {finding.reason}. {finding.advice}"
    if finding.flaky:
        yield "a rerun of the same session did not show it, so the target does not always act alike"
    if finding.accepted:
        yield f"accepted: {printable(finding.accepted)}"
    if finding.baseline_note:
        yield f"not accepted: {printable(finding.baseline_note)}"


def family_lines(report: Report, family: Family) -> Iterator[str]:
    """Like a compiler error: what happened, where, the bytes, the price, and the command to paste."""
    first = family.lead
    yield f"{title(first.clause)}: {status(first)}   {circumstances(first)}"
    lines = [summary(first), *other_clauses(family), *evidence_lines(first), *remarks(first)]
    yield from (f"  {line}" for line in (*lines, command_to_show(report, first)) if line)
    for where, command in other_sessions(report, family):
        yield f"  {where}"
        yield from [f"    {command}"] * bool(command)


def as_text(report: Report, findings: Sequence[Finding]) -> str:
    """The causes of some of the report's findings on their APIs, each with all of its clauses."""
    wanted, apis = set(map(id, findings)), {found.api for found in findings}
    causes = families([found for found in report.findings if found.api in apis])
    shown = (family for family in causes if not wanted.isdisjoint(map(id, family.findings)))
    return "\n\n".join("\n".join(family_lines(report, family)) for family in shown)


def evidence_lines(finding: Finding) -> Iterator[str]:
    evidence = evidence_of(finding)
    # In a value that is shown from its start, the reader sees where the difference is.
    is_deep = evidence.offset and any(
        (side or "").startswith("…") for side in (evidence.before, evidence.after)
    )
    offset = f"first difference at byte {evidence.offset:,}" if is_deep else ""
    yield ", ".join(filter(None, (place(finding), offset)))
    sides = (("before", evidence.before), ("after ", evidence.after))
    yield from (f"  {label}  {text}" for label, text in sides if text is not None)
    yield from (f"  {change}" for change in evidence.changes)


def _price(finding: Finding) -> str:
    if finding.level is Level.WIRE:
        return "; the provider renders both alike"
    if not (finding.cost_usd or finding.typical_cost_usd):
        return ""
    extent = "in all" if finding.recording and finding.hits > 1 else "here"
    here = f"; {'' if finding.is_reported else 'modelled '}cost {dollars(finding.cost_usd)} {extent}"
    if finding.typical_cost_usd is None:
        return here
    return f"{here}, {dollars(finding.typical_cost_usd)} in a typical {TYPICAL_TURNS}-turn session"


def notes(report: Report) -> list[str]:
    stale = (f"Stale baseline entry, which can be removed: {entry}." for entry in report.stale)
    return [printable(line) for line in (*(f"Note: {note}" for note in report.notes), *stale)]


def changes(report: Report) -> list[str]:
    """A line for each kind of steady change."""
    return [
        f"{printable(clipped(kind.words, _LONGEST_PHRASE))}: "
        f"{counted(sum(counts.values()), 'request')} on {', '.join(counts)}"
        for kind, counts in report.changes.items()
    ]


def change_lines(report: Report) -> list[str]:
    listed = changes(report)
    return ["Steady changes:", *(f"  {line}" for line in listed)] if listed else []


def has_two_sides(report: Report) -> bool:
    is_one_sided = report.of_an_agent or (report.account and not report.account.two_sided)
    return report.tally.bill.ratio is not None and not is_one_sided


def bill(report: Report) -> list[str]:
    lines = list(account_lines(report.account)) if report.account else []
    if report.of_an_agent and (ratio := report.tally.bill.ratio):
        cost = dollars(report.tally.bill.target_usd)
        lines += [f"Modelled bill: {cost}, which is {ratio:.2f} of the same requests with no violation."]
    return lines + against_direct(report)


def against_direct(report: Report) -> list[str]:
    if not has_two_sides(report):
        return []
    total, requests = report.tally.bill, counted(report.tally.requests, "request")
    changed = f"{total.changed:,} of {requests}" if total.changed else "nothing"
    lines = [f"The target changed {changed}. Modelled bill: {total.ratio:.2f} of the cost of going direct."]
    for api in report.apis if total.changed else ():
        each = report.bill_on(api)
        if each.ratio is not None:
            saved = each.direct_tokens - each.target_tokens
            tokens = f"{abs(saved):,} of {each.direct_tokens:,} input tokens"
            effect = "saved" if saved >= 0 else "added"
            lines.append(f"  {api:<10} bill {each.ratio:.2f} of direct, {tokens} {effect}")
    return lines


def gist(reason: str) -> str:
    """Its first line, less a sentence that only leads in to the other lines."""
    first = reason.splitlines()[0]
    return printable((first.endswith(":") and first.rpartition(". ")[0]) or first).rstrip(".:")


def outcome(report: Report) -> str:
    tally = report.tally
    requests, sessions = counted(tally.requests, "request"), counted(tally.sessions, "session")
    extent = f"{requests} in {sessions}, {report.seconds:.1f} s"
    if report.exit_code == 1:
        clauses = ", ".join(sorted({f"({found.clause})" for found in report.findings if found.blocks}))
        cut = f" Incomplete: {gist(report.unjudged)}." if report.cut_short else ""
        return f"VIOLATED: {clauses}. {extent}.{cut}"
    if report.exit_code == 2:
        incomplete = ", incomplete" if report.cut_short else ""
        return f"COULD NOT JUDGE: {gist(report.cannot_judge)}. {extent}{incomplete}."
    accepted = sum(bool(found.accepted) for found in report.findings)
    but = f", but for {counted(accepted, 'accepted finding')}" if accepted else ""
    if unknown := len(families([found for found in report.findings if found.assumption])):
        but += f", with {counted(unknown, 'finding')} resting on an unknown"
    return f"HELD{but}: {counted(tally.checks.total(), 'comparison')} over {extent}."
