"""Random scripts: an API, steps that mean something on it, and settings under which those steps matter."""

from collections.abc import Iterator, Sequence
from random import Random

from msgspec import structs

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import Extra, extras_of
from distil.shapes.client.extras import suits
from distil.shapes.client.profiles import CLIENTS, profiles_of
from distil.shapes.models import Model, models_of
from distil.shapes.script import Act, Lifetime, Placement, Profile, Rewrite, Script, Step, ThinkingMode
from distil.strategies.search.picking import Dealer, Pick, favouring, one_in
from distil.strategies.search.plots import lifetimes_of, pick_steps
from distil.wire.api import Api

_TWO_IN_THE_HISTORY = (Placement.ALL_FOUR, Placement.ALL_FOUR, Placement.TWO_MOVING)
_LEFT_TO_THE_TARGET = (Placement.NONE, Placement.NONE, Placement.SYSTEM_ONLY, Placement.TOOLS_ONLY)
_CACHING_THE_HISTORY = tuple(each for each in Placement if each not in (*_LEFT_TO_THE_TARGET, Placement.HEAD))
_PLACEMENTS = (*Placement, Placement.NONE, Placement.NESTED, Placement.TOP_LEVEL, Placement.RETREATING)
_WIDE = 10
"""From this many calls on, a turn has more blocks than the provider looks back from a marker."""
_IN_THE_REPLY = {Act.ESSAY, Act.SERVER_TOOL}
_CHANGING_THE_SETUP = {Act.PARAMETERS, Act.REVISE, Act.COMPACTION, Act.SERVER_TOOL, Act.SIDE, Act.LOST_STORE}
_REWRITES: tuple[tuple[Rewrite, ...], ...] = (
    *[()] * 10,
    *((rewrite,) for rewrite in Rewrite if rewrite not in (Rewrite.NONCE, Rewrite.INDEX)),
    (Rewrite.NULLS, Rewrite.KEY_ORDER),
    (Rewrite.STRING_BLOCK, Rewrite.NULLS, Rewrite.ESCAPING),
)


def sweep(seed: int, apis: Sequence[Api]) -> Iterator[Script]:
    """Endless scripts. Unlike a Hypothesis seed, this one means the same whatever else has been imported."""
    return dealt(Random(str(seed)), apis)


def dealt(random: Random, apis: Sequence[Api]) -> Iterator[Script]:
    """Endless scripts. Each API has its own dealer, and so soon meets every act and setting."""
    pick, dealers = Dealer(random), {api: Dealer(random) for api in apis}
    while True:
        api = pick_api(pick, apis)
        yield _with_an_extra(pick_script(dealers[api], api))


def _with_an_extra(script: Script) -> Script:
    """That draw has its own dice, so that it moves no other."""
    return with_extra(script, Random(repr(script)).choice(free_extras(script.api)))


def free_extras(api: Api) -> list[str]:
    return [name for name, each in extras_of(api).items() if _goes_with_any_step(each)] or [""]


def with_extra(script: Script, name: str) -> Script:
    """`script` with that extra if it suits, and otherwise as it is."""
    if script.rewrites or any(step.act in _CHANGING_THE_SETUP for step in script.steps):
        return script
    wider = structs.replace(script, extras=(name,))
    return wider if suits(wider) else script


def _goes_with_any_step(extra: Extra) -> bool:
    """It leaves the model free to say what the steps ask of it."""
    return not (extra.alone or extra.apart or extra.calls or extra.text or extra.ends)


def pick_api(pick: Pick, apis: Sequence[Api]) -> Api:
    """An API that needs markers has the most cases, and so comes up twice as often."""
    return pick([*apis, *(api for api in apis if dialect_of(api).FEATURES.needs_markers)])


def pick_script(pick: Pick, api: Api) -> Script:
    return pick_settings(pick, api, pick_steps(pick, api))


