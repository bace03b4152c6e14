"""Gemini generateContent.

Google's Python SDK leaves some nested names in snake_case, and writes bytes in URL-safe base64.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from distil.shapes.apis.pieces import Json, Mint, arguments_object, fragments_of, stated
from distil.shapes.apis.protocol import Features
from distil.shapes.apis.reading import document, joined, objects, parsed, without_error
from distil.shapes.reply import Call, Part, Sealed, ServerSearch, Text, Thinking, Verbatim
from distil.shapes.request import Marks, Result, Setup
from distil.shapes.script import Profile, ThinkingMode
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.apis import key_header
from distil.wire.jsonspans import dumps

FEATURES = Features(
    needs_markers=False,
    longest_lifetime=None,
    deferred_tools=False,
    server_tools=True,
    sealed_blocks=True,
    server_history=False,
    count_endpoint=None,
    compact_endpoint=None,
    ends_in_thinking=False,
    thinks_twice=False,
    index_stamps=True,
    threads=False,
)
CONTENT_FIELD = "parts"
TEXT_BLOCK: dict[str, str] = {}
SYSTEM_ROLE = "user"
NULLABLE = ("text", "thought")
CALL_ID_PREFIX, CALL_ID_DIGITS = "", 8

_URL_SAFE = str.maketrans("+/", "-_")
_SIGNATURE = "thoughtSignature"
_SERVER_TOOLS: list[Json] = [{"codeExecution": {}}, {"googleSearch": {}}]
_TEXT_FIELDS = {"text", "thought", _SIGNATURE}


# Requests


def headers(setup: Setup) -> dict[str, str]:
    return key_header(Api.GEMINI, setup.key)


def question(text: str, image: str = "") -> Json:
    images = [{"inlineData": _sdk_blob(image)}] if image else []
    return {"role": "user", "parts": [*images, {"text": text}]}


def pdf_block(data: str) -> Json:
    return {"inlineData": {"mimeType": "application/pdf", "data": data}}


def results(results: Sequence[Result], profile: Profile) -> list[Json]:
    parts = [{"functionResponse": _response(each, profile)} for each in results]
    return [{"role": "user", "parts": parts}]


def fields(setup: Setup, marks: Marks, nonce: str, previous_response: str) -> Json:
    declarations = [
        _named(
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema},
            setup,
        )
        for tool in setup.tools
    ]
    body: Json = {
        "contents": [],
        "systemInstruction": {"role": "user", "parts": [{"text": setup.system}]},
        "tools": [{"functionDeclarations": declarations}, *(_SERVER_TOOLS * setup.server_tool)],
        "generationConfig": {"maxOutputTokens": setup.max_tokens} | _thinking(setup),
    }
    if setup.server_tool:
        body["toolConfig"] = {"includeServerSideToolInvocations": True}
    if setup.tools_forbidden:
        body.setdefault("toolConfig", {})["functionCallingConfig"] = {"mode": "NONE"}
    return body


def echo(item: Json, setup: Setup) -> Json:
    if setup.profile is Profile.GEMINI_CLI:
        return without_thinking(item)
    return item | {"parts": [_sdk_signed(part) for part in item["parts"]]}


def without_thinking(item: Json) -> Json:
    """Signatures on calls stay: Gemini 3 refuses a call without one."""
    return item | {"parts": [part for part in item["parts"] if not part.get("thought")]}


def flip(item: Json) -> Json:
    return item


def markable(item: Json) -> bool:
    return False


def mark(item: Json, setup: Setup, nested: bool) -> Json:
    return item


def _named(fields: Json, setup: Setup) -> Json:
    if setup.profile is not Profile.SDK:
        return fields
    return {re.sub("(?=[A-Z])", "_", name).lower(): value for name, value in fields.items()}


def _sdk_signed(part: Json) -> Json:
    signature = part.get(_SIGNATURE)
    return part | {_SIGNATURE: signature.translate(_URL_SAFE)} if isinstance(signature, str) else part


def _sdk_blob(image: str) -> Json:
    return {"mime_type": "image/png", "data": image.translate(_URL_SAFE)}


def _result_image(image: str, profile: Profile) -> Json:
    if profile is Profile.SDK:
        return {"inline_data": _sdk_blob(image)}
    return {"inlineData": {"mimeType": "image/png", "data": image}}


def _response(result: Result, profile: Profile) -> Json:
    response: Json = {"id": result.call.id} if result.call.id else {}
    response |= {"name": result.call.name, "response": {"error" if result.failed else "output": result.text}}
    return response | ({"parts": [_result_image(result.image, profile)]} if result.image else {})


def _thinking(setup: Setup) -> Json:
    if setup.thinking is ThinkingMode.OFF:
        return {}
    depth: Json = {"thinkingLevel": "HIGH" if setup.more_effort else "LOW"}
    if setup.thinking is ThinkingMode.BUDGETED:
        depth = {"thinkingBudget": 4_000 if setup.more_effort else 2_000}
    return {"thinkingConfig": _named({"includeThoughts": True} | depth, setup)}


# Writing replies


def render(parts: tuple[Part, ...], mint: Mint, model: str) -> Json:
    response_id = mint.word(23)
    modern = not model.startswith(("gemini-1", "gemini-2"))
    spelled = _merged(piece for part in parts for piece in _parts(part, mint, modern)) or [{"text": ""}]
    calls = [part for part in spelled if "functionCall" in part]
    # From Gemini 3 on, a call is signed whether or not any thought is shown.
    always_signs = modern and any(isinstance(part, Call) for part in parts)
    if always_signs or any(isinstance(part, Thinking) for part in parts):
        (calls[0] if calls else spelled[-1]).setdefault(_SIGNATURE, mint.signature())
    return {
        "candidates": [{"content": {"parts": spelled, "role": "model"}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {},
        "modelVersion": model,
        "responseId": response_id,
    }


def _parts(part: Part, mint: Mint, modern: bool) -> list[Json]:
    match part:
        case Verbatim(value):
            return [dict(value)]
        case Text(text):
            return [{"text": text}]
        case Thinking(redacted=True) | Sealed("compaction"):
            return []
        case Thinking(text):
            return [{"text": text, "thought": True}]
        case Call(call_id, name):
            call = {"name": name, "args": arguments_object(part), **stated(id=call_id or None)}
            return [{"functionCall": call}]
        case ServerSearch(query) if modern:
            search = {"id": mint.word(8), "toolType": "GOOGLE_SEARCH_WEB"}
            return [
                {"toolCall": search | {"args": {"queries": [query]}}, _SIGNATURE: mint.signature()},
                {"toolResponse": search | {"response": {"results": query}}, _SIGNATURE: mint.signature()},
            ]
        case ServerSearch(query):
            return [
                {"executableCode": {"language": "PYTHON", "code": f"print(search({query!a}))\n"}},
                {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "Looking up information.\n"}},
            ]
        case Sealed(kind, text):
            return [{kind: {"content": text}, _SIGNATURE: mint.signature()}]


def _is_text(part: Json) -> bool:
    return "text" in part and part.keys() <= _TEXT_FIELDS


def _merged(parts: Iterable[Json]) -> list[Json]:
    """Nothing marks where a streamed text ends, so a run of one kind is one part, up to a signature."""
    runs: list[list[Json]] = []
    for part in parts:
        if _is_text(part) and not part["text"] and _SIGNATURE not in part:
            continue
        last = runs[-1][-1] if runs else {}
        same_kind = (
            _is_text(last) and _is_text(part) and bool(last.get("thought")) == bool(part.get("thought"))
        )
        if same_kind and _SIGNATURE not in last:
            runs[-1].append(part)
        else:
            runs.append([part])
    return [{**run[-1], "text": joined(part["text"] for part in run)} if run[1:] else run[0] for run in runs]


def stream(answer: Json, usage_asked: bool) -> Iterator[bytes]:
    pieces = [piece for part in _parts_of(answer) for piece in _fragments(part)]
    if not pieces:
        yield _frame(answer)
        return
    candidate, *others = answer["candidates"]
    early_usage = stated(promptTokenCount=(answer.get("usageMetadata") or {}).get("promptTokenCount"))
    for piece in pieces[:-1]:
        step = {"content": {"parts": [piece], "role": "model"}, "index": 0}
        yield _frame({**answer, "candidates": [step], "usageMetadata": early_usage})
    last = {**candidate, "content": {"parts": pieces[-1:], "role": "model"}}
    yield _frame({**answer, "candidates": [last, *others]})


def stream_errors(answer: Json, message: str, position: int) -> list[bytes]:
    return [_frame({"error": {"code": 503, "message": message, "status": "UNAVAILABLE"}})]


def _frame(chunk: Json) -> bytes:
    return b"data: %b\r\n\r\n" % dumps(chunk)


def _fragments(part: Json) -> list[Json]:
    if not _is_text(part) or len(part["text"]) < 2:
        return [part]
    *early, last = fragments_of(part["text"])
    return [*(stated(text=each, thought=part.get("thought")) for each in early), {**part, "text": last}]


# Reading replies


def read_stream(body: bytes) -> Json:
    # Google's SDK reads a last frame that has no blank line after it.
    return _combined([document(data) for _, data, _ in sse.parse(body + b"\n\n") if data])


def read_plain(body: bytes) -> Json:
    """Without `alt=sse` a stream is a JSON array of chunks."""
    value = parsed(body)
    return _combined([without_error(chunk) for chunk in (value if isinstance(value, list) else [value])])


def _combined(chunks: list[Json]) -> Json:
    answer: Json = {}
    candidate: Json = {}
    for chunk in chunks:
        answer.update(stated(**chunk))
        candidate.update(stated(**(chunk.get("candidates") or [{}])[0]))
    if not candidate.get("finishReason") and "promptFeedback" not in answer:
        raise ValueError("the reply ends before a finishReason")
    parts = _merged(part for chunk in chunks for part in _parts_of(chunk)) or [{"text": ""}]
    role = (candidate.get("content") or {}).get("role") or "model"
    first = {**candidate, "content": {"parts": parts, "role": role}}
    return {**answer, "candidates": [first, *(answer.get("candidates") or [])[1:]]}


def _parts_of(answer: Json) -> list[Json]:
    content = (answer.get("candidates") or [{}])[0].get("content") or {}
    return objects(content.get("parts") or [], "parts")


def items_of(answer: Json) -> list[Json]:
    return [{"role": "model", "parts": _parts_of(answer)}]


def calls_of(answer: Json) -> list[Call]:
    calls = [part["functionCall"] for part in _parts_of(answer) if part.get("functionCall")]
    return [Call(call.get("id") or "", call["name"], call.get("args") or {}) for call in calls]
