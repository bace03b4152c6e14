"""What holds of the scripted client, and of the replies that it reads, in every dialect."""

import json
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from distil.contract.engine.session.runner import CORPUS
from distil.contract.snapshot.ageing import lanes_of
from distil.shapes.apis import call_id, dialect_of
from distil.shapes.client.profiles import profiles_of
from distil.shapes.client.session import play
from distil.shapes.models import models_of
from distil.shapes.moves import DUMMY_KEY, Send
from distil.shapes.replies import assemble, calls_of, items_of, render, respond, usage_of
from distil.shapes.reply import Call, Reply, Sealed, ServerSearch, Text, Thinking
from distil.shapes.script import Act, Placement, Profile, Step, ThinkingMode
from distil.strategies.covering import covering
from distil.strategies.search.plots import weighted_acts
from distil.wire import eventstream, sse
from distil.wire.api import Api
from distil.wire.apis import direct_route, history_field
from distil.wire.http import credential_of
from distil.wire.routes import SSE, api_of
from distil.wire.usage import Usage
from tests.engine.support import ASK, judged, script, step, subject, tools
from tests.shapes.samples import CALL, REPLY, USAGE, frames, read

pytestmark = pytest.mark.parametrize("api", Api)

texts = st.text() | st.sampled_from(["cut \ud83d", "\u2028\n\ndata: x", "😀😀😀"])
parts = st.one_of(
    st.builds(Text, texts),
    st.builds(Thinking, texts, st.booleans()),
    st.builds(Call, st.just("call_1"), st.just("f"), st.dictionaries(texts, texts | st.integers()) | texts),
    st.builds(ServerSearch, texts),
    st.builds(Sealed, st.sampled_from(["compaction", "memo"]), texts),
)


def framing(api):
    return sse if direct_route(api).stream_type == SSE else eventstream


def sends(session):
    """The requests of a script, each answered as the script says."""
    sent = []
    for move in play(session, CORPUS, "a5t4mp00"):
        if isinstance(move, Send):
            sent.append(move)
            if move.hear and move.reply:
                move.hear(render(session.api, move.reply, session.model))
    return sent


def histories(session):
    return [json.loads(send.request.body)[history_field(session.api)] for send in sends(session)]


def thinker(api):
    model = next(model for model in models_of(api) if ThinkingMode.ADAPTIVE in model.thinking)
    return {"api": api, "model": model.name, "thinking": ThinkingMode.ADAPTIVE, "markers": Placement.NONE}


def test_it_has_models_clients_fixed_scripts_and_a_snapshot_lane(api):
    sdk, *agents = profiles_of(api)
    assert sdk is Profile.SDK and agents
    assert {each.model for each in covering([api])} == {model.name for model in models_of(api)}
    assert set(weighted_acts(api)) <= {each.act for session in covering([api]) for each in session.steps}
    assert lanes_of(api)[0].name == api


@pytest.mark.parametrize("streamed", [False, True])
def test_every_client_sends_its_key_to_the_route_of_the_dialect(api, streamed):
    for profile in profiles_of(api):
        (send,) = sends(script(api=api, profile=profile, streamed=streamed))
        request = send.request
        assert (api_of(request.path), credential_of(request)) == (api, DUMMY_KEY)
        assert direct_route(api).is_streamed(request.path, json.loads(request.body)) == streamed


def test_each_request_extends_the_last(api):
    sent = histories(script(tools(2), ASK, step(Act.IMAGE, 1), step(Act.DOCUMENT), **thinker(api)))
    assert len(sent) == 6
    assert all(len(new) > len(old) and new[: len(old)] == old for old, new in pairwise(sent))


@pytest.mark.parametrize("act", Act)
def test_the_provider_accepts_every_kind_of_step(api, act):
    for n in range(3):
        turns = judged(
            subject("relay"), script(tools(1), step(act, n, size=200), ASK, **thinker(api))
        ).history.turns
        bypassed = {Act.LEAVE: 1, Act.JOIN: 2}.get(act, 0)  # Requests that go round the target are no turns.
        assert len(turns) >= 3 - bypassed and not any(turn.direct.refusal for turn in turns)


def test_it_caches_unasked_unless_it_needs_markers(api):
    turns = judged(subject("relay"), script(tools(3), api=api, markers=Placement.NONE)).history.turns
    was_read = any(usage_of(api, turn.received.answer).read for turn in turns)
    assert was_read != dialect_of(api).FEATURES.needs_markers


