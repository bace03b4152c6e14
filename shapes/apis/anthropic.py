"""Anthropic Messages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from distil.shapes.apis.pieces import Json, Mint, arguments_object, as_blocks, flipped, fragments_of, stated
from distil.shapes.apis.protocol import CountEndpoint, Features
from distil.shapes.apis.reading import document, joined, objects, read_arguments
from distil.shapes.reply import Call, Part, Sealed, ServerSearch, Text, Thinking, Verbatim
from distil.shapes.request import Marks, Result, Setup
from distil.shapes.script import Lifetime, Profile, ThinkingMode
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.apis import key_header
from distil.wire.jsonspans import dumps

_COUNTED = ("model", "system", "tools", "messages", "thinking")
FEATURES = Features(
    needs_markers=True,
    longest_lifetime=3_600,
    deferred_tools=True,
    server_tools=True,
    sealed_blocks=True,
    server_history=False,
    count_endpoint=CountEndpoint("/v1/messages/count_tokens", _COUNTED),
    compact_endpoint=None,
    ends_in_thinking=True,
    thinks_twice=True,
    index_stamps=True,
    threads=True,
)
CONTENT_FIELD = "content"
TEXT_BLOCK = {"type": "text"}
SYSTEM_ROLE = "system"
NULLABLE = ("text", "citations")
CALL_ID_PREFIX, CALL_ID_DIGITS = "toolu_01", 22

_MARKABLE = {"text", "image", "document", "tool_use", "tool_result"}
_THINKING = {"thinking", "redacted_thinking"}
_BETAS = {
    Profile.CLAUDE_CODE: (
        "claude-code-20250219",
        "interleaved-thinking-2025-05-14",
        "context-management-2025-06-27",
        "advanced-tool-use-2025-11-20",
        "prompt-caching-scope-2026-01-05",
    ),
    Profile.OPENCODE: ("structured-outputs-2025-11-13", "fine-grained-tool-streaming-2025-05-14"),
}
_TAKE_INPUT = ("tool_use", "server_tool_use", "mcp_tool_use")
# What a stream tells only in `message_delta`.
_LATE = ("stop_reason", "stop_sequence", "stop_details", "container")
_LATE_USAGE = ("server_tool_use", "iterations", "output_tokens_details")


# Requests


def question(text: str, image: str = "") -> Json:
    return {"role": "user", "content": _content(text, image)}


def pdf_block(data: str) -> Json:
    return _media("document", "application/pdf", data)


def results(results: Sequence[Result], profile: Profile) -> list[Json]:
    blocks = [
        {"type": "tool_result", "tool_use_id": each.call.id, "content": _output(each)}
        | ({"is_error": True} if each.failed else {})
        for each in results
    ]
    # Claude Code lists results as they complete, not as they were called.
    return [{"role": "user", "content": blocks[::-1] if profile is Profile.CLAUDE_CODE else blocks}]


def headers(setup: Setup) -> dict[str, str]:
    headers = key_header(Api.ANTHROPIC, setup.key) | {"anthropic-version": "2023-06-01"}
    if setup.profile is Profile.SDK:
        headers = {"authorization": f"Bearer {setup.key}", "anthropic-version": "2026-10-21"}
    betas = _BETAS.get(setup.profile, ()) + (("compact-2026-01-12",) if setup.server_compaction else ())
    betas += ("message-threads-2026-08-12",) * setup.starts_threads
    if betas and setup.lifetime is not Lifetime.SHORT:
        betas += ("extended-cache-ttl-2025-04-11",)
    return headers | ({"anthropic-beta": ",".join(betas)} if betas else {})


def fields(setup: Setup, marks: Marks, nonce: str, previous_response: str) -> Json:
    head_marker = {"cache_control": _marker(setup.lifetime is not Lifetime.SHORT)}
    tools = [
        tool.spelled(Api.ANTHROPIC) | stated(defer_loading=tool.deferred or None) for tool in setup.tools
    ]
    if setup.server_tool:
        tools.insert(0, {"type": "web_search_20250305", "name": "web_search"})
    if marks.tools:
        next(tool for tool in reversed(tools) if "defer_loading" not in tool).update(head_marker)
    system: str | list[Json] = setup.system
    if marks.system:
        # Claude Code marks a short opening block as well.
        split = setup.profile is Profile.CLAUDE_CODE and not marks.tools
        texts = filter(None, setup.system.split("\n", split))
        system = [{"type": "text", "text": text} | head_marker for text in texts]
    body: Json = {"model": setup.model.name, "max_tokens": setup.max_tokens, "messages": []}
    body |= {"system": system, "tools": tools} | thinking_fields(setup)
    if setup.profile is Profile.CLAUDE_CODE:
        billing = f"x-anthropic-billing-header: cc_version=2.1.358.{nonce}; cc_entrypoint=sdk-cli;"
        body["system"] = [{"type": "text", "text": billing}, *as_blocks(system, "text")]
        body["metadata"] = {"user_id": f'{{"session_id":"{setup.session}"}}'}
        if setup.thinking is not ThinkingMode.OFF:
            body["context_management"] = {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}
    if setup.server_compaction:
        body["context_management"] = {"edits": [{"type": "compact_20260112"}]}
    if setup.starts_threads:
        body["thread"] = {"type": "create"}
    if setup.tools_forbidden:
        body["tool_choice"] = {"type": "none"}
    if marks.top_level:
        body["cache_control"] = _marker(setup.lifetime is Lifetime.LONG)
    return body | ({"stream": True} if setup.streamed else {})


def echo(item: Json, setup: Setup) -> Json:
    return item


def without_thinking(item: Json) -> Json | None:
    if isinstance(item["content"], str):
        return item
    kept = [block for block in item["content"] if block["type"] not in _THINKING]
    return item | {"content": kept} if kept else None


def flip(item: Json) -> Json:
    content = flipped(item["content"], "text")
    if isinstance(content, list):
        content = [_flip_result(block) if block.get("type") == "tool_result" else block for block in content]
    return item | {"content": content}


def markable(item: Json) -> bool:
    blocks = as_blocks(item["content"], "text")
    return bool(blocks) and blocks[-1].get("type") in _MARKABLE


def mark(item: Json, setup: Setup, nested: bool) -> Json:
    marker = {"cache_control": _marker(setup.lifetime is Lifetime.LONG)}
    *rest, last = as_blocks(item["content"], "text")
    if nested and last["type"] == "tool_result" and last.get("content"):
        *outer, inner = as_blocks(last["content"], "text")
        return item | {"content": [*rest, last | {"content": [*outer, inner | marker]}]}
    return item | {"content": [*rest, last | marker]}


def _media(kind: str, media_type: str, data: str) -> Json:
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def _content(text: str, image: str) -> str | list[Json]:
    return [{"type": "text", "text": text}, _media("image", "image/png", image)] if image else text


def _output(result: Result) -> str | list[Json]:
    if result.loads:
        return [{"type": "tool_reference", "tool_name": result.loads}]
    return _content(result.text, result.image)


def _flip_result(block: Json) -> Json:
    return block | {"content": flipped(block["content"], "text")} if "content" in block else block


def _marker(long: bool) -> Json:
    return {"type": "ephemeral", "ttl": "1h"} if long else {"type": "ephemeral"}


def thinking_fields(setup: Setup) -> Json:
    if setup.thinking is ThinkingMode.BUDGETED:
        return {"thinking": {"type": "enabled", "budget_tokens": 4_000 if setup.more_effort else 2_000}}
    if setup.thinking is ThinkingMode.ADAPTIVE:
        effort = "medium" if setup.more_effort else "low"
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    return {}


# Writing replies


def render(parts: tuple[Part, ...], mint: Mint, model: str) -> Json:
    content = [block for part in parts for block in _blocks(part, mint)]
    return {
        "model": model,
        "id": f"msg_01{mint.word(22)}",
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": _stop_reason([block["type"] for block in content]),
        "stop_sequence": None,
        "usage": {},
    }


def _stop_reason(kinds: list[str]) -> str:
    if "tool_use" in kinds:
        return "tool_use"
    return "max_tokens" if kinds[-1:] == ["thinking"] else "end_turn"


def _blocks(part: Part, mint: Mint) -> list[Json]:
    match part:
        case Verbatim(block):
            return [block]
        case Text(text, ""):
            return [{"type": "text", "text": text}]
        case Text(text, cites):
            source = {"url": "https://example.com/", "title": cites, "encrypted_index": mint.signature()}
            citation = {"type": "web_search_result_location", "cited_text": cites, **source}
            return [{"type": "text", "text": text, "citations": [citation]}]
        case Thinking(redacted=True):
            return [{"type": "redacted_thinking", "data": mint.signature()}]
        case Thinking(text):
            return [{"type": "thinking", "thinking": text, "signature": mint.signature()}]
        case Call():
            return [{"type": "tool_use", "id": part.id, "name": part.name, "input": arguments_object(part)}]
        case ServerSearch(query):
            return _search(query, mint)
        case Sealed(kind, text):
            # Only the beta compact-2026-09-04 signs a compaction, and scripts use compact-2026-01-12.
            seal = "encrypted_content" if kind == "compaction" else "signature"
            return [{"type": kind, "content": text, seal: mint.signature()}]


def _search(query: str, mint: Mint) -> list[Json]:
    call_id = f"srvtoolu_01{mint.word(22)}"
    hit = {
        "type": "web_search_result",
        "title": query,
        "url": f"https://example.com/{mint.word(8)}",
        "encrypted_content": mint.signature(),
        "page_age": None,
    }
    return [
        {"type": "server_tool_use", "id": call_id, "name": "web_search", "input": {"query": query}},
        {"type": "web_search_tool_result", "tool_use_id": call_id, "content": [hit]},
    ]


def stream(answer: Json, usage_asked: bool) -> Iterator[bytes]:
    usage = answer.get("usage") or {}
    so_far = {name: value for name, value in usage.items() if name not in _LATE_USAGE}
    so_far |= {"output_tokens": 1} if usage.get("output_tokens") else {}
    opening = {name: value for name, value in answer.items() if name not in (*_LATE, "context_management")}
    opening |= {"content": [], "stop_reason": None, "stop_sequence": None, "usage": so_far}
    yield _event("message_start", message=opening)
    for index, block in enumerate(answer["content"]):
        emptied, deltas = _deltas(block)
        yield _event("content_block_start", index=index, content_block={**block, **emptied})
        if index == 0:
            yield _event("ping")
        for delta in deltas:
            yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    yield _event(
        "message_delta",
        delta={"stop_reason": None, "stop_sequence": None}
        | {name: answer[name] for name in _LATE if name in answer},
        usage={name: each for name, each in usage.items() if name.endswith("_tokens") or name in _LATE_USAGE},
        **stated(context_management=answer.get("context_management")),
    )
    yield _event("message_stop")


def stream_errors(answer: Json, message: str, position: int) -> list[bytes]:
    return [_event("error", error={"type": "overloaded_error", "message": message})]


def _event(name: str, /, **fields: object) -> bytes:
    return sse.frame(dumps({"type": name, **fields}), name)


def _deltas(block: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and the deltas that fill them."""
    kind = block["type"]
    if kind in ("text", "thinking"):
        emptied: Json = {kind: ""}
        deltas = [{"type": f"{kind}_delta", kind: piece} for piece in fragments_of(block[kind])]
        if block.get("citations"):
            emptied["citations"] = []
            deltas[:0] = [{"type": "citations_delta", "citation": each} for each in block["citations"]]
        if block.get("signature"):
            emptied["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return emptied, deltas
    if kind in _TAKE_INPUT:
        # The first is always empty, and a call with no input has no other.
        fragments = ["", *(fragments_of(dumps(block["input"]).decode()) if block["input"] else ())]
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in fragments]
    if kind == "compaction":
        fields: Json = {name: block[name] for name in ("content", "encrypted_content") if name in block}
        return dict.fromkeys(fields), [{"type": "compaction_delta", **fields}]
    return {}, []


