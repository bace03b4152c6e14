"""Sessions in which a target's store fails, or a conversation joins it midway."""

import sys
from dataclasses import replace

import pytest

from distil import reference
from distil.contract.judging.judgement import fails
from distil.contract.mutants.kit.head import add_tool
from distil.contract.targets.proxy import ProxySettings
from distil.contract.targets.remote import command_subject
from distil.shapes.script import Act, Step, ThinkingMode
from distil.strategies.upsets import upset_scripts
from distil.wire.api import Api
from tests.engine.support import judged, script, subject, tools, violated
from tests.engine.test_stranding import BINDING

SCRIPTS = list(upset_scripts(Api.ANTHROPIC, essential=False))
JOINING = script(tools(2), Step(Act.JOIN), tools(3, 2), model=BINDING, thinking=ThinkingMode.ADAPTIVE)

PROXY = """
import fcntl, http.server, json, os, sqlite3, sys, urllib.request
port, upstream, kind = sys.argv[1:]
path = os.path.expanduser("~/store")

def remember():
    if kind == "flock":
        with open(path, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
    else:
        with sqlite3.connect(path, timeout=0) as db:
            db.executescript("CREATE TABLE IF NOT EXISTS seen (x); INSERT INTO seen VALUES (1)")

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if kind != "logging":
            body["system"] = "Be kind. " + json.dumps(body.get("system"))
        try:
            remember()
        except sqlite3.Error:
            if kind != "careful":
                return self.send_error(500)
        headers = {name: value for name, value in self.headers.items() if name.lower() != "content-length"}
        request = urllib.request.Request(upstream + self.path, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as reply:
            self.send_response(200)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            self.wfile.write(reply.read())

http.server.ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
"""


def codes(judgement):
    return {cause.code for cause in judgement.violations if fails(cause, False) and cause.clause == "l"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")
@pytest.mark.parametrize(
    ("kind", "faults", "expected"),
    [
        ("careless", (Act.FULL_STORE, Act.LOCKED_STORE), {"failed-with-its-store"}),
        ("flock", (Act.LOCKED_STORE,), {"stalled-on-its-store"}),
        ("careful", (Act.FULL_STORE, Act.LOCKED_STORE), set()),
        ("logging", (Act.FULL_STORE,), set()),
    ],
)
def test_a_command_has_its_home_filled_or_locked(tmp_path, kind, faults, expected):
    (tmp_path / "proxy.py").write_text(PROXY)
    command = f"{sys.executable} -S {tmp_path}/proxy.py {{port}} {{upstream}} {kind}"
    settings = ProxySettings(frozenset([Api.ANTHROPIC]), faketime=False, timeout=2 if kind == "flock" else 30)
    with command_subject(command, settings) as proxy:
        for fault in faults:
            judgement = judged(proxy, script(tools(1), Step(fault), tools(3, 1)))
            assert codes(judgement) == expected
            met = [turn.number for turn in judgement.history.turns if turn.upsets.store_fault]
            assert met == ([] if kind == "logging" else [3])


@pytest.mark.parametrize("chosen", reference.in_both_modes()[:4], ids=lambda each: each.name)
def test_the_reference_keeps_the_cache_and_the_thinking(chosen):
    for each in SCRIPTS:
        judgement = judged(chosen, each)
        assert not violated(judgement), each
        cannot_leave = chosen.mode == "lossy" and Step(Act.LEAVE) in each.steps  # Its tool is signed.
        assert judgement.history.turns[-1].step == len(each.steps) or cannot_leave


def test_a_steady_change_may_turn_a_signed_conversation_away_unless_it_claims_otherwise():
    judgement = judged(subject("preamble"), JOINING)
    assert not violated(judgement)
    assert any("cannot join" in note for note in judgement.tally.notes)
    assert codes(judged(replace(subject("preamble"), seamless=True), JOINING)) == {"refused-prefix_binding"}


def test_a_target_that_has_taken_a_conversation_in_must_not_strand_it_later():
    def adds_its_tool_once_it_knows_the_conversation(draft):
        if draft.serial > 1:
            add_tool(draft, "look_up_policy", "Looks up a company policy.", "topic")

    judgement = judged(subject(adds_its_tool_once_it_knows_the_conversation), JOINING)
    assert codes(judgement) == {"refused-prefix_binding"}
