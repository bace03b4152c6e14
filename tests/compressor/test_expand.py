import json
import re

import pytest

from distil.compressor.settings import Settings
from distil.compressor.turn import MOST_ROUNDS
from distil.shapes import replies
from distil.shapes.reply import Reply, Text, Thinking
from distil.wire.api import USUAL_APIS, Api
from distil.wire.apis import spelling_of
from distil.wire.http import Response, json_response
from distil.wire.jsonspans import dumps
from distil.wire.usage import usage_of
from tests.compressor.rig import BINDING_CLAUDE, MARKER, Agent, call, handles, log, strings

ORIGINAL = log() + "\n😀"


@pytest.fixture(params=[(api, stream) for api in USUAL_APIS for stream in (False, True)], ids=str)
def agent(request):
    api, stream = request.param
    agent = Agent(api, stream=stream, model=BINDING_CLAUDE if api is Api.ANTHROPIC else None)
    agent.chunk = 37
    agent.tool(ORIGINAL)
    agent.step()
    return agent


def expand(agent):
    return call("distil_expand", handle=handles(agent.forwarded[-1])[0])


def finish(agent):
    agent.target.restart()
    agent.step()
    agent.send()
    assert agent.shown().count(ORIGINAL) >= 1
    assert agent.never_broke()


def test_a_conversations_first_thinking_may_be_in_a_hidden_round():
    agent = Agent(model=BINDING_CLAUDE)
    agent.step([call()], outputs=[ORIGINAL])
    agent.step()
    agent.step([Thinking("Hm."), expand(agent)], [Thinking("So."), Text("Done.")])
    finish(agent)


@pytest.mark.parametrize("thinks", [True, False])
def test_hidden_rounds_are_answered_and_put_back(agent, thinks):
    def said(text):
        return [Thinking("Hm."), Text(text)] if thinks else [Text(text)]

    answer = agent.step(
        [*said("One. "), expand(agent)],
        [expand(agent), expand(agent)],
        [*said("Two."), call()],
        outputs=["ok"],
    )
    assert "distil_expand" not in json.dumps(answer)
    assert all(word in "".join(strings(answer)) for word in ("One. ", "Two."))
    assert agent.reports[-1].expand_calls == 3
    finish(agent)
    assert "".join(agent.shown()).count("One.") == 1


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_call_beside_the_clients_is_answered_in_the_next_request(agent, place):
    calls = [call(), call(command="ls")]
    calls.insert(place, expand(agent))
    agent.step([Thinking("Hm."), *calls], outputs=["first", "second"])
    assert len(agent.forwarded) == 3
    finish(agent)


def test_a_model_that_only_expands_ends_in_an_error_and_can_be_asked_again(agent):
    response = agent.open(*([expand(agent)] for _ in range(MOST_ROUNDS)))
    with pytest.raises(ValueError, match="kept calling distil_expand"):
        replies.assemble(agent.api, response.headers["content-type"], b"".join(response.chunks))
    assert response.status == (200 if agent.stream else 502)
    agent.step()
    agent.send()


def test_the_reply_counts_the_output_of_every_round_and_the_input_of_the_last(agent):
    agent.fields |= (
        {"stream_options": {"include_usage": True}} if agent.api is Api.CHAT and agent.stream else {}
    )
    answer = agent.send([Text("One, and some more words. "), expand(agent)], [Text("Two.")])
    usage = usage_of(agent.api, answer[spelling_of(agent.api).USAGE_FIELD])
    first, last = (usage_of(agent.api, each) for each in agent.reports[-1].usage)
    assert (usage.prompt, usage.output) == (last.prompt, first.output + last.output)


SCHEMA = {"type": "json_schema", "schema": {"type": "object"}}
STRUCTURED = {
    Api.ANTHROPIC: {"output_config": {"format": SCHEMA}},
    Api.CHAT: {"response_format": {"type": "json_object"}},
    Api.RESPONSES: {"text": {"format": {"name": "answer", **SCHEMA}}},
    Api.GEMINI: {"generationConfig": {"responseMimeType": "application/json"}},
}


