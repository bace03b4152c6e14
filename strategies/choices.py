"""Every choice that makes a script. The first option is the dull one, and repeats give weight."""

from collections.abc import Iterator, Sequence
from itertools import count
from random import Random
from typing import Protocol, TypeVar

from distil.shapes.models import models_of
from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.shapes.profiles import CLIENTS, profiles_of
from distil.shapes.script import Act, Lifetime, Placement, Profile, Quote, Revision, Rewrite, Script, Step
from distil.wire.api import Api

_T = TypeVar("_T")


class Pick(Protocol):
    def __call__(self, options: Sequence[_T], /) -> _T: ...


GAPS = (70, 200, 280, 320, 700, 1_700, 1_900, 3_500, 3_700, 5_000, 42_000, 45_000, 90_000)
"""Either side of each lifetime: 5 and 30 minutes, 1, 12 and 24 hours."""

# Weighted so that the rarest mutants of `python -m benchmarks power` come up.
_COMMON = {
    Act.TOOL: 16,
    **dict.fromkeys((Act.QUESTION, Act.IDLE), 5),
    Act.EDIT: 4,
    **dict.fromkeys((Act.READ, Act.ESSAY, Act.IMAGE, Act.OVERLAP), 3),
    **dict.fromkeys((Act.REREAD, Act.REVISE, Act.PASTE, Act.DOCUMENT), 2),
}
_REPEATS: dict[Act, Sequence[int]] = {Act.QUESTION: (0, 0, 8)}
_ACTS = [act for act in Act for _ in range(_COMMON.get(act, 1))]
_VARIANTS: dict[Act, Sequence[int]] = {
    Act.TOOL: (0,) * 10 + (1, 1, 2, 24),
    Act.QUESTION: range(16),
    Act.SERVER_TOOL: (0, 0, 1, 11),
    Act.EDIT: range(len(Quote)),
    Act.REVISE: range(len(Revision)),
    Act.PARAMETERS: range(5),
    Act.COMPACTION: range(3),
    Act.UPSTREAM_ERROR: range(4),
    Act.EXPAND: range(3),
    Act.SIDE: range(3),
    Act.REWIND: range(3),
    Act.CROWD: (0, 0, 1, 1, 4, 9),
    Act.OVERLAP: (0, 0, 700, 5_000),
    Act.IDLE: GAPS,
    Act.IMAGE: (0, 1, 2, 7, 7),
    **dict.fromkeys((Act.READ, Act.REREAD, Act.FORK, Act.CREDENTIAL), (0, 1)),
}
_WITHOUT_PAYLOAD = {Act.IDLE, Act.RESTART, Act.RETRY, Act.REWIND, Act.UPSTREAM_ERROR}
_SIZES = (0, 40, 300, 900, 900) + (2_500,) * 14 + (4_000,) * 8 + (9_000, 9_000, 20_000)
_SPICES = (Spice.NONE,) * 16 + tuple(Spice) + (Spice.PROTOCOL,) * 3
_PLACEMENTS = (*Placement, Placement.NESTED, Placement.NESTED, Placement.NONE, Placement.TWO_MOVING)
_REWRITES: tuple[tuple[Rewrite, ...], ...] = (
    *[()] * 10,
    *((rewrite,) for rewrite in Rewrite),
    *[(Rewrite.NONCE,)] * 3,
    (Rewrite.INDEX, Rewrite.KEY_ORDER),
    (Rewrite.STRING_BLOCK, Rewrite.NULLS, Rewrite.ESCAPING),
)
_LENGTHS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16)


def pick_step(pick: Pick) -> Step:
    act = pick(_ACTS)
    n = pick(_VARIANTS.get(act, (0,)))
    if act in _WITHOUT_PAYLOAD:
        return Step(act, n)
    size = pick((*_SIZES, *(140_000,) * 3) if act is Act.ESSAY else _SIZES)
    payload = Payload(pick(tuple(PayloadKind)), size, pick(range(24)), pick(_SPICES))
    return Step(act, n, payload, pick(_REPEATS.get(act, (0,))))


def pick_script(pick: Pick, apis: Sequence[Api], steps: tuple[Step, ...]) -> Script:
    api = pick(apis)
    model = pick(models_of(api))
    profile = pick([Profile.SDK, *profiles_of(api)])
    rewrites = pick(_REWRITES)
    if Rewrite.NONCE in rewrites and profile is not Profile.CLAUDE_CODE:
        rewrites = ()
    is_agent = profile is not Profile.SDK
    return Script(
        api=api,
        model=model.name,
        steps=steps,
        profile=profile,
        thinking=pick(model.thinking),
        markers=own_markers(api, profile) if is_agent or not model.breakpoints else pick(_PLACEMENTS),
        lifetime=pick((Lifetime.SHORT, *Lifetime)),
        rewrites=rewrites,
        streamed=is_agent or pick((False, False, True)),
        chunk=pick((0,) * 7 + (97,)),
        short_head=pick((False,) * 11 + (True,)),
        many_tools=pick((False,) * 19 + (True,)),
        server_history=api is Api.RESPONSES and not is_agent and pick((False,) * 5 + (True,)),
    )


def own_markers(api: Api, profile: Profile) -> Placement:
    """What the client does when its user has not chosen."""
    if api is Api.ANTHROPIC:
        return CLIENTS[profile].markers or Placement.MOVING
    return Placement.NONE


def random_script(random: Random, apis: Sequence[Api]) -> Script:
    # Anthropic's markers make for the most cases.
    weighted = [*apis, *(api for api in apis if api is Api.ANTHROPIC)]
    steps = tuple(pick_step(random.choice) for _ in range(random.choice(_LENGTHS)))
    return pick_script(random.choice, weighted, steps)


def sweep(seed: int, apis: Sequence[Api]) -> Iterator[Script]:
    """Endless scripts. Unlike a Hypothesis seed, this one means the same whatever else has been imported."""
    return (random_script(Random(f"{seed}/{index}"), apis) for index in count())
