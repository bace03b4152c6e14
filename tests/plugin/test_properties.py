"""The Hypothesis strategies and the state machine, over the reference compressor and over broken targets."""

import sys
from dataclasses import replace

import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidDefinition
from hypothesis.stateful import invariant, rule, run_state_machine_as_test

from distil import reference
from distil.contract.clauses.registry import whole_run_clauses
from distil.contract.mutants import MUTANTS
from distil.contract.results import saved
from distil.contract.results.report import Tally
from distil.contract.targets.proxy import ProxySettings
from distil.contract.targets.remote import command_subject
from distil.shapes.script import NEVER_DRAWN, Act, Step
from distil.strategies import payloads, rewrites, sessions, steps
from distil.testing import ContractViolation, SessionMachine, check
from distil.testing.warnings import ChangedNothingWarning
from distil.wire.api import USUAL_APIS, Api
from tests.engine.support import judged, script, subject, tools

PIPELINE, FUNCTIONS = reference.subjects()
# On each API the second subject calls that API's compress_* function.
over_the_reference = pytest.mark.parametrize("target", [PIPELINE, FUNCTIONS], ids=["pipeline", "function"])
on_each_api = pytest.mark.parametrize("api", USUAL_APIS)
QUICK = settings(max_examples=10, stateful_step_count=6, phases=[Phase.generate])
UNSHRUNK = settings(max_examples=200, stateful_step_count=6, phases=[Phase.generate])


def machine_for(target, **options):
    class Machine(SessionMachine, target=target, **options): ...

    return Machine


def on(api, target):
    return replace(target, apis=frozenset([api]), promises=target.promises - whole_run_clauses())


def behind_a_window(target):
    """The control arm: the same compressor, after a stage that rewrites results as they grow old."""

    class Broken:
        def __init__(self):
            self.window, self.inner = MUTANTS["sliding-window"].start(), target.start()
            self.restart, self.close = self.inner.restart, self.inner.close

        def handle(self, request, upstream, clock):
            return self.window.handle(request, lambda sent: self.inner.handle(sent, upstream, clock), clock)

    return replace(target, start=Broken, promises=frozenset(), start_without_replay=None)


def assert_it_compressed(total, api):
    """Clause (c) compares only results that were shortened."""
    assert total.bill.changed and total.checks["a", api] and total.checks["c", api]


def total_over_sessions(target, chosen):
    total = Tally()

    @chosen
    @given(sessions(target.apis))
    def holds(drawn):
        nonlocal total
        total += check(drawn, target).tally

    holds()
    return total


@on_each_api
@over_the_reference
def test_the_reference_holds_on_drawn_sessions(target, api):
    total = total_over_sessions(on(api, target), settings(max_examples=20))
    assert_it_compressed(total, api)


@on_each_api
@over_the_reference
def test_the_reference_holds_in_the_machine(target, api):
    # A promise must be exercised, so each session opens with what the promises are about.
    opening = [steps("tool", 0, payloads(size=4_000), repeat=2), steps("restart"), None, steps("expand")]
    openings = sessions(api, steps=opening, rewrites=st.just(["key-order"]) | rewrites())
    # The functions see no reply, so they answer no expand call.
    promises = target.promises - {"q"} - (set() if target.sees_replies else {"p"})
    total = machine_for(replace(on(api, target), promises=promises), openings=openings).run(QUICK).tally
    assert_it_compressed(total, api)


@on_each_api
@over_the_reference
def test_both_catch_the_reference_once_it_is_broken(target, api):
    broken = behind_a_window(on(api, target))
    for run in (lambda: total_over_sessions(broken, UNSHRUNK), lambda: machine_for(broken).run(UNSHRUNK)):
        with pytest.raises(ContractViolation, match="VIOLATED"):
            run()


