"""The two worst bugs: a fault that passes, and a healthy target that is accused."""

from collections import Counter
from itertools import islice

import pytest

from distil.contract.clauses.registry import all_clauses
from distil.contract.engine.search.campaign import clauses_of
from distil.contract.judging.judgement import whole_run
from distil.contract.mutants import HEALTHY, MUTANTS
from distil.contract.provider.settings import Settings
from distil.contract.provider.unknowns import BY_SETTING
from distil.contract.results.report import Tally
from distil.shapes.script import Act, Placement, Profile
from distil.strategies.covering import covering
from distil.strategies.search.choices import sweep
from distil.wire.api import USUAL_APIS, Api
from tests.engine.support import judged, subject, violated

ALL_CONFIRMED = Settings(stated=frozenset(BY_SETTING))


def test_every_clause_has_two_mutants():
    counts = Counter(mutant.clause for mutant in MUTANTS.values())
    assert all(counts[letter] >= 2 for letter in all_clauses())


@pytest.mark.parametrize("name", MUTANTS)
def test_the_fixed_sessions_alone_catch_each_mutant_under_its_clause(name):
    """So `validate` catches it whatever the seed. A few rest on an unknown, and are only shown by default."""
    mutant, chosen, tally = MUTANTS[name], subject(name, provider=ALL_CONFIRMED), Tally()
    for script in covering([api for api in USUAL_APIS if api in mutant.apis], essential=mutant.clause == "q"):
        judgement = judged(chosen, script)
        if mutant.clause in violated(judgement):
            return
        tally += judgement.tally
    assert [finding.clause for finding in whole_run(tally, clauses_of(chosen))] == [mutant.clause]


def meets_a_failure(script):
    return any(step.act in (Act.UPSTREAM_ERROR, Act.OUTAGE, Act.MISHAP, Act.RETRY) for step in script.steps)


def has_an_unusual_head(script):
    return script.many_tools or script.profile is not Profile.SDK


# Every proxy plays the essential sessions and the extras. Of the rest, these play only what bears on them.
BEARS_ON = {
    "added-marker": lambda script: (script.api, script.markers) == (Api.ANTHROPIC, Placement.NONE),
    "usage-asker": lambda script: script.api is Api.CHAT and script.streamed,
    **dict.fromkeys(("unstreamer", "keep-alive"), lambda script: script.streamed),
    **dict.fromkeys(("relay", "tracer", "token-counter", "redactor", "id-wrapper"), lambda script: False),
    **dict.fromkeys(("sorted-tools", "constant-tool", "preamble", "renamer"), has_an_unusual_head),
    **dict.fromkeys(
        ("retrier", "response-cache", "sticky-router", "key-rotated-on-rate-limit"), meets_a_failure
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_proxy_is_never_accused(name):
    chosen, apis = subject(name), list(USUAL_APIS)
    others = filter(BEARS_ON.get(name, lambda script: True), [*covering(apis), *islice(sweep(7, apis), 40)])
    with_extras = [script for script in covering(apis) if script.extras]
    for script in dict.fromkeys([*covering(apis, essential=True), *with_extras, *others]):
        assert not violated(judged(chosen, script)), script
