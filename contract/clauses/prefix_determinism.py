"""(e) Prefix determinism: how a cached block is forwarded depends only on the request up to that block.

So the target forwards the same prefix after a restart, and so does a new one with an empty store.
"""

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

_DEPENDS = "depends-on-its-store", "depends on its store"


def check(history: History) -> Comparisons:
    for link in history.links:
        if link.held and link.turn.restarts != link.old.turn.restarts:
            yield broken_prefix(link, ", after a restart") if link.broken else None
    last = _last_stateless_link(history) if history.controls.first_sight else None
    if last and (fresh := history.controls.first_sight.get(last.turn.number)):
        yield _with_an_empty_store(last, fresh)


def _with_an_empty_store(link: Link, fresh: Prompt) -> Violation | None:
    at = common_prefix(link.new.forwarded, fresh)
    if at >= len(link.new.forwarded.blocks):
        return None
    found = first_difference(link.new.forwarded, fresh, at)
    message = f"goes out otherwise from a target with an empty store, which {found.symptom}"
    return Violation(link.turn, *_DEPENDS, message, found.path, found.before, found.after)


def _last_stateless_link(history: History) -> Link | None:
    """The last link up to which nothing happened that a target may rightly remember."""
    links = {link.turn: link for link in history.links}
    last = None
    for turn in history.turns:
        link = links.get(turn)
        if not _wholly_cached(turn) or turn.expansion or (link and _gives_cause_to_remember(link)):
            break
        if link and turn.hop and turn.hop.accepted:
            last = link
    return last


def _wholly_cached(turn: Turn) -> bool:
    sent, outcome = turn.sent, turn.direct.outcome
    if not sent or not outcome or outcome.bound or "previous_response_id" in sent.parameters:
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
    needs_restarts=True,
)