def test_the_machines_failure_is_small_and_replays(tmp_path):
    broken = subject("sliding-window", apis=frozenset([Api.CHAT]))
    with pytest.raises(ContractViolation, match=r"\(a\) prefix stability: VIOLATED") as caught:
        shrunk = settings(UNSHRUNK, stateful_step_count=3, phases=[Phase.generate, Phase.shrink])
        machine_for(broken, openings=sessions("chat", 0, model="gpt-5.4", profile="sdk")).run(shrunk)
    failure, pasted = caught.value, tmp_path / "pasted.json"
    assert failure.report.tally.requests <= 4
    pasted.write_text(str(failure).splitlines()[-1])
    assert saved.load(pasted) == saved.load(failure.save(tmp_path))
    with pytest.raises(ContractViolation) as replayed:
        check(saved.load(pasted).script, broken)
    assert failure.findings[0].cause in [found.cause for found in replayed.value.findings]


@pytest.mark.filterwarnings("ignore:the target changed nothing")
def test_the_machine_takes_every_kind_of_step_and_sends_what_its_script_would():
    relay, acts = subject("relay"), set()

    def outline(judgement):
        turns = judgement.history.turns
        return [(turn.step, turn.conversation, turn.time, len(turn.direct.request.body)) for turn in turns]

    class Machine(SessionMachine, target=relay):
        def teardown(self):
            super().teardown()
            if self._is_sound:
                acts.update(step.act for step in self.script.steps)
                assert outline(self.judgement) == outline(judged(relay, self.script))

    wanted = set(Act) - NEVER_DRAWN
    for number in range(40):
        if not acts >= wanted:
            seed(number)(Machine).run(QUICK)
    assert acts >= wanted


@pytest.mark.parametrize(
    "target", [lambda body: body, lambda: lambda body: body, subject("relay").start()], ids=str.split("f g t")
)
def test_the_machine_takes_a_function_a_factory_or_a_target_and_warns_if_it_did_nothing(target):
    with pytest.warns(ChangedNothingWarning):
        report = machine_for(target, takes="bytes").run(QUICK)
    assert report.checks("a") and not report.checks("c")


def test_the_machine_catches_a_broken_proxy():
    command = (
        f"{sys.executable} -m distil.contract.mutants sliding-window --port {{port}} --upstream {{upstream}}"
    )
    with command_subject(command, ProxySettings()) as proxy, pytest.raises(ContractViolation):
        machine_for(proxy).run(UNSHRUNK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"promise": "p"}, r"\(p\) had to be checked"),
        ({"promise": "q"}, "changed nothing"),
        ({"openings": sessions("anthropic", 0, markers="none")}, r"\(a\) had to be checked"),
    ],
)
def test_the_machine_refuses_a_vacuous_pass(options, message):
    case = machine_for(subject("relay"), **options).TestCase
    case.settings = settings(QUICK, max_examples=3)
    with pytest.raises(AssertionError, match=message):
        case().runTest()


def test_the_machine_runs_the_control_arms():
    forgetful = next(name for name, mutant in MUTANTS.items() if mutant.clause == "e")
    with pytest.raises(ContractViolation, match=r"\(e\) prefix determinism"):
        machine_for(subject(forgetful), openings=sessions(MUTANTS[forgetful].apis, 4)).run(UNSHRUNK)


def test_a_subclass_adds_rules_and_invariants():
    class Machine(machine_for(subject("relay"))):
        @rule(step=steps("tool", payload=payloads(size=123)))
        def odd_size(self, step):
            self.take(step)

        @invariant()
        def never_happens(self):
            assert all(step.payload.size != 123 for step in self.script.steps), "found it"

    with pytest.raises(AssertionError, match="found it"):
        run_state_machine_as_test(Machine, settings=UNSHRUNK)


def test_misuse_is_named():
    class Undeclared(SessionMachine, target=subject("relay"), openings=sessions(max_steps=0)):
        @rule()
        def search(self):
            self.take(Step(Act.SERVER_TOOL))

    with pytest.raises(InvalidDefinition, match="server-tool step can only follow an opening"):
        Undeclared.run(UNSHRUNK)
    with pytest.raises(InvalidDefinition, match="names no target"):
        machine_for(None)
    with pytest.raises(ValueError, match="does not serve chat"):
        check(script(tools(1), Step(Act.QUESTION), api=Api.CHAT), on(Api.GEMINI, PIPELINE))
    with pytest.raises(TypeError, match="takes cannot be given with a Subject"):
        check(script(tools(1)), PIPELINE, takes="bytes")
