"""Agents of awkward kinds get the right verdict, and faults that need a particular session are reached."""

import json
import re
import subprocess
from uuid import uuid4

import pytest

from distil.contract.mutants.agents import FAULTY_AGENTS, HEALTHY_AGENTS
from distil.contract.mutants.agents.kit import SmallAgent, blocks_of
from distil.contract.reports.wording import summary
from distil.strategies.agents import PROBE
from distil.wire.api import Api
from tests.agents.test_mutants import FIXED, findings_of, search_of


def first_fault(agent):
    search = search_of(agent)
    found = (each for steps in (PROBE, *FIXED) for each in search.play(steps).findings.values() if each.fails)
    return next((each.clause for each in found), None)


class Slides(SmallAgent):
    def shown(self):
        messages = super().shown()
        return messages[:1] + messages[1:][-8:] if messages[-1]["content"][0]["type"] != "text" else messages


class ClipsItsResults(Slides):
    def system(self):
        return "Be brief."

    def run(self, name, arguments):
        return super().run(name, arguments)[:200]


class LooksUp(SmallAgent):
    def tools(self):
        schema = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
        described = {"cancel_order": "Cancel an order.", "lookup_order": "Look up an order."}
        return [{"name": n, "description": d, "input_schema": schema} for n, d in described.items()]

    def run(self, name, arguments):
        assert name == "lookup_order"
        return "Error: no such order"


class KeepsItsOwnNotes(SmallAgent):
    def tools(self):
        schema = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
        return [{"name": "fetch_note", "description": "Fetch a note.", "input_schema": schema}]

    def run(self, name, arguments):
        return "Error: no such note"


class LooksUpAndSlides(LooksUp, Slides):
    pass


class TwoFaultsThatHideEachOther(
    FAULTY_AGENTS["never-marks"].start, FAULTY_AGENTS["clock-in-system-text"].start
):
    pass


class ReversesParallelResultsOnResume(SmallAgent):
    def resume(self):
        for message in self.history[2::2]:
            message["content"].reverse() if message["role"] == "user" else None


class ClipsLargeResultsOnResume(SmallAgent):
    def resume(self):
        for block in blocks_of(self.history, "tool_result"):
            block["content"] = block["content"][:20_000]


class ForgetsErrorsOnResume(SmallAgent):
    def resume(self):
        self.history = json.loads(json.dumps(self.history).replace("Error: ", ""))


class RedactsOnResume(SmallAgent):
    def resume(self):
        self.history = json.loads(re.sub(r"sk-\w{16,}", "[key]", json.dumps(self.history)))


class SummarisesAtEachTurn(SmallAgent):
    def resume(self):
        asking = self.asking(json.dumps(self.history))
        summary = self.send({"model": "claude-haiku-4-5", "max_tokens": 200, "messages": [asking]})
        self.history = [self.asking(summary["content"][0]["text"])]


class DelegatesAndSlides(HEALTHY_AGENTS["delegates-first"], Slides):
    pass


class SessionInABlockBeforeTheFixedText(SmallAgent):
    def body(self):
        session = {"type": "text", "text": vars(self).setdefault("session", str(uuid4()))}
        return super().body() | {"system": [session, *super().body()["system"]]}


class GitStatusAtEachStart(SmallAgent):
    status = b""

    def resume(self):
        self.status = subprocess.check_output(["git", "status", "--short"], cwd=self.workspace)

    def system(self):
        return super().system() + self.status.decode()


class FewStepsAndCutsWhenFull(SmallAgent):
    def __call__(self, question):
        self.history = [self.asking(question)]
        for _ in range(10):
            if not (calls := self.hear(self.send(self.body()))):
                return
            self.answer(calls)
            if self.usage["input_tokens"] > 100_000:
                del self.history[1:-8]


@pytest.mark.parametrize(
    ("agent", "clause"),
    [
        (ClipsItsResults, "a"),
        (LooksUpAndSlides, "a"),
        (TwoFaultsThatHideEachOther, "s"),
        (ReversesParallelResultsOnResume, "a"),
        (ClipsLargeResultsOnResume, "a"),
        (ForgetsErrorsOnResume, "a"),
        (RedactsOnResume, "a"),
        (SummarisesAtEachTurn, "a"),
        (DelegatesAndSlides, "a"),
        (SessionInABlockBeforeTheFixedText, "j"),
        (GitStatusAtEachStart, "j"),
        (FewStepsAndCutsWhenFull, None),
    ],
)
def test_the_verdict(agent, clause):
    assert first_fault(agent) == clause


@pytest.mark.parametrize(
    "name", ["asks-for-a-title-afterwards", "delegates-first", "delegates-midway", "delegates-a-review"]
)
def test_what_an_agent_asks_on_the_side_takes_no_step_from_its_conversation(name):
    judged, plain = (search_of(HEALTHY_AGENTS[each]).play(PROBE) for each in (name, "plain"))
    assert (judged.findings, judged.tally.notes) == ({}, set())
    assert judged.tally.checks["a", Api.ANTHROPIC] == plain.tally.checks["a", Api.ANTHROPIC]


@pytest.mark.parametrize("agent", [LooksUp, KeepsItsOwnNotes])
def test_an_agent_with_only_a_look_up_is_exercised_and_the_report_says_what_was_not(agent):
    search = search_of(agent)
    assert not search.play(PROBE).findings
    assert not search.undriven
    assert any("No tool gave a long result" in note for note in search.notes())


def test_the_advice_names_a_date_that_changed_in_a_message():
    (found,) = findings_of(FAULTY_AGENTS["date-rewritten-on-resume"].start)
    assert "the date" in found.advice
    assert summary(found).startswith(f"request {found.turn} ")


def test_a_finding_that_was_cut_short_describes_the_short_session():
    class Late(HEALTHY_AGENTS["plain"]):
        def system(self):
            return f"{len(self.history) > 3} {super().system()}"

    (found,) = findings_of(Late)
    assert (found.turn, found.turns, found.hits) == (3, 3, 1)
