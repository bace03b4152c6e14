import json

import pytest

from distil.contract.recordings import open_recording
from distil.support.errors import InputError
from distil.wire.api import Api
from distil.wire.routes import api_of
from tests.recordings import samples as s
from tests.recordings.samples import START, bodies, read, refusals, save, usages

MARK = {"cache_control": {"type": "ephemeral"}}
UNSIGNED = {"thoughtSignature": "skip_thought_signature_validator"}
TEXT = {"type": "text", "text": "Done"}
CALLS = {"role": "assistant", "content": [s.claude_call("one"), s.claude_call("two")]}
RESULTS = {"role": "user", "content": [s.claude_result("two"), {**s.claude_result("one"), **MARK}]}


def test_claude_code_requests_are_rebuilt_from_hashes(file):
    first, second = bodies(save(file, s.claude_code()))
    assert first["messages"] == [{"role": "user", "content": [{"type": "text", "text": "Note. Go", **MARK}]}]
    assert second == {
        "model": "claude-sonnet-4-5",
        "system": [{"type": "text", "text": "Be brief", **MARK}],
        "tools": [{"name": "Bash"}],
        "messages": [{"role": "user", "content": "Note. Go"}, CALLS, RESULTS],
    }
    assert usages(file) == [{"input_tokens": 5}, None]
    assert read(file)[0].request.headers["anthropic-beta"] == "a,b"


def test_claude_code_shows_a_message_that_it_rewrote(file):
    cleared = {"role": "user", "content": "cleared"}
    rows = [
        {"type": "api-request-blob", "hash": "h4", "message": cleared},
        s.claude_request("r3", ["h4"], ["messages", 0, "content", 0], "r2", 2),
    ]
    assert bodies(save(file, s.claude_code() + rows))[2]["messages"][1:] == [CALLS, cleared]


def test_claude_code_counts_the_replies_that_it_cannot_judge(file):
    rows = [*s.claude_code(), s.claude_user("u4", "a3", "More"), s.claude_reply("a4", "u4", "m3", TEXT)]
    with open_recording(save(file, rows)) as recording:
        assert recording.limits[-1].endswith("not judged: 1.")


def test_an_older_claude_code_transcript_follows_rewinds_errors_and_compactions(file):
    rows = [
        *s.claude_conversation(),
        s.claude_user("u4", "a3", "Abandoned"),
        s.claude_user("u5", "a3", "Instead"),
        s.claude_reply("e", "u5", "error", TEXT, isApiErrorMessage=True),
        s.claude_reply("a4", "e", "m3", TEXT),
        {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None},
        s.claude_user("u6", "b", "Summary"),
        s.claude_reply("a5", "u6", "m4", TEXT),
    ]
    _, second, third, compacted = (body["messages"] for body in bodies(save(file, rows + rows[:4])))
    assert second == [{"role": "user", "content": "Go"}, CALLS, RESULTS]
    assert [message["content"][0]["text"] for message in third[3:] + compacted] == [
        "Done",
        "Instead",
        "Summary",
    ]
    assert read(file)[1].t == START + 4


