"""Claude Code transcripts, a subagent's included.

An `api-request` row lists its messages by hash. A hash always stands for the first message found for it,
so two rebuilt requests differ only where their hashes do. Older transcripts have no such rows, and their
requests are inferred from the conversation.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from distil.contract.recordings.billed import Billed
from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Damage, Rows, expecting, put_back
from distil.contract.recordings.transcripts.claude_code_rows import (
    Conversation,
    Reply,
    Tree,
    in_order_of_descent,
)
from distil.contract.recordings.transcripts.claude_code_usage import NO_MODEL, UsageRows
from distil.contract.recordings.transcripts.rebuild import (
    Message,
    body_of,
    request_for,
    usage_reply,
)
from distil.shapes.apis.pieces import Json, stated
from distil.wire.api import Api
from distil.wire.exchange import Exchange, post, seconds_of

_UNKNOWN_MESSAGE = {"role": "user", "content": "[not in the transcript]"}
_BILLED_ROW = re.compile(rb'\{"parentUuid":.*"model":"claude-')
_LISTED = "Requests for compactions and titles are not in it."
_UNLISTED = (
    "Requests are inferred from the conversation, so parameters, side requests and what the client "
    "changed before sending cannot be judged."
)


def recognises(row: Json) -> bool:
    return "type" in row and ("parentUuid" in row or str(row["type"]).startswith("api-request"))


def holds_a_reply(line: bytes) -> bool:
    """Whether a line shows, with no parsing, that its file is a transcript with a request in it."""
    return _BILLED_ROW.match(line) is not None


class _Transcript:
    def __init__(self, usage: UsageRows | None) -> None:
        self.tree = Tree()
        self.usage = usage
        self.listed: dict[str, tuple[int, Json, Conversation]] = {}
        """For each `api-request` row: its line, the row, and the conversation as it stood then."""
        self.shapes: dict[str, dict[str, list[Message]]] = {}
        self.by_hash: dict[str, Message] = {}
        self._hashes: dict[str | None, list[str]] = {}
        self._extensions: Counter[str | None] = Counter()

    def take(self, line: int, row: Json) -> None:
        if self.usage:
            self.usage.take(line, row)
        match row.get("type"):
            case "api-request" if row["id"] not in self.listed:
                self._list(line, row)
            case "api-request-blob":
                self.by_hash.setdefault(row["hash"], Message(row["message"]))
            case "api-request-shape":
                self.shapes[row["shapeHash"]] = {
                    part: [Message(element) for element in row["shape"][part]]
                    for part in ("system", "tools")
                    if row["shape"].get(part)
                }
            case _ if "uuid" in row and "parentUuid" in row:
                self.tree.add(line, row)

    def _list(self, line: int, row: Json) -> None:
        if row["keep"] > 0 and row["base"] not in self.listed:
            return  # Its earlier messages are unknown; `left_out` counts it.
        self._extensions[row.get("base")] += 1
        self.listed[row["id"]] = (line, row, self.tree.latest())

    def replies(self) -> list[Reply]:
        replies = self.tree.replies.values()
        return [reply for reply in replies if reply.row["message"].get("model") != NO_MODEL]

    def left_out(self) -> int:
        """Replies with no `api-request` row. Inferring those would set guessed requests beside known ones."""
        return sum(str(reply.row.get("requestRef")) not in self.listed for reply in self.replies())

    def exchanges(self, name: str, lines: Collection[int] | None = None) -> Iterator[Exchange]:
        """With `lines`, only those whose replies stand there."""
        answers = {str(reply.row.get("requestRef")): reply for reply in self.replies()}
        for key, (line, row, conversation) in self.listed.items():
            with expecting(name, "the request", line):
                hashes, answer = self._hashes_of(row), answers.get(key)
                if lines is not None and not (answer and answer.line in lines):
                    continue
                self._bind(hashes, (answer and answer.asked) or conversation)
                exchange = self._exchange(line, row, hashes, answer)
            yield exchange

    def _hashes_of(self, row: Json) -> list[str]:
        base = row.get("base")
        hashes: list[str] = self._hashes.get(base, [])[: row["keep"]] + row["tail"]
        self._extensions[base] -= 1
        if not self._extensions[base]:
            self._hashes.pop(base, None)
        if self._extensions[row["id"]]:
            self._hashes[row["id"]] = hashes
        return hashes

    def _exchange(self, line: int, row: Json, hashes: list[str], answer: Reply | None) -> Exchange:
        if self.shapes and row["shapeHash"] not in self.shapes:
            raise ValueError("its system text and tools are not in the file")
        parts = {part: [*elements] for part, elements in self.shapes.get(row["shapeHash"], {}).items()}
        parts["messages"] = [self.by_hash[key] for key in hashes]
        fields = {key: value for key, value in row["params"].items() if key != "betas"}
        for marker in row.get("cacheControl", ()):
            if not marker["path"]:
                fields["cache_control"] = marker["value"]
            elif marker["path"][0] in parts:
                part, index, *path = marker["path"]
                parts[part][index] = parts[part][index].marked(marker["value"], path)
        body = body_of(fields, **{part: [each.raw for each in elements] for part, elements in parts.items()})
        headers = stated(**{"anthropic-beta": ",".join(row["params"].get("betas", ())) or None})
        request = post(Api.ANTHROPIC, body, headers=headers)
        if answer is None:
            return Exchange(seconds_of(row["timestamp"]), request, line=line)
        return Exchange(seconds_of(row["timestamp"]), request, 200, _usage_of(answer), answer.line)

    def _bind(self, hashes: list[str], conversation: Conversation) -> None:
        """Gives each new hash the message that the rows have at its place, counting from the end."""
        spelled = conversation.messages()
        for key in reversed(hashes):
            message = self.by_hash.get(key)
            if message is None:
                self.by_hash[key] = spelled.pop() if spelled else Message(_UNKNOWN_MESSAGE)
                continue
            role = message.value["role"]
            if spelled and role != "system" and spelled[-1].value["role"] == "system":
                spelled.pop()
            if spelled and spelled[-1].value["role"] == role:
                spelled.pop()


def _usage_of(reply: Reply) -> bytes | None:
    message = reply.row["message"]
    return usage_reply(Api.ANTHROPIC, message.get("usage"), message.get("id"))


def _marker(tree: Tree) -> Json:
    """One marker for the whole file, since a guess that varied would look like the client's doing."""
    usages = (reply.row["message"].get("usage") or {} for reply in tree.replies.values())
    hourly = any((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") for usage in usages)
    return {"type": "ephemeral", "ttl": "1h"} if hourly else {"type": "ephemeral"}


def _transcript_of(rows: Rows, usage: UsageRows | None = None) -> _Transcript:
    transcript = _Transcript(usage)
    held = list(rows)
    rows.records, rows.count = put_back(in_order_of_descent(held), iter(())), 0
    rows.give_to(transcript.take)
    return transcript


def _inferred(name: str, transcript: _Transcript) -> Iterator[Exchange]:
    with expecting(name, "a reply's usage"):
        marker = _marker(transcript.tree)
    for reply in transcript.replies():
        with expecting(name, "the reply", reply.line):
            if not reply.asked or not (messages := reply.asked.messages()):
                continue
            messages[-1] = messages[-1].marked(marker)
            message = reply.row["message"]
            request = request_for(Api.ANTHROPIC, message["model"], [each.raw for each in messages])
            t = reply.asked.last.t or seconds_of(reply.row["timestamp"])
            usage = _usage_of(reply)
        yield Exchange(t, request, 200, usage, reply.line)


def read(name: str, records: Rows) -> Contents:
    if records.by_usage and records.path and (billed := _skimmed(records.path, records)):
        return Contents(iter(()), billed=billed)
    transcript = _transcript_of(records, usage := UsageRows())
    billed = usage.billed(partial(transcript.exchanges, name))
    if not transcript.listed:
        inferred = _inferred(name, transcript)
        return Contents(
            inferred, exact_bytes=False, has_head=False, has_markers=False, notes=(_UNLISTED,), billed=billed
        )
    notes = [_LISTED]
    if left_out := transcript.left_out():
        notes.append(f"Replies whose requests it does not describe are not judged: {left_out}.")
    exchanges, has_head = transcript.exchanges(name), bool(transcript.shapes)
    return Contents(exchanges, exact_bytes=False, has_head=has_head, notes=tuple(notes), billed=billed)


def _skimmed(path: Path, records: Rows) -> Billed | None:
    """The rows themselves are read only if a request is asked for."""
    usage, damage = UsageRows(), Damage()
    usage.skim(path, damage)
    unread = Rows(records.name, records.records, records.damage)
    if billed := usage.billed(lambda lines: _transcript_of(unread).exchanges(records.name, lines)):
        records.damage = damage
    return billed
