"""What "simpler" means for a script: fewer requests first, then fewer settings, then plainer steps.

Each candidate costs a run through a target that may be slow, so the boldest come first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from distil.shapes.client.extras import suits
from distil.shapes.models import MODELS, models_of
from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.shapes.script import EVENTS, STARTS, Act, Mishap, Profile, Quote, Revision, Script, Step
from distil.strategies.agents import agent_features
from distil.strategies.search.choices import own_markers
from distil.wire.api import Api

_ORDINARY_SIZE = 4_000
_NAMED_VARIANTS: dict[str, Sequence[str]] = {
    Act.EDIT: list(Quote),
    Act.REVISE: list(Revision),
    Act.MISHAP: list(Mishap),
    Act.COMPACTION: ("by the client", "in a reply", "at the endpoint"),
    Act.PARAMETERS: ("output limit", "tool choice", "effort", "model", "streaming"),
}
"""The acts whose `n` picks a kind and not an amount, with the name of each kind."""
_SETTINGS = (
    *("profile", "rewrites", "chunk", "streamed", "server_history", "short_head", "many_tools"),
    *("most_tools", "extras", "lifetime", "markers", "model", "thinking"),
)
"""In the order in which they are put back to their simplest."""
_Edit = Callable[[Script], Script]


def shrink(script: Script, still_fails: Callable[[Script], Script | None]) -> Script:
    """`still_fails` gives the candidate back, cut after the step that fails, or None."""
    tried = {script}
    improved = True
    while improved:
        improved = False
        for edits in _PASSES:
            for edit in list(edits(script)):
                candidate = edit(script)
                if candidate not in tried:
                    tried.add(candidate)
                    if smaller := still_fails(candidate):
                        script, improved = smaller, True
                        tried.add(script)
    return script


def candidates(script: Script) -> Iterator[Script]:
    """What `shrink` goes on to try, for as long as none of them fails."""
    return (each for edits in _PASSES for edit in edits(script) if (each := edit(script)) != script)


def features(script: Script) -> frozenset[str]:
    """How `script` differs from the simplest one. For a shrunk script, that is what its fault needs."""
    if script.agent is not None:
        return agent_features(script.agent)
    found = {
        f"{name} {value}" if not isinstance(value, int) else name.replace("_", " ")
        for name, simplest in _simplest(script.api).items()
        if (value := getattr(script, name)) != simplest and name not in ("rewrites", "extras")
    }
    found |= {f"rewrite {rewrite}" for rewrite in script.rewrites}
    found |= {f"extra {name}" for name in script.extras}
    for step in script.steps:
        if step.act is not Act.TOOL:
            found.add(f"{step.act} {step.n}" if step.act in _NAMED_VARIANTS and step.n else str(step.act))
        if step.payload.spice is not Spice.NONE:
            found.add(f"{step.payload.spice} text")
    return frozenset(found)


def features_in_words(script: Script) -> list[str]:
    """For a reader. Baselines and the JSON report keep a variant's number, and this gives its name."""

    def worded(feature: str) -> str:
        act, _, n = feature.partition(" ")
        names = None if script.agent else _NAMED_VARIANTS.get(act)
        return f"{act} ({names[int(n or 0) % len(names)]})" if names else feature

    return sorted(map(worded, features(script)))


def transplant(script: Script, api: Api) -> Script:
    """The same steps on another API."""
    simplest = Script(api, steps=script.steps, **_simplest(api))
    return structs.replace(simplest, streamed=script.streamed, rewrites=script.rewrites)


def _simplest(api: Api) -> dict[str, Any]:
    model = models_of(api)[0]
    plain = Script(api, model.name, thinking=model.thinking[0], markers=own_markers(api, Profile.SDK))
    return {name: getattr(plain, name) for name in _SETTINGS}


def _setting(**values: Any) -> _Edit:
    def edit(script: Script) -> Script:
        edited = structs.replace(script, **values)
        modes = MODELS[edited.model].thinking
        if edited.thinking not in modes:
            edited = structs.replace(edited, thinking=modes[-1]) if "model" in values else script
        return edited if suits(edited) else script

    return edit


def _fewer_starts(script: Script) -> Iterator[_Edit]:
    """First, because a proxy's start can cost more than all the other candidates together.

    A fault that does need a restart seldom needs more than a few ordinary rounds before it.
    """
    yield lambda each: structs.replace(each, steps=tuple(s for s in each.steps if s.act not in STARTS))
    for rounds in (1, 2, 3):
        yield partial(_only_a_restart, rounds)


