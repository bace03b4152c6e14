"""Amazon Bedrock's Converse. Each block is an object with one key, which names its kind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

from distil.shapes.apis.anthropic import thinking_fields
from distil.shapes.apis.pieces import Json, Mint, arguments_object, fragments_of
from distil.shapes.apis.protocol import Features
from distil.shapes.apis.reading import document, joined, objects, read_arguments
from distil.shapes.reply import Call, Part, Text, Thinking, Verbatim
from distil.shapes.request import Marks, Result, Setup
from distil.shapes.script import Lifetime, Profile
from distil.wire import eventstream
from distil.wire.api import Api
from distil.wire.apis import key_header
from distil.wire.apis.converse import MARKER
from distil.wire.jsonspans import dumps

FEATURES = Features(
    needs_markers=True,
    longest_lifetime=3_600,
    deferred_tools=False,
    server_tools=False,
    sealed_blocks=False,
    server_history=False,
    count_endpoint=None,
    compact_endpoint=None,
    ends_in_thinking=False,
    thinks_twice=False,
    index_stamps=False,
    threads=False,
)
CONTENT_FIELD = "content"
TEXT_BLOCK: dict[str, str] = {}
SYSTEM_ROLE = "system"
NULLABLE = ("", "")
CALL_ID_PREFIX, CALL_ID_DIGITS = "tooluse_", 22

_THINKING = "reasoningContent"
_LONGEST_NAME = 64


# Requests


def headers(setup: Setup) -> dict[str, str]:
    """A Bedrock API key. A signed request could not pass through a proxy that changes it."""
    return key_header(Api.CONVERSE, setup.key)


def question(text: str, image: str = "") -> Json:
    return {"role": "user", "content": _content(text, image)}


def pdf_block(data: str) -> Json:
    # Bedrock wants the documents of a request to have different names.
    name = f"report {crc32(data.encode())}"
    return {"document": {"format": "pdf", "name": name, "source": {"bytes": data}}}


def results(results: Sequence[Result], profile: Profile) -> list[Json]:
    blocks = [
        {"toolUseId": each.call.id, "content": _content(each.text, each.image)}
        | ({"status": "error"} if each.failed else {})
        for each in results
    ]
    return [{"role": "user", "content": [{"toolResult": block} for block in blocks]}]


def fields(setup: Setup, marks: Marks, nonce: str, previous_response: str) -> Json:
    """Converse cannot forbid tools, and has no marker that the provider places."""
    marker = _marker(setup.lifetime is not Lifetime.SHORT)
    tools = [tool.spelled(Api.CONVERSE) for tool in setup.tools if len(tool.name) <= _LONGEST_NAME]
    body: Json = {
        "messages": [],
        "system": [{"text": setup.system}, *[marker] * (marks.system or marks.top_level)],
        "inferenceConfig": {"maxTokens": setup.max_tokens},
        "toolConfig": {"tools": [*tools, *[marker] * marks.tools]},
    }
    thinking = thinking_fields(setup)
    return body | ({"additionalModelRequestFields": thinking} if thinking else {})


def echo(item: Json, setup: Setup) -> Json:
    return item


def without_thinking(item: Json) -> Json | None:
    kept = [block for block in item["content"] if _THINKING not in block]
    return item | {"content": kept} if kept else None


def flip(item: Json) -> Json:
    return item


def markable(item: Json) -> bool:
    return bool(item["content"]) and _THINKING not in item["content"][-1]


def mark(item: Json, setup: Setup, nested: bool) -> Json:
    return item | {"content": [*item["content"], _marker(setup.lifetime is Lifetime.LONG)]}


def _content(text: str, image: str) -> list[Json]:
    return [{"text": text}, *([{"image": {"format": "png", "source": {"bytes": image}}}] if image else ())]


def _marker(long: bool) -> Json:
    return {MARKER: {"type": "default", "ttl": "1h"} if long else {"type": "default"}}


# Writing replies


def render(parts: tuple[Part, ...], mint: Mint, model: str) -> Json:
    content = [block for part in parts if (block := _block(part, mint))]
    return {
        "metrics": {"latencyMs": 1},
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use" if any("toolUse" in block for block in content) else "end_turn",
        "usage": {},
    }


def _block(part: Part, mint: Mint) -> Json | None:
    match part:
        case Verbatim(block):
            return block
        case Text(text):
            return {"text": text}
        case Thinking(redacted=True):
            return {_THINKING: {"redactedContent": mint.signature()}}
        case Thinking(text):
            return {_THINKING: {"reasoningText": {"text": text, "signature": mint.signature()}}}
        case Call():
            return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": arguments_object(part)}}
    return None


def stream(answer: Json, usage_asked: bool) -> Iterator[bytes]:
    yield _event("messageStart", role="assistant")
    for index, block in enumerate(answer["output"]["message"]["content"]):
        if call := block.get("toolUse"):
            start = {"toolUse": {name: value for name, value in call.items() if name != "input"}}
            yield _event("contentBlockStart", contentBlockIndex=index, start=start)
        for delta in _deltas(block):
            yield _event("contentBlockDelta", contentBlockIndex=index, delta=delta)
        yield _event("contentBlockStop", contentBlockIndex=index)
    yield _event("messageStop", stopReason=answer["stopReason"])
    yield _event("metadata", metrics=answer.get("metrics", {}), usage=answer.get("usage", {}))


def _event(name: str, /, **fields: object) -> bytes:
    """Bedrock pads each event with a field that clients must ignore."""
    return eventstream.frame(dumps({**fields, "p": "abcdefgh"}), name)


def _deltas(block: Json) -> list[Json]:
    match block:
        case {"text": text}:
            return [{"text": piece} for piece in fragments_of(text) or [""]]
        case {"toolUse": {"input": arguments}}:
            pieces = fragments_of(dumps(arguments).decode()) if arguments else [""]
            return [{"toolUse": {"input": piece}} for piece in pieces]
        case {"reasoningContent": {"reasoningText": thought}}:
            deltas = [{"text": piece} for piece in fragments_of(thought["text"]) or [""]]
            deltas += [{"signature": thought["signature"]}] if thought.get("signature") else []
            return [{_THINKING: delta} for delta in deltas]
    return [block] if _THINKING in block else []


def stream_errors(answer: Json, message: str, position: int) -> list[bytes]:
    return []


# Reading replies


read_plain = document


def read_stream(body: bytes) -> Json:
    answer: Json = {}
    starts: dict[int, Json] = {}
    deltas: defaultdict[int, list[Json]] = defaultdict(list)
    for name, data, _ in eventstream.parse(body):
        event = document(data or b"{}")
        if name == "contentBlockStart":
            starts[event["contentBlockIndex"]] = event["start"]
        elif name == "contentBlockDelta":
            deltas[event["contentBlockIndex"]].append(event["delta"])
        elif name in ("messageStop", "metadata"):
            answer |= {field: value for field, value in event.items() if field != "p"}
    if "stopReason" not in answer:
        raise ValueError("the stream ends before messageStop")
    content = [_joined_block(starts.get(index, {}), deltas[index]) for index in sorted({*starts, *deltas})]
    return {**answer, "output": {"message": {"role": "assistant", "content": content}}}


def _joined_block(start: Json, deltas: list[Json]) -> Json:
    def pieces(kind: str, among: list[Json] = deltas) -> list[Any]:
        return [delta[kind] for delta in among if kind in delta]

    if "toolUse" in start or pieces("toolUse"):
        arguments = read_arguments(joined(pieces("input", pieces("toolUse"))))
        if isinstance(arguments, str):
            raise ValueError("a tool's streamed input is not a JSON object")
        return {"toolUse": {**start["toolUse"], "input": arguments}}
    if "toolResult" in start:
        content = [part for parts in pieces("toolResult") for part in parts]
        return {"toolResult": {**start["toolResult"], "content": content}}
    if thoughts := pieces(_THINKING):
        if redacted := pieces("redactedContent", thoughts):
            return {_THINKING: {"redactedContent": "".join(redacted)}}
        signed = {"signature": signature} if (signature := "".join(pieces("signature", thoughts))) else {}
        return {_THINKING: {"reasoningText": {"text": joined(pieces("text", thoughts)), **signed}}}
    return start or {"text": joined(pieces("text"))}


def items_of(answer: Json) -> list[Json]:
    return [{"role": "assistant", "content": objects(answer["output"]["message"]["content"], "content")}]


def calls_of(answer: Json) -> list[Call]:
    calls = (block["toolUse"] for block in answer["output"]["message"]["content"] if "toolUse" in block)
    return [
        Call(call["toolUseId"], call["name"], call["input"])
        for call in calls
        if call.get("type") != "server_tool_use"
    ]
