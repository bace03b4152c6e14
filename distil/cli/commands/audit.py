import atexit
import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from distil.cli.options.declared import PATH, declared_options
from distil.cli.output.report import ReportOutput
from distil.contract.audit.gates import gated
from distil.contract.audit.run import Progress, audit
from distil.contract.recordings import Recording, find_recordings
from distil.contract.results.report import Report
from distil.run.report_options import AuditOptions

_SELDOM = 100_000


@click.command("audit")
@click.argument("files", nargs=-1, required=True, type=PATH)
@declared_options(AuditOptions)
def audit_command(options: AuditOptions, files: tuple[Path, ...]) -> None:
    """Explain a bill: where recorded traffic missed the cache, why, and what it cost.

    FILES are exchange logs, request bodies as JSON Lines, HAR files, VCR cassettes, transcripts of
    Claude Code, Codex, Gemini CLI or OpenCode, exports of OpenTelemetry, Langfuse, LiteLLM or Bedrock,
    folders of them, or - for standard input.

    \b
      distil audit ~/.claude/projects/-home-me-shop/
      distil audit before-proxy.jsonl --upstream after-proxy.jsonl

    Exits 1 when anyone changed warm cached content, other than by compaction or a model switch,
    or when --min-read-share or --max-lost-usd is not met.
    """
    output, accepted = ReportOutput(options, [*files, *options.upstream]), _baseline(options)
    # Parsed requests are many small objects and hardly any cycles, which the collector would walk in vain.
    gc.set_threshold(_SELDOM)
    atexit.register(gc.freeze)
    front, back = find_recordings(files), find_recordings(options.upstream)
    if same := {path.resolve() for path in front} & {path.resolve() for path in back}:
        raise click.UsageError(f"{min(same).name} is given for both sides of the proxy")
    with _progress_bar(front) as progress:
        report = audit(front, back, progress, options.provider, options.since)
    if report.account:
        report.account.top = options.top
    output.finish(gated(accepted(report), options.min_read_share, options.max_lost_usd))


def _baseline(options: AuditOptions) -> Callable[[Report], Report]:
    if not options.concern_a_baseline:
        return lambda report: report
    from distil.run.acceptance import Acceptance

    return Acceptance.of(options).apply


@contextmanager
def _progress_bar(files: Sequence[Path]) -> Iterator[Progress]:
    """By bytes on disk. A pipe has no end to show, so it gets a count of requests."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    total = sum(path.stat().st_size for path in files if path.is_file())
    positions: dict[str, int] = {}
    endless = None if total else iter(int, 1)
    with click.progressbar(
        endless,
        total or None,
        label="Reading",
        file=sys.stderr,
        show_pos=not total,
        update_min_steps=total // 500 or 10,
    ) as bar:

        def show(recording: Recording) -> None:
            bar.update(recording.source.position - positions.get(recording.name, 0) if total else 1)
            positions[recording.name] = recording.source.position

        yield show
