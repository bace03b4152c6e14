"""An audit's findings, in bounded memory: the dearest of each kind one by one, and the rest as one.

A miss that the provider reported stays a finding of its own. Only the dearest keep the text that they quote.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from distil.contract.prompt.alignment import common_length
from distil.contract.results.report import Finding

MOST_OF_A_KIND = 50
_MOST_REPORTED = 100_000
_LONGEST_EVIDENCE = 64 << 10


class Findings:
    def __init__(self) -> None:
        self._dearest: defaultdict[Hashable, list[Finding]] = defaultdict(list)
        self._folded: dict[Hashable, Finding] = {}
        self._unquoted: dict[tuple[str, int, str], Finding] = {}

    def add(self, finding: Finding) -> Finding:
        """The result is what `withdraw` takes."""
        finding = _bounded(finding)
        kept = self._dearest[_kind(finding)]
        kept.append(finding)
        if len(kept) > MOST_OF_A_KIND:
            cheapest = min(reversed(range(len(kept))), key=lambda at: kept[at].cost_usd)
            self._set_aside(kept.pop(cheapest))
        return finding

    def _set_aside(self, finding: Finding) -> None:
        has_room = len(self._unquoted) < _MOST_REPORTED and _place(finding) not in self._unquoted
        if finding.is_reported and has_room:
            self._unquoted[_place(finding)] = replace(finding, before=None, after=None)
        else:
            self.fold(finding)

    def fold(self, finding: Finding) -> None:
        """Adds its hits and cost to the one finding that stands for the rest of its kind."""
        kind = _kind(finding)
        first = self._folded.get(kind)
        self._folded[kind] = _with(first, finding, 1) if first else _bounded(finding)

    def withdraw(self, finding: Finding) -> None:
        kind = _kind(finding)
        if finding in self._dearest[kind]:
            self._dearest[kind].remove(finding)
        elif self._unquoted.pop(_place(finding), None):
            return
        elif (rest := _with(self._folded.pop(kind), finding, -1)).hits:
            self._folded[kind] = rest

    def ranked(self) -> list[Finding]:
        """The dearest first. The sums of those that a kind had no room for come last."""
        single = [*(found for kept in self._dearest.values() for found in kept), *self._unquoted.values()]
        rests = [found for kind, found in self._folded.items() if self._dearest.get(kind)]
        single += [found for kind, found in self._folded.items() if not self._dearest.get(kind)]
        return [*sorted(single, key=_rank), *sorted(rests, key=_rank)]


def _rank(finding: Finding) -> tuple[float, str, int]:
    return -finding.cost_usd, finding.recording, finding.line


def _place(finding: Finding) -> tuple[str, int, str]:
    return finding.recording, finding.line, finding.code


def _kind(finding: Finding) -> Hashable:
    return finding.cause, finding.fails


def _with(total: Finding, one: Finding, sign: int) -> Finding:
    return replace(
        total,
        hits=total.hits + sign * one.hits,
        cost_usd=total.cost_usd + sign * one.cost_usd,
        lost_tokens=None if one.lost_tokens is None else (total.lost_tokens or 0) + sign * one.lost_tokens,
    )


def _bounded(finding: Finding) -> Finding:
    """Reports show only the bytes around the first difference."""
    before, after = finding.before or b"", finding.after or b""
    if max(len(before), len(after)) <= _LONGEST_EVIDENCE:
        return finding
    end = common_length(before, after) + _LONGEST_EVIDENCE // 4
    return replace(finding, before=finding.before and before[:end], after=finding.after and after[:end])
