"""A request reduced to a few numbers for each block: enough to tell how a later one follows from it."""

from array import array
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from distil.contract.prompt.alignment import common_keys
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.wire.http import Request

# A block's category is one byte, so that the methods of `bytes` can search a whole request.
OTHER, SYSTEM, USER_TEXT, THINKING, SHORT_REPLY, LONG_REPLY, UNIQUE_CALL = b"ontkpsi"
"""The model writes the last four. Any chat may hold the same short reply, but not a call's long id."""
_BY_MODEL = bytes.maketrans(b"ontkpsi", b"uuummmm")
_IN_REPLIES = bytes.maketrans(b"ontkpsi", b"uuuummm")

_UNIQUE_ID_LENGTH = 8
_LONGEST_SHORT_REPLY = 60
_SESSION_HEADERS = ("x-claude-code-session-id", "x-opencode-session-id")
_AGENT_HEADERS = ("x-claude-code-agent-id", "thread-id")


class Outline(Struct, eq=False):
    model: str
    parameters: Mapping[str, Any]
    head: int
    """How many blocks the tools and system text take."""
    tools: int
    """A hash of the tools' names; zero without any."""
    keys: Sequence[int]
    anchors: Sequence[int]
    """For each block, a hash of the part that a rewrite is least likely to change, such as a call's id."""
    categories: bytes
    agent: Hashable
    thread: Hashable
    """A hash of the client's session ids and tools. It hints at a conversation, and never proves one."""
    prompt: Prompt | None
    """Given up when memory is short."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def ending(self) -> int:
        """The anchor of the last block, past any system notices, which every conversation may get."""
        return self.anchors[len(self.categories.rstrip(b"n")) - 1]

    def model_turns(self, start: int = 0) -> int:
        return (b"u" + self.categories[start:].translate(_BY_MODEL)).count(b"um")

    def first_by_model(self, start: int = 0) -> int:
        """The position of the model's first block from `start` on, or the length if there is none."""
        at = self.categories.translate(_BY_MODEL).find(b"m", start)
        return at if at >= 0 else len(self)

    def replies(self, start: int = 0) -> list[int]:
        """The positions of the model's texts and calls."""
        marks = self.categories.translate(_IN_REPLIES)
        return [at for at in range(start, len(self)) if marks[at] == ord("m")]

    def last_reply(self, end: int | None = None) -> int:
        """The position of the model's last text or call before `end`, or -1."""
        return self.categories.translate(_IN_REPLIES).rfind(b"m", 0, end)

    def messages_hash(self, end: int | None = None) -> int:
        """A hash of the messages, whatever the tools and system text."""
        return hash(tuple(self.anchors[self.head : end]))

    def answered_hash(self) -> int:
        """The `messages_hash` of the request that the model's last turn answers."""
        return self.messages_hash(self.categories.translate(_BY_MODEL).rfind(b"um") + 1)

    def shared_with(self, keys: Sequence[int]) -> int:
        return common_keys(self.keys, keys)


def outline_of(request: Request, prompt: Prompt, like: Outline | None = None) -> Outline:
    """What the prompt shares with `like` is not worked out again."""
    known = like.shared_with(prompt.keys) if like else 0
    fresh = prompt.blocks[known:]
    anchors = array("q", like.anchors[:known] if like else ())
    categories = like.categories[:known] if like else b""
    anchors.extend(map(_anchor, fresh))
    names = frozenset(block.name for block in prompt.blocks[: prompt.head] if block.kind is Kind.TOOL)
    session, agent = (tuple(map(request.headers.get, each)) for each in (_SESSION_HEADERS, _AGENT_HEADERS))
    return Outline(
        model=prompt.model,
        parameters=prompt.parameters,
        head=prompt.head,
        tools=hash(names) if names else 0,
        keys=array("q", prompt.keys),
        anchors=anchors,
        categories=categories + bytes(map(_category, fresh)),
        agent=agent,
        thread=hash((session, agent, names)) if names and any(session + agent) else None,
        prompt=prompt,
    )


def _anchor(block: Block) -> int:
    if block.call_id:
        # Gemini CLI puts the tool's name before an id in some requests and not in others.
        return hash((block.kind, block.call_id.rpartition("__")[2]))
    if block.kind is Kind.THINKING:
        return hash((block.kind, block.seal or block.text))
    if block.kind is Kind.TEXT:
        return hash((block.role, block.text.strip()))
    return block.signed_identity


def _category(block: Block) -> int:
    if block.role == "system":
        return SYSTEM
    if block.role != "assistant":
        return USER_TEXT if block.kind is Kind.TEXT else OTHER
    if block.kind is Kind.THINKING:
        return THINKING
    if len(block.call_id) >= _UNIQUE_ID_LENGTH:
        return UNIQUE_CALL
    return LONG_REPLY if len(block.text) > _LONGEST_SHORT_REPLY else SHORT_REPLY
