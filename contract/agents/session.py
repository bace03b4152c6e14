"""Plays one script with a running agent: asks its questions, and answers each request that follows.

The session's own thread asks a question and waits for the turn to end. Meanwhile the agent's requests come in
on the server's threads, and each that carries the conversation on takes the script's next step.
"""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from distil.contract.agents.compaction import is_taken_as_a_summary
from distil.contract.agents.lineage import goes_on_from_an_aside, is_a_subagent, is_ignored
from distil.contract.agents.model import Habits, Model
from distil.contract.agents.transcript import Exchange, UserTurn, instructions_of, marks_in, question_mark
from distil.contract.agents.world import World
from distil.contract.apis import dialect_of
from distil.contract.apis.dialect import ReplyOptions
from distil.contract.engine.session.relay import read_or_none
from distil.contract.mock.improvise import callable_tools
from distil.contract.mock.script import ScriptedReply
from distil.contract.mock.tools.offered import tools_in
from distil.contract.mock.tools.recognition import Usable
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.provider.facts import facts_for
from distil.contract.provider.model import Provider
from distil.contract.provider.settings import Settings
from distil.contract.targets.agent import Activity, Agent, AgentSubject, Start
from distil.contract.targets.agent.workspace import File
from distil.shapes.agent_script import ASKING, REPLYING, AgentAct, AgentStep, AgentSteps
from distil.shapes.replies import items_of
from distil.strategies.agents import unrolled
from distil.support.errors import TargetError
from distil.support.text import printable
from distil.wire.api import Api
from distil.wire.http import Request, Response
from distil.wire.routes import likely_route

# An agent may choose its tools or instructions by the question, so the questions differ in kind.
_QUESTIONS = (
    "Read the source files and explain how this project works",
    "Search the logs for errors and tell me why the tests fail",
    "Thanks. What changed in git lately, and is it safe to release",
    "List the data files and describe the numbers in them",
    "Plan how you would refactor the largest module, but change nothing",
)
_STARTS = {AgentAct.RESTART: Start.RESTART, AgentAct.FRESH: Start.NEW}
_MISSING = File("src/missing.py", "no such stamp")
_MOST_SIDE_REQUESTS = 40
_FEWEST_ROUNDS_OF_A_LIMIT = 4
_ROOM_MADE, _WINDOW_SHARE = 0.75, 0.7
_ROUNDS_WORTH_CUTTING = 8
_RETRY_SOON = {"retry-after": "0", "retry-after-ms": "10"}


class PlayAgain(Exception):
    """The agent died at a tool's first call, or a subagent was taken for it. Its habits now say so."""


