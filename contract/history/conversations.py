"""Untangles a client's conversations by their content, to find where it rewrote its own history.

Session ids do not identify one: subagents and side requests share them, and some clients send none.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from distil.contract.history.alignment import anchor, common_prefix
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.wire.http import Request

_T = TypeVar("_T")
_THREAD_HEADERS = ("x-claude-code-session-id", "x-claude-code-agent-id", "thread-id", "x-opencode-session-id")
_UNIQUE_ID_LENGTH = 8


class Relation(StrEnum):
    NEW = "new"
    APPEND = "append"
    FORK = "fork"
    REWRITE = "rewrite"
    COMPACTION = "compaction"


@dataclass(frozen=True, slots=True, eq=False)
class Earlier(Generic[_T]):
    prompt: Prompt
    tag: _T


@dataclass(frozen=True, slots=True)
class Descent(Generic[_T]):
    """How a request follows from the one before it in its conversation."""

    relation: Relation
    earlier: Earlier[_T] | None = None
    shared: int = 0


class Conversations(Generic[_T]):
    """It keeps only the latest request of each branch, so memory follows the conversations, not the log."""

    def __init__(self) -> None:
        self._ends: set[int] = set()
        self._by_prefix: dict[int, Earlier[_T]] = {}
        self._by_landmark: dict[Hashable, Earlier[_T]] = {}
        self._by_thread: dict[Hashable, Earlier[_T]] = {}
        self._openings: set[Hashable] = set()

    def add(self, request: Request, prompt: Prompt, tag: _T) -> Descent[_T]:
        """Place one more request. `tag` comes back when a later one descends from it."""
        starts = _model_turns(prompt)
        if not starts and prompt.blocks:
            self._openings.add(anchor(prompt.blocks[-1]))
        landmarks = list(self._landmarks(prompt, starts))
        thread = _thread(request, prompt)
        descent = self._descent(prompt, starts, landmarks, thread)
        this = Earlier(prompt, tag)
        self._ends.update(prompt.keys[-1:])
        self._by_prefix.update(dict.fromkeys(prompt.keys[prompt.head :], this))
        self._by_landmark.update((landmark, this) for _, landmark in landmarks)
        if thread:
            self._by_thread[thread] = this
        return descent

    def _descent(
        self, prompt: Prompt, starts: list[int], landmarks: list[tuple[int, Hashable]], thread: Hashable
    ) -> Descent[_T]:
        if "previous_response_id" in prompt.parameters or "conversation" in prompt.parameters:
            return Descent(Relation.APPEND)
        keys = prompt.keys
        extended = next((count for count in range(len(keys), 0, -1) if keys[count - 1] in self._ends), 0)
        if (
            extended
            and sum(start >= extended for start in starts) <= 1
            and not _is_compacted(prompt, extended)
        ):
            earlier = self._by_prefix.get(keys[extended - 1])
            return self._relate(prompt, earlier, None) if earlier else Descent(Relation.NEW)
        if not starts or _is_compacted(prompt, 0):
            earlier = self._by_thread.get(thread)
            if earlier and len(earlier.prompt.blocks) > len(prompt.blocks) and _model_turns(earlier.prompt):
                return Descent(Relation.COMPACTION, earlier, common_prefix(earlier.prompt, prompt))
        for index, landmark in reversed(landmarks if starts else ()):
            if earlier := self._by_landmark.get(landmark):
                if index < extended:
                    return self._relate(prompt, self._by_prefix[keys[extended - 1]], None)
                return self._relate(prompt, earlier, index)
        return Descent(Relation.NEW)

    def _relate(self, prompt: Prompt, earlier: Earlier[_T], landmark: int | None) -> Descent[_T]:
        """`landmark` is the last block that the two are known to have in common, wherever it stands."""
        before = earlier.prompt
        shared = common_prefix(before, prompt)
        if shared == len(before.blocks):
            relation = Relation.APPEND
        elif landmark is None or (landmark < shared and not _answers(prompt, before, shared)):
            relation = Relation.FORK
        else:
            relation = Relation.COMPACTION if _summarises(prompt, before) else Relation.REWRITE
        return Descent(relation, earlier, shared)

    def _landmarks(self, prompt: Prompt, starts: Sequence[int]) -> Iterator[tuple[int, Hashable]]:
        """What no other conversation holds: call ids, a question with its answer, at first the opening."""
        blocks = prompt.blocks
        said: Block | None = None
        for index in range(prompt.head, len(blocks)):
            block = blocks[index]
            if len(block.call_id) >= _UNIQUE_ID_LENGTH:
                yield index, anchor(block)
            elif block.kind is not Kind.THINKING:
                if said and said.role != block.role:
                    yield index, hash((anchor(said), anchor(block)))
                elif len(starts) <= 1 and anchor(block) in self._openings:
                    yield index, anchor(block)
            said = block if block.kind is not Kind.THINKING else said


def _model_turns(prompt: Prompt) -> list[int]:
    """Where each of the model's turns starts."""
    blocks = prompt.blocks
    return [
        index
        for index in range(prompt.head, len(blocks))
        if blocks[index].role == "assistant" and (not index or blocks[index - 1].role != "assistant")
    ]


def _thread(request: Request, prompt: Prompt) -> Hashable:
    """A hint, for a compaction that keeps nothing: the client's ids, with tools that side requests lack."""
    ids = tuple(map(request.headers.get, _THREAD_HEADERS))
    tools = tuple(block.identity for block in prompt.blocks[: prompt.head] if block.kind is Kind.TOOL)
    return (ids, tools) if any(ids) and tools else None


def _is_compacted(prompt: Prompt, start: int) -> bool:
    """The provider's summary stands in place of the model's turns."""
    said = [block for block in prompt.blocks[start:] if block.role == "assistant"]
    return len(said) == 1 and said[0].type == "compaction"


def _answers(prompt: Prompt, before: Prompt, shared: int) -> bool:
    """It holds the reply to `before`, although the end of `before` has changed."""
    spoke = [any(block.role == "assistant" for block in each.blocks[shared:]) for each in (prompt, before)]
    return spoke == [True, False]


def _summarises(prompt: Prompt, before: Prompt) -> bool:
    """Old turns are gone, and new text stands ahead of those that are kept."""
    old, new = (each.blocks[each.head :] for each in (before, prompt))
    known, present = set(map(anchor, old)), set(map(anchor, new))
    dropped = any(
        block.kind is not Kind.THINKING and anchor(block) not in present
        for block in old
        if block.role == "assistant"
    )
    kept = next(
        (at for at, block in enumerate(new) if block.role == "assistant" and anchor(block) in known), len(new)
    )
    return dropped and len(new) < len(old) and any(anchor(block) not in known for block in new[:kept])
