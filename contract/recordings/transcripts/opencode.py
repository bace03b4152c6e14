"""OpenCode's storage: its SQLite database, a dump of that database's rows, or `opencode export`."""

import heapq
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from distil.contract.recordings.recording import Contents, NotARecording
from distil.contract.recordings.rows import Damage, Rows, expecting
from distil.contract.recordings.transcripts.opencode_providers import Provider, native_usage, provider_of
from distil.contract.recordings.transcripts.rebuild import Message, request_for, usage_reply
from distil.shapes.apis.pieces import Json
from distil.support.errors import InputError
from distil.wire import jsonspans
from distil.wire.exchange import Exchange, seconds_of

_NOTE = "Request parameters, and the requests for titles and compactions, are not in it."
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
_STARTS = "SELECT session_id, min(time_created) FROM message GROUP BY 1"
_MARKER = {"type": "ephemeral"}
# The client sends these in place of a request to compact, and of a tool result that it has pruned.
_COMPACTION_QUESTION = "What did we do so far?"
_PRUNED = "[Old tool result content cleared]"


def recognises(row: Json) -> bool:
    exported = isinstance(row.get("info"), dict) and "messages" in row
    return exported or (row.get("table") in ("session", "message", "part") and "id" in row)


def _contents(exchanges: Iterator[Exchange]) -> Contents:
    return Contents(exchanges, exact_bytes=False, has_head=False, has_markers=False, notes=(_NOTE,))


@dataclass(eq=False)
class _Stored:
    """A row of the `message` table, with its rows of the `part` table."""

    id: str
    line: int
    data: Json
    parts: list[Json]
    _spelled: dict[tuple[Provider, int], list[Message]] = field(default_factory=dict)

    @cached_property
    def prunings(self) -> list[float]:
        return [t for part in self.parts if (t := _pruned_at(part))]

    def as_sent(self, provider: Provider, now: float) -> list[Message]:
        key = (provider, sum(t <= now for t in self.prunings))
        if key not in self._spelled:
            parts = [_part_as_sent(part, now) for part in self.parts]
            self._spelled[key] = list(map(Message, provider.messages(self.data["role"], parts)))
        return self._spelled[key]


@dataclass
class _History:
    """The messages that a request holds. Only the new ones are spelled, until more is pruned."""

    stored: list[_Stored]
    _sent: list[Message] = field(default_factory=list)
    _spelled: int = 0
    _provider: Provider | None = None
    _since: float = -math.inf
    _until: float = math.inf

    def as_sent(self, provider: Provider, now: float) -> list[Message]:
        if provider != self._provider or not self._since <= now < self._until:
            self._sent, self._spelled, self._provider, self._until = [], 0, provider, math.inf
        self._since = now
        for each in self.stored[self._spelled :]:
            self._sent += each.as_sent(provider, now)
            self._until = min([self._until, *(t for t in each.prunings if t > now)])
            self._spelled += 1
        return self._sent.copy()


def _pruned_at(part: Json) -> float | None:
    time = part["state"].get("time", {}).get("compacted") if part["type"] == "tool" else None
    return seconds_of(time) if time else None


def _part_as_sent(part: Json, now: float) -> Json:
    if part["type"] == "compaction":
        return {"type": "text", "text": _COMPACTION_QUESTION}
    if (pruned_at := _pruned_at(part)) and pruned_at <= now:
        return {**part, "state": {**part["state"], "output": _PRUNED, "attachments": []}}
    return part


def _exchanges(source: Rows, messages: list[_Stored]) -> Iterator[Exchange]:
    history = _History([])
    for message in messages:
        exchange = None
        with source.reading(f"message {message.id!r:.40}", message.line or None):
            data = message.data
            if data["role"] == "assistant" and data.get("summary"):
                history = history if data.get("error") else _History(_compacted(history.stored, message))
                continue
            if data["role"] == "assistant" and history.stored and _asked_the_model(message):
                exchange = _exchange(message, history)
            if not data.get("error") or data["error"].get("name") == "MessageAbortedError":
                history.stored.append(message)
        if exchange:
            yield exchange


def _asked_the_model(reply: _Stored) -> bool:
    """A shell command that the user runs is stored as a reply too."""
    was_billed = bool((reply.data.get("tokens") or {}).get("input"))
    return was_billed or any(part["type"] == "step-start" for part in reply.parts)


def _compacted(history: list[_Stored], summary: _Stored) -> list[_Stored]:
    """The question, the summary, then the tail that was kept."""
    *earlier, question = history or [summary]
    start = next((part.get("tail_start_id") for part in question.parts if part["type"] == "compaction"), None)
    ids = [message.id for message in earlier]
    return [question, summary, *(earlier[ids.index(start) :] if start in ids else ())]


