"""Shrinking, telling causes apart, and prices."""

from dataclasses import replace
from itertools import count
from unittest.mock import patch

import pytest

from distil.contract.engine.collect import Collector
from distil.contract.engine.search import plans
from distil.contract.engine.search.campaign import can_play
from distil.contract.engine.search.explore import Explorer, observe
from distil.contract.engine.search.plans import Plan
from distil.contract.judging.pricing import TYPICAL_TURN_TOKENS
from distil.contract.mutants.kit.calls import results
from distil.contract.mutants.kit.proxy import Draft
from distil.contract.provider.counting import block_tokens
from distil.contract.results.report import TYPICAL_TURNS
from distil.contract.targets.subject import Subject
from distil.shapes.payload import Payload
from distil.shapes.script import Act, Lifetime, Placement, Profile, Rewrite, Script, Step
from distil.strategies.search.shrinking import features
from distil.support.errors import TargetError
from distil.wire.api import Api
from distil.wire.http import Hangup
from tests.engine.support import ASK, judged, script, step, subject, tools, violated

# Claude Sonnet 4.6: $3 a million tokens, written at 1.25 times that and read at a tenth.
PREMIUM = (3.75 - 0.30) / 1e6
BUSY = script(
    *(tools(3), step(Act.READ), step(Act.CROWD, 2), Step(Act.IDLE, 70), step(Act.IMAGE), tools(4, 3), ASK),
    profile=Profile.CLAUDE_CODE,
    rewrites=(Rewrite.NULLS,),
    streamed=True,
    lifetime=Lifetime.LONG,
)


def collected(chosen, scripts, folder=None):
    collector = Collector([chosen], folder)
    with patch.object(plans, "covering", lambda apis, **_: scripts):
        collector.take(Plan([chosen]).validate(sessions=0))
    return collector


def under(clause, collector):
    return [finding for finding in collector.findings if finding.clause == clause]


def test_a_sliding_window_shrinks_to_a_few_plain_requests():
    (finding,) = under("a", collected(subject("sliding-window"), [BUSY] * 5))
    assert finding.shrunk
    assert finding.turns <= 4
    assert features(finding.script) == set()


def test_shrinking_keeps_what_the_fault_needs():
    session = script(tools(4), step(Act.IMAGE), Step(Act.RESTART), tools(2, 4), streamed=True)
    (finding,) = under("o", collected(subject("frozen-in-memory"), [session]))
    assert features(finding.script) == {"restart"}


@pytest.mark.parametrize(
    ("name", "clause", "ending"),
    [
        ("long-events-lost", "m", (Step(Act.IDLE, 70), Step(Act.ESSAY, payload=Payload(size=140_000)))),
        ("server-state-dropped", "g", (Step(Act.COMPACTION, 1),)),
    ],
    ids=["a reply that leads past an event", "a field that every request has for its sake"],
)
def test_a_fault_that_a_later_step_brings_about_is_shrunk(name, clause, ending):
    (finding,) = under(clause, collected(subject(name), [script(tools(5), *ending, streamed=True)]))
    assert finding.shrunk
    assert finding.turns <= 2


def test_two_bugs_with_one_symptom_are_two_findings():
    def late_in_two_cases(turn: Draft):
        if "cache_control" in turn.body or turn.body.get("stream"):
            for result in results(turn)[:-1]:
                result.put("[old]")

    scripts = [script(tools(3), markers=Placement.TOP_LEVEL), script(tools(3), streamed=True)] * 2
    findings = under("a", collected(subject(late_in_two_cases), scripts))
    assert {features(each.script) for each in findings} == {
        frozenset({"markers top-level"}),
        frozenset({"streamed"}),
    }


def test_a_fault_that_does_not_recur_is_reported_as_flaky():
    requests = count()

    def once(turn: Draft):
        if next(requests) == 2:
            results(turn)[0].put("[old]")

    findings = under("a", collected(subject(once), [script(tools(3))]))
    assert findings
    assert all(each.flaky and each.fails and each.before != each.after for each in findings)


class HangsUp:
    """Breaks off the streamed replies whose numbers are in `numbers`."""

    def __init__(self, numbers):
        self.numbers, self.replies = numbers, count()

    def handle(self, request, upstream, clock):
        def broken(chunks):
            yield b"".join(chunks)[:200]
            raise Hangup

        response = upstream(request)
        hangs_up = request.body.count(b'"stream":true') and next(self.replies) in self.numbers
        return replace(response, chunks=broken(response.chunks)) if hangs_up else response

    def restart(self): ...
    def close(self): ...


@pytest.mark.parametrize(("numbers", "fails"), [({1}, False), ({1, 2, 3}, False), (range(10**6), True)])
def test_a_reply_that_stops_halfway_fails_a_run_only_if_every_rerun_shows_it(numbers, fails):
    target = HangsUp(numbers)
    (finding,) = under("m", collected(Subject("hangs up", lambda: target), [script(tools(3), streamed=True)]))
    assert (finding.code, finding.fails, bool(finding.assumption)) == ("lost-reply", fails, not fails)


def test_a_break_costs_the_cached_tokens_that_were_written_again():
    chosen = subject("sliding-window")
    (finding,) = under("a", collected(chosen, [BUSY]))
    link = judged(chosen, finding.script).history.links[-1]
    lost = block_tokens(link.old.forwarded)[-1] - link.turn.hop.outcome.usage.read
    assert 0 < finding.cost_usd == pytest.approx(min(lost, link.turn.hop.outcome.usage.written) * PREMIUM)


