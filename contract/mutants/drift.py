"""Mutants whose tools, system text, parameters, cache keys or headers do not hold still."""

from datetime import UTC, datetime
from http import HTTPStatus
from random import Random

from distil.contract.mutants.kit.head import add_system_text, tools
from distil.contract.mutants.kit.history import conversation, fingerprint, question, questions, walk
from distil.contract.mutants.kit.proxy import Json, Turn
from distil.contract.mutants.kit.registry import mutant
from distil.wire.api import Api
from distil.wire.http import Response

_MOST_TOOLS = 30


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


@mutant("j", report="anomalyco/opencode/issues/32622")
def date_in_system_prompt(turn: Turn) -> None:
    """Tells the model the date, which changes at midnight."""
    add_system_text(turn, f"Today is {datetime.fromtimestamp(turn.clock(), UTC):%Y-%m-%d}.")


@mutant("j")
def tools_chosen_by_question(turn: Turn) -> None:
    """Of more than thirty tools, offers the thirty that suit the newest question."""
    offered = tools(turn)
    if len(offered) > _MOST_TOOLS:
        offered[:] = Random(question(turn)).sample(offered, _MOST_TOOLS)


@mutant("j", Api.ANTHROPIC)
def deferred_tool_promoted(turn: Turn) -> None:
    """Stops deferring tools once the history has loaded one."""
    if any(block.get("type") == "tool_reference" for block in walk(turn.history)):
        for tool in tools(turn):
            tool.pop("defer_loading", None)


@mutant("j", Api.ANTHROPIC, Api.CHAT)
def plain_path_differs(turn: Turn) -> None:
    """Has two code paths, and only the one for streams adds its system text."""
    if turn.streamed:
        add_system_text(turn, "Answer in Markdown.")


@mutant("n", Api.ANTHROPIC)
def key_rotated_on_rate_limit(turn: Turn) -> Response:
    """Moves to a spare key, which has a cache of its own, at the first 429."""
    response = turn.forward()
    if response.status != HTTPStatus.TOO_MANY_REQUESTS:
        return response
    turn.headers.pop("authorization", None)
    turn.headers["x-api-key"] = "spare"
    return turn.forward()


@mutant("n", Api.ANTHROPIC, report="router-for-me/CLIProxyAPI/pull/1662")
def user_id_randomised(turn: Turn) -> None:
    """Makes up a new user id, which routers pin a cache by, on each request."""
    turn.body["metadata"] = {"user_id": fingerprint(turn.serial)}


@mutant("n")
def session_header_randomised(turn: Turn) -> None:
    """Opens a new upstream session on each request."""
    turn.headers["x-session-id"] = fingerprint(turn.serial)


@mutant("d")
def tools_frozen(turn: Turn) -> None:
    """Keeps a conversation's first tools, whatever the client offers later."""
    offered = tools(turn)
    offered[:] = turn.store.setdefault(conversation(turn), list(offered))
