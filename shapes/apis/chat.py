"""OpenAI Chat Completions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from distil.shapes.apis import openai, openrouter
from distil.shapes.apis.pieces import CREATED, Json, Mint, arguments_object, fragments_of, stated
from distil.shapes.apis.protocol import Features
from distil.shapes.apis.reading import document, joined, objects, read_arguments
from distil.shapes.reply import Call, Part, Text, Thinking, Verbatim
from distil.shapes.request import Marks, Result, Setup
from distil.shapes.script import Lifetime, Profile, ThinkingMode
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.apis import key_header
from distil.wire.jsonspans import dumps

FEATURES = Features(
    needs_markers=False,
    longest_lifetime=1_800,
    deferred_tools=False,
    server_tools=False,
    sealed_blocks=False,
    server_history=False,
    count_endpoint=None,
    compact_endpoint=None,
    ends_in_thinking=False,
    thinks_twice=True,
    index_stamps=True,
    threads=False,
)
CONTENT_FIELD = "content"
TEXT_BLOCK = {"type": "text"}
SYSTEM_ROLE = "system"
NULLABLE = ("tool_calls", "refusal")
CALL_ID_PREFIX, CALL_ID_DIGITS = "call_", 24

_EDITOR = openai.TextEditor(TEXT_BLOCK["type"])
_TEXTS = ("reasoning_content", "content", "refusal")
_SENT_WHOLE = ("annotations", "audio")
_DONE = b"[DONE]"


# Requests


def headers(setup: Setup) -> dict[str, str]:
    return key_header(Api.CHAT, setup.key)


def question(text: str, image: str = "") -> Json:
    if not image:
        return {"role": "user", "content": text}
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}
    return {"role": "user", "content": [picture, {"type": "text", "text": text}]}


def pdf_block(data: str) -> Json:
    return {"type": "file", "file": openai.pdf_file(data)}


def results(results: Sequence[Result], profile: Profile) -> list[Json]:
    items = [{"role": "tool", "tool_call_id": each.call.id, "content": each.text} for each in results]
    # A tool message cannot hold an image.
    return items + [question("The tool's image.", each.image) for each in results if each.image]


def fields(setup: Setup, marks: Marks, nonce: str, previous_response: str) -> Json:
    body: Json = {
        "model": setup.model.name,
        "max_completion_tokens": setup.max_tokens,
        "messages": [_EDITOR.instructions("system", setup, marks)],
        "tools": [tool.spelled(Api.CHAT) for tool in setup.tools],
    }
    follows_openrouter = openrouter.is_followed(setup)
    if not setup.model.reasons_on_chat:
        # GPT-5.6 reasons unless it is told not to.
        body |= {"reasoning_effort": "none"} if setup.model.breakpoints else {}
    elif setup.thinking is not ThinkingMode.OFF and not follows_openrouter:
        body["reasoning_effort"] = openai.effort(setup)
    if setup.streamed:
        body["stream_options"] = {"include_usage": True}
    if follows_openrouter:
        return body | openrouter.fields(setup, marks, body["tools"])
    return body | openai.settings(setup, marks, "30m")


def echo(item: Json, setup: Setup) -> Json:
    kept = ("role", "content", "tool_calls") + (("reasoning_content",) * (setup.profile is Profile.OPENCODE))
    return {field: item[field] for field in (*kept, openrouter.DETAILS, openrouter.BLOCKS) if field in item}


def without_thinking(item: Json) -> Json | None:
    return {
        field: value
        for field, value in item.items()
        if field not in ("reasoning_content", openrouter.DETAILS, openrouter.BLOCKS)
    }


flip, markable = _EDITOR.flip, _EDITOR.markable


def mark(item: Json, setup: Setup, nested: bool) -> Json:
    if openrouter.is_followed(setup):
        return openrouter.marked(item, setup.lifetime is Lifetime.LONG)
    return _EDITOR.mark(item, setup, nested)


# Writing replies


def render(parts: tuple[Part, ...], mint: Mint, model: str) -> Json:
    text = "".join(part.text for part in parts if isinstance(part, Text))
    thought = "".join(part.text for part in parts if isinstance(part, Thinking) and not part.redacted)
    calls = [_tool_call(part) for part in parts if isinstance(part, Call)]
    thinking: Json = {"reasoning_content": thought or None}
    if details := openrouter.details_of(parts, mint, model):
        thinking = {"reasoning": thought or None, openrouter.DETAILS: details}
    message = {
        "role": "assistant",
        "content": text or (None if calls else ""),
        **stated(**thinking, tool_calls=calls or None),
        "refusal": None,
    }
    for part in parts:
        if isinstance(part, Verbatim):
            said = [*(message.get("tool_calls") or ()), *(part.value.get("tool_calls") or ())]
            message |= part.value | stated(tool_calls=said or None)
    finish = "tool_calls" if message.get("tool_calls") else "stop"
    return {
        "id": f"chatcmpl-{mint.word(29)}",
        "object": "chat.completion",
        "created": CREATED,
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}],
        "usage": {},
    }


def _tool_call(call: Call) -> Json:
    function = {"name": call.name, "arguments": dumps(arguments_object(call)).decode()}
    return {"id": call.id, "type": "function", "function": function}


def stream(answer: Json, usage_asked: bool) -> Iterator[bytes]:
    head = {**answer, "object": "chat.completion.chunk", "choices": []}
    usage = head.pop("usage", None)
    # The deltas of several choices take turns.
    for step in filter(None, chain.from_iterable(zip_longest(*map(_steps, answer["choices"])))):
        yield sse.frame(dumps({**head, "choices": [step]}))
    if usage and usage_asked:
        yield sse.frame(dumps({**head, "usage": usage}))
    yield sse.frame(_DONE)


def stream_errors(answer: Json, message: str, position: int) -> list[bytes]:
    error = {"message": message, "type": "server_error", "param": None, "code": None}
    return [sse.frame(dumps({"error": error}))]


def _steps(choice: Json) -> list[Json]:
    index = choice.get("index", 0)
    steps = [{"index": index, "delta": delta, "finish_reason": None} for delta in _deltas(choice["message"])]
    steps[-1] |= stated(logprobs=choice.get("logprobs"))
    return [*steps, {"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}]


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if message.get("content") is None else ""}
    yield from openrouter.deltas_of(message.get(openrouter.DETAILS) or ())
    for field in _TEXTS:
        for piece in fragments_of(message.get(field) or ""):
            yield {field: piece}
    for index, call in enumerate(message.get("tool_calls") or ()):
        kind, field = _input_of(call)
        yield {"tool_calls": [{"index": index, **call, kind: {**call[kind], field: ""}}]}
        for piece in fragments_of(call[kind][field]):
            yield {"tool_calls": [{"index": index, kind: {field: piece}}]}
    if whole := {name: message[name] for name in _SENT_WHOLE if message.get(name)}:
        yield whole


def _input_of(call: Json) -> tuple[str, str]:
    return ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")


# Reading replies


read_plain = document


def read_stream(body: bytes) -> Json:
    head: Json = {}
    usage, steps = None, defaultdict[int, list[Json]](list)
    for _, data, _ in sse.parse(body):
        if not data:
            continue
        if data.startswith(_DONE):
            break
        chunk = document(data)
        head = head if head.get("id") else chunk
        usage = chunk.get("usage") or usage
        for choice in chunk.get("choices") or ():
            steps[choice.get("index") or 0].append(choice)
    choices = [_choice(index, steps[index]) for index in sorted({0, *steps})]
    return {**head, "object": "chat.completion", "choices": choices, "usage": usage}


def _choice(index: int, steps: list[Json]) -> Json:
    last = {name: step[name] for step in steps for name in ("finish_reason", "logprobs") if step.get(name)}
    if "finish_reason" not in last:
        raise ValueError("the stream ends before a finish_reason")
    return {"index": index, "message": _message([step.get("delta") or {} for step in steps]), **last}


def _message(deltas: list[Json]) -> Json:
    role = next(filter(None, (delta.get("role") for delta in deltas)), "assistant")
    message: Json = {"role": role, "content": None}
    for field in (*_TEXTS, "reasoning"):
        if fragments := [delta[field] for delta in deltas if delta.get(field) is not None]:
            message[field] = joined(fragments)
    if details := openrouter.joined_details(deltas):
        message[openrouter.DETAILS] = details
    if blocks := openrouter.joined_blocks(deltas):
        message[openrouter.BLOCKS] = blocks
    message |= {name: delta[name] for delta in deltas for name in _SENT_WHOLE if delta.get(name)}
    calls = defaultdict(list)
    for delta in deltas:
        for piece in delta.get("tool_calls") or ():
            calls[piece["index"]].append(piece)
    if calls:
        message["tool_calls"] = [_joined_call(pieces) for _, pieces in sorted(calls.items())]
    return message


def _joined_call(pieces: list[Json]) -> Json:
    call = {name: value for piece in pieces for name, value in piece.items() if value and name != "index"}
    kind, streamed = _input_of(call)
    insides = [piece.get(kind) or {} for piece in pieces]
    call[kind] = {field: joined([each.get(field) or "" for each in insides]) for field in ("name", streamed)}
    return call


def items_of(answer: Json) -> list[Json]:
    message = answer["choices"][0]["message"]
    rest = {
        name: message[name]
        for name in ("reasoning_content", openrouter.DETAILS, openrouter.BLOCKS, "refusal", "tool_calls")
        if message.get(name)
    }
    silence = None if "tool_calls" in rest else ""
    return [{"role": "assistant", "content": message.get("content") or silence, **rest}]


def calls_of(answer: Json) -> list[Call]:
    return [
        Call(call["id"], call["custom"]["name"], call["custom"]["input"])
        if call.get("type") == "custom"
        else Call(call["id"], call["function"]["name"], read_arguments(call["function"]["arguments"]))
        for call in objects(answer["choices"][0]["message"].get("tool_calls") or [], "tool_calls")
    ]