def test_codex_sends_what_came_before_each_answer(file):
    first, second = bodies(save(file, s.codex()))
    assert [item.get("role") for item in first["input"]] == ["developer", "user"]
    assert second["input"] == [first["input"][0], *(s.codex()[n]["payload"] for n in (2, 3, 4, 6))]
    assert usages(file) == [{"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}}, None]
    assert [exchange.t - START for exchange in read(file)] == [1, 3]


def test_a_token_count_that_is_not_a_number_costs_its_row(file):
    rows = [*s.codex(), s.codex_row("token_usage_record", usage={"input_tokens": "n/a"})]
    recording = open_recording(save(file, rows))
    assert len(list(recording.exchanges)) == 2
    assert recording.damage.notes == (f"{file}:9: the row: a token count is not a number. It was left out.",)


@pytest.mark.parametrize(("read_after", "efforts"), [(0, [None, "high"]), (9, ["high", "high"])])
def test_a_codex_effort_that_is_newly_set_is_a_change_unless_the_cache_held(file, read_after, efforts):
    *rows, last = s.codex()
    usage = s.codex_row("token_usage_record", usage={"input_tokens": 20, "cached_input_tokens": read_after})
    rows += [s.codex_row("turn_context", model="gpt-5.5", effort="high"), last, usage]
    assert [body.get("reasoning", {}).get("effort") for body in bodies(save(file, rows))] == efforts


def test_older_codex_reports_usage_in_events_that_it_repeats(file):
    info = {"total_token_usage": {"input_tokens": 7}, "last_token_usage": {"input_tokens": 7}}
    count, rows = s.codex_row("event_msg", type="token_count", info=info), s.codex()
    assert usages(save(file, [*rows[:5], rows[6], count, rows[7], count])) == [{"input_tokens": 7}, None]


def test_a_codex_fork_aborts_the_open_call_and_does_not_pay_for_its_parent(file):
    meta, *rows = s.codex()
    meta["payload"]["forked_from_id"] = "parent"
    (body,) = bodies(save(file, [meta, *rows[:4], s.codex_said("user", "Task"), rows[6], rows[4]]))
    assert body["input"][-2] == {"type": "function_call_output", "call_id": "c", "output": "aborted"}


def test_codex_compaction_and_rollback(file):
    kept = {"type": "compaction", "encrypted_content": "e"}
    turn = [
        s.codex_row("event_msg", type="task_started"),
        s.codex_said("user", "More"),
        s.codex_said("assistant", ""),
    ]
    undo = s.codex_row("event_msg", type="thread_rolled_back", num_turns=1)
    rows = [*s.codex(), s.codex_row("compacted", replacement_history=[kept]), *turn, undo, *turn]
    assert [body["input"][1:] for body in bodies(save(file, rows))[2:]] == [[kept, turn[1]["payload"]]] * 2


def test_gemini_cli_in_its_log_and_in_its_older_single_object(file):
    header, question, _, reply, _, done = rows = s.gemini_cli()
    for saved in (rows, [{**header, "messages": [question, reply, done]}]):
        assert bodies(save(file, saved))[1]["contents"] == [
            {"role": "user", "parts": [{"text": "Go"}]},
            {"role": "model", "parts": [{"functionCall": {"id": "1", "name": "ls", "args": {}}, **UNSIGNED}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"id": "1", "name": "ls", "response": {"output": "a"}}}],
            },
        ]
        assert usages(file) == [{"promptTokenCount": 9, "cachedContentTokenCount": 4}, None]


def test_a_gemini_patch_changes_later_requests_only_and_only_where_it_differs(file):
    same = [{"text": "hm", "thought": True}, {"functionCall": {"name": "ls", "args": {}, "id": "ls__1"}}]
    patch = {"updates": [{"id": "u1", "content": "Stop"}, {"id": "g1", "content": same}]}
    rows = [*s.gemini_cli(), {"$patch": patch}, {"$rewindTo": "g2"}, s.gemini_row("g3", "gemini", "Again")]
    _, before, after = (exchange.request.body for exchange in read(save(file, rows)))
    assert before != after == before.replace(b'"Go"', b'"Stop"')


@pytest.mark.parametrize(
    ("model", "api", "usage"),
    [
        (("bedrock", "claude-opus"), Api.ANTHROPIC, {"input_tokens": 5, "cache_read_input_tokens": 4}),
        (("openai", "gpt-5"), Api.RESPONSES, {"input_tokens": 9}),
        (("local", "qwen"), Api.CHAT, {"prompt_tokens": 9}),
        (("google", "gemini-3-pro"), Api.GEMINI, {"promptTokenCount": 9, "cachedContentTokenCount": 4}),
    ],
)
def test_opencode_speaks_its_providers_api(file, model, api, usage):
    _, second = read(save(file, s.opencode(model)))
    history = list(json.loads(second.request.body).values())[-1]
    assert api_of(second.request.path) is api
    assert [text in json.dumps(each) for text, each in zip(("Go", '"sh"', '"ok"'), history, strict=True)] == [
        True
    ] * 3
    reported, missing = usages(file)
    assert reported.items() >= usage.items() and missing is None


