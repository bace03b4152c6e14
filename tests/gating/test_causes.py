"""A report leads to the cause: one finding and one price for each, and the cure for a failed start."""

import json
import sys
from pathlib import Path

import pytest
from msgspec import structs

from distil.contract.engine.search import plans
from distil.contract.targets import cures, probe
from distil.shapes.script import Act, Placement, Step, ThinkingMode
from distil.strategies.search.shrinking import features_in_words
from distil.wire.error_text import error_text, without_particulars
from tests.gating.rig import script

REFUSING = """
import json
from distil.wire.http import json_response

PREAMBLE = "The gateway could not route this request to any deployment. " * 10

class Picky:
    def handle(self, request, upstream, clock):
        for word, cause in ((b'"image"', "images are off"), (b'"is_error":true', "is_error is unknown")):
            if word in request.body:
                text = f"{PREAMBLE} Request req_{len(request.body)}: {cause}"
                return json_response({"error": {"message": text}}, 400)
        return upstream(request)

    def restart(self): ...
    def close(self): ...
"""
MISFITS = """
from __future__ import annotations
from dataclasses import dataclass
from typing import Any, TypedDict

@dataclass
class ModelRequest:
    parts: list

class Param(TypedDict):
    role: str

ModelMessage = ModelRequest | int

def annotated(messages: list[ModelMessage]):
    return messages if len(messages) < 1_000 else messages[-1:]

def by_class(messages):
    return [ModelRequest([]) if isinstance(each, ModelRequest) else each for each in messages]

def by_attribute(messages):
    return [each for each in messages if not getattr(each, "parts", None)]

def crashing(messages: list[ModelRequest]):
    return [each for each in messages if each.parts]

def typed(messages: list[Param]):
    return messages

def loose(messages: list[dict[str, Any] | ModelRequest]):
    return [each for each in messages if isinstance(each, ModelRequest) or each["role"]]
"""
STARTING = """
import os, sys, time
from http.server import BaseHTTPRequestHandler
from relay import Relay, ThreadingHTTPServer

refusals = int(sys.argv[3])

class Early(Relay):
    def do_POST(self):
        global refusals
        if not refusals:
            return super().do_POST()
        refusals -= 1
        self.rfile.read(int(self.headers["content-length"]))
        self.send_error(int(sys.argv[4]), sys.argv[5])

if len(sys.argv) > 6:
    if os.path.exists(pid_file := os.path.expanduser("~/pid")):
        sys.exit(print("Already running."))
    open(pid_file, "w").close()
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Early).serve_forever()
"""


def test_one_cause_is_one_finding_with_one_price_in_every_format(project, monkeypatch):

    plain = script("anthropic", Act.TOOL, Act.TOOL, Act.TOOL)
    bound = structs.replace(plain, model="claude-fable-5-2", thinking=ThinkingMode.ADAPTIVE)
    monkeypatch.setattr(plans, "covering", lambda apis, **_: [bound, plain])
    files = ("--json", "out.json", "--html", "out.html", "--junit", "out.xml")
    output = project.validate("sliding", *files).stdout
    report = project.report()
    (cause,) = report["causes"]
    assert cause["clauses"][0] == "a"
    assert set(cause["clauses"]) == {found["clause"] for found in report["findings"]} >= {"a", "b", "g", "l"}
    assert sorted(cause["findings"]) == list(range(len(report["findings"])))
    assert {found["typical_cost_usd"] for found in report["findings"]} == {cause["typical_cost_usd"]} != {0}
    assert {report["clauses"][clause]["verdict"] for clause in cause["clauses"]} == {"violated"}
    assert output.count(": VIOLATED") == output.count("typical 100-turn") == 1
    assert "also (g) opaque content" in output
    assert "cache_control" not in output
    assert Path("out.html").read_text().count("<details") == 1
    price = f"${cause['typical_cost_usd']:.2f} in a typical"
    assert Path("out.xml").read_text().count(price) == len(cause["clauses"])


def test_a_dropped_marker_and_the_prefix_that_then_goes_unread_are_one_cause(project, monkeypatch):
    marked = structs.replace(script("anthropic", Act.TOOL, Act.TOOL), markers=Placement.TOP_LEVEL)
    monkeypatch.setattr(plans, "covering", lambda apis, **_: [marked])
    project.write("targets.py", "def unmarked(request):\n    return request | {'cache_control': None}")
    assert project.validate("unmarked", "--json", "out.json").exit_code == 1
    (cause,) = project.report()["causes"]
    assert cause["clauses"] == ["k", "s"]


def test_two_faults_at_one_turn_stay_apart(project):
    assert project.validate("sliding_and_drops_tools", "--json", "out.json").exit_code == 1
    codes = {cause["code"] for cause in project.report()["causes"]}
    assert codes >= {"compressed-tool-result", "dropped-tool-definition"}


def test_a_field_dropped_from_every_kind_of_message_is_one_cause(project, monkeypatch):
    named = structs.replace(script("chat", Act.TOOL), extras=("named-speakers",))
    monkeypatch.setattr(plans, "covering", lambda apis, **_: [named])
    nameless = "def nameless(messages):\n    return [each | {'name': None} for each in messages]"
    project.write("targets.py", nameless)
    assert project.validate("nameless", "--json", "out.json", api="chat").exit_code == 1
    (cause,) = project.report()["causes"]
    assert len(cause["findings"]) > 1


