"""Tells a compaction, which is priced and is no violation, from other changes to a history.

A compaction puts a summary in the place of old turns, or makes much room at once and seldom. A window that
slides makes a little room at every request, and so pays for the whole history every time.
"""

from collections.abc import Sequence

from distil.contract.agents.transcript import Exchange, marks_in
from distil.contract.prompt.model import Kind, Prompt
from distil.contract.provider.counting import block_tokens

_MOST_KEPT = 0.75
_LONG_HISTORY, _LARGE_ADDITION = 15_000, 4_000
"""In tokens."""
_SEVERAL_BLOCKS, _MANY_BLOCKS, _MANY_REQUESTS = 3, 8, 5
_A_PAUSE = 60


def is_compaction(
    old: Exchange, new: Exchange, between: Sequence[Exchange], since: int, *, has_small_budget: bool
) -> bool:
    """`between` are the requests so far, and `since` counts the main ones since the last compaction.

    An agent with a small budget is known to compact a short history of its own accord.
    """
    present = {block.identity for block in new.prompt.blocks}
    history = old.prompt.blocks[old.prompt.head :]
    lost = [block for block in history if block.identity not in present and block.kind is not Kind.THINKING]
    if not marks_in(lost) and not any(block.kind is Kind.RESULT for block in lost):
        return False
    if _has_a_new_summary(old, new, between):
        return True
    added = added_tokens(old, new)
    if added >= max(_LARGE_ADDITION, (1 - _MOST_KEPT) * old.history_tokens):
        return True  # Beside results of this size its whole budget is small, so it has no better way.
    if new.history_tokens - added > _MOST_KEPT * old.history_tokens:
        return False
    has_cause = has_small_budget or old.inflated or old.history_tokens >= _LONG_HISTORY
    is_seldom = len(lost) >= _MANY_BLOCKS or (len(lost) >= _SEVERAL_BLOCKS and since >= _MANY_REQUESTS)
    # After a pause, the likelier cause is that it took the cache for cold.
    is_routine = is_seldom and new.time - old.time < _A_PAUSE
    return has_cause or is_routine


def is_taken_as_a_summary(asked: Exchange, following: Prompt) -> bool:
    """Whether the next request is shorter, and holds the words of the reply, but not as the model's turn."""
    words = marks_in(block for block in asked.reply if block.kind is Kind.TEXT)
    at = next((at for at, block in enumerate(following.blocks) if words & marks_in([block])), None)
    if at is None or block_tokens(following)[-1] >= asked.tokens_from(0):
        return False
    had_calls = any(block.kind is Kind.CALL for block in asked.reply)
    has_calls = any(block.kind is Kind.CALL for block in following.blocks[at + 1 : at + 2])
    return following.blocks[at].role != "assistant" or had_calls != has_calls


def added_tokens(old: Exchange, new: Exchange) -> int:
    """The size of the reply to `old`, and of what follows it in `new`."""
    reply, blocks = marks_in(old.reply), new.prompt.blocks
    start = next((at for at, block in enumerate(blocks) if reply & marks_in([block])), len(blocks))
    return new.tokens_from(start)


def _has_a_new_summary(old: Exchange, new: Exchange, between: Sequence[Exchange]) -> bool:
    aside = marks_in(
        block for each in between if not each.is_main and each is not old for block in each.reply
    )
    sealed = [{b.identity for b in each.prompt.blocks if b.type == "compaction"} for each in (old, new)]
    return bool((aside & new.marks) - old.marks - marks_in(old.reply) or sealed[1] - sealed[0])
