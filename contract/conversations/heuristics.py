"""Tests of how a request, `new`, follows from an earlier one, `old`, that it does not simply extend.

`shared` is how many leading blocks they have in common, and `grown` is the earlier one's `Branch.grown`.
`answered` says that some other request has already been found to rewrite it.

The wording of a prompt may choose between two relations that both pass, such as a new conversation and a
compaction. Whether a request is a rewrite, and so fails, is decided by structure alone.
"""

import re
from collections.abc import Iterable
from typing import Any

from distil.contract.conversations.branches import Branch
from distil.contract.conversations.outline import LONG_REPLY, OTHER, SYSTEM, UNIQUE_CALL, USER_TEXT, Outline
from distil.contract.prompt.alignment import common_length
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import BETA_HEADER
from distil.contract.provider.facts import Caching, facts_of

_OPENS_AS_A_SUMMARY = re.compile(r"\W*(?:a )?summary\s*(?::|of)", re.I)
_SUMS_UP_A_CONVERSATION = re.compile(
    r"^\W*(?:a )?summary\s*(?:[>\]]|(?:of .{0,40})?so far"
    r"|of (?:(?:the|our|this|previous|prior|earlier) )*"
    r"(?:conversation|chat|session|turns|messages|context)\b)"
    r"|(?:conversation|previous|earlier) summary"
    r"|continued from a previous|here is (?:a|the) summary of (?:the|our) (?:previous|earlier|conversation)",
    re.I,
)
_WANTS_A_SUMMARY = re.compile(r"summar|compact", re.I)
_CODEX_COMPACTION = re.compile(r'request_kind\\?":\s*\\?"compact')
_OPENING_WORDS, _FIRST_LINES = 2000, 200
_SHORTEST_SUMMARY = 40


def continues(new: Outline, old: Outline, shared: int, *, grown: bool, answered: bool) -> bool:
    """`new` holds what came after the place where they part, or the reply to `old`. A fork holds neither."""
    if not new.model_turns(shared):
        return False
    if _adds_one_exchange(new, old, related=grown and shared > old.head):
        return True
    later = set(new.anchors[shared:])
    replies = old.replies(shared)
    kept = [at for at in replies if old.anchors[at] in later]
    if calls := [at for at in kept if old.categories[at] == UNIQUE_CALL]:
        return not _id_is_reused(new, old, calls[-1])
    if kept and kept[-1] == replies[-1]:
        distinctive = old.categories[kept[-1]] == LONG_REPLY
        if grown and (distinctive or _same_earlier_turns(new, old, shared, kept[-1])):
            return True
        parts_at_a_result = old.categories[shared] == OTHER and shared > old.head
        if parts_at_a_result and old.anchors[shared:] == new.anchors[shared:]:
            return True
        if _answers(new, old, shared) or (grown and new.ending == old.ending):
            return True
    if new.model_turns(shared) > 1:
        return False
    if old.head <= shared < old.first_by_model() and (grown or not replies) and _alike_at(new, old, shared):
        return True
    if not old.model_turns():
        # Two conversations may open with the same notes, so the head or else the whole opening must match.
        same = shared >= old.head or all(each in new.anchors for each in old.anchors[old.head :])
        return same and _answers(new, old, shared)
    if not replies:
        return not answered and (grown or _alike_at(new, old, shared))
    # A window so short that only the last question is left.
    return grown and not answered and new.model_turns() == 1 and _answers(new, old, shared)


def _adds_one_exchange(new: Outline, old: Outline, *, related: bool) -> bool:
    """One more exchange after the same turns, even if every call has been given a new id."""
    if not (old.prompt and new.prompt and old.model_turns() and new.model_turns() == old.model_turns() + 1):
        return False
    before, after = old.prompt.blocks[old.head :], new.prompt.blocks[new.head :]
    if len(after) <= len(before) or any(
        one.kind is not other.kind for one, other in zip(before, after, strict=False)
    ):
        return False
    same = [one.text == other.text for one, other in zip(before, after, strict=False)]
    return same[-1] if related else all(same)


def _id_is_reused(new: Outline, old: Outline, common: int) -> bool:
    """Both hold the call at `common`, but after different calls, so its id is not unique after all."""
    ends = (common, new.anchors.index(old.anchors[common]))
    before, after = (
        {each.anchors[at] for at in range(end) if each.categories[at] == UNIQUE_CALL}
        for each, end in zip((old, new), ends, strict=True)
    )
    return bool(before - after and after - before)


