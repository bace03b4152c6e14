"""Mutants that turn a good request into one that is refused, garbled or never sent."""

import json

from distil.contract.mutants.kit.history import LARGE, LONG, blocks, last_reply, results
from distil.contract.mutants.kit.proxy import Turn
from distil.contract.mutants.kit.registry import mutant
from distil.wire.api import Api
from distil.wire.http import Response


@mutant("l", report="openclaw/openclaw/issues/28377")
def result_without_its_call(turn: Turn) -> None:
    """Drops the middle of a long history by count, wherever the cut falls."""
    if len(turn.history) > LONG:
        del turn.history[1 : 1 - LONG]


@mutant("l", Api.ANTHROPIC, report="anthropics/claude-code/issues/55535")
def server_tool_pair_split(turn: Turn) -> None:
    """In a long history, removes old server-side calls and keeps their results."""
    if len(turn.history) > LONG:
        for content in map(blocks, turn.history[: last_reply(turn)]):
            content[:] = [block for block in content if block["type"] != "server_tool_use"]


@mutant("l")
def cut_inside_a_pair(turn: Turn) -> None:
    """Cuts results by UTF-16 units, as JavaScript does, and can leave half an emoji."""
    for result in results(turn):
        units = result.text.encode("utf-16-le", "surrogatepass")
        result.put(units[:LARGE].decode("utf-16-le", "surrogatepass"))


@mutant("l")
def cut_inside_a_letter(turn: Turn) -> None:
    """Cuts results by bytes, and decodes a broken last letter as U+FFFD."""
    for result in results(turn):
        result.put(result.text.encode(errors="backslashreplace")[: LARGE // 2].decode(errors="replace"))


@mutant("l")
def crashes_on_a_surrogate(turn: Turn) -> Response:
    """Encodes the body as strict UTF-8, and so raises on a lone surrogate."""
    return turn.forward(json.dumps(turn.body, ensure_ascii=False).encode())
