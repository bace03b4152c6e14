"""The steps of a random script: a history to act on, a few kinds of step used heavily, and time to age.

Drawing every step from all kinds alike seldom gives the same kind twice, or a step what it needs to matter.
So this is swarm testing, over short runs of related steps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from distil.shapes.apis import dialect_of
from distil.shapes.models import models_of
from distil.shapes.payload import ACCEPTED_SPICES, Payload, PayloadKind, Spice
from distil.shapes.script import EVENTS, NEVER_DRAWN, UPSETS, Act, Mishap, Quote, Revision, Step
from distil.strategies.search.picking import Pick, favouring, one_in
from distil.wire.api import Api

DAY = 86_400
GAPS = (70, 200, 280, 320, 700, 1_700, 1_900, 3_500, 3_700, 5_000, 42_000, 45_000, 90_000)
"""Either side of each lifetime: 5 and 30 minutes, 1, 12 and 24 hours."""
PAST_A_LINE_BUFFER = 140_000
"""An answer with an event longer than the 64 KiB that line readers often stop at."""

# A kind with more cases to it comes up more often.
_WEIGHTS = {
    Act.IDLE: 7,
    **dict.fromkeys((Act.ESSAY, Act.EDIT, Act.REVISE, Act.PARAMETERS, Act.SERVER_TOOL), 3),
    **dict.fromkeys((Act.IMAGE, Act.COMPACTION, Act.EXPAND, Act.OVERLAP, Act.UPSTREAM_ERROR, Act.MISHAP), 3),
    **dict.fromkeys((Act.TOOL, Act.READ, Act.RESTART, Act.SYSTEM, Act.TOOL_SEARCH), 2),
}
_VARIANTS: dict[Act, Sequence[int]] = {
    Act.TOOL: (0, 1, 2, 24),
    Act.QUESTION: range(16),
    Act.SERVER_TOOL: (0, 1, 11, 11),
    Act.EDIT: (*range(len(Quote)), 0, 1),
    Act.REVISE: range(list(Revision).index(Revision.BOOKKEEPING)),
    Act.PARAMETERS: range(5),
    **dict.fromkeys((Act.UPSTREAM_ERROR, Act.OUTAGE), range(4)),
    # A slow reply can only show a steady change, and costs a wait where it does.
    Act.MISHAP: range(list(Mishap).index(Mishap.SLOW)),
    **dict.fromkeys((Act.FULL_STORE, Act.LOCKED_STORE, Act.UNREACHABLE_STORE), range(3)),
    Act.SLOW_CLOCK: (400, 4_000),
    Act.CROWD: (0, 1, 4, 9),
    Act.OVERLAP: (0, 700, 5_000),
    Act.IMAGE: (0, 0, 1, 2, 7, 7, 11),
    **dict.fromkeys((Act.COMPACTION, Act.EXPAND, Act.SIDE, Act.REWIND), range(3)),
    **dict.fromkeys((Act.READ, Act.REREAD, Act.FORK, Act.CREDENTIAL, Act.ESSAY), (0, 1)),
}
_LEAD_INS: dict[Act, Sequence[Act | None]] = {
    Act.EDIT: (None, Act.READ, Act.READ, Act.READ, Act.WRITE, Act.TOOL),
    Act.REREAD: (None, Act.READ, Act.READ, Act.WRITE, Act.EDIT),
    **dict.fromkeys((Act.REVISE, Act.EXPAND, Act.FORK), (None, None, Act.TOOL)),
}
"""For an act, the acts that may come first and make the file or result that it refers to."""
_SEQUELS: dict[Act, Sequence[Act | None]] = {
    **dict.fromkeys((Act.READ, Act.WRITE), (None, Act.EDIT, Act.EDIT, Act.REREAD)),
    **dict.fromkeys(EVENTS, (None, None, None, Act.TOOL, Act.TOOL, Act.QUESTION)),
}
"""For an act, the acts that may follow and show its effect."""
WITHOUT_PAYLOAD = {Act.IDLE, Act.RESTART, Act.RETRY, Act.REWIND, Act.OUTAGE, Act.UPSTREAM_ERROR, Act.MISHAP}
WITHOUT_PAYLOAD |= {Act.NEW_TOKEN, *UPSETS}
_OUTSIDE_RESULTS = (Act.PASTE, Act.ESSAY, Act.DOCUMENT, Act.IMAGE)

USUAL_SIZES = (0, 40, 300, 900) * 2 + (2_500,) * 28 + (4_000,) * 9 + (9_000, 9_000, 20_000)
_HEAVY = (0, 2_500, 9_000, 9_000, 20_000, 20_000, 20_000, 60_000)
"""For the few sessions that pass the sizes at which real compressors first act."""
_LIGHT = (0, 40, 40, 300, 300, 300, 900, 2_500)
_WORTH_COMPRESSING = (0,) + (2_500,) * 9 + (4_000,) * 5 + (9_000,)
SPICES = (Spice.NONE,) * 8 + ACCEPTED_SPICES
_HARD_TO_RELAY = (Spice.PROTOCOL, Spice.PROTOCOL, Spice.LETTERS, Spice.TERMINAL, Spice.WIDE)
MOST_GAPS_IN_A_ROW = 24


def pick_steps(pick: Pick, api: Api) -> tuple[Step, ...]:
    kinds = [pick(weighted_acts(api)) for _ in range(pick((1, 3, 4, 4, 5, 5, 6)))]
    sizes = _HEAVY if one_in(pick, 25, "heavy") else USUAL_SIZES
    if sizes is _HEAVY:
        # Every later request carries the bulk again.
        del kinds[2:]
    plot = _Plot(pick, api, sizes, _any_payload(pick, USUAL_SIZES, ACCEPTED_SPICES))
    return (*plot.opening(), *plot.middle(kinds), *plot.ending())


def pick_step(pick: Pick, api: Api = Api.ANTHROPIC) -> Step:
    """One step by itself. Every kind means something on Anthropic."""
    act = pick((Act.TOOL,) * 12 + weighted_acts(api))
    sizes = _HEAVY if one_in(pick, 12, "heavy") else USUAL_SIZES
    return _Plot(pick, api, sizes, _any_payload(pick, USUAL_SIZES, SPICES)).step(act)


@cache
def lifetimes_of(api: Api) -> list[int]:
    """The seconds after which the cache of some model on `api` may expire, shortest first."""
    return sorted({lifetime for model in models_of(api) for lifetime in model.family.lifetimes})


@cache
def weighted_acts(api: Api) -> tuple[Act, ...]:
    """The acts that mean something on `api`, each repeated by its weight."""
    features = dialect_of(api).FEATURES
    binds = any(model.binds for model in models_of(api))
    supported = {
        Act.TOOL_SEARCH: features.deferred_tools,
        Act.SERVER_TOOL: features.server_tools,
        # What these put at risk is thinking that is bound to the prefix.
        **dict.fromkeys((Act.QUICK_EXPAND, Act.NEW_TOKEN, Act.LOST_STORE), binds),
    }
    meaningful = (act for act in Act if supported.get(act, act not in NEVER_DRAWN))
    return tuple(act for act in meaningful for _ in range(_WEIGHTS.get(act, 1)))


@cache
def variants_of(api: Api, act: Act) -> Sequence[int]:
    if act is not Act.IDLE:
        return _VARIANTS.get(act, (0,))
    near = [gap for gap in GAPS for lifetime in lifetimes_of(api) if lifetime / 2 < gap < lifetime * 1.1]
    return (*GAPS, *near, *near)


def _any_payload(pick: Pick, sizes: Sequence[int], spices: Sequence[Spice]) -> Payload:
    return Payload(pick(tuple(PayloadKind)), pick(sizes), pick(range(24)), pick(spices))


@dataclass(frozen=True)
class _Plot:
    pick: Pick
    api: Api
    sizes: Sequence[int]
    theme: Payload
    """About half of the payloads are of its kind and spice, and some are the very same text."""

    def opening(self) -> Iterator[Step]:
        for _ in range(self.pick((0, 1, 1, 1, 2, 2))):
            yield self._round(_WORTH_COMPRESSING)
        for _ in range(self.pick((0, 2, 3, 4)) if self.sizes is _HEAVY else 0):
            yield self._round(_HEAVY)

    def middle(self, kinds: Sequence[Act]) -> Iterator[Step]:
        """Each kind at least once, in any order. Now and then one goes on and on, for targets that count."""
        waiting = [act for act in kinds for _ in range(self.pick((1, 1, 1, 1, 2, 2, 3)))]
        while waiting:
            yield from self._with_context(waiting.pop(self.pick(range(len(waiting)))))
        for _ in range(self.pick((0,) * 30 + (5, 9))):
            yield from replace(self, sizes=_LIGHT)._with_context(kinds[0])

    def ending(self) -> Iterator[Step]:
        """Steps that age the history, since some targets rewrite only what is old."""
        pick = self.pick
        if one_in(pick, 8, "questions"):
            # Several kinds of content share one run of questions, which is the costly part.
            yield from (self.step(pick(_OUTSIDE_RESULTS)) for _ in range(pick((0, 2, 3, 3, 4))))
            yield Step(Act.QUESTION, pick(_VARIANTS[Act.QUESTION]), repeat=pick((8, 8, 9, 11)))
        elif one_in(pick, 16, "rounds"):
            yield Step(Act.TOOL, payload=self._payload(_LIGHT), repeat=pick((3, 7, 11, 23)))
        elif one_in(pick, 16, "long answer"):
            # Last, so that it is sent back only once.
            yield Step(Act.ESSAY, payload=self._payload((PAST_A_LINE_BUFFER,)))
        elif act := pick((None, Act.TOOL, Act.TOOL, Act.TOOL, Act.QUESTION)):
            yield self._plain(act)

    def step(self, act: Act) -> Step:
        n = self.pick(variants_of(self.api, act), act)
        if act in WITHOUT_PAYLOAD:
            return Step(act, n)
        payload = self._payload(self.sizes)
        if act is Act.ESSAY:
            size = PAST_A_LINE_BUFFER if one_in(self.pick, 50, "long essay") else payload.size
            payload = Payload(payload.kind, size, payload.seed, favouring(self.pick, SPICES, _HARD_TO_RELAY))
        return Step(act, n, payload)

    def _with_context(self, act: Act) -> Iterator[Step]:
        if lead_in := self.pick(_LEAD_INS.get(act, (None,))):
            yield self._plain(lead_in)
        step = self.step(act)
        yield step
        for _ in range(self._repeats_of_gap(step.n) if act is Act.IDLE else 0):
            yield from (self._round(_LIGHT), step)
        if sequel := self.pick(_SEQUELS.get(act, (None,))):
            yield self._plain(sequel)

    def _repeats_of_gap(self, gap: int) -> int:
        """How often a gap comes again, which keeps a cache warm past its lifetime and sometimes for a day."""
        to_a_day = DAY // gap
        lasts = gap < lifetimes_of(self.api)[-1] and to_a_day <= MOST_GAPS_IN_A_ROW
        if lasts and self.pick((False, True, True, True) if to_a_day <= 2 else (False, False, True), "day"):
            return to_a_day
        return self.pick((0, 0, 0, 0, 1, 2))

    def _plain(self, act: Act) -> Step:
        return self._round(self.sizes) if act is Act.TOOL else self.step(act)

    def _round(self, sizes: Sequence[int]) -> Step:
        return Step(Act.TOOL, payload=self._payload(sizes))

    def _payload(self, sizes: Sequence[int]) -> Payload:
        pick = self.pick
        if not one_in(pick, 2, "themed"):
            return _any_payload(pick, sizes, SPICES)
        if self.theme.size in sizes and one_in(pick, 4, "repeated"):
            return self.theme
        return replace(self.theme, size=pick(sizes), seed=pick(range(24)))
