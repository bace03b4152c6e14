"""Which logs are parts of one recording. Exports are tested with their readers."""

import json

import pytest

from distil.contract.audit.run import audit
from distil.contract.recordings import find_recordings
from tests.audit.traffic import SYSTEM, chat, claude, row, save
from tests.audit.transcripts import warm
from tests.recordings import samples

START = 1_798_872_000
TEXTS = chat("Ann", 4)
BROKEN = [row(START + n, claude(TEXTS[n], SYSTEM + "!" * (n > 1))) for n in range(4)]


@pytest.mark.parametrize(
    "parts",
    [[[2, 3], [0, 1]], [[3], [1], [0], [2]], [[3, 1], [2, 0]], [[1, 2, 3], [0, 1, 2]]],
    ids=["rotated, the newest first", "a request a file", "two workers", "overlapping copies"],
)
def test_the_parts_of_a_log_give_what_the_whole_gives(tmp_path, parts):
    whole = audit([save(tmp_path / "whole.jsonl", BROKEN)])
    report = audit(
        [save(tmp_path / f"{n}.jsonl", [BROKEN[at] for at in part]) for n, part in enumerate(parts)]
    )
    assert (report.tally.requests, report.tally.sessions) == (4, 1)
    assert report.account.totals == whole.account.totals
    assert [(found.clause, found.turn) for found in report.findings] == [("j", 3)]


def test_two_runs_of_one_script_at_one_time_do_not_accuse_each_other(tmp_path):
    runs = [
        save(tmp_path / f"{run}.jsonl", [row(START + n, claude(TEXTS[n], SYSTEM + run)) for n in range(4)])
        for run in "ab"
    ]
    report = audit(runs)
    assert (report.findings, report.tally.requests, report.tally.sessions) == ([], 8, 2)


def test_a_log_with_no_dates_goes_on_in_the_next_if_that_begins_later_and_midway(tmp_path):
    rows = [each | {"t": 10 * n} for n, each in enumerate(BROKEN)]
    report = audit([save(tmp_path / "1.jsonl", rows[:2]), save(tmp_path / "2.jsonl", rows[2:])])
    assert [(found.clause, found.turn) for found in report.findings] == [("j", 3)]


def test_a_reply_with_no_id_counts_once_too(tmp_path):
    reply = json.dumps({"type": "message", "content": [], "usage": {"input_tokens": 4000}})
    rows = [each | {"response": reply} for each in BROKEN]
    assert audit([save(tmp_path / name, rows) for name in "ab"]).tally.requests == 4


@pytest.mark.parametrize("place", ["s/subagents", "s/subagents/workflows/one", "."])
def test_a_subagents_transcript_belongs_to_its_session(tmp_path, place):
    (tmp_path / place).mkdir(parents=True, exist_ok=True)
    save(tmp_path / "s.jsonl", warm().rows)
    save(tmp_path / place / "agent-1.jsonl", warm("agent").rows)
    report = audit(find_recordings([tmp_path]))
    assert (report.tally.requests, report.tally.sessions) == (4, 1)


def test_a_codex_fork_that_copies_its_parents_usage_is_not_billed_for_it(tmp_path):
    meta, *rows = samples.codex_with_usage_first()
    meta["payload"]["cwd"] = "/shop"
    save(tmp_path / "1.jsonl", [meta, *rows])
    later = [each | {"timestamp": samples.at(50)} for each in (meta, *rows)]
    save(
        tmp_path / "2.jsonl", [samples.codex_row("session_meta", id="fork", forked_from_id="thread"), *later]
    )
    account = audit(find_recordings([tmp_path])).account
    assert (account.reported.prompt, list(account.groups["project"])) == (60, ["/shop"])
