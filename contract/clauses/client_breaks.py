"""Finds where a client changed what it had sent before. `replay` excuses these, and `audit` reports them."""

from collections.abc import Iterator
from dataclasses import replace

from distil.contract.clauses import Violation
from distil.contract.clauses.difference import as_violation
from distil.contract.conversations.changes import Difference, change_in, lost_tokens
from distil.contract.conversations.tracker import Conversations
from distil.contract.history import History
from distil.contract.history.turn import Turn
from distil.contract.provider.caches.entries import held_blocks
from distil.contract.provider.counting import block_tokens
from distil.contract.results.report import Blame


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
    return replace(as_violation(change, turn, message), blame=Blame.CLIENT, lost_tokens=lost)