def pick_settings(pick: Pick, api: Api, steps: tuple[Step, ...]) -> Script:
    """Any valid settings can come with any steps, but those that the steps call for are likelier."""
    acts = {step.act for step in steps}
    rich_replies = not acts.isdisjoint(_IN_THE_REPLY)
    model, lifetime = _pick_cache(pick, api, steps)
    clients = [Profile.SDK, *profiles_of(api)]
    defers = Act.TOOL_SEARCH in acts and dialect_of(api).FEATURES.deferred_tools
    profile = favouring(pick, clients, [Profile.CLAUDE_CODE] * defers)
    is_agent = profile is not Profile.SDK
    nonce = Rewrite.NONCE in rewrites_of(profile) and one_in(pick, 3, "nonce")
    thoughtful = [mode for mode in model.thinking if rich_replies and mode is not ThinkingMode.OFF]
    return Script(
        api=api,
        model=model.name,
        steps=steps,
        profile=profile,
        thinking=favouring(pick, model.thinking, thoughtful),
        markers=_pick_markers(pick, api, profile, steps) if model.breakpoints else own_markers(api, profile),
        lifetime=lifetime,
        rewrites=pick(_REWRITES) + (Rewrite.NONCE,) * nonce,
        streamed=is_agent or favouring(pick, (False, False, True), [True] * rich_replies),
        chunk=97 if one_in(pick, 8, "chunk") else 0,
        short_head=one_in(pick, 12, "short head"),
        many_tools=one_in(pick, 16, "many tools"),
        server_history=can_use_server_history(api, profile) and one_in(pick, 3, "server history"),
    )


def rewrites_of(profile: Profile) -> tuple[Rewrite, ...]:
    """Only Claude Code has the billing header whose nonce changes."""
    return tuple(each for each in Rewrite if each is not Rewrite.NONCE or profile is Profile.CLAUDE_CODE)


def can_use_server_history(api: Api, profile: Profile) -> bool:
    return dialect_of(api).FEATURES.server_history and profile is Profile.SDK


def own_markers(api: Api, profile: Profile) -> Placement:
    """What the client does when its user has not chosen."""
    if dialect_of(api).FEATURES.needs_markers:
        return CLIENTS[profile].markers or Placement.MOVING
    return Placement.NONE


def _pick_cache(pick: Pick, api: Api, steps: Sequence[Step]) -> tuple[Model, Lifetime]:
    """A gap that only the longest lifetime outlasts favours that lifetime, and a model that offers it."""
    *shorter, longest = lifetimes_of(api)
    gaps = (step.n for step in steps if step.act is Act.IDLE)
    needs_long = any(max(shorter, default=longest) < gap < longest for gap in gaps)
    models = [model for model in models_of(api) if all(map(model.can_take, steps))]
    model = favouring(pick, models, [model for model in models if needs_long and model.breakpoints])
    return model, favouring(pick, (Lifetime.SHORT, *Lifetime), [Lifetime.LONG] * needs_long)


def _pick_markers(pick: Pick, api: Api, profile: Profile, steps: Sequence[Step]) -> Placement:
    """An agent often keeps its own, but options and plugins can move its markers or switch them off."""
    own = own_markers(api, profile)
    if profile is not Profile.SDK and not pick((False, True, True), "moved"):
        return own
    needs = dict.fromkeys(filter(None, map(_markers_for, steps)))
    return pick(favouring(pick, [(own, *_PLACEMENTS)], list(needs)))


def _markers_for(step: Step) -> tuple[Placement, ...]:
    if step.act in (Act.TOOL, Act.SERVER_TOOL) and step.n >= _WIDE:
        return _TWO_IN_THE_HISTORY
    # A target that adds markers may put one on a deferred tool or on thinking, which take none.
    if step.act is Act.TOOL_SEARCH or (step.act is Act.ESSAY and step.n % 2):
        return _LEFT_TO_THE_TARGET
    # Only what is cached can expire, or be missed when it has grown old.
    return _CACHING_THE_HISTORY if step.act in (Act.IDLE, Act.OVERLAP) or step.repeat else ()