# Reading replies


read_plain = document


def read_stream(body: bytes) -> Json:
    events = (
        (name, document(data)) for name, data, _ in sse.parse(body) if data and name not in (None, "ping")
    )
    message: Json | None = None
    fragments: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for name, event in events:
        kind = event.get("type", name)
        if message is None:
            if kind != "message_start":
                raise ValueError(f"the stream has {kind} before message_start")
            message = event["message"]
        elif kind == "content_block_start":
            message["content"].append(event["content_block"])
        elif kind in ("content_block_delta", "content_block_stop"):
            _advance(message["content"], event, fragments)
        elif kind == "message_delta":
            message.update(event["delta"], **stated(context_management=event.get("context_management")))
            message["usage"] = {**(message.get("usage") or {}), **stated(**event.get("usage") or {})}
        elif kind == "message_stop":
            for (index, field), pieces in fragments.items():
                _fill(message["content"][index], field, pieces)
            return message
    raise ValueError("the stream ends before message_stop")


def _advance(content: list[Json], event: Json, fragments: defaultdict[tuple[int, str], list[str]]) -> None:
    index, delta = event["index"], event.get("delta") or {}
    if not 0 <= index < len(content):
        raise ValueError(f"the stream continues block {index}, which it never started")
    block = content[index]
    match delta.get("type"), block["type"]:
        case ("text_delta", "text" as field) | ("thinking_delta", "thinking" as field):
            fragments[index, field].append(delta[field])
        case "input_json_delta", kind if kind in _TAKE_INPUT:
            fragments[index, "input"].append(delta["partial_json"])
        case "signature_delta", "thinking":
            block["signature"] = delta["signature"]
        case "citations_delta", "text":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        case "compaction_delta", "compaction":
            block.update({**delta, "type": "compaction"})


def _fill(block: Json, field: str, fragments: list[str]) -> None:
    if field != "input":
        block[field] = joined([block.get(field) or "", *fragments])
    elif text := joined(fragments):
        block["input"] = read_arguments(text)
        if isinstance(block["input"], str):
            raise ValueError("a tool's streamed input is not a JSON object")


def items_of(answer: Json) -> list[Json]:
    return [{"role": "assistant", "content": objects(answer["content"], "content")}]


def calls_of(answer: Json) -> list[Call]:
    return [
        Call(block["id"], block["name"], block["input"])
        for block in answer["content"]
        if block["type"] == "tool_use"
    ]
