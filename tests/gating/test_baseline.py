import shutil
from pathlib import Path

import pytest

from distil.contract.baseline import Entry, file, rerun
from distil.contract.engine.search import plans
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.judgement import judge
from distil.contract.mutants import MUTANTS
from distil.contract.targets.subject import Subject
from distil.shapes.script import Act, Step
from distil.strategies.search.shrinking import features
from tests.gating.rig import Project, script

GATED = ("--baseline", "known.toml", "--json", "out.json")
ENTRY = 'distil_baseline = 1\n\n[[accept]]\nclause = "a"\nsymptom = "lost it"\n'


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """By target, the baseline that --accept writes for it."""
    baselines = {}
    for target in ("sliding", "ages_after_an_image"):
        with pytest.MonkeyPatch.context() as monkeypatch:
            project = Project(tmp_path_factory.mktemp(target), monkeypatch)
            monkeypatch.setattr(rerun, "_STEPS", [Step(Act.QUESTION)])
            assert project.validate(target, *GATED, "--accept", 'It is "meant".').exit_code == 0
            baselines[target] = Path("known.toml").read_text()
    return baselines


@pytest.fixture
def gated(project, written):
    def run(accepted, target, *words, edit=lambda text: text, **options):
        project.write("known.toml", edit(written[accepted]))
        shutil.rmtree(".distil", ignore_errors=True)
        result = project.validate(target, *GATED, *words, **options)
        return result, project.report()

    return run


def refused(report):
    return [found for found in report["findings"] if found["fails"] and not found["accepted"]]


def test_known_findings_pass_and_stay_in_the_report(gated):
    result, report = gated("sliding", "sliding")
    assert (result.exit_code, report["stale"], report["clauses"]["a"]["verdict"]) == (0, [], "violated")
    assert {found["accepted"] for found in report["findings"]} == {'It is "meant".'}
    assert "ACCEPTED" in result.stdout


def test_accepting_takes_only_what_a_plain_run_shows(project, written):
    project.validate("sliding", "--json", "out.json")
    shown = {(found["clause"], found["code"]) for found in project.report()["findings"] if found["fails"]}
    entries = file.load(project.write("known.toml", written["sliding"])).entries
    assert {(entry.clause, entry.code) for entry in entries} == shown


def test_a_new_symptom_under_an_accepted_clause_fails(gated):
    result, report = gated("sliding", "sliding_and_drops_tools")
    assert result.exit_code == 1
    assert ("a", "dropped a tool definition") in {(f["clause"], f["symptom"]) for f in refused(report)}


def test_the_same_symptom_with_other_needs_fails(gated):
    result, report = gated("ages_after_an_image", "ages_after_an_error")
    assert result.exit_code == 1
    assert refused(report)[0]["baseline_note"].endswith("only with image")


def test_hits_of_an_accepted_fault_do_not_crowd_out_a_new_one(gated, monkeypatch):
    early = [script("anthropic", Act.TOOL, Act.IMAGE, Act.TOOL)] * 15
    late = script("anthropic", *[Act.TOOL] * 5, Act.FAILING_TOOL, Act.TOOL)
    monkeypatch.setattr(plans, "covering", lambda apis, **_: [*early, late])
    result, report = gated("ages_after_an_image", "ages_after_either")
    assert result.exit_code == 1
    assert refused(report)[0]["needs"] == ["failing-tool"]


def test_a_need_that_another_step_can_meet_is_left_out(monkeypatch):
    monkeypatch.setattr(rerun, "_STEPS", [Step(Act.FORK), Step(Act.RESTART)])
    session = script("anthropic", Act.TOOL, Act.RESTART, Act.QUESTION)
    subject = Subject("", MUTANTS["frozen-in-memory"].start)
    cause = next(
        each for each in judge(SessionRunner(subject).run(session, "a"), session.api, "a").violations
    )
    entry = Entry("a", cause.code, "why", needs=features(session), session=session)
    assert entry.needs == {"restart", "question"}
    assert [each.needs for each in rerun.loosened([entry], [subject])] == [{"restart"}]


