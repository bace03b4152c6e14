"""Hypothesis strategies for a script and for its parts.

Most arguments are pins. A pin is a value, which every example then has, or a strategy to draw the value from.
What is not pinned is drawn from the values that are valid beside the pins, so no example is thrown away.
Each strategy shrinks toward the simplest case, and a session's steps are a list, which shrinks by deletion.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar

import msgspec
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from distil.shapes.client.profiles import profiles_of
from distil.shapes.models import MODELS, Model, models_of
from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.shapes.script import Act, Lifetime, Placement, Profile, Rewrite, Script, Step
from distil.strategies.search import choices, plots
from distil.wire.api import USUAL_APIS, Api

_T = TypeVar("_T")
Pin: TypeAlias = _T | st.SearchStrategy[_T] | None

_Setup = Mapping[str, Sequence[Any]]
"""For one API, model and client, the valid values of each setting that depends on them."""

# A value that is listed several times is drawn more often.
_SIZES = (*sorted(plots.USUAL_SIZES), 60_000)
_REPEATS = (0,) * 12 + (1, 2, 3, 8, 11)
_ALWAYS_VALID: dict[str, Sequence[Any]] = {
    "lifetime": (Lifetime.SHORT, *Lifetime),
    "streamed": (False, True),
    "chunk": (0,) * 7 + (97,),
    "short_head": (False,) * 11 + (True,),
    "many_tools": (False,) * 15 + (True,),
}


def markers(model: str | None = None) -> st.SearchStrategy[Placement]:
    """Where a client puts its cache markers: any placement, or any that `model` takes."""
    if model is not None and model not in MODELS:
        raise InvalidArgument(f"model={model!r} is none of {', '.join(MODELS)}")
    return st.sampled_from(_placements(MODELS[model]) if model else Placement)


def rewrites(profile: Profile | str = Profile.SDK) -> st.SearchStrategy[tuple[Rewrite, ...]]:
    """Some of the ways in which the client `profile` respells its history, or none."""
    possible = choices.rewrites_of(_converted(Script, "profile", profile))
    return st.lists(st.sampled_from(possible), unique=True).map(tuple)


def payloads(
    kind: Pin[PayloadKind | str] = None,
    size: Pin[int] = None,
    seed: Pin[int] = None,
    spice: Pin[Spice | str] = None,
) -> st.SearchStrategy[Payload]:
    """Descriptions of bulk text, such as a tool's output. `size` is in characters."""
    return st.builds(
        Payload,
        kind=_field(Payload, "kind", kind, list(PayloadKind)),
        size=_field(Payload, "size", size, _SIZES),
        seed=_field(Payload, "seed", seed, range(24)),
        spice=_field(Payload, "spice", spice, plots.SPICES),
    )


def steps(
    act: Pin[Act | str] = None,
    n: Pin[int] = None,
    payload: Pin[Payload] = None,
    repeat: Pin[int] = None,
    apis: Iterable[Api | str] = USUAL_APIS,
) -> st.SearchStrategy[Step]:
    """Single steps. Each is valid anywhere in any session; `apis` chooses those that mean most there."""
    chosen = _apis(apis)
    any_payload = payloads()
    given = {"n": n, "payload": payload, "repeat": repeat}
    pins = {name: _pinned(Step, name, pin) for name, pin in given.items() if pin is not None}

    @cache
    def steps_of(kind: Act) -> st.SearchStrategy[Step]:
        variants = sorted(each for api in chosen for each in plots.variants_of(api, kind))
        usual: dict[str, st.SearchStrategy[Any]] = {
            "n": st.sampled_from(variants),
            "payload": st.just(Payload()) if kind in plots.WITHOUT_PAYLOAD else any_payload,
            "repeat": st.sampled_from(_REPEATS if kind in (Act.TOOL, Act.QUESTION) else (0,)),
        }
        return st.builds(Step, act=st.just(kind), **(usual | pins))

    acts = [
        each for api in chosen for each in (*[Act.TOOL] * 12, *[Act.QUESTION] * 3, *plots.weighted_acts(api))
    ]
    return _field(Step, "act", act, sorted(acts, key=list(Act).index)).flatmap(steps_of)


def deletable(step: st.SearchStrategy[Step]) -> st.SearchStrategy[Step | None]:
    """Now and then None, which stands for no step.

    Hypothesis deletes an element only if it was made by a few choices. A step takes more, so it first shrinks
    to None, which takes one.
    """
    return st.sampled_from((False,) + (True,) * 15).flatmap(lambda kept: step if kept else st.none())


_any_steps = steps  # In `sessions`, the pin hides this name.


