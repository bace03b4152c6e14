"""One client's requests in order: each is placed in its conversation, priced, and its misses explained."""

from array import array
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from distil.contract.audit.cache import Cache, Visit, visit_of
from distil.contract.audit.calls import Call, StoredResponses
from distil.contract.audit.misses import Miss, Sent, misses_of
from distil.contract.audit.reported import as_reported
from distil.contract.audit.results import EXCUSED, MISSED, PREFIX, STEADY_HEAD, SYMPTOMS, Results, cause_of
from distil.contract.conversations.branches import Branch
from distil.contract.conversations.outline import outline_of
from distil.contract.conversations.tracker import Conversations, Descent, Relation
from distil.contract.prompt.model import FIVE_MINUTES, ONE_HOUR, Prompt
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.caches.entries import Use
from distil.contract.provider.facts import Caching
from distil.contract.recordings import Format
from distil.contract.results.account import Booking, Lost, Where
from distil.contract.results.advice import ADVICE, Client, advice_for, advice_for_a_pause
from distil.contract.results.report import Bill, Blame, Finding, Level
from distil.misses import Reason, reading_of, reports_reads
from distil.support.memo import Memo
from distil.wire.exchange import A_REAL_DATE
from distil.wire.jsonspans import dumps
from distil.wire.token_estimates import close_estimate, estimate
from distil.wire.usage import Usage

_HEAD = (Reason.TOOLS, Reason.SYSTEM, Reason.PARAMETER)
_RECURRING = (Reason.MARKER, Reason.LOOKBACK)
"""They recur on every turn, so each is reported once, with its total, unless the provider reported it."""
_LIFETIME_ENTRIES = 80_000
"""The size of the two caches that price the same traffic at another marker lifetime."""
_HEAD_BREAK_BYTES = 16 << 20
_CLIENTS = (
    (Client.CLAUDE_CODE, Format.CLAUDE_CODE, "x-claude-code-session-id"),
    (Client.CODEX, Format.CODEX, "x-codex-window-id"),
    (Client.OPENCODE, Format.OPENCODE, "x-opencode-session-id"),
    (Client.GEMINI_CLI, Format.GEMINI_CLI, "x-gemini-api-privileged-user-id"),
)
"""Each with the format of its transcripts and a header that only it sends."""


