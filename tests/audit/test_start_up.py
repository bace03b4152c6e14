"""An audit of a small file is mostly start-up, so it loads only what the file needs."""

import json
import subprocess
import sys

import pytest

from distil.wire import tokens
from distil.wire.token_estimates import close_estimate, estimate
from tests.audit.traffic import SYSTEM, audited, chat, claude, row, save

NEVER_NEEDED = (
    *("tiktoken", "importlib.metadata", "sqlite3", "distil.strategies", "distil.run.target_options"),
    *(f"distil.contract.{name}" for name in ("clauses", "history", "baseline", "apis.gemini", "translation")),
)
PROGRAM = """
import sys
from distil.cli import main
try:
    main(["audit", sys.argv[1]])
finally:
    print(*sys.modules, file=sys.stderr)
"""
TEXTS = chat("Ann", 3)


def loaded_for(file, exit_code):
    (file.parent / "pyproject.toml").write_text("[tool.ruff]\n")
    command = [sys.executable, "-c", PROGRAM, file]
    done = subprocess.run(command, cwd=file.parent, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stderr
    return [name for name in done.stderr.split() if name.startswith(NEVER_NEEDED)]


def answered(t, body, read, written):
    usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return row(t, body, response=json.dumps({"type": "message", "content": [], "usage": usage}))


def test_a_log_that_holds_needs_no_tokenizer_and_no_judge(tmp_path):
    assert loaded_for(save(tmp_path / "log.jsonl", [row(n, claude(TEXTS[n])) for n in range(3)]), 0) == []


def test_a_break_with_reported_usage_needs_none_either(tmp_path):
    rows = [answered(0, claude(TEXTS[0]), 0, 4000), answered(1, claude(TEXTS[1], f"Hi. {SYSTEM}"), 0, 4020)]
    assert loaded_for(save(tmp_path / "log.jsonl", rows), 1) == []


def test_nor_does_a_break_without_usage(tmp_path):
    rows = [row(0, claude(TEXTS[0])), row(1, claude(TEXTS[1], f"Hi. {SYSTEM}"))]
    assert loaded_for(save(tmp_path / "log.jsonl", rows), 1) == []


@pytest.mark.parametrize("text", [SYSTEM, PROGRAM * 9, json.dumps(claude(chat("Ann", 9)[-1], ""))])
def test_an_estimate_is_near_the_count(text):
    assert estimate(text) == pytest.approx(tokens.count(text), rel=0.1)


def test_text_in_another_script_is_counted():
    text = "Отвечай коротко и объясняй, что именно ты проверил. " * 9
    assert close_estimate(text) == tokens.count(text) != estimate(text)


@pytest.mark.parametrize(("words", "fails"), [(110, False), (125, True)])
def test_an_estimate_does_not_decide_whether_a_prompt_was_long_enough_to_cache(tmp_path, words, fails):
    system = "ivoxaqu " * words  # Three tokens to the tokenizer, and fewer by its looks.
    assert estimate(system) < 0.5 * tokens.count(system)
    report = audited(tmp_path, [row(0, claude(TEXTS[0], system)), row(1, claude(TEXTS[1], f"Hi. {system}"))])
    assert any(found.fails for found in report.findings) is fails


@pytest.mark.parametrize(("size", "reason"), [(4200, "marker"), (4000, "minimum size")])
def test_the_reported_size_decides_whether_it_was_long_enough(tmp_path, size, reason):
    def uncached(n):
        usage = {"input_tokens": size + n, "cache_read_input_tokens": 0}
        reply = json.dumps({"type": "message", "content": [], "usage": usage})
        return row(n, claude(TEXTS[n], mark=None, model="claude-haiku-4-5"), response=reply)

    assert set(audited(tmp_path, map(uncached, range(3))).account.losses) == {reason, "first write"}