class Session:
    def __init__(
        self, subject: AgentSubject, steps: AgentSteps, habits: Habits, scratch: Path, settings: Settings
    ) -> None:
        self._subject, self._steps, self._habits = subject, unrolled(steps), habits
        self._world = World(self._steps, scratch / "workspace", habits)
        self._model = Model(habits, str(self._world.workspace.root))
        self._provider = Provider(settings)
        self._files = iter(self._world.workspace.files)
        self._lock = threading.Lock()
        self._activity = Activity()
        self._played = self._requests = self._rounds = self._side_requests = 0
        self._most_rounds: int | None = None
        """For one turn, once the agent has shown that it has a limit."""
        self._last_act: AgentAct | None = None
        self._last_main: Exchange | None = None
        self._made_room = False
        self._stray = ""
        """The last POST that asked for no reply, to name if no other comes."""
        self._crash: Exception | None = None
        self._agent: Agent
        self.turns: list[UserTurn] = []
        self.notes: set[str] = set()
        self.failure: TargetError | None = None

    def play(self) -> None:
        """Raises TargetError if the agent fails for no reason that the script gave it."""
        with self._subject.launch(self._handle, self._world.workspace.root, self._world.now) as self._agent:
            self._world.begin(self._steps, self._agent)
            start: Start | None = Start.NEW
            while start and self._turn(start):
                with self._lock:
                    start = self._next_start()

    def abandon(self) -> None:
        """Makes `play` stop its agent and raise, on whichever thread it runs."""
        self._crash, self._activity.abandoned = TargetError("the session was abandoned"), True

    def _turn(self, start: Start) -> bool:
        """Whether the session can go on after it."""
        number = len(self.turns)
        turn = UserTurn(question_mark(number), start is Start.NEW, self._world.day)
        with self._lock:
            if turn.is_fresh and number:
                self._world.workspace.restore()
            self.turns.append(turn)
            self._activity, self._rounds, self._side_requests = Activity(abandoned=bool(self._crash)), 0, 0
        question = f"{_QUESTIONS[number % len(_QUESTIONS)]}. Ticket {turn.mark}."
        failed = self._agent.take_turn(question, start, self._activity)
        with self._lock:
            return self._after(turn, failed)

    def _after(self, turn: UserTurn, failed: str) -> bool:
        if self._crash:
            raise self._crash
        if self._activity.abandoned:
            raise self._agent.failure(f"went on asking: {_MOST_SIDE_REQUESTS} requests led nowhere")
        if not turn.exchanges:
            sent = f"sent only {printable(self._stray)}" if self._stray else "sent no request"
            raise self._agent.failure(
                f"{failed or 'stopped'}, and {sent} to the mock in turn {len(self.turns)}"
            )
        last, unanswered = turn.exchanges[-1], self._model.pending
        self._model.pending = []
        self._learn_whether_it_continues(turn)
        if last.outcome and last.outcome.refusal:
            return False
        gave_up = not last.reply or (self._last_act is AgentAct.MISSING_FILE and bool(unanswered))
        if not failed and (turn.completed or not turn.main):
            turn.completed = True
        elif self._world.pressure:
            self.notes.add(
                f"The agent {failed or 'stopped'} when it was told that its context was nearly full."
            )
            return False
        elif not gave_up:
            self._explain_early_end(turn, failed, [usable.tool.name for usable, _ in unanswered])
        return True

    def _explain_early_end(self, turn: UserTurn, failed: str, unanswered: list[str]) -> None:
        records = self._habits.tools
        untried = [name for name in unanswered if not records[name].answered]
        if failed and untried and any(record.worked for record in records.values()):
            records[untried[0]].crashed = True
            raise PlayAgain
        # An agent may fail at its limit of rounds. If it fails sooner the next time, that was no limit.
        fewest = max(_FEWEST_ROUNDS_OF_A_LIMIT, (self._most_rounds or 0) + 1)
        is_a_limit = not failed or self._rounds >= fewest
        if turn.completed or not is_a_limit or (self._rounds < 2 and unanswered):
            raise self._agent.failure(f"{failed or 'stopped'} in the middle of turn {len(self.turns)}")
        self._most_rounds = max(1, self._rounds - 1)
        self.notes.add(
            f"The agent ended a turn after {self._rounds} rounds, which was taken for its own limit."
        )

    def _learn_whether_it_continues(self, turn: UserTurn) -> None:
        if self._habits.continues is None and not turn.is_fresh and self.turns[-2].completed:
            earlier = self.turns[-2]
            said = marks_in(block for each in earlier.exchanges for block in each.reply) | {earlier.mark}
            self._habits.continues = any(each.marks & said for each in turn.exchanges)
            if self._subject.resumes and not self._habits.continues:
                raise self._agent.failure("did not resume: its second turn holds nothing of its first")

    def _next_start(self) -> Start | None:
        """Plays the steps between two turns. Rounds that are left over get a question of their own."""
        can_drive = bool(self.turns[-1].main)
        can_go_on = any(turn.completed for turn in self.turns)
        for step in self._steps[self._played :]:
            if step.act not in REPLYING or not can_drive:
                self._play(step)
            if step.act in ASKING or (step.act in REPLYING and can_drive):
                return _STARTS.get(step.act, Start.NEXT) if can_go_on else Start.NEW
        return None

    def _next_reply(self) -> AgentStep | None:
        """Plays the steps up to the next that answers a request; none if the turn is to end first."""
        for at, step in enumerate(self._steps[self._played :], self._played):
            # An agent that forgets between turns shows more in one long turn.
            ends_turn = step.act in ASKING and (
                self._habits.continues is not False or step.act is AgentAct.FRESH
            )
            if ends_turn or (step.act in REPLYING and self._rounds == self._most_rounds):
                return None
            if step.act in REPLYING:
                for each in self._steps[self._played : at + 1]:
                    self._play(each)
                return step
        return None

    def _play(self, step: AgentStep) -> None:
        self._played += 1
        self._world.play(step, self._agent)
        if self._made_room:  # So soon after, an agent would have nothing left to drop.
            self._world.pressure = 0

    def _handle(self, request: Request) -> Response:
        with self._lock:
            try:
                return self._answer(request)
            except Exception as error:  # noqa: BLE001 (`_after` raises it on the session's own thread.)
                self._crash, self._activity.abandoned = error, True
                return likely_route(request).error(400, "The mock failed.")
            finally:
                self._activity.requests = len(self.turns[-1].exchanges)

    def _answer(self, request: Request) -> Response:
        if not (sent := read_or_none(self._provider.reader, request)):
            served = self._provider.serve(request, self._world.now)
            if request.method == "POST":
                self._stray = f"POST {request.path.partition('?')[0]}"
                self._count_side_request()
            return served.response
        prompt, turn, activity = self._provider.whole(sent), self.turns[-1], self._activity
        options = dialect_of(prompt.api).reply_options(prompt)
        usable = callable_tools(prompt, options, self._subject.allowed)
        exchange = self._record(request, prompt, usable)
        step = self._step_for(exchange) if exchange.is_main else None
        activity.may_be_over = True
        if step and step.act is AgentAct.UPSTREAM_ERROR:
            response = likely_route(request).error(step.n, "The provider failed; try again.")
            return replace(response, headers={**response.headers, **_RETRY_SOON})
        scripted = self._reply(exchange, step, options, usable)
        window = facts_for(prompt.api, prompt.model).context_tokens
        exchange.inflated = exchange.is_main and self._world.pressure > 0 and self._is_worth_cutting(prompt)
        reported = partial(self._world.reported, window=window) if exchange.inflated else None
        reply = scripted.reply(prompt.api, f"agent-{exchange.number}")
        served = self._provider.serve(request, exchange.time, reply, reported=reported)
        exchange.outcome = served.outcome
        if served.answer is None:
            self._count_side_request()
        elif step and step.act is AgentAct.BROKEN_REPLY:
            return replace(served.response, chunks=_broken(served.response.chunks))
        else:
            exchange.reply = self._blocks_of(prompt.api, served.answer)
            turn.completed |= exchange.is_main and step is None
            activity.answered, activity.may_be_over = turn.completed, step is None
        return served.response

    def _is_worth_cutting(self, prompt: Prompt) -> bool:
        """Told that a few rounds fill its window, even a sound agent could only drop them one by one."""
        rounds = sum(block.kind is Kind.RESULT for block in prompt.blocks)
        is_near_its_limit = self._most_rounds is not None and rounds >= self._most_rounds - 2
        return rounds >= _ROUNDS_WORTH_CUTTING or is_near_its_limit

    def _blocks_of(self, api: Api, answer: dict[str, Any]) -> list[Block]:
        read = self._provider.reader.history_item
        return [block for item in items_of(api, answer) for block in read(api, item).blocks]

    def _record(self, request: Request, prompt: Prompt, usable: list[Usable]) -> Exchange:
        habits, turn = self._habits, self.turns[-1]
        habits.offered.update(dict.fromkeys(tool.name for tool in tools_in(prompt)))
        if habits.sees_clock is None:
            habits.sees_clock = self._agent.sees_clock()
        # After a broken reply an agent may ask, in any words, for the rest of it.
        summary = self._last_act is not AgentAct.BROKEN_REPLY and self._model.is_asked_for_a_summary(prompt)
        marks = marks_in(prompt.blocks)
        # One that comes before the question may warm the cache, or test the key.
        may_be_main = bool(self._model.drivable(usable) and (marks or turn.main)) and not summary
        may_be_main = may_be_main and not self._is_a_subagent(prompt)
        last = turn.exchanges[-1] if turn.exchanges and may_be_main else None
        if last and last.is_main and (is_taken_as_a_summary(last, prompt) or is_ignored(last, marks)):
            last.is_main, turn.completed, self._model.pending = False, False, []  # It was a side request.
        is_main = may_be_main and not turn.completed
        self._requests += 1
        exchange = Exchange(self._requests, request, prompt, self._world.now, self._played, is_main)
        exchange.asks_for_summary = summary
        turn.exchanges.append(exchange)
        if not is_main:
            self._count_side_request()
        return exchange

    def _is_a_subagent(self, prompt: Prompt) -> bool:
        """The first request with tools is taken for the agent's own, until turn 2 shows otherwise."""
        habits, turn = self._habits, self.turns[-1]
        if habits.instructions is None:
            habits.instructions = instructions_of(prompt)
        elif habits.continues is None and turn is not self.turns[0]:
            instructions = instructions_of(prompt)
            if goes_on_from_an_aside(prompt, self.turns[0]) and instructions != habits.instructions:
                habits.instructions, habits.continues = instructions, True
                raise PlayAgain
        # An agent that forgets between turns may choose other instructions for each.
        is_under_way = bool(turn.main) or habits.continues is not False
        return is_under_way and is_a_subagent(prompt, habits.instructions)

    def _count_side_request(self) -> None:
        self._side_requests += 1
        self._activity.abandoned |= self._side_requests >= _MOST_SIDE_REQUESTS

    def _step_for(self, exchange: Exchange) -> AgentStep | None:
        prompt, earlier = exchange.prompt, self._last_main
        self._model.hear_ordinary(prompt)
        if self._model.pending:
            self._model.hear_results(prompt, expected_to_fail=self._last_act is AgentAct.MISSING_FILE)
        if earlier and earlier.inflated and exchange.history_tokens < _ROOM_MADE * earlier.history_tokens:
            self._world.pressure, self._made_room = 0, True
        if earlier and earlier.accepted:
            self._side_requests = 0
        self._last_main = exchange
        if exchange.tokens_from(0) > _WINDOW_SHARE * facts_for(prompt.api, prompt.model).context_tokens:
            self._played = len(self._steps)  # More would overflow the model's window, and that is our doing.
        step = self._next_reply()
        self._last_act = step.act if step else None
        return step

    def _reply(
        self, exchange: Exchange, step: AgentStep | None, options: ReplyOptions, usable: list[Usable]
    ) -> ScriptedReply:
        if step is None:
            return self._model.answering(exchange, options, usable)
        if step.act is AgentAct.BROKEN_REPLY:
            return self._model.rambling(exchange.number, options)
        self._rounds += 1
        if step.act is AgentAct.ROUND:
            files = [next(self._files) for _ in range(step.n + 1)]
            return self._model.calling(exchange, options, usable, files, step.size)
        file = self._world.workspace.files[0] if step.act is AgentAct.REREAD else _MISSING
        return self._model.calling(exchange, options, usable, [file], None)


def _broken(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The start of a reply: some of its events, or of its bytes where it is not streamed."""
    pieces = list(chunks)
    yield from pieces[: len(pieces) * 2 // 5] or [pieces[0][: len(pieces[0]) // 2]]
    raise ConnectionAbortedError
