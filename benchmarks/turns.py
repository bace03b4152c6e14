"""What judging a turn costs as a session grows, beside one parse of its request."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from distil.cli.warm_up import warm_up
from distil.contract.agents.search import AgentSearch
from distil.contract.clauses.registry import PROMISED
from distil.contract.engine.search.campaign import clauses_of
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.judgement import judge
from distil.contract.mutants import TRANSLATORS
from distil.contract.mutants.agents.kit import SmallAgent
from distil.contract.targets.agent import AgentSubject
from distil.contract.targets.agent.in_process import AgentFunction
from distil.contract.targets.subject import Subject
from distil.shapes.agent_script import AgentAct, AgentStep
from distil.shapes.models import models_of
from distil.shapes.payload import Payload
from distil.shapes.script import Act, Script, Step
from distil.wire.api import Api
from distil.wire.http import Clock, Request, Response, Upstream
from distil.wire.routes import ROUTES, Route

_CHARACTERS = 700
_Case = Callable[[int, int], list[bytes]]
"""Plays and judges so many turns from a seed, and returns the requests that were answered."""


class _Rewording:
    """Next to free, and it changes every request, so that the judge has two to read."""

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        return upstream(replace(request, body=request.body.replace(b"nightly job", b"daily job", 1)))

    def restart(self) -> None:
        pass

    def close(self) -> None:
        pass


def _scripted(api: Api, subject: Subject, turns: int, seed: int) -> list[bytes]:
    model = models_of(api)[-1]
    rounds = Step(Act.TOOL, payload=Payload(size=_CHARACTERS, seed=seed), repeat=turns - 2)
    script, clauses = Script(api, model.name, (rounds,), thinking=model.thinking[-1]), clauses_of(subject)
    history = judge(SessionRunner(subject).run(script, clauses), api, clauses).history
    return [turn.direct.request.body for turn in history.turns if turn.received.answer]


def _on_route(route: Route) -> _Case:
    subject = Subject("rewording", _Rewording, promises=PROMISED, platform=route.platform)
    return partial(_scripted, route.api, subject)


def _translated(api: Api, upstream: str) -> _Case:
    return partial(_scripted, api, Subject(upstream, TRANSLATORS[f"translator-to-{upstream}"]))


def _agent(turns: int, seed: int) -> list[bytes]:
    """Its text has no seed."""
    sent = []

    def start(workspace: Path, model: Upstream) -> SmallAgent:
        def upstream(request: Request) -> Response:
            sent.append(request.body)
            return model(request)

        return SmallAgent(workspace, upstream)

    steps = (AgentStep(AgentAct.ROUND, size=_CHARACTERS, repeat=8), AgentStep(AgentAct.QUESTION))
    AgentSearch(AgentSubject("agent", AgentFunction(start).launch)).play(steps * (turns // 10))
    return sent


CASES: Mapping[str, _Case] = {
    **{f"{route.api}, {route.platform}": _on_route(route) for route in ROUTES},
    "anthropic, translated to chat": _translated(Api.ANTHROPIC, "chat"),
    "anthropic, translated to gemini": _translated(Api.ANTHROPIC, "gemini"),
    "chat, translated to anthropic": _translated(Api.CHAT, "claude"),
    "responses, translated to converse": _translated(Api.RESPONSES, "bedrock"),
    "gemini, translated to responses": _translated(Api.GEMINI, "responses"),
    "an agent in this process": _agent,
}
"""A translator's and an agent's own work is timed too."""


def per_turn(case: str, turns: int, seed: int) -> tuple[float, float, float]:
    """The seconds to play and judge, the seconds for `json.loads`, and the request's bytes."""
    began = time.process_time()
    bodies = CASES[case](turns, seed)
    judged = time.process_time()
    if len(bodies) < turns:
        raise SystemExit(f"only {len(bodies)} of {turns} requests were answered")
    for body in bodies:
        json.loads(body)
    parsed = time.process_time()
    return (judged - began) / len(bodies), (parsed - judged) / len(bodies), fmean(map(len, bodies))


if __name__ == "__main__":
    chosen, length, first_seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    warm_up()
    per_turn(chosen, 10, first_seed + length)
    sys.stdout.write(" ".join(map(str, per_turn(chosen, length, first_seed))))
