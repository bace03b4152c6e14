"""From the client's body to the body to forward. No I/O but the records, and no clock but their `now`."""

from collections.abc import Sequence

from msgspec import Struct, field

from distil.compressor import aged, compaction, exact, mode
from distil.compressor.calls import EXPAND
from distil.compressor.expand import hidden, tool
from distil.compressor.forms import branch, coldpoint, quotes
from distil.compressor.forms.choice import Forms, uncached_and_fresh
from distil.compressor.prefix import breakpoints, lineage, signatures
from distil.compressor.prefix.head import replay_head
from distil.compressor.prefix.renderer import Renderer
from distil.compressor.prefix.replay import Replay
from distil.compressor.report import BYTES_PER_TOKEN, ReplayStop, Report
from distil.compressor.request import splices
from distil.compressor.request.body import Body
from distil.compressor.request.history import History, conversation_of, opening_of, remember, walk
from distil.compressor.request.items import LEAN_FROM, Item, items_of
from distil.compressor.settings import Settings
from distil.compressor.store import keys
from distil.compressor.store.records import Records
from distil.compressor.transforms import DEFAULT
from distil.wire.jsonspans import dumps
from distil.wire.prices import prices_for

_REWRITES = ("cold_point", "quote_guard", "compaction", "aged_rewrite")


class Plan(Struct):
    body: bytes
    report: Report
    mode: bytes = b""
    """The settings that retire all forms when they change. Empty where the body is the client's own."""
    place: hidden.Place = field(default_factory=hidden.Place)
    """Where the reply will stand."""
    foreign: bool = False
    """It goes out without our tool, because its thinking was signed without it or it is in a thread."""
    warmth_key: bytes = b""
    """The record that counts this request as in flight. Empty where none does."""
    first_sent: list[bytes] = []
    """The records of the spellings that this request is the first to send."""
    to_rewrite: list[aged.Step] = []
    receipt: lineage.Receipt | None = None
    """What to record of the reply's signatures, where they bind the prefix."""


