"""Gemini CLI sessions: an update log of messages, or in older releases one object that holds them all."""

from collections.abc import Iterator
from typing import Any

from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Rows
from distil.contract.recordings.transcripts.rebuild import put_oldest_first, request_for, usage_reply
from distil.shapes.apis.pieces import Json, stated
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.apis.gemini import PLACEHOLDER_SIGNATURE
from distil.wire.exchange import Exchange, seconds_of

_NOTE = (
    "Thought signatures, routing requests and what the client cuts from old tool results before sending "
    "are not in it, so breaks that they cause cannot be seen."
)
_COUNTS = {
    "input": "promptTokenCount",
    "cached": "cachedContentTokenCount",
    "output": "candidatesTokenCount",
    "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
    "total": "totalTokenCount",
}

_Content = tuple[str, bytes]
"""A role, and the JSON of its parts with no brackets."""


def recognises(row: Json) -> bool:
    return _is_header(row) or (row.get("type") == "gemini" and row.keys() >= {"id", "timestamp", "content"})


def _is_header(row: Json) -> bool:
    return "sessionId" in row and "projectHash" in row


class _Entry:
    """One message as it stood at one time: an update replaces it and leaves earlier requests as they were."""

    def __init__(self, row: Json) -> None:
        self.row = row
        parts = _parts(row.get("content")) if row["type"] in ("user", "gemini") else []
        calls = row.get("toolCalls") or ()
        if not any("functionCall" in part for part in parts):
            parts += [
                {"functionCall": {key: c[key] for key in ("id", "name", "args") if key in c}} for c in calls
            ]
        self.content = _content("user" if row["type"] == "user" else "model", parts)
        self.results = _content("user", [part for call in calls for part in _parts(call.get("result"))])
        """Older releases keep these with the calls alone."""
        self.holds_results = any("functionResponse" in part for part in parts)


def _parts(content: Any) -> list[Json]:
    listed = content if isinstance(content, list) else [content]
    parts = [{"text": part} if isinstance(part, str) else part for part in listed if part]
    return [part for part in parts if not part.get("thought")]


def _content(role: str, parts: list[Json]) -> list[_Content]:
    return [(role, jsonspans.dumps([_as_sent(part) for part in parts])[1:-1])] if parts else []


def _as_sent(part: Json) -> Json:
    """In one key order, whichever row it came from, and without the tool's name before the call's id.

    Signatures are not stored, and a call that has none is refused.
    """
    for kind, signature in (("functionCall", PLACEHOLDER_SIGNATURE), ("functionResponse", None)):
        if call := part.get(kind):
            sent_id = call["id"].removeprefix(f"{call['name']}__") if call.get("id") else None
            rest = {key: value for key, value in call.items() if key != "id"}
            sent = {**stated(id=sent_id), "name": call["name"], **rest}
            return {kind: sent, **stated(thoughtSignature=signature)}
    return part


class _Session:
    def __init__(self) -> None:
        self.entries: dict[str, _Entry] = {}
        self.calls: dict[str, tuple[int, list[_Entry]]] = {}
        """By the id of the reply: its line, and what came before it."""
        self.replies: dict[str, Json] = {}

    def take(self, line: int, row: Json) -> None:
        if "$rewindTo" in row:
            ids = list(self.entries)
            kept = ids[: ids.index(row["$rewindTo"])] if row["$rewindTo"] in self.entries else []
            self.entries = {key: self.entries[key] for key in kept}
        elif "$patch" in row:
            self._patch(row["$patch"])
        elif "id" in row:
            self._put(line, row)
        elif "messages" in (fields := row.get("$set", row)):
            self.entries = {}
            for message in fields["messages"]:
                self._put(line, message)

    def _put(self, line: int, row: Json) -> None:
        key = row["id"]
        if row["type"] not in ("user", "gemini", "info", "error", "warning"):
            raise ValueError(f"distil does not know its type {row['type']!r:.40}")
        if row["type"] == "gemini" and row.get("model"):  # With no model it is the client's own text.
            self.replies[key] = {**self.replies.get(key, {}), **stated(**row)}
            if key not in self.calls:
                self.calls[key] = (line, list(self.entries.values()))
        self.entries[key] = _Entry(row)

    def _patch(self, patch: Json) -> None:
        for update in patch.get("updates", [patch]):
            if (entry := self.entries.get(update.get("id"))) and "content" in update:
                self.entries[update["id"]] = _Entry({**entry.row, "content": update["content"]})
        for key in patch.get("removeIds", ()):
            self.entries.pop(key, None)
        for key in patch.get("orderIds", ()):
            if key in self.entries:
                self.entries[key] = self.entries.pop(key)

    def exchanges(self, rows: Rows) -> Iterator[Exchange]:
        speller = _Speller()
        for key, (line, history) in self.calls.items():
            with rows.reading("the reply", line):
                if not (contents := speller.contents(history)):
                    raise ValueError("no message comes before it")
                reply = self.replies[key]
                tokens = reply.get("tokens") or {}
                usage = stated(**{native: tokens.get(stored) for stored, native in _COUNTS.items()})
                response = usage_reply(Api.GEMINI, usage, str(key))
                request = request_for(Api.GEMINI, reply["model"], contents)
                asked = history[-1].row if history[-1].row["type"] == "user" else reply
                t = seconds_of(asked["timestamp"])
                yield Exchange(t, request, 200, response, line)


class _Speller:
    """Spells only the part of a history that the one before it did not have."""

    def __init__(self) -> None:
        self._known: list[_Entry] = []
        """Up to a model's message that follows a user's, so that no content spans the two."""
        self._before_its_last: list[bytes] = []

    def contents(self, history: list[_Entry]) -> list[bytes]:
        if history[: len(self._known)] != self._known:
            self._known, self._before_its_last = [], []
        start = max(0, len(self._known) - 1)
        for at in range(start + 1, len(history)):
            if history[at].row["type"] == "gemini" and history[at].content and not history[at].holds_results:
                spelled = _contents(history[start:at])
                if spelled and spelled[-1].endswith(b'"user"}'):
                    self._known += history[len(self._known) : at + 1]
                    self._before_its_last += spelled
                    start = at
        return self._before_its_last + _contents(history[start:])


def _contents(history: list[_Entry]) -> list[bytes]:
    filled = [entry for entry in history if entry.content]
    merged: list[tuple[str, list[bytes]]] = []
    for entry, following in zip(filled, [*filled[1:], None], strict=False):
        for role, parts in entry.content + ([] if following and following.holds_results else entry.results):
            if merged and merged[-1][0] == role:
                merged[-1][1].append(parts)
            else:
                merged.append((role, [parts]))
    return [b'{"parts":[%b],"role":"%b"}' % (b",".join(parts), role.encode()) for role, parts in merged]


def read(name: str, records: Rows) -> Contents:
    session = _Session()
    put_oldest_first(records, _is_header)
    records.give_to(session.take)
    return Contents(session.exchanges(records), exact_bytes=False, has_head=False, notes=(_NOTE,))
