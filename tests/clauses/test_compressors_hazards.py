"""What a compressor may get wrong only when rare things meet. Each fault is the reference's, broken."""

from dataclasses import replace

import pytest
from msgspec import structs

from distil import reference
from distil.compressor import turn
from distil.compressor.apis import anthropic, chat, responses
from distil.compressor.expand import hidden, tool
from distil.compressor.rebuild import original_results
from distil.compressor.store import keys
from distil.contract.targets.subject import Intercepted
from distil.shapes.script import Act, Mishap, Revision, Step
from distil.strategies.hazards import rounds
from distil.strategies.promising import promising_scripts
from distil.wire.api import USUAL_APIS, Api
from tests.engine.support import judged, script, subject, tools, violated

LOSSY = reference.subjects()[0]


def codes(chosen, scripts):
    found = (judged(chosen, each).violations for each in scripts)
    return {cause.code for causes in found for cause in causes if cause.blame == "target"}


def holding(api, wanted):
    def names(each):
        mishaps = (list(Mishap)[step.n] for step in each.steps if step.act is Act.MISHAP)
        return {*each.extras, *(step.act for step in each.steps), *mishaps, *["most tools"] * each.most_tools}

    return [each for each in promising_scripts(api) if wanted in names(each)]


@pytest.mark.parametrize("api", USUAL_APIS)
def test_the_reference_holds_in_all_of_them(api):
    assert not any(violated(judged(LOSSY, each)) for each in promising_scripts(api))


@pytest.mark.parametrize(
    ("api", "wanted", "owner", "name", "broken", "code"),
    [
        ("anthropic", "call-from-code", anthropic, "is_by_program", False, "changed-result-for-program"),
        (
            "anthropic",
            "named-tool",
            anthropic.Anthropic,
            "may_call",
            True,
            "made-stub-under-forced-tool-choice",
        ),
        ("chat", "allowed-tools", chat.Chat, "may_call", True, "made-stub-under-forced-tool-choice"),
        (
            "anthropic",
            "context-editing",
            anthropic.Anthropic,
            "may_clear",
            False,
            "dropped-text-with-no-handle",
        ),
        ("responses", "limits", responses.Responses, "may_clear", False, "dropped-text-with-no-handle"),
        ("chat", "most tools", chat.Chat, "takes_another_tool", True, "refused-too_many_tools"),
        ("chat", "two-choices", tool, "can_offer", True, "left-expand-call-unanswered"),
        ("chat", "output-format", tool, "asks_for_structure", False, "added-to-reply"),
        ("chat", Act.SPOKEN_EXPAND, hidden, "take_shown", (), "altered-words-around-expand-call"),
        ("chat", Mishap.ENDLESS_EXPAND, turn.Turn, "_ask_again", None, "left-expand-call-unanswered"),
    ],
)
def test_a_broken_guard_is_found_under_its_own_code(monkeypatch, api, wanted, owner, name, broken, code):
    monkeypatch.setattr(owner, name, lambda *_, **__: broken)
    assert code in codes(LOSSY, holding(Api(api), wanted))


def test_a_container_has_to_outlast_an_expand_call(monkeypatch):
    monkeypatch.setattr(turn, "_carrying", lambda planned, *_: planned)
    assert "lost-container-on-expanding" in codes(LOSSY, holding(Api.ANTHROPIC, "new-container"))


def test_giving_up_on_a_model_that_keeps_expanding_must_not_pass_for_an_answer(monkeypatch):
    monkeypatch.setattr(turn, "_NO_ANSWER", "")
    assert "unanswered-reply-passed-as-whole" in codes(LOSSY, holding(Api.ANTHROPIC, Mishap.ENDLESS_EXPAND))


def test_a_result_for_openais_program_goes_out_whole(monkeypatch):
    (calling,) = holding(Api.RESPONSES, "long-result-for-a-program")
    assert not codes(LOSSY, [calling])
    monkeypatch.setattr(responses, "is_by_program", lambda call: False)
    assert codes(LOSSY, [calling]) == {"changed-result-for-program"}


def test_a_new_signature_is_known_while_the_store_is_out_of_reach(monkeypatch):
    steps = rounds(1), Step(Act.REVISE), Step(Act.UNREACHABLE_STORE), tools(1, size=40)
    bound = structs.replace(holding(Api.ANTHROPIC, "batch")[0], steps=steps, extras=())
    assert not codes(LOSSY, [bound])
    monkeypatch.setattr(keys, "READ_BY_THE_NEXT_REQUEST", ())
    assert "restored-tool-result" in codes(LOSSY, [bound])


def test_a_reference_outlasts_a_change_in_the_order_of_its_calls_arguments():
    reordered = Step(Act.REVISE, list(Revision).index(Revision.ARGUMENT_ORDER))
    steps = rounds(1, size=900), rounds(1, size=900), reordered
    last = judged(reference.in_both_modes()[0], script(*steps)).history.turns[-1]
    assert b"same as" in last.hop.request.body
    first, second = original_results(last.hop.request.body, "anthropic")
    assert first == second


@pytest.mark.parametrize(("status", "found"), [(Mishap.REFUSED, {"altered-error-status"}), (None, set())])
def test_a_target_may_raise_on_a_servers_error_but_not_on_a_refusal(status, found):
    def raising(target, request, upstream, clock):
        if (response := upstream(request)).status != 200:
            raise RuntimeError(response.status)
        return response

    relay = subject("relay")
    failure = Step(Act.MISHAP, list(Mishap).index(status)) if status else Step(Act.UPSTREAM_ERROR)
    chosen = replace(relay, start=lambda: Intercepted(relay.start(), raising))
    assert codes(chosen, [script(failure, tools(1))]) == found