def test_an_entry_whose_fault_is_gone_does_not_cover_a_narrower_one(gated):
    result, report = gated("sliding", "ages_after_an_error")
    assert result.exit_code == 1
    assert "that one is gone" in refused(report)[0]["baseline_note"]


def test_fixed_faults_are_flagged_with_their_line(gated):
    result, report = gated("sliding", "relay")
    assert result.exit_code == 0
    assert len(report["stale"]) == len(file.load(Path("known.toml")).entries)
    assert "Stale baseline entry, which can be removed: known.toml:4: (a) prefix stability" in result.stdout


def test_nothing_is_stale_where_the_run_could_not_have_seen_it(gated, project):
    assert gated("sliding", "relay", api="chat")[1]["stale"] == []
    assert gated("sliding", "relay", "--shard", "1/2")[1]["stale"] == []
    session = project.save("s.json", Act.TOOL, Act.TOOL)
    assert project.run("replay", "--target", "targets.py:relay", session, *GATED).exit_code == 0
    assert project.report()["stale"] == []


def test_an_entry_written_by_hand_is_stale_when_nothing_matches(project):
    project.write("known.toml", ENTRY + 'reason = "why"\napi = "anthropic"\n')
    project.validate("relay", *GATED)
    assert project.report()["stale"] == [
        "known.toml:3: (a) prefix stability, lost it: nothing in this run matches it"
    ]


@pytest.mark.parametrize(("dollars", "exit_code"), [(0.5, 1), (500, 0)])
def test_a_break_is_accepted_up_to_a_price(gated, dollars, exit_code):
    def priced(text):
        return text.replace("[[accept]]\n", f"[[accept]]\nmax_usd = {dollars}\n")

    result, _ = gated("sliding", "sliding", edit=priced)
    assert result.exit_code == exit_code
    assert ("accepts this up to $0.50, and it costs $" in result.stdout) == bool(exit_code)


def test_accepting_again_keeps_the_file_and_its_prices(gated):
    def priced(text):
        return text.replace("[[accept]]\n", "# Ours.\n[[accept]]\nmax_usd = 0.5\n")

    result, _ = gated("sliding", "sliding", "--accept", "again", edit=priced)
    assert result.exit_code == 1
    assert "# Ours." in Path("known.toml").read_text()
    assert "again" not in Path("known.toml").read_text()


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ENTRY, 3, "missing required field `reason`"),
        (ENTRY + 'reason = " "', 6, "every entry needs a reason"),
        (ENTRY + 'reason = "r"\nmax_ust = 1', 7, "unknown field `max_ust`"),
        (ENTRY + 'reason = "r"\nmax_usd = "1"', 7, "Expected `float"),
        (ENTRY + 'reason = "r"\nmax_usd = nan', 7, ">= 0"),
        (ENTRY + 'reason = "r"\nsession = "{"', 7, "the session is not valid"),
        (ENTRY.replace('"a"', '"z"') + 'reason = "r"', 4, "a letter from a to t"),
        (ENTRY.replace("accept", "acept"), 3, "unknown key 'acept'"),
        ("distil_baseline = 2", 1, "upgrade it"),
        ("", 1, "not a baseline"),
    ],
)
def test_a_bad_file_is_refused_before_the_run(project, text, line, cause):
    project.write("known.toml", text)
    result = project.validate("missing", *GATED)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"distil: known.toml:{line}: ")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (GATED, "add --accept REASON"),
        (("--accept", "why"), "needs --baseline"),
        ((*GATED, "--accept", " "), "needs a reason"),
        ((*GATED, "--up-to", "3"), "goes with --accept"),
    ],
)
def test_options_that_do_not_go_together(project, words, cause):
    result = project.validate("relay", *words)
    assert result.exit_code == 2
    assert cause in result.stderr