def test_a_structured_answer_is_the_last_rounds_text_alone(agent):
    agent.fields |= STRUCTURED[agent.api]
    agent.step()
    agent.served.clear()
    answer = agent.step([Thinking("A."), Text('{"n":'), expand(agent)], [Thinking("B."), Text('{"n":2}')])
    assert [text for text in strings(answer) if '"n"' in text] == ['{"n":2}']
    finish(agent)
    assert [text for text in agent.shown() if '"n"' in text] == ['{"n":', '{"n":2}']


def edited(agent, parts, *edits):
    """The provider's reply with these parts, respelled as another server would give it."""
    served = type(agent.provider)().serve(agent.fork(1).request(), 0, Reply(tuple(parts), "edited"))
    body = b"".join(served.response.chunks)
    for old, new in edits:
        body = re.sub(old, new, body)
    assert body != b"".join(served.response.chunks)
    return Response(200, served.response.headers, [body])


@pytest.mark.parametrize("why", ["limit", "refusal"])
def test_a_round_that_was_cut_short_is_the_last(agent, why):
    old, limit, refusal = {
        Api.ANTHROPIC: (b'"stop_reason":"tool_use"', b"max_tokens", b"refusal"),
        Api.CHAT: (b'"finish_reason":"tool_calls"', b"length", b"content_filter"),
        Api.RESPONSES: (b'"status":"completed"', b"incomplete", b"incomplete"),
        Api.GEMINI: (b'"finishReason":"STOP"', b"MAX_TOKENS", b"SAFETY"),
    }[agent.api]
    reason, before = limit if why == "limit" else refusal, len(agent.forwarded)
    cut = edited(agent, [Text("One."), expand(agent)], (old, old.partition(b":")[0] + b':"%b"' % reason))
    answer = json.dumps(agent.step(cut))
    assert (reason.decode() in answer, "distil_expand" in answer) == (True, False)
    assert len(agent.forwarded) == before + 1
    agent.send()


def started(api, stream):
    agent = Agent(api, Settings(lossless=False), stream=stream)
    agent.tool(ORIGINAL)
    agent.step()
    return agent


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("own", [None, {"skills": []}])
def test_the_next_round_runs_in_the_same_container(stream, own):
    agent = started(Api.ANTHROPIC, stream)
    agent.fields |= {"container": own} if own else {}
    edit = (
        (b'("stop_reason":"tool_use")', rb'\1,"container":{"id":"box_1"}'),
        (b'"container":null,|,"container":null', b""),
    )
    response = agent.open(edited(agent, [expand(agent)], *edit), [Text("Done.")])
    assert b"box_1" in b"".join(response.chunks)
    assert json.loads(agent.forwarded[-1])["container"] == ({**own, "id": "box_1"} if own else "box_1")


@pytest.mark.parametrize("index", [b"", b'"index":0,'])
def test_streamed_calls_need_no_index_of_their_own(index):
    agent = started(Api.CHAT, True)
    calls = [expand(agent), call(command="ls"), call(command="pwd")]
    answer = agent.step(edited(agent, calls, (rb'(?<="tool_calls":\[\{)"index":\d,', index)), outputs="ab")
    assert [made.id for made in replies.calls_of(Api.CHAT, answer)] == [made.id for made in calls[1:]]
    finish(agent)


@pytest.mark.parametrize("stream", [False, True])
def test_each_round_keeps_its_reasoning_details(stream):
    agent = started(Api.CHAT, stream)
    details = [{"type": "reasoning.text", "text": word, "signature": word * 2, "index": 0} for word in "AB"]
    rounds = [
        edited(
            agent, parts, (b'"role":"assistant"', b'"role":"assistant","reasoning_details":' + dumps([each]))
        )
        for parts, each in zip(([expand(agent)], [Text("Done.")]), details, strict=True)
    ]
    received = b"".join(agent.open(*rounds).chunks)
    assert json.loads(agent.forwarded[-1])["messages"][-2]["reasoning_details"] == details[:1]
    assert b'"AA"' in received and b'"BB"' in received
    agent.history += [
        {"role": "assistant", "content": "Done.", "reasoning_details": details},
        agent.user("Go."),
    ]
    agent.send()
    sent = [each.get("reasoning_details") for each in json.loads(agent.forwarded[-1])["messages"][-4:]]
    assert sent == [details[:1], None, details[1:], None]


