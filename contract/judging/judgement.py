"""From a history to its counts and its findings."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from distil.contract.clauses import Audit, Violation, bytes_of
from distil.contract.clauses.registry import all_clauses
from distil.contract.history import History
from distil.contract.judging.changes import steady_changes
from distil.contract.judging.pricing import bill_of, cost_of, in_proportion
from distil.contract.judging.sketch import sketch_of
from distil.contract.provider.facts import facts_for
from distil.contract.provider.unknowns import BY_SETTING
from distil.contract.results.report import Blame, Cause, Finding, Level, Sign, Tally
from distil.shapes.moves import SIBLING
from distil.wire.api import Api


@dataclass(frozen=True)
class Judgement:
    history: History
    tally: Tally
    violations: dict[Cause, list[Violation]]

    def finding(self, cause: Cause, strict_bytes: bool) -> Finding:
        violations = self.violations[cause]
        first = violations[0]
        # A miss at the same turn as wrong content or a refusal has a cause of its own.
        is_a_miss = all_clauses()[cause.clause].priced or first.lost_tokens is not None
        cost = cost_of(self.history, violations) if is_a_miss else 0.0
        return Finding(
            *cause[:5],
            symptom=first.symptom,
            message=first.message,
            turn=first.turn.number,
            turns=len(self.history.turns),
            path=first.path,
            before=bytes_of(first.before),
            after=bytes_of(first.after),
            fails=fails(cause, strict_bytes),
            assumption=first.assumption,
            may_be_a_race=first.may_be_a_race,
            hits=len(violations),
            cost_usd=cost,
            typical_cost_usd=in_proportion(self.history, cost),
            line=first.turn.step if self.history.recorded else 0,
            sketch=sketch_of(self.history, first.turn.number),
            detail=cause.detail,
            root=self._root_of(cause, strict_bytes),
        )

    def _root_of(self, cause: Cause, strict_bytes: bool) -> Sign:
        """The leading symptom among those at its turn and place.

        A refusal also follows from the rewrites at its turn, and an unread prefix from a marker lost before.
        """
        first = self.violations[cause][0]
        refusal = first.turn.hop and first.turn.hop.refusal
        is_the_refusal = refusal and refusal.path == first.path
        is_unread = _is_about(cause, Audit.MARKER) and not first.misses_later
        roots = [
            other
            for other, violations in self.violations.items()
            if (other.blame, fails(other, strict_bytes)) == (cause.blame, fails(cause, strict_bytes))
            for found in violations
            if (found.turn is first.turn and found.path == first.path)
            or (found.turn is first.turn and is_the_refusal and _is_about(other, Audit.REWRITE))
            or (found.turn.number < first.turn.number and is_unread and _is_about(other, Audit.MARKER))
        ]
        root = min(roots, key=lambda each: (not all_clauses()[each.clause].priced, each.clause, each.code))
        return Sign(root.clause, root.code, root.detail)


def _is_about(cause: Cause, kind: Audit) -> bool:
    return all_clauses()[cause.clause].audit is kind


def fails(cause: Cause, strict_bytes: bool) -> bool:
    """Whether it violates its clause, and is not excused, unknown or a harmless change of spelling."""
    bytes_count = strict_bytes or all_clauses()[cause.clause].about_bytes
    counts = cause.level is Level.CACHE or (cause.level is Level.WIRE and bytes_count)
    return cause.blame is Blame.TARGET and counts


def judge(history: History, api: Api, clauses: Collection[str]) -> Judgement:
    bill = bill_of(history)
    sizes = [len(turn.direct.request.body) for turn in history.turns]
    tally = Tally(1, len(sizes), sum(sizes), bills={api: bill}, notes=set(_assumptions(history)))
    tally.changes.update((kind, api) for kind in steady_changes(history.until_a_loss))
    facts = {words for name, words in BY_SETTING.items() if name in history.provider.stated}
    tally.notes.update(_destinations(history))
    violations: dict[Cause, list[Violation]] = {}
    for clause in sorted(clauses):
        check = all_clauses()[clause].check
        judged = history if all_clauses()[clause].outlasts_the_store else history.until_a_loss
        tally.notes.update(all_clauses()[clause].notes(history))
        comparisons = [found and _with_its_level(found, facts) for found in check(judged)] if check else []
        decided = sum(not (found and found.level is Level.UNKNOWN) for found in comparisons)
        tally.checks[clause, api] = decided if check else bill.judged
        for found in filter(None, comparisons):
            cause = Cause(clause, api, found.level, found.blame, found.code, found.detail)
            violations.setdefault(cause, []).append(found)
    return Judgement(history, tally, violations)


def _with_its_level(found: Violation, facts: Collection[str]) -> Violation:
    """Whatever happens to a request that the provider is only assumed to accept rests on that too."""
    outcome = found.turn.direct.outcome
    assumed = (found.assumption, outcome.assumption if outcome else "")
    assumption = next((each for each in assumed if each and each not in facts), "")
    if not assumption or found.level is not Level.CACHE or found.blame is not Blame.TARGET:
        return replace(found, assumption="") if found.assumption else found
    return replace(found, level=Level.UNKNOWN, assumption=assumption)


def whole_run(tally: Tally, clauses: Collection[str]) -> Iterator[Finding]:
    """The findings of the clauses that judge a run's totals."""
    for clause in sorted(clauses) if tally.bill.judged else ():
        if (check := all_clauses()[clause].check_run) and (found := check(tally)):
            cause = (clause, found.api, Level.CACHE, Blame.TARGET, found.code)
            yield Finding(*cause, found.symptom, found.message, 0, tally.requests, cost_usd=found.cost_usd)


def _destinations(history: History) -> Iterator[str]:
    for turn in history.turns:
        if turn.sent and (control := turn.control and turn.control.prompt) and turn.is_translated:
            yield (
                f"{turn.sent.api} goes to {control.model} over {control.api}, "
                "and its direct bill is that of a well-behaved client of that model."
            )


def _assumptions(history: History) -> Iterator[str]:
    """A side request may name another model, on whose rules and price next to nothing rests."""
    prompts = (turn.forwarded for turn in history.turns if turn.conversation != SIBLING)
    models = {(prompt.api, prompt.model) for prompt in prompts if prompt}
    return (f"{note}." for api, model in models if (note := facts_for(api, model).note))