def _exchange(reply: _Stored, history: _History) -> Exchange:
    data = reply.data
    provider, t = provider_of(data["providerID"], data["modelID"]), seconds_of(data["time"]["created"])
    sent = history.as_sent(provider, t)
    if count := provider.marked_messages:
        sent[-count:] = [message.marked(_MARKER) for message in sent[-count:]]
    request = request_for(provider.api, data["modelID"], [message.raw for message in sent])
    usage = usage_reply(provider.api, native_usage(provider.api, data.get("tokens") or {}), reply.id)
    return Exchange(t, request, 200 if usage else None, usage, reply.line)


class _Rows:
    def __init__(self) -> None:
        self._messages: dict[str, dict[str, tuple[float, int, Json]]] = defaultdict(dict)
        self._parts: dict[str, dict[str, Json]] = defaultdict(dict)

    def take(self, line: int, row: Json) -> None:
        if "info" in row:
            for message in row["messages"]:
                self.add_message(line, row["info"]["id"], message["info"]["id"], message["info"])
                for part in message["parts"]:
                    self.add_part(message["info"]["id"], part["id"], part)
        elif (table := _word(row["table"])) == "message":
            self.add_message(line, row["session_id"], row["id"], row["data"])
        elif table == "part":
            self.add_part(row["message_id"], row["id"], row["data"])
        elif {"session_id", "data"} <= row.keys():
            raise ValueError(f"it is of the table {table!r:.40}, which distil does not read")

    def add_message(self, line: int, session: str, key: str, data: Any) -> None:
        data = _parsed(data)
        data["role"] = _word(data["role"])
        if data["role"] not in ("user", "assistant"):
            raise ValueError(f"the role {data['role']!r:.40} is neither user nor assistant")
        self._messages[session.strip()][str(key).strip()] = (seconds_of(data["time"]["created"]), line, data)

    def add_part(self, message: str, key: str, data: Any) -> None:
        data = _parsed(data)
        self._parts[message.strip()][str(key).strip()] = {**data, "type": _word(data["type"])}

    def orphans(self) -> set[str]:
        """The messages that have parts and no row of their own."""
        return self._parts.keys() - {key for messages in self._messages.values() for key in messages}

    def sessions(self) -> Iterator[list[_Stored]]:
        for messages in self._messages.values():
            in_order = sorted(messages, key=lambda key: (messages[key][0], key))
            yield [_Stored(key, *messages[key][1:], self._parts_of(key)) for key in in_order]

    def _parts_of(self, message: str) -> list[Json]:
        parts = self._parts[message]
        return [parts[key] for key in sorted(parts)]  # Ids rise with time.


def _word(stored: str) -> str:
    return stored.strip().lower()


def _parsed(data: Any) -> Any:
    return jsonspans.loads(data.encode(errors="backslashreplace")) if isinstance(data, str) else data


def read(name: str, records: Rows) -> Contents:
    rows = _Rows()
    records.give_to(rows.take)
    for message in sorted(rows.orphans()):
        records.damage.add(InputError(name, f"a part belongs to {message!r:.40}, which is no message here"))
    sessions = (_exchanges(records, session) for session in rows.sessions())
    return _contents(heapq.merge(*sessions, key=lambda exchange: exchange.t))


def read_database(path: Path, damage: Damage) -> Contents:
    return _contents(_from_database(path.resolve(), Rows(str(path), iter(()), damage)))


def _from_database(path: Path, source: Rows) -> Iterator[Exchange]:
    name = source.name
    # With no write-ahead log to read, `immutable` keeps SQLite from making files beside the database.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            tables = {table for (table,) in database.execute(_TABLES)}
            if not {"message", "part"} <= tables:
                raise NotARecording(name, "not OpenCode's database: it has no message and part tables")
            sessions = [_session(database, source, *start) for start in database.execute(_STARTS).fetchall()]
            merged = heapq.merge(*sessions, key=lambda timed: timed[0])
            for number, exchange in enumerate((exchange for _, exchange in merged if exchange), 1):
                yield replace(exchange, line=number)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(name, f"the database cannot be read: {str(error)!r:.100}") from None


def _session(
    database: sqlite3.Connection, source: Rows, session: str, start: object
) -> Iterator[tuple[float, Exchange | None]]:
    rows = _Rows()
    with expecting(source.name, f"session {session!r:.40}"):
        yield seconds_of(start), None  # Only the sessions that have begun are in memory.
        for key, data in database.execute("SELECT id, data FROM message WHERE session_id = ?", [session]):
            with source.reading(f"message {key!r:.40}"):
                rows.add_message(0, session, key, data)
        for part in database.execute("SELECT message_id, id, data FROM part WHERE session_id = ?", [session]):
            with source.reading(f"part {part[1]!r:.40}"):
                rows.add_part(*part)
    for messages in rows.sessions():
        for exchange in _exchanges(source, messages):
            yield exchange.t, exchange
