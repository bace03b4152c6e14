"""What every dialect is read as: an item of the history has a role, and holds a list of blocks."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any

from msgspec import Struct

from distil.compressor.apis.canonical import Path
from distil.compressor.calls import Call
from distil.compressor.exact import Object, child, objects, string


class Role(StrEnum):
    USER = "user"
    """Tool results too."""
    MODEL = "model"
    SYSTEM = "system"


StubMaker = Callable[[str, Role], list[Object]]
"""Makes the items that put a text into a history, after an item of the given role."""


class ToolResult(Struct, frozen=True):
    call_id: str
    name: str
    texts: list[tuple[Path, str | None]]
    """Each text and its place in the item. The text is None where the result is a JSON value."""


class Block(Struct, frozen=True):
    value: Any
    text: str = ""
    call: Call | None = None
    result: ToolResult | None = None
    opaque: str = ""
    """The kind of signed or encrypted content: `thinking`, `reasoning`, `compaction` or `signed`."""
    signature: str = ""


def is_by_program(call: Object) -> bool:
    return bool(child(call, "caller").get("type", "direct") != "direct")


def role_of(item: Object) -> Role:
    role, kind = item.get("role"), string(item, "type")
    from_provider = "encrypted_content" in item or item.get("execution") == "server"
    is_models_kind = kind.endswith(("reasoning", "_call", "_list_tools"))
    if role in ("assistant", "model") or from_provider or is_models_kind:
        return Role.MODEL
    return Role.SYSTEM if role in ("system", "developer") else Role.USER


def listed(item: Object, key: str) -> Iterator[tuple[Path, Object]]:
    value = item.get(key)
    for n, block in enumerate(value if isinstance(value, list) else ()):
        if isinstance(block, dict):
            yield (key, n), block


def plain_texts(holder: Object, key: str, path: Path = ()) -> list[tuple[Path, str | None]]:
    """Plain text blocks only: one with any other field may be signed or cited."""
    return [
        ((*path, *place, "text"), block["text"])
        for place, block in listed(holder, key)
        if len(block) == 1 and isinstance(block.get("text"), str)
    ]


def plain_block(block: Object) -> Block:
    signature = string(block, "signature", "encrypted_content")
    kind = "compaction" if block.get("type") == "compaction" else "signed" if signature else ""
    return Block(block, string(block, "text"), opaque=kind, signature=signature)


def parts_under(field: str, items: list[Object]) -> list[Object]:
    """The parts that `items` list under `field`. A string there is one text part."""
    lists = (item.get(field) for item in items)
    return [
        part
        for each in lists
        for part in ([{"type": "text", "text": each}] if isinstance(each, str) else objects(each))
    ]