def test_rounds_go_back_into_a_history_of_references():
    agent = started(Api.RESPONSES, False)
    answer = agent.send([Thinking("A."), Text("One."), expand(agent)], [Thinking("B."), Text("Two.")])
    agent.history += [{"type": "item_reference", "id": item["id"]} for item in answer["output"]]
    agent.history.append(agent.user("Go on."))
    agent.send(json_response({"output": []}, 200))
    kinds = [item.get("type") for item in json.loads(agent.forwarded[-1])["input"][-7:]]
    assert kinds == [
        "reasoning",
        "message",
        "function_call",
        "function_call_output",
        *["item_reference"] * 2,
        None,
    ]


def test_a_client_may_continue_from_the_id_that_opened_the_stream():
    agent = Agent(Api.RESPONSES, Settings(lossless=False), stream=True)
    agent.fields["previous_response_id"] = agent.step([call()], outputs=[ORIGINAL])["id"]
    agent.history = agent.history[-1:]
    agent.send()
    received = b"".join(agent.open([expand(agent)], [Text("Done.")]).chunks)
    first, *_, last = re.findall(r'"id":"(resp_[^"]+)"', received.decode())
    agent.fields["previous_response_id"], agent.history = first, [agent.user("Go on.")]
    agent.send()
    assert json.loads(agent.forwarded[-1])["previous_response_id"] == last != first


def test_a_refused_round_reaches_the_client(agent):
    refusal = Response(529, {}, [b'{"error": {"type": "overloaded_error", "message": "Overloaded"}}'])
    response = agent.open([Text("One."), expand(agent)], refusal)
    assert b"Overloaded" in b"".join(response.chunks)
    assert response.status == (200 if agent.stream else 529)


def test_an_original_keeps_its_lone_surrogate():
    agent, original = Agent(Api.CHAT, Settings(lossless=False)), log() + "\n\ud83d"
    agent.tool(original)
    agent.send()
    agent.send([expand(agent)], [Text("Done.")])
    assert original in agent.shown()


def test_an_ordinary_reply_keeps_its_bytes(agent):
    response = agent.open([Thinking("Hm."), Text("distil_expand is a tool. 😀"), call()])
    assert b"".join(response.chunks) == b"".join(agent.served[-1].response.chunks)


def test_another_credential_cannot_expand_a_handle(agent):
    other = agent.fork(1)
    other.key = "key-2"
    other.send([expand(agent)], [Text("Done.")])
    assert ORIGINAL not in agent.shown()
    assert any("No output is stored" in text for text in agent.shown())


@pytest.mark.parametrize("api", list(USUAL_APIS))
def test_text_arrives_before_the_next_round_is_asked_for(api):
    agent = Agent(api, stream=True)
    agent.tool(ORIGINAL)
    agent.step()
    chunks = iter(agent.open([Text("Zebra"), expand(agent)], [Text("Done.")]).chunks)
    next(chunk for chunk in chunks if b"Ze" in chunk)
    assert len(agent.forwarded) == 3


@pytest.mark.parametrize("parallel", [True, False])
def test_with_history_held_by_the_provider(parallel):
    agent = Agent(Api.RESPONSES)

    def step(*rounds, outputs=()):
        agent.fields["previous_response_id"] = agent.step(*rounds, outputs=outputs)["id"]
        agent.history = agent.history[-1:]

    step([call()], outputs=[ORIGINAL])
    step()
    rounds = [[expand(agent), call()]] if parallel else [[expand(agent)], [call()]]
    step(*rounds, outputs=["ok"])
    step()
    assert sum(ORIGINAL in agent.shown(n) for n in range(len(agent.forwarded))) == 1


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        (Api.ANTHROPIC, {"tools": []}),
        (Api.CHAT, {"n": 2}),
        (Api.GEMINI, {"tools": [{"googleSearch": {}}]}),
        (Api.ANTHROPIC, {"tools": [{"name": "distil_expand", "input_schema": {"type": "object"}}]}),
    ],
)
def test_where_the_tool_cannot_be_offered_nothing_is_dropped(api, fields):
    agent = Agent(api)
    agent.fields |= fields
    agent.tool(log())
    agent.send()
    assert json.loads(agent.forwarded[-1])["tools"] == agent.fields["tools"]
    assert not handles(agent.forwarded[-1])
    assert all(f"t-{n}" in " ".join(agent.shown()) for n in range(120))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("api", USUAL_APIS)
