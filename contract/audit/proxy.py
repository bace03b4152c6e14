"""The clauses over both sides of a proxy, a window of requests at a time."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from distil.contract.apis.refusal import Refusal
from distil.contract.audit.cache import Cache, visit_of
from distil.contract.audit.calls import Call
from distil.contract.audit.pairing import Pairing
from distil.contract.audit.results import Results
from distil.contract.clauses import Audit
from distil.contract.clauses.registry import all_clauses, binding
from distil.contract.conversations.tracker import Relation
from distil.contract.history import History
from distil.contract.history.control import WellBehavedClient, as_sent
from distil.contract.history.links import link
from distil.contract.history.turn import Hop, Received, Turn
from distil.contract.judging.judgement import judge
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.parameters import CONTINUING, is_whole
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.facts import facts_of
from distil.contract.provider.outcome import Outcome
from distil.contract.provider.rules import first_fault
from distil.contract.results.account import Account
from distil.contract.results.advice import PROXY
from distil.contract.results.report import Bill, Finding
from distil.misses import Reason
from distil.support.text import counted
from distil.wire.http import Request

_WINDOW_BYTES = 32 << 20
_ENTRIES = 80_000
_PER_TURN = 8000
_FIELDS = {"tools": Reason.TOOLS, "system": Reason.SYSTEM, "systemInstruction": Reason.SYSTEM}
_FIELDS |= {"instructions": Reason.SYSTEM, **dict.fromkeys(("messages", "input", "contents"), Reason.MESSAGE)}


class ProxyAudit:
    def __init__(self, results: Results, upstream: Iterator[Call]) -> None:
        self._results, self._pairing = results, Pairing(upstream)
        self._direct_cache, self._upstream_cache = Cache(_ENTRIES), Cache(_ENTRIES)
        self._well_behaved = WellBehavedClient(PromptReader())
        self._judged: list[Turn] = []
        self._fresh: list[Turn] = []
        self._size = self._unpaired = self._own = 0
        self._name, self._exact = "", True
        self._continuing: set[Turn] = set()
        self.clauses = frozenset(each.id for each in binding(frozenset()) if each.audit is not Audit.CANNOT)
        self.upstream_account = Account()
        """The provider reported usage for the forwarded requests, not for the client's."""
        self._paired = self._compared = self._out_of_reach = 0

    def take(self, call: Call, relation: Relation) -> None:
        forwarded = self._pairing.pair(call)
        if call.recording.name != self._name or self._size > _WINDOW_BYTES:
            self._judge()
        self._name = call.recording.name
        if forwarded is None:
            self._unpaired += 1
            return
        self._paired += 1
        self._exact = self._exact and call.recording.exact_bytes and forwarded.recording.exact_bytes
        self._fresh.append(self._turn(call, forwarded))
        if relation is Relation.APPEND and call.prompt.parameters.keys().isdisjoint(CONTINUING):
            self._continuing.add(self._fresh[-1])
        self._size += _PER_TURN + len(call.exchange.request.body) + len(forwarded.exchange.request.body)
        for own in self._pairing.passed_over():
            self._bill_own(own)

    @property
    def unjudged(self) -> str:
        """Why there is no verdict on the proxy, however many of the client's requests were compared."""
        if self._paired <= self._unpaired:
            return "for most of the client's requests, no request in the upstream log matches"
        if self._out_of_reach > self._compared:
            return "most conversations are spread too thinly over these logs to judge the proxy; filter them"
        return ""

    def finish(self) -> None:
        self._judge()
        for own in self._pairing.rest():
            self._bill_own(own)
        notes = self._results.tally.notes
        notes.add("The tables of tokens are for the client's requests, modelled as if they had gone direct.")
        if self._unpaired:
            notes.add(
                f"The upstream log has no match for {counted(self._unpaired, 'request')} of the client's."
            )
        if self._out_of_reach:
            far = counted(self._out_of_reach, "request")
            notes.add(f"The proxy was not judged on {far} whose previous turn was unpaired or too far back.")
        if self._own:
            notes.add(
                f"The proxy's bill includes {counted(self._own, 'request')} that the client did not send."
            )

    def _turn(self, call: Call, forwarded: Call) -> Turn:
        # The client's clock serves both sides, since the two logs may not share one.
        now, exchange = call.exchange.t, call.exchange
        direct, control = self._direct(call, Hop(forwarded.exchange.request, forwarded.prompt))
        refusal = self._fault(forwarded) if forwarded.exchange.status is None else None
        if forwarded.refused:
            text = (forwarded.exchange.response or b"")[:300].decode(errors="replace")
            refusal = self._fault(forwarded) or Refusal(
                400, "as recorded", text, signature="signature" in text
            )
        hop = self._hop(self._upstream_cache, forwarded.exchange.request, forwarded.prompt, now, refusal)
        if hop.outcome and hop.accepted and (reported := forwarded.reported):
            self.upstream_account.reported.add(reported, 0)
            self.upstream_account.modelled_where_reported.add(hop.outcome.usage, 0)
        if forwarded.refused and _same(call.prompt, forwarded.prompt):
            direct = structs.replace(direct, outcome=hop.outcome)
        if call.answer is not None:
            hop = structs.replace(hop, answer=forwarded.answer)
        received = Received(exchange.status or 200, answer=call.answer or (None if refusal else {}))
        hops = (*(Hop(*failed) for failed in forwarded.failed_before), hop)
        return Turn(self._paired, now, direct, hops, hop, received, step=exchange.line, control=control)

    def _direct(self, call: Call, forwarded: Hop) -> tuple[Hop, Hop | None]:
        """The client's request with the control arm's outcome, and that arm's request if it is another."""
        request, sent, now = call.exchange.request, call.prompt, call.exchange.t
        control = self._well_behaved.request_like(request, sent, forwarded)
        if not (control and control.prompt):
            return self._hop(self._direct_cache, request, sent, now, self._fault(call)), None
        prompt = control.prompt
        fault = first_fault(control.request, prompt, facts_of(prompt), self._results.settings)
        # That the provider accepted the forwarded request outranks the model's rules.
        fault = fault if call.refused or call.exchange.status is None else None
        control = self._hop(self._direct_cache, control.request, prompt, now, fault)
        return Hop(request, sent, control.outcome and as_sent(control.outcome, prompt, sent)), control

    def _bill_own(self, call: Call) -> None:
        self._own += 1
        now = (self._fresh or self._judged)[-1].time if self._paired else call.exchange.t
        outcome = self._hop(self._upstream_cache, call.exchange.request, call.prompt, now, None).outcome
        if outcome and not call.refused:
            bills, api = self._results.tally.bills, call.prompt.api
            own = Bill(target_usd=outcome.cost_usd, target_tokens=outcome.usage.prompt or 0)
            bills[api] = bills.get(api, Bill()) + own

    def _judge(self) -> None:
        """Judges the turns that are new since the last call. The earlier ones are only compared with."""
        recent = [turn for turn in self._fresh if not self._results.is_too_early(turn.time)]
        fresh, links = set(recent), list(link([*self._judged, *self._fresh]))
        compared = self._continuing.intersection(
            each.turn for each in links if each.shared > each.new.sent.head
        )
        self._compared += len(compared)
        self._out_of_reach += len(self._continuing) - len(compared)
        self._continuing = set()
        for api in dict.fromkeys(turn.sent.api for turn in recent if turn.sent):
            turns = [turn for turn in recent if turn.sent and turn.sent.api is api]
            own = [each for each in links if each.turn in fresh and each.new.sent.api is api]
            judgement = judge(History(turns, own, provider=self._results.settings), api, self.clauses)
            self._results.tally += replace(judgement.tally, sessions=0, requests=0, request_bytes=0)
            for cause, (first, *_) in judgement.violations.items():
                finding = judgement.finding(cause, strict_bytes=False)
                if self._exact or finding.level != "wire":
                    self._results.findings.fold(self._placed(finding, first.turn))
        self._judged, self._fresh, self._size = self._fresh or self._judged, [], 0

    def _placed(self, finding: Finding, turn: Turn) -> Finding:
        field = finding.path.partition("[")[0].partition(".")[0]
        kind = all_clauses()[finding.clause].audit
        reason = Reason.MARKER if kind is Audit.MARKER else _FIELDS.get(field, Reason.PARAMETER)
        outcome = turn.hop and turn.hop.outcome
        return replace(
            finding,
            recording=self._name,
            line=turn.step,
            typical_cost_usd=None,
            reason="" if kind is Audit.NO_MISS else reason,
            advice=PROXY if finding.fails and kind is Audit.REWRITE else "",
            modelled_read=outcome.usage.read if outcome else None,
        )

    def _fault(self, call: Call) -> Refusal | None:
        """What the provider model would refuse it for, unless the recording shows that it was accepted."""
        if call.exchange.status is not None and not call.refused:
            return None
        facts = facts_of(call.prompt)
        whole = is_whole(call.prompt.parameters)
        return first_fault(call.exchange.request, call.prompt, facts, self._results.settings, whole=whole)

    def _hop(
        self, cache: Cache, request: Request, prompt: Prompt, now: float, refusal: Refusal | None
    ) -> Hop:
        if refusal:
            return Hop(request, prompt, Outcome.refused(refusal))
        visit = visit_of(request, prompt, now, self._results.settings)
        use = cache.take(visit)
        usage, entries = visit.usage(use), {prompt.keys[at]: entry.expires for at, entry in use.kept.items()}
        return Hop(request, prompt, Outcome(None, usage, visit.cost(usage), use.read_blocks, entries))


def _same(sent: Prompt, forwarded: Prompt) -> bool:
    return (sent.keys, sent.markers, sent.fields) == (forwarded.keys, forwarded.markers, forwarded.fields)
