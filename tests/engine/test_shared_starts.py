"""What sessions share when the target is a proxy, and how workers divide them."""

import os
from collections import Counter
from dataclasses import replace
from itertools import islice
from threading import Lock
from unittest.mock import patch

from distil.cli.output import progress
from distil.contract.engine.collect import Collector
from distil.contract.engine.search import plans
from distil.contract.engine.search.sweep import batches
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.targets.subject import Intercepted
from distil.shapes.script import Act, Step
from distil.strategies.search.choices import sweep
from distil.support.errors import TargetError
from distil.wire.api import Api
from distil.wire.http import Response
from tests.engine.support import ASK, judged, script, subject, tools

RESTARTING = [script(tools(3 + more), Step(Act.RESTART), tools(2, 9), ASK) for more in range(6)]


def as_a_proxy(name, **settings):
    """With a count of its starts and restarts."""
    chosen, counts = subject(name, remote=True, **settings), Counter()

    class Counted(Intercepted):
        def restart(self):
            counts["restart"] += 1
            super().restart()

    def start():
        counts["start"] += 1
        return Counted(chosen.start(), lambda target, *call: target.handle(*call))

    return replace(chosen, start=start), counts


def validated(chosen, scripts, jobs=1, show=lambda collector: None):
    collector = Collector([chosen])
    with patch.object(plans, "covering", lambda apis, **_: scripts):
        collector.take(plans.Plan([chosen], jobs=jobs).validate(sessions=0), lambda: show(collector))
    return collector.report("validate")


def test_one_restart_and_one_spare_serve_many_sessions_and_each_is_still_compared():
    chosen, counts = as_a_proxy("relay", promises=frozenset("e"))
    report = validated(chosen, RESTARTING)
    assert counts == {"start": 2, "restart": 1}
    assert report.tally.checks == validated(replace(chosen, remote=False), RESTARTING).tally.checks
    assert report.checks("e") == 2 * len(RESTARTING)


def test_a_shared_restart_shows_a_store_that_is_lost():
    findings = validated(as_a_proxy("frozen-in-memory")[0], RESTARTING).findings
    assert "o" in {found.clause for found in findings if found.shrunk and not found.flaky}


def test_a_shrinkers_candidates_share_restarts_and_end_as_small():
    def only_streams(target, request, upstream, clock):
        return (
            target.handle(request, upstream, clock) if b'"stream":true' in request.body else upstream(request)
        )

    always, counts = as_a_proxy("frozen-in-memory")
    chosen = replace(always, start=lambda: Intercepted(always.start(), only_streams))
    long = [script(tools(3), Step(Act.RESTART), tools(2, 9), ASK, streamed=True)]
    alone = validated(replace(chosen, remote=False), long)
    restarts_alone = counts.pop("restart")
    shared = validated(chosen, long)
    assert {found.script for found in shared.findings} == {found.script for found in alone.findings}
    assert 2 * counts["restart"] <= restarts_alone


def test_one_spare_stands_for_the_new_target_of_every_lost_store():
    chosen, counts = as_a_proxy("frozen-in-memory")
    runner = SessionRunner(chosen)
    for more in range(3):
        *_, before, after = runner.play(script(tools(3 + more), Step(Act.LOST_STORE), ASK))
        assert before.forwarded.keys != after.forwarded.keys[: len(before.forwarded.keys)]
    assert counts == {"start": 2}
    runner.play(script(Step(Act.LOST_STORE), ASK, Step(Act.LOST_STORE), ASK))
    assert counts == {"start": 3}


def test_shrinking_restarts_a_proxy_only_for_a_fault_that_needs_it():
    chosen, counts = as_a_proxy("sliding-window")
    findings = validated(chosen, [script(Step(Act.RESTART), tools(5), streamed=True)]).findings
    assert findings and all(found.shrunk for found in findings)
    assert counts["restart"] == 1


def test_only_a_proxy_that_writes_files_is_started_anew_for_its_age():
    for writes, starts in ((False, 1), (True, 2)):
        chosen, counts = as_a_proxy("relay", dates_files=lambda writes=writes: writes)
        validated(chosen, [script(Step(Act.IDLE, 600_000), ASK), script(ASK)])
        assert counts["start"] == starts


def test_few_random_scripts_need_a_restart_of_their_own():
    drawn = list(islice(sweep(0, [Api.ANTHROPIC]), 300))
    planned = batches(as_a_proxy("relay")[0], (), drawn)

    def restarts(each):
        return sum(step.repeat + 1 for step in each.steps if step.act is Act.RESTART)

    restarting = [batch for batch in planned if restarts(batch[0])]
    assert sum(map(len, planned)) == len(drawn)
    assert sum(map(len, restarting)) == sum(map(bool, map(restarts, drawn))) > 4 * len(restarting)
    assert {restarts(each) for batch in restarting for each in batch} == {1}


def test_a_worker_whose_copy_does_not_start_leaves_its_sessions_to_the_others():
    chosen, parent = subject("relay", remote=True), os.getpid()

    def start():
        if os.getpid() != parent:
            raise TargetError("its second port is taken")
        return chosen.start()

    report = validated(replace(chosen, start=start), [script(tools(2))] * 9, jobs=2)
    assert (report.exit_code, report.tally.sessions) == (0, 9)


def test_a_reply_is_in_flight_unless_the_target_serves_one_request_at_a_time():
    chosen, lock = subject("relay", timeout=0.4), Lock()

    def one_at_a_time(target, *call):
        with lock:
            response = target.handle(*call)
            return Response(response.status, response.headers, list(response.chunks))

    serial = replace(chosen, start=lambda: Intercepted(chosen.start(), one_at_a_time))
    session = script(tools(2), Step(Act.OVERLAP), ASK, streamed=True)
    in_flight = [
        any(turn.in_flight for turn in judged(each, session).history.turns)
        for each in (replace(chosen, timeout=30), serial)
    ]
    assert in_flight == [True, False]


def test_progress_shows_the_findings_so_far_and_the_time_left():
    lines = []

    def show(collector):
        lines.append(progress._time_left(collector.outlook, 10, None) + ": " + progress._so_far(collector))

    validated(subject("sliding-window"), [script(tools(4))] * 2, show=show)
    assert lines[1].startswith(", about 10 s left: 1 of 2 sessions, 5 requests, 1 finding under (a)")
    assert lines[-1].startswith(", shrinking")
