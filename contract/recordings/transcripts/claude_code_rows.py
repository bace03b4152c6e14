"""The conversation that a Claude Code transcript's `user`, `assistant` and `attachment` rows spell out.

Rows form a tree by `parentUuid`. A reply is one row per block, and the results of parallel calls hang
from different blocks, so each row is filed under the reply that it descends from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from distil.contract.recordings.transcripts.rebuild import Message, blocks_of
from distil.shapes.apis.pieces import Json
from distil.wire.exchange import seconds_of
from distil.wire.lines import Record


@dataclass(eq=False)
class Reply:
    """What the model wrote, and the results of its calls."""

    asked: "Conversation | None" = None
    """What it answers. None in the empty reply that a conversation's first rows are filed under."""
    line: int = 0
    row: Json = field(default_factory=dict)
    """The reply's last row, whose usage is the final one."""
    blocks: list[Json] = field(default_factory=list)
    results: dict[str, "Row"] = field(default_factory=dict)

    @cached_property
    def messages(self) -> list[Message]:
        return [Message({"role": "assistant", "content": self.blocks})] if self.blocks else []


@dataclass(eq=False, slots=True)
class Row:
    reply: Reply
    parent: "Row | None" = None
    """None where it is the reply's own row."""
    t: float | None = None
    message: Json | None = None
    is_attachment: bool = False


@dataclass(eq=False)
class Conversation:
    """Everything up to and including one row."""

    last: Row
    results: int
    """How many of the reply's tool results had come."""

    @cached_property
    def added(self) -> list[Message]:
        """The messages after the reply."""
        results = list(self.last.reply.results.values())[: self.results]
        others: list[Row] = []
        row: Row | None = self.last
        while row:
            if row.message and not _result_id(row.message):
                others.append(row)
            row = row.parent
        others.reverse()
        rows = [*results, *sorted(others, key=lambda row: not row.is_attachment)]
        messages = [row.message for row in rows if row.message]
        return [*_merged("user", messages), *_merged("system", messages)]

    def messages(self) -> list[Message]:
        backwards: list[Message] = []
        conversation: Conversation | None = self
        while conversation:
            backwards += (*reversed(conversation.added), *conversation.last.reply.messages)
            conversation = conversation.last.reply.asked
        return backwards[::-1]


def _merged(role: str, messages: list[Json]) -> Iterator[Message]:
    same = [message for message in messages if message["role"] == role]
    if len(same) == 1:
        yield Message({"role": role, "content": same[0]["content"]})
    elif same:
        yield Message({"role": role, "content": [block for message in same for block in blocks_of(message)]})


def _result_id(message: Json) -> str | None:
    content = message["content"]
    return content[0].get("tool_use_id") if content and isinstance(content, list) else None


class Tree:
    def __init__(self) -> None:
        self.replies: dict[str, Reply] = {}
        """By the id of the reply."""
        self._rows: dict[str, Row] = {}
        self._last = Row(Reply())

    def latest(self) -> Conversation:
        return Conversation(self._last, len(self._last.reply.results))

    def add(self, line: int, row: Json) -> None:
        if row["uuid"] in self._rows:  # A resumed session can repeat its rows.
            return
        parent = self._rows.get(row.get("parentUuid") or "") or Row(Reply())
        t = seconds_of(row["timestamp"]) if "timestamp" in row else parent.t
        if row["type"] == "assistant" and not row.get("isApiErrorMessage"):
            added = Row(self._reply(line, row, parent), t=t)
        elif row["type"] == "user":
            added = Row(parent.reply, parent, t, {"role": "user", "content": row["message"]["content"]})
            if call := _result_id(row["message"]):
                parent.reply.results.setdefault(call, added)
        elif row["type"] == "attachment" and row.get("rendered"):
            blocks = [block for part in row["rendered"] for block in blocks_of(part)]
            message = {"role": row.get("renderedRole", "user"), "content": blocks}
            added = Row(parent.reply, parent, t, message, is_attachment=True)
        else:
            added = Row(parent.reply, parent, parent.t)
        self._rows[row["uuid"]] = self._last = added

    def _reply(self, line: int, row: Json, parent: Row) -> Reply:
        key = row["message"].get("id") or row.get("requestId") or row["uuid"]
        if key not in self.replies:
            self.replies[key] = Reply(Conversation(parent, len(parent.reply.results)), line)
        reply = self.replies[key]
        reply.row = row
        reply.blocks += blocks_of(row["message"])
        return reply


def in_order_of_descent(records: list[Record]) -> list[Record]:
    """As they stand, unless a row precedes its parent. Then by time, with each after its parent."""
    places: dict[str, int] = {}
    for place, (_, row) in enumerate(records):
        if own := row.get("uuid") or row.get("id"):
            places.setdefault(str(own), place)
    parents = [places.get(str(row.get("parentUuid") or row.get("base"))) for _, row in records]
    too_early = sum(parent is not None and parent > place for place, parent in enumerate(parents))
    if not too_early:
        return records
    is_newest_first = 2 * too_early > len(parents) - parents.count(None)
    times: dict[int, str] = {}  # A row's own, or its parent's if that is later. Parents come first.
    for first in range(len(records))[:: -1 if is_newest_first else 1]:  # This order settles ties.
        ancestry: dict[int, None] = {}
        at: int | None = first
        while at is not None and at not in times and at not in ancestry:
            ancestry[at] = None
            at = parents[at]
        time = "" if at is None else times.get(at, "")
        for at in reversed(ancestry):
            time = times[at] = max(time, str(records[at][1].get("timestamp", "")))
    return [records[at] for at in sorted(times, key=times.__getitem__)]
