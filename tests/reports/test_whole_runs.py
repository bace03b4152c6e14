"""What a user sees, exit code included. After a deliberate change: pytest --snapshot-update."""

import re
from pathlib import Path

import pytest

from distil.shapes.script import Act

KNOWN = """distil_baseline = 1
[[accept]]
reason = "Old results are dropped on purpose."
clause = "a"
symptom = "compressed a tool result"
max_usd = 100
"""


def timeless(text):
    return re.sub(r'\d+\.\d+(?= s\b)|(?<=time=")[\d.]+', "T", text)


def seen(result):
    return timeless(f"{result.output}\nexit {result.exit_code}")


@pytest.mark.parametrize("words", ["relay", "sliding", "relay --promise p", "missing"])
def test_validate(project, snapshot, words):
    assert seen(project.validate(*words.split())) == snapshot


def test_replay_with_a_baseline_in_each_format(project, snapshot, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    project.write("known.toml", KNOWN)
    session = project.save("session.json", Act.TOOL, Act.TOOL)
    options = ("--target", "targets.py:sliding", "--baseline", "known.toml", "--junit", "junit.xml")
    assert seen(project.run("replay", *options, session)) == snapshot
    for name in ("summary.md", "junit.xml"):
        assert timeless(Path(name).read_text(encoding="utf-8")) == snapshot(name=name)
