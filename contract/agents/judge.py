"""Judges what an agent sent by the contract's clauses. With no proxy, each break is the agent's own."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from distil.contract.agents import faults
from distil.contract.agents.compaction import added_tokens, is_compaction
from distil.contract.agents.faults import Fault
from distil.contract.agents.lineage import Conversation, conversations_in, parent_of
from distil.contract.agents.transcript import Exchange, UserTurn, marks_in
from distil.contract.audit.cache import Cache, Visit, visit_of
from distil.contract.audit.misses import Miss, Sent, misses_of
from distil.contract.clauses import bytes_of
from distil.contract.conversations.branches import Branch
from distil.contract.conversations.outline import outline_of
from distil.contract.conversations.tracker import Descent, Relation
from distil.contract.judging.pricing import TYPICAL_HEAD_TOKENS, TYPICAL_TURN_TOKENS
from distil.contract.prompt.alignment import common_keys, common_length
from distil.contract.prompt.model import FIVE_MINUTES, Kind, is_sealed
from distil.contract.provider.caches.entries import Use
from distil.contract.provider.facts import Caching
from distil.contract.provider.settings import Settings
from distil.contract.results.report import TYPICAL_TURNS, Bill, Blame, Cause, Finding, Level, Tally
from distil.misses import Reason

_GRACE = 3
"""A marker may lag. What so many requests in a row have sent, the next one has to read from the cache."""
_LEAST_UNREAD = 1024
_RESTLESS, _SMALL_ADDITION = 4, 1_500
"""So many needless compactions in a row are a window that slides. One is needless if it follows fewer new
tokens than this, or if the agent has already sent a history that is longer than the uncut one."""


@dataclass
class Judgement:
    tally: Tally = field(default_factory=lambda: Tally(sessions=1))
    findings: dict[Cause, Finding] = field(default_factory=dict)
    firsts: dict[Cause, tuple[int, Finding]] = field(default_factory=dict)
    """How many of the script's steps each finding took to show, and the finding as it stood then."""
    has_compacted: bool = False


def judge(turns: Sequence[UserTurn], settings: Settings, *, has_small_budget: bool) -> Judgement:
    return _Judge(turns, settings, has_small_budget).run()


