"""`validate`, `fuzz` and `replay`, as a user runs them."""

import gzip
import json
import shlex
import signal
import subprocess
import sys
import time

import pytest

from distil.contract.clauses.registry import all_clauses
from distil.wire.api import USUAL_APIS, Api

DISTIL = [sys.executable, "-m", "distil"]
# Of the fixed sessions, only those that exercise every clause. CI ends with a whole `distil validate`.
ESSENTIAL = """
from distil.cli import main
from distil.contract.engine.search import plans
from distil.strategies.covering import covering

plans.covering = lambda apis, **_: covering(apis, essential=True)
main()
"""
TARGETS = """
from distil.contract.mutants import HEALTHY, MUTANTS

def sliding():
    return MUTANTS["sliding-window"].start()

def relay():
    return HEALTHY["relay"]()

def idle(result):
    return result.text

def listing(result):
    return [result.text]

def trimming(result):
    return None if result.call is None or result.call.reads else result.text.removesuffix("\\n")

def crashing(result):
    raise ZeroDivisionError("in the transform")
"""
SCRIPT = {"api": "chat", "model": "gpt-5.4", "steps": [{"act": "tool"}, {"act": "question"}]}
EXCHANGE = {
    "t": 0,
    "method": "POST",
    "path": "/v1/chat/completions",
    "headers": {},
    "body": json.dumps({"model": "gpt-5.4", "messages": [{"role": "user", "content": "Hello."}]}),
}