class ClientAudit:
    def __init__(
        self, results: Results, reader: PromptReader, turns: Mapping[int, int] | None = None
    ) -> None:
        """`turns` numbers the requests by their lines, where only some of a conversation's are given."""
        self._turns = turns or {}
        self._results, self._stored = results, StoredResponses(reader)
        self._conversations: Conversations[Sent] = Conversations()
        self._cache, self._short, self._long = Cache(), Cache(_LIFETIME_ENTRIES), Cache(_LIFETIME_ENTRIES)
        self._head_breaks: Memo[Sent, tuple[Lost, Finding]] = Memo(_HEAD_BREAK_BYTES)

    def take(self, call: Call) -> Relation:
        exchange, prompt, reported = call.exchange, self._stored.whole(call), call.reported
        if not prompt.blocks:
            return Relation.NEW
        sent = Sent(1, exchange.line, exchange.t, ())
        descent = self._conversations.add(exchange.request, prompt, sent)
        visit = self._visit(call, prompt, reported)
        use = self._cache.look(visit)
        self._place(call, visit, use, descent, sent, reported)
        if descent.not_a_rewrite and (head_break := self._head_breaks.get(descent.not_a_rewrite)):
            self._withdraw(*head_break, descent.relation)
            self._head_breaks.discard(descent.not_a_rewrite)
        dated = (exchange.t, prompt.keys[-1]) if exchange.t > A_REAL_DATE else None
        reply_id = (call.answer or {}).get("id") or dated  # Converse's replies have no ids.
        if self._results.admits(exchange.t, call.recording.name, reply_id, reported):
            self._count(visit, descent)
            earlier = descent.earlier.tag if descent.earlier else None
            misses = self._misses(call, visit, use, descent, sent)
            losses = [self._record(call, use, sent, earlier, miss) for miss in misses]
            if not call.refused:
                self._bill(call, visit, use, sent, reported, losses)
                self._weigh_lifetimes(call, visit, use, sent, descent)
        if not call.refused:
            self._cache.keep(visit, use)
        return descent.relation

    def _visit(self, call: Call, prompt: Prompt, reported: Usage | None) -> Visit:
        """Sizes are estimated, unless whether the prompt is cached would rest on them."""
        sized = partial(visit_of, call.exchange.request, prompt, call.exchange.t, self._results.settings)
        if self._results.account.two_sided:  # There the proxy's bill is counted, and this has to agree.
            return sized()
        if reported:
            visit = sized(estimate)
            size = reported.prompt if call.recording.has_head else None
            return visit.given_its_size(size) if size else visit
        visit = sized(close_estimate)
        return sized() if visit.is_near_the_minimum else visit

    def _place(
        self, call: Call, visit: Visit, use: Use, descent: Descent[Sent], sent: Sent, reported: Usage | None
    ) -> None:
        """Fills in what later requests need to know of this one."""
        earlier, prompt = descent.earlier, visit.prompt
        sent.tokens, sent.repeated = array("q", visit.view.tokens), descent.shared if earlier else 0
        sent.lifetime = use.kept[max(use.kept)].expires - visit.now if use.kept else 0
        sent.session = f"{call.recording.name}:{sent.line}"
        if earlier and descent.relation not in (Relation.NEW, Relation.HELD):
            forks = descent.relation is Relation.FORK
            sent.turn = _turn_of_a_fork(call, prompt, earlier) if forks else earlier.tag.turn + 1
            sent.session = sent.session if _opens_a_session(prompt, descent) else earlier.tag.session
        sent.turn = self._turns.get(sent.line, sent.turn)
        # In front of a proxy, the reported usage is for the request that the proxy made.
        if reported and reports_reads(prompt.api, reported) and not self._results.account.two_sided:
            before = earlier.tag.reading if earlier else None
            sent.reading = reading_of(visit.now, prompt.api, prompt.model, reported, before, sent.lifetime)
            sent.ever_cached = sent.reading.cached > 0 or bool(earlier and earlier.tag.ever_cached)

    def _misses(self, call: Call, visit: Visit, use: Use, descent: Descent[Sent], sent: Sent) -> list[Miss]:
        misses = list(misses_of(visit, use, descent, partial(self._cache.expiry, visit.scope)))
        if call.refused:
            return [
                miss._replace(
                    tokens=0, usd=0.0, message=f"{miss.message}, and the provider refused the request"
                )
                for miss in misses
                if miss.change
            ]
        if not call.recording.has_head:  # The real prompt is larger by all that the file lacks.
            misses = [miss for miss in misses if miss.reason is not Reason.MINIMUM_SIZE]
        return as_reported(misses, descent, sent.reading, use.read) if sent.reading else misses

    def _count(self, visit: Visit, descent: Descent[Sent]) -> None:
        tally, api, earlier = self._results.tally, visit.prompt.api, descent.earlier
        tally.bills.setdefault(api, Bill())
        if visit.facts.note:
            tally.notes.add(f"{visit.facts.note}.")
        if descent.relation is Relation.HELD:
            tally.notes.add(
                "Some requests continue turns that the provider holds, and the replies were not captured: "
                "changes in those conversations cannot be judged, and their modelled sizes are too low."
            )
        elif descent.relation is Relation.NEW:
            tally.sessions += 1
            self._note_forgotten(visit)
        elif earlier:
            tally.sessions += _opens_a_session(visit.prompt, descent)
            tally.checks.update([(PREFIX, api), (EXCUSED, api)])
        if earlier:
            tally.checks[STEADY_HEAD, api] += 1

    def _note_forgotten(self, visit: Visit) -> None:
        gone = self._conversations.branches.forgotten
        begun = any(block.role == "assistant" for block in visit.prompt.blocks)
        if gone and begun and visit.now - gone.time < ONE_HOUR:
            self._results.tally.notes.add(
                "So many conversations were open at once that the least recent were forgotten; "
                "a break in one of those may have been missed."
            )

    def _record(self, call: Call, use: Use, sent: Sent, earlier: Sent | None, miss: Miss) -> Lost:
        advice = _advice(call, sent, earlier, miss)
        where = None if miss.message else Where(call.recording.name, sent.line, miss.path, miss.usd)
        lost = Lost(cause_of(miss.reason), miss.tokens, miss.usd, advice, where)
        if call.refused:
            self._results.account.lose(lost)
        if not miss.message:
            return lost
        finding = _finding(call, use, sent, miss, advice)
        if miss.reason in _RECURRING and not miss.is_reported:
            self._results.findings.fold(finding)
            return lost
        finding = self._results.findings.add(finding)
        if miss.reason in _HEAD:
            size = 1000 + len(finding.before or b"") + len(finding.after or b"")
            self._head_breaks.put(sent, (lost, finding), size)
        return lost

    def _withdraw(self, lost: Lost, finding: Finding, shown_by: Relation) -> None:
        """What looked like a break was a side request, or the request for a compaction's summary."""
        reason = Reason.COMPACTION if shown_by is Relation.COMPACTION else Reason.FORK
        self._results.findings.withdraw(finding)
        self._results.account.lose(lost, -1)
        self._results.account.lose(lost._replace(reason=reason, advice=ADVICE[reason]))
        if reason is Reason.COMPACTION:
            excused = replace(finding, clause=EXCUSED, fails=False, reason=reason, advice=ADVICE[reason])
            self._results.findings.add(excused)

    def _bill(
        self, call: Call, visit: Visit, use: Use, sent: Sent, reported: Usage | None, losses: list[Lost]
    ) -> None:
        results, account, prompt = self._results, self._results.account, visit.prompt
        usage, premium = visit.usage(use), visit.premium(use)
        cost = visit.cost(usage)
        account.modelled.add(usage, cost)
        if not account.two_sided:
            results.add_to_bill(prompt.api, visit.view.total, cost)
        if reported:
            account.modelled_where_reported.add(usage, cost)
            reported_cost = results.add_reported(prompt.api, prompt.model, reported)
            if sent.reading:
                usage, cost, premium = reported, reported_cost, sent.reading.premium
        account.unreported += sent.reading is None
        project = call.recording.project or str(PurePath(call.recording.name).parent)
        booking = Booking(project, sent.session, sent.line, sent.time, prompt.model, usage, cost, premium)
        account.book(booking, losses, ADVICE[Reason.FIRST_WRITE])

    def _weigh_lifetimes(
        self, call: Call, visit: Visit, use: Use, sent: Sent, descent: Descent[Sent]
    ) -> None:
        if not (call.recording.timed and visit.prompt.markers and visit.facts.caching is Caching.MARKERS):
            return
        if sent.reading:
            extended = descent.earlier if descent.relation is Relation.APPEND else None
            earlier = extended.tag.reading if extended else None
            self._results.weigh_lifetimes(earlier, sent.reading, _client_of(call))
            return
        is_hourly = any(marker.seconds >= ONE_HOUR for marker in visit.prompt.markers)
        self._results.account.lifetimes.add(
            (visit.now, is_hourly, _client_of(call)),
            visit.cost(visit.usage(use)),
            _cost_with(self._short, visit.with_lifetime(FIVE_MINUTES)),
            _cost_with(self._long, visit.with_lifetime(ONE_HOUR)),
        )