def sessions(
    apis: Iterable[Api | str] = USUAL_APIS,
    max_steps: int = 12,
    *,
    steps: st.SearchStrategy[Step] | Step | Sequence[Pin[Step]] | None = None,
    payloads: Pin[Payload] = None,
    **settings: Pin[Any],
) -> st.SearchStrategy[Script]:
    """Scripts of valid, growing sessions, for `@given(sessions())`.

    `steps` pins every step, or is a list with one pin for each step. `payloads` pins the payload of each step
    that `steps` leaves open. `settings` pin the other fields of `Script`, such as `markers` and `rewrites`.
    """
    chosen = _apis(apis)
    if unknown := settings.keys() - {*Script.__struct_fields__} | settings.keys() & {"api"}:
        known = ", ".join(name for name in Script.__struct_fields__ if name != "api")
        raise InvalidArgument(f"sessions() cannot pin {min(unknown)}: it takes apis, payloads, {known}")
    if payloads is not None and steps is not None and not (isinstance(steps, Sequence) and None in steps):
        raise InvalidArgument("steps= leaves no payload open for payloads=: use steps(payload=...)")

    def step(pin: Pin[Step]) -> st.SearchStrategy[Step]:
        if pin is None:
            return _any_steps(payload=payloads, apis=chosen)
        return pin if isinstance(pin, st.SearchStrategy) else st.just(pin)

    if isinstance(steps, Sequence):
        history: st.SearchStrategy[Sequence[Step]] = st.tuples(*map(step, steps))
    else:
        # Hypothesis would mostly draw a step or two. Deleted steps count, so a session still shrinks to none.
        slots = st.lists(deletable(step(steps)), min_size=min(max_steps // 2, 6), max_size=max_steps)
        history = slots.map(lambda drawn: [*filter(None, drawn)])
    pins = {name: pin for name, pin in settings.items() if pin is not None}
    values = {name: pin for name, pin in pins.items() if not isinstance(pin, st.SearchStrategy)}
    # So that impossible values are refused where the test is defined.
    _allowing(chosen, {name: _converted(Script, name, value) for name, value in values.items()})
    drawn = {name: _pinned(Script, name, pin) for name, pin in {"steps": history, **pins}.items()}
    return _scripts(chosen, st.fixed_dictionaries(drawn))


@st.composite
def _scripts(draw: st.DrawFn, apis: tuple[Api, ...], pins: st.SearchStrategy[dict[str, Any]]) -> Script:
    fields = draw(pins)
    setups = _allowing(apis, {name: value for name, value in fields.items() if name != "steps"})
    for name in ("api", "model", "profile", "thinking", "markers", "server_history"):
        if name not in fields:
            valid = list(dict.fromkeys(value for setup in setups for value in setup[name]))
            # `sampled_from` draws nothing from one value, so a model with few settings would seem simplest.
            fields[name] = valid[draw(st.integers(0, len(valid) - 1))]
            setups = [setup for setup in setups if fields[name] in setup[name]]
    if "rewrites" not in fields:
        fields["rewrites"] = draw(st.just(()) | rewrites(fields["profile"]))
    fields |= {
        name: draw(st.sampled_from(each)) for name, each in _ALWAYS_VALID.items() if name not in fields
    }
    script = Script(**fields)
    if "extras" in fields:
        return script
    return choices.with_extra(script, draw(st.sampled_from(["", *choices.free_extras(script.api)])))


def _allowing(apis: tuple[Api, ...], pins: Mapping[str, Any]) -> list[_Setup]:
    """The setups in which all of `pins` are valid."""
    models = [(api, model) for api in apis for model in models_of(api)]
    if (pinned := MODELS.get(pins.get("model", ""))) and all(model != pinned for _, model in models):
        # A model that is never drawn can still be asked for.
        models += [(api, pinned) for api in apis if api in pinned.family.apis]
    setups, met = [setup for pair in models for setup in _setups(*pair)], [f"apis={', '.join(apis)}"]
    for name, pin in pins.items():
        if name in _ALWAYS_VALID:
            continue
        values = pin if isinstance(pin, tuple) else (pin,)
        fitting = [setup for setup in setups if all(value in setup[name] for value in values)]
        shown = f"{name}={', '.join(map(str, values))}"
        if not fitting:
            valid = ", ".join(dict.fromkeys(str(value) for setup in setups for value in setup[name]))
            raise InvalidArgument(f"no session has {shown} with {' and '.join(met)}; valid there: {valid}")
        setups, met = fitting, [*met, shown]
    return setups


@cache
def _setups(api: Api, model: Model) -> list[_Setup]:
    """The simplest comes first, as does the simplest value of each setting."""
    return [
        {
            "api": [api],
            "model": [model.name],
            "profile": [profile],
            "thinking": model.thinking,
            "markers": [choices.own_markers(api, profile), *_placements(model)],
            "rewrites": choices.rewrites_of(profile),
            "server_history": [False, choices.can_use_server_history(api, profile)],
        }
        for profile in profiles_of(api)
    ]


def _placements(model: Model) -> list[Placement]:
    return list(Placement) if model.breakpoints else [Placement.NONE]


def _apis(apis: Iterable[Api | str]) -> tuple[Api, ...]:
    chosen = tuple(_converted(Script, "api", api) for api in ([apis] if isinstance(apis, str) else apis))
    if not chosen:
        raise InvalidArgument("apis= names no API")
    # A set's order would change what a seed means from one run to the next.
    return tuple(api for api in Api if api in chosen)


def _field(owner: type, name: str, pin: object, usual: Sequence[Any]) -> st.SearchStrategy[Any]:
    return st.sampled_from(usual) if pin is None else _pinned(owner, name, pin)


def _pinned(owner: type, name: str, pin: object) -> st.SearchStrategy[Any]:
    if isinstance(pin, st.SearchStrategy):
        return pin.map(lambda value: _converted(owner, name, value))
    return st.just(_converted(owner, name, pin))


def _converted(owner: type, name: str, value: object) -> Any:
    """`value` as the type of that field, so that a user can write "top-level" for `Placement.TOP_LEVEL`."""
    try:
        return msgspec.convert(value, owner.__annotations__[name])
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"{name}={value!r} is not valid: {error}") from None
