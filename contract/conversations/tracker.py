"""Untangles a client's conversations by their content, to find where it rewrote its own history.

Session ids do not identify one: subagents and side requests share them, and some clients send none.
"""

from enum import StrEnum
from typing import Generic, TypeVar

from msgspec import Struct

from distil.contract.conversations import heuristics
from distil.contract.conversations.branches import Branch, Branches
from distil.contract.conversations.outline import Outline, outline_of
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.parameters import CONTINUING
from distil.contract.prompt.reader import PromptReader
from distil.wire.http import Request

_T = TypeVar("_T")
_CLOSEST = 4


class Relation(StrEnum):
    NEW = "new"
    """It shares no messages with an earlier request, though it may share the tools and system text."""
    HELD = "held"
    """It adds to turns that the provider holds and that are not at hand."""
    APPEND = "append"
    FORK = "fork"
    ASIDE = "aside"
    """A fork under other instructions: a request for a title or a route, or a subagent's first."""
    SUMMARY = "summary"
    """A fork that asks for the summary with which to compact."""
    COMPACTION = "compaction"
    SWITCH = "switch"
    """The conversation goes on with another model."""
    REWRITE = "rewrite"


class Descent(Struct, Generic[_T], frozen=True):
    """How a request follows from the one before it in its conversation."""

    relation: Relation
    earlier: Branch[_T] | None = None
    shared: int = 0
    """How many leading blocks the provider's cache treats as the same in both."""
    not_a_rewrite: _T | None = None
    """An earlier request that we took for a rewrite, and that this one shows to have been a side request."""
    similar_head: bool = False
    """Another conversation's system text is the same but for a detail."""


class Conversations(Generic[_T]):
    """Give it the requests in order. It remembers only the latest conversations, however long the log."""

    def __init__(self) -> None:
        self.branches: Branches[_T] = Branches()
        self._maybe_summary: tuple[_T, Outline, Branch[_T]] | None = None
        """The last request, if it may have asked for a summary, and the branch that it would sum up."""

    def add(self, request: Request, prompt: Prompt, tag: _T) -> Descent[_T]:
        """Place one more request. `tag` comes back when a later one descends from it."""
        if not prompt.blocks:
            return Descent(Relation.NEW)
        prompt = without_warm_up(request, prompt)
        extended, known = self.branches.extended_by(prompt.keys)
        new = outline_of(request, prompt, known.outline if known else None)
        if not prompt.parameters.keys().isdisjoint(CONTINUING):
            return _opening(new, self.branches.candidates(new), Relation.HELD)
        descent = known and self._extension(new, prompt, known, extended)
        descent = descent or self._search(new, prompt)
        descent = self._in_hindsight(new, prompt, descent)
        if descent.relation is Relation.REWRITE and (earlier := descent.earlier):
            asks = heuristics.may_ask_for_summary(new, prompt, earlier.outline)
            self._maybe_summary = (tag, new, earlier) if asks else None
        self._keep(Branch(new, tag), descent, len(request.body), extends=known is not None)
        return descent

    def _in_hindsight(self, new: Outline, prompt: Prompt, descent: Descent[_T]) -> Descent[_T]:
        """A compaction shows that the request before it, under another head, asked for its summary."""
        last, self._maybe_summary = self._maybe_summary, None
        if last is None or descent.relation not in (Relation.NEW, Relation.COMPACTION, Relation.FORK):
            return descent
        tag, asked, summed_up = last
        if not heuristics.follows_a_summary(new, prompt, summed_up.outline, asked):
            return descent
        return Descent(Relation.COMPACTION, summed_up, summed_up.outline.shared_with(new.keys), tag)

    def _extension(self, new: Outline, prompt: Prompt, known: Branch[_T], count: int) -> Descent[_T] | None:
        """A known request and one more exchange: the ordinary case, whatever else it may resemble."""
        old = known.outline
        shared = old.shared_with(new.keys)
        if new.model_turns(count) > 1:
            return None
        if shared == len(old):
            summary = len(new) > shared and heuristics.asks_for_summary(new, prompt, old, extends=True)
            relation = Relation.SUMMARY if summary else Relation.APPEND
            return Descent(relation, known, shared, _disproved_rewrite(new, known))
        if any(block.type == "compaction" for block in prompt.blocks[shared:]):
            return None
        if count < len(new) and not new.model_turns() and heuristics.restarts(new, prompt, known):
            return Descent(Relation.COMPACTION, known, shared)
        relation = Relation.REWRITE if heuristics.respells_reply(new, old, shared) else Relation.FORK
        return Descent(relation, known, shared)

    def _search(self, new: Outline, prompt: Prompt) -> Descent[_T]:
        candidates = self.branches.candidates(new)
        head, messages = set(new.anchors[: new.head]), set(new.anchors[new.head :])
        answered = new.answered_hash()

        def closeness(branch: Branch[_T]) -> tuple[object, ...]:
            old = branch.outline
            like = len(head.intersection(old.anchors[: old.head]))
            foreign = branch.aside and (like < old.head or old.tools != new.tools)
            common = len(messages.intersection(old.anchors[old.head :]))
            extends = old.shared_with(new.keys) == len(old)
            return not foreign, old.messages_hash() == answered, common, not branch.successor, extends, like

        ranked = sorted(candidates, key=closeness, reverse=True) if new.model_turns() else []
        for branch in ranked[:_CLOSEST]:
            old = branch.outline
            shared = old.shared_with(new.keys)
            if shared == len(old):
                return Descent(Relation.APPEND, branch, shared)
            if heuristics.continues(new, old, shared, grown=branch.grown, answered=bool(branch.successor)):
                return Descent(_change(new, prompt, branch), branch, shared)
            if not (branch.asks_for_summary or branch.aside) and heuristics.drops_a_cached_note(
                new, old, shared
            ):
                return Descent(Relation.REWRITE, branch, shared)
        return self._unrelated(new, prompt, candidates)

    def _unrelated(self, new: Outline, prompt: Prompt, candidates: list[Branch[_T]]) -> Descent[_T]:
        """Places a request that continues no earlier one: it restarts one, forks from one, or is new."""
        nearest = candidates[0] if candidates else None
        shared = nearest.outline.shared_with(new.keys) if nearest else 0
        if new.last_reply(shared) < 0:
            for branch in sorted(
                candidates, key=lambda each: not new.thread or each.outline.thread != new.thread
            ):
                old = branch.outline
                if not branch.successor and heuristics.restarts(new, prompt, branch):
                    return Descent(Relation.COMPACTION, branch, old.shared_with(new.keys))
        elif nearest:
            return Descent(Relation.FORK, nearest, shared)
        return _opening(new, candidates, Relation.NEW)

    def _keep(self, branch: Branch[_T], descent: Descent[_T], size: int, *, extends: bool) -> None:
        new, earlier, relation = branch.outline, descent.earlier, descent.relation
        branch.asks_for_summary = relation is Relation.SUMMARY
        if earlier and relation is not Relation.NEW:
            branch.grown = extends or relation not in (Relation.FORK, Relation.ASIDE)
            branch.aside = relation is Relation.ASIDE or (earlier.aside and relation is not Relation.APPEND)
            if relation in (Relation.REWRITE, Relation.SWITCH, Relation.COMPACTION):
                reply = new.anchors[new.last_reply()] if descent.shared <= new.head else 0
                earlier.successor = (branch.tag, reply, new.anchors[-1])
        whole = earlier and descent.shared == len(earlier.outline) and earlier.outline.agent == new.agent
        self.branches.add(branch, size, earlier if whole else None)


