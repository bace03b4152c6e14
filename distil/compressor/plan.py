"""From the client's body to the body to forward. No I/O but the records, and no clock but their `now`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from distil.compressor import branch, coldpoint, exact, expand, hidden, quotes, signatures, splices
from distil.compressor.blocks import Role
from distil.compressor.body import Body
from distil.compressor.calls import EXPAND
from distil.compressor.canonical import Mark
from distil.compressor.coldpoint import ColdPoint
from distil.compressor.forms import Forms
from distil.compressor.head import Head, replay_head
from distil.compressor.history import History, Node, remember, walk
from distil.compressor.items import Item
from distil.compressor.models import binds_thinking
from distil.compressor.records import Records
from distil.compressor.replay import Replay, Text, Wire
from distil.compressor.report import ReplayStop, Report
from distil.compressor.settings import Settings
from distil.wire.api import Api

_DEFINITIONS = {api: exact.dumps(expand.definition(api)) for api in Api}


@dataclass(slots=True)
class Plan:
    body: bytes
    report: Report
    mode: bytes = b""
    """Empty where the body is the client's own, unrecorded."""
    chain: bytes = b""
    """The hash of the history as the client knows it."""
    foreign: bool = False
    flight: bytes = b""
    first_sent: list[bytes] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Planner:
    body: Body
    settings: Settings
    records: Records
    answers: bool
    """Whether we see the replies, and so can answer our tool. Otherwise the caller does."""
    frozen: bool = False
    """Send the forms already sent, and choose no new one."""

    def plan(self, rounds: Sequence[exact.Object] = ()) -> Plan:
        """`rounds` are the expand rounds of the reply under way."""
        body, records = self.body, self.records
        mode = b"%b%d%d" % (body.api.encode(), self.settings.lossless, self.answers)
        plan = Plan(body.raw, Report(body.api, body.model, bytes_in=len(body.raw)), mode)
        is_anthropic = body.api is Api.ANTHROPIC
        binds = is_anthropic and binds_thinking(body.model)
        cold = ColdPoint(
            records, self.settings.cold_point and not self.settings.lossless and not self.frozen, binds
        )
        history = self._history(plan, rounds, cold)
        extended, state = branch.inherited(history, records)
        replay = Replay(records, self.settings.prefix_replay, state.blocked)
        head = replay_head(body, replay)
        signed = (
            signatures.examine(history, records, mode, binds=binds) if is_anthropic else signatures.Signed()
        )
        plan.foreign = signed.foreign
        recoverable = self._offer(head, history, plan) or not self.answers or self.settings.lossless

        forms = Forms(history, records, plan.report, self.settings.lossless)
        fresh_from = (
            _uncached_and_fresh(body, head, history) if is_anthropic and not binds else len(history.nodes)
        )
        acting_from = signed.raw_before if recoverable and not self.frozen else len(history.nodes)
        unsettled = self._choose(forms, acting_from, fresh_from)
        if cold.is_cold and recoverable:
            coldpoint.evict(forms)
        sent = self._spell(history, replay, unsettled, plan.report, binds=binds)
        if cold.key:
            cold.take_off(coldpoint.lifetime_of(_marks(body, head, history)))
        branch.hand_on(state, history, records)

        plan.body, plan.flight, plan.first_sent = body.rebuilt(head.fields, sent), cold.key, replay.first_sent
        _complete(plan, history, head, replay, extended, records.scope)
        return plan

    def _history(self, plan: Plan, rounds: Sequence[exact.Object], cold: ColdPoint) -> History:
        body, records = self.body, self.records
        held_as = body.held_by_provider
        root = exact.fingerprint(plan.mode + exact.encode(held_as))
        items = [Item(raw, records.memory) for raw in body.history]
        if self.answers and not self.settings.lossless:
            items, plan.chain = hidden.put_back(body.api, root, items, held_as, records)
        if rounds:
            # A `conversation` has already taken in the request and the reply.
            items = [] if body.value("conversation") else items
            items += hidden.as_items(list(rounds), records, hidden=True)
        return walk(
            body.api, root, items, records, cold.revision_of if body.api is Api.ANTHROPIC else lambda _: 0
        )

    def _offer(self, head: Head, history: History, plan: Plan) -> bool:
        if not self.answers or self.settings.lossless or plan.foreign:
            return False
        if plan.report.expand_offered or expand.can_offer(self.body, head.tools, history):
            tools = head.fields.get("tools", b"[]")
            head.fields["tools"] = splices.with_last(tools, (0, len(tools)), _DEFINITIONS[self.body.api])
            plan.report.expand_offered = True
        return plan.report.expand_offered

    def _choose(self, forms: Forms, acting_from: int, fresh_from: int) -> set[int]:
        """Returns the nodes whose results are shown whole for now, and will be chosen for later."""
        unsettled = set()
        for index in forms.history.built:
            for slot in forms.history.nodes[index].slots:
                if forms.load(slot):
                    continue
                if index >= fresh_from:
                    unsettled.add(index)
                    forms.report.done["recency"] += 1
                else:
                    forms.choose(index, slot, self.settings.transforms if index >= acting_from else ())
        return unsettled

    def _spell(
        self, history: History, replay: Replay, unsettled: set[int], report: Report, *, binds: bool
    ) -> list[bytes | memoryview]:
        known_before = len(replay.first_sent)
        for index in history.built:
            node = history.nodes[index]
            if replay.enabled:
                node.wire = _wire(replay, node, history.items[index])
            if index not in unsettled:
                remember(history, index, self.records)
        report.fresh_items = len(replay.first_sent) - known_before if replay.enabled else len(history.built)
        originals, found = ({}, 0) if binds else quotes.rescued(history)
        if found and any(node.rescues for node in history.nodes[len(history.nodes) - report.fresh_items :]):
            report.done["quote_guard"] += found
        sent = []
        for node, item in zip(history.nodes, history.items, strict=True):
            wire = node.wire or _wire(replay, node, item)
            texts = (
                {s.path: originals[s.key] for s in node.slots if s.key in originals} if originals else None
            )
            sent.append(replay.dress(node.key, item, wire, texts))
            report.replay_repairs += wire.spelled != item.spelling.bare
        return sent


