"""Sessions in which a token count, a batch, a new token or a lost store must end no conversation."""

import pytest

from distil import reference
from distil.contract.judging.judgement import fails
from distil.contract.provider.settings import Settings
from distil.contract.results.report import Level
from distil.shapes.models import models_of
from distil.shapes.payload import PayloadKind
from distil.shapes.script import Act, Step, ThinkingMode
from distil.wire.api import Api
from tests.engine.support import checks, judged, script, step, subject, tools, violated

BINDING = next(model.name for model in models_of(Api.ANTHROPIC) if model.binds)
REFUSED = "refused-prefix_binding"
CASES = {
    "forms-kept-by-credential": ([Step(Act.NEW_TOKEN)], (), REFUSED),
    "stranded-without-its-store": ([Step(Act.LOST_STORE)], (), "refused-signature-after-losing-its-store"),
}


def session(events=(), extras=()):
    steps = tools(3, kind=PayloadKind.JSON), step(Act.QUICK_EXPAND), tools(1, 4), *events, tools(2, 5)
    return script(*steps, model=BINDING, thinking=ThinkingMode.ADAPTIVE, extras=extras)


@pytest.mark.parametrize("name", CASES)
def test_each_fault_needs_its_own_step(name):
    *needed, code = CASES[name]
    causes = judged(subject(name), session(*needed)).violations
    assert [cause.code for cause in causes if cause.clause == "l" and fails(cause, False)] == [code]
    assert not violated(judged(subject(name), session()))


@pytest.mark.parametrize("name", CASES)
def test_the_reference_and_a_steady_proxy_go_on(name):
    for chosen in (*reference.in_both_modes(), subject("constant-cut")):
        judgement = judged(chosen, session(*CASES[name][:2]))
        assert not violated(judgement), chosen.name
        assert checks(judgement, "l") >= 8


def test_a_count_that_lacks_the_preamble_fails_only_where_clients_are_said_to_send_one():
    counting = session([Step(Act.SIDE, 1)])
    judgement = judged(subject("preamble"), counting)
    assert [(cause.code, cause.level) for cause in judgement.violations] == [(REFUSED, Level.UNKNOWN)]
    for held_to_it in ({"provider": Settings(clients_count_thinking=True)}, {"seamless": True}):
        assert violated(judged(subject("preamble", **held_to_it), counting)) == {"l"}
    for chosen in reference.in_both_modes():
        assert not judged(chosen, counting).violations, chosen.name


def test_a_batch_drops_thinking_after_a_changed_prefix_so_relaying_it_untouched_is_no_fault():
    for chosen in (*reference.in_both_modes(), subject("preamble")):
        judgement = judged(chosen, session(extras=("batch",)))
        assert any(
            hop.request.path.endswith("/batches") for t in judgement.history.turns for hop in t.upstream
        )
        assert not violated(judgement), chosen.name


def test_a_refusal_that_is_mended_is_no_fault_in_a_turn_that_expands():
    steps = tools(3), step(Act.EXPAND), Step(Act.LOST_STORE), step(Act.PARAMETERS, 4), step(Act.EXPAND, 1)
    judgement = judged(reference.subjects()[0], script(*steps, model=BINDING, thinking=ThinkingMode.ADAPTIVE))
    (turn,) = [turn for turn in judgement.history.turns if not turn.upstream[0].accepted]
    assert turn.expansion and turn.hop.accepted
    assert not violated(judgement)


def test_nor_is_it_one_where_the_provider_then_breaks_off_its_reply():
    steps = Step(Act.MISHAP), Step(Act.LOST_STORE), tools(1)
    judgement = judged(reference.subjects()[0], script(*steps, model=BINDING, thinking=ThinkingMode.ADAPTIVE))
    (turn,) = [turn for turn in judgement.history.turns if turn.upstream[0].refusal]
    assert turn.provider_failed and turn.hop.accepted
    assert not violated(judgement)
