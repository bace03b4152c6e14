"""The `distil_expand` tool: its definition, when it can be offered, and its results."""

from collections.abc import Callable

from distil.compressor import exact
from distil.compressor.apis.blocks import Role
from distil.compressor.apis.protocol import Dialect
from distil.compressor.calls import EXPAND, Call
from distil.compressor.exact import Object
from distil.compressor.forms import handles
from distil.compressor.prefix.head import Tools
from distil.compressor.request.body import Body
from distil.compressor.request.history import History
from distil.compressor.request.items import items_of
from distil.compressor.request.splices import locate
from distil.compressor.store.records import Records

_DESCRIPTION = (
    "Returns the exact original of a shortened tool result. Use it only if you need what was left out."
)
_NOT_FOUND = "No output is stored under that handle. Copy it from a shortened result, or run the tool again."


def definition(dialect: Dialect) -> Object:
    schema = {"type": "object", "properties": {"handle": {"type": "string"}}, "required": ["handle"]}
    return dialect.tool_of(schema, name=EXPAND, description=_DESCRIPTION)


def can_offer(body: Body, tools: Tools, history: History, holds_a_stub: Callable[[], bool]) -> bool:
    """A title or routing request, which has no tools, must not turn into a tool call.

    A request for a summary may have none either, but the model needs the originals behind its stubs.
    """
    several_replies = body.value("n") or _candidates(body)
    if tools.has_expand or several_replies not in (None, 1) or body.value("background"):
        return False
    has_room = body.dialect.takes_another_tool(tools.total, history_is_held=bool(body.held_by_provider))
    has_tools = tools.run_by_client > 0 or _opens_with_tools(history)
    return has_room and (has_tools or (not tools.total and holds_a_stub()))


def _candidates(body: Body) -> object:
    config = body.value("generationConfig") or body.value("generation_config")
    return config.get("candidateCount", config.get("candidate_count")) if isinstance(config, dict) else None


def _opens_with_tools(history: History) -> bool:
    """Codex declares its tools in an item of the history."""
    opening = (node for node in history.nodes if node.role is not Role.SYSTEM or node.declares_tools)
    return next(opening, history.root).declares_tools


def asks_for_structure(body: Body) -> bool:
    """Whether the reply's text must be one JSON value, so that no other text may stand beside it."""
    for field, *path in (each.split(".") for each in body.dialect.format_fields):
        value = body.value(field)
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        if isinstance(value, str) and "json" in value:
            return True
    return False


def result_of(body: Body, call: Call, records: Records) -> Object:
    handle = exact.string(call.arguments, "handle")
    text = handles.original(handle, records) or _in_request(handles.tidied(handle), body, records)
    return body.dialect.result_of(call, text or _NOT_FOUND)


def _in_request(handle: str, body: Body, records: Records) -> str | None:
    """The client sends its originals again with every request, so they outlast the store and the token."""
    for item in items_of(body.history, body.hashes, records.memory, lean=True):
        for result in filter(None, (block.result for block in item.blocks(body.dialect))):
            for path, text in result.texts:
                raw = b"" if text is not None else bytes(item.raw)
                data = exact.encode(text) if text is not None else raw[slice(*locate(raw, path))]
                if handles.names(handle, data):
                    return exact.decode(data)
    return None