def test_a_step_that_a_fault_needs_is_shown_by_name():
    steps = (Step(Act.MISHAP, 4), Step(Act.PARAMETERS), Step(Act.IDLE, 70))
    needs = features_in_words(structs.replace(script("chat"), steps=steps))
    assert {"mishap (refused)", "parameters (output limit)", "idle"} <= set(needs)


def test_unrelated_400s_stay_apart_and_keep_their_cause(project):
    project.write("targets.py", REFUSING)
    output = project.validate("Picky", "--json", "out.json").stdout
    causes = project.report()["causes"]
    assert [cause["code"] for cause in causes] == ["dropped-with-400"] * 2
    assert {cause["message"].rpartition(": ")[2] for cause in causes} == {
        "images are off",
        "is_error is unknown",
    }
    assert "the same on" not in output
    project.write(
        "b.toml", 'distil_baseline = 1\n[[accept]]\nreason = "r"\nclause = "l"\nsymptom = "dropped with 400"'
    )
    assert project.validate("Picky", "--baseline", "b.toml").exit_code == 0


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({"type": "error", "error": {"type": "x", "message": "No\ntools."}}, "No tools."),
        ([{"error": {"code": 400, "message": "No tools."}}], "No tools."),
        ({"detail": [{"loc": ["body", 0], "msg": "Extra input", "input": "secret"}]}, "body.0: Extra input"),
        (b"<html><h1>413 Request Entity Too Large</h1></html>", "413 Request Entity Too Large"),
    ],
)
def test_an_error_is_read_out_of_its_envelope(body, text):
    assert error_text(body if isinstance(body, bytes) else json.dumps(body).encode()) == text


def test_ids_and_places_do_not_make_two_errors_of_one():
    one, other = "messages.3: bad id toolu_01Ab in deadbeef", "messages.14: bad id toolu_77Zz in 0a1b2c3d"
    assert without_particulars(one) == without_particulars(other) != without_particulars("messages.3: empty")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("annotated", "it takes ModelRequest"),
        ("by_class", "it takes objects of other classes"),
        ("by_attribute", "it takes objects of other classes"),
        ("crashing", "takes ModelRequest, and was given dicts"),
        ("typed", None),
        ("loose", None),
    ],
)
def test_a_callable_that_was_handed_the_wrong_types_is_no_pass(project, name, said):
    project.write("targets.py", MISFITS)
    result = project.validate(name, "--jobs", "1")
    assert result.exit_code == (2 if said else 0)
    assert (said or "HELD") in result.output


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ("1 404 'No workers'", "pass --ready PATH"),
        ("999 400 'Client sent an HTTP request to an HTTPS server.'", "switch its TLS off"),
        ("9 503 'No workers'", "pass --ready PATH"),
        ("9 401 Who", "pass --header"),
        ("9 400 'Invalid model name'", "--model [API=]NAME"),
        ("9 404 Nothing", "pass --path-prefix"),
        ("0 0 0 pid-file; true", "put `exec` before"),
    ],
)
def test_an_error_at_the_start_names_its_cure(project, monkeypatch, arguments, cure):
    monkeypatch.setattr(probe, "_SECONDS_TO_WARM_UP", 0.01)
    monkeypatch.setattr(plans, "covering", lambda apis, **_: [script("chat", Act.RESTART)])
    project.write("relay.py", (Path(__file__).parents[2] / "examples/relay.py").read_text())
    project.write("early.py", STARTING)
    command = f"{sys.executable} -S early.py {{port}} {{upstream}} {arguments}"
    result = project.run("validate", "--cmd", command, "--api", "chat", "--sessions", "0", "--jobs", "1")
    assert result.exit_code == 2
    assert cure in result.stderr


def test_a_missing_variable_is_named():
    output = "Traceback\n  key = os.environ['GROQ_API_KEY']\nKeyError: 'GROQ_API_KEY'"
    assert "--env GROQ_API_KEY" in cures.for_an_exit("x", "exited with status 1", output, (), restarted=False)
    assert not cures.for_an_exit("x", "exited with status 1", output, ["GROQ_API_KEY"], restarted=False)


def test_a_replay_in_which_most_requests_were_refused_is_no_pass(project):
    def exchange(*texts):
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        body = json.dumps({"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": messages})
        return json.dumps(
            {"t": len(texts), "method": "POST", "path": "/v1/messages", "headers": {}, "body": body}
        )

    accepted = [exchange("a"), exchange("a", "b", "c")]
    refused = [exchange("a", "b", "c", "d", "", *"ef" * count) for count in range(3)]
    for lines, exit_code in (([*accepted, *refused], 2), ([*accepted, refused[0]], 0)):
        project.write("log.jsonl", "\n".join(lines) + "\n")
        result = project.run("replay", "--target", "targets.py:relay", "log.jsonl")
        assert result.exit_code == exit_code
        assert ("refused 3 of its 5 requests" in result.stdout) == bool(exit_code)
