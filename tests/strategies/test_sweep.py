"""The kinds of session that random scripts must go on reaching. Nothing here plays one."""

from collections import Counter
from functools import cache
from itertools import groupby, islice, pairwise
from random import Random

import pytest

from distil.shapes.models import MODELS
from distil.shapes.payload import Spice
from distil.shapes.script import NEVER_DRAWN, Act, Lifetime, Placement, Profile, ThinkingMode
from distil.strategies.search.choices import own_markers, pick_script, sweep
from distil.strategies.search.picking import Dealer
from distil.strategies.search.plots import DAY, GAPS, lifetimes_of
from distil.strategies.search.shrinking import features
from distil.wire.api import USUAL_APIS, Api


@cache
def drawn(seed):
    return list(islice(sweep(seed, list(USUAL_APIS)), 500))


def of(script, *acts):
    return [step for step in script.steps if step.act in acts]


def pairs(script):
    return [(first.act, second.act) for first, second in pairwise(script.steps)]


def warm_for_a_day(script):
    runs = groupby(script.steps, lambda step: step.act is Act.IDLE)
    gaps = [sum(step.n for step in steps) for is_idle, steps in runs if is_idle]
    lasting = script.lifetime is Lifetime.LONG and MODELS[script.model].breakpoints
    return lasting and sum(gaps) > DAY and max(gaps) < lifetimes_of(script.api)[-1]


def aged(act):
    return lambda s: of(s, act) and s.steps[-1].act is Act.QUESTION and s.steps[-1].repeat >= 8


def bulk(script):
    return sum(step.payload.size * (step.repeat + 1) for step in of(script, Act.TOOL, Act.READ))


KINDS = {
    "a day kept warm on Anthropic": lambda s: s.api is Api.ANTHROPIC and warm_for_a_day(s),
    "a day kept warm on OpenAI": lambda s: s.api is Api.RESPONSES and warm_for_a_day(s),
    "two files, each read and then edited": lambda s: pairs(s).count((Act.READ, Act.EDIT)) > 1,
    "a write, read back": lambda s: (Act.WRITE, Act.REREAD) in pairs(s),
    "several upstream errors": lambda s: len(of(s, Act.UPSTREAM_ERROR)) > 2,
    "an agent with its markers off": lambda s: (
        s.profile is Profile.CLAUDE_CODE and s.markers is Placement.NONE
    ),
    "a deferred tool, loaded": lambda s: s.profile is Profile.CLAUDE_CODE and of(s, Act.TOOL_SEARCH),
    "a wide turn between two markers": lambda s: (
        s.markers is Placement.ALL_FOUR and any(step.n >= 10 for step in of(s, Act.SERVER_TOOL))
    ),
    "a reply that ends in thinking, with the marking left to the target": lambda s: (
        (s.api, s.markers) == (Api.ANTHROPIC, Placement.NONE)
        and s.thinking is not ThinkingMode.OFF
        and any(step.n % 2 for step in of(s, Act.ESSAY))
    ),
    "a streamed answer that holds an end mark": lambda s: (
        s.streamed and any(step.payload.spice is Spice.PROTOCOL for step in of(s, Act.ESSAY))
    ),
    "a streamed answer past a line buffer": lambda s: (
        s.streamed and any(step.payload.size > 1 << 17 for step in of(s, Act.ESSAY))
    ),
    **{f"an aged {act}": aged(act) for act in (Act.DOCUMENT, Act.IMAGE, Act.PASTE, Act.ESSAY)},
    "one large result twice": lambda s: any(
        count > 1 and step.payload.size > 2_000 for step, count in Counter(of(s, Act.TOOL)).items()
    ),
    "over twenty rounds": lambda s: sum(step.repeat + 1 for step in of(s, Act.TOOL)) > 20,
    "over 100 KB of results": lambda s: bulk(s) > 100_000,
}


@pytest.mark.parametrize("kind", KINDS)
def test_five_hundred_sessions_reach(kind):
    assert all(any(map(KINDS[kind], drawn(seed))) for seed in range(3))


@pytest.mark.parametrize("api", USUAL_APIS)
def test_each_api_meets_every_gap_and_every_step_that_it_has(api):
    scripts = [script for script in drawn(0) if script.api is api]
    # The last three put at risk only thinking that is bound to the prefix.
    only_anthropic = {Act.TOOL_SEARCH, Act.QUICK_EXPAND, Act.NEW_TOKEN, Act.LOST_STORE}
    lacks = {Api.ANTHROPIC: set(), Api.CHAT: {*only_anthropic, Act.SERVER_TOOL}}
    met = {step.act for s in scripts for step in s.steps}
    assert set(Act) - NEVER_DRAWN - met == lacks.get(api, only_anthropic)
    assert {step.n for s in scripts for step in of(s, Act.IDLE)} == set(GAPS)


def test_most_sessions_hold_a_result_worth_compressing_and_agents_often_keep_their_markers():
    scripts = drawn(0)
    assert sum(any(step.payload.size > 2_000 for step in of(s, Act.TOOL)) for s in scripts) > 0.9 * len(
        scripts
    )
    agents = [s for s in scripts if s.api is Api.ANTHROPIC and s.profile is not Profile.SDK]
    assert sum(s.markers is own_markers(s.api, s.profile) for s in agents) > len(agents) / 3


@pytest.mark.parametrize("api", USUAL_APIS)
def test_every_first_option_together_is_the_simplest_script(api):
    script = pick_script(lambda options, topic="": options[0], api)
    assert len(script.steps) == 1 and not features(script)


def test_a_dealer_gives_every_option_its_share_before_any_gets_more():
    pick, options = Dealer(Random(0)), "aabcdefg"
    hands = [[pick(options) for _ in options] for _ in range(5)]
    assert all(sorted(hand) == list(options) for hand in hands) and hands[0] != hands[1]


def test_a_seed_decides_the_sweep():
    assert list(islice(sweep(1, list(USUAL_APIS)), 20)) == drawn(1)[:20] != drawn(2)[:20]