def _opens_a_session(prompt: Prompt, descent: Descent[Sent]) -> bool:
    """A fork with no reply in it is another conversation that opens with the same words."""
    return descent.relation is Relation.FORK and not any(item.role == "assistant" for item in prompt.history)


def _client_of(call: Call) -> Client:
    kind, headers = call.recording.format, call.exchange.request.headers
    return next((client for client, own, header in _CLIENTS if kind is own or header in headers), Client.OWN)


def _advice(call: Call, sent: Sent, earlier: Sent | None, miss: Miss) -> str:
    if miss.reason is Reason.EXPIRY and earlier:
        lifetime = earlier.reading.lifetime if earlier.reading else earlier.lifetime
        return advice_for_a_pause(_client_of(call), call.prompt.model, lifetime, sent.time - earlier.time)
    return advice_for(Reason.MODEL if miss.path == "model" else miss.reason, _client_of(call))


def _turn_of_a_fork(call: Call, prompt: Prompt, earlier: Branch[Sent]) -> int:
    """Conversations that open with the same words fork from each other, and must not add up their turns."""
    replies = outline_of(call.exchange.request, prompt, earlier.outline).model_turns()
    undone = earlier.outline.model_turns() - replies
    return max(1, earlier.tag.turn - max(-1, undone)) if replies else 1


def _cost_with(cache: Cache, visit: Visit) -> float:
    return visit.cost(visit.usage(cache.take(visit)))


def _finding(call: Call, use: Use, sent: Sent, miss: Miss, advice: str) -> Finding:
    change = miss.change
    before, after = (change.before, change.after) if change else (None, None)
    code, symptom = (change.code, change.symptom) if change else SYMPTOMS.get(miss.reason, MISSED)
    return Finding(
        clause=EXCUSED if not miss.fails else STEADY_HEAD if miss.reason in _HEAD else PREFIX,
        api=call.prompt.api,
        level=Level.CACHE,
        blame=Blame.EXPIRY if miss.reason is Reason.EXPIRY else Blame.CLIENT,
        code=code,
        symptom=symptom,
        message=miss.message,
        turn=sent.turn,
        turns=sent.turn,
        path=miss.path,
        before=None if before is None else dumps(before),
        after=None if after is None else dumps(after),
        fails=miss.fails,
        cost_usd=miss.usd,
        recording=call.recording.name,
        line=sent.line,
        reason=cause_of(miss.reason),
        advice=advice,
        is_reported=miss.is_reported,
        lost_tokens=miss.tokens,
        modelled_read=use.read,
        reported_read=(call.reported or Usage()).read,
    )
