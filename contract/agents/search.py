"""Puts an agent through sessions, and shrinks each finding within a count of further runs."""

import tempfile
from collections.abc import Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from pathlib import Path

from distil.contract.agents.judge import Judgement, judge
from distil.contract.agents.model import Habits
from distil.contract.agents.session import PlayAgain, Session
from distil.contract.engine.search.campaign import Event, Outlook
from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.contract.results.report import Cause, Finding
from distil.contract.targets.agent import AgentSubject
from distil.contract.targets.agent.workspace import has_git
from distil.shapes.agent_script import AgentSteps
from distil.shapes.script import Script
from distil.strategies.agents import PROBE, rolled, simpler, unrolled, weight
from distil.support.errors import TargetError
from distil.support.text import printable

_RUNS_FOR_A_CAUSE, _RUNS_IN_ALL = 6, 14
_RUNS_FOR_A_SLOW_AGENT = 3


class AgentSearch:
    def __init__(self, subject: AgentSubject, settings: Settings = DEFAULT_SETTINGS, jobs: int = 1) -> None:
        """`jobs` sessions run at once, which suits only an agent whose state is all in its home folder."""
        self._subject, self._jobs = subject, jobs
        # A model that may or may not refuse a changed prefix lets it through, so that the session can go on.
        is_stated = "unsure_binding_refuses" in settings.stated
        self._settings = settings if is_stated else replace(settings, unsure_binding_refuses=False)
        self._habits = Habits()
        """As the probe left them. Each other session starts from a copy, so that their order is no matter."""
        self._all_habits = [self._habits]
        self._best: dict[Cause, Finding] = {}
        self._played: dict[AgentSteps, Judgement] = {}
        self._sessions: set[Session] = set()

    def run(self, sessions: Iterable[AgentSteps], *, shrink: bool = True) -> Iterator[Event]:
        """An interruption, or an agent that fails, still yields what was found before it is raised again."""
        planned = len({PROBE, *sessions}) if isinstance(sessions, Sized) else 0
        try:
            for judgement in chain(map(self.play, [PROBE]), self._play_all(sessions, together=planned > 0)):
                done = len(self._played) / planned if planned else 0
                yield Outlook(frozenset(judgement.tally.bills), list(self._best.values()), planned, done)
                yield judgement.tally
            if shrink:
                yield from self._shrink()
        except (KeyboardInterrupt, TargetError):
            yield from self._best.values()
            raise
        yield from self._best.values()

    def play(self, steps: AgentSteps) -> Judgement:
        return self._played.get(steps) or self._keep(steps, self._session(steps))

    def _play_all(self, sessions: Iterable[AgentSteps], *, together: bool) -> Iterator[Judgement]:
        new = (steps for steps in sessions if steps not in self._played)
        if self._jobs == 1 or not together:
            yield from map(self.play, new)
            return
        listed = list(dict.fromkeys(new))
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                yield from map(self._keep, listed, pool.map(self._session, listed))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                for session in self._sessions.copy():
                    session.abandon()

    def _session(self, steps: AgentSteps) -> Session:
        habits = self._habits if steps == PROBE else deepcopy(self._habits)
        self._all_habits.append(habits)
        while True:
            with tempfile.TemporaryDirectory(prefix="distil-agent-", ignore_cleanup_errors=True) as scratch:
                session = Session(self._subject, steps, habits, Path(scratch).resolve(), self._settings)
                self._sessions.add(session)
                try:
                    session.play()
                except PlayAgain:
                    continue
                except TargetError as error:
                    session.failure = error
                finally:
                    self._sessions.remove(session)
                return session

    def shows(self, steps: AgentSteps, cause: Cause) -> bool:
        return steps in self._played and cause in self._played[steps].findings

    def _keep(self, steps: AgentSteps, session: Session) -> Judgement:
        """Raises TargetError if the agent failed, once what it had sent until then is judged."""
        has_small_budget = PROBE in self._played and self._played[PROBE].has_compacted
        judgement = judge(session.turns, self._settings, has_small_budget=has_small_budget)
        judgement.tally.notes |= session.notes
        models = {each.prompt.api: each.prompt.model for turn in session.turns for each in turn.exchanges}
        for cause, (needed, first) in judgement.firsts.items():
            cut, known = rolled(unrolled(steps)[:needed]), self._best.get(cause)
            if known is None or weight(cut) < weight(_steps_of(known)):
                # The whole session in which it first showed tells best how often it recurs.
                typical = (known or judgement.findings[cause]).typical_cost_usd
                script = Script(cause.api, models[cause.api], agent=cut)
                self._best[cause] = replace(first, script=script, typical_cost_usd=typical)
        if session.failure:
            raise session.failure
        self._played[steps] = judgement
        return judgement

    def _shrink(self) -> Iterator[Outlook]:
        """The causes take turns, so that each gets its likeliest candidates."""
        left = most = _RUNS_FOR_A_SLOW_AGENT if self._subject.slow_to_start else _RUNS_IN_ALL
        known = list(self._best)
        for cause in [cause for cause in known if self._best[cause].fails] * _RUNS_FOR_A_CAUSE:
            if left and (candidate := self._untried(cause)):
                left -= 1
                self.play(candidate)
                yield Outlook(frozenset(), list(self._best.values()), share_done=1 - left / most)
        # A shrunk session may be one that no agent could do well in, so it is asked for no new finding.
        self._best = {cause: replace(self._best[cause], shrunk=not self._untried(cause)) for cause in known}

    def _untried(self, cause: Cause) -> AgentSteps | None:
        return next(
            (each for each in simpler(_steps_of(self._best[cause])) if each not in self._played), None
        )

    @property
    def undriven(self) -> str:
        """Why the agent's tool loop was not exercised; empty if it was, or if it has no tools."""
        offered, called = self._tools()
        if not offered or any(
            record.worked for habits in self._all_habits for record in habits.tools.values()
        ):
            return ""
        if called:
            return f"the agent's tools were not exercised: every call of {_listed(called)} failed"
        return (
            f"the agent's tools were not exercised: none of {_listed(offered)} is recognisably "
            "read-only. Name one that is safe to call with --allow-tool"
        )

    def _tools(self) -> tuple[list[str], list[str]]:
        """The names of those that were offered, and of those that were called."""
        offered = {name for habits in self._all_habits for name in habits.offered}
        return sorted(offered), sorted({name for habits in self._all_habits for name in habits.tools})

    def notes(self) -> Iterator[str]:
        habits, (offered, called) = self._habits, self._tools()
        if called:
            others = [name for name in offered if name not in called]
            yield f"Tools called: {_listed(called)}." + f" Never called: {_listed(others)}." * bool(others)
        records = (pair for each in self._all_habits for pair in each.tools.items())
        if crashed := sorted({name for name, record in records if record.crashed}):
            yield f"The agent died at a first call of {_listed(crashed)}, which was then left out."
        if self._played and not offered:
            yield "The agent offers no tools, so only its turns were checked."
        if called and not any(each.has_long_results for each in self._all_habits):
            yield (
                "No tool gave a long result, so what the agent does with one was not checked. "
                "If another tool only reads files, pass --allow-tool with its name."
            )
        if habits.continues is False:
            yield "Each question began a new conversation, so no later turn was checked. See --resume."
        if habits.sees_clock is False:
            yield (
                "The agent's clock was not moved, so it saw no idle gap, and midnight only as another time "
                "zone at its next start."
            )
        if not has_git():
            yield "git is not installed, so the workspace was no repository."


def _steps_of(finding: Finding) -> AgentSteps:
    return (finding.script and finding.script.agent) or ()


def _listed(names: Iterable[str]) -> str:
    return printable(", ".join(names))