def _same_earlier_turns(new: Outline, old: Outline, shared: int, last: int) -> bool:
    """Something besides the short reply at `last` shows that they are one conversation."""
    before = old.anchors[old.head : last]
    at_a_result = old.categories[shared] == new.categories[shared] == OTHER and old.last_reply(shared) >= 0
    return (
        at_a_result
        or UNIQUE_CALL in old.categories[:shared]
        or before == new.anchors[new.head : new.head + len(before)]
    )


def _answers(new: Outline, old: Outline, shared: int) -> bool:
    """The model speaks after the block that `old` ended with."""
    return old.ending in new.anchors[shared : max(0, new.last_reply())]


def _alike_at(new: Outline, old: Outline, at: int) -> bool:
    if not (new.prompt and old.prompt):
        return False
    before = _text(old.prompt.blocks[at : old.first_by_model(at)])
    return alike(before, _text(new.prompt.blocks[at : new.first_by_model(at)]))


def alike(one: str, other: str) -> bool:
    """One is the other with a part changed, added or removed."""
    short, long = sorted((one, other), key=len)
    if short and (short in long or 2 * _same_ends(one, other) > len(short)):
        return True
    words, others = set(short.split()), set(long.split())
    return 5 * len(words & others) > 4 * len(words)


def drops_a_cached_note(new: Outline, old: Outline, shared: int) -> bool:
    """`old` cached a note after its question, and `new` goes on from the answer without that note."""
    follows_a_question = old.head < shared < len(old) and old.first_by_model(shared - 1) == len(old)
    if not (old.prompt and follows_a_question and new.first_by_model(shared) == shared):
        return False
    markers = old.prompt.markers
    caches_its_end = not markers and facts_of(old.prompt).caching is Caching.BREAKPOINTS
    return new.model_turns(shared) == 1 and (caches_its_end or any(each.block >= shared for each in markers))


def respells_reply(new: Outline, old: Outline, shared: int) -> bool:
    """The same request again, with part of the model's last turn left out or respelled."""
    return (
        shared < min(len(old), len(new))
        and old.first_by_model(shared) == shared
        and new.model_turns(shared) > 0
        and new.ending == old.ending
        and new.model_turns() == old.model_turns()
        and set(new.anchors[shared:]) <= set(old.anchors[shared:])
    )


def summarises(new: Outline, prompt: Prompt, old: Outline) -> bool:
    """A compaction that keeps the latest turns, and puts new text in the place of the older ones."""
    known, present = set(old.anchors), set(new.anchors)
    fresh = [at for at in range(new.head, len(new)) if new.anchors[at] not in known]
    if any(prompt.blocks[at].type == "compaction" for at in fresh):
        return True
    lost = [at for at in range(old.head, len(old)) if old.anchors[at] not in present]
    dropped = not set(lost).isdisjoint(old.replies())
    start = fresh[0] if fresh else len(new)
    kept = next((at for at in new.replies(start) if new.anchors[at] in known), new.first_by_model(start))
    ahead = [
        prompt.blocks[at] for at in fresh if at < kept < len(new) and prompt.blocks[at].kind is Kind.TEXT
    ]
    if not dropped:
        return False
    is_shorter = len(new) - new.head < len(old) - old.head
    if ahead and is_shorter:
        return True
    if not old.prompt or new.model_turns() > old.model_turns():
        return False
    # A summary that takes the place of a single exchange, or that stands in the system text.
    said = _text(block for block in ahead if block.role != "assistant")
    if said and not any(alike(said, old.prompt.blocks[at].text) for at in lost):
        return True
    before, after = _system(old.prompt), _system(prompt)
    return len(after) - _same_ends(before, after) >= _SHORTEST_SUMMARY


def restarts(new: Outline, prompt: Prompt, earlier: Branch[Any]) -> bool:
    """A compaction that keeps none of the model's turns."""
    old, grown, expected = earlier.outline, earlier.grown, earlier.asks_for_summary
    if len(new) - new.head >= len(old) - old.head or not old.model_turns() or new.agent != old.agent:
        return False
    known, present = set(old.anchors), set(new.anchors)
    fresh = [prompt.blocks[at] for at in range(new.head, len(new)) if new.anchors[at] not in known]
    if any(block.type == "compaction" for block in fresh):
        return True
    if new.thread and new.thread == old.thread and fresh and (expected or new.model_turns()):
        return True
    questions = [at for at in range(old.head, len(old)) if old.categories[at] == USER_TEXT]
    asked_later = len(questions) > expected and questions[-1] > old.first_by_model()
    if grown and asked_later and fresh and not new.model_turns():
        opening = [at for at in questions if at < old.first_by_model()][-1:]
        if all(old.anchors[at] in present for at in (*opening, questions[-1 - expected])):
            return True
    openings = [block.text[:_FIRST_LINES] for block in fresh]
    worded = any(map(_SUMS_UP_A_CONVERSATION.search, openings))
    if expected or new.model_turns():  # Otherwise it may be a new chat, about a summary of anything.
        worded = worded or any(map(_OPENS_AS_A_SUMMARY.match, openings))
    return worded or (expected and new.model_turns() > 0 and new.tools == old.tools)