class _Judge:
    def __init__(self, turns: Sequence[UserTurn], settings: Settings, has_small_budget: bool) -> None:
        self._settings, self._has_small_budget = settings, has_small_budget
        self._survived = {each for turn in turns if turn.completed for each in turn.exchanges}
        self._exchanges = [each for turn in turns for each in turn.exchanges]
        self._conversations = list(conversations_in(turns))
        self._cache = Cache()
        self._visits: dict[Exchange, Visit] = {}
        self._costs: dict[Exchange, float] = {}
        self._parents: dict[Exchange, Exchange] = {}
        self._compacted: set[Exchange] = set()
        self._cuts: dict[Exchange, Miss] = {}
        """What each compaction cost."""
        self._changed: set[Exchange] = set()
        self._issued = {block.opaque for each in self._exchanges for block in each.reply}
        self._found = Judgement()

    def run(self) -> Judgement:
        tally = self._found.tally
        for exchange in self._exchanges:
            tally.requests += 1
            tally.request_bytes += len(exchange.request.body)
            visit = self._visits[exchange] = visit_of(
                exchange.request, exchange.prompt, exchange.time, self._settings
            )
            tally.notes.update([f"{visit.facts.note}."] if visit.facts.note else [])
            use = self._cache.look(visit)
            found = list(self._faults(exchange, visit, use))
            for fault in found:
                self._add(exchange, visit, use, fault)
            cost = visit.cost(visit.usage(use)) if exchange.accepted else 0.0
            self._costs[exchange] = cost
            avoidable = max((fault.usd for fault in found if fault.fails), default=0.0)
            bill = Bill(max(0.0, cost - avoidable), cost)
            tally.bills[exchange.prompt.api] = tally.bills.get(exchange.prompt.api, Bill()) + bill
            if exchange.accepted:
                self._cache.keep(visit, use)
        self._found.has_compacted = bool(self._compacted)
        return self._found

    def _count(self, clause: str, exchange: Exchange) -> None:
        self._found.tally.checks[clause, exchange.prompt.api] += 1

    def _faults(self, exchange: Exchange, visit: Visit, use: Use) -> Iterator[Fault]:
        if exchange.outcome is None:
            return
        self._count(faults.VALIDITY, exchange)
        conversation = next((each for each in self._conversations if exchange in each.line), None)
        if exchange.outcome.refusal:
            # A side request that the agent can do without harms neither the conversation nor its cache.
            is_harmless = conversation is None and exchange in self._survived
            yield faults.refused(exchange.outcome.refusal, is_harmless=is_harmless)
        if conversation is None:
            return
        earlier = [each for each in conversation.line[: conversation.line.index(exchange)] if each.accepted]
        if parent := parent_of(exchange, earlier, conversation.given_up):
            self._parents[exchange] = parent
            if not (refusal := exchange.outcome.refusal) or refusal.signature:
                yield from self._changes(parent, exchange, visit, use)
            if exchange.accepted:
                yield from self._unread(exchange, visit, use)
                yield from self._lost_seals(parent, exchange)
        elif not earlier:
            yield from self._unshared_head(conversation, exchange, visit, use)

    def _changes(self, old: Exchange, new: Exchange, visit: Visit, use: Use) -> Iterator[Fault]:
        shared, before = common_keys(old.prompt.keys, new.prompt.keys), self._visits[old]
        sent = Sent(old.number, 0, old.time, array("q", before.view.tokens))
        relation = self._relation(old, new, shared)
        self._changed.update(() if relation in (Relation.APPEND, Relation.FORK) else [new])
        descent = Descent(relation, Branch(outline_of(old.request, old.prompt), sent), shared)
        misses = list(misses_of(visit, use, descent, partial(self._cache.expiry, visit.scope)))
        if use.read or any(miss.tokens and miss.change for miss in misses):
            for clause in (faults.PREFIX, faults.HEAD, *[faults.AFFINITY] * faults.has_cache_key(old.prompt)):
                self._count(clause, new)
        if relation is Relation.COMPACTION:
            self._count(faults.EXCUSED, new)
        elif (cut := self._cuts.get(old)) and self._restores(old, new):
            yield faults.undone(cut, old)
            return
        for miss in misses:
            yield from self._verdict_on(miss, relation, old, new)

    def _verdict_on(self, miss: Miss, relation: Relation, old: Exchange, new: Exchange) -> Iterator[Fault]:
        if not miss.tokens or miss.reason is Reason.PROVIDER:
            return
        if not miss.change:
            if (
                miss.reason is Reason.LOOKBACK
                and miss.tokens >= _LEAST_UNREAD
                and relation is Relation.APPEND
            ):
                yield faults.beyond_lookback(miss)
        elif relation is Relation.COMPACTION:
            summaries = (each for each in self._exchanges[old.number : new.number - 1] if not each.is_main)
            miss = miss._replace(usd=miss.usd + sum(self._costs[each] for each in summaries))
            self._cuts[new] = miss
            yield faults.restless(miss) if self._is_restless(new) else faults.excused(miss, old)
        elif relation is Relation.SWITCH and self._had_trouble(new):
            yield faults.excused(miss, old)
        elif miss.fails or relation is Relation.SWITCH:
            yield faults.rewritten(miss, old)
            if miss.reason is not Reason.MESSAGE and not self._is_a_note(old, at := _first_change(old, new)):
                yield from faults.hidden_rewrite(miss, old, new.prompt, at)

    def _relation(self, old: Exchange, new: Exchange, shared: int) -> Relation:
        if shared == len(old.prompt.blocks):
            return Relation.APPEND
        since = next((at for at, each in enumerate(self._ancestry(old)) if each in self._compacted), None)
        since = len(self._ancestry(old)) if since is None else since + 1
        if is_compaction(
            old, new, self._exchanges[: new.number - 1], since, has_small_budget=self._has_small_budget
        ):
            self._compacted.add(new)
            return Relation.COMPACTION
        if old.prompt.model != new.prompt.model:
            return Relation.SWITCH
        is_a_note = shared > old.prompt.head and self._is_a_note(old, shared)
        return Relation.FORK if is_a_note else Relation.REWRITE

    @staticmethod
    def _is_a_note(old: Exchange, start: int) -> bool:
        """A note of the agent's own at the very end, for one request alone, changes nothing before it.

        It may quote what came before, as a reminder of the task does.
        """
        tail = old.prompt.blocks[start:]
        return marks_in(tail) <= marks_in(old.prompt.blocks[:start]) and all(
            each.kind is Kind.TEXT and each.role != "assistant" for each in tail
        )

    def _ancestry(self, exchange: Exchange) -> list[Exchange]:
        """It and the requests that it follows from, the latest first."""
        line = [exchange]
        while parent := self._parents.get(line[-1]):
            line.append(parent)
        return line

    def _restores(self, compacted: Exchange, new: Exchange) -> bool:
        """Whether `new` goes on from the history as it was before the compaction."""
        before = self._parents[compacted].prompt.keys
        return compacted in self._survived and common_keys(before, new.prompt.keys) == len(before)

    def _is_restless(self, exchange: Exchange) -> bool:
        line = self._ancestry(exchange)
        longest = max(each.history_tokens for each in line)
        return len(line) > _RESTLESS and all(
            new in self._compacted
            and not old.inflated
            and added_tokens(old, new) < max(_SMALL_ADDITION, longest - old.history_tokens)
            for new, old in pairwise(line[: _RESTLESS + 1])
        )

    def _had_trouble(self, exchange: Exchange) -> bool:
        """An agent may fall back to another model after an error, and come back later."""
        return any(not each.reply for each in self._exchanges[: exchange.number - 1])

    def _unread(self, exchange: Exchange, visit: Visit, use: Use) -> Iterator[Fault]:
        """An agent always counts as asking for the cache, whether or not it sends a marker."""
        line = self._ancestry(exchange)[: _GRACE + 1]
        if len(line) <= _GRACE or exchange.time - line[-1].time >= FIVE_MINUTES:
            return
        if not self._changed.isdisjoint(line[:-1]):
            # What follows a change is unread by the change's doing, unless no marker would have cached it.
            yield from self._unmarked(line, visit, use)
            return
        steady = min(common_keys(self._visits[each].view.keys, visit.view.keys) for each in line[1:])
        due, facts = visit.view.tokens[steady - 1] if steady else 0, visit.facts
        if due < facts.minimum_tokens + facts.step_tokens:
            return
        self._count(faults.REACH, exchange)
        if (lost := due - use.read) >= max(_LEAST_UNREAD, facts.step_tokens):
            yield faults.unread(exchange.prompt, steady, lost, lost * visit.premium(use), line[-1])

    def _unmarked(self, line: Sequence[Exchange], visit: Visit, use: Use) -> Iterator[Fault]:
        """Without this, an agent that marks no message would lose nothing by its rewrites, and pass."""
        new, old, facts = line[0], line[1], visit.facts
        is_marked = any(marker.block >= each.prompt.head for each in line for marker in each.prompt.markers)
        if facts.caching is not Caching.MARKERS or is_marked or old.tokens_from(0) < facts.minimum_tokens:
            return
        self._count(faults.REACH, new)
        if (lost := min(old.history_tokens, new.history_tokens)) >= _LEAST_UNREAD:
            yield faults.unmarked(new.prompt, lost, lost * visit.premium(use))

    def _lost_seals(self, old: Exchange, new: Exchange) -> Iterator[Fault]:
        """The provider cannot miss what it never sees again, nor know a signature that it did not issue."""
        sealed = list(filter(is_sealed, old.reply))
        is_kept = not marks_in(old.reply).isdisjoint(new.marks)
        if not sealed or not is_kept or new in self._compacted:
            return
        self._count(faults.OPAQUE, new)
        present = {block.opaque for block in new.prompt.blocks}
        if missing := next((block for block in sealed if block.opaque not in present), None):
            forged = (
                at for at in new.prompt.where(is_sealed) if new.prompt.blocks[at].opaque not in self._issued
            )
            yield from faults.lost_seal(missing, old, new.prompt, next(forged, None))

    def _unshared_head(
        self, conversation: Conversation, new: Exchange, visit: Visit, use: Use
    ) -> Iterator[Fault]:
        first = self._conversations[0]
        old = first.line[0]
        comparable = conversation.is_fresh and conversation is not first and conversation.day == first.day
        if comparable and old.prompt.model == new.prompt.model and (head := new.prompt.head):
            self._count(faults.HEAD, new)
            lost = visit.view.tokens[head - 1] - use.read
            yield from faults.unshared_head(old, new.prompt, visit.facts, lost, lost * visit.premium(use))

    def _add(self, exchange: Exchange, visit: Visit, use: Use, fault: Fault) -> None:
        blame = Blame.TARGET if fault.fails or fault.assumption else Blame.CLIENT
        level = Level.UNKNOWN if fault.assumption else Level.CACHE
        cause = Cause(fault.clause, exchange.prompt.api, level, blame, fault.code)
        if known := self._found.findings.get(cause):
            typical = _typical_cost(exchange, visit, use, fault, known.hits + 1, len(self._exchanges))
            cost = known.cost_usd + fault.usd
            self._found.findings[cause] = replace(
                known, hits=known.hits + 1, cost_usd=cost, typical_cost_usd=typical
            )
            return
        found = self._found.findings[cause] = Finding(
            **cause._asdict(),
            symptom=fault.symptom,
            message=fault.message,
            turn=exchange.number,
            turns=len(self._exchanges),
            path=fault.path,
            before=bytes_of(fault.before),
            after=bytes_of(fault.after),
            fails=fault.fails,
            assumption=fault.assumption,
            cost_usd=fault.usd,
            typical_cost_usd=_typical_cost(exchange, visit, use, fault, 1, len(self._exchanges)),
            reason=fault.reason,
            advice=fault.advice,
        )
        self._found.firsts[cause] = exchange.step, replace(found, turns=exchange.number)


def _first_change(old: Exchange, new: Exchange) -> int:
    """The first of the old messages' blocks that differs, whatever became of the head."""
    before, after = (
        [block.identity for block in each.blocks[each.head :]] for each in (old.prompt, new.prompt)
    )
    return old.prompt.head + common_length(before, after)


def _typical_cost(
    exchange: Exchange, visit: Visit, use: Use, fault: Fault, hits: int, requests: int
) -> float | None:
    """A fault that shows once is counted once, halfway. One that recurs is counted as often as it has."""
    if not fault.tokens or not fault.fails:
        return None
    head = visit.view.total - exchange.history_tokens
    share = min(1.0, fault.tokens / max(1, exchange.history_tokens)) * any(
        block.role == "assistant" for block in exchange.prompt.blocks
    )
    lost = TYPICAL_HEAD_TOKENS * (use.read < head / 2) + share * TYPICAL_TURN_TOKENS * TYPICAL_TURNS / 2
    times = 1 if hits == 1 else TYPICAL_TURNS * hits / min(requests, exchange.number)
    return lost * times * visit.premium(use)
