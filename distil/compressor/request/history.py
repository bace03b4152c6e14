"""A request's history as a path of nodes. Conversations that begin alike share nodes: no id is needed.

Two hash chains run along the path. `Node.key` covers canonically equal items and finds their bytes.
`Node.chain` also ignores what a thinking signature ignores (key order in calls, thinking left out), and moves
block by block; it finds the form chosen for each result.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from sys import getsizeof

from msgspec import Struct

from distil.compressor import exact
from distil.compressor.apis.blocks import Role, ToolResult
from distil.compressor.apis.canonical import Path
from distil.compressor.apis.protocol import Dialect
from distil.compressor.calls import EXPAND, Call
from distil.compressor.kinds import is_code
from distil.compressor.lossless.sources import Source, Summary
from distil.compressor.report import BYTES_PER_TOKEN
from distil.compressor.request.items import Item, Wire
from distil.compressor.request.listing import file_text
from distil.compressor.request.splices import locate
from distil.compressor.store import keys
from distil.compressor.store.records import Records

_INJECTED = re.compile(r"\s*<[a-z_-]+>")
_QUESTION_LENGTH = 2000
_SLOT_BYTES = 400
_BYTES_PER_SUMMARY_BYTE = 4


class Slot(Struct, eq=False):
    """One text of a tool's result, and the form that is sent in its place, if any."""

    key: bytes
    path: Path
    call: Call | None
    text: str | None
    """What the model reads. In memory, None stands for the original, which every request brings along."""
    fixed: bool
    """Must go out as it came."""
    is_text: bool
    handle: str = ""
    """Empty while `text` is the original."""

    @property
    def sealed_for(self) -> str:
        """What ties a form to this result."""
        return self.call.id or self.call.label if self.call else ""


class Node(Struct, eq=False):
    """What is known of one item, given all the items before it."""

    key: bytes
    chain: bytes
    role: Role = Role.SYSTEM
    question: str = ""
    open_calls: tuple[Call, ...] = ()
    """The calls of the model's latest turn."""
    calls: tuple[Call, ...] = ()
    """Those of them that this item holds."""
    slots: list[Slot] = []
    quotes: tuple[str, ...] = ()
    signature: str = ""
    """The signature of its first thinking block."""
    opaque: Mapping[str, int] = {}
    """Tokens of signed and encrypted content up to here, by kind."""
    is_compaction: bool = False
    declares_tools: bool = False
    revision: int = 0
    wire: Wire | None = None
    foreign: bool = False
    """Its signature was made without our tool."""
    rescues: dict[bytes, str] | None = None
    summaries: dict[object, Summary] = {}


class History(Struct):
    dialect: Dialect
    root: Node
    items: list[Item]
    nodes: list[Node] = []
    built: list[int] = []
    """The nodes that were not in memory. Only these may be changed."""
    floor: int = 0
    """Results before this index have been dropped."""
    _originals: dict[Slot, str] = {}

    @property
    def tip(self) -> Node:
        return self.before(len(self.nodes))

    @property
    def quotes(self) -> list[str]:
        """All the text that edits in this history expect to find in files."""
        return [quote for node in self.nodes for quote in node.quotes]

    @property
    def model_turns(self) -> list[int]:
        """The index of the first item of each."""
        return [n for n, node in enumerate(self.nodes) if node.role is Role.MODEL is not self.before(n).role]

    @property
    def first_signed(self) -> Node | None:
        return next((node for node in self.nodes if node.signature), None)

    def slots(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, Slot]]:
        """The results of the items from `start` up to `end`, each with its item's index."""
        return ((n, slot) for n, node in enumerate(self.nodes[start:end], start) for slot in node.slots)

    def before(self, index: int) -> Node:
        return self.nodes[index - 1] if index else self.root

    def slots_before(self, index: int, slot: Slot | None = None) -> Iterator[tuple[int, Slot]]:
        """Newest first, back to the last compaction, with those ahead of `slot` in its own item."""
        if slot:
            own = self.nodes[index].slots
            yield from ((index, each) for each in reversed(own[: own.index(slot)]))
        for earlier in reversed(range(self.floor, index)):
            node = self.nodes[earlier]
            if node.is_compaction:
                return
            yield from ((earlier, each) for each in reversed(node.slots))

    def sources(self, index: int, slot: Slot) -> Iterator[Source]:
        """What the model can read above a result, nearest first, back to the last compaction."""
        for earlier in range(index, self.floor - 1, -1):
            node = self.nodes[earlier]
            if node.is_compaction:
                return
            for each in reversed(node.slots[: node.slots.index(slot)] if earlier == index else node.slots):
                if each.call and each.is_text and not each.fixed:
                    text = partial(self.shown, earlier, each)
                    yield Source(each.call, "result", each.call is slot.call, text, node.summaries, each.key)
            for place, call in reversed(list(enumerate(node.calls))):
                for name in call.long_arguments:
                    text = partial(_argument, call, name)
                    yield Source(call, f'"{name}"', call is slot.call, text, node.summaries, (place, name))

    def shown(self, index: int, slot: Slot) -> str:
        return self.original(index, slot) if slot.text is None else slot.text

    def may_be_quoted(self, index: int, slot: Slot) -> bool:
        """Whether an edit may quote it: a file read, an expanded original, or what looks like source."""
        if slot.fixed or (slot.call and slot.call.reads):
            return True
        lines = list(filter(str.strip, file_text(self.original(index, slot)).split("\n", 200)[:200]))
        return 3 * sum(map(is_code, lines)) > len(lines)

    def original(self, index: int, slot: Slot) -> str:
        if not slot.handle and slot.text is not None:
            return slot.text
        if slot in self._originals:
            return self._originals[slot]
        item = self.items[index]
        value = memoryview(item.raw)[slice(*locate(bytes(item.raw), slot.path))]
        original: str = exact.loads(value) if slot.is_text else str(value, "utf-8")
        if not item.lean:
            self._originals[slot] = original
        return original


