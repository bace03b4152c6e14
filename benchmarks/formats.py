"""The same plain conversations as a file of each format that `distil audit` reads.

A log repeats the history in every request, so it grows by conversations. A transcript holds one conversation,
so it grows by turns.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from distil.contract.recordings.recording import Format
from distil.shapes.payload import Payload
from distil.strategies import corpus

Json = dict[str, Any]

_CLAUDE, _URL = "claude-sonnet-4-6", "https://api.example.test/v1/messages"
_ANSWER = "Noted."
_TURNS_IN_A_LOG = 10
_CHARACTERS, _TOKENS = 400, 150
"""Of each question."""
_START = 1_800_000_000


@dataclass(frozen=True)
class Call:
    """One request: the newest of `questions`, after the others and their answers."""

    number: int
    questions: Sequence[str]

    @property
    def id(self) -> str:
        return f"msg_{self.number}"

    @property
    def time(self) -> int:
        return _START + self.number

    @property
    def date(self) -> str:
        return datetime.fromtimestamp(self.time, UTC).isoformat()

    @property
    def read(self) -> int:
        """The tokens that came from the cache, which are all but the newest question's."""
        return _TOKENS * (len(self.questions) - 1)

    @property
    def messages(self) -> list[Json]:
        pairs = ((("user", question), ("assistant", _ANSWER)) for question in self.questions)
        return [{"role": role, "content": text} for pair in pairs for role, text in pair][:-1]

    @property
    def body(self) -> Json:
        marker = {"type": "ephemeral"}
        return {"model": _CLAUDE, "max_tokens": 99, "cache_control": marker, "messages": self.messages}

    @property
    def cache_counts(self) -> Json:
        return {"cache_creation_input_tokens": _TOKENS, "cache_read_input_tokens": self.read}

    @property
    def reply(self) -> Json:
        usage = {"input_tokens": 0, "output_tokens": 2, **self.cache_counts}
        content = [{"type": "text", "text": _ANSWER}]
        return {"id": self.id, "role": "assistant", "model": _CLAUDE, "content": content, "usage": usage}


def write(kind: Format, requests: int, seed: int, folder: Path) -> Path:
    turns = requests if kind in _TRANSCRIPTS else _TURNS_IN_A_LOG
    questions = [corpus.render(Payload(size=_CHARACTERS, seed=seed + at), str(at)) for at in range(requests)]
    calls = (Call(at, questions[at - at % turns : at + 1]) for at in range(requests))
    rows = [row for call in calls for row in _ROWS[kind](call)]
    path = folder / f"{kind.name.lower()}-{requests}"
    if kind is Format.CASSETTE:
        path.write_text(yaml.safe_dump({"interactions": rows}))
    else:
        rows = [{"log": {"entries": rows}}] if kind is Format.HAR else rows
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _exchange_log(call: Call) -> Iterator[Json]:
    yield {"t": call.time, "path": _URL, "body": call.body, "response": call.reply}


def _har(call: Call) -> Iterator[Json]:
    request = {"method": "POST", "url": _URL, "headers": [], "postData": {"text": json.dumps(call.body)}}
    response = {"status": 200, "headers": [], "content": {"text": json.dumps(call.reply)}}
    yield {"startedDateTime": call.date, "request": request, "response": response}


def _cassette(call: Call) -> Iterator[Json]:
    request = {"method": "POST", "uri": _URL, "headers": {}, "body": json.dumps(call.body)}
    response = {"status": {"code": 200}, "headers": {}, "body": {"string": json.dumps(call.reply)}}
    yield {"request": request, "response": response}


