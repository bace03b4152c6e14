"""Each request beside the earlier one that it extends or forks from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from distil.contract.history.quotes import quotes_in, shown
from distil.contract.history.turn import Turn
from distil.contract.prompt.alignment import common_prefix
from distil.contract.prompt.model import Kind, Prompt
from distil.contract.provider.caches.entries import held_blocks
from distil.shapes.moves import FORK, MAIN
from distil.shapes.script import Act
from distil.wire.http import credential_of

_SHORTEST_GAP = 60
_NO_SETTINGS = ("stream", "cache_control")


class Side(Struct, frozen=True, eq=False):
    """A turn that reached the provider."""

    turn: Turn
    sent: Prompt
    forwarded: Prompt


class Link(Struct, frozen=True, eq=False, dict=True, weakref=True):
    """A request, `new`, beside the earlier one that it shares the longest prefix with, `old`.

    Each count is a number of blocks from the start of a prompt. `shared` counts the client's blocks, and the
    others count the blocks that the target forwarded for `old`.
    """

    old: Side
    new: Side
    shared: int
    """How many blocks the client sent again unchanged."""
    resent: int
    """How many forwarded blocks were made from the blocks that the client sent again."""
    kept: int
    """How many blocks the target forwarded again unchanged."""
    held: int
    """How many of the `resent` blocks the provider still has in its cache: the high-water mark."""
    once_held: int
    """How many of the `resent` blocks the provider has cached at some time, expired or not."""
    interrupted: bool
    """A restart or another conversation came since the main conversation's last request."""
    evicted: frozenset[int]
    """The identities of the forms that the target brought in after earlier expiries in this conversation."""

    @property
    def turn(self) -> Turn:
        return self.new.turn

    @property
    def idle(self) -> float:
        return self.new.turn.time - self.old.turn.time

    @property
    def after_a_gap(self) -> bool:
        return self.idle >= _SHORTEST_GAP

    @property
    def changed(self) -> bool:
        return self.kept < self.resent

    @property
    def warm_change(self) -> bool:
        """The target changed what the provider holds."""
        return self.kept < self.held

    @property
    def cold_change(self) -> bool:
        """The target changed what the provider held until it expired."""
        return self.held <= self.kept < self.once_held

    @property
    def broken(self) -> bool:
        """The target changed cached content, with no excuse."""
        return self.warm_change and not self.rescue

    @cached_property
    def quote_balance(self) -> tuple[list[str], list[str]]:
        """The edits' quotes that this turn's rewrite brought back, and those that it lost."""
        new = self.new.forwarded
        fresh = [self.turn.form_of(index) for index in range(self.shared, len(self.new.sent.blocks))]
        untouched = [*self.old.forwarded.blocks[: self.resent], *filter(None, fresh)]
        rescued, lost = [], []
        differing = set(untouched).symmetric_difference(new.blocks)
        for quote in quotes_in(self.new.sent):
            if not shown(quote, differing):
                continue
            before, after = shown(quote, untouched), shown(quote, new.blocks)
            rescued += [quote] * (after and not before)
            lost += [quote] * (before and not after)
        return rescued, lost

    @property
    def rescue(self) -> bool:
        """The target changed an old result, and so let the model see text that an edit quotes."""
        return (
            self.changed and self.old.forwarded.blocks[self.kept].kind is Kind.RESULT and self.saves_a_quote
        )

    @property
    def saves_a_quote(self) -> bool:
        rescued, lost = self.quote_balance
        return bool(rescued) and not lost

    @cached_property
    def same_question(self) -> bool:
        return not any(
            block.kind is Kind.TEXT and block.role != "assistant"
            for side in (self.old, self.new)
            for block in side.sent.blocks[self.shared :]
        )


@dataclass
class _Scope:
    """What one credential has sent."""

    latest: dict[int, Side] = field(default_factory=dict)
    """By the key of a prefix of the client's, the last request that began with it."""
    expiries: defaultdict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    """By deployment, when each entry expires."""