def test_a_request_for_a_summary_that_has_no_tools_can_expand_its_stubs(api, restart):
    agent = Agent(api)
    agent.tool(ORIGINAL)
    agent.step()
    del agent.fields["tools"]
    if restart:
        agent.target.restart()
    answer = agent.send([expand(agent)], [Text("A summary.")])
    assert ORIGINAL in agent.shown() and "distil_expand" not in json.dumps(answer)


def test_the_tool_follows_codexs_additional_tools():
    agent = Agent(Api.RESPONSES)
    agent.history.insert(
        0, {"type": "additional_tools", "role": "developer", "tools": agent.fields.pop("tools")}
    )
    agent.send()
    body = json.loads(agent.forwarded[-1])
    assert [tool["name"] for tool in body["tools"]] == ["distil_expand"]
    assert body["input"] == agent.history


def without_thoughts_and_trimmed(turn):
    text = "".join(part.get("text", "") for part in turn["parts"] if not part.get("thought")).strip()
    calls = [part for part in turn["parts"] if "functionCall" in part]
    return {**turn, "parts": [{"text": text}, *calls]}


def marked_on_its_first_text(turn):
    next(block for block in turn["content"] if block["type"] == "text")["cache_control"] = MARKER
    return turn


def without_thinking(turn):
    return {**turn, "content": [block for block in turn["content"] if block["type"] != "thinking"]}


@pytest.mark.parametrize(
    ("api", "reshape", "markers"),
    [
        (Api.GEMINI, without_thoughts_and_trimmed, 0),
        (Api.ANTHROPIC, marked_on_its_first_text, 2),
        (Api.ANTHROPIC, without_thinking, 1),
        (Api.CHAT, lambda turn: {**turn, "reasoning_content": None}, 0),
    ],
)
def test_rounds_go_back_however_the_client_keeps_its_reply(api, reshape, markers):
    agent = Agent(api, stream=True)
    agent.tool(ORIGINAL)
    agent.step()
    first, second = [Thinking("A."), Text("\nOne. "), expand(agent)], [Thinking("B."), Text("Two.\n"), call()]
    agent.step(first, second, outputs=["ok"])
    agent.history[-2] = reshape(agent.history[-2])
    agent.send()
    assert ORIGINAL in agent.shown()
    assert ["".join(agent.shown()).count(word) for word in ("One.", "Two.")] == [1, 1]
    assert agent.forwarded[-1].count(b"cache_control") == markers
    assert agent.extends() is (reshape is not without_thinking)


def reword_the_opening(history):
    history[0]["parts"][0]["text"] += " Be brief."


def mask_the_result(history):
    history[2]["parts"][0]["functionResponse"]["response"] = {"output": "[masked]"}


def drop_the_first_round(history):
    del history[1:3]


def gemini_with_its_signature_on_a_hidden_call(stream=False):
    agent = Agent(Api.GEMINI, stream=stream)
    agent.tool(ORIGINAL)
    agent.send()
    agent.step([Thinking("Hm."), expand(agent), call(command="ls")], outputs=["ok"])
    assert "thoughtSignature" not in json.dumps(agent.history[-2])
    return agent


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("edit", [reword_the_opening, mask_the_result, drop_the_first_round])
def test_a_gemini_turn_signed_on_a_hidden_call_outlasts_an_edit(edit, stream):
    agent = gemini_with_its_signature_on_a_hidden_call(stream)
    edit(agent.history)
    agent.tool("more")
    agent.target.restart()
    agent.send()
    assert (ORIGINAL in agent.shown()) is (edit is not drop_the_first_round)
    assert agent.extends()


def test_another_conversation_that_makes_the_same_call_gets_no_hidden_round():
    agent = gemini_with_its_signature_on_a_hidden_call()
    other = agent.fork(0)
    other.history.append(other.user("Something else."))
    other.tool("fine")
    other.history += agent.history[-2:]
    other.send()
    assert ORIGINAL not in other.shown()
