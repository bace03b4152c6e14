"""Sessions on the clouds' routes, deployments, and routes that we do not know."""

import json
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from distil import reference
from distil.cli import main
from distil.contract.targets.subject import Subject
from distil.run.checks import replay
from distil.run.options import ReplayOptions
from distil.run.target_options import TargetOptions
from distil.run.targets import open_subjects
from distil.shapes.models import models_of
from distil.shapes.replies import usage_of
from distil.shapes.script import Act, Lifetime, Profile, Step, ThinkingMode
from distil.support.errors import CannotJudge
from distil.wire import eventstream
from distil.wire.api import USUAL_APIS, Api
from distil.wire.routes import BEDROCK_INVOKE, CONVERSE, OPENROUTER, ROUTES, VERTEX_CLAUDE, Platform, route_of
from tests.engine.support import ASK, checks, judged, script, tools, violated

CLOUD_ROUTES = [route for route in ROUTES if route.platform is not Platform.DIRECT]
PROXY = f"{shlex.join([sys.executable, '-S', str(Path(__file__).parents[1] / 'targets/small_proxy.py')])}"


def named(route):
    return f"{route.platform}-{route.api}"


@dataclass
class Changing:
    request: object = lambda request: request
    response: object = lambda response: response

    def handle(self, request, upstream, clock):
        return self.response(upstream(self.request(request)))

    def restart(self):
        pass

    def close(self):
        pass


def through(route, target, *steps, **settings):
    thinking = models_of(route.api)[0].thinking[-1]
    session = script(*(steps or (tools(3), ASK)), api=route.api, thinking=thinking, streamed=True, **settings)
    return judged(Subject("changing", lambda: target, platform=route.platform), session)


def editing(edit):
    def changed(request):
        body = json.loads(request.body)
        edit(body["messages"])
        return replace(request, body=json.dumps(body).encode())

    return Changing(changed)


@pytest.mark.parametrize("route", CLOUD_ROUTES, ids=named)
def test_a_relay_holds_on_every_route_and_its_cache_is_read(route):
    steps = (tools(2), Step(Act.UPSTREAM_ERROR, 1), tools(1, 2), Step(Act.PARAMETERS, 4), ASK)
    judgement = through(route, Changing(), *steps)
    turns = judgement.history.turns
    assert not violated(judgement) and checks(judgement, "a") and checks(judgement, "m")
    assert {route_of(turn.direct.request.path) for turn in turns} == {route}
    assert usage_of(route.api, turns[-1].received.answer).read > 1000
    (failed,) = (turn for turn in turns if turn.provider_failed)
    assert json.loads(failed.received.body) == json.loads(
        b"".join(route.error(429, "The provider failed; try again.").chunks)
    )


def test_on_bedrock_the_betas_and_the_version_move_into_the_body():
    judgement = through(BEDROCK_INVOKE, Changing(), profile=Profile.CLAUDE_CODE)
    request = judgement.history.turns[0].direct.request
    body = json.loads(request.body)
    assert request.path == "/model/global.anthropic.claude-sonnet-4-6/invoke-with-response-stream"
    assert "claude-code-20250219" in body["anthropic_beta"] and body.keys().isdisjoint(("model", "stream"))
    assert request.headers.keys().isdisjoint(("anthropic-beta", "anthropic-version", "x-api-key"))


def without(key):
    def edit(messages):
        for message in messages:
            message.pop(key, None)
            if isinstance(message["content"], list):
                kept = [{k: v for k, v in block.items() if k != key} for block in message["content"]]
                message["content"] = list(filter(None, kept))

    return editing(edit)


def shorten_old_results(messages):
    for block in (
        block for message in messages[:-2] for block in message["content"] if "toolResult" in block
    ):
        block["toolResult"]["content"] = [{"text": "[old]"}]


def forget_lifetimes(messages):
    for block in messages[-1]["content"]:
        block.get("cachePoint", {}).pop("ttl", None)


def as_sse(response):
    return replace(response, chunks=[eventstream.to_sse(b"".join(response.chunks))])


@pytest.mark.parametrize(
    ("route", "target", "clause"),
    [
        (CONVERSE, editing(shorten_old_results), "a"),
        (CONVERSE, without("cachePoint"), "k"),
        (CONVERSE, editing(forget_lifetimes), "k"),
        (CONVERSE, without("reasoningContent"), "g"),
        (CONVERSE, Changing(response=lambda reply: replace(reply, chunks=list(reply.chunks)[:-1])), "m"),
        (BEDROCK_INVOKE, Changing(response=as_sse), "m"),
        (VERTEX_CLAUDE, without("cache_control"), "k"),
        (OPENROUTER, without("cache_control"), "k"),
        (OPENROUTER, without("reasoning_details"), "g"),
    ],
)
def test_a_fault_is_found_on_a_clouds_route(route, target, clause):
    assert clause in violated(through(route, target, lifetime=Lifetime.LONG))


def test_a_chat_script_can_follow_openrouters_convention_on_the_usual_path():
    model = models_of(Api.CHAT, Platform.OPENROUTER)[0]
    session = script(tools(2), api=Api.CHAT, model=model.name, thinking=ThinkingMode.ADAPTIVE)
    last = judged(Subject("relay", Changing), session).history.turns[-1]
    assert last.direct.request.path == "/v1/chat/completions" and last.hop.outcome.usage.read > 1000
    assert b'"cache_control"' in last.direct.request.body and b'"signature"' in last.direct.request.body


