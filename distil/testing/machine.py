"""A Hypothesis state machine that grows one session through a running target.

Each rule adds one step, and after each the invariant judges the whole history by every clause that binds the
target. The model's reply has to lead into the next step, so a step's own request is sent by the next rule,
and the last one by `teardown`.
"""

import time
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import cache
from typing import Any, ClassVar

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidDefinition
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec import structs

from distil.contract.clauses import prefix_stability
from distil.contract.engine.search.campaign import clauses_of
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.judgement import Judgement, judge, whole_run
from distil.contract.reports import wording
from distil.contract.results.report import Report, Tally
from distil.contract.targets.subject import Subject
from distil.shapes.moves import Move
from distil.shapes.script import EVENTS, NEVER_DRAWN, Act, Script, Step
from distil.strategies.hypothesis import deletable, sessions, steps
from distil.support.text import for_a_log
from distil.testing.one_session import refuse_unserved, refuse_violations, subject_of
from distil.testing.warnings import ChangedNothingWarning
from distil.wire.api import Api

_DEFAULTS: dict[str, Any] = {
    "stateful_step_count": 12,
    "phases": (Phase.reuse, Phase.generate, Phase.shrink),
}


def _steps_of(*acts: Act) -> st.SearchStrategy[Step | None]:
    return deletable(steps(st.sampled_from(acts)))


@cache
def _usual_openings(apis: frozenset[Api]) -> st.SearchStrategy[Script]:
    """A server tool and compaction in a reply are declared in the first request, so they open sessions."""
    first = steps(Act.TOOL) | steps() | steps(Act.SERVER_TOOL) | steps(Act.COMPACTION, 1)
    return sessions(apis, max_steps=2, steps=first)


