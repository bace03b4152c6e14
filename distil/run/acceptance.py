"""Applies the baseline to a report, and with `--accept` writes the report's new findings into it."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from distil.contract.baseline import Baseline, Entry, too_dear
from distil.contract.results.report import Report
from distil.contract.targets.subject import Subject
from distil.run.report_files import check_writable
from distil.run.report_options import ReportOptions
from distil.support.errors import CannotJudge, InputError, TargetError, why_stopped
from distil.support.files import writing
from distil.support.text import counted, dollars

_NOTHING_ACCEPTED = "--accept wrote nothing, because the run did not reach a whole verdict."


@dataclass(frozen=True)
class Acceptance:
    """Which findings a run lets pass."""

    baseline: Baseline
    path: Path | None = None
    reason: str | None = None
    """If given, new findings pass too, and are written into the file at `path` with this reason."""
    max_usd: float | None = None

    @classmethod
    def of(cls, options: ReportOptions) -> Self:
        path, reason, max_usd = options.baseline, options.accept, options.up_to
        if max_usd is not None and (reason is None or not math.isfinite(max_usd)):
            raise CannotJudge("--up-to takes a number of dollars, and goes with --accept")
        if reason is not None and not reason.strip():
            raise CannotJudge("--accept needs a reason")
        if path is None:
            if reason:
                raise CannotJudge("--accept needs --baseline FILE, or `baseline` in [tool.distil]")
            return cls(Baseline())
        baseline = _load(path, may_be_new=bool(reason))
        if reason:
            check_writable(path)
        return cls(baseline, path, reason, max_usd)

    def apply(
        self,
        report: Report,
        subjects: Sequence[Subject] = (),
        thorough: bool = False,
        fixed: frozenset[Entry] = frozenset(),
    ) -> Report:
        """The baseline's sessions are tried on `subjects`, unless the caller says which are `fixed`.

        Only a `thorough` run calls an entry stale.
        """
        try:
            if subjects and not report.unjudged:
                from distil.contract.baseline.rerun import fixed_among  # An audit starts without the engine.

                fixed = fixed_among(self.baseline.unconfirmed(report.findings), subjects)
            judged = self.baseline.apply(report, fixed=fixed, thorough=thorough)
            if self.reason and not report.unjudged:
                return self._accept(judged, subjects, fixed)
        except (TargetError, KeyboardInterrupt) as stop:
            why = why_stopped(stop)
            judged = self.baseline.apply(replace(report, unjudged=why, cut_short=True), fixed=fixed)
        return replace(judged, notes=(*judged.notes, _NOTHING_ACCEPTED)) if self.reason else judged

    def _accept(self, report: Report, subjects: Sequence[Subject], fixed: frozenset[Entry]) -> Report:
        from distil.contract.baseline import file, rerun

        assert self.path and self.reason
        entries = rerun.loosened(
            self.baseline.additions(report.findings, self.reason, self.max_usd), subjects
        )
        with writing(self.path):
            added = file.append(self.path, entries)
        note = f"{added:,} new {'entry' if added == 1 else 'entries'} in {self.path}."
        report = file.load(self.path).apply(report, fixed=fixed)
        if prices := too_dear(report.findings, self.max_usd):
            note += (
                f" No entry was written for {counted(len(prices), 'finding')} dearer than --up-to: "
                f"the dearest costs {dollars(max(prices))}."
            )
        return replace(report, notes=(*report.notes, note))


def _load(path: Path, may_be_new: bool) -> Baseline:
    if may_be_new and not (os.path.exists(path) and os.path.getsize(path)):
        return Baseline()
    if not os.path.exists(path):
        raise InputError(path, "no such file; add --accept REASON to write a first baseline from this run")
    from distil.contract.baseline import file

    return file.load(path)
