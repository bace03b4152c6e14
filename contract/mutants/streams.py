"""Mutants that forward the request well and damage the streamed reply."""

from collections.abc import Callable
from dataclasses import replace

from distil.contract.mutants.kit.history import walk
from distil.contract.mutants.kit.proxy import Json, Turn, spell
from distil.contract.mutants.kit.registry import mutant
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.http import Response


def _rebuild_stream(turn: Turn, damage: Callable[[Json], None]) -> Response:
    """Read a stream whole, apply `damage` to each object in the answer, and stream it again."""
    response = turn.forward()
    if response.status != 200 or not turn.streamed:
        return response
    answer = turn.read(response)
    for holder in walk(answer):
        damage(holder)
    return turn.answer(answer)


@mutant("m", Api.ANTHROPIC, report="headroomlabs-ai/headroom/issues/2438")
def streamed_input_not_rebuilt(turn: Turn) -> Response:
    """Joins argument fragments for ordinary calls only, and leaves a server call's in a private field."""

    def damage(block: Json) -> None:
        if block.get("type") == "server_tool_use":
            block.update(input={}, _partial_json=spell(block["input"]).decode())

    return _rebuild_stream(turn, damage)


@mutant("m", Api.GEMINI, report="BerriAI/litellm/issues/16893")
def signature_lost_in_stream(turn: Turn) -> Response:
    """Streams a function call without its signature."""

    def damage(part: Json) -> None:
        if "functionCall" in part:
            part.pop("thoughtSignature", None)

    return _rebuild_stream(turn, damage)


@mutant("m", report="router-for-me/CLIProxyAPI/issues/5617")
def cache_counters_dropped(turn: Turn) -> Response:
    """Streams usage without the cache's counts."""

    def damage(holder: Json) -> None:
        for name in [name for name in holder if name.startswith("cache")]:
            del holder[name]

    return _rebuild_stream(turn, damage)


@mutant("m")
def chunks_decoded_alone(turn: Turn) -> Response:
    """Decodes each chunk by itself, so a letter that straddles two is lost."""
    response = turn.forward()
    return replace(response, chunks=(chunk.decode(errors="replace").encode() for chunk in response.chunks))


@mutant("m", Api.ANTHROPIC)
def event_names_dropped(turn: Turn) -> Response:
    """Relays only the data lines of a stream, which Anthropic's SDK then skips."""
    response, parser = turn.forward(), sse.Parser()
    if response.status != 200 or not turn.streamed:
        return response
    events = (event for chunk in response.chunks for event in parser.feed(chunk))
    return replace(response, chunks=(sse.frame(event.data) for event in events if event.data))
