"""A verdict follows from the target, the seed and the options: not from the jobs, and not from the clock."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from distil.contract.targets.patience import Patience

# A few sessions with everything that once rested on a clock: an overlap, restarts, a gap and a fault.
DISTIL = """
from distil.cli import main
from distil.contract.engine.search import plans
from distil.shapes.payload import Payload
from distil.shapes.script import Act, Script, Step
from distil.wire.api import Api

def script(*middle):
    rounds = Step(Act.TOOL, payload=Payload(size=4_000), repeat=1)
    return Script(Api.ANTHROPIC, "claude-sonnet-4-6", (rounds, *middle, rounds))

restart = Step(Act.RESTART)
middles = [[Step(Act.OVERLAP)], [restart], [Step(Act.IDLE, 200)], [restart, Step(Act.FORK)]]
plans.covering = lambda apis, **_: [script(*middle) for middle in [*middles, [Step(Act.IMAGE)]]]
main()
"""
REWRITE = """
import hashlib

def rewrite(raw: bytes):
    with open("requests.log", "a") as log:
        log.write(hashlib.sha256(raw).hexdigest() + "\\n")
    return raw.replace(b"Monday", b"Friday") if b'"image"' in raw else raw
"""
RELAY = Path(__file__).parents[2] / "examples/relay.py"
TARGETS = {
    "in process": ["--target", "rewrite:rewrite"],
    "a proxy": ["--cmd", f"exec {sys.executable} -S proxy.py {{port}} {{upstream}}"],
}


def family(process_id):
    children = []
    for listing in Path(f"/proc/{process_id}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return [process_id, *(each for child in children for each in family(child))]


def signal_all(processes, number):
    for process_id in processes:
        with suppress(ProcessLookupError):
            os.kill(process_id, number)


def validate(folder, target, jobs, pauses=0):
    """In each of the `pauses`, distil and all that it started are stopped for longer than --timeout."""
    folder.mkdir()
    (folder / "rewrite.py").write_text(REWRITE)
    proxy = RELAY.read_text().replace("body, headers)", "rewrite(body), headers)")
    (folder / "proxy.py").write_text(f"from rewrite import rewrite\n{proxy}")
    log = folder / "requests.log"
    log.touch()
    options = [
        "--api",
        "anthropic",
        "--sessions",
        "0",
        "--promise",
        "e",
        "--timeout",
        "2",
        "--json",
        "r.json",
    ]
    command = [sys.executable, "-c", DISTIL, "validate", *target, *options, "--jobs", str(jobs)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        for pause in range(pauses):
            while len(log.read_text().split()) < 5 + 20 * pause and process.poll() is None:
                time.sleep(0.001)
            signal_all(stopped := family(process.pid), signal.SIGSTOP)
            time.sleep(2.2)
            signal_all(stopped, signal.SIGCONT)
    report = json.loads((folder / "r.json").read_text())
    assert report.pop("seconds") > 0
    return process.returncode, report, sorted(log.read_text().split())


@pytest.mark.parametrize("target", TARGETS)
def test_neither_the_jobs_nor_a_pause_changes_a_request_or_the_report(tmp_path, target):
    exit_code, report, requests = validate(tmp_path / "plain", TARGETS[target], jobs=1)
    assert (exit_code, report["complete"], report["sessions"]) == (1, True, 5)
    assert {tuple(found["needs"]) for found in report["findings"]} == {("image",)}
    assert validate(tmp_path / "other", TARGETS[target], jobs=2, pauses=2) == (exit_code, report, requests)


def test_a_wait_that_overran_does_not_use_up_a_limit():
    waits = iter([0.3, 0, 0, None])
    assert Patience(0.1).wait_for(lambda _: (seconds := next(waits)) is None or time.sleep(seconds))
    assert not Patience(0.1).wait_for(time.sleep)
