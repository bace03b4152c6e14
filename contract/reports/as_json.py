"""The report for programs."""

import json

from distil.contract.clauses.registry import all_clauses
from distil.contract.reports import account, wording
from distil.contract.reports.causes import Family, families, needs_of
from distil.contract.reports.evidence import evidence_of
from distil.contract.reports.json_fields import (
    BillFields,
    CauseFields,
    ClauseFields,
    FindingFields,
    ReportFields,
    VerdictFields,
)
from distil.contract.results.report import Bill, Finding, Report
from distil.wire.api import Api

VERSION = 1


def render(report: Report) -> str:
    tally, causes = report.tally, families(report.findings)
    cause_of = {id(found): family for family in causes for found in family.findings}
    index_of = {id(found): index for index, found in enumerate(report.findings)}
    document: ReportFields = {
        "distil_report": VERSION,
        "command": report.command,
        "target": report.target,
        "seed": report.seed,
        "exit_code": report.exit_code,
        "cannot_judge": report.cannot_judge or None,
        "complete": not report.cut_short,
        "sessions": tally.sessions,
        "requests": tally.requests,
        "request_bytes": tally.request_bytes,
        "seconds": round(report.seconds, 3),
        "dollars": "modelled, for input tokens",
        **_bill(tally.bill),
        "apis": {api: _bill(report.bill_on(api)) for api in report.apis},
        "clauses": {clause: _clause(report, clause) for clause in all_clauses()},
        "causes": [_cause(report, family, index_of) for family in causes],
        "findings": [_finding(report, found, cause_of[id(found)]) for found in report.findings],
        "steady_changes": [
            {"code": kind.code, "change": kind.words, "requests": counts}
            for kind, counts in report.changes.items()
        ],
        "notes": list(report.notes),
        "stale": list(report.stale),
    }
    of_an_audit = account.as_json(report.account) if report.account else {}
    return json.dumps({**document, **of_an_audit}, indent=2) + "\n"


def _bill(bill: Bill) -> BillFields:
    return {
        "bill_ratio": None if bill.ratio is None else round(bill.ratio, 4),
        "direct_usd": round(bill.direct_usd, 6),
        "target_usd": round(bill.target_usd, 6),
        "changed": bill.changed > 0,
        "changed_requests": bill.changed,
        "direct_tokens": bill.direct_tokens,
        "tokens_saved": bill.direct_tokens - bill.target_tokens,
    }


def _clause(report: Report, clause: str) -> ClauseFields:
    def verdict(api: Api | None = None) -> VerdictFields:
        return {"verdict": report.verdict(clause, api), "checks": report.checks(clause, api)}

    return {
        "name": all_clauses()[clause].name,
        "binds": clause in report.clauses,
        **verdict(),
        "apis": {api: verdict(api) for api in report.apis},
    }


def _cause(report: Report, family: Family, index_of: dict[int, int]) -> CauseFields:
    apis = list(dict.fromkeys(found.api for found in family.findings))
    indexes = [index_of[id(found)] for found in family.findings]
    return {**_finding(report, family.lead, family), "apis": apis, "findings": indexes}


def _finding(report: Report, finding: Finding, family: Family) -> FindingFields:
    finding = family.priced(finding)
    evidence, typical = evidence_of(finding), finding.typical_cost_usd
    return {
        "clause": finding.clause,
        "api": finding.api,
        "level": finding.level,
        "blame": finding.blame,
        "code": finding.code,
        "detail": finding.detail,
        "symptom": finding.symptom,
        "fails": finding.fails,
        "turn": finding.turn,
        "turns": finding.turns,
        "hits": finding.hits,
        "path": finding.path,
        "shrunk": finding.shrunk,
        "flaky": finding.flaky,
        "clauses": family.clauses,
        "message": wording.summary(finding),
        "assumption": finding.assumption or None,
        "offset": evidence.offset,
        "before": evidence.before,
        "after": evidence.after,
        "changes": evidence.changes,
        "cost_usd": round(finding.cost_usd, 6),
        "typical_cost_usd": None if typical is None else round(typical, 6),
        "cause": finding.reason or None,
        "advice": finding.advice or None,
        "lost_tokens": finding.lost_tokens,
        "is_reported": finding.is_reported,
        "modelled_read": finding.modelled_read,
        "reported_read": finding.reported_read,
        "accepted": finding.accepted or None,
        "baseline_note": finding.baseline_note or None,
        "needs": needs_of(finding) if finding.script and finding.shrunk else None,
        "recording": finding.recording or None,
        "line": finding.line or None,
        "file": finding.file,
        "command": wording.replay_command(report, finding),
    }