def _wire(replay: Replay, node: Node, item: Item) -> Wire:
    return replay.wire(
        node.key, item, [Text(slot.path, slot.shown, bool(slot.handle)) for slot in node.slots]
    )


def _marks(body: Body, head: Head, history: History) -> list[Mark]:
    marks = [*head.marks, *(mark for item in history.items for mark in item.spelling.marks)]
    if top_level := body.value("cache_control"):
        marks.append(Mark((), "cache_control", exact.dumps(top_level), ""))
    return marks


def _uncached_and_fresh(body: Body, head: Head, history: History) -> int:
    """The recency carve-out: the first item after both the last marker and the model's last turn.

    A result that any request has had cached has a form already, so only this request's markers matter.
    """
    start = len(history.nodes)
    # Tools that the provider runs write entries of their own.
    if body.value("cache_control") or head.tools.total > head.tools.run_by_client:
        return start
    while start:
        node, item = history.nodes[start - 1], history.items[start - 1]
        only_expands = node.open_calls and all(call.name == EXPAND for call in node.open_calls)
        if (node.role is Role.MODEL and not only_expands) or any(not m.is_null for m in item.spelling.marks):
            break
        start -= 1
    return start


def _complete(plan: Plan, history: History, head: Head, replay: Replay, extended: int, scope: bytes) -> None:
    report = plan.report
    report.bytes_out = len(plan.body)
    report.tools_deferred = head.tools.deferred
    report.replay_hits = len(history.nodes) - report.fresh_items
    opening = next((node for node in history.nodes if node.role is Role.USER), history.root)
    report.conversation = exact.fingerprint(scope + opening.chain)[:8].hex()
    for kind, tokens in (each for node in history.nodes for each in node.opaque):
        report.opaque_tokens[kind] += tokens
    if not report.replay_hits:
        report.replay_stop = ReplayStop.COLD
    elif report.done["cold_point"] or report.done["quote_guard"] or replay.reformed:
        report.replay_stop = ReplayStop.DISTIL
    elif extended < report.replay_hits:
        report.replay_stop = ReplayStop.CLIENT
    else:
        report.replay_stop = ReplayStop.MARKER if replay.unblocked else ReplayStop.HELD
