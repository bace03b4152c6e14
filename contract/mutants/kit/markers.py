"""Anthropic's cache markers."""

from distil.contract.mutants.kit.history import blocks
from distil.contract.mutants.kit.proxy import Json, Turn

MARKER = "cache_control"


def head_blocks(turn: Turn) -> list[Json]:
    system = turn.body.get("system")
    return [*(turn.body.get("tools") or ()), *(system if isinstance(system, list) else ())]


def marked_blocks(turn: Turn, *, nested: bool = True) -> list[tuple[int, Json]]:
    """The history's marked blocks, each with its message's position."""
    return [
        (position, holder)
        for position, item in enumerate(turn.history)
        for block in blocks(item)
        for holder in (*(blocks(block) if nested else ()), block)
        if holder.get(MARKER)
    ]


def marker_holders(turn: Turn) -> list[Json]:
    """Whatever carries a marker, in prompt order. The body comes last, for a top-level one."""
    holders = [*head_blocks(turn), *(block for _, block in marked_blocks(turn)), turn.body]
    return [holder for holder in holders if holder.get(MARKER)]


def boundary(turn: Turn, *, top_level: bool = True, nested: bool = True) -> int:
    """The position of the last message that this request marks, or -1."""
    if top_level and turn.body.get(MARKER):
        return len(turn.history) - 1
    return max((position for position, _ in marked_blocks(turn, nested=nested)), default=-1)


def can_be_marked(block: Json) -> bool:
    kind = block.get("type")
    return kind in ("tool_use", "tool_result", "image") or bool(block.get("text") and kind == "text")
