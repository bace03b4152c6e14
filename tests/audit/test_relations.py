"""The rules that tell conversations apart, each with the smallest requests that need it."""

import json

import pytest

from distil.contract.conversations.tracker import Conversations, Relation
from distil.contract.prompt.reader import PromptReader
from distil.wire.http import Request
from tests.audit.traffic import CLAUDE, RESPONSES, claude

TOOLS = [{"name": "read", "input_schema": {"type": "object"}}]
TEXTS = [f"Ann's text {n}, which is long enough to be told from that of any other chat." for n in range(9)]


def relation_of_the_last(bodies, path=CLAUDE, headers=None, its_own=None):
    conversations, reader = Conversations(), PromptReader()
    for at, body in enumerate(bodies):
        sent = its_own if its_own and body is bodies[-1] else headers
        request = Request("POST", path, sent or {}, json.dumps(body).encode())
        descent = conversations.add(request, reader.read(request), at)
    return descent.relation


def grown(**fields):
    return [claude(TEXTS[:end], **fields) for end in (1, 3, 5)]


def with_texts(body, *texts):
    body["messages"][-1]["content"] += [{"type": "text", "text": text} for text in texts]
    return body


def responses(*items, **fields):
    return {"model": "gpt-5.4", "input": list(items), **fields}


def messages(texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def test_the_same_request_without_part_of_the_last_reply_is_a_rewrite():
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
    whole, less = claude(TEXTS[:3]), claude(TEXTS[:3])
    whole["messages"][1]["content"].insert(0, thought)
    assert relation_of_the_last([claude(TEXTS[:1]), claude(TEXTS[:3]), whole]) is Relation.FORK
    assert relation_of_the_last([claude(TEXTS[:1]), whole, less]) is Relation.REWRITE


def test_another_question_after_the_same_reply_is_a_fork():
    assert relation_of_the_last([*grown(), claude([*TEXTS[:4], "Or rather, this."])]) is Relation.FORK


def test_a_chat_that_parts_after_a_common_reply_is_a_fork():
    other = [*TEXTS[:2], "Bob asks.", "Bob is told.", "Bob asks more.", "Bob is told more.", "Thanks."]
    assert relation_of_the_last([claude(TEXTS), claude(other)]) is Relation.FORK


def test_an_instruction_after_a_result_with_no_tools_asks_for_a_summary():
    def after_a_call(**fields):
        body = claude(TEXTS[:3], **fields)
        call = {"type": "tool_use", "id": "toolu_0123456789", "name": "read", "input": {}}
        body["messages"][1]["content"] = [call]
        body["messages"][2]["content"] = [{"type": "tool_result", "tool_use_id": call["id"], "content": "x"}]
        return body

    before = [claude(TEXTS[:1], tools=TOOLS), after_a_call(tools=TOOLS)]
    assert relation_of_the_last([*before, with_texts(after_a_call(), "Recap.")]) is Relation.SUMMARY
    assert relation_of_the_last([*before, after_a_call()]) is Relation.REWRITE


@pytest.mark.parametrize(("kind", "relation"), [("compaction", Relation.SUMMARY), ("turn", Relation.APPEND)])
def test_codex_says_when_it_asks_for_a_summary(kind, relation):
    said = {"x-codex-turn-metadata": json.dumps({"request_kind": kind})}
    bodies = [responses(*messages(TEXTS[:1])), responses(*messages(TEXTS[:3]), client_metadata=said)]
    assert relation_of_the_last(bodies, RESPONSES) is relation


def test_a_providers_sealed_summary_is_a_compaction():
    sealed = {"type": "compaction", "encrypted_content": "c2VhbGVk"}
    before = [responses(*messages(TEXTS[:end])) for end in (1, 3, 5, 7)]
    last = responses(*messages(TEXTS[:1]), sealed)
    assert relation_of_the_last([*before, last], RESPONSES) is Relation.COMPACTION


def test_the_first_and_last_questions_with_new_text_and_no_reply_are_a_compaction():
    kept = with_texts(claude(TEXTS[:1]), TEXTS[4], "Bisher wurden drei Dinge besprochen.")
    assert relation_of_the_last([*grown(), kept]) is Relation.COMPACTION
    unrelated = with_texts(claude(TEXTS[:1]), "Bob asks.", "Bisher wurden drei Dinge besprochen.")
    assert relation_of_the_last([*grown(), unrelated]) is not Relation.COMPACTION


def test_a_shorter_history_under_the_same_session_id_is_a_compaction():
    bodies = [*grown(tools=TOOLS), claude(["Bisher: drei Dinge.", "Gut.", "Weiter."], tools=TOOLS)]
    assert relation_of_the_last(bodies, headers={"x-claude-code-session-id": "7"}) is Relation.COMPACTION
    assert relation_of_the_last(bodies) is Relation.NEW


def test_a_whole_history_that_continues_codexs_empty_request_is_not_held():
    head = {"role": "developer", "content": "You are a coding agent."}
    bodies = [responses(head, *messages(TEXTS[:end]), previous_response_id="resp_0") for end in (1, 3)]
    assert relation_of_the_last(bodies, RESPONSES, {"thread-id": "7"}) is Relation.APPEND
    assert relation_of_the_last(bodies, RESPONSES) is Relation.HELD


def test_what_follows_a_side_request_is_one_too():
    def title(texts):
        return claude(texts, system="Give the chat a title.", model="claude-haiku-4-5")

    bodies = [*grown(tools=TOOLS), title(TEXTS[:5])]
    assert relation_of_the_last(bodies) is Relation.ASIDE
    assert relation_of_the_last([*bodies, title([*TEXTS[2:7]])]) is Relation.ASIDE


def test_a_log_that_lacks_some_requests_still_shows_one_conversation():
    assert relation_of_the_last([claude(TEXTS[:3]), claude(TEXTS)]) is Relation.APPEND


def test_the_history_under_another_agents_id_is_a_side_request():
    bodies = [*grown(), claude(TEXTS[:7], model="claude-haiku-4-5")]
    assert relation_of_the_last(bodies) is Relation.SWITCH
    assert relation_of_the_last(bodies, its_own={"x-claude-code-agent-id": "7"}) is Relation.ASIDE


def test_a_request_without_tools_asked_for_a_summary_only_if_the_old_head_returns():
    before = [*grown(tools=TOOLS), claude([*TEXTS[:6], "Recap."])]
    short = ["Bisher: drei Dinge.", "Gut.", "Weiter."]
    assert relation_of_the_last([*before, claude(short, tools=TOOLS)]) is Relation.COMPACTION
    assert relation_of_the_last([*before, claude(short, "You are a clerk.", tools=TOOLS)]) is Relation.NEW
