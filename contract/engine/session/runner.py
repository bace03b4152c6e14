"""Runs sessions through one subject, with the control arms that their histories call for."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from hashlib import sha256
from itertools import count, takewhile

import msgspec
from msgspec import structs

from distil.contract.clauses.registry import all_clauses
from distil.contract.engine.session import loop
from distil.contract.engine.session.delivery import Gates
from distil.contract.engine.session.relay import stubs_for
from distil.contract.engine.session.running_target import RunningTarget
from distil.contract.engine.session.suiting import suited
from distil.contract.history import Controls, Disturbance, History
from distil.contract.history.links import Link, link
from distil.contract.history.spelling import respelled_by_client
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.reader import PromptReader
from distil.contract.prompt.unmarking import unmarked
from distil.contract.targets.probe import destination_of
from distil.contract.targets.subject import Subject
from distil.shapes.client.agent import Corpus
from distil.shapes.client.session import Session, play
from distil.shapes.moves import Idle, Move, Send
from distil.shapes.script import STARTS, Act, Script, Step
from distil.strategies import corpus
from distil.wire.api import Api
from distil.wire.http import Target
from distil.wire.routes import Destination

CORPUS = Corpus(corpus.render, corpus.TOPICS)

# A faked clock leaves file dates real, so a process that is far ahead takes its new files for ancient ones.
_OLDEST = 6 * 86_400

_RUNS_A_START = 20
_MOST_SPARES = 2

_PLAYS = map("play {}".format, count())

_INTERRUPTIONS = {Act.RESTART, Act.CROWD, Act.SIBLING, Act.SIDE, Act.CREDENTIAL}


class SessionRunner:
    def __init__(self, subject: Subject, reader: PromptReader | None = None) -> None:
        self.subject = subject
        self.reader = reader or PromptReader(subject.provider.assumed)
        self._gates = Gates(subject)
        self._destinations: dict[Api, Destination | None] = dict(subject.destinations)
        self._shared: RunningTarget | None = None
        self._spares: dict[int, RunningTarget] = {}
        self._reuses = subject.remote or not subject.renewable
        self._plays: Iterator[str] = _PLAYS
        self.sampled: tuple[bool, ...] = ()
        """The interest of the best session that a sweep has sketched with this runner."""

    def begin(self, task: str) -> None:
        """From here on, the sessions' text follows from the task's name and not from what ran before."""
        self._plays = (f"{task}, play {number}" for number in count())

    def warm_up(self) -> None:
        """Starts a proxy before it is needed."""
        if self.subject.remote:
            self._shared = self._shared or RunningTarget(self.subject)

    def runs_for_starts(self, script: Script) -> int:
        """What the starts in `script` count for in a budget of runs. A proxy's is worth many sessions."""
        starts = sum(step.repeat + 1 for step in script.steps if step.act in STARTS)
        return _RUNS_A_START * starts * (self.subject.remote and self.subject.renewable)

    def close(self) -> None:
        running, self._shared, self._spares = [self._shared, *self._spares.values()], None, {}
        with ExitStack() as stack:
            for each in filter(None, running):
                stack.callback(each.close)

    def run(self, script: Script, clauses: Collection[str], *, thrifty: bool = False) -> History:
        """The history of `script`, fit to be judged by `clauses`.

        If `thrifty`, a spare proxy that has seen nothing of this session stands for one with an empty store.
        """
        return self.with_controls(script, self.play(script), clauses, thrifty=thrifty)

    def with_controls(
        self, script: Script | None, turns: list[Turn], clauses: Collection[str], *, thrifty: bool = False
    ) -> History:
        """The history of `turns`, with the control arms of `clauses`. A recording has no `script`."""
        links = list(link(turns))
        history = History(
            turns,
            links,
            recorded=script is None,
            answers_calls=self.subject.sees_replies,
            provider=self.subject.judged_by,
            stubs=stubs_for(self.subject),
            seamless=self.subject.seamless,
        )
        # A lost store left the first spare with the process that had seen the session.
        lost_its_store = any(Act.LOST_STORE in turn.upsets.acts for turn in turns)
        arms = _Arms(self, script, thrifty, spares_used=int(lost_its_store))
        asking = (ask for clause in sorted(clauses) for ask in all_clauses()[clause].control_arms)
        for ask in dict.fromkeys(asking):
            ask(history.until_a_loss, arms)
        return replace(history, controls=Controls(arms.seen, arms.changed_without, arms.steady))

    @contextmanager
    def live(self, opening: Script) -> Iterator[tuple[Session, loop.Loop]]:
        """A client and a loop for a session that has the settings of `opening` and no known end."""
        # Sessions that open alike go on differently, and a target must not take one for the other.
        stamp = sha256(f"{self.subject.salt} {next(_PLAYS)}".encode()).hexdigest()[:8]
        name = self.subject.models.get(opening.api)
        opening, known = suited(opening, name, self.subject.platform, self._destination(opening.api))
        with self._running() as target:
            live = loop.Loop(target, self.reader, opening.chunk, self._gates)
            try:
                yield Session(opening, CORPUS, stamp, name, self.subject.platform, known), live
            finally:
                live.end()

    def replay(self, moves: Iterable[Move], clauses: Collection[str]) -> History:
        """The history of recorded requests, in a target that has seen no others where that is possible."""
        with closing(RunningTarget(self.subject)) as running:
            turns = loop.run(moves, running, self.reader)
        return self.with_controls(None, turns, clauses)

    def play(self, script: Script, *, gaps: bool = True) -> list[Turn]:
        return self.play_together([script], gaps=gaps)[0]

    def play_together(
        self, scripts: Sequence[Script], until: float = math.inf, *, gaps: bool = True
    ) -> list[list[Turn]]:
        """Through one target, whose restarts they share. They end early when the monotonic clock says so."""
        destinations = {script.api: self._destination(script.api) for script in scripts}

        def moves_of(script: Script) -> Iterator[Move]:
            name = self.subject.models.get(script.api)
            played, known = suited(script, name, self.subject.platform, destinations[script.api])
            moves = play(played, CORPUS, self._stamp(script), name, self.subject.platform, known)
            moves = (move for move in moves if gaps or not isinstance(move, Idle))
            return takewhile(lambda _: time.monotonic() < until, moves)

        with self._running() as running:
            loops = [
                loop.Loop(running, self.reader, script.chunk, self._gates, len(scripts)) for script in scripts
            ]
            loop.share_restarts(running, list(zip(loops, map(moves_of, scripts), strict=True)))
        return [each.turns for each in loops]

    def _destination(self, api: Api) -> Destination | None:
        """A proxy was asked when it was opened. A function changes no route, but may rename a given model."""
        subject = self.subject
        if api not in self._destinations and not subject.remote and (subject.sees_replies or subject.models):
            with self._running() as running:
                found = destination_of(
                    running.target, api, subject.models.get(api), subject.platform, running.clock
                )
            self._destinations[api] = found
        return self._destinations.get(api)

    def _stamp(self, script: Script) -> str:
        """Text that sets a session apart, so that no state left by another session can affect it."""
        occasion = f"{self.subject.salt} {next(self._plays)}" if self._reuses else ""
        return sha256(msgspec.json.encode(script) + occasion.encode()).hexdigest()[:8]

    @contextmanager
    def _running(self) -> Iterator[RunningTarget]:
        if self._reuses:
            if self._shared and self._shared.age > _OLDEST and self.subject.dates_files():
                self.close()
            self._shared = self._shared or RunningTarget(self.subject)
            self._shared.spare = partial(self._spare, 0) if self.subject.remote else None
            yield self._shared
        else:
            with closing(RunningTarget(self.subject)) as running:
                yield running

    def play_alone(self, turns: Sequence[Turn], start: Callable[[], Target] | None = None) -> list[Turn]:
        """The same requests, and no others, through a target with an empty store."""
        with closing(RunningTarget(self.subject, start)) as running:
            return loop.run([Send(turn.direct.request) for turn in turns], running, self.reader)

    def play_in_a_spare(self, turn: Turn, used: int) -> list[Turn]:
        """The request through a proxy that is none of the `used` ones which have seen its session."""
        if used >= _MOST_SPARES:
            return self.play_alone([turn])
        return loop.run([Send(turn.direct.request)], self._spare(used), self.reader)

    def _spare(self, number: int) -> RunningTarget:
        if number not in self._spares:
            self._spares[number] = RunningTarget(self.subject)
        return self._spares[number]


