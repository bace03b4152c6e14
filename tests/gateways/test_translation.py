"""Targets that translate: a correct one is never accused, and each fault is found under its own code."""

from base64 import b64encode
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest
from msgspec import structs

from distil.contract.engine.search.campaign import clauses_of
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.judgement import judge
from distil.contract.mutants import TRANSLATORS
from distil.contract.mutants.kit.proxy import Proxy
from distil.contract.mutants.translator import DESTINATIONS, Translator
from distil.contract.prompt.model import Kind
from distil.contract.results.report import Blame, Level, Tally
from distil.contract.targets.subject import Subject
from distil.shapes.apis.openrouter import joined_blocks
from distil.shapes.models import models_of
from distil.shapes.script import Act, Lifetime, Placement, Profile, Revision, Rewrite, Step, ThinkingMode
from distil.strategies.search.choices import sweep
from distil.wire import routes
from distil.wire.api import Api
from distil.wire.http import json_response
from distil.wire.jsonspans import dumps, loads
from distil.wire.routes import Destination
from tests.engine.support import ASK, checks, judged, script, step, subject, tools, violated

A, C, R, G, _ = Api
THINKS = {"thinking": ThinkingMode.ADAPTIVE}
EVERYTHING = (
    *(tools(2), step(Act.TOOL, 2, 5), step(Act.FAILING_TOOL), step(Act.IMAGE), step(Act.IMAGE, 1)),
    *(step(Act.DOCUMENT), step(Act.SYSTEM), step(Act.SERVER_TOOL), Step(Act.PARAMETERS, 1), ASK),
)
PAIRS = [(api, name) for name, to in DESTINATIONS.items() for api in Api if api is not to.route.api]


def translator(to, **faults):
    return Subject("translator", partial(Proxy, Translator(to, **faults), Api))


def codes(judgement, level=Level.CACHE):
    causes = judgement.violations
    return {(each.clause, each.code) for each in causes if each.blame is Blame.TARGET and each.level is level}


@pytest.mark.parametrize(("api", "name"), PAIRS)
def test_a_correct_translator_holds_and_costs_what_a_client_of_its_model_pays(api, name):
    chosen, tally = Subject(name, TRANSLATORS[f"translator-to-{name}"]), Tally()
    thinking = models_of(api)[0].thinking[-1]
    fixed = [script(*EVERYTHING, api=api, thinking=thinking, streamed=streamed) for streamed in (False, True)]
    with closing(SessionRunner(chosen)) as runner:
        for session in (*fixed, *islice(sweep(3, [api]), 2)):
            judgement = judge(runner.run(session, clauses_of(chosen)), api, clauses_of(chosen))
            assert not codes(judgement) | codes(judgement, Level.UNKNOWN), session
            tally += judgement.tally
    assert all(tally.checks[clause, api] > 10 for clause in "amrs")
    assert tally.bill.ratio == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "to",
    [
        Destination(routes.BEDROCK_INVOKE, "us.anthropic.claude-sonnet-4-6"),
        Destination(routes.VERTEX_CLAUDE, "claude-haiku-4-5@20251001"),
        Destination(routes.ANTHROPIC, "claude-fable-5-2"),
        Destination(routes.VERTEX_GEMINI, "gemini-2.5-flash"),
        Destination(routes.AZURE_CHAT, "gpt-5.5"),
        Destination(routes.OPENROUTER, "anthropic/claude-sonnet-4.6"),
    ],
    ids=lambda to: to.model,
)
def test_the_session_suits_the_model_behind_any_route(to):
    steps = (*EVERYTHING, Step(Act.REVISE), tools(1))
    judgement = judged(translator(to), script(*steps, api=R, streamed=True, **THINKS))
    assert not codes(judgement)
    assert all(turn.direct.accepted for turn in judgement.history.turns)
    assert checks(judgement, "s") > 5


