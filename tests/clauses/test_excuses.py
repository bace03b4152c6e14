"""What the contract lets a target do, beside the nearest thing that it does not."""

import pytest

from distil import reference
from distil.contract.mutants.kit.calls import results
from distil.contract.mutants.kit.proxy import Draft
from distil.contract.results.report import Blame, Level
from distil.shapes.payload import PayloadKind, Spice
from distil.shapes.script import Act, Lifetime, Placement, Quote, Revision, Rewrite, Step
from distil.wire.api import USUAL_APIS
from tests.engine.support import ASK, checks, judged, script, step, subject, tools, violated

REFERENCE = reference.subjects()[0]


def idle(seconds):
    return Step(Act.IDLE, seconds)


def causes(judgement):
    return {(cause.clause, cause.blame, first.symptom) for cause, (first, *_) in judgement.violations.items()}


@pytest.mark.parametrize(
    ("markers", "broken"),
    [
        (Placement.MOVING, True),
        (Placement.TOP_LEVEL, True),
        (Placement.NESTED, True),
        (Placement.NONE, False),
        (Placement.HEAD, False),
        (Placement.SYSTEM_ONLY, False),
    ],
)
def test_a_sliding_window_breaks_only_what_a_marker_had_cached(markers, broken):
    judgement = judged(subject("sliding-window"), script(tools(5), markers=markers))
    assert violated(judgement) == ({"a", "b"} if broken else set())


def test_nothing_below_the_minimum_size_is_cached_to_break():
    def late(turn: Draft):
        for index, message in enumerate(turn.history[:-1]):
            if index == 0:
                message["content"] = "Shortened."

    assert violated(judged(subject(late), script(ASK, short_head=True))) == set()
    assert violated(judged(subject(late), script(ASK))) == {"a", "b"}


def test_a_change_after_expiry_is_blamed_on_expiry():
    judgement = judged(subject("evicts-ignoring-1h"), script(tools(5), idle(700), tools(2, 5)))
    assert causes(judgement) == {("d", Blame.EXPIRY, "compressed a tool result")}
    assert checks(judgement, "h") >= 2


def test_the_same_change_under_a_longer_lifetime_is_a_violation():
    session = script(tools(5), idle(700), tools(2, 5), lifetime=Lifetime.LONG)
    assert violated(judged(subject("evicts-ignoring-1h"), session)) == {"a", "b", "h"}


@pytest.mark.parametrize("disturbance", [idle(200), Step(Act.RESTART), step(Act.CROWD, 2)])
def test_a_break_that_happens_anyway_is_not_laid_to_a_gap_or_a_restart(disturbance):
    assert violated(judged(subject("sliding-window"), script(tools(4), disturbance, tools(1, 4)))) == {
        "a",
        "b",
    }


@pytest.mark.parametrize("side", [step(Act.FORK), step(Act.OVERLAP)])
def test_nor_is_one_on_a_side_request(side):
    assert "h" not in violated(judged(subject("query-salience"), script(tools(3), idle(200), side, ASK)))


def test_the_reference_evicts_nothing_in_flight_however_long_the_gap():
    judgement = judged(REFERENCE, script(tools(3), step(Act.OVERLAP), idle(200_000), tools(1, 3)))
    assert judgement.history.turns[-1].in_flight
    assert not judgement.violations


def test_a_rewrite_that_rescues_a_quote_is_excused():
    session = script(tools(1), tools(1, 1), step(Act.EDIT, list(Quote).index(Quote.TOOL_OUTPUT)), ASK)
    judgement = judged(REFERENCE, session)
    assert [link.rescue for link in judgement.history.links if link.warm_change] == [True]
    assert not judgement.violations
    assert checks(judgement, "i") == 1


@pytest.mark.parametrize("revision", range(list(Revision).index(Revision.OLD_THINKING)))
@pytest.mark.parametrize("api", USUAL_APIS)
def test_the_clients_own_edit_is_never_the_targets_fault(api, revision):
    session = script(tools(3, kind=PayloadKind.JSON), Step(Act.REVISE, revision), tools(1, 3), api=api)
    judgement = judged(subject("constant-cut"), session)
    turns = judgement.history.turns
    assert turns[3].sent.keys[-1] not in turns[4].sent.keys, "the edit changed nothing"
    assert not violated(judgement)


@pytest.mark.parametrize("api", USUAL_APIS)
def test_nor_is_the_place_that_sorting_gives_the_clients_new_tool(api):
    added = Step(Act.REVISE, list(Revision).index(Revision.TOOLS))
    session = script(tools(2), added, tools(1, 2), api=api, many_tools=True)
    assert not violated(judged(subject("sorted-tools"), session))


def test_a_break_in_the_head_does_not_hide_one_in_the_messages():
    def both(turn: Draft):
        turn.body["tools"][0]["description"] += f" {len(turn.history)}"
        for result in results(turn)[:-1]:
            result.put("[old]")

    found = {
        symptom for clause, _, symptom in causes(judged(subject(both), script(tools(3)))) if clause == "a"
    }
    assert found == {"rewrote a tool definition", "compressed a tool result"}


def test_a_change_of_spelling_alone_is_at_the_wire_level():
    def reordered(turn: Draft):
        if len(turn.history) % 4 == 1:
            turn.history[0] = dict(reversed(turn.history[0].items()))

    judgement = judged(subject(reordered), script(tools(3)))
    assert {(cause[0], cause[2]) for cause in judgement.violations} == {("a", Level.WIRE)}
    assert not violated(judgement)


def test_a_relay_exercises_no_digest_and_breaks_a_promise_of_replay():
    session = script(tools(3), rewrites=(Rewrite.INDEX,))
    judgement = judged(subject("relay", promises=frozenset("f")), session)
    assert violated(judgement) == {"f"}
    assert checks(judgement, "c") == 0
    assert judgement.tally.bill.changed == 0
    assert judgement.tally.bill.ratio == 1


def test_another_spelling_of_a_number_in_a_call_need_not_be_replayed():
    session = script(tools(4, kind=PayloadKind.JSON, spice=Spice.NUMBERS), rewrites=(Rewrite.ESCAPING,))
    judgement = judged(REFERENCE, session)
    bodies = b"".join(turn.direct.request.body for turn in judgement.history.turns)
    assert b"1e-07" in bodies and b"1e-7" in bodies
    assert not judgement.violations


def test_replay_is_not_credited_where_the_bytes_hold_still_without_it():
    session = script(tools(3), rewrites=(Rewrite.ESCAPING,), markers=Placement.NONE)
    steady = subject("reserialiser", promises=frozenset("f"))
    assert checks(judged(steady, session), "f") > 0
    controlled = subject("reserialiser", promises=frozenset("f"), start_without_replay=steady.start)
    assert checks(judged(controlled, session), "f") == 0


def test_a_target_that_cannot_see_the_clock_is_given_no_gap():
    judgement = judged(subject("relay", sees_clock=False), script(tools(2), idle(5_000), ASK))
    assert checks(judgement, "h") == 0
    assert judgement.history.turns[-1].direct.outcome.usage.read > 0


def test_an_exception_is_a_crash_under_validity():
    def crashes(turn: Draft):
        raise KeyError("content")

    assert causes(judged(subject(crashes), script(ASK))) == {("l", Blame.TARGET, "crashed: KeyError")}
