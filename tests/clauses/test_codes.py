"""Codes never change, and the baselines of 15fc5c8, which hold only symptoms, still match."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from distil.contract.baseline import Baseline, file
from distil.contract.results.report import Level
from distil.support.errors import InputError
from tests.engine.support import judged, subject

ROOT = Path(__file__).parents[2]
# The release wrote this file: each symptom that the mutants showed, with the mutant's name as the reason.
SHOWN = file.load(Path(__file__).with_name("released_symptoms.toml")).entries

# Every symptom in the release's source, and every part that it built one from. `{}` is a name or a part.
RELEASED = """
respelled an item | digested a block in two ways | sent a stale form | sent stale tools | depends on its store
replayed a stale marker | passed on a change of {} | index stamps | null fields | string and block | key order
spacing and escapes | changed store | changed a message's phase | failed a signature check | changed {}
rewrote a compaction request | evicted while warm | evicted in flight | undid a cold-point change
rescued no quote | lost a quote in rescuing another | removed a marker | shortened a lifetime | dropped {}
moved a marker past the lookback | refused: {} | crashed: {} | dropped with {} | added {} | U+FFFD
a lone surrogate | lost the reply | mangled the reply | added to the reply | lost the reply's {}
altered the reply's {} | lost or altered a signature | lost or altered cache usage | left a block open
lost or altered the output count | changed cached content after {} | a restart | another conversation
leaked into a request | leaked into a reply | leaked a reply | used another credential | lost a quote
offered no recovery tool | dropped text with no handle | left an expand call unanswered | changed nothing
expanded to other text | cost more than direct | let the cache expire | left a prefix unmarked
marked beyond the lookback | had its history compacted | {} for another question
changed | dropped | inserted | moved | reordered the keys of | shortened | lengthened | rewrote | altered
compressed | restored | redigested | compacted | its history | asked for | a summary to compact with
switched | models | a tool definition | a tool call | a tool result | thinking | part of the history
{} text | a block of type {}
"""


def baseline(tmp_path, **keys):
    path = tmp_path / "baseline.toml"
    lines = (
        f"{key} = {json.dumps(value)}\n" for key, value in {"clause": "a", "reason": "r", **keys}.items()
    )
    path.write_text("distil_baseline = 1\n[[accept]]\n" + "".join(lines))
    return file.load(path)


@pytest.fixture(scope="module")
def stated():
    """The strings in the source that makes findings, with `{}` for what an f-string fills in."""
    modules = (
        path
        for part in ("clauses", "conversations", "history", "prompt", "audit")
        for path in ROOT.glob(f"contract/{part}/*.py")
    )
    source = "".join(path.read_text(encoding="utf-8") for path in modules)
    return {re.sub(r"\{.*?\}", "{}", text) for text in re.findall(r'"([^"\s]+)"', source)}


# A lone surrogate is no longer held against a target.
@pytest.mark.parametrize(
    "entry", [each for each in SHOWN if each.reason != "crashes-on-a-surrogate"], ids=lambda entry: entry.code
)
def test_an_entry_of_the_release_still_matches_its_fault(entry):
    """Some now rest on an unknown, and keep their code."""
    found = judged(subject(entry.reason, promises=frozenset(entry.clause)), entry.session).violations
    known = (cause._replace(level=Level.CACHE) if cause.level is Level.UNKNOWN else cause for cause in found)
    assert any(map(entry.has_cause, known))


@pytest.mark.parametrize("symptom", re.split(r" \| |\n", RELEASED.strip()))
def test_each_symptom_of_the_release_stands_for_a_code_that_is_in_use_and_documented(
    symptom, stated, tmp_path
):
    (entry,) = baseline(tmp_path, symptom=symptom).entries
    assert entry.code in stated
    assert entry.code.replace("{}", "") in (ROOT / "docs" / "codes.md").read_text(encoding="utf-8")


def test_the_code_decides_and_the_wording_does_not(tmp_path):
    entry = next(each for each in SHOWN if each.code == "compressed-tool-result")
    judgement = judged(subject(entry.reason), entry.session)
    found = judgement.finding(next(filter(entry.has_cause, judgement.violations)), strict_bytes=False)
    assert Baseline((entry,)).tolerates(replace(found, symptom="in other words", script=entry.session))
    assert baseline(tmp_path, code=found.code, symptom="in other words").tolerates(found)
    assert not baseline(tmp_path, code="restored-tool-result", symptom=found.symptom).tolerates(found)


def test_an_entry_needs_a_code_or_a_symptom(tmp_path):
    with pytest.raises(InputError, match=r"baseline\.toml:2: every entry needs the `code` or the `symptom`"):
        baseline(tmp_path)
