from itertools import islice
from random import Random

import msgspec
import pytest
from hypothesis import given

from distil.shapes.models import models_of
from distil.shapes.payload import ACCEPTED_SPICES, PayloadKind
from distil.shapes.script import NEVER_DRAWN, Act, Lifetime, Placement, Profile, Rewrite, Script, ThinkingMode
from distil.strategies import sessions
from distil.strategies.covering import covering
from distil.strategies.search.choices import sweep
from distil.strategies.search.mutation import mutated
from distil.wire.api import Api
from tests.engine.support import judged, subject

DIMENSIONS = {
    "api": (Api, lambda script: [script.api]),
    "model": ([model.name for api in Api for model in models_of(api)], lambda script: [script.model]),
    "profile": (Profile, lambda script: [script.profile]),
    "thinking": (ThinkingMode, lambda script: [script.thinking]),
    "markers": (Placement, lambda script: [script.markers]),
    "lifetime": (Lifetime, lambda script: [script.lifetime]),
    "rewrite": (set(Rewrite) - {Rewrite.INDEX}, lambda script: set(script.rewrites) - {Rewrite.INDEX}),
    "act": (set(Act) - {Act.SEALED}, lambda script: [step.act for step in script.steps]),
    "kind": (PayloadKind, lambda script: [step.payload.kind for step in script.steps]),
    "spice": (ACCEPTED_SPICES, lambda script: [step.payload.spice for step in script.steps]),
}


def assert_accepted_direct(script):
    turns = judged(subject("relay"), script).history.turns
    assert [turn.direct.refusal for turn in turns if turn.direct.refusal] == [], script
    acts = [step.act for step in script.steps]
    assert len(turns) > acts.count(Act.TOOL) or Act.JOIN in acts


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_the_fixed_set_and_the_sweep_each_reach_every_value(dimension):
    wanted, values_of = DIMENSIONS[dimension]
    assert {value for script in covering(list(Api), promising=True) for value in values_of(script)} == set(
        wanted
    )
    drawn = {value for script in islice(sweep(0, list(Api)), 1_500) for value in values_of(script)}
    assert drawn == set(wanted) - NEVER_DRAWN


@given(sessions())
def test_every_drawn_session_is_one_that_the_provider_accepts(script):
    assert_accepted_direct(script)


def test_so_is_every_fixed_or_mutated_one():
    random = Random(3)
    for script in covering(list(Api)):
        assert_accepted_direct(script)
    for script in islice(sweep(3, list(Api)), 60):
        assert_accepted_direct(mutated(script, random))


@given(sessions())
def test_a_script_survives_json_and_plays_the_same_bytes(script):
    again = msgspec.json.decode(msgspec.json.encode(script), type=Script)
    first, second = (judged(subject("relay"), each).history.turns for each in (script, again))
    assert [turn.direct.request for turn in first] == [turn.direct.request for turn in second]
