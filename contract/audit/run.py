"""Reads the files, audits their requests in order, and builds the report."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from distil.contract.audit.intake import Intake
from distil.contract.audit.results import CLAUSES, Results
from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.contract.recordings import Recording
from distil.contract.recordings.rows import put_back
from distil.contract.recordings.streams import Streams
from distil.contract.results.account import Account
from distil.contract.results.report import Report
from distil.support.text import counted

Progress = Callable[[Recording], None]

_TOKENS_WORTH_A_NOTE = 4096


def audit(
    files: Sequence[Path],
    upstream: Sequence[Path] = (),
    progress: Progress = lambda _: None,
    settings: Settings = DEFAULT_SETTINGS,
    since: float = 0,
) -> Report:
    """`upstream` holds the same traffic behind a proxy. Raises InputError if there is no request at all."""
    began, results, front, back = time.monotonic(), Results(settings, since), Intake(), Intake()
    results.account.two_sided = bool(upstream)

    def by_usage(recording: Recording) -> None:
        from distil.contract.audit.transcript import audit_transcript

        front.add_billed(recording, audit_transcript(results, recording))
        recording.source.close()
        progress(recording)

    sent, forwarded = Streams(files, None if upstream else by_usage), Streams(upstream)
    proxy_audit, unjudged = None, ""
    try:
        if first := list(islice(steps := iter(sent), 1)):
            from distil.contract.audit.requests import RequestAudit

            requests = RequestAudit(results)
            proxy_audit = requests.with_proxy(forwarded, back) if upstream else None
            requests.run(put_back(first, steps), front, progress)
    except KeyboardInterrupt:
        unjudged = "the audit was interrupted"
    front.finish(sent)
    back.finish(forwarded)
    faults = [*front.faults, *back.faults]
    if faults and not front.requests:
        raise faults[0]
    if faults:
        unjudged = str(faults[0])
    elif proxy_audit and proxy_audit.unjudged:
        unjudged = unjudged or proxy_audit.unjudged
    elif results.too_early and not results.account.totals.requests:
        unjudged = unjudged or "every request is older than --since"
    elif not results.tally.checks.total():
        unjudged = unjudged or "no request repeats any part of an earlier one, so there is nothing to judge"
    counted_requests = front.requests - results.too_early - results.copies
    return Report(
        command="audit",
        target=_named(files) + (f", forwarded as {_named(upstream)}" if upstream else ""),
        tally=replace(results.tally, requests=counted_requests, request_bytes=front.request_bytes),
        findings=results.findings.ranked(),
        seconds=time.monotonic() - began,
        clauses=CLAUSES | (proxy_audit.clauses if proxy_audit else frozenset()),
        notes=(
            *map(str, faults[1:]),
            *(front.notes | back.notes),
            *sorted(results.tally.notes),
            *_copies(results.copies + sent.copies),
            *_unread(proxy_audit.upstream_account if proxy_audit else results.account),
        ),
        unjudged=unjudged,
        account=results.account,
    )


def _copies(count: int) -> list[str]:
    return [f"Left out {counted(count, 'request')} whose replies another file holds too."] * bool(count)


def _unread(account: Account) -> Iterator[str]:
    modelled, reported = account.modelled_where_reported.read or 0, account.reported.read
    is_comparable = account.modelled_where_reported.requests == account.reported.requests
    if reported is not None and is_comparable and modelled - reported > max(reported, _TOKENS_WORTH_A_NOTE):
        yield (
            f"The provider reported {reported:,} tokens read from the cache, against {modelled:,} modelled. "
            "The cause is not in these requests: look at a gateway, routing, or what fills in the usage."
        )


def _named(files: Sequence[Path]) -> str:
    if len(files) > 1:
        return counted(len(files), "file")
    return "standard input" if str(files[0]) == "-" else str(files[0])