class Planner:
    """Plans one upstream request. Making one reads the request, and `plan` runs the stages."""

    def __init__(
        self,
        body: Body,
        settings: Settings,
        records: Records,
        rounds: Sequence[exact.Object],
        sees_replies: bool,
        frozen: bool,
    ) -> None:
        """`rounds` are the expand rounds of the reply under way. With `frozen`, nothing new is done."""
        self.body, self.rules, self.settings, self.records = body, body.rules, settings, records
        self.report = Report(body.api, body.model, bytes_in=len(body.raw))
        items = items_of(body.history, body.hashes, records.memory, lean=len(body.raw) > LEAN_FROM)
        receipt = lineage.follow(items, records) if self.rules.binds_thinking else None
        self.replay = Replay(records, settings.prefix_replay)
        self.head = replay_head(body, self.replay)
        wanted = bool(settings.lossless) and (sees_replies or not self.head.tools.has_expand)
        if receipt and receipt.mode:  # Adding or removing our tool would void its thinking.
            self.lossless = receipt.mode == mode.name_of(body, lossless=True, sees_replies=True)
        else:
            self.lossless = mode.is_lossless(body, items, records, wanted=wanted, sees_replies=sees_replies)
        name = mode.name_of(body, lossless=self.lossless, sees_replies=sees_replies)
        self.result = Plan(body.raw, self.report, name)
        self.result.receipt = receipt and lineage.stamped(receipt, body, items, name)
        self.sees_replies = sees_replies
        self.uses_tool = sees_replies and not self.lossless
        self.may_shorten = not frozen
        """Whether this request may give a result a new form. Stages turn it off."""
        self.may_drop = not (self.lossless or frozen) and self._allows_expanding(sees_replies)
        """Whether a new form may leave text out, which it may only while the model can get it back."""
        may_evict = settings.cold_point and self.may_drop
        self.cold = coldpoint.ColdPoint(records, may_evict, self.rules.binds_thinking)
        self.history = self._read_history(items, rounds)
        self._prefetch_records()
        self.renderer = Renderer(self.history, self.replay)
        self.extended, self.branch = branch.inherited(self.history, records)
        self.history.floor = self.branch.cut.end if self.branch.cut else 0
        self.report.conversation = conversation_of(self.history, records)
        self.report.opening = opening_of(self.history, records)
        can_evict = settings.cold_point and self.rules.caches_at_markers and not self.rules.binds_thinking
        results_stay = self.lossless or not (can_evict or settings.rewriter)
        self.forms = Forms(
            self.history, records, self.report, results_stay, body.dialect.may_clear(body.value)
        )
        self.raw_before, self.in_thread = 0, False
        self.added_markers: list[breakpoints.Placed] = []
        self.unsettled: set[int] = set()
        """The items with a result that goes out whole for now, and gets its form later."""
        self.sent: list[bytes | memoryview] = []

    def plan(self) -> Plan:
        """Each stage decides for itself whether it applies."""
        self._check_signatures()
        self._offer_tool()
        self._add_markers()
        self._choose_forms()
        self._evict_at_cold_point()
        self._settle_new_items()
        self._take_up_rewrites()
        self._render()
        self._compact()
        self._save_state()
        return self._finish()

    def _allows_expanding(self, sees_replies: bool) -> bool:
        """A caller of the functions offers the tool itself. A bare history cannot show it, so settings do."""
        is_vouched_for = self.body.is_bare_history and not self.settings.lossless
        offered = sees_replies or self.head.tools.has_expand or is_vouched_for
        return offered and self.body.dialect.may_call(EXPAND, self.body.value)

    def _read_history(self, items: list[Item], rounds: Sequence[exact.Object]) -> History:
        body, dialect, records = self.body, self.body.dialect, self.records
        root = mode.root_of(body, self.result.mode)
        if self.uses_tool:
            items, self.result.place = hidden.put_back(dialect, root, items, body.held_by_provider, records)
        if self.result.receipt:
            items = lineage.without_voided(items, self.result.receipt, dialect, records)
        if rounds:
            items = [] if body.provider_keeps_rounds else items
            items += hidden.as_items(list(rounds), records, hidden=True)
        can_go_cold = self.rules.caches_at_markers and not self.lossless
        revision_of = self.cold.revision_of if can_go_cold else lambda _: 0
        return walk(dialect, root, items, records, revision_of)

    def _prefetch_records(self) -> None:
        """One trip to the store for what the new items need."""
        built = [self.history.nodes[index] for index in self.history.built]
        self.replay.prefetch([node.key for node in built])
        self.records.prefetch([keys.form(slot.key) for node in built for slot in node.slots])
        branch.prefetch(self.history, self.records)

    def _check_signatures(self) -> None:
        if not self.rules.signs_thinking:
            return
        binds = self.rules.binds_thinking
        self.raw_before = signatures.examine(
            self.history, self.records, self.result.mode, binds=binds, may_retry=self.sees_replies
        )
        self.in_thread = self.body.is_threaded
        may_decline = self.in_thread and self.uses_tool and not self.body.held_by_provider
        if may_decline and signatures.began_with_our_tool(self.history, self.records, binds=binds):
            # A conversation that needs our tool goes on without a thread, as if the provider had lost it.
            self.head.fields[self.body.dialect.thread_field] = b"null"
            self.in_thread = False
        self.may_shorten &= not self.in_thread
        first = self.history.first_signed
        self.result.foreign = self.in_thread or (binds and first is not None and first.foreign)

    def _offer_tool(self) -> None:
        if not self.uses_tool:
            return
        self.head.fields |= hidden.continuing_last_round(self.body, self.records)
        fits = tool.can_offer(self.body, self.head.tools, self.history, self.forms.hold_a_stub)
        if self.result.foreign or not fits:
            self.may_drop = False
            return
        tools = self.head.fields.get("tools", b"[]")
        ours = dumps(tool.definition(self.body.dialect))
        self.head.fields["tools"] = splices.with_last(tools, (0, len(tools)), ours)
        self.report.expand_offered = True

    def _add_markers(self) -> None:
        wanted = self.settings.breakpoints and self.rules.caches_at_markers
        if not wanted or self.in_thread or self.records.is_subscription:
            return
        self.report.planner_frozen = breakpoints.is_frozen(self.report.conversation, self.records)
        if not self.report.planner_frozen:
            self.added_markers = breakpoints.plan(self.body, self.head, self.history, self.branch)
        if self.added_markers:
            self.report.done["breakpoint"] += len(self.added_markers)

    def _choose_forms(self) -> None:
        history, fresh_from = self.history, len(self.history.nodes)
        may_wait = not (self.lossless or self.rules.binds_thinking or self.added_markers)
        if self.rules.caches_at_markers and may_wait:
            fresh_from = uncached_and_fresh(self.body, self.head, history)
        # A transform of the user's may drop text whatever it is told, so it waits until text may be dropped.
        usable = tuple(
            [t for t in self.settings.transforms if self.lossless or self.may_drop or t in DEFAULT]
        )
        for index in history.built:
            transforms = usable if self.may_shorten and index >= self.raw_before else ()
            for slot in history.nodes[index].slots:
                if self.forms.load(slot):
                    continue
                if index >= fresh_from:
                    self.unsettled.add(index)
                    self.report.done["recency"] += 1
                else:
                    self.forms.choose(index, slot, transforms, may_drop=self.may_drop)

    def _evict_at_cold_point(self) -> None:
        if self.cold.is_cold and self.may_shorten and self.may_drop:
            coldpoint.evict(self.forms)

    def _settle_new_items(self) -> None:
        """Fixes the bytes of each item that this process has not seen, and keeps its node in memory."""
        history, replay = self.history, self.replay
        of_head = len(replay.first_sent)
        for index in history.built:
            history.nodes[index].wire = self.renderer.wire_of(index)
            if index not in self.unsettled:
                remember(history, index, self.records)
        fresh = len(replay.first_sent) - of_head if replay.enabled else len(history.nodes) - self.extended
        self.report.fresh_items = fresh

    @property
    def _may_change_sent_text(self) -> bool:
        is_bound = self.rules.binds_thinking or self.cold.is_bound
        return self.may_shorten and self.may_drop and not is_bound

    def _pays(self, removed: int, rewritten: int) -> bool:
        """Whether a break that sheds and rewrites so many bytes is expected to earn back what it costs.

        A conversation is expected to last as many more turns as it has had.
        """
        if self.cold.is_cold:
            return True
        rates = prices_for(self.body.api, self.body.model).rates((removed + rewritten) // BYTES_PER_TOKEN)
        return len(self.history.model_turns) * removed * rates.read > rewritten * (rates.write - rates.read)

    def _take_up_rewrites(self) -> None:
        rewriter = self.settings.rewriter
        if not (rewriter and self._may_change_sent_text):
            return
        for size in aged.take_up(self.history, rewriter, self.branch, self._pays, self.records):
            self.report.done["aged_rewrite"] += 1
            self.report.bytes_shed += size
        self.result.to_rewrite = aged.wanted(self.history, rewriter, self.records)

    def _render(self) -> None:
        """Some results show, on this branch alone, another text than the form that all branches share."""
        texts = aged.rewrites(self.branch, self.records)
        if self.branch.cut:
            texts |= compaction.restored_reads(self.history, self.branch.cut)
        if not self.rules.binds_thinking:
            self._guard_quotes(texts)
        self.sent = self.renderer.render(texts, self.added_markers)

    def _guard_quotes(self, texts: dict[bytes, str]) -> None:
        history, rescued = self.history, self.branch.rescued
        if rescued:
            texts |= {s.key: history.original(n, s) for n, s in history.slots() if s.key in rescued}
        if self.lossless:
            return
        for key, original in quotes.rescued(self.history, texts).items():
            if key not in self.branch.rescued:
                texts[key] = original
                self.branch.rescued.append(key)
                branch.share_rescue(key, self.history, self.records)
                self.report.done["quote_guard"] += 1

    def _compact(self) -> None:
        limits, old = self.settings.compaction, self.branch.cut
        if limits and self._may_change_sent_text and not self.body.held_by_provider:
            compactor = compaction.Compactor(self.history, self.sent, self.records)
            head_size = sum(map(len, self.head.fields.values()))
            head_cached = bool(self.head.marked) or not self.rules.caches_at_markers
            if cut := compactor.next_cut(limits, old, head_size, head_cached, self._pays):
                self.branch.cut, self.history.floor = cut, cut.end
                self.report.done["compaction"] += 1
                self.report.handles.append(cut.handles[-1])
                self.report.bytes_shed += sum(map(len, self.sent[old.end if old else cut.start : cut.end]))
                self._render()
        if self.branch.cut:
            self.sent = compaction.Compactor(self.history, self.sent, self.records).spliced(self.branch.cut)

    def _save_state(self) -> None:
        if self.cold.key:
            values = [mark.value for item in self.history.items for mark in item.spelling.marks]
            values += [mark.value for mark in self.head.marks]
            self.cold.note_start([*values, exact.dumps(self.body.value("cache_control"))])
        branch.save(self.branch, self.history, self.records)

    def _finish(self) -> Plan:
        history, report = self.history, self.report
        self.result.body = self.body.rebuilt(self.head.fields, self.sent)
        self.result.warmth_key = self.cold.key
        self.result.first_sent = self.replay.first_sent
        report.bytes_out = len(self.result.body)
        report.tools_deferred = self.head.tools.deferred
        report.replay_hits = len(history.nodes) - report.fresh_items
        report.replay_repairs = self.renderer.repairs
        report.opaque_tokens = history.tip.opaque
        report.replay_stop = self._replay_stop()
        return self.result

    def _replay_stop(self) -> ReplayStop:
        if self.report.replay_hits <= 0:
            return ReplayStop.COLD
        if not self.report.done.keys().isdisjoint(_REWRITES):
            return ReplayStop.DISTIL
        if self.extended < self.report.replay_hits:
            return ReplayStop.CLIENT
        return ReplayStop.MARKER if self.renderer.markers.made_block else ReplayStop.HELD
