"""The breakpoint planner: cache markers for an Anthropic client that places none, or too few."""

import msgspec

from distil.compressor import exact
from distil.compressor.apis.canonical import Mark
from distil.compressor.forms.branch import Branch
from distil.compressor.prefix.head import Head
from distil.compressor.request import splices
from distil.compressor.request.body import Body
from distil.compressor.request.history import History
from distil.compressor.store import keys
from distil.compressor.store.records import Records
from distil.wire.jsonspans import dumps, elements
from distil.wire.usage import Usage

MOST_MARKERS = 4
LOOKBACK = 20

_NAME = "cache_control"
_EPHEMERAL = b'{"type":"ephemeral"}'
_MARKABLE = (None, "image", "document", "tool_use", "tool_result")
_LARGE_WRITE = 50_000
_STRIKES = 3

Placed = tuple[int, Mark]
"""A marker, and the index of its item."""


def plan(body: Body, head: Head, history: History, state: Branch) -> list[Placed]:
    """The markers to add to the history. Those for the tools and system text go straight into `head`."""
    placed = [(n, m) for n, item in enumerate(history.items) for m in item.spelling.marks if not m.is_null]
    free = MOST_MARKERS - len(placed) - sum(not mark.is_null for mark in head.marks)
    added: list[Placed] = []
    if top_level := body.value(_NAME):
        placed += _frontier(history, dumps(top_level))
        free -= 1
    elif not placed and "system" not in head.marked and free:
        if not head.marked:
            free -= _mark_tools(head) + _mark_system(head)
        placed = added = _frontier(history, _EPHEMERAL)
        free -= len(added)
    guard = _lookback_guard(history, state, placed) if free > 0 else []
    if placed:
        state.frontier = _position(placed[-1])
    return guard + added


def _frontier(history: History, value: bytes) -> list[Placed]:
    """Passes over what the model will not read again: text that clears, and calls that a program made."""
    for index in reversed(range(len(history.items))):
        if history.items[index].value.get("clear_at") == "next_user_message":
            continue
        unread = [call.id for call in history.nodes[index].open_calls if call.by_program]
        for n, block in reversed(list(enumerate(_blocks(history, index)))):
            call_id = exact.string(block, "tool_use_id", "id")
            if block.get("type") in _MARKABLE and block.get("text") != "" and call_id not in unread:
                return [(index, Mark(("content", n), _NAME, value, "text"))]
    return []


def _lookback_guard(history: History, state: Branch, placed: list[Placed]) -> list[Placed]:
    """Marks the block where the last request wrote its entry, if no marker of this one can reach back to it.

    Every block is counted, although the Claude API counts a run of calls as one: a spare marker is free.
    """
    written = state.frontier
    following = next((each for each in placed if written and _position(each) >= written), None)
    if written is None or following is None:
        return []
    index, block = _position(following)
    distance = sum(len(_blocks(history, n)) for n in range(written[0], index)) + block - written[1]
    if distance < LOOKBACK:
        return []
    # With the next marker's lifetime, longer ones still come first.
    return [(written[0], Mark(("content", written[1]), _NAME, following[1].value, "text"))]


def _position(placed: Placed) -> tuple[int, int]:
    index, mark = placed
    return index, next((step for step in mark.path if isinstance(step, int)), 0)


def _blocks(history: History, index: int) -> list[exact.Object]:
    return exact.objects(history.items[index].value.get("content"))


def _mark_tools(head: Head) -> bool:
    tools = head.fields.get("tools", b"[]")
    for n, (start, end) in reversed(list(enumerate(elements(tools)))):
        if not exact.loads(tools[start:end]).get("defer_loading"):
            head.fields["tools"] = splices.with_marks(tools, [Mark((n,), _NAME, _EPHEMERAL, "")])
            return True
    return False


def _mark_system(head: Head) -> bool:
    system = head.fields.get("system", b"[]")
    if system == b'""' or not (count := len(elements(system := splices.as_block(system, (), "text")))):
        return False
    head.fields["system"] = splices.with_marks(system, [Mark((count - 1,), _NAME, _EPHEMERAL, "")])
    return True


class _Tripwire(msgspec.Struct, array_like=True):
    calls: int = 0
    written: int = 0
    strikes: int = 0


def is_frozen(conversation: str, records: Records) -> bool:
    return _tripwire(conversation, records).strikes >= _STRIKES


def watch(conversation: str, usage: Usage, records: Records) -> None:
    """The tripwire: three large cache writes, each thrice the conversation's mean, stop the planner."""
    tally, written = _tripwire(conversation, records), usage.written or 0
    tally.strikes += written > _LARGE_WRITE and written * tally.calls > 3 * tally.written
    tally.calls += 1
    tally.written += written
    records.put(keys.tripwire(conversation), msgspec.msgpack.encode(tally))


def _tripwire(conversation: str, records: Records) -> _Tripwire:
    record = records.use(keys.tripwire(conversation))
    return msgspec.msgpack.decode(record, type=_Tripwire) if record else _Tripwire()
