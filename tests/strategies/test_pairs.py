"""The fixed set holds each step beside each setting that can change what it does, and stays small."""

import pytest

from distil.shapes.apis.extras import extras_of
from distil.shapes.script import Act, Lifetime, Placement, Rewrite
from distil.strategies.covering import covering
from distil.strategies.pairs import pairs_in, wanted
from distil.wire.api import USUAL_APIS, Api


@pytest.mark.parametrize("api", USUAL_APIS)
def test_the_fixed_set_holds_every_pair(api):
    # Sessions with `index` stamps are played only under a promise.
    played = [script for script in covering([api]) if Rewrite.INDEX not in script.rewrites]
    assert set(wanted(api)).difference(*map(pairs_in, played)) == set()


def test_pairs_such_as_these_are_among_them():
    for act, n, settings in [
        (Act.IMAGE, 1, {"markers": Placement.TOP_LEVEL}),
        (Act.SERVER_TOOL, 0, {"lifetime": Lifetime.MIXED}),
        (Act.EXPAND, 0, {"markers": Placement.NESTED}),
        (Act.MISHAP, 1, {"streamed": True}),
    ]:
        ((name, value),) = settings.items()
        scripts = [script for script in covering([Api.ANTHROPIC]) if getattr(script, name) == value]
        assert any((step.act, step.n) == (act, n) for script in scripts for step in script.steps)


@pytest.mark.parametrize("api", USUAL_APIS)
def test_it_holds_every_extra_in_few_sessions(api):
    packs = [script.extras for script in covering([api]) if script.extras]
    assert {name for pack in packs for name in pack} == set(extras_of(api))
    assert len(packs) <= 20
    assert len(covering([api])) <= 200
