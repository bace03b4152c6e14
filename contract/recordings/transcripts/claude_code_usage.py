"""The replies of a Claude Code transcript that were billed, each joined to the one that it follows.

Rows are joined by `parentUuid`, so their order in the file does not matter. Where that chain is broken, as it
is at a compaction, a reply follows the latest one before it.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from distil.contract.recordings.billed import Billed, BilledReply, Event, RequestsAt
from distil.contract.recordings.rows import Damage, Rows
from distil.shapes.apis.pieces import Json
from distil.wire.api import Api
from distil.wire.exchange import seconds_of
from distil.wire.lines import Line, Source, records
from distil.wire.usage import usage_of

NO_MODEL = "<synthetic>"
"""The model of a reply that Claude Code wrote itself."""
_LISTING = "api-request"
_SYSTEM_EVENTS = {
    "compact_boundary": Event.COMPACTION,
    "microcompact_boundary": Event.CLEARING,
    "api_error": Event.ERROR,
}


class _Block(Struct, gc=False):
    type: str = ""


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Json | None = None
    content: str | list[_Block] | None = None


class _Progress(Struct, rename="camel", gc=False):
    type: str | None = None
    agent_id: str | None = None
    message: "_Fields | str | None" = None


class _Fields(Struct, rename="camel", gc=False):
    """The fields of a row that matter here. Decoding passes over the rest, which is most of a file."""

    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    version: Any = None
    session_id: Any = None
    request_id: str | None = None
    agent_id: str | None = None
    is_sidechain: Any = None
    is_api_error_message: Any = None
    is_compact_summary: Any = None
    is_meta: Any = None
    plan_content: Any = None
    thinking_metadata: Any = None
    source_call: Any = msgspec.field(default=None, name="sourceToolUseID")
    parent_call: Any = msgspec.field(default=None, name="parentToolUseID")
    message: _Message | str | None = None
    data: _Progress | str | list[Any] | None = None


class _Row(Struct, gc=False):
    parent: str | None
    t: float | None = None
    """Only of a row that the next request sends."""
    events: tuple[Event, ...] = ()
    reply: BilledReply | None = None


class _Start(Struct, gc=False):
    """A reply's earliest row."""

    t: float
    parent: str | None
    version: object
    session: object