class SessionMachine(RuleBasedStateMachine):
    """Subclass it with a target, and let pytest collect the subclass's `TestCase`.

        class Cache(SessionMachine, target=Compressor, promise="e"): ...
        TestCache = Cache.TestCase

    The keywords are those of `check`, and `openings`: a strategy for the script that a session starts from.
    """

    subject: ClassVar[Subject]
    openings: ClassVar[st.SearchStrategy[Script] | None] = None
    _total: ClassVar[Tally]
    _shared_runner: ClassVar[SessionRunner | None] = None
    """Within `run`, so that a proxy is not started again for each session."""

    script: Script
    """The session so far."""
    judgement: Judgement
    """Of the requests sent so far, for a subclass's own invariants to read."""

    def __init_subclass__(
        cls,
        target: object = None,
        openings: st.SearchStrategy[Script] | None = None,
        promise: str | Iterable[str] = (),
        strict_bytes: bool = False,
        **options: Any,
    ) -> None:
        if target is None and not hasattr(cls, "subject"):
            raise InvalidDefinition(f"{cls.__name__} names no target=")
        cls.subject = subject_of(cls.subject if target is None else target, promise, strict_bytes, options)
        if openings is not None:
            cls.openings = openings
        cls._total = Tally()

        class TestCase(RuleBasedStateMachine.TestCase):  # type: ignore[misc, valid-type]
            settings = settings(**_DEFAULTS)

            def runTest(self) -> None:
                cls.run(self.settings)

        cls.TestCase = TestCase  # type: ignore[assignment]

    @classmethod
    def run(cls, chosen: settings | None = None) -> Report:
        """Runs the machine, and then fails if all its sessions together left a promise unchecked."""
        __tracebackhide__ = True
        began, cls._total = time.monotonic(), Tally()
        # A target takes as long as it takes.
        patient = settings(
            chosen or cls.TestCase.settings, deadline=None, suppress_health_check=list(HealthCheck)
        )
        try:
            with closing(SessionRunner(cls.subject)) as cls._shared_runner:
                run_state_machine_as_test(cls, settings=patient)
        finally:
            cls._shared_runner = None
        subject, clauses = cls.subject, clauses_of(cls.subject)
        findings = list(whole_run(cls._total, clauses))
        report = Report(
            "check",
            subject.name,
            cls._total,
            findings,
            time.monotonic() - began,
            clauses,
            required=subject.promises | {prefix_stability.CLAUSE.id},
            unjudged=subject.untested(),
        )
        if report.exit_code:
            raise AssertionError(for_a_log(wording.as_text(report, findings) or report.cannot_judge))
        if not report.tally.bill.changed:
            warnings.warn("the target changed nothing", ChangedNothingWarning, stacklevel=2)
        return report

    def __init__(self) -> None:
        super().__init__()
        self._resources = ExitStack()
        self._is_sound = False

    @initialize(data=st.data())
    def open(self, data: st.DataObject) -> None:
        opening = data.draw(_usual_openings(self.subject.apis) if self.openings is None else self.openings)
        refuse_unserved(self.subject, opening)
        self._runner = self._shared_runner or self._resources.enter_context(
            closing(SessionRunner(self.subject))
        )
        self._client, self._loop = self._resources.enter_context(self._runner.live(opening))
        self.script = structs.replace(opening, steps=())
        for step in opening.steps:
            self.take(step)

    @rule(step=_steps_of(Act.TOOL))
    def call_tools(self, step: Step | None) -> None:
        self.take(step)

    @rule(
        step=_steps_of(
            Act.FAILING_TOOL, Act.INTERRUPT, Act.SYSTEM, Act.TOOL_SEARCH, Act.EXPAND, Act.QUICK_EXPAND
        )
    )
    def call_tools_unusually(self, step: Step | None) -> None:
        self.take(step)

    @rule(step=_steps_of(Act.READ, Act.REREAD, Act.EDIT, Act.WRITE))
    def work_on_files(self, step: Step | None) -> None:
        self.take(step)

    @rule(step=_steps_of(Act.QUESTION, Act.PASTE, Act.IMAGE, Act.DOCUMENT, Act.ESSAY, Act.SEALED))
    def ask(self, step: Step | None) -> None:
        self.take(step)

    @precondition(lambda self: self._client.can_take(Step(Act.SERVER_TOOL)))
    @rule(step=_steps_of(Act.SERVER_TOOL))
    def let_the_provider_search(self, step: Step | None) -> None:
        self.take(step)

    @rule(step=_steps_of(Act.REVISE, Act.PARAMETERS) | steps(Act.COMPACTION, st.sampled_from((0, 2))))
    def change_what_was_sent(self, step: Step | None) -> None:
        self.take(step)

    @rule(step=_steps_of(Act.IDLE))
    def wait(self, step: Step | None) -> None:
        self.take(step)

    @rule(step=_steps_of(*(act for act in Act if act in EVENTS - {Act.IDLE} - NEVER_DRAWN)))
    def disturb(self, step: Step | None) -> None:
        self.take(step)

    def take(self, step: Step | None) -> None:
        """Adds `step` to the session. A subclass's own rules call this too."""
        if step and not self._client.can_take(step):
            raise InvalidDefinition(f"this {step.act} step can only follow an opening that has one like it")
        if step:
            self.script = structs.replace(self.script, steps=(*self.script.steps, step))
            self._make(self._client.take(len(self.script.steps), step))

    @invariant()
    def clauses_hold(self) -> None:
        __tracebackhide__ = True
        clauses, self._is_sound = clauses_of(self.subject), False
        history = self._runner.with_controls(self.script, self._loop.turns.copy(), clauses)
        self.judgement = judge(history, self.script.api, clauses)
        refuse_violations(self.subject, self.script, self.judgement)
        self._is_sound = True

    def teardown(self) -> None:
        __tracebackhide__ = True
        with self._resources:
            if self._is_sound:
                self._make(self._client.end())
                self._loop.finish_lingering()
                self.clauses_hold()
                type(self)._total += self.judgement.tally

    def _make(self, moves: Iterable[Move]) -> None:
        self._is_sound = False
        for move in moves:
            self._loop.take(move)
