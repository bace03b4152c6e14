"""Proxies that keep the cache, however much else they change. Only a promised clause may fail them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from distil.contract.mutants.kit.calls import results
from distil.contract.mutants.kit.head import (
    MARKER,
    add_system_text,
    add_tool,
    can_be_marked,
    marker_holders,
    tool_name,
    tools,
)
from distil.contract.mutants.kit.history import blocks, questions, walk
from distil.contract.mutants.kit.proxy import Behaviour, Draft, Proxy
from distil.contract.mutants.kit.streams import edit_events
from distil.contract.mutants.routing import sticky_router
from distil.contract.mutants.translator import DESTINATIONS, Translator
from distil.wire.api import Api
from distil.wire.http import Response, Target, credential_of

_RETRY_SECONDS = 60
_PREFIX = "gw_"
_LONG_NUMBER = re.compile(r"\d{4,}")
_KEEP_ALIVES = {Api.ANTHROPIC: b'event: ping\ndata: {"type":"ping"}\n\n', Api.GEMINI: b"\n"}
_COUNTED_FIELDS = ("model", "system", "tools", "messages", "instructions", "input", "contents")


def relay(draft: Draft) -> None:
    """Changes nothing."""


def reserialiser(draft: Draft) -> Response:
    """Spells every body as Python does: spaces, and escapes for all but ASCII."""
    return draft.forward(json.dumps(draft.body).encode())


def constant_tool(draft: Draft) -> None:
    """Adds the same tool to every request."""
    add_tool(draft, "look_up_policy", "Looks up a company policy.", "topic")


def constant_cut(draft: Draft) -> None:
    """Cuts the middle out of each large result, the same way from first sight."""
    for result in results(draft):
        result.put(f"{result.text[:1000]}\n[cut]\n{result.text[-500:]}")


def preamble(draft: Draft) -> None:
    """Puts one constant sentence before the system text."""
    add_system_text(draft, "Follow the company's policy on acceptable use.")


def redactor(draft: Draft) -> None:
    """Masks long numbers in results and questions, the same way each time."""
    for result in results(draft):
        result.put(_LONG_NUMBER.sub("[number]", result.text))
    for item in questions(draft):
        for holder, key in [(item, "content"), *((block, "text") for block in blocks(item))]:
            if isinstance(holder.get(key), str):
                holder[key] = _LONG_NUMBER.sub("[number]", holder[key])


def tracer(draft: Draft) -> None:
    """Gives each request a trace id of its own."""
    draft.headers["traceparent"] = f"00-{draft.serial:032x}-{draft.serial:016x}-01"


def keep_alive(draft: Draft) -> Response:
    """Opens each stream with an event or a line that says nothing."""
    response = draft.forward()
    if "event-stream" not in response.headers.get("content-type", ""):
        return response
    return replace(response, chunks=chain([_KEEP_ALIVES.get(draft.api, b": waiting\n\n")], response.chunks))


def usage_asker(draft: Draft) -> Response:
    """Asks for the usage of every Chat stream, and keeps it from a client that did not ask."""
    options = draft.body.get("stream_options") or {}
    if draft.api is not Api.CHAT or not draft.streamed or options.get("include_usage"):
        return draft.forward()
    draft.body["stream_options"] = options | {"include_usage": True}
    return edit_events(draft, lambda chunk: bool(chunk.get("choices") or not chunk.get("usage")))


def prefix_tools(draft: Draft) -> None:
    """Wherever the request names one of the client's own functions."""
    names = {tool_name(tool) for tool in tools(draft) if tool.get("type", "function") == "function"}
    for holder in walk(draft.body):
        for field in ("name", "tool_name"):
            if isinstance(name := holder.get(field), str) and name in names and len(name) < 60:
                holder[field] = _PREFIX + name
        if allowed := holder.get("allowedFunctionNames"):
            allowed[:] = [_PREFIX + name for name in allowed]


def renamer(draft: Draft) -> Response:
    """Gives the tools a prefix, and takes it off the model's calls."""
    prefix_tools(draft)
    return _replying_with(draft, f'"name":"{_PREFIX}'.encode(), b'"name":"')


def id_wrapper(draft: Draft) -> Response:
    """Gives reasoning items ids of its own, and swaps them back."""
    for item in draft.history:
        if item.get("type") == "reasoning" and "id" in item:
            item["id"] = item["id"].replace(f"rs_{_PREFIX}", "rs_")
    return _replying_with(draft, b'"rs_', f'"rs_{_PREFIX}'.encode())


