"""OpenAI Responses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from distil.shapes.apis import openai
from distil.shapes.apis.pieces import CREATED, Json, Mint
from distil.shapes.apis.protocol import CompactEndpoint, Features
from distil.shapes.apis.reading import ErrorReply, document, joined, objects, read_arguments, without_error
from distil.shapes.apis.responses_events import CALLS, events_of
from distil.shapes.reply import Call, Part, Sealed, ServerSearch, Text, Thinking, Verbatim
from distil.shapes.request import Marks, Result, Setup, Tool
from distil.shapes.script import Profile, ThinkingMode
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.apis import key_header
from distil.wire.jsonspans import dumps

FEATURES = Features(
    needs_markers=False,
    longest_lifetime=43_200,
    deferred_tools=False,
    server_tools=True,
    sealed_blocks=True,
    server_history=True,
    count_endpoint=None,
    compact_endpoint=CompactEndpoint("/v1/responses/compact", "output"),
    ends_in_thinking=False,
    thinks_twice=True,
    index_stamps=True,
    threads=False,
)
CONTENT_FIELD = "content"
TEXT_BLOCK = {"type": "input_text"}
SYSTEM_ROLE = "developer"
NULLABLE = ("call_id", "status")
CALL_ID_PREFIX, CALL_ID_DIGITS = "call_", 24

_EDITOR = openai.TextEditor(TEXT_BLOCK["type"])
_ITEM_EVENT = re.compile(rb"response\.(?:output_item\.done|\w+_call_\w+\.delta)")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


# Requests


def headers(setup: Setup) -> dict[str, str]:
    return key_header(Api.RESPONSES, setup.key)


def question(text: str, image: str = "") -> Json:
    return {"role": "user", "content": _parts(text, image)}


def pdf_block(data: str) -> Json:
    return {"type": "input_file", **openai.pdf_file(data)}


def results(results: Sequence[Result], profile: Profile) -> list[Json]:
    return [_output(each) for each in results]


def fields(setup: Setup, marks: Marks, nonce: str, previous_response: str) -> Json:
    tools = [_tool(tool) for tool in setup.tools]
    if setup.server_tool:
        tools.append({"type": "web_search"})
    body: Json = {"model": setup.model.name, "input": [], "store": setup.server_history}
    if setup.profile is Profile.CODEX and setup.model.breakpoints:
        body["input"].append({"type": "additional_tools", "role": "developer", "tools": tools})
    else:
        body["tools"] = tools
    if setup.profile is Profile.SDK:
        body["instructions"] = setup.system
    else:
        body["input"].append(_EDITOR.instructions("developer", setup, marks))
    if setup.thinking is not ThinkingMode.OFF:
        body |= {"reasoning": {"effort": openai.effort(setup)}, "include": ["reasoning.encrypted_content"]}
    if setup.server_compaction:
        body["context_management"] = [{"type": "compaction", "compact_threshold": 200_000}]
    body |= {"max_output_tokens": setup.max_tokens} | openai.settings(setup, marks, "12h")
    if previous_response:
        body |= {"previous_response_id": previous_response, "input": []}
    return body


def without_thinking(item: Json) -> Json | None:
    if item.get("type") == "reasoning":
        return None
    if "encrypted_content" in item:
        return item
    # An item sent with its id requires the reasoning that came before it.
    return {field: value for field, value in item.items() if field != "id"}


flip, markable, mark = _EDITOR.flip, _EDITOR.markable, _EDITOR.mark


def echo(item: Json, setup: Setup) -> Json:
    return item


def _tool(tool: Tool) -> Json:
    if tool.schema is None:
        return {"type": "custom", "name": tool.name, "description": tool.description}
    return tool.spelled(Api.RESPONSES) | {"strict": False}


def _parts(text: str, image: str) -> str | list[Json]:
    if not image:
        return text
    picture = {"type": "input_image", "image_url": f"data:image/png;base64,{image}", "detail": "auto"}
    return [picture, {"type": "input_text", "text": text}]


def _output(result: Result) -> Json:
    kind, output = "function_call_output", _parts(result.text, result.image)
    if isinstance(result.call.arguments, str):
        kind = "custom_tool_call_output"
    if result.call.name == "exec" and not result.image:
        # Codex's code mode: a header, then the command's result as one line of JSON.
        printed = dumps({"exit_code": int(result.failed), "output": result.text}).decode()
        header = "Script completed\nWall time 0.2 seconds\nOutput:\n"
        output = [{"type": "input_text", "text": text} for text in (header, printed)]
    return {"type": kind, "call_id": result.call.id, "output": output}


# Writing replies


def render(parts: tuple[Part, ...], mint: Mint, model: str) -> Json:
    phase = "commentary" if any(isinstance(part, Call) for part in parts) else "final_answer"
    return {
        "id": mint.item_id("resp"),
        "object": "response",
        "created_at": CREATED,
        "status": "completed",
        "error": None,
        "model": model,
        "output": [_item(part, mint, phase) for part in parts],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {},
    }


def _item(part: Part, mint: Mint, phase: str) -> Json:
    def finished(prefix: str, kind: str, **fields: object) -> Json:
        return {"id": mint.item_id(prefix), "type": kind, "status": "completed", **fields}

    def sealed(prefix: str, kind: str, **fields: object) -> Json:
        return {"id": mint.item_id(prefix), "type": kind, "encrypted_content": mint.ciphertext(), **fields}

    match part:
        case Verbatim(item):
            return {"id": mint.item_id("item"), **item}
        case Text(text, cites):
            source = {"type": "url_citation", "url": "https://example.com/", "title": cites}
            notes = [source | {"start_index": 0, "end_index": len(text)}] if cites else []
            content = [{"type": "output_text", "annotations": notes, "text": text}]
            return finished("msg", "message", content=content, role="assistant", phase=phase)
        case Thinking(text, redacted):
            summary = [{"type": "summary_text", "text": text}] if text and not redacted else []
            return sealed("rs", "reasoning", summary=summary)
        case Call(call_id, name, str(text)):
            return finished("ctc", "custom_tool_call", call_id=call_id, input=text, name=name)
        case Call(call_id, name, arguments):
            return finished(
                "fc", "function_call", arguments=dumps(arguments).decode(), call_id=call_id, name=name
            )
        case ServerSearch(query):
            return finished("ws", "web_search_call", action={"type": "search", "query": query})
        case Sealed("compaction"):
            return sealed("cmp", "compaction")
        case Sealed(kind, text):
            # In `output`, it tempts a compressor that knows tool results by their fields.
            return sealed("item", kind, output=text)


def stream(answer: Json, usage_asked: bool) -> Iterator[bytes]:
    for number, (name, fields) in enumerate(events_of(answer)):
        kind = f"response.{name}"
        yield sse.frame(dumps({"type": kind, "sequence_number": number, **fields}), kind)


def stream_errors(answer: Json, message: str, position: int) -> list[bytes]:
    error = {"code": "server_error", "message": message}
    failed: Json = {"response": answer | {"status": "failed", "error": error, "output": [], "usage": None}}
    return [
        sse.frame(dumps({"type": kind, "sequence_number": position, **fields}), kind)
        for kind, fields in (("error", error | {"param": None}), ("response.failed", failed))
    ]


# Reading replies


read_plain = document


def read_stream(body: bytes) -> Json:
    done: list[Json] = []
    deltas: defaultdict[str, list[str]] = defaultdict(list)
    for name, data, _ in sse.parse(body):
        if not data or data.startswith(b"[DONE]"):
            continue
        event = document(data)
        kind = event.get("type") or name or ""
        if kind.endswith(".delta"):
            deltas[kind].append(event["delta"])
        elif kind == "response.output_item.done":
            done.append(event["item"])
        elif kind in _ENDINGS:
            answer = without_error(event["response"])
            if kind == "response.failed":
                raise ErrorReply("the stream ends in response.failed")
            answer["output"] = answer.get("output") or done
            _check_text(answer["output"], deltas["response.output_text.delta"])
            return answer
    raise ValueError("the stream ends before response.completed")


def finished_items(body: bytes) -> list[Json]:
    """The items as a stream announced them one by one. Codex keeps these, and not the last event's.

    Raises ValueError where a call's deltas, which other clients keep, do not add up to its arguments.
    """
    events = [document(data) for _, data, _ in sse.parse(body) if data and _ITEM_EVENT.search(data)]
    done = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    items = objects(done, "output")
    for kind, (field, name) in CALLS.items():
        deltas = [
            str(event.get("delta")) for event in events if event.get("type") == f"response.{name}.delta"
        ]
        whole = "".join(str(item.get(field)) for item in items if item.get("type") == kind)
        if deltas and joined(deltas) != whole:
            raise ValueError("a call's deltas do not add up to its arguments")
    return items


def _check_text(output: list[Json], deltas: list[str]) -> None:
    """The SDK keeps the last event's text, but the deltas are what its user was shown."""
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    if deltas and joined(deltas) != "".join(part.get("text", "") for part in parts):
        raise ValueError("the stream's text deltas do not add up to its final text")


def items_of(answer: Json) -> list[Json]:
    return objects(answer["output"], "output")


def calls_of(answer: Json) -> list[Call]:
    return [
        Call(
            item["call_id"],
            item["name"],
            item["input"] if "input" in item else read_arguments(item["arguments"]),
        )
        for item in answer["output"]
        if item["type"] in CALLS
    ]