def _only_a_restart(rounds: int, script: Script) -> Script:
    """Where `script` has a restart, and at least that many steps before it."""
    acts = [step.act for step in script.steps for _ in range(step.repeat + 1)]
    if Act.RESTART not in acts or acts.index(Act.RESTART) < rounds:
        return script
    round_ = Step(Act.TOOL, payload=Payload(size=_ORDINARY_SIZE))
    steps = structs.replace(round_, repeat=rounds - 1), Step(Act.RESTART), round_
    return Script(script.api, steps=steps, **_simplest(script.api))


def _all_settings(script: Script) -> Iterator[_Edit]:
    yield _setting(**_simplest(script.api))


def _each_setting(script: Script) -> Iterator[_Edit]:
    for name, value in _simplest(script.api).items():
        yield _setting(**{name: value})
    for rewrite in script.rewrites:
        yield _setting(rewrites=(rewrite,))


def _fewer_extras(script: Script) -> Iterator[_Edit]:
    """A search by halves finds the one extra that a fault needs. Then each is left out in turn."""
    for _ in range(len(script.extras).bit_length()):
        yield lambda each: structs.replace(each, extras=each.extras[: len(each.extras) // 2 or None])
        yield lambda each: structs.replace(each, extras=each.extras[len(each.extras) // 2 :])
    for name in script.extras:
        yield _without_extra(name)


def _without_extra(name: str) -> _Edit:
    return lambda script: structs.replace(
        script, extras=tuple(each for each in script.extras if each != name)
    )


def _fewer_steps(script: Script) -> Iterator[_Edit]:
    count = len(script.steps)
    yield lambda each: structs.replace(each, steps=tuple(step for step in each.steps if step.act is Act.TOOL))
    # From the end, so that an index still means the same step after a removal.
    for width in sorted({count // 2, count // 4, 1} - {0}, reverse=True):
        for start in reversed(range(0, count, width)):
            yield _without(start, start + width)
    for index, step in enumerate(script.steps):
        for repeat in sorted({0, 1, step.repeat // 2, step.repeat * 3 // 4, step.repeat - 1}):
            yield _step(index, _lowered("repeat", repeat))


def _plainer_steps(script: Script) -> Iterator[_Edit]:
    for index, step in enumerate(script.steps):
        yield _step(index, _ordinary)
        yield _step(index, _question)
        # A gap's length and a revision's kind are choices, not amounts.
        is_amount = step.act in (Act.TOOL, Act.CROWD, Act.SERVER_TOOL)
        for n in sorted({0, step.n // 2, step.n - 1}) if is_amount else (0,):
            yield _step(index, _lowered("n", n))
        yield _step(index, _payload(spice=Spice.NONE))
        yield _step(index, _payload(kind=PayloadKind.LOG))
        if step.payload.size > _ORDINARY_SIZE:
            yield _step(index, _payload(size=_ORDINARY_SIZE))
            yield _step(index, lambda each: _payload(size=max(_ORDINARY_SIZE, each.payload.size // 2))(each))


def _without(start: int, end: int) -> _Edit:
    return lambda script: structs.replace(script, steps=script.steps[:start] + script.steps[end:])


def _step(index: int, change: Callable[[Step], Step]) -> _Edit:
    def edit(script: Script) -> Script:
        steps = tuple(change(step) if at == index else step for at, step in enumerate(script.steps))
        return structs.replace(script, steps=steps)

    return edit


def _lowered(name: str, value: int) -> Callable[[Step], Step]:
    return lambda step: structs.replace(step, **{name: value}) if 0 <= value < getattr(step, name) else step


def _payload(**values: Any) -> Callable[[Step], Step]:
    return lambda step: structs.replace(step, payload=replace(step.payload, **values))


def _question(step: Step) -> Step:
    return step if step.act is Act.TOOL or step.act in EVENTS else Step(Act.QUESTION)


def _ordinary(step: Step) -> Step:
    """A plain tool round with plain output, or where the step prints nothing, as it is."""
    if step.act is Act.TOOL or (step.act in EVENTS and step.act is not Act.FORK):
        return step
    plain = Payload(size=min(step.payload.size or _ORDINARY_SIZE, _ORDINARY_SIZE), seed=step.payload.seed)
    return Step(Act.TOOL, payload=plain, repeat=step.repeat)


_PASSES = (_fewer_starts, _all_settings, _fewer_extras, _fewer_steps, _each_setting, _plainer_steps)