def asks_for_summary(new: Outline, prompt: Prompt, old: Outline, *, extends: bool = False) -> bool:
    """The history goes out once more, with an instruction at its end and not as an ordinary turn would.

    `extends` says that it changes nothing, so that its words may be heeded.
    """
    if _CODEX_COMPACTION.search(str(prompt.fields.get("client_metadata"))):
        return True
    if not _ends_in_an_instruction(new, old):
        return False
    if old.tools and not new.tools:
        return len(new) > 1 and prompt.blocks[-2].kind is Kind.RESULT
    if new.anchors[: new.head] != old.anchors[: old.head]:
        return False
    # Claude Code leaves the instruction unmarked, since it will never be sent again.
    retreats = _marks_end(old.prompt) and bool(prompt.markers) and not _marks_end(prompt)
    unanswered = new.model_turns() == old.model_turns() and old.anchors[-1] in new.anchors[-3:]
    betas = new.parameters.get(BETA_HEADER) != old.parameters.get(BETA_HEADER)
    worded = extends and bool(_WANTS_A_SUMMARY.search(prompt.blocks[-1].text[:_OPENING_WORDS]))
    return retreats and (unanswered or worded or betas)


def _ends_in_an_instruction(new: Outline, old: Outline) -> bool:
    return new.categories[-1] == USER_TEXT and new.ending != old.ending


def may_ask_for_summary(new: Outline, prompt: Prompt, old: Outline) -> bool:
    """It shows the history without the tools or under other instructions. Only the next request can tell."""
    other_head = bool(old.tools and not new.tools) or _other_instructions(prompt, old)
    return other_head and _ends_in_an_instruction(new, old)


def follows_a_summary(new: Outline, prompt: Prompt, old: Outline, asked: Outline) -> bool:
    """It has the head of `old` again and fewer messages, and is no mere opening of another conversation."""
    if new.anchors[: new.head] != old.anchors[: old.head] or len(new) > len(old):
        return False
    known = set(old.anchors)
    fresh = _text(prompt.blocks[at] for at in range(new.head, len(new)) if new.anchors[at] not in known)
    is_linked = new.model_turns() > 0 or (new.thread is not None and new.thread == old.thread)
    return bool(fresh) and (is_linked or (not asked.tools and len(fresh) > _FIRST_LINES))


def is_side_request(new: Outline, prompt: Prompt, old: Outline, *, grown: bool) -> bool:
    """It shows the history to another agent, for a title or a route or as a subagent's start."""
    moves_on = new.model_turns() > old.model_turns() or _answers(new, old, 0)
    if new.agent != old.agent or (new.model != old.model and not (grown or moves_on)):
        return True
    if not _other_instructions(prompt, old):
        return False
    return not moves_on or (not new.tools and bool(old.tools or new.model != old.model))


def nearly_same_head(new: Outline, old: Outline, shared: int) -> bool:
    """The system text of two conversations differs in a detail, such as a clock or a name."""
    same_setup = (new.model, new.tools, new.head) == (old.model, old.tools, old.head)
    if not (new.prompt and old.prompt and same_setup and shared < new.head):
        return False
    is_system = new.categories[shared] == old.categories[shared] == SYSTEM
    changed = old.prompt.blocks[shared].text != new.prompt.blocks[shared].text
    rest = [_text(each.blocks[shared : new.head]) for each in (old.prompt, new.prompt)]
    return is_system and changed and 20 * _same_ends(*rest) > 19 * max(map(len, rest))


def _same_ends(one: str, other: str) -> int:
    return common_length(one, other) + common_length(one[::-1], other[::-1])


def _other_instructions(prompt: Prompt, old: Outline) -> bool:
    before, after = _system(old.prompt) if old.prompt else "", _system(prompt)
    return old.prompt is not None and before != after and not alike(before, after)


def _marks_end(prompt: Prompt | None) -> bool:
    return bool(prompt and prompt.markers and prompt.markers[-1].block == len(prompt.blocks) - 1)


def _system(prompt: Prompt) -> str:
    return _text(block for block in prompt.blocks[: prompt.head] if block.kind is not Kind.TOOL)


def _text(blocks: Iterable[Block]) -> str:
    return "\n".join(block.text for block in blocks)