def window(turn: Draft):
    del turn.history[1:-6]


def clock(turn: Draft):
    turn.body["system"] = [{"type": "text", "text": f"Request {len(turn.history)}."}, *turn.body["system"]]


def test_a_window_over_whole_messages_is_one_bug():
    (finding,) = under("a", collected(subject(window), [script(tools(9))]))
    assert (finding.symptom, finding.after) == ("dropped part of the history", None)


@pytest.mark.parametrize("target", ["sliding-window", window, clock])
def test_the_typical_price_is_near_that_of_playing_the_typical_session(target):
    (finding,) = under("a", collected(subject(target), [script(tools(9))]))
    whole = judged(subject(target), script(tools(TYPICAL_TURNS - 1, size=3_100)))
    sizes = [turn.direct.outcome.usage.prompt for turn in whole.history.turns]
    assert (sizes[-1] - sizes[0]) / (len(sizes) - 1) == pytest.approx(TYPICAL_TURN_TOKENS, rel=0.1)
    played = whole.finding(finding.cause, strict_bytes=False).cost_usd
    assert finding.typical_cost_usd == pytest.approx(played, rel=0.35)


def test_a_break_that_needs_an_event_is_priced_once():
    session = script(tools(3), Step(Act.RESTART), tools(1, 3))
    (finding,) = under("o", collected(subject("frozen-in-memory"), [session]))
    assert finding.cost_usd < finding.typical_cost_usd <= TYPICAL_TURN_TOKENS * TYPICAL_TURNS / 2 * PREMIUM


def test_a_dropped_lifetime_costs_nothing_until_a_pause():
    (finding,) = under("k", collected(subject("lifetime-dropped"), [BUSY]))
    assert (finding.turns, finding.cost_usd) == (1, 0)
    assert finding.typical_cost_usd > 0.1


def ends_in_its_second_session(name, ending):
    chosen, starts = subject(name), count()

    def start():
        if next(starts):
            raise ending
        return chosen.start()

    # With its destinations given, no start goes to finding them out.
    return replace(chosen, start=start, promises=frozenset(), destinations=dict.fromkeys(Api))


@pytest.mark.parametrize("ending", [KeyboardInterrupt(), TargetError("it died")])
def test_what_was_found_survives_a_sudden_end(ending, tmp_path):
    chosen = ends_in_its_second_session("sliding-window", ending)
    collector = collected(chosen, [script(tools(4))] * 2, tmp_path)
    assert collector.report("fuzz").exit_code == 1
    assert len(list(tmp_path.glob("*.json"))) == 1
    finding = collector.findings[0]
    again = judged(subject("sliding-window"), finding.script)
    assert (finding.shrunk, finding.turns) == (False, len(again.history.turns))
    assert finding.cause in again.violations


def test_a_target_that_dies_is_never_a_pass():
    chosen = ends_in_its_second_session("relay", TargetError("it died"))
    report = collected(chosen, [script(tools(2))] * 2).report("validate")
    assert (report.exit_code, report.verdict("a"), report.tally.sessions) == (2, "incomplete", 1)


def test_the_explorer_grows_sessions_until_the_target_acts():
    def only_when_large(turn: Draft):
        if len(results(turn)) > 30 and sum(len(result.text) for result in results(turn)) > 300_000:
            results(turn)[len(turn.history) % 7].put("[old]")

    chosen, explorer = subject(only_when_large), Explorer("1", [Api.CHAT], [])
    for _, session in zip(range(60), explorer, strict=False):
        judgement = judged(chosen, session)
        if "a" in violated(judgement):
            return
        explorer.learn(session, observe(session, judgement.history))
    pytest.fail("no session was large enough")


def test_a_lost_marker_is_not_charged_for_another_bugs_misses():
    def both(turn: Draft):
        turn.body.pop("cache_control")
        turn.body["tools"][0]["description"] += f" {len(turn.history)}"
        turn.body["system"] = [
            {"type": "text", "text": turn.body["system"], "cache_control": {"type": "ephemeral"}}
        ]

    judgement = judged(subject(both), script(tools(3), markers=Placement.TOP_LEVEL))
    costs = {cause[0]: judgement.finding(cause, False).cost_usd for cause in judgement.violations}
    assert costs["k"] == 0 < costs["a"]


@pytest.mark.parametrize(("act", "in_part"), [(Act.IDLE, False), (Act.OVERLAP, True), (Act.RESTART, False)])
def test_what_a_proxy_with_no_clock_and_no_restart_can_play(act, in_part):
    session, able = Script(Api.CHAT, "gpt-5.5", (Step(act, 700),)), Subject("able", start=None)
    unable = replace(able, sees_clock=False, renewable=False)
    assert can_play(able, session, in_full=True)
    assert [can_play(unable, session, in_full=each) for each in (True, False)] == [False, in_part]


def test_wrong_content_is_not_given_the_price_of_a_miss_at_the_same_turn():
    def both(turn: Draft):
        turn.body["tools"].pop()
        turn.body["tools"][0]["description"] += f" {len(turn.history)}"

    judgement = judged(subject(both), script(tools(3)))
    costs = {cause.clause: judgement.finding(cause, False).cost_usd for cause in judgement.violations}
    assert costs["a"] > 0
    assert costs["r"] == 0
