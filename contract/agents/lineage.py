"""Which earlier request each of an agent's requests follows from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distil.contract.agents.transcript import (
    Exchange,
    Instructions,
    UserTurn,
    instructions_of,
    marks_in,
    replies_in,
)
from distil.contract.prompt.model import Kind, Prompt


class Conversation(NamedTuple):
    day: int
    is_fresh: bool
    """The user began it on purpose, in the workspace as it first was."""
    line: list[Exchange]
    """The requests that carry it on, whether or not the provider accepted them."""
    given_up: set[Exchange]
    """Those of turns that the agent did not finish, and may have forgotten."""


def conversations_in(turns: Sequence[UserTurn]) -> Iterator[Conversation]:
    current: Conversation | None = None
    said: set[str] = set()
    for at, turn in enumerate(turns):
        if not (line := _line_of(turn, turns[at + 1 :])):
            continue
        if current is None or said.isdisjoint(_remembered(turn, line[0])):
            yield from filter(None, [current])
            current, said = Conversation(turn.day, turn.is_fresh, [], set()), set()
        current.line.extend(line)
        current.given_up.update(() if turn.completed else line)
        said |= {turn.mark} | marks_in(block for each in turn.exchanges for block in each.reply)
    yield from filter(None, [current])


def _remembered(turn: UserTurn, first: Exchange) -> frozenset[str]:
    """The marks that the turn goes on from, in its first request or through a summary that this holds."""
    if turn.is_fresh:  # A new conversation may be told of older ones, but not as turns of its own.
        return marks_in(replies_in(first.prompt))
    summaries = (each for each in turn.exchanges if first.marks & marks_in(each.reply))
    return first.marks.union(*(each.marks for each in summaries))


def _line_of(turn: UserTurn, later: Sequence[UserTurn]) -> list[Exchange]:
    """A request with no tool that we could call was answered as a side request, though it may be none."""
    if not turn.main:
        asked = [each for each in turn.exchanges if turn.mark in each.marks]
        return sorted(asked, key=lambda each: _likelihood(each, turn, later))[-1:]
    before = turn.main[-1]
    calls = {block.call_id for block in before.reply if block.kind is Kind.CALL}
    # At its limit of rounds an agent may take its tools away, to make the model answer.
    for each in turn.exchanges[turn.exchanges.index(before) + 1 :][:1] if not before.inflated else ():
        answers = any(block.kind is Kind.RESULT and block.call_id in calls for block in each.prompt.blocks)
        if answers and each.tools != before.tools:
            return [*turn.main, each]
    return turn.main


def _likelihood(exchange: Exchange, turn: UserTurn, later: Sequence[UserTurn]) -> tuple[bool, ...]:
    following = (each.prompt for other in later[:1] for each in other.exchanges)
    kept = marks_in(block for prompt in following for block in replies_in(prompt))
    replies = [at for at, block in enumerate(exchange.prompt.blocks) if block.role == "assistant"]
    ends_with_it = turn.mark in marks_in(exchange.prompt.blocks[replies[-1] + 1 if replies else 0 :])
    is_kept = not kept.isdisjoint(marks_in(exchange.reply))
    return ends_with_it, not exchange.asks_for_summary, bool(exchange.tools), is_kept, bool(replies)


def is_ignored(asked: Exchange, following: frozenset[str]) -> bool:
    """Whether the next request, which has those marks, goes on as if the reply had never been given."""
    has_calls = any(block.kind is Kind.CALL for block in asked.reply)
    is_left_out = bool(asked.reply) and following.isdisjoint(marks_in(asked.reply))
    return is_left_out and (has_calls or following >= asked.marks)


def is_a_subagent(prompt: Prompt, instructions: Instructions) -> bool:
    """Whether it opens a conversation of its own, with less than half of the main one's instructions."""
    return not replies_in(prompt) and 2 * len(instructions - instructions_of(prompt)) > len(instructions)


def goes_on_from_an_aside(prompt: Prompt, turn: UserTurn) -> bool:
    """Whether what was taken for a side request of that turn was its conversation, and the rest was not."""
    kept = marks_in(replies_in(prompt))
    return {each.is_main for each in turn.exchanges if each.tools and kept & marks_in(each.reply)} == {False}


def parent_of(exchange: Exchange, earlier: Sequence[Exchange], given_up: set[Exchange]) -> Exchange | None:
    """`earlier` are its conversation's accepted requests. One that the agent has forgotten is passed over."""
    for at in reversed(range(len(earlier))):
        newest = earlier[at].marks - earlier[at - 1].marks if at else earlier[at].marks
        if earlier[at] not in given_up or newest <= exchange.marks:
            return earlier[at]
    return None
