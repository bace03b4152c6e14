"""The tools and the system text: replayed like the history, and never rewritten."""

import re

from msgspec import Struct

from distil.compressor import exact
from distil.compressor.apis.canonical import Mark
from distil.compressor.calls import EXPAND
from distil.compressor.prefix.replay import MarkerWriter, Replay
from distil.compressor.request.body import Body
from distil.compressor.request.items import Item, item_of
from distil.compressor.store import keys
from distil.wire.jsonspans import Span, elements, splice

SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
_RUN_BY_PROVIDER = re.compile("web_search|web_fetch|code_|tool_search|file_search|image_generation|mcp")
_DECLARATIONS = ("functionDeclarations", "function_declarations")
_AS_MESSAGE = b'{"content":'


class Tools(Struct, frozen=True):
    total: int = 0
    run_by_client: int = 0
    deferred: int = 0
    has_expand: bool = False


class _Field(Struct, frozen=True):
    form: bytes
    marks: tuple[Mark, ...]
    tools: Tools = Tools()


class Head(Struct):
    fields: dict[str, bytes] = {}
    marks: list[Mark] = []
    marked: set[str] = set()
    """The fields that carry a marker."""
    tools: Tools = Tools()


def replay_head(body: Body, replay: Replay) -> Head:
    head = Head()
    for name in filter(body.spans.__contains__, ("tools", *SYSTEM_FIELDS)):
        if body.raw[body.spans[name][0]] not in b'"[{':
            continue
        sent = _replay_field(name, body, replay)
        head.fields[name] = sent.form
        head.marks += sent.marks
        if any(not mark.is_null for mark in sent.marks):
            head.marked.add(name)
        if name == "tools":
            head.tools = sent.tools
    return head


def _replay_field(name: str, body: Body, replay: Replay) -> _Field:
    records = replay.records
    key = keys.MEMO_FIELD + body.fingerprint(name) + name.encode() + records.credential
    sent: _Field | None = records.recall(key)
    if sent:
        return sent
    raw = body.field(name)
    if raw.startswith(b"{"):
        return _replay_item(name, item_of(raw, records.memory), replay)
    if raw.startswith(b"[") and (len(spans := elements(raw)) != 1 or name == "tools"):
        sent = _replay_list(name, raw, spans, replay)
        records.remember(key, sent, len(sent.form))
        return sent
    # As a message's content, a string and one block are the same.
    raw = b"%b%b}" % (_AS_MESSAGE, raw)
    sent = _replay_item(name, item_of(raw, records.memory), replay)
    return _Field(sent.form[len(_AS_MESSAGE) : -1], sent.marks)


def _replay_list(name: str, raw: bytes, spans: list[Span], replay: Replay) -> _Field:
    items = [item_of(raw[start:end], replay.records.memory) for start, end in spans]
    replay.prefetch([name.encode() + item.spelling.identity for item in items])
    writer = MarkerWriter(name.encode(), replay)
    parts = [_replay_item(name, item, replay, writer) for item in items]
    form = splice(raw, zip(spans, [part.form for part in parts], strict=True))
    marks = tuple([mark for part in parts for mark in part.marks])
    return _Field(form, marks, _count_tools([item.value for item in items]) if name == "tools" else Tools())


def _replay_item(name: str, item: Item, replay: Replay, writer: MarkerWriter | None = None) -> _Field:
    key = name.encode() + item.spelling.identity
    wire = replay.recalled(key, item) or replay.remembered(key, replay.wire(key, item))
    writer = writer or MarkerWriter(key, replay)
    return _Field(bytes(writer.with_markers(key, item, wire)), item.spelling.marks)


def _count_tools(tools: list[exact.Object]) -> Tools:
    declared = [each for tool in tools for key in _DECLARATIONS for each in exact.objects(tool.get(key))]
    declared += [
        exact.child(tool, "function") or tool
        for tool in tools
        if ("name" in tool or "type" in tool) and not _RUN_BY_PROVIDER.match(exact.string(tool, "type"))
    ]
    deferred = sum(tool.get("defer_loading") is True for tool in tools)
    return Tools(len(tools), len(declared), deferred, any(tool.get("name") == EXPAND for tool in declared))
