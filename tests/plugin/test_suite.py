import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings

from distil.contract.mutants import MUTANTS
from distil.shapes.script import Act
from distil.strategies import sessions
from distil.testing import check, contract_tests
from tests.gating.rig import TARGETS, script

pytest_plugins = ["pytester"]

UNPROMISED_CLAUSES = 16

CONFTEST = """
import os, sys, time
sys.path.append({root!r})
import pytest
from distil.contract.engine.search import plans
from tests.gating.rig import few_scripts

@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    def covering(apis, **_):
        with open("runs.log", "a") as log:
            print(*apis, file=log)
        return few_scripts(apis)
    monkeypatch.setattr(plans, "covering", covering)
"""


@pytest.fixture
def suite(pytester, pytestconfig):
    pytester.makeconftest(CONFTEST.format(root=str(pytestconfig.rootpath)))
    pytester.makepyfile(targets=TARGETS)

    def run(arguments, *words):
        head = "import targets\nfrom distil.testing import contract_tests\n"
        pytester.makepyfile(test_it=f"{head}test_cache = contract_tests({arguments})")
        return pytester.runpytest("-p", "no:hypothesispytest", "-rsx", "--distil-sessions=0", *words)

    return run


def runs(pytester):
    return Counter((pytester.path / "runs.log").read_text().split())


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, pytest; old = {*sys.modules}\n"
    code += "import distil.pytest_plugin; print(*{*sys.modules} - old)"
    new = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(new.split()) == {"distil", "distil.pytest_plugin", "distil.support", "distil.support.lazy"}


def test_a_test_for_each_clause_and_api_shares_one_run(suite, pytester):
    result = suite("targets.relay", "-v")
    outcomes = result.parseoutcomes()
    assert (result.ret, outcomes["passed"] + outcomes["skipped"]) == (0, 4 * UNPROMISED_CLAUSES)
    result.stdout.fnmatch_lines(
        ["*[[]gemini-a-prefix_stability] PASSED*", "*cold point on chat was not exer*"]
    )
    assert runs(pytester) == {"anthropic": 1, "chat": 1, "responses": 1, "gemini": 1}


def test_a_failure_reads_like_the_terminal(suite, pytester):
    result = suite("targets.sliding", "-k", "anthropic-a-")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [
            "(a) prefix stability: VIOLATED   anthropic, 3 requests",
            "  distil replay --target targets.py:sliding *a-anthropic-*.json",
        ]
    )
    assert runs(pytester) == {"anthropic": 1}


def test_a_promise_that_is_never_exercised_fails(suite):
    result = suite("targets.relay, api='chat', promise='p'", "-k", "chat-p-")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*was promised, but no session exercised it"])


def test_the_target_and_baseline_come_from_the_settings(suite, pytester):
    pytester.makepyprojecttoml(
        '[tool.distil]\ntarget = "targets:sliding"\napi = "anthropic"\nbaseline = "b.toml"'
    )
    entry = '[[accept]]\nreason = "Meant."\napi = "anthropic"\nclause = "{}"\n'
    entry += 'symptom = "compressed a tool result"\n'
    pytester.makefile(".toml", b="distil_baseline = 1\n" + "".join(map(entry.format, "abj")))
    result = suite("")
    assert (result.ret, result.parseoutcomes()["xfailed"]) == (0, 2)
    result.stdout.fnmatch_lines(["*stale baseline entry: *(j) head stability*", "*the baseline: Meant."])


def test_a_command(suite):
    line = (
        f"{sys.executable} -m distil.contract.mutants sliding-window --port {{port}} --upstream {{upstream}}"
    )
    result = suite(f"cmd={line!r}, api='chat', no_faketime=True", "-k", "chat-a- or chat-j-")
    result.assert_outcomes(failed=1, passed=1)


def test_a_target_that_does_not_start_fails_every_test(suite):
    result = suite("cmd='echo no luck {port} {upstream}', api='chat'")
    result.assert_outcomes(failed=UNPROMISED_CLAUSES)
    result.stdout.fnmatch_lines(["could not judge: the target did not start*", "*no luck*"])


def test_a_mistaken_option_is_named(suite):
    suite("targets.relay, promis='e'").stdout.fnmatch_lines(["*unknown key 'promis'; did you mean promise?"])
    with pytest.raises(TypeError, match="takes no junit"):
        contract_tests(junit="r.xml")


def test_xdist_workers_share_the_runs(suite, pytester):
    result = suite("targets.sliding", "-n", "2")
    assert result.parseoutcomes()["failed"] == 2
    assert runs(pytester) == {"anthropic": 1, "chat": 1, "responses": 1, "gemini": 1}


@settings(max_examples=5)
@given(sessions(max_steps=3))
def test_check_passes_a_relay(session):
    assert check(session, lambda body: body, takes="bytes").tally.checks.total()


@pytest.mark.parametrize(
    "target", [lambda: MUTANTS["sliding-window"].start(), MUTANTS["sliding-window"].start()]
)
def test_check_fails_a_broken_factory_or_target(target):
    with pytest.raises(AssertionError, match=r"\(a\) prefix stability: VIOLATED.*\n  turn 3"):
        check(script("chat", Act.TOOL, Act.TOOL), target)


def test_an_api_that_is_not_served_fails_only_if_it_is_named(suite, pytestconfig):
    proxy = pytestconfig.rootpath / "tests/targets/small_proxy.py"
    target = f"cmd='{sys.executable} {proxy} {{port}} {{upstream}} chat-only'"
    only = ("-k", "anthropic-a-")
    suite(target, *only).assert_outcomes(skipped=1)
    suite(f"{target}, api=['chat', 'anthropic']", *only).assert_outcomes(failed=1)


def test_a_target_that_changes_nothing_passes_with_a_warning(suite):
    result = suite('targets.relay, api=["chat"]')
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*ChangedNothingWarning: the target changed nothing on chat"])


def test_the_test_helpers_do_not_load_the_command_line():
    code = "import sys; from distil.testing import capture, check, contract_tests; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "distil.run.checks" in loaded
    assert {"click", "distil.cli"}.isdisjoint(loaded)
