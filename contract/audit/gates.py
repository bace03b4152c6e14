"""A user's limits on a whole audit. One that is not met becomes a finding, so that every report has it."""

from dataclasses import replace

from distil.contract.results.report import Blame, Finding, Level, Report, Sign
from distil.contract.results.titles import CACHE_REACH
from distil.support.text import dollars


def gated(report: Report, min_read_share: float | None, max_lost_usd: float | None) -> Report:
    if not (report.account and (totals := report.account.totals).requests):
        return report
    broken = []
    if min_read_share is not None and not totals.read_share >= min_read_share:
        share = f"{totals.read_share:.4f} of the input was read from the cache"
        message = f"{share}, and --min-read-share is {min_read_share:g}"
        broken.append(("read-too-little", "read too little from the cache", message))
    if max_lost_usd is not None and not totals.lost_usd <= max_lost_usd:
        message = f"misses cost {dollars(totals.lost_usd, 10)}, and --max-lost-usd is {max_lost_usd:g}"
        broken.append(("lost-too-much", "lost too much to misses", message))
    clause, api = CACHE_REACH.id, report.apis[0]
    findings = [
        Finding(
            clause, api, Level.CACHE, Blame.CLIENT, code, symptom, message, 0, 0, root=Sign(clause, code, "")
        )
        for code, symptom, message in broken
    ]
    clauses = report.clauses | {found.clause for found in findings}
    return replace(report, findings=[*findings, *report.findings], clauses=clauses)
