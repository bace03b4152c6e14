"""Finds where a client changed what it had sent before. `replay` excuses these, and `audit` reports them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from distil.contract.clauses import Violation
from distil.contract.clauses.difference import (
    REWROTE,
    Difference,
    changed_setting,
    first_difference,
)
from distil.contract.conversations.outline import Outline
from distil.contract.conversations.tracker import Conversations, Descent, Relation
from distil.contract.history import History
from distil.contract.history.links import held_blocks
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.nouns import noun_for
from distil.contract.provider.counting import block_tokens
from distil.contract.results.codes import Term
from distil.contract.results.report import Blame

_TERMS = {
    Relation.COMPACTION: (Term("compacted", "compacted"), Term("its-history", "its history")),
    Relation.SUMMARY: (
        Term("asked-for", "asked for"),
        Term("summary-to-compact-with", "a summary to compact with"),
    ),
    Relation.SWITCH: (Term("switched", "switched"), Term("models", "models")),
}


def change_in(descent: Descent[Any], prompt: Prompt) -> Difference | None:
    """What the client changed, if the request is more than an addition or a fork."""
    relation, at = descent.relation, descent.shared
    if descent.earlier is None or (relation is not Relation.REWRITE and relation not in _TERMS):
        return None
    old = descent.earlier.outline
    if at >= len(old):
        return None
    found = _difference(old, prompt, at)
    if relation in _TERMS:
        verb, noun = _TERMS[relation]
        return replace(found, verb=verb, noun=noun)
    return found


def _difference(old: Outline, new: Prompt, at: int) -> Difference:
    if old.prompt and old.model == new.model:
        return first_difference(old.prompt, new, at)
    if setting := changed_setting(old, new):
        return setting
    at = min(at, len(new.blocks) - 1)
    return Difference(REWROTE, noun_for(new.blocks[at]), str(new.places[at]), None, new.blocks[at].value, at)


def lost_tokens(held_tokens: int, sent_tokens: int, read: int | None) -> int:
    """How many of the cached tokens the new request could have read, and did not."""
    return max(0, min(held_tokens, sent_tokens) - (read or 0))


def client_breaks(history: History) -> Iterator[Violation]:
    conversations: Conversations[Turn] = Conversations()
    found: dict[Turn | None, Violation] = {}
    for turn in history.turns:
        if turn.sent:
            descent = conversations.add(turn.direct.request, turn.sent, turn)
            found.pop(descent.not_a_rewrite, None)
            if descent.earlier and (change := change_in(descent, turn.sent)):
                found[turn] = _violation(turn, descent.earlier.tag, change)
    return iter(found.values())


def _violation(turn: Turn, earlier: Turn, change: Difference) -> Violation:
    lost = 0
    if earlier.sent and earlier.direct.outcome and turn.sent and turn.direct.outcome:
        held, _ = held_blocks(earlier.sent.keys, earlier.direct.outcome.entries.get, turn.time)
        tokens = block_tokens(earlier.sent)[held - 1] if held else 0
        lost = lost_tokens(tokens, block_tokens(turn.sent)[-1], turn.direct.outcome.usage.read)
    message = f"is where the client {change.symptom}, sent at turn {earlier.number}"
    return replace(change.violation(turn, message), blame=Blame.CLIENT, lost_tokens=lost)