def link(turns: Sequence[Turn]) -> Iterator[Link]:
    scopes: defaultdict[tuple[str, int], _Scope] = defaultdict(_Scope)
    evicted: dict[Turn, frozenset[int]] = {}
    interrupted, restarts = False, 0
    for turn in turns:
        # A thread holds its own tools and history, so a target may start afresh on entering or leaving one.
        scope = scopes[credential_of(turn.direct.request), turn.upsets.acts.count(Act.THREAD)]
        interrupted = interrupted or turn.restarts != restarts or turn.conversation not in ("", MAIN, FORK)
        restarts = turn.restarts
        if not (turn.sent and turn.hop and turn.forwarded and turn.direct.accepted):
            continue
        new = Side(turn, turn.sent, turn.forwarded)
        keys = new.sent.keys
        shared = len(keys)
        while shared and keys[shared - 1] not in scope.latest:
            shared -= 1
        if shared:
            old = scope.latest[keys[shared - 1]]
            inherited = evicted.get(old.turn, frozenset())
            found = _link(old, new, shared, scope, interrupted and turn.conversation == MAIN, inherited)
            evicted[turn] = inherited | _replacements(found) if found.cold_change else inherited
            yield found
        interrupted = interrupted and turn.conversation != MAIN
        if turn.hop.outcome and turn.hop.accepted:
            scope.latest.update(dict.fromkeys(keys, new))
            scope.expiries[turn.hop.deployment].update(turn.hop.outcome.entries)


def _link(
    old: Side, new: Side, shared: int, scope: _Scope, interrupted: bool, evicted: frozenset[int]
) -> Link:
    resent, kept = _made_from(old, shared), common_prefix(old.forwarded, new.forwarded)
    # A target that sorts the tools puts the client's new one among the old ones.
    if _is_tool(old.forwarded, kept) and (_is_tool(old.sent, shared) or _is_tool(new.sent, shared)):
        resent = min(resent, kept)
    # Dialects put the tools and the system text in different orders.
    if new.sent.api is not new.forwarded.api and shared < max(old.sent.head, new.sent.head):
        resent = min(resent, kept)
    if _changes_a_translated_setting(old, new):
        shared, resent = min(shared, old.sent.head), min(resent, kept, old.forwarded.head)
    expiry = scope.expiries[new.turn.hop.deployment if new.turn.hop else ""]
    held, once_held = held_blocks(old.forwarded.keys[:resent], expiry.get, new.turn.time)
    return Link(old, new, shared, resent, kept, held, once_held, interrupted, evicted)


def _changes_a_translated_setting(old: Side, new: Side) -> bool:
    """A setting that the client's own API would not cache by may be one that the upstream does."""
    if old.forwarded.parameters == new.forwarded.parameters or new.turn.control is None:
        return False
    before, after = (
        {name: value for name, value in side.sent.fields.items() if not name.startswith(_NO_SETTINGS)}
        for side in (old, new)
    )
    return before != after


def _is_tool(prompt: Prompt, index: int) -> bool:
    return index < prompt.head and prompt.blocks[index].kind is Kind.TOOL


def _made_from(side: Side, shared: int) -> int:
    """How many leading forwarded blocks derive from the client's first `shared` blocks alone."""
    if shared == len(side.sent.blocks):
        return len(side.forwarded.blocks)
    aligned = side.turn.aligned
    last = max((at for at in aligned[:shared] if at is not None), default=-1)
    following = min((at for at in aligned[shared:] if at is not None), default=last + 1)
    # A block with no form of its own may have been merged into the one before it.
    merged = (
        last >= 0
        and aligned[shared] is None
        and side.sent.blocks[shared].text in side.forwarded.blocks[last].text
    )
    return min(last + 1 - merged, following)


def _replacements(cold: Link) -> frozenset[int]:
    before = {block.identity for block in cold.old.forwarded.blocks}
    forms = (cold.turn.form_of(index) for index in range(cold.shared))
    return frozenset(form.identity for form in forms if form and form.identity not in before)