MARKED_CHAT = {"api": C, "model": "gpt-5.6-sol"}
FAULTS = {
    "claude-never-marked": ("s", "never-reached-cache", script(tools(1), api=R)),
    "results-never-marked": ("s", "left-prefix-unmarked", script(tools(3), api=C)),
    "cache-points-left-out": ("k", "removed-marker", script()),
    "result-loses-its-lifetime": (
        "k",
        "shortened-lifetime",
        script(tools(1), lifetime=Lifetime.LONG, **MARKED_CHAT),
    ),
    "client-nonce-passed-on": (
        "j",
        "rewrote-system-text",
        script(tools(1), profile=Profile.CLAUDE_CODE, rewrites=(Rewrite.NONCE,)),
    ),
    "cached-tokens-counted-twice": ("m", "lost-or-altered-cache-usage", script(tools(1))),
    "cache-reads-not-translated": ("m", "lost-or-altered-cache-usage", script(tools(1), streamed=True)),
    "cached-tokens-left-out-of-input": ("m", "lost-or-altered-cache-usage", script(api=C)),
    "signature-not-handed-on": ("g", "lost-or-altered-signature", script(tools(1), api=C, **THINKS)),
    "signature-not-translated-back": ("g", "dropped-thinking", script(tools(1))),
    "error-flag-not-translated": ("r", "dropped-error-flag", script(step(Act.FAILING_TOOL))),
    "settings-not-translated": ("r", "dropped-max_tokens", script(api=C)),
    "cache-key-not-translated": ("n", "dropped-prompt_cache_key", script(api=C, profile=Profile.OPENCODE)),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_has_its_code(name):
    clause, code, session = FAULTS[name]
    assert (clause, code) in codes(judged(subject(name), session))


def test_a_chat_client_that_never_reaches_claudes_cache_is_told_the_price():
    judgement = judged(subject("claude-never-marked"), script(tools(11), api=C))
    (cause,) = judgement.violations
    bill = judgement.tally.bill
    assert bill.ratio > 3
    assert judgement.finding(cause, False).cost_usd == pytest.approx(
        bill.target_usd - bill.direct_usd, rel=0.1
    )


def test_a_client_of_anthropic_that_sends_no_marker_asks_for_nothing():
    judgement = judged(translator(DESTINATIONS["bedrock"]), script(tools(2), markers=Placement.NONE))
    assert (violated(judgement), checks(judgement, "s")) == (set(), 0)


def test_what_the_upstream_cannot_express_is_not_counted():
    session = script(step(Act.FAILING_TOOL), lifetime=Lifetime.LONG, **THINKS)
    judgement = judged(translator(DESTINATIONS["chat"]), session)
    assert (violated(judgement), checks(judgement, "k"), checks(judgement, "g")) == (set(), 0, 0)


@pytest.mark.parametrize(
    ("kind", "field", "code"),
    [(Kind.TEXT, "text", "altered-reply-text"), (Kind.CALL, "name", "altered-reply-calls")],
)
def test_a_reply_is_compared_across_dialects(kind, field, code):
    def garbled(parts):
        return [structs.replace(part, **{field: "other"}) if part.kind is kind else part for part in parts]

    assert ("m", code) in codes(judged(translator(DESTINATIONS["gemini"], parts=garbled), script(tools(1))))


def test_a_stop_reason_is_compared_by_its_meaning():
    def always_stops(draft):
        answer = draft.read(Translator(DESTINATIONS["claude"])(draft))
        answer["choices"][0]["finish_reason"] = "stop"
        return draft.answer(answer)

    assert codes(judged(subject(always_stops), script(tools(1), api=C))) == {
        ("m", "altered-reply-stop-reason")
    }


@pytest.mark.parametrize(("field", "doubtful"), [("cache_creation_input_tokens", False), ("other", True)])
def test_cache_writes_may_be_reported_in_litellms_field_and_their_lack_fails_no_run(field, doubtful):
    def renamed(draft):
        answer = draft.read(Translator(DESTINATIONS["claude"])(draft))
        answer["usage"][field] = answer["usage"]["prompt_tokens_details"].pop("cache_write_tokens")
        return draft.answer(answer)

    judgement = judged(subject(renamed), script(api=C))
    assert (codes(judgement), bool(codes(judgement, Level.UNKNOWN))) == (set(), doubtful)


def test_a_signature_that_is_encoded_once_more_is_altered():
    def encoded_again(conversation):
        def changed(part):
            return structs.replace(part, seal=b64encode(part.seal.encode()).decode())

        messages = [each._replace(parts=list(map(changed, each.parts))) for each in conversation.messages]
        return structs.replace(conversation, messages=messages)

    chosen = translator(DESTINATIONS["bedrock"], request=encoded_again)
    assert codes(judged(chosen, script(tools(1), **THINKS))) == {("g", "altered-thinking")}


@pytest.mark.parametrize("last", ["", "One two"])
def test_litellms_streamed_thinking_is_joined_whether_or_not_the_signature_repeats_it(last):
    pieces = [{"thinking": "One "}, {"thinking": "two"}, {"thinking": last, "signature": "c2ln"}]
    joined = joined_blocks([{"thinking_blocks": [piece]} for piece in pieces])
    assert joined == [{"type": "thinking", "thinking": "One two", "signature": "c2ln"}]


def test_the_clients_edit_is_its_own_though_the_translation_reorders_it():
    def calls_first(conversation):
        messages = [
            each._replace(parts=sorted(each.parts, key=lambda part: part.kind is not Kind.CALL))
            for each in conversation.messages
        ]
        return structs.replace(conversation, messages=messages)

    edits = [Step(Act.REVISE, n) for n in range(len(Revision))]
    chosen = translator(DESTINATIONS["responses"], request=calls_first)
    assert not codes(judged(chosen, script(tools(2), *edits)))
    assert not codes(
        judged(
            translator(DESTINATIONS["claude"]),
            script(tools(2), edits[list(Revision).index(Revision.TOOLS)], api=G),
        )
    )


def test_a_count_of_tokens_on_a_cloud_is_not_compared_with_the_makers():
    class CountsOnBedrock(Proxy):
        def handle(self, request, upstream, clock):
            if "count_tokens" not in request.path:
                return upstream(request)
            body = dumps({"input": {"invokeModel": {"body": b64encode(request.body).decode()}}})
            counted = upstream(replace(request, path="/model/claude-sonnet-4-6/count-tokens", body=body))
            return json_response({"input_tokens": loads(b"".join(counted.chunks))["inputTokens"]})

    assert not codes(judged(Subject("counts", partial(CountsOnBedrock, None)), script(Step(Act.SIDE, 1))))


def aliased(model):
    def alias(draft):
        assert draft.body["model"] == "to-claude"
        draft.body["model"] = model

    return subject(alias, models=dict.fromkeys(Api, "to-claude"))


@pytest.mark.parametrize(("api", "model"), [(A, "claude-haiku-4-5"), (A, "claude-fable-5-2"), (C, "gpt-5")])
def test_an_alias_is_judged_and_priced_as_the_model_behind_it(api, model):
    session = script(tools(2), Step(Act.PARAMETERS, 3), tools(1), api=api, **THINKS)
    judgement = judged(aliased(model), session)
    assert (violated(judgement), checks(judgement, "s")) == (set(), 4)
    assert judgement.tally.bill.ratio == pytest.approx(1)


def test_an_alias_for_claude_on_chat_has_to_add_the_markers():
    judgement = judged(aliased("anthropic/claude-sonnet-4.6"), script(tools(1), api=C))
    assert codes(judgement) == {("s", "never-reached-cache")}
