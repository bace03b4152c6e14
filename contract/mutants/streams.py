"""Mutants that forward the request well and damage the streamed reply."""

import re
from collections.abc import Callable
from dataclasses import replace

from distil.contract.mutants.kit.history import walk
from distil.contract.mutants.kit.proxy import Json, Turn, spell
from distil.contract.mutants.kit.registry import mutant
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.http import Response

_BLANK_DELTA = re.compile(rb'"(?:text|content)":" +"')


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


def _filter_events(turn: Turn, relayed: Callable[[bytes], bool]) -> Response:
    response = turn.forward()
    if response.status != 200 or not turn.streamed:
        return response
    events = sse.parse(b"".join(response.chunks))
    return replace(
        response, chunks=[sse.frame(data, name) for name, data, _ in events if data and relayed(data)]
    )


@mutant("m", Api.ANTHROPIC, Api.CHAT, report="diegosouzapw/OmniRoute/issues/9170")
def blank_deltas_dropped(turn: Turn) -> Response:
    """Takes a delta of white space alone for an empty one."""
    return _filter_events(turn, lambda data: not _BLANK_DELTA.search(data))


@mutant("m", report="ferro-labs/ai-gateway/issues/129")
def long_events_lost(turn: Turn) -> Response:
    """Reads lines into a buffer of 64 KiB."""
    return _filter_events(turn, lambda data: len(data) < 1 << 16)


@mutant("m", Api.ANTHROPIC)
def citations_dropped(turn: Turn) -> Response:
    """Relays the kinds of delta that it knows, which citations are not."""
    return _filter_events(turn, lambda data: b'"citations_delta"' not in data)


@mutant("m", Api.ANTHROPIC, Api.GEMINI)
def done_found_in_text(turn: Turn) -> Response:
    """Takes any event that holds `[DONE]` for OpenAI's end mark."""
    return _filter_events(turn, lambda data: b"[DONE]" not in data)


@mutant("m", Api.RESPONSES)
def reasoning_event_dropped(turn: Turn) -> Response:
    """Leaves out the event that Codex takes reasoning from, though the last event still has it."""
    return _filter_events(turn, lambda data: not (b"output_item.done" in data and b'"reasoning"' in data))


@mutant("m", Api.ANTHROPIC, report="pgEdge/pgedge-postgres-mcp/issues/217")
def stop_reason_flattened(turn: Turn) -> Response:
    """Ends every stream with `end_turn`, so the client runs no tool."""

    def damage(holder: Json) -> None:
        if "stop_reason" in holder:
            holder["stop_reason"] = "end_turn"

    return _rebuild_stream(turn, damage)


@mutant("m", Api.ANTHROPIC)
def blocks_never_stop(turn: Turn) -> Response:
    """Relays no `content_block_stop`."""
    return _filter_events(turn, lambda data: b'"content_block_stop"' not in data)


@mutant("m", Api.RESPONSES)
def first_argument_delta_lost(turn: Turn) -> Response:
    """Loses the start of a call's arguments in the deltas alone."""
    return _filter_events(turn, lambda data: not (b"arguments.delta" in data and b'"delta":"{' in data))


def _zeroed(turn: Turn, count: str) -> Response:
    return _rebuild_stream(turn, lambda holder: holder.update({count: 0} if count in holder else {}))


@mutant("m", Api.ANTHROPIC)
def short_writes_zeroed(turn: Turn) -> Response:
    """Streams the total of cache writes, and zero for its five-minute part."""
    return _zeroed(turn, "ephemeral_5m_input_tokens")


@mutant("m", Api.ANTHROPIC)
def output_count_zeroed(turn: Turn) -> Response:
    """Streams no count of output tokens."""
    return _zeroed(turn, "output_tokens")
