"""A fixed set of scripts that uses every setting and kind of step, each on a history worth compressing.

It also holds every extra, and with the help of `pairs`, each step beside each setting that bears on it.
The likeliest to find a fault come first, so that even a slow target fails early.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, zip_longest
from typing import Any

from msgspec import structs

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import extras_of
from distil.shapes.client.profiles import profiles_of
from distil.shapes.models import Model, models_of
from distil.shapes.payload import ACCEPTED_SPICES, Payload, PayloadKind, Spice
from distil.shapes.script import (
    UPSTREAM_STATUSES,
    Act,
    Lifetime,
    Mishap,
    Placement,
    Profile,
    Quote,
    Revision,
    Rewrite,
    Script,
    Step,
)
from distil.strategies.hazards import hazard_scripts
from distil.strategies.packing import openings, packed
from distil.strategies.pairs import completing
from distil.strategies.promising import promising_scripts
from distil.strategies.search.choices import own_markers
from distil.strategies.search.plots import DAY, GAPS, MOST_GAPS_IN_A_ROW, PAST_A_LINE_BUFFER
from distil.strategies.upsets import upset_scripts
from distil.wire.api import Api

_SIZE = 4_000


def covering(apis: Sequence[Api], *, essential: bool = False, promising: bool = False) -> list[Script]:
    """The `essential` ones exercise every clause, but not every value. A `promising` target gets more."""
    listed = ([*_of_one_api(api, essential), *(promising_scripts(api) if promising else ())] for api in apis)
    return [script for script in chain.from_iterable(zip_longest(*listed)) if script]


@cache
def for_pairs(api: Api) -> list[Script]:
    """Those that only bring together what the others hold apart."""
    return list(completing(api, _written(api, False)))


def _of_one_api(api: Api, essential: bool) -> list[Script]:
    return [*_written(api, essential), *(() if essential else for_pairs(api))]


@cache
def _written(api: Api, essential: bool) -> list[Script]:
    return list(_scripts(api, essential))


def _do(act: Act, n: int = 0, seed: int = 0, size: int = _SIZE, repeat: int = 0, **payload: Any) -> Step:
    return Step(act, n, Payload(size=size, seed=seed, **payload), repeat)


def _tools(count: int, seed: int = 0, size: int = _SIZE, **payload: Any) -> Step:
    return _do(Act.TOOL, 0, seed, size, count - 1, **payload)


def _ask(topic: int = 0) -> Step:
    return Step(Act.QUESTION, topic)


def _among_rounds(first: int, *events: Step) -> Iterator[Step]:
    """`first` tool rounds, then each event with one more round to show its effect."""
    yield _tools(first)
    for seed, event in enumerate(events, first):
        yield from (event, _tools(1, seed))


def _scripts(api: Api, essential: bool) -> Iterator[Script]:
    models, features = models_of(api), dialect_of(api).FEATURES

    def script(*steps: Step, model: Model = models[0], profile: Profile = Profile.SDK, **rest: Any) -> Script:
        model = next(each for each in (model, *models) if all(map(each.can_take, steps)))
        usual: dict[str, Any] = {"markers": own_markers(api, profile), "thinking": model.thinking[0]}
        usual |= {"streamed": profile is not Profile.SDK}
        if rest.get("thinking") not in (None, *model.thinking):
            rest["thinking"] = model.thinking[-1]
        return Script(api, model.name, steps, profile, **(usual | rest))

    agents = profiles_of(api)[1:]
    thinker: dict[str, Any] = {"model": models[-1], "thinking": models[-1].thinking[-1]}
    yield script(_tools(3), _ask(1), _ask(2), _tools(2, 4, kind=PayloadKind.JSON))
    if features.needs_markers:
        yield script(_tools(4), _ask(1), markers=Placement.TOP_LEVEL)
    yield script(_tools(3, kind=PayloadKind.JSON, size=12_000), Step(Act.RESTART), _tools(2, 3), _ask(1))
    yield script(*_edits(), profile=agents[0])
    yield script(_tools(7), _do(Act.SERVER_TOOL), _tools(5, 7), _ask(), streamed=True, chunk=97, **thinker)
    for rewrite in Rewrite:
        profile = Profile.CLAUDE_CODE if rewrite is Rewrite.NONCE else Profile.SDK
        if profile in profiles_of(api):
            yield script(_tools(2), _ask(), _tools(1, 2), profile=profile, rewrites=(rewrite,))
    for steps in (*_idle_gaps(), *_events(), *_revisions(), *_contents()):
        yield script(*steps)
    yield from upset_scripts(api, essential=essential)
    if essential:
        return
    yield from _with_extras(api)
    yield from hazard_scripts(api)
    mishaps = (Step(Act.MISHAP, list(Mishap).index(each)) for each in (Mishap.REFUSED, Mishap.SLOW))
    yield script(
        *_among_rounds(1, Step(Act.UPSTREAM_ERROR, UPSTREAM_STATUSES.index(429)), *mishaps), streamed=True
    )
    yield script(*_every_step(), streamed=True, thinking=models[0].thinking[-1])
    yield script(*_aged(), streamed=True, thinking=models[0].thinking[-1])
    yield script(*_outages(models[-1]), profile=agents[0], **thinker)
    yield script(_tools(2), _ask(1), _tools(1, 2), _ask(2), many_tools=True)
    yield script(*_failed_edit(), Step(Act.REWIND), _ask(), Step(Act.RESTART), _tools(1, 2))
    # This edit's quote is in view already, in the file as it was read.
    twice = _tools(1, size=12_000, kind=PayloadKind.SOURCE), _do(Act.READ, size=12_000), _ask()
    yield script(*twice, _do(Act.EDIT, list(Quote).index(Quote.TOOL_OUTPUT)), _ask())
    yield script(_do(Act.ESSAY, size=PAST_A_LINE_BUFFER), _do(Act.WRITE, size=20_000), streamed=True)
    for profile in agents:
        yield script(*_every_step(), *_edits(), profile=profile, **thinker)
        yield script(_tools(2), _do(Act.CROWD, 1), _do(Act.SYSTEM, seed=2), _tools(2, 3), profile=profile)
    for model in models:
        steps = (_tools(2), _ask(1), _tools(1, 2, spice=Spice.LETTERS), _do(Act.EXPAND), _tools(1, 5))
        yield script(*steps, Step(Act.IDLE, 5_000), _tools(2, 6), model=model, thinking=model.thinking[-1])
    marked = next((model for model in models if model.breakpoints), None)
    for placement in Placement if marked and not features.needs_markers else ():
        yield script(_tools(4), _ask(1), _tools(2, 4), model=marked or models[0], markers=placement)
    for lifetime in list(Lifetime)[1:] if marked else ():
        for model in dict.fromkeys((models[0], marked or models[0])):
            gaps = (Step(Act.IDLE, 700), _tools(1, 4), Step(Act.IDLE, 3_500), _ask(), Step(Act.IDLE, 45_000))
            yield script(_tools(4), *gaps, _tools(2, 5), model=model, lifetime=lifetime)
    if marked and not features.needs_markers:
        # A gateway that adds markers of its own has to give them the lifetime of the client's later one.
        yield script(_tools(2), _ask(), model=marked, markers=Placement.NESTED, lifetime=Lifetime.LONG)
    if features.needs_markers:
        for placement in (Placement.HEAD, Placement.LAGGING, Placement.NONE, Placement.ASSISTANT):
            yield script(_tools(4), _ask(1), _tools(1, 4, size=0), markers=placement, **thinker)
        for placement in (Placement.TOP_LEVEL, Placement.ALL_FOUR, Placement.NESTED, Placement.SYSTEM_ONLY):
            yield script(_tools(2), _do(Act.IMAGE, 1), _ask(), markers=placement, lifetime=Lifetime.LONG)
        yield script(_tools(2), markers=Placement.TOOLS_ONLY, lifetime=Lifetime.LONG)
        # The last request before the gap asks for no long lifetime, but the earlier entries still have one.
        outlived = (_tools(5), Step(Act.IDLE, 700), _tools(2, 5))
        yield script(*outlived, markers=Placement.LEFT_OUT_ONCE, lifetime=Lifetime.LONG)
        yield script(*_failed_edit(), _tools(3, 2), Step(Act.IDLE, 5_000), _tools(2, 5))
        for placement in (Placement.TWO_MOVING, Placement.ALL_FOUR, Placement.MOVING):
            wide = (_do(Act.TOOL, 24, 2), _do(Act.FORK, 1), _do(Act.SERVER_TOOL, 11), _tools(1, 3))
            yield script(_tools(2), *wide, markers=placement)
    if features.deferred_tools:
        for placement in (Placement.MOVING, Placement.NONE):
            loaded = (_tools(1), _do(Act.TOOL_SEARCH), _tools(2, 1))
            yield script(*loaded, profile=Profile.CLAUDE_CODE, markers=placement, lifetime=Lifetime.LONG)
    if features.ends_in_thinking:
        yield script(_tools(1), _do(Act.ESSAY, 1), _tools(1, 1), markers=Placement.SYSTEM_ONLY, **thinker)
    if marked and features.longest_lifetime:
        gap = max(gap for gap in GAPS if gap < features.longest_lifetime)
        if DAY // gap <= MOST_GAPS_IN_A_ROW:
            yield script(*_warm_day(gap), model=marked, lifetime=Lifetime.LONG)
    if binding := next((model for model in models if model.binds), None):
        bound: dict[str, Any] = {"model": binding, "thinking": binding.thinking[-1]}
        yield script(_tools(3), _do(Act.SIDE, 1), _tools(1, 3), extras=("batch",), **bound)
        # The cache expires under a model that binds nothing, and the client then goes back to its thinking.
        away = Step(Act.PARAMETERS, 3), Step(Act.IDLE, 5_000), _tools(1, 5), Step(Act.REWIND, 1)
        yield script(_tools(5), *away, _tools(1, 6), **bound)
        for event in Act.NEW_TOKEN, Act.LOST_STORE:
            yield script(
                _tools(3, kind=PayloadKind.JSON),
                _do(Act.QUICK_EXPAND),
                *_among_rounds(1, Step(event)),
                **bound,
            )
    if features.server_history:
        yield script(_tools(3), _ask(), _tools(1, 3), server_history=True, **thinker)
    yield script(_tools(3), _ask(), short_head=True)
    # A large crowd is slow, so it comes only where markers say exactly what a target had to remember.
    yield script(_tools(2), _do(Act.CROWD, 130 if features.needs_markers else 20, size=2_500), _tools(2, 2))
    yield script(_tools(8, size=2_500), _ask(1), _tools(52, 8, 700), _ask(2))
    yield script(_tools(4, size=30_000), _ask(1), _tools(3, 4, 200_000), _ask(2), _tools(1, 9))


def _with_extras(api: Api) -> Iterator[Script]:
    """Every extra in a streamed session, and again in a plain one if it shows in a reply."""
    extras = extras_of(api)
    in_replies = [name for name, each in extras.items() if each.says or each.ends or each.reports]
    plain_only = [name for name, each in extras.items() if each.streamed is False and name not in in_replies]
    for streamed, names in ((True, list(extras)), (False, in_replies + plain_only)):
        for script in packed(names, openings(api, streamed)):
            is_alone = any(extras[name].alone for name in script.extras)
            yield structs.replace(script, steps=(_tools(1),) if is_alone else (_tools(2), _ask(1)))
    if dialect_of(api).FEATURES.needs_markers:
        # A target that adds markers of its own meets blocks that take none.
        blocks = [
            name for name, each in extras.items() if each.sends or each.answers or "system" in each.fields
        ]
        for script in packed(blocks, openings(api, streamed=True)):
            yield structs.replace(script, steps=(_tools(1),), markers=Placement.NONE)


def _edits() -> Iterator[Step]:
    yield from (_do(Act.READ), _do(Act.REREAD), _tools(1, 1), _do(Act.EDIT, list(Quote).index(Quote.UNSEEN)))
    yield from (_do(Act.EDIT), _do(Act.REREAD, 1), _do(Act.READ, 1, 2), _do(Act.EDIT, 1, 1), _tools(1, 3))


def _failed_edit() -> Iterator[Step]:
    """It quotes a cached result, which a target that shortened it may then restore."""
    yield _tools(1, 7, 12_000, kind=PayloadKind.JSON)
    yield from (_tools(2), _ask(), _do(Act.EDIT, list(Quote).index(Quote.TOOL_OUTPUT)))


def _idle_gaps() -> Iterator[Iterable[Step]]:
    yield _among_rounds(4, Step(Act.IDLE, 200), Step(Act.IDLE, 280))
    yield _tools(6), Step(Act.IDLE, 700), _tools(2, 6), _ask(), Step(Act.IDLE, 90_000), _tools(2, 8)
    yield _tools(5), Step(Act.OVERLAP, 5_000), _tools(2, 5)


def _events() -> Iterator[Iterable[Step]]:
    yield *_among_rounds(2, Step(Act.RETRY), Step(Act.UPSTREAM_ERROR)), Step(Act.REWIND), _ask()
    yield *_among_rounds(2, Step(Act.OUTAGE, 2)), _ask()
    yield _among_rounds(3, _do(Act.FORK), _do(Act.FORK, 1), _do(Act.OVERLAP))
    yield *_among_rounds(2, _do(Act.SIBLING), _do(Act.SIBLING)), _do(Act.CROWD, 4), _ask()
    yield *_among_rounds(2, _do(Act.CREDENTIAL)), _do(Act.CREDENTIAL, 1), _do(Act.EXPAND, 1), _tools(2, 3)
    files = _do(Act.READ), _tools(1, kind=PayloadKind.SEARCH), _do(Act.WRITE)
    yield _tools(1), *files, Step(Act.RESTART), _ask()


def _revisions() -> Iterator[Iterable[Step]]:
    edits = [Step(Act.REVISE, n) for n in range(list(Revision).index(Revision.OLD_THINKING))]
    for start in range(0, len(edits), 3):
        yield _tools(2, kind=PayloadKind.JSON), *edits[start : start + 3]
    yield _tools(2), *(Step(Act.PARAMETERS, n) for n in range(4)), _tools(1, 2)
    for n in range(3):
        yield _tools(3), Step(Act.COMPACTION, n), _tools(2, 3)


def _contents() -> Iterator[Iterable[Step]]:
    yield *(_tools(1, kind=kind) for kind in PayloadKind), _tools(1, size=0), _ask(1)
    yield *(_tools(1, seed, spice=spice) for seed, spice in enumerate(ACCEPTED_SPICES[1:])), _ask(1)
    yield _tools(3, size=9_000, spice=Spice.WIDE), _ask()
    quote = list(Quote).index(Quote.TOOL_OUTPUT)
    yield _tools(1), _do(Act.EDIT, quote), _tools(1, 1), _do(Act.EDIT, quote, 1), _do(Act.READ), _do(Act.EDIT)
    yield _do(Act.READ), _tools(3, 1), Step(Act.IDLE, 5_000), _tools(1, 4), _do(Act.EDIT, 1), _ask()


def _aged() -> Iterator[Step]:
    """Each kind of content that a target may prune, then enough questions for it to count as old."""
    yield from (_do(Act.PASTE, spice=Spice.SECRETS), _do(Act.ESSAY, spice=Spice.PROTOCOL), _do(Act.DOCUMENT))
    yield from (_do(Act.IMAGE, 2), _do(Act.FAILING_TOOL, spice=Spice.SECRETS), _do(Act.WRITE))
    yield from (_do(Act.SERVER_TOOL), _do(Act.INTERRUPT, seed=1, spice=Spice.TERMINAL))
    yield from (_tools(1, 2, 900, kind=PayloadKind.JSON, spice=odd) for odd in (Spice.NUMBERS, Spice.LETTERS))
    # 2, 3, 12 and then 24 images, past each usual limit.
    yield from (_do(Act.IMAGE, 2 * count - 1, seed) for seed, count in ((1, 1), (2, 1), (3, 9), (12, 12)))
    yield from (_do(Act.DOCUMENT, seed=1), _ask(1), *map(_ask, range(1, 10)))


def _outages(model: Model) -> Iterator[Step]:
    """What may send a gateway down another path: a rate limit, an overload and a change of streaming."""
    statuses = map(UPSTREAM_STATUSES.index, (429, model.family.overloaded))
    return _among_rounds(2, *(Step(Act.UPSTREAM_ERROR, n) for n in statuses), Step(Act.PARAMETERS, 4))


def _warm_day(gap: int) -> Iterator[Step]:
    """The cache stays warm for a whole day, so past midnight in every time zone."""
    yield _tools(2)
    for seed in range(DAY // gap + 1):
        yield from (Step(Act.IDLE, gap), _tools(1, 2 + seed, 300))


def _every_step() -> Iterator[Step]:
    yield from (_do(Act.TOOL, 2), _do(Act.FAILING_TOOL, seed=5), _do(Act.IMAGE), _do(Act.IMAGE, 1))
    yield from (_do(Act.SYSTEM, seed=1), _do(Act.SERVER_TOOL), _do(Act.WRITE))
    yield from (_tools(1, 2, spice=Spice.TERMINAL), _tools(1, 3, spice=Spice.LETTERS))
    yield from (_tools(1, kind=PayloadKind.TABLE), _tools(1, size=0), _ask(1))