def _otlp(call: Call) -> Iterator[Json]:
    messages = [
        {"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in call.messages
    ]
    values = {
        "operation.name": {"stringValue": "chat"},
        "request.model": {"stringValue": _CLAUDE},
        "input.messages": {"stringValue": json.dumps(messages)},
        "usage.input_tokens": {"intValue": call.read + _TOKENS},
        "usage.cache_read.input_tokens": {"intValue": call.read},
    }
    attributes = [{"key": f"gen_ai.{name}", "value": value} for name, value in values.items()]
    span = {"traceId": "a", "spanId": call.id, "startTimeUnixNano": str(call.time * 10**9)}
    yield {"resourceSpans": [{"scopeSpans": [{"spans": [span | {"attributes": attributes}]}]}]}


def _langfuse(call: Call) -> Iterator[Json]:
    row = {"id": call.id, "traceId": "a", "type": "GENERATION", "startTime": call.date, "model": _CLAUDE}
    yield row | {"input": call.messages, "usageDetails": {"input": 0, **call.cache_counts}}


def _litellm(call: Call) -> Iterator[Json]:
    response = {"id": call.id, "usage": {"prompt_tokens": call.read + _TOKENS, **call.cache_counts}}
    row = {"call_type": "acompletion", "status": "success", "startTime": call.time, "model": _CLAUDE}
    yield row | {"messages": call.messages, "response": response, "model_parameters": {}}


def _bedrock(call: Call) -> Iterator[Json]:
    row = {"schemaType": "ModelInvocationLog", "timestamp": call.date, "requestId": call.id}
    row |= {"operation": "InvokeModel", "modelId": f"us.anthropic.{_CLAUDE}"}
    yield row | {"input": {"inputBodyJson": call.body}, "output": {"outputBodyJson": call.reply}}


def _claude_trace(call: Call) -> Iterator[Json]:
    request = {"timestamp": call.time, "method": "POST", "url": _URL, "headers": {}, "body": call.body}
    yield {"request": request, "response": {"status_code": 200, "body": call.reply}, "logged_at": call.date}


def _batch(call: Call) -> Iterator[Json]:
    yield {"custom_id": call.id, "params": call.body}
    yield {"custom_id": call.id, "result": {"message": call.reply}}


def _claude_code(call: Call) -> Iterator[Json]:
    parent = f"assistant-{call.number - 1}" if call.number else None
    for message in {"role": "user", "content": call.questions[-1]}, call.reply:
        role = message["role"]
        row = {"type": role, "uuid": f"{role}-{call.number}", "parentUuid": parent, "timestamp": call.date}
        yield row | {"message": message}
        parent = row["uuid"]


def _codex(call: Call) -> Iterator[Json]:
    def row(kind: str, **payload: object) -> Json:
        return {"timestamp": call.date, "type": kind, "payload": payload}

    if not call.number:
        yield row("session_meta", id="thread", base_instructions={"text": "Be brief."})
    yield row("turn_context", model="gpt-5.5")
    yield row("response_item", type="message", role="user", content=call.questions[-1])
    yield row("response_item", type="message", role="assistant", content=_ANSWER)
    usage = {"input_tokens": call.read + _TOKENS, "cached_input_tokens": call.read}
    yield row("token_usage_record", usage=usage)


def _gemini_cli(call: Call) -> Iterator[Json]:
    if not call.number:
        yield {"sessionId": "s", "projectHash": "p"}
    yield {"id": str(call.number), "timestamp": call.date, "type": "user", "content": call.questions[-1]}
    row = {"id": call.id, "timestamp": call.date, "type": "gemini", "model": "gemini-3-pro"}
    yield row | {"content": _ANSWER, "tokens": {"input": call.read + _TOKENS, "cached": call.read}}


def _opencode(call: Call) -> Iterator[Json]:
    tokens = {"input": 0, "output": 2, "cache": {"read": call.read, "write": _TOKENS}}
    for later, (role, text) in enumerate((("user", call.questions[-1]), ("assistant", _ANSWER))):
        name, time = f"{call.number:06}-{later}", 1000 * call.time + later
        row = {"id": name, "session_id": "s", "time_created": time}
        data = {"role": role, "time": {"created": time}, "providerID": "anthropic", "modelID": _CLAUDE}
        yield row | {"table": "message", "data": data | {"tokens": tokens}}
        for at, part in enumerate([{"type": "step-start"}] * later + [{"type": "text", "text": text}]):
            yield row | {"table": "part", "id": f"{name}-{at}", "message_id": name, "data": part}


_Rows = Mapping[Format, Callable[[Call], Iterator[Json]]]
_TRANSCRIPTS: _Rows = {
    Format.CLAUDE_CODE: _claude_code,
    Format.CODEX: _codex,
    Format.GEMINI_CLI: _gemini_cli,
    Format.OPENCODE: _opencode,
}
_ROWS: _Rows = {
    Format.EXCHANGE_LOG: _exchange_log,
    Format.BODIES: lambda call: iter([call.body]),
    Format.HAR: _har,
    Format.CASSETTE: _cassette,
    Format.OTLP: _otlp,
    Format.LANGFUSE: _langfuse,
    Format.LITELLM: _litellm,
    Format.BEDROCK: _bedrock,
    Format.CLAUDE_TRACE: _claude_trace,
    Format.BATCH: _batch,
    **_TRANSCRIPTS,
}
