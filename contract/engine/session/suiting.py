"""Makes a script suit both ends of a target: the client's dialect, and the model that the target really asks.

A gateway cannot be blamed for what its upstream has no words for, so such steps become plain ones.
"""

from collections.abc import Callable

from msgspec import structs

from distil.contract.provider.facts import Caching, Facts, facts_for
from distil.contract.translation.writing import is_foreign, is_native
from distil.shapes.apis import dialect_of
from distil.shapes.client.extras import taken_by
from distil.shapes.client.platforms import suited_to
from distil.shapes.models import MODELS, Model, models_of
from distil.shapes.script import Act, Lifetime, Placement, Profile, Rewrite, Script, Step, ThinkingMode
from distil.wire.api import Api
from distil.wire.model_names import vendor_of
from distil.wire.routes import OPENROUTER, Destination, Platform

_CHARACTERS_PER_TOKEN = 5
_MOST_SYSTEM_CHARACTERS = 21_000
_TELLING = ("is_claude", "caching", "binds_thinking", "signs_calls", "thinking_types", "retentions")
"""The facts by which two models are alike, those that matter most first."""
_THINKING = {
    "disabled": ThinkingMode.OFF,
    "enabled": ThinkingMode.BUDGETED,
    "adaptive": ThinkingMode.ADAPTIVE,
}
_OF_ONE_DIALECT = (Act.SERVER_TOOL, Act.TOOL_SEARCH, Act.SEALED)
_WITH_FOREIGN_HISTORY = (Act.CROWD, Act.CREDENTIAL)
_ONLY_AS_SENT = (Act.LEAVE, Act.JOIN, Act.THREAD)
"""These need the provider and the model that the client itself names."""
_EDITS = (Act.REVISE, Act.COMPACTION)
# Codex has free-form tools, and Gemini CLI sends a signature back without the thought that it signs.
_STAND_INS = {Profile.CODEX: Profile.OPENCODE, Profile.GEMINI_CLI: Profile.SDK}


def suited(
    script: Script, name: str | None, platform: Platform, to: Destination | None
) -> tuple[Script, Model | None]:
    """The script to play, and what its client knows of the model. `name` is the one given with `--model`.

    A destination with no model passes on whichever the client names.
    """
    if to is None:
        return script, None
    asked = name or script.model
    script = _with_steps(script, lambda step: Step(Act.IDLE) if step.act in _ONLY_AS_SENT else step)
    if name or to.model:
        script = _with_steps(script, lambda step: Step(Act.QUESTION) if _switches_models(step) else step)
    to = to._replace(model=to.model or asked)
    facts, known = facts_for(to.route.api, to.model), MODELS[script.model]
    if to.route is not OPENROUTER:
        script = suited_to(to.route, script)
    foreign = is_foreign(script.api, asked, to)
    if foreign and not is_native(script.api, to):
        script, known = _for_another_maker(script, facts)
    elif to.model != script.model:
        known = _likest(script.api, facts)
    if foreign:
        script, known = _in_neutral_terms(script, known, facts)
    if facts.is_claude and dialect_of(script.api).FEATURES.needs_markers:
        modes = tuple(mode for kind, mode in _THINKING.items() if kind in facts.thinking_types)
        known = structs.replace(known, thinking=modes)
    if script.thinking not in known.thinking:
        script = structs.replace(script, thinking=known.thinking[-1])
    # A cloud takes only some of what the maker does.
    is_own = not foreign and to.route.platform in (platform, Platform.DIRECT)
    script = structs.replace(script, extras=taken_by(to.model, script) if is_own else ())
    enough = min(facts.minimum_tokens * _CHARACTERS_PER_TOKEN, _MOST_SYSTEM_CHARACTERS)
    return script, structs.replace(
        known,
        system_chars=max(known.system_chars, enough),
        system_messages=known.system_messages and facts.system_messages,
    )


def _likest(api: Api, facts: Facts) -> Model:
    def likeness(other: Model) -> tuple[bool, ...]:
        its = facts_for(api, other.name)
        return other.name == facts.model, *(getattr(facts, name) == getattr(its, name) for name in _TELLING)

    return max((each for each in MODELS.values() if api in each.family.apis), key=likeness)


def _for_another_maker(script: Script, facts: Facts) -> tuple[Script, Model]:
    """OpenAI's markers and lifetimes mean nothing there, but a Chat client can use OpenRouter's."""
    own = MODELS[script.model]
    if dialect_of(script.api).FEATURES.needs_markers:
        # Gateways make explicit Gemini caches of markers, which sessions do not model.
        return (
            structs.replace(script, markers=Placement.NONE) if vendor_of(facts.model) == "google" else script
        ), own
    conventions = models_of(script.api, Platform.OPENROUTER)
    if not (own.breakpoints and conventions and facts.caching is Caching.MARKERS):
        plain = structs.replace(own, breakpoints=False, reasons_on_chat=True)
        return structs.replace(script, lifetime=Lifetime.SHORT), plain
    if script.markers is Placement.NONE and script.lifetime is not Lifetime.SHORT:
        script = structs.replace(script, markers=Placement.MOVING)
    return script, structs.replace(conventions[0], thinking=own.thinking)


def _in_neutral_terms(script: Script, known: Model, facts: Facts) -> tuple[Script, Model]:
    def plain(step: Step) -> Step:
        if step.act in _OF_ONE_DIALECT or (step.act in _EDITS and facts.binds_thinking):
            return structs.replace(step, act=Act.TOOL, n=0)
        if step.act in _WITH_FOREIGN_HISTORY and facts.signs_calls:
            return Step(Act.IDLE)
        counts_tokens = step.act is Act.SIDE and step.n % 3 == 1
        return (
            structs.replace(step, n=0) if counts_tokens or step.act in (Act.COMPACTION, Act.ESSAY) else step
        )

    upstream = _likest(facts.api, facts)
    script = structs.replace(
        _with_steps(script, plain),
        profile=_STAND_INS.get(script.profile, script.profile),
        rewrites=tuple(each for each in script.rewrites if each is not Rewrite.INDEX),
        server_history=False,
    )
    may_think = upstream.reasons_on_chat or not models_of(facts.api, Platform.OPENROUTER)
    return script, structs.replace(
        known,
        binds=False,
        thinking=known.thinking if may_think else (ThinkingMode.OFF,),
        system_messages=known.system_messages and upstream.system_messages,
        rich_tools=known.rich_tools and upstream.rich_tools,
    )


def _switches_models(step: Step) -> bool:
    return step.act is Act.PARAMETERS and step.n % 5 == 3


def _with_steps(script: Script, change: Callable[[Step], Step]) -> Script:
    return structs.replace(script, steps=tuple(map(change, script.steps)))