def test_the_features_of_a_reply_are_those_that_it_can_spell(api):
    def spells(part):
        with_part, without = (render(api, Reply((*each, Text("So.")), "1"), "m") for each in ((part,), ()))
        return "needle" in json.dumps(items_of(api, with_part)) and with_part != without

    features = dialect_of(api).FEATURES
    assert spells(ServerSearch("needle")) == features.server_tools
    assert spells(Sealed("memo", "needle")) == features.sealed_blocks


def test_the_features_of_a_request_are_those_that_it_uses(api):
    features = dialect_of(api).FEATURES
    lengths = list(map(len, histories(script(ASK, ASK, api=api, server_history=True))))
    assert (lengths[1:] == [1, 1]) == features.server_history
    side_paths = [
        send.request.path
        for send in sends(script(ASK, Step(Act.COMPACTION, 2), api=api))
        if not api_of(send.request.path)
    ]
    assert side_paths == ([features.compact_endpoint.path] if features.compact_endpoint else [])
    searches = (script(Step(Act.TOOL_SEARCH), api=api, profile=profile) for profile in profiles_of(api))
    assert (
        any(calls_of(api, render(api, sends(each)[0].reply, "m")) for each in searches)
        == features.deferred_tools
    )


def test_thinking_can_be_dropped_and_leaves_the_calls(api):
    dialect = dialect_of(api)
    items = items_of(api, render(api, REPLY, "m"))
    kept = json.dumps([dialect.without_thinking(item) for item in items])
    assert "Hm, well." in json.dumps(items) and "Hm, well." not in kept and "a.py" in kept


def test_flipping_a_question_twice_restores_it(api):
    dialect = dialect_of(api)
    question = dialect.question("Why?")
    assert dialect.flip(dialect.flip(question)) == question
    contents = [each[dialect.CONTENT_FIELD] for each in (question, dialect.flip(question))]
    assert [dialect.TEXT_BLOCK | {"text": "Why?"}] in contents


def test_a_call_is_read_back_with_its_id(api):
    call = structs.replace(CALL, id=call_id(api, "0123456789abcdef" * 4))
    assert calls_of(api, render(api, Reply((call,), "1"), "m")) == [call]


@given(st.lists(parts, max_size=5), st.booleans(), st.sampled_from([USAGE, Usage(), Usage(5, 0, 0, 0, 0)]))
def test_an_answer_survives_the_wire(api, parts, streamed, usage):
    answer = render(api, Reply(tuple(parts), "1"), "m", usage)
    response = respond(api, answer, streamed=streamed)
    received = assemble(api, response.headers["content-type"], b"".join(response.chunks))
    assert items_of(api, received) == items_of(api, answer)
    assert usage_of(api, received) == usage_of(api, answer)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_reframing_changes_nothing(api, newline):
    if framing(api) is not sse:
        pytest.skip("a binary stream has one spelling")
    lines = []
    for name, data, _ in sse.parse(b"".join(frames(api))):
        spread = "[DONE]" if data == b"[DONE]" else json.dumps(json.loads(data), indent=1)
        lines += [": keep-alive", "", "id: 7", *([f"event:{name}"] if name else [])]
        lines += [*(f"data:{line}" for line in spread.split("\n")), ""]
    assert read(api, [(line + newline).encode() for line in lines]) == read(api, frames(api))


def test_broken_replies_name_their_cause(api):
    start = frames(api)[:2]
    for tail, cause in [
        (b"", "ends before"),
        (framing(api).frame(b'{"error":{"message":"Overloaded"}}', "error"), "Overloaded"),
        (framing(api).frame(b'{"type":', "x"), "not JSON"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read(api, [*start, tail])
    for body in (b"", b"{}", b"3", b"\xff", b"<html>"):
        with pytest.raises(ValueError, match="the reply"):
            assemble(api, "application/json", body)


def damaged(value):
    """Every way to swap one value inside `value` for one of another type."""
    yield from (None, "x", [1], 1e400)
    if isinstance(value, dict):
        yield from ({**value, key: other} for key in value for other in damaged(value[key]))
    elif isinstance(value, list):
        yield from ([*value[:i], other, *value[i + 1 :]] for i, v in enumerate(value) for other in damaged(v))


def test_a_wrong_type_anywhere_is_at_worst_a_value_error(api):
    chunks, survivors = frames(api), 0
    for index, (name, data, _) in enumerate(framing(api).parse(b"".join(chunks))):
        for event in damaged(json.loads(data) if data != b"[DONE]" else 0):
            frame = framing(api).frame(json.dumps(event).replace("Infinity", "1e400").encode(), name)
            with suppress(ValueError):
                read(api, [*chunks[:index], frame, *chunks[index + 1 :]])
                survivors += 1
    assert survivors
