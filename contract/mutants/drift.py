"""Mutants whose tools, system text, parameters, cache keys or headers do not hold still."""

from datetime import UTC, datetime
from random import Random

from distil.contract.mutants.kit.head import add_system_text, tools
from distil.contract.mutants.kit.history import fingerprint, questions, walk
from distil.contract.mutants.kit.proxy import Json, Turn
from distil.contract.mutants.kit.registry import mutant
from distil.wire.api import Api


@mutant("j", report="openai/codex/pull/2611")
def tool_order_shuffled(turn: Turn) -> None:
    """Gathers the tools from an unordered map."""
    Random(turn.serial).shuffle(tools(turn))


@mutant("j", report="maximhq/bifrost/issues/6591")
def schema_keys_shuffled(turn: Turn) -> None:
    """Keeps the order of a tool's own parameters, and loses it in the schemas nested inside them."""
    chance = Random(turn.serial)
    for tool in tools(turn):
        parameters: Json = next((schema["properties"] for schema in walk(tool) if "properties" in schema), {})
        for nested in list(walk(list(parameters.values()))):
            pairs = chance.sample(list(nested.items()), len(nested))
            nested.clear()
            nested.update(pairs)


@mutant("j", report="NousResearch/hermes-agent/pull/27675")
def clock_in_system_prompt(turn: Turn) -> None:
    """Tells the model the time, to the minute."""
    add_system_text(turn, f"It is {datetime.fromtimestamp(turn.clock(), UTC):%Y-%m-%d %H:%M}.")


@mutant("j", Api.ANTHROPIC)
def tool_choice_toggled(turn: Turn) -> None:
    """Forbids parallel calls inside a tool loop, and allows them after a question."""
    if tools(turn) and turn.history[-1:] != questions(turn)[-1:]:
        turn.body.setdefault("tool_choice", {"type": "auto"})["disable_parallel_tool_use"] = True


@mutant("n", Api.RESPONSES, report="CaddyGlow/ccproxy-api/issues/61")
def cache_key_randomised(turn: Turn) -> None:
    """Overwrites the client's cache key with a new one on each request."""
    if "prompt_cache_key" in turn.body:
        turn.body["prompt_cache_key"] = fingerprint(turn.serial)


@mutant("n", Api.CHAT, Api.RESPONSES)
def cache_key_dropped(turn: Turn) -> None:
    """Does not forward the client's cache key."""
    turn.body.pop("prompt_cache_key", None)


@mutant("n", Api.ANTHROPIC, report="Portkey-AI/gateway/pull/1592")
def beta_header_dropped(turn: Turn) -> None:
    """Does not forward the client's beta header."""
    turn.headers.pop("anthropic-beta", None)
