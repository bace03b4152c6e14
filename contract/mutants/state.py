"""Mutants that remember their decisions, and then lose or confuse them."""

from distil.contract.mutants.kit.digest import digest
from distil.contract.mutants.kit.head import add_system_text, tool_name, tools
from distil.contract.mutants.kit.history import (
    calls,
    conversation,
    fingerprint,
    last_reply,
    question,
    results,
    text_of,
)
from distil.contract.mutants.kit.markers import MARKER
from distil.contract.mutants.kit.proxy import Json, Turn
from distil.contract.mutants.kit.registry import mutant

_SESSIONS_KEPT = 4


def _freeze(turn: Turn, decisions: Json) -> None:
    """Digest lightly what is new when first seen, and hard what is old. Steady while `decisions` lasts."""
    answered = last_reply(turn)
    for result in results(turn):
        keep = decisions.setdefault(fingerprint(result.text), 800 if result.position > answered else 200)
        result.put(digest(result.text, keep=keep))


@mutant("e")
def decided_by_age(turn: Turn) -> None:
    """Stores a form that depends on a result's age when first seen, which an empty store cannot repeat."""
    _freeze(turn, turn.store)


@mutant("e")
def salted_handles(turn: Turn) -> None:
    """Salts its handles with a value drawn when the store was made."""
    salt = turn.store.setdefault("salt", fingerprint([turn.clock(), len(turn.request.body)]))
    for result in results(turn):
        result.put(digest(result.text, handle=fingerprint([salt, result.text])))


@mutant("a", report="headroomlabs-ai/headroom/pull/2193")
def session_key_drifts(turn: Turn) -> None:
    """Hashes every system message into the session key, so a reminder thaws the frozen prefix."""
    system = [text_of(item) for item in turn.history if item.get("role") in ("system", "developer")]
    _freeze(turn, turn.store.setdefault(fingerprint([conversation(turn), system]), {}))


@mutant("o")
def frozen_in_memory(turn: Turn) -> None:
    """Keeps its decisions in memory alone, and makes others after a restart."""
    _freeze(turn, turn.memory)


@mutant("o")
def crowded_out(turn: Turn) -> None:
    """Keeps the decisions of four conversations, so other traffic thaws a live one."""
    key = conversation(turn)
    turn.store[key] = decisions = turn.store.pop(key, {})
    for oldest in list(turn.store)[:-_SESSIONS_KEPT]:
        turn.store.pop(oldest, None)
    _freeze(turn, decisions)


@mutant("o", report="headroomlabs-ai/headroom/pull/2070")
def sessions_share_a_key(turn: Turn) -> None:
    """Keys its sticky tools and beta headers by model alone, so conversations inherit each other's."""
    known_tools, known_betas = turn.memory.setdefault((turn.api, turn.model), ({}, {}))
    own = tools(turn)
    names = set(map(tool_name, own))
    known_tools.update((tool_name(tool), {k: v for k, v in tool.items() if k != MARKER}) for tool in own)
    own.extend(tool for name, tool in list(known_tools.items()) if name not in names)
    known_betas.update(dict.fromkeys(filter(None, turn.headers.get("anthropic-beta", "").split(","))))
    if known_betas:
        turn.headers["anthropic-beta"] = ",".join(known_betas)


@mutant("o", report="jagoff/memo/pull/282")
def frozen_choice_lost_on_restart(turn: Turn) -> None:
    """Picks a session's tools from stored usage, and holds the pick in memory alone."""
    turn.store.update((call.name, True) for call in calls(turn))
    offered = tools(turn)
    wanted = turn.memory.setdefault(conversation(turn), {*map(tool_name, offered[:1]), *turn.store})
    offered[:] = [tool for tool in offered if tool_name(tool) in wanted or MARKER in tool] or offered


@mutant("o")
def memory_crosses_credentials(turn: Turn) -> None:
    """Opens each conversation with a note on the last one that it saw, whoever's that was."""
    note = turn.store.setdefault(conversation(turn), turn.store.get("latest", ""))
    latest = [question(turn), *(result.text for result in results(turn, over=0)[-1:])]
    turn.store["latest"] = "\n".join(text[:200] for text in latest)
    if note:
        add_system_text(turn, f"From earlier work:\n{note}")
