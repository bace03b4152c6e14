"""What an agent sent in one session, and what it was told.

Each question and each reply holds a mark: a word that occurs nowhere else. The marks in a request show which
conversation it belongs to and what it has kept, whatever else the agent has done to it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.provider.counting import block_tokens
from distil.contract.provider.outcome import Outcome
from distil.wire.http import Request

Instructions = frozenset[tuple[str, str]]
"""Each pair of neighbouring words in a system text. Texts that differ in a detail share most pairs."""

_MARK = re.compile(r"ref-[qr]\d{4}")


def question_mark(number: int) -> str:
    return f"ref-q{number:04}"


def reply_mark(number: int) -> str:
    return f"ref-r{number:04}"


def marks_in(blocks: Iterable[Block]) -> frozenset[str]:
    """The id of a call counts as a mark too."""
    return frozenset[str]().union(*map(_marks, blocks))


def replies_in(prompt: Prompt) -> list[Block]:
    """The blocks that it sends back as the model's own."""
    return [block for block in prompt.blocks if block.role == "assistant"]


def instructions_of(prompt: Prompt) -> Instructions:
    texts = (block.text for block in prompt.blocks[: prompt.head] if block.kind is Kind.TEXT)
    return frozenset(pairwise(" ".join(texts).split()))


@lru_cache(maxsize=2048)
def _marks(block: Block) -> frozenset[str]:
    # Gemini CLI puts the tool's name before an id in some requests and not in others.
    return frozenset(filter(None, [*_MARK.findall(block.text), block.call_id.rpartition("__")[2]]))


@dataclass(eq=False)
class Exchange:
    """One request for a reply."""

    number: int
    """From 1."""
    request: Request
    prompt: Prompt
    """With any turns that the provider holds put back."""
    time: float
    step: int
    """How many of the script's steps had been played when it came."""
    is_main: bool
    """It carries the conversation on. A side request asks for a title, a route or a summary."""
    outcome: Outcome | None = None
    """None where the script made the provider fail."""
    reply: list[Block] = field(default_factory=list)
    """Empty unless the agent got all of it."""
    asks_for_summary: bool = False
    inflated: bool = False
    """Its usage was reported as far more than it was."""

    @cached_property
    def marks(self) -> frozenset[str]:
        return marks_in(self.prompt.blocks)

    @property
    def accepted(self) -> bool:
        return self.outcome is not None and self.outcome.refusal is None

    @property
    def tools(self) -> list[int]:
        return [block.identity for block in self.prompt.blocks if block.kind is Kind.TOOL]

    def tokens_from(self, block: int) -> int:
        ends = [0, *block_tokens(self.prompt)]
        return ends[-1] - ends[block]

    @property
    def history_tokens(self) -> int:
        return self.tokens_from(self.prompt.head)


@dataclass(eq=False)
class UserTurn:
    """A question, and every request until the next."""

    mark: str
    is_fresh: bool
    """The user meant to start a new conversation."""
    day: int
    """How many midnights had passed."""
    exchanges: list[Exchange] = field(default_factory=list)
    completed: bool = False
    """The model had its last word. Otherwise the agent gave up, and may have forgotten the turn."""

    @property
    def main(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.is_main]
