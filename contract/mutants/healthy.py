"""Proxies that keep the cache, however much else they change. No "always" clause may accuse them."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from distil.contract.mutants.kit.head import add_tool, tool_name, tools
from distil.contract.mutants.kit.history import blocks, results
from distil.contract.mutants.kit.markers import MARKER, can_be_marked, marker_holders
from distil.contract.mutants.kit.proxy import Behaviour, Proxy, Turn, spell
from distil.wire.api import Api
from distil.wire.http import Response, Target, credential_of

_RETRY_SECONDS = 60
_COUNTED_FIELDS = ("model", "system", "tools", "messages", "instructions", "input", "contents")


def relay(turn: Turn) -> None:
    """Changes nothing."""


def reserialiser(turn: Turn) -> Response:
    """Spells every body as Python does: spaces, and escapes for all but ASCII."""
    return turn.forward(json.dumps(turn.body).encode())


def constant_tool(turn: Turn) -> None:
    """Adds the same tool to every request."""
    add_tool(turn, "look_up_policy", "Looks up a company policy.", "topic")


def constant_cut(turn: Turn) -> None:
    """Cuts the middle out of each large result, the same way from first sight."""
    for result in results(turn):
        result.put(f"{result.text[:1000]}\n[cut]\n{result.text[-500:]}")


def sorted_tools(turn: Turn) -> None:
    """Sorts the tools by name. Their markers go to the end, where they cover no less than before."""
    offered = tools(turn)
    markers = [tool.pop(MARKER) for tool in offered if tool.get(MARKER)]
    offered.sort(key=tool_name)
    loaded = [tool for tool in offered if not tool.get("defer_loading")]
    for tool, marker in zip(reversed(loaded), reversed(markers), strict=False):
        tool[MARKER] = marker


def added_marker(turn: Turn) -> None:
    """Marks the end of an Anthropic request that has no marker."""
    if turn.api is Api.ANTHROPIC and turn.history and not marker_holders(turn):
        last = blocks(turn.history[-1])[-1:]
        holder = last[0] if last and can_be_marked(last[0]) else turn.body
        holder[MARKER] = {"type": "ephemeral"}


def unstreamer(turn: Turn) -> Response:
    """Asks upstream for a plain reply, and streams it to the client itself."""
    if not turn.streamed:
        return turn.forward()
    plain = replace(turn)
    plain.body = {name: value for name, value in turn.body.items() if not name.startswith("stream")}
    route, _, query = turn.path.replace(":streamGenerate", ":generate").partition("?")
    query = "&".join(pair for pair in query.split("&") if pair != "alt=sse")
    plain.path = f"{route}?{query}" if query else route
    response = plain.forward()
    return turn.answer(plain.read(response)) if response.status == 200 else response


def retrier(turn: Turn) -> Response:
    """Tries once more after a server error."""
    response = turn.forward()
    if response.status < 500:
        return response
    b"".join(response.chunks)
    return turn.forward()


def token_counter(turn: Turn) -> Response:
    """Has upstream count the tokens first, where the API can."""
    route = turn.path.partition("?")[0]
    path = {
        Api.ANTHROPIC: f"{route}/count_tokens",
        Api.RESPONSES: f"{route}/input_tokens",
        Api.GEMINI: f"{route.rpartition(':')[0]}:countTokens",
    }.get(turn.api)
    if path:
        body = spell({name: turn.body[name] for name in _COUNTED_FIELDS if name in turn.body})
        counting = replace(turn)
        counting.path = path
        b"".join(counting.forward(body).chunks)
    return turn.forward(turn.request.body)


def response_cache(turn: Turn) -> Response:
    """Answers a prompt, identical retry under the same credential from memory."""
    credential, asked = credential_of(turn.request), (turn.path, turn.request.body)
    known, expiry, kept = turn.memory.get(credential, (None, 0, None))
    if known == asked and turn.clock() < expiry:
        return Response(200, *kept)
    response = turn.forward()

    def chunks() -> Iterator[bytes]:
        seen = []
        for chunk in response.chunks:
            seen.append(chunk)
            yield chunk
        turn.memory[credential] = (asked, turn.clock() + _RETRY_SECONDS, (response.headers, tuple(seen)))

    return replace(response, chunks=chunks()) if response.status == 200 else response


_BEHAVIOURS: tuple[Behaviour, ...] = (
    *(relay, reserialiser, constant_tool, constant_cut),
    *(sorted_tools, added_marker, unstreamer, retrier, token_counter, response_cache),
)

HEALTHY: Mapping[str, Callable[[], Target]] = {
    behaviour.__name__.replace("_", "-"): partial(Proxy, behaviour) for behaviour in _BEHAVIOURS
}