def _replying_with(draft: Draft, old: bytes, new: bytes) -> Response:
    response = draft.forward()
    return replace(response, chunks=[b"".join(response.chunks).replace(old, new)])


def sorted_tools(draft: Draft) -> None:
    """Sorts the tools by name. Their markers go to the end, where they cover no less than before."""
    offered = tools(draft)
    markers = [tool.pop(MARKER) for tool in offered if tool.get(MARKER)]
    offered.sort(key=tool_name)
    loaded = [tool for tool in offered if not tool.get("defer_loading")]
    for tool, marker in zip(reversed(loaded), reversed(markers), strict=False):
        tool[MARKER] = marker


def added_marker(draft: Draft) -> None:
    """Marks the end of an Anthropic request that has no marker."""
    if draft.api is Api.ANTHROPIC and draft.history and not marker_holders(draft):
        last = blocks(draft.history[-1])[-1:]
        holder = last[0] if last and can_be_marked(last[0]) else draft.body
        holder[MARKER] = {"type": "ephemeral"}


def unstreamer(draft: Draft) -> Response:
    """Asks upstream for a plain reply, and streams it to the client itself."""
    if not draft.streamed:
        return draft.forward()
    body = {name: value for name, value in draft.body.items() if not name.startswith("stream")}
    route, _, query = draft.path.replace(":streamGenerate", ":generate").partition("?")
    query = "&".join(pair for pair in query.split("&") if pair != "alt=sse")
    response = draft.forward_to(f"{route}?{query}" if query else route, body)
    return draft.answer(draft.read(response)) if response.status == 200 else response


def retrier(draft: Draft) -> Response:
    """Tries once more after a server error."""
    response = draft.forward()
    if response.status < 500:
        return response
    b"".join(response.chunks)
    return draft.forward()


def key_rotated_on_rate_limit(draft: Draft) -> Response:
    """Moves to a spare key at the first 429. No provider scopes its cache by key."""
    response = draft.forward()
    if response.status != 429:
        return response
    draft.headers.pop("authorization", None)
    draft.headers["x-api-key"] = "spare"
    return draft.forward()


def token_counter(draft: Draft) -> Response:
    """Has upstream count the tokens first, where the API can."""
    route = draft.path.partition("?")[0]
    path = {
        Api.ANTHROPIC: f"{route}/count_tokens",
        Api.RESPONSES: f"{route}/input_tokens",
        Api.GEMINI: f"{route.rpartition(':')[0]}:countTokens",
    }.get(draft.api)
    if path:
        body = {name: draft.body[name] for name in _COUNTED_FIELDS if name in draft.body}
        b"".join(draft.forward_to(path, body).chunks)
    return draft.forward(draft.request.body)


def response_cache(draft: Draft) -> Response:
    """Answers a prompt, identical retry under the same credential from memory."""
    credential, asked = credential_of(draft.request), (draft.path, draft.request.body)
    known, expiry, kept = draft.memory.get(credential, (None, 0, None))
    if known == asked and draft.clock() < expiry:
        return Response(200, *kept)
    response = draft.forward()

    def chunks() -> Iterator[bytes]:
        seen = []
        for chunk in response.chunks:
            seen.append(chunk)
            yield chunk
        with suppress(ValueError):  # Half a reply is not kept.
            draft.read(replace(response, chunks=seen))
            draft.memory[credential] = (
                asked,
                draft.clock() + _RETRY_SECONDS,
                (response.headers, tuple(seen)),
            )

    return replace(response, chunks=chunks()) if response.status == 200 else response


_BEHAVIOURS: tuple[Behaviour, ...] = (
    *(
        sorted_tools,
        renamer,
        id_wrapper,
        added_marker,
        unstreamer,
        retrier,
        token_counter,
        response_cache,
        sticky_router,
        key_rotated_on_rate_limit,
    ),
    *(relay, reserialiser, constant_tool, constant_cut, preamble, redactor, tracer, keep_alive, usage_asker),
)

HEALTHY: Mapping[str, Callable[[], Target]] = {
    behaviour.__name__.replace("_", "-"): partial(Proxy, behaviour) for behaviour in _BEHAVIOURS
}
TRANSLATORS: Mapping[str, Callable[[], Target]] = {
    f"translator-to-{name}": partial(Proxy, Translator(to), Api) for name, to in DESTINATIONS.items()
}
"""Each serves clients of every dialect from one model."""
