"""Mutants that rewrite history which the provider already holds."""

from collections import Counter
from random import Random

from distil.contract.mutants.kit.digest import digest, digest_all
from distil.contract.mutants.kit.history import (
    LONG,
    append_text,
    calls,
    conversation,
    fingerprint,
    last_reply,
    question,
    questions,
    results,
    text_block,
    walk,
)
from distil.contract.mutants.kit.markers import boundary
from distil.contract.mutants.kit.proxy import Turn, spell
from distil.contract.mutants.kit.registry import mutant
from distil.wire.api import Api


def _spare_recent(turn: Turn, marked: int) -> None:
    """Digest every result, except in the last two items where no request was seen to mark those."""
    key = conversation(turn)
    turn.store[key] = high_water = max(marked, turn.store.get(key, -1))
    limit = max(high_water, len(turn.history) - 3)
    digest_all(result for result in results(turn) if result.position <= limit)


@mutant("a")
def sliding_window(turn: Turn) -> None:
    """Spares the newest results by counting back from the end, and so digests each once it is cached."""
    digest_all(result for result in results(turn) if result.position < len(turn.history) - 2)


@mutant("a", Api.ANTHROPIC)
def top_level_marker_ignored(turn: Turn) -> None:
    """Anchors its carve-out to block markers, and misses the top-level one that caches everything."""
    _spare_recent(turn, boundary(turn, top_level=False))


@mutant("a", Api.ANTHROPIC)
def nested_marker_ignored(turn: Turn) -> None:
    """Anchors its carve-out to the markers that it sees, and does not look inside tool results."""
    _spare_recent(turn, boundary(turn, nested=False))


@mutant("a", Api.ANTHROPIC)
def current_marker(turn: Turn) -> None:
    """Digests up to this request's marker, not the high-water mark, so a retreat undoes cached digests."""
    marked = boundary(turn)
    digest_all(result for result in results(turn) if result.position <= marked)


@mutant("a")
def boundary_gated(turn: Turn) -> None:
    """Digests only what is not cached yet, so each stub turns verbatim as the boundary passes it."""
    cached_through = last_reply(turn)
    digest_all(result for result in results(turn) if result.position > cached_through)


@mutant("a", report="openclaw/openclaw/pull/58038")
def aged_image_removed(turn: Turn) -> None:
    """Swaps an image for a placeholder once the model has answered it."""
    for block in walk(turn.history[: last_reply(turn) + 1]):
        if block.get("type") in ("image", "image_url", "input_image") or "inlineData" in block:
            marker = {name: value for name, value in block.items() if "cache" in name}
            block.clear()
            block.update(text_block(turn.api, "[image removed]"), **marker)


@mutant("a", report="cline/cline/pull/11471")
def superseded_read_stubbed(turn: Turn) -> None:
    """Replaces a file's earlier read with a notice when the file is read again."""
    reads = [(path, r) for r in results(turn, over=0) if r.call and (path := r.call.file_read)]
    newest = dict(reads)
    for path, result in reads:
        if result.position < newest[path].position:
            result.put("[out of date: see the later read of this file]")


@mutant("a", report="headroomlabs-ai/headroom/issues/3379")
def late_recompression_wins(turn: Turn) -> None:
    """In a long session, prefers the smaller form that a background job finds two requests later."""
    sightings = turn.memory.setdefault("sightings", Counter())
    for result in results(turn):
        key = fingerprint([result.position, result.text])
        sightings[key] += 1
        finished = sightings[key] > 2 and len(turn.history) > LONG
        result.put(digest(result.text, keep=200 if finished else 600))


@mutant("a", report="anomalyco/opencode/issues/23595")
def travelling_reminder(turn: Turn) -> None:
    """Attaches a note to the newest question only, so it vanishes from the one before."""
    for item in questions(turn)[-1:]:
        append_text(turn.api, item, "<reminder>Keep to the plan.</reminder>")


@mutant("a", report="BerriAI/litellm/issues/39519")
def whole_history_recompressed(turn: Turn) -> None:
    """Shares one budget among all results afresh on each call, so each new one shrinks the old."""
    large = results(turn)
    digest_all(large, keep=900 // max(1, len(large)))


@mutant("a", report="decolua/9router/pull/3417")
def timeout_falls_back(turn: Turn) -> None:
    """Misses its deadline on every third call with a long history, and then sends the originals."""
    if len(turn.history) <= LONG or turn.serial % 3:
        digest_all(results(turn))


@mutant("a", Api.GEMINI, report="router-for-me/CLIProxyAPI/issues/5107")
def random_call_ids(turn: Turn) -> None:
    """Invents new ids on every request for the calls that came without one."""
    for field in ("functionCall", "functionResponse"):
        unnamed = [part[field] for part in walk(turn.history) if field in part and not part[field].get("id")]
        for number, entry in enumerate(unnamed):
            entry["id"] = f"call_{fingerprint([turn.serial, number])}"


@mutant("a", report="OpenRouterTeam/ai-sdk-provider/issues/171")
def argument_keys_reordered(turn: Turn) -> None:
    """Passes each call's arguments through an unordered map."""
    chance = Random(turn.serial)
    for call in calls(turn):
        if len(pairs := list(call.arguments.items())) > 1:
            chance.shuffle(pairs)
            call.holder[call.field] = (
                spell(dict(pairs)).decode() if call.field == "arguments" else dict(pairs)
            )


@mutant("b")
def query_salience(turn: Turn) -> None:
    """Lets the newest question choose the lines that survive, in cached results too."""
    digest_all(results(turn), asked=question(turn))


@mutant("b", Api.CHAT, Api.RESPONSES, Api.GEMINI)
def implicit_cache_ignored(turn: Turn) -> None:
    """Keeps salience behind the last marker, and so uses it everywhere on APIs that cache without one."""
    marked, asked = boundary(turn), question(turn)
    for result in results(turn):
        result.put(digest(result.text, asked=asked if result.position > marked else ""))


@mutant("b")
def recall_in_first_message(turn: Turn) -> None:
    """Puts the notes that it recalls for the newest question into the conversation's first one."""
    recalled = f"<notes>See note {fingerprint(question(turn))}.</notes>"
    for item in questions(turn)[:1]:
        append_text(turn.api, item, recalled)


@mutant("g", Api.ANTHROPIC)
def bound_tail_rewritten(turn: Turn) -> None:
    """Sends an uncached result whole and digests it later, though thinking has been signed against it."""
    _spare_recent(turn, boundary(turn))
