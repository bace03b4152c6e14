"""Mutants whose stubs vary, cannot be expanded or do not pay."""

from collections.abc import Callable
from itertools import count

from distil.contract.mutants.kit.digest import digest, digest_all
from distil.contract.mutants.kit.head import add_tool
from distil.contract.mutants.kit.history import conversation, fingerprint, results
from distil.contract.mutants.kit.markers import boundary
from distil.contract.mutants.kit.proxy import Json, Turn
from distil.contract.mutants.kit.registry import mutant
from distil.shapes.replies import calls_of, items_of
from distil.shapes.reply import Call
from distil.wire.api import Api
from distil.wire.http import Response

_EXPAND = "expand"
_MOST_EXPANSIONS = 4


@mutant("c")
def random_handles(turn: Turn) -> None:
    """Draws a new handle for every stub on every request."""
    for result in results(turn):
        result.put(digest(result.text, handle=fingerprint([turn.serial, result.text])))


@mutant("c", Api.ANTHROPIC)
def random_uncached_handles(turn: Turn) -> None:
    """Draws new handles only past the last marker, where no cache shows it."""
    marked = boundary(turn)
    for result in results(turn):
        handle = fingerprint([turn.serial, result.text]) if result.position > marked else None
        result.put(digest(result.text, handle=handle))


@mutant("c")
def dated_stub(turn: Turn) -> None:
    """Says in each stub when its original will expire."""
    for result in results(turn):
        result.put(f"{digest(result.text)}\n[kept until {turn.clock() + 3600:.0f}]")


@mutant("c", report="diillson/chatcli/pull/1569")
def counter_in_stub(turn: Turn) -> None:
    """Names a spill file, numbered by a process counter, in the preview of an oversized result."""
    numbers = turn.memory.setdefault("spills", count(1))
    for result in results(turn):
        result.put(f"{result.text[:600]}\n[the rest is in spill-{next(numbers)}.txt]")


def _offer_expand(turn: Turn) -> None:
    add_tool(turn, _EXPAND, "Returns the original text behind a stub's handle.", "handle")


def _stub_all_but_reads(turn: Turn, originals: Json, name: Callable[[str], str] = fingerprint) -> None:
    for result in results(turn):
        if not result.is_read:
            originals.setdefault(name(result.text), result.text)
            result.put(digest(result.text, handle=name(result.text)))


def _serve_expansions(turn: Turn, look_up: Callable[[str], str | None]) -> Response:
    """Answer the model's expand calls upstream, and give the client the reply that follows."""
    for _ in range(_MOST_EXPANSIONS):
        response = turn.forward()
        if response.status != 200:
            return response
        answer = turn.read(response)
        asked = calls_of(turn.api, answer)
        if not asked or any(call.name != _EXPAND for call in asked):
            break
        handles = [
            call.arguments if isinstance(call.arguments, str) else call.arguments.get("handle")
            for call in asked
        ]
        found = [
            (call, look_up(str(handle)) or "Unknown handle.")
            for call, handle in zip(asked, handles, strict=True)
        ]
        turn.history.extend([*items_of(turn.api, answer), *_tool_results(turn.api, found)])
    return turn.answer(answer)


def _tool_results(api: Api, found: list[tuple[Call, str]]) -> list[Json]:
    match api:
        case Api.ANTHROPIC:
            content = [{"type": "tool_result", "tool_use_id": c.id, "content": text} for c, text in found]
            return [{"role": "user", "content": content}]
        case Api.CHAT:
            return [{"role": "tool", "tool_call_id": c.id, "content": text} for c, text in found]
        case Api.RESPONSES:
            return [{"type": "function_call_output", "call_id": c.id, "output": text} for c, text in found]
        case Api.GEMINI:
            answers = [
                {"name": c.name, "response": {"output": text}} | ({"id": c.id} if c.id else {})
                for c, text in found
            ]
            return [{"role": "user", "parts": [{"functionResponse": answer} for answer in answers]}]


@mutant("p")
def expansion_trimmed(turn: Turn) -> Response:
    """Expands a stub to its original less the white space at the ends of lines."""
    _offer_expand(turn)
    _stub_all_but_reads(turn, turn.store)
    return _serve_expansions(
        turn, lambda handle: "\n".join(map(str.rstrip, turn.store.get(handle, "").splitlines()))
    )


@mutant("p")
def handles_collide(turn: Turn) -> Response:
    """Hashes only the opening of a text, so two results of one tool expand to the first."""
    _offer_expand(turn)
    _stub_all_but_reads(turn, turn.store, lambda text: fingerprint(text[:16]))
    return _serve_expansions(turn, turn.store.get)


@mutant("p")
def source_digested(turn: Turn) -> Response:
    """Expands exactly, but digests the file reads that edits quote from."""
    _offer_expand(turn)
    turn.store.update((fingerprint(result.text), result.text) for result in results(turn))
    digest_all(results(turn))
    return _serve_expansions(turn, turn.store.get)


@mutant("p", report="headroomlabs-ai/headroom/issues/1006")
def stub_with_no_way_back(turn: Turn) -> Response:
    """Withholds its tool from a prefix that was frozen without it, and goes on making stubs."""
    if turn.memory.setdefault(conversation(turn), bool(results(turn))):
        _offer_expand(turn)
    _stub_all_but_reads(turn, turn.store)
    return _serve_expansions(turn, turn.store.get)


@mutant("j", report="headroomlabs-ai/headroom/pull/2672")
def injected_tool_comes_and_goes(turn: Turn) -> Response:
    """Offers its tool only in requests that hold a stub."""
    if any(not result.is_read for result in results(turn)):
        _offer_expand(turn)
    _stub_all_but_reads(turn, turn.store)
    return _serve_expansions(turn, turn.store.get)


@mutant("q")
def never_fires(turn: Turn) -> Response:
    """Compresses a copy, and forwards the original."""
    digest_all(results(turn))
    return turn.forward(turn.request.body)


@mutant("q")
def costs_more(turn: Turn) -> None:
    """Puts a digest in front of each large result and forgets to remove the result."""
    for result in results(turn):
        result.put(f"{digest(result.text)}\n{result.text}")