def test_opencode_prunes_from_the_time_that_it_did(file):
    later = [*s.opencode_message(5, "user", ["More"]), *s.opencode_message(6, "assistant", ["Yes"])]
    _, *sent = bodies(save(file, s.opencode(compacted=(START + 4) * 1000) + later))
    assert [body["messages"][2]["content"][0]["content"] for body in sent] == [
        "ok",
        "[Old tool result content cleared]",
    ]


def test_opencode_compaction_keeps_a_tail(file):
    rows = [
        *s.opencode(),
        *s.opencode_message(4, "user", [{"type": "compaction", "tail_start_id": "m3"}]),
        *s.opencode_message(5, "assistant", ["Summary"], summary=True),
        *s.opencode_message(6, "assistant", ["Next"]),
    ]
    texts = [message["content"][0]["text"] for message in bodies(save(file, rows))[2]["messages"]]
    assert texts == ["What did we do so far?", "Summary", "Done"]


def test_opencodes_database_reads_as_its_dump_does_and_is_left_untouched(tmp_path):
    other = [
        *s.opencode_message(0, "user", ["A"], session="t"),
        *s.opencode_message(9, "assistant", [], session="t"),
    ]
    rows = s.opencode() + other
    database = s.save_database(tmp_path / "open code?.db", rows)
    before = database.read_bytes()
    got = [(each.t, each.request, each.response) for each in read(database)]
    assert (list(tmp_path.iterdir()), database.read_bytes()) == ([database], before)
    assert [t - START for t, _, _ in got] == [2, 3, 9]
    assert got == [(each.t, each.request, each.response) for each in read(save(tmp_path / "dump", rows))]


@pytest.mark.parametrize(
    "rows",
    [s.claude_conversation(), s.gemini_cli(), s.opencode(), s.opencode(("google", "gemini-3.8-flash"))],
    ids=["older claude code", "gemini cli", "opencode", "opencode on gemini"],
)
def test_what_a_provider_requires_is_filled_in(file, rows):
    assert refusals(save(file, rows)) == []


@pytest.mark.parametrize("rows", [s.claude_conversation, s.codex, s.gemini_cli, s.opencode])
def test_a_transcript_in_newest_first_order_gives_the_same_requests(file, rows):
    assert bodies(save(file, rows()[::-1])) == bodies(save(file, rows()))


def test_shuffled_edits_are_put_in_order_by_their_ordinals_or_refused(file):
    def shuffled(rows):
        return save(file, [*rows[2:], *rows[:2]])

    numbered = [row | {"ordinal": n} for n, row in enumerate(s.codex())]
    assert bodies(shuffled(numbered)) == bodies(save(file, s.codex()))
    with pytest.raises(InputError, match="out of order"):
        bodies(shuffled(s.codex()))


def test_an_opencode_row_that_is_respelled_is_read_or_noted(file):
    rows = s.opencode()
    reply = next(row for row in rows if row["table"] == "message" and row["data"]["role"] == "assistant")
    expected = bodies(save(file, rows))
    reply["table"], reply["data"]["role"] = "Message", "Assistant "
    assert bodies(save(file, rows)) == expected
    reply["table"] = "messages"
    recording = open_recording(save(file, rows))
    assert len(list(recording.exchanges)) == 1 and "the table 'messages'" in recording.damage.notes[0]


def test_codex_usage_that_comes_before_its_reply_belongs_to_that_reply(file):
    save(file, s.codex_with_usage_first())
    assert usages(file) == [{"input_tokens": size} for size in (10, 20, 30)]
    assert [len(body["input"]) for body in bodies(file)] == [2, 4, 8]
