"""Claude Code transcripts, a subagent's included.

An `api-request` row lists its messages by hash. Each hash is given one message, once and for good, so two
rebuilt requests can differ only where their hashes do. Older transcripts have the conversation alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from distil.contract.recordings.claude_code_rows import Prompt, Tree, Turn
from distil.contract.recordings.messages import Message
from distil.contract.recordings.rebuild import Json, body_of, ending_in, feed, known, post, usage_reply
from distil.contract.recordings.recording import Contents, expecting
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.exchange import Exchange, seconds_of
from distil.wire.exchange_log import Record

_UNKNOWN_MESSAGE = {"role": "user", "content": "[not in the transcript]"}
_LISTED = "Side requests, such as those for titles, are not in it."
_UNLISTED = (
    "Requests are inferred from the conversation, so parameters, side requests and what the client "
    "changed before sending cannot be judged."
)


def recognises(row: dict[str, Any]) -> bool:
    return "type" in row and ("parentUuid" in row or str(row["type"]).startswith("api-request"))


@dataclass(frozen=True, slots=True)
class _Listed:
    line: int
    row: Json
    prompt: Prompt


class _Transcript:
    def __init__(self) -> None:
        self.tree = Tree()
        self.listed: dict[str, _Listed] = {}
        self.shapes: dict[str, dict[str, list[Message]]] = {}
        self.by_hash: dict[str, Message] = {}
        self._hashes: dict[str, list[str]] = {}

    def take(self, line: int, row: Json) -> None:
        match row.get("type"):
            case "api-request":
                self.listed.setdefault(row["id"], _Listed(line, row, self.tree.latest()))
            case "api-request-blob":
                self.by_hash.setdefault(row["hash"], Message(row["message"]))
            case "api-request-shape":
                self.shapes[row["shapeHash"]] = {
                    part: [Message(element) for element in row["shape"][part]]
                    for part in ("system", "tools")
                    if row["shape"].get(part)
                }
            case _ if "uuid" in row:
                self.tree.add(line, row)

    def exchanges(self, name: str) -> Iterator[Exchange]:
        calls: list[tuple[int, _Listed | None, Turn | None]] = []
        answers: dict[str, Turn] = {}
        for turn in self.tree.turns.values():
            if (asked := str(turn.row.get("requestRef"))) in self.listed:
                answers[asked] = turn
            elif not self.listed and turn.row["message"].get("model") != "<synthetic>":
                calls.append((turn.line, None, turn))
        calls += [(listed.line, listed, answers.get(key)) for key, listed in self.listed.items()]
        marker = _lifetime(self.tree)
        for line, listed, answer in calls:
            with expecting(name, "the request", line):
                exchange = self._listed(listed, answer) if listed else answer and _inferred(answer, marker)
            if exchange:
                yield exchange

    def _listed(self, listed: _Listed, answer: Turn | None) -> Exchange:
        row = listed.row
        if row["keep"] and row["base"] not in self._hashes:
            raise ValueError("it extends a request that is not in the file")
        hashes = self._hashes[row["id"]] = (
            self._hashes.get(row.get("base", ""), [])[: row["keep"]] + row["tail"]
        )
        self._bind(hashes, (answer and answer.asked) or listed.prompt)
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
        headers = known(**{"anthropic-beta": ",".join(row["params"].get("betas", ())) or None})
        request = post(Api.ANTHROPIC, body, headers=headers)
        reply = usage_reply(Api.ANTHROPIC, answer.row["message"].get("usage")) if answer else None
        return Exchange(seconds_of(row["timestamp"]), request, 200 if answer else None, reply, listed.line)

    def _bind(self, hashes: list[str], prompt: Prompt) -> None:
        """Gives each new hash the message that the rows have at its place, counting from the end."""
        spelled = prompt.messages()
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


def _lifetime(tree: Tree) -> Json:
    """One marker for the whole file, since a guess that varied would look like the client's doing."""
    hourly = any(
        b'"ephemeral_1h_input_tokens":0' not in usage and b"ephemeral_1h" in usage
        for usage in (jsonspans.dumps(turn.row["message"].get("usage")) for turn in tree.turns.values())
    )
    return {"type": "ephemeral", "ttl": "1h"} if hourly else {"type": "ephemeral"}


def _inferred(turn: Turn, marker: Json) -> Exchange | None:
    messages = turn.asked.messages() if turn.asked else []
    if not messages or not turn.asked:
        return None
    messages[-1] = messages[-1].marked(marker)
    reply = turn.row["message"]
    body = body_of({"model": reply["model"]}, messages=[message.raw for message in messages])
    t = turn.asked.last.t or seconds_of(turn.row["timestamp"])
    return Exchange(
        t, post(Api.ANTHROPIC, body), 200, usage_reply(Api.ANTHROPIC, reply.get("usage")), turn.line
    )


def read(name: str, records: Iterator[Record]) -> Contents:
    transcript = _Transcript()
    cut = feed(name, records, transcript.take)
    listed = bool(transcript.listed)
    return Contents(
        ending_in(cut, transcript.exchanges(name)),
        exact_bytes=False,
        has_head=listed and bool(transcript.shapes),
        has_markers=listed,
        notes=(_LISTED if listed else _UNLISTED,),
    )
