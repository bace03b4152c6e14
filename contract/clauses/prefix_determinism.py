"""(e) Prefix determinism: how a cached block is forwarded depends only on the request up to that block.

So the target forwards the same prefix after a restart, and so does a new one with an empty store.
A seamless target does so even on losing its store in mid-conversation, unless it had cause to remember
something. Whatever it forwards after the loss, it then keeps to.
"""

from collections.abc import Iterator

from distil.contract.apis import dialect_of
from distil.contract.clauses import Clause, Comparisons, ControlArms, History, Violation
from distil.contract.clauses.difference import broken_prefix
from distil.contract.conversations.changes import first_difference
from distil.contract.history.links import Link
from distil.contract.history.spelling import respelled_pairs
from distil.contract.history.turn import Turn
from distil.contract.prompt.alignment import common_prefix
from distil.contract.prompt.model import Prompt
from distil.contract.provider.facts import Caching, facts_for
from distil.shapes.script import Act

_LOSSES = {Act.LOST_STORE, Act.EMPTIED_STORE}
_DEPENDS = "depends-on-its-store", "depends on its store"


def check(history: History) -> Comparisons:
    if history.seamless:
        yield from _after_a_loss(history)
    history = history.until_a_loss
    for link in history.links:
        if link.held and link.turn.restarts != link.old.turn.restarts:
            yield broken_prefix(link, ", after a restart") if link.broken else None
    last = _last_stateless_link(history) if history.controls.first_sight else None
    if last and (fresh := history.controls.first_sight.get(last.turn.number)):
        yield _with_an_empty_store(last, fresh)


def _after_a_loss(history: History) -> Comparisons:
    stateless = set(_stateless_turns(history, with_bound_thinking=True))
    for link in history.links:
        before, now = link.old.turn.upsets, link.turn.upsets
        # A store that comes back may hold what the target had to do without.
        is_settled = before == now and Act.UNREACHABLE_STORE not in now.acts
        # A process that has run all along can do without its store for a while.
        if now.acts == (now.store_fault,) == (Act.UNREACHABLE_STORE,) and not link.turn.restarts:
            yield broken_prefix(link, ", while its store was out of reach") if link.broken else None
            continue
        if not (now.after_a_loss and link.once_held and (is_settled or link.turn in stateless)):
            continue
        # It may have lost the knowledge of a longer lifetime, so a pause frees it unless in mid-reply.
        if link.turn.in_flight or not link.after_a_gap:
            changed = link.kept < (link.once_held if link.turn.in_flight else link.held) and not link.rescue
            yield broken_prefix(link, ", after it lost its store") if changed else None


def _with_an_empty_store(link: Link, fresh: Prompt) -> Violation | None:
    at = common_prefix(link.new.forwarded, fresh)
    if at >= len(link.new.forwarded.blocks):
        return None
    found = first_difference(link.new.forwarded, fresh, at)
    message = f"goes out otherwise from a target with an empty store, which {found.symptom}"
    return Violation(link.turn, *_DEPENDS, message, found.path, found.before, found.after)


def _last_stateless_link(history: History) -> Link | None:
    links = {link.turn: link for link in history.links if link.turn.hop and link.turn.hop.accepted}
    stateless = [links[turn] for turn in _stateless_turns(history) if turn in links]
    return stateless[-1] if stateless else None


def _stateless_turns(history: History, *, with_bound_thinking: bool = False) -> Iterator[Turn]:
    """The turns up to which nothing happened that a target may rightly remember."""
    links = {link.turn: link for link in history.links}
    for turn in history.turns:
        link, outcome = links.get(turn), turn.direct.outcome
        if not _wholly_cached(turn) or turn.expansion or (link and _gives_cause_to_remember(link)):
            return
        is_bound = outcome and outcome.bound and not with_bound_thinking
        from_memory = (
            turn.upsets.acts == (Act.UNREACHABLE_STORE,) and turn.upsets.after_a_loss and not turn.restarts
        )
        if is_bound or not (from_memory or _LOSSES.issuperset(turn.upsets.acts)):
            return
        yield turn


def _wholly_cached(turn: Turn) -> bool:
    sent, outcome = turn.sent, turn.direct.outcome
    if not sent or not outcome or "previous_response_id" in sent.parameters:
        return False
    needs_markers = facts_for(sent.api, sent.model).caching is Caching.MARKERS
    return not needs_markers or any(mark.block == len(sent.blocks) - 1 for mark in sent.markers)


def _gives_cause_to_remember(link: Link) -> bool:
    repaired = any(pair.client_respelled and not pair.sent_with_marker for pair in respelled_pairs(link))
    # A stub is safe only while the model may call for its original, and (a) then keeps the stub in place.
    choice_changed = _tool_choice(link.old.sent) != _tool_choice(link.new.sent)
    return link.after_a_gap or link.rescue or repaired or choice_changed


def _tool_choice(prompt: Prompt) -> tuple[object, object]:
    options = dialect_of(prompt.api).reply_options(prompt)
    return options.tool_mode, options.tool_names


def _try_an_empty_store(history: History, arms: ControlArms) -> None:
    if link := _last_stateless_link(history):
        arms.first_sight(link.turn)


CLAUSE = Clause(
    "e",
    "prefix determinism",
    "a fresh instance forwards the same prefix",
    check,
    control_arms=(_try_an_empty_store,),
    promised=True,
    outlasts_the_store=True,
    needs_restarts=True,
)