def without_warm_up(request: Request, prompt: Prompt) -> Prompt:
    """Over a WebSocket, Codex sends its whole history as the continuation of an empty request."""
    restates_head = prompt.head > 0 and prompt.places[prompt.head - 1].field == "input"
    if restates_head and "previous_response_id" in prompt.parameters and "thread-id" in request.headers:
        return PromptReader().continued(prompt, ())
    return prompt


def _opening(new: Outline, candidates: list[Branch[_T]], relation: Relation) -> Descent[_T]:
    nearest = max(candidates, key=lambda each: each.outline.shared_with(new.keys), default=None)
    shared = nearest.outline.shared_with(new.keys) if nearest else 0
    similar_head = nearest is not None and heuristics.nearly_same_head(new, nearest.outline, shared)
    return Descent(relation, nearest if shared or similar_head else None, shared, similar_head=similar_head)


def _change(new: Outline, prompt: Prompt, earlier: Branch[_T]) -> Relation:
    old = earlier.outline
    if earlier.aside:
        return Relation.ASIDE
    if heuristics.asks_for_summary(new, prompt, old):
        return Relation.SUMMARY
    if heuristics.is_side_request(new, prompt, old, grown=earlier.grown):
        return Relation.ASIDE
    if new.model != old.model:
        return Relation.SWITCH
    return Relation.COMPACTION if heuristics.summarises(new, prompt, old) else Relation.REWRITE


def _disproved_rewrite(new: Outline, earlier: Branch[_T]) -> _T | None:
    """The request taken to rewrite `earlier`, if `new` follows the same reply under the old head."""
    if earlier.successor is None or len(new) == len(earlier.outline):
        return None
    tag, reply, last = earlier.successor
    return tag if reply == new.anchors[new.last_reply()] and last != new.anchors[-1] else None