def walk(
    dialect: Dialect, root: bytes, items: list[Item], records: Records, revision_of: Callable[[Slot], int]
) -> History:
    """`revision_of` is asked once, about the first result. Nodes of another revision are built again."""
    history = History(dialect, Node(root, root), items)
    node, revision, suffix = history.root, -1, _memo_suffix(records)
    peek, since, used = records.memory.peek, records.recalls_since, []
    for index, item in enumerate(items):
        parent = node
        # This is `records.recall`, written out because it runs for every item of every request.
        used.append(key := parent.key + item.spelling.identity + suffix)
        known = found[0] if (found := peek(key)) and found[1] >= since else None
        node = known or _build(dialect, parent, item, records.scope)
        if revision < 0 and node.slots:
            revision = revision_of(node.slots[0])
        if known and node.revision != revision and (node.slots or node.quotes):
            known, node = None, _build(dialect, parent, item, records.scope)
        if not known:
            node.revision = revision
            history.built.append(index)
        history.nodes.append(node)
    records.memory.touch(used)
    return history


def conversation_of(history: History, records: Records) -> str:
    opening = next((node for node in history.nodes if node.role is Role.USER), history.root)
    return exact.fingerprint(records.scope + opening.chain)[:8].hex()


def opening_of(history: History, records: Records) -> str:
    """As `conversation_of`, but the same for every model."""
    first = next((item.spelling.identity for item in history.items if item.spelling.role is Role.USER), None)
    return exact.fingerprint(records.scope + first)[:8].hex() if first else ""


def remember(history: History, index: int, records: Records) -> None:
    node, item = history.nodes[index], history.items[index]
    size = len(node.wire.form or b"") if node.wire else 0
    size += len(item.raw) if node.role is Role.MODEL else len(item.raw) // _BYTES_PER_SUMMARY_BYTE
    for slot in node.slots:
        slot.text = slot.text if slot.handle else None
        size += getsizeof(slot.text) + _SLOT_BYTES
    key = history.before(index).key + item.spelling.identity + _memo_suffix(records)
    records.remember(key, node, size)


def _memo_suffix(records: Records) -> bytes:
    """A node holds forms, which belong to the scope, and a spelling, which belongs to the credential."""
    return keys.MEMO_NODE + records.scope + records.credential


def _argument(call: Call, name: str) -> str:
    return exact.string(call.arguments, name)


def _build(dialect: Dialect, parent: Node, item: Item, scope: bytes) -> Node:
    key, role = exact.fingerprint(parent.key + item.spelling.identity), item.spelling.role
    new_turn = role is Role.MODEL and parent.role is not Role.MODEL
    node = Node(
        key, parent.chain, role, parent.question, () if new_turn else parent.open_calls, opaque=parent.opaque
    )
    if item.value.get("type") == "additional_tools":
        node.declares_tools = bool(item.value.get("tools"))
    answered = 0
    for block in item.blocks(dialect):
        if block.opaque:
            size = len(block.signature) + len(exact.string(block.value, "thinking", "content"))
            tokens = node.opaque.get(block.opaque, 0) + size // BYTES_PER_TOKEN
            node.opaque = {**node.opaque, block.opaque: tokens}
            node.is_compaction |= block.opaque == "compaction"
        if block.opaque == "thinking":
            node.signature = node.signature or block.signature
            continue
        link = sha256(node.chain + role.encode())
        link.update(exact.dumps(block.value, sort_keys=block.result is None))
        node.chain = link.digest()[:16]
        if block.result:
            node.slots += _slots(node, block.result, answered, item, scope)
            answered += 1
        elif block.call:
            node.open_calls += (block.call.packed() if item.lean else block.call,)
            node.calls += node.open_calls[-1:]
            node.quotes += block.call.quotes
        elif block.text and role is Role.USER and not _INJECTED.match(block.text):
            node.question = block.text[-_QUESTION_LENGTH:]
    return node


def _slots(node: Node, result: ToolResult, rank: int, item: Item, scope: bytes) -> Iterator[Slot]:
    call = _call_answered(result, rank, node.open_calls)
    fixed = item.hidden or (call is not None and (call.by_program or call.name.endswith(EXPAND)))
    for n, (path, text) in enumerate(result.texts):
        shown = None if item.lean else text
        if shown is None and not item.lean:
            raw = bytes(item.raw)
            shown = raw[slice(*locate(raw, path))].decode()
        yield Slot(keys.result(node.chain, n, scope), path, call, shown, fixed, text is not None)


def _call_answered(result: ToolResult, rank: int, calls: tuple[Call, ...]) -> Call | None:
    """Gemini's results may have no id, and then come in the order of the calls."""
    named = [call for call in calls if call.id == result.call_id] if result.call_id else []
    return named[0] if len(named) == 1 else calls[rank] if result.name and rank < len(calls) else None