@pytest.mark.parametrize("route", [BEDROCK_INVOKE, CONVERSE, VERTEX_CLAUDE], ids=named)
def test_the_reference_relays_what_it_does_not_read(route):
    for subject in reference.in_both_modes():
        subject = replace(reference.on_routes(subject, route.platform, [route.api]), platform=route.platform)
        judgement = judged(subject, script(tools(3), api=route.api, streamed=True))
        assert not violated(judgement) and len(judgement.history.turns) == 4
        assert all(turn.hop.request.body == turn.direct.request.body for turn in judgement.history.turns)
        assert all(
            turn.direct.request.headers.items() <= turn.hop.request.headers.items()
            for turn in judgement.history.turns
        )


def test_each_prefix_has_a_cache_of_its_own_and_the_history_names_it():
    def by_turns(request):
        rounds = len(json.loads(request.body)["messages"]) // 2
        return replace(request, path=("/east", "/west")[rounds % 2] + request.path)

    turns = judged(Subject("router", lambda: Changing(by_turns)), script(tools(3))).history.turns
    assert [turn.hop.deployment for turn in turns] == ["/east", "/west"] * 2
    assert [turn.hop.outcome.usage.read > 0 for turn in turns] == [False, False, True, True]
    assert [turn.direct.outcome.usage.read > 0 for turn in turns] == [False, True, True, True]


def test_converse_is_sent_only_when_it_or_bedrock_is_named():
    assert TargetOptions().apis == list(USUAL_APIS)
    assert TargetOptions(api=("converse",)).apis == [Api.CONVERSE]
    assert TargetOptions(route="bedrock").apis == [Api.ANTHROPIC, Api.CONVERSE]
    with pytest.raises(CannotJudge, match="--route azure has chat and responses, not gemini"):
        assert TargetOptions(route="azure", api=("gemini",)).apis


def test_a_proxy_is_probed_on_the_chosen_routes():
    with open_subjects(TargetOptions(cmd=f"{PROXY} {{port}} {{upstream}}", route="bedrock")) as (subject,):
        judgement = judged(subject, script(tools(2), api=Api.CONVERSE, streamed=True, chunk=97))
    assert subject.apis == {Api.ANTHROPIC, Api.CONVERSE}
    assert not violated(judgement) and checks(judgement, "m") >= 3


def test_a_proxy_that_posts_to_an_unknown_route_is_told_its_path():
    result = CliRunner().invoke(main, ["validate", "--cmd", f"{PROXY} {{port}} {{upstream}} unknown-route"])
    assert result.exit_code == 2
    assert "'/v2/generate', a route that distil does not know" in result.output
    assert "no request" not in result.output and "hush" not in result.output


def test_an_unknown_route_in_the_middle_of_a_session_is_no_verdict():
    elsewhere = Changing(lambda request: replace(request, path="/v2/generate?key=hush"))
    with pytest.raises(CannotJudge, match="'/v2/generate', a route"):
        judged(Subject("elsewhere", lambda: elsewhere), script(ASK))


@pytest.mark.parametrize("command", ["audit", "replay"])
def test_a_recording_of_an_unknown_route_is_told_its_path(command, tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps({"path": "/v2/generate", "body": {"prompt": "Hi"}}) + "\n")
    result = CliRunner().invoke(main, [command, str(log)])
    assert result.exit_code == 2 and "'/v2/generate', a route" in result.output


@pytest.mark.parametrize("command", ["audit", "replay"])
def test_a_recording_of_converse_is_judged_unasked(command, tmp_path):
    log, turns = tmp_path / "log.jsonl", through(CONVERSE, editing(shorten_old_results)).history.turns
    rows = ({"path": turn.hop.request.path, "body": turn.hop.request.body.decode()} for turn in turns)
    log.write_text("\n".join(map(json.dumps, rows)))
    report = tmp_path / "report.json"
    result = CliRunner().invoke(main, [command, str(log), "--json", str(report)])
    assert result.exit_code == (1 if command == "audit" else 0), result.output
    assert "converse" in json.loads(report.read_text())["apis"]


@pytest.mark.parametrize(
    ("path", "verdict"),
    [("/v1/messages", "held"), ("/model/us.anthropic.claude-sonnet-4-6/invoke", "not_exercised")],
)
def test_the_reference_promises_replay_only_on_recorded_routes_that_it_reads(tmp_path, path, verdict):
    marker = {"cache_control": {"type": "ephemeral"}}
    head = {"max_tokens": 9, "system": [{"type": "text", "text": "Count the jars. " * 900, **marker}]}
    head |= {"model": "claude-sonnet-4-6"} if "/v1" in path else {"anthropic_version": "bedrock-2023-05-31"}
    later = [{"role": "assistant", "content": "Nine."}, {"role": "user", "content": "And now?"}]
    histories = (
        [{"role": "user", "content": [{"type": "text", "text": "How many?"}]}],
        [{"role": "user", "content": "How many?"}, *later],
    )
    rows = [
        {"t": at, "method": "POST", "path": path, "body": json.dumps({**head, "messages": messages})}
        for at, messages in enumerate(histories)
    ]
    log = tmp_path / "log.jsonl"
    log.write_text("".join(json.dumps(row) + "\n" for row in rows))
    report = replay(ReplayOptions(), [log])
    assert (report.exit_code, report.verdict("f")) == (0, verdict)