@contextmanager
def runners_of(subjects: Iterable[Subject]) -> Iterator[list[SessionRunner]]:
    """They share their readers, since a run's subjects are sent the same sessions."""
    reader_for = cache(PromptReader)
    with ExitStack() as stack:
        runners = (SessionRunner(subject, reader_for(subject.provider.assumed)) for subject in subjects)
        yield [stack.enter_context(closing(runner)) for runner in runners]


@dataclass
class _Arms:
    """Runs the control arms that the clauses ask for in one session, and holds their results."""

    runner: SessionRunner
    script: Script | None
    """None for a recording, which cannot be played in another way."""
    thrifty: bool
    seen: dict[int, Prompt] = field(default_factory=dict)
    changed_without: dict[Disturbance, frozenset[int]] = field(default_factory=dict)
    steady: bool = False
    spares_used: int = 0

    def without(self, disturbance: Disturbance) -> None:
        if not (script := self.script):
            return
        if disturbance is Disturbance.INTERRUPTION:
            steps = tuple(Step(Act.IDLE) if step.act in _INTERRUPTIONS else step for step in script.steps)
            script = structs.replace(script, steps=steps)
        links = link(self.runner.play(script, gaps=disturbance is not Disturbance.IDLE))
        self.changed_without[disturbance] = frozenset(each.turn.step for each in links if each.changed)

    def first_sight(self, turn: Turn) -> Prompt | None:
        runner = self.runner
        if turn.number not in self.seen and runner.subject.renewable:
            in_a_spare = self.thrifty and runner.subject.remote
            played = (
                runner.play_in_a_spare(turn, self.spares_used) if in_a_spare else runner.play_alone([turn])
            )
            self.spares_used += in_a_spare
            if prompt := played[0].forwarded:
                self.seen[turn.number] = prompt
        return self.seen.get(turn.number)

    def without_replay(self, first: Link, /) -> None:
        start = self.runner.subject.start_without_replay
        # Where only a moving marker respells, the comparisons are made but not worth a run to be counted.
        self.steady = bool(start and self.script and not self.script.rewrites)
        if start and not self.steady:
            links = link(self.runner.play_alone([first.old.turn, first.turn], start))
            forms = (pair.forwarded for each in links for pair in respelled_by_client(each))
            self.steady = all(unmarked(before) == unmarked(after) for before, after in forms)
