"""The command, on files as people really have them."""

import json
import os
import pty
import subprocess
import sys
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from distil.cli import main
from tests.audit.traffic import SYSTEM, chat, claude, row, save

TEXTS = chat("Ann", 4)
START = 1_798_872_000
STEADY = [row(START + t, claude(texts)) for t, texts in enumerate(TEXTS)]
BROKEN = [*STEADY[:3], row(START + 3, claude(TEXTS[3], f"{SYSTEM} It is Tuesday."))]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def run(*arguments, **options):
    return CliRunner().invoke(main, ["audit", *map(str, arguments)], **options)


def report_of(*arguments, **options):
    return json.loads(run(*arguments, "--json", "-", **options).stdout)


def gist(report):
    findings = [(found["turn"], found["path"], found["cost_usd"]) for found in report["findings"]]
    return report["exit_code"], report["requests"], findings, report["usage"]


def test_the_json_report(tmp_path):
    report = report_of(save(tmp_path / "log.jsonl", BROKEN))
    assert (report["exit_code"], report["sessions"], report["requests"], report["bill_ratio"]) == (1, 1, 4, 1)
    assert report["request_bytes"] == sum(len(each["body"]) for each in BROKEN)
    assert report["clauses"]["j"]["verdict"] == "violated"
    [found] = report["findings"]
    expected = {"clause": "j", "api": "anthropic", "level": "cache", "blame": "client", "turns": 4}
    assert found.items() >= (expected | {"path": "system", "cause": "system", "reported_read": None}).items()
    assert found["cost_usd"] == {each["cause"]: each["usd"] for each in report["misses"]}["system"] > 0


def test_reported_usage_stands_apart_and_missing_usage_is_not_zero(tmp_path):
    assert "not captured" in run(save(tmp_path / "none.jsonl", STEADY)).stdout
    assert report_of("none.jsonl")["usage"]["reported"] is None
    answer = {"type": "message", "content": [], "usage": {"input_tokens": 7, "cache_read_input_tokens": 90}}
    some = save(tmp_path / "some.jsonl", [*STEADY[:3], STEADY[3] | {"response": json.dumps(answer)}])
    usage = report_of(some)["usage"]
    assert usage["reported"].items() >= {"requests": 1, "prompt": 97, "read": 90, "written": None}.items()
    assert usage["modelled"] == report_of("none.jsonl")["usage"]["modelled"]
    assert usage["modelled_where_reported"]["requests"] == 1


def test_a_reply_that_cannot_be_read_is_noted(tmp_path):
    report = report_of(
        save(tmp_path / "log.jsonl", [each | {"response": '{"content": ['} for each in STEADY])
    )
    assert (report["exit_code"], report["usage"]["reported"]) == (0, None)
    assert "cut off or malformed" in report["notes"][0]


def test_every_format_and_the_baseline(tmp_path):
    log, summary = save(tmp_path / "log.jsonl", BROKEN), tmp_path / "summary.md"
    result = run(log, "--junit", "j.xml", "--html", "r.html", env={"GITHUB_STEP_SUMMARY": str(summary)})
    assert result.exit_code == 1
    assert ElementTree.parse("j.xml").find(".//failure") is not None
    for text in (result.stdout, summary.read_text(), (tmp_path / "r.html").read_text()):
        assert "Keep the system text fixed" in text
        assert "1-hour lifetime would not have paid" in text
    assert run(log, "--baseline", "known.toml", "--accept", "The date is needed.").exit_code == 0
    assert run(log, "--baseline", "known.toml").exit_code == 0
    save(log, [*STEADY[:3], row(START + 3, claude(TEXTS[3][2:]))])
    assert run(log, "--baseline", "known.toml").exit_code == 1


def test_a_log_as_people_save_it(tmp_path):
    def untidy(each):
        when = datetime.fromtimestamp(each["t"], UTC).isoformat()
        return json.dumps(each | {"t": when, "headers": {"Anthropic-Version": "2023-06-01"}})

    (tmp_path / "saved.jsonl").write_bytes(("\ufeff" + "\r\n\r\n".join(map(untidy, BROKEN))).encode())
    assert gist(report_of("saved.jsonl")) == gist(report_of(save(tmp_path / "log.jsonl", BROKEN)))


def test_standard_input_a_rotated_log_and_a_file_a_request(tmp_path):
    whole = save(tmp_path / "log.jsonl", BROKEN)
    for folder in ("rotated", "single"):
        (tmp_path / folder).mkdir()
    save(tmp_path / "rotated" / "1.jsonl", BROKEN[:3])
    save(tmp_path / "rotated" / "2.jsonl", BROKEN[3:])
    for at, each in enumerate(BROKEN, 8):
        (tmp_path / "single" / f"request-{at}.json").write_text(each["body"])
    others = (report_of("-", input=whole.read_bytes()), report_of("rotated"), report_of("single"))
    assert [gist(report) for report in others] == [gist(report_of(whole))] * 3


@pytest.mark.parametrize(("rows", "code"), [(STEADY, 0), (BROKEN, 1)])
def test_a_last_line_cut_off_is_reported_and_the_rest_judged(tmp_path, rows, code):
    log = save(tmp_path / "log.jsonl", rows)
    log.write_bytes(log.read_bytes() + json.dumps(rows[0]).encode()[:500])
    result = run(log)
    assert (result.exit_code, "log.jsonl:5: the file is truncated" in result.stdout) == (code, True)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "empty"),
        ([{"t": 0, "method": "GET", "path": "/v1/models"}], "no request"),
        (STEADY[:1], "nothing to judge"),
        ([each | {"status": 500} for each in STEADY], "nothing to judge"),
        (
            [STEADY[0], *[row(START + 9, {"model": "claude-opus-5", "messages": 5})] * 2],
            ":2: the request cannot be read",
        ),
    ],
)
def test_what_cannot_be_judged_exits_2(tmp_path, rows, cause):
    result = run(save(tmp_path / "log.jsonl", rows))
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_request_that_cannot_be_read_costs_its_row(tmp_path):
    result = run(save(tmp_path / "log.jsonl", [*STEADY, row(START + 9, {"model": "m", "messages": 5})]))
    assert (result.exit_code, ":5: the request cannot be read" in result.stdout) == (0, True)


def test_one_bad_file_hides_no_break_and_passes_nothing(tmp_path):
    assert run("missing.jsonl", save(tmp_path / "broken.jsonl", BROKEN)).exit_code == 1
    assert run("missing.jsonl", save(tmp_path / "steady.jsonl", STEADY)).exit_code == 2


def test_replay_blames_the_client_for_the_same_break(tmp_path):
    log = save(tmp_path / "log.jsonl", BROKEN)
    replayed = json.loads(CliRunner().invoke(main, ["replay", str(log), "--json", "-"]).stdout)
    one, other = (
        {
            (found["line"], found["path"]): found["cost_usd"]
            for found in report["findings"]
            if found["blame"] == "client"
        }
        for report in (replayed, report_of(log))
    )
    assert one and other == pytest.approx(one, rel=0.1)  # An audit estimates sizes.


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "distil", "audit", save(tmp_path / "log.jsonl", STEADY)]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    shown = os.read(ours, 65536)
    for end in (ours, theirs):
        os.close(end)
    assert b"100%" in shown