@pytest.fixture
def distil(tmp_path):
    (tmp_path / "targets.py").write_text(TARGETS)

    def run(*arguments, essential=False):
        program = [sys.executable, "-c", ESSENTIAL] if essential else DISTIL
        command = [*program, *map(str, arguments), "--json", "report.json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        report = tmp_path / "report.json"
        done.report = json.loads(report.read_text() or "null") if report.exists() else None
        return done

    return run


def test_the_reference_holds_every_clause_wherever_it_applies(distil):
    done = distil("validate", "--jobs", 2, "--sessions", 20, essential=True)
    assert (done.returncode, done.report["findings"]) == (0, [])
    assert 0 < done.report["bill_ratio"] < 1
    assert (
        done.report["request_bytes"] > 10_000 * done.report["requests"] > 10_000 * done.report["sessions"] > 0
    )
    idle = {
        (letter, api)
        for letter in all_clauses()
        for api in USUAL_APIS
        if done.report["clauses"][letter]["apis"][api]["verdict"] != "held"
    }
    # Chat Completions has no signed content, Gemini no markers, and the reference only one deployment.
    assert idle == {("g", Api.CHAT), ("k", Api.GEMINI), *(("t", api) for api in USUAL_APIS)}


def test_a_finding_is_saved_and_its_command_shows_it_again(distil):
    arguments = ("--target", "targets:sliding", "--api", "anthropic", "--sessions", 0, "--shard", "1/50")
    done = distil("validate", *arguments)
    finding = next(each for each in done.report["findings"] if each["clause"] == "a")
    assert done.returncode == 1
    assert (finding["api"], finding["level"], finding["blame"]) == ("anthropic", "cache", "target")
    assert finding["turns"] <= 4
    assert finding["path"] == "messages[2].content[0]"
    assert finding["cost_usd"] > 0
    assert finding["command"] in done.stdout

    again = distil(*shlex.split(finding["command"])[1:])
    assert again.returncode == 1
    assert again.report["findings"][0]["before"] == finding["before"]
    assert distil("replay", finding["file"]).returncode == 0


def test_saved_failures_run_first(distil, tmp_path):
    plain = distil("validate", "--target", "targets:relay", "--api", "chat", "--shard", "1/50")
    (tmp_path / ".distil/failures").mkdir(parents=True)
    (tmp_path / ".distil/failures/a.json").write_text(json.dumps({"distil_script": 1, "script": SCRIPT}))
    more = distil("validate", "--target", "targets:relay", "--api", "chat", "--shard", "1/50")
    assert more.report["requests"] == plain.report["requests"] + 3


def test_a_relay_passes_and_is_said_to_have_changed_nothing(distil):
    done = distil(
        "validate", "--target", "targets:relay", "--api", "gemini", "--sessions", 10, essential=True
    )
    assert done.returncode == 0
    assert "changed nothing" in done.stdout
    assert (done.report["changed"], done.report["bill_ratio"]) == (False, 1)
    assert done.report["clauses"]["c"]["verdict"] == "not_exercised"


@pytest.mark.parametrize(("promise", "exit_code"), [("q", 1), ("p", 2)])
def test_doing_nothing_keeps_no_promise(distil, promise, exit_code):
    arguments = ("--target", "targets:relay", "--api", "gemini", "--sessions", 0, "--promise", promise)
    assert distil("validate", *arguments, essential=True).returncode == exit_code


def test_a_crashing_transform_does_not_pass_by_failing_open(distil):
    arguments = ("--transform", "targets:crashing", "--api", "chat", "--sessions", 0, "--shard", "1/200")
    done = distil("validate", *arguments)
    assert done.returncode == 1
    assert "crashed: ZeroDivisionError" in {each["symptom"] for each in done.report["findings"]}


@pytest.mark.parametrize(
    ("name", "exit_code", "said"),
    [
        ("idle", 2, "the transform changed no result"),
        ("listing", 1, "must return a string or None, not list"),
        ("trimming", 0, "the reference compressor with targets:trimming"),
    ],
)
def test_a_transform_passes_only_if_it_acted(distil, name, exit_code, said):
    arguments = ("--transform", f"targets:{name}", "--api", "chat", "--sessions", 0, "--jobs", 2)
    one_session = ("--shard", "1/200") if exit_code == 1 else ()  # It is enough to fail, but not to pass.
    done = distil("validate", *arguments, *one_session, essential=True)
    assert done.returncode == exit_code
    assert said in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_what_was_found(tmp_path, jobs):
    (tmp_path / "targets.py").write_text(TARGETS)
    command = [*DISTIL, "fuzz", "--time", "200", "--target", "targets:sliding", "--jobs", str(jobs)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while not list(tmp_path.glob(".distil/failures/*.json")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert "(a) prefix stability: VIOLATED" in output


def _pretty(**changes):
    return json.dumps({"distil_script": 1, "script": SCRIPT | changes}, indent=2).encode()


_LOG = (json.dumps(EXCHANGE) + "\n").encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "bad: cannot be read"),
        (b"", "bad:1: the file is empty"),
        (_pretty()[:70], "bad:5: the file is truncated"),
        (
            _pretty(steps=[{"act": "tool"}, {"act": "dance"}]),
            "bad:11: not a saved failure: Invalid enum value 'dance'",
        ),
        (_pretty(model="gpt-0"), "bad:5: not a saved failure: scripts for chat name no such model"),
        (_pretty(steps=[{"act": "tool", "repeat": 9_999}]), "bad:6: not a saved failure: over 5,000 rounds"),
        (
            _pretty(steps=[{"act": "tool", "repeat": 2_999, "payload": {"size": 9_000}}]),
            "would come to over 2 GiB",
        ),
        (_pretty().replace(b": 1,", b": 2,"), "bad:1: it has format version 2"),
        (_LOG[:40], "bad:1: the file is truncated"),
        (gzip.compress(_LOG)[:-30], "the file is truncated"),
        (json.dumps(EXCHANGE | {"body": "{"}).encode(), "bad:1: the request cannot be read"),
        (
            json.dumps(EXCHANGE | {"method": "GET", "path": "/v1/models"}).encode(),
            "bad:1: it holds no request",
        ),
        (b"name,cost\nmonday,3\n", "bad:1: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_exits_2_with_one_line(distil, tmp_path, content, message):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    done = distil("replay", "bad")
    assert (done.returncode, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1
    assert message in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_saved_failure_opens_as_windows_saves_it(distil, tmp_path, encoding):
    (tmp_path / "a.json").write_bytes(_pretty().decode().replace("\n", "\r\n").encode(encoding))
    assert distil("replay", "--target", "targets:relay", "a.json").report["requests"] == 3


def test_real_clients_save_tokens_and_keep_the_blame_for_their_own_breaks(distil, shared):
    done = distil("replay", *sorted(shared.glob("captures/*.jsonl.gz")))
    assert done.returncode == 0
    assert all(done.report["apis"][api]["tokens_saved"] > 0 for api in USUAL_APIS)
    assert {each["blame"] for each in done.report["findings"]} == {"client"}
    blamed = {each["recording"].rpartition("/")[2].partition(".")[0] for each in done.report["findings"]}
    assert blamed >= {"gemini-cli-3", "claude-code-3", "codex-3", "codex-4", "opencode-3", "opencode-4"}
    assert not blamed & {"claude-code-1", "codex-1", "opencode-1", "anthropic-sdk-1", "pydantic-ai-google-1"}