class UsageRows:
    def __init__(self) -> None:
        self._rows: dict[str, _Row] = {}
        self._replies: dict[str, BilledReply] = {}
        self._starts: dict[BilledReply, _Start] = {}
        self._project = ""
        self.lists_requests = False
        """The file also says what each request held."""

    def skim(self, path: Path, damage: Damage) -> None:
        """As `take` for each row of a file, but quicker."""
        with closing(Source(path)) as source:
            left_over = records(source.name, self._not_taken(source.lines()), damage.add)
            Rows(source.name, left_over, damage).give_to(self.take)

    def _not_taken(self, lines: Iterator[Line]) -> Iterator[Line]:
        """Takes the sound rows. The others need the reader that mends a line or names its fault."""
        decode, is_awaited = msgspec.json.Decoder(_Fields).decode, True
        for line, text in lines:
            try:
                self._take(line, decode(text))
            except (ValueError, RecursionError):
                is_awaited = True
                yield line, text
            else:
                if is_awaited:  # That reader has to learn that the file is not empty, or goes on.
                    is_awaited = False
                    yield line, b"{}"

    def take(self, line: int, row: Json) -> None:
        if row.get("type") == _LISTING or ("uuid" in row and "parentUuid" in row):
            self._take(line, msgspec.convert(row, _Fields))

    def _take(self, line: int, row: _Fields) -> None:
        if row.type == _LISTING:
            self.lists_requests = True
        if not row.uuid or row.uuid in self._rows:  # A resumed session can repeat its rows.
            return
        added = _Row(row.parent_uuid or row.logical_parent_uuid)
        self._project = self._project or row.cwd or ""
        if row.type == "assistant" and _message_of(row).model == NO_MODEL:
            added.events = (Event.ERROR if row.is_api_error_message else Event.RESUME,)
        elif row.type == "assistant":
            added.reply = self._reply(line, row, (row.agent_id or "sidechain") if row.is_sidechain else "")
        elif row.type == "user":
            added.t = None if row.timestamp is None else seconds_of(row.timestamp)
            added.events = (_said(row),) if row.thinking_metadata is None else (_said(row), Event.THINKING)
        elif row.type == "system" and (event := _SYSTEM_EVENTS.get(row.subtype or "")):
            added.events = (event,)
        elif isinstance(data := row.data, _Progress) and data.type == "agent_progress":
            inner = data.message
            if (
                isinstance(inner, _Fields)
                and inner.type == "assistant"
                and _message_of(inner).model != NO_MODEL
            ):
                inner.timestamp, inner.parent_uuid = inner.timestamp or row.timestamp, None
                self._reply(line, inner, data.agent_id or str(row.parent_call))
        self._rows[row.uuid] = added

    def _reply(self, line: int, row: _Fields, subagent: str) -> BilledReply | None:
        message, t = _message_of(row), seconds_of(row.timestamp)
        key = message.id or row.request_id or str(row.uuid)
        reply = self._replies.get(key)
        if reply is None:  # Each of a reply's rows has the same counts of input.
            usage = usage_of(Api.ANTHROPIC, message.usage or {}, strict=True)
            if usage.prompt is None and (usage.read or usage.written):
                raise ValueError("the reply's input_tokens is missing")
            if not usage.prompt:
                return None
            reply = self._replies[key] = BilledReply(key, line, 0, message.model or "", usage, subagent)
        if isinstance(message.content, list) and not reply.thought:
            reply.thought = any(block.type.endswith("thinking") for block in message.content)
        if (known := self._starts.get(reply)) is None or t < known.t:
            self._starts[reply] = _Start(t, row.parent_uuid, row.version, row.session_id)
        return reply

    def billed(self, requests_at: RequestsAt) -> Billed | None:
        """None where no reply read or wrote the cache, since the usage then explains nothing."""
        timed = self._starts
        replies = sorted(timed, key=lambda reply: (timed[reply].t, reply.line))
        if not any(reply.usage.read or reply.usage.written for reply in replies):
            return None
        latest: dict[str, BilledReply] = {}
        placed: set[BilledReply] = set()
        for reply in replies:
            self._place(reply, latest.get(reply.subagent), placed)
            latest[reply.subagent] = reply
            placed.add(reply)
        session_id = str(timed[replies[0]].session)
        return Billed(replies, self._project, session_id, requests_at if self.lists_requests else None)

    def _place(self, reply: BilledReply, latest: BilledReply | None, placed: set[BilledReply]) -> None:
        start = self._starts[reply]
        events, asked, parent, passed = set[Event](), None, start.parent, set[str]()
        while parent and parent not in passed and (row := self._rows.get(parent)):
            if row.reply in placed:
                reply.earlier = row.reply
                break
            passed.add(parent)
            events.update(row.events)
            asked, parent = asked or row.t, row.parent
        if reply.earlier is None:
            # Old versions give their subagents no ids, and each starts with a row that has no parent.
            opens_a_subagent = reply.subagent and passed and not parent and Event.COMPACTION not in events
            reply.earlier = None if opens_a_subagent else latest
        elif reply.earlier is not latest and Event.QUESTION in events and not reply.subagent:
            events.add(Event.REWIND)
        for old, new in pairwise([self._starts[reply.earlier], start] if reply.earlier else []):
            events.update([Event.UPGRADE] * (old.version != new.version))
            events.update([Event.RESUME] * (old.session != new.session))
        reply.t, reply.events = asked or start.t, frozenset(events)


def _message_of(row: _Fields) -> _Message:
    if not isinstance(row.message, _Message):
        raise ValueError("it has no message")
    return row.message


def _said(row: _Fields) -> Event:
    content = _message_of(row).content or ""
    if row.is_compact_summary:
        return Event.COMPACTION
    if row.plan_content:
        return Event.PLAN
    if row.is_meta and row.source_call:
        return Event.SKILL
    if isinstance(content, str):
        return Event.COMMAND if content.startswith(("<command-", "<local-command")) else Event.QUESTION
    return Event.RESULT if any(block.type == "tool_result" for block in content) else Event.QUESTION
