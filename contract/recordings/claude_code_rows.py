"""The conversation that a Claude Code transcript's `user`, `assistant` and `attachment` rows spell out.

Rows form a tree by `parentUuid`. A reply is one row per block, and the results of parallel calls hang
from different blocks, so the tree is cut into turns: a reply, with every row that descends from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from distil.contract.recordings.messages import Message, blocks_of
from distil.contract.recordings.rebuild import Json
from distil.wire.exchange import seconds_of


@dataclass(eq=False)
class Turn:
    asked: "Prompt | None" = None
    """None at the start of a conversation, where there is no reply."""
    line: int = 0
    row: Json = field(default_factory=dict)
    """The reply's last row, whose usage is the final one."""
    blocks: list[Json] = field(default_factory=list)
    results: dict[str, "Row"] = field(default_factory=dict)

    @cached_property
    def reply(self) -> list[Message]:
        return [Message({"role": "assistant", "content": self.blocks})] if self.blocks else []


@dataclass(eq=False, slots=True)
class Row:
    turn: Turn
    parent: "Row | None" = None
    """Within the turn."""
    t: float | None = None
    message: Json | None = None
    is_attachment: bool = False


@dataclass(eq=False)
class Prompt:
    """Everything up to and including one row."""

    last: Row
    results: int
    """How many of the turn's tool results had come."""

    @cached_property
    def added(self) -> list[Message]:
        """The messages after the turn's reply."""
        results = list(self.last.turn.results.values())[: self.results]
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
        prompt: Prompt | None = self
        while prompt:
            backwards += (*reversed(prompt.added), *prompt.last.turn.reply)
            prompt = prompt.last.turn.asked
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
        self.turns: dict[str, Turn] = {}
        """By the id of the reply."""
        self._rows: dict[str, Row] = {}
        self._last = Row(Turn())

    def latest(self) -> Prompt:
        return Prompt(self._last, len(self._last.turn.results))

    def add(self, line: int, row: Json) -> None:
        if row["uuid"] in self._rows:  # A resumed session can repeat its rows.
            return
        parent = self._rows.get(row.get("parentUuid") or "") or Row(Turn())
        t = seconds_of(row["timestamp"]) if "timestamp" in row else parent.t
        if row["type"] == "assistant" and not row.get("isApiErrorMessage"):
            added = Row(self._reply(line, row, parent), t=t)
        elif row["type"] == "user":
            added = Row(parent.turn, parent, t, {"role": "user", "content": row["message"]["content"]})
            if call := _result_id(row["message"]):
                parent.turn.results.setdefault(call, added)
        elif row["type"] == "attachment" and row.get("rendered"):
            blocks = [block for part in row["rendered"] for block in blocks_of(part)]
            message = {"role": row.get("renderedRole", "user"), "content": blocks}
            added = Row(parent.turn, parent, t, message, is_attachment=True)
        else:
            added = Row(parent.turn, parent, parent.t)
        self._rows[row["uuid"]] = self._last = added

    def _reply(self, line: int, row: Json, parent: Row) -> Turn:
        key = row["message"].get("id") or row.get("requestId") or row["uuid"]
        if key not in self.turns:
            self.turns[key] = Turn(Prompt(parent, len(parent.turn.results)), line)
        turn = self.turns[key]
        turn.row = row
        turn.blocks += blocks_of(row["message"])
        return turn
