"""Each cause of a miss, and what is no miss, on conversations written by hand."""

import json
from itertools import chain

import pytest

from distil.contract.audit import client, findings
from distil.contract.conversations import branches
from distil.contract.provider.facts import facts_for
from distil.misses import Reason
from distil.wire import tokens
from distil.wire.api import Api
from tests.audit.traffic import CHAT, RESPONSES, SYSTEM, audited, chat, claude, failures, row

TOOL = {"name": "read", "input_schema": {"type": "object"}}
TEXTS = chat("Ann", 4)


@pytest.fixture
def counted(monkeypatch):
    """To compare two bills to the cent. An audit estimates sizes."""
    monkeypatch.setattr(client, "close_estimate", tokens.count)


def timed(bodies, step=10, path="/v1/messages"):
    return [row(step * at, body, path) for at, body in enumerate(bodies)]


def kinds(report):
    return [(found.reason, found.fails) for found in report.findings]


@pytest.mark.parametrize(
    ("change", "reason", "path", "clause"),
    [
        ({"tools": [TOOL]}, "tools", "system", "j"),
        ({"system": SYSTEM + " It is Tuesday."}, "system", "system", "j"),
        ({"system": "Talk like a pirate. " * 300}, "system", "system", "j"),
        ({"thinking": {"type": "disabled"}}, "parameter", "thinking.type", "j"),
        ({"texts": ["Something else", *TEXTS[3][1:]]}, "message", "messages[0].content[0]", "a"),
        ({"texts": TEXTS[3][2:]}, "message", "messages[0].content[0]", "a"),
    ],
)
def test_a_change_to_warm_content_fails(tmp_path, change, reason, path, clause):
    report = audited(tmp_path, timed([*map(claude, TEXTS[:3]), claude(**{"texts": TEXTS[3]} | change)]))
    [found] = report.findings
    assert (found.line, found.turn, found.reason, found.path, found.clause) == (4, 4, reason, path, clause)
    assert (found.blame, report.exit_code) == ("client", 1)


def test_a_break_costs_what_the_bill_grew_by(tmp_path, counted):
    steady = audited(tmp_path, timed(map(claude, TEXTS)))
    broken = audited(tmp_path, timed([*map(claude, TEXTS[:3]), claude(TEXTS[3], SYSTEM.replace("1", "2"))]))
    [found] = broken.findings
    assert found.cost_usd == pytest.approx(broken.account.modelled.usd - steady.account.modelled.usd)
    rates = facts_for(Api.ANTHROPIC, "claude-opus-5").rates()
    assert found.cost_usd == pytest.approx(found.lost_tokens * (rates.write - rates.read))


@pytest.mark.parametrize(("step", "mark"), [(400, -1), (10, None)], ids=["expired", "never marked"])
def test_a_change_to_cold_content_is_advice(tmp_path, step, mark):
    bodies = [claude(TEXTS[0], mark=mark), claude(TEXTS[1], SYSTEM + "!", mark)]
    report = audited(tmp_path, timed(bodies, step))
    assert (kinds(report), report.findings[0].cost_usd, report.exit_code) == ([("system", False)], 0, 0)


@pytest.mark.parametrize(("step", "pays"), [(10, False), (400, True), (4000, False)])
def test_expiry_and_whether_an_hour_would_pay(tmp_path, counted, step, pays):
    report = audited(tmp_path, timed(map(claude, TEXTS), step))
    assert [found.blame for found in report.findings] == ["expiry"] * 3 * (step > 300)
    assert (report.account.lifetimes.hour_pays, report.exit_code) == (pays, 0)
    hourly = audited(tmp_path, timed((claude(texts, ttl="1h") for texts in TEXTS), step))
    assert report.account.lifetimes.one_hour_usd == pytest.approx(hourly.account.modelled.usd)


def test_no_marker_is_one_piece_of_advice(tmp_path, counted):
    report = audited(tmp_path, timed(claude(texts, mark=None) for texts in TEXTS))
    assert (kinds(report), report.findings[0].hits, report.exit_code) == ([("marker", False)], 3, 0)
    saving = report.account.modelled.usd - audited(tmp_path, timed(map(claude, TEXTS))).account.modelled.usd
    assert report.findings[0].cost_usd == pytest.approx(saving, rel=0.01)


def test_a_marker_beyond_the_lookback(tmp_path):
    wide = claude(TEXTS[1])
    wide["messages"][-1]["content"][:0] = [{"type": "text", "text": f"note {n}"} for n in range(25)]
    assert kinds(audited(tmp_path, timed([claude(TEXTS[0]), wide]))) == [("lookback", False)]


def test_too_short_a_prefix_shows_in_the_account(tmp_path):
    report = audited(tmp_path, timed(claude(texts, "Be brief.") for texts in TEXTS))
    loss = report.account.losses[Reason.MINIMUM_SIZE]
    assert (report.findings, report.exit_code, loss.requests, loss.dearest.line) == ([], 0, 3, 4)


def test_a_model_switch_and_a_summary_are_advice(tmp_path):
    switched = claude(TEXTS[3], model="claude-sonnet-5")
    summarised = claude(["A summary of it all.", "OK.", "Go on."], model="claude-sonnet-5")
    report = audited(tmp_path, timed([*map(claude, TEXTS[:3]), switched, summarised]))
    assert (kinds(report), report.exit_code) == ([("parameter", False), ("compaction", False)], 0)


def test_a_new_chat_about_summaries_is_no_compaction(tmp_path):
    texts = [*TEXTS, ["Give me a summary of this report, summarised well."]]
    assert audited(tmp_path, timed(map(claude, texts))).findings == []


def test_a_trimmed_window_is_a_rewrite_whatever_the_replies(tmp_path):
    texts = ["q0", "A first answer.", "q1", "A second answer.", "q2", "OK.", "q3", "OK.", "q4"]
    bodies = [*(claude(texts[:end]) for end in (1, 3, 5, 7)), claude(texts[4:])]
    assert failures(audited(tmp_path, timed(bodies))) == [(5, "message", "messages[0].content[0]")]


def stock_chats(system=lambda turn: SYSTEM):
    """Every chat opens alike, and goes on in the same few words."""
    words = ["hi", "Hello!", "{}", "OK.", "continue", "OK.", "continue", "OK.", "thanks"]
    return [
        claude([word.format(name) for word in words[: 2 * turn + 1]], system(turn))
        for turn in range(5)
        for name in ("continue", "yes", "no", "Tell me a joke")
    ]


def test_chats_in_stock_phrases_are_told_apart(tmp_path):
    assert audited(tmp_path, timed(stock_chats(), 1)).findings == []


def test_a_clock_in_the_system_text_breaks_every_turn(tmp_path):
    report = audited(tmp_path, timed(stock_chats(lambda turn: f"It is 9:0{turn}. {SYSTEM}"), 1))
    assert failures(report) == [(line, "system", "system") for line in range(5, 21)]


def test_a_clock_in_one_shot_requests_shows_in_the_account(tmp_path):
    def body(n):
        system = [{"type": "text", "text": f"It is 9:0{n}. {SYSTEM}", "cache_control": {"type": "ephemeral"}}]
        return claude([f"Question {n}"], system, mark=None)

    report = audited(tmp_path, timed(map(body, range(4))))
    loss = report.account.losses[Reason.SYSTEM]
    assert (report.findings, report.exit_code, loss.requests, loss.dearest.path) == ([], 0, 3, "system[0]")


def test_edited_questions_and_regenerated_answers_are_forks(tmp_path):
    edited = [*TEXTS[1][:2], "No, this instead"]
    again = [TEXTS[0][0], "Another answer.", TEXTS[1][2]]
    texts = [*TEXTS[:3], edited, [*edited, "OK.", TEXTS[2][4]], TEXTS[0], again, TEXTS[3]]
    assert audited(tmp_path, timed(map(claude, texts))).findings == []


@pytest.mark.parametrize("personal", [False, True])
def test_one_shot_requests_with_the_same_examples_are_not_a_conversation(tmp_path, personal):
    bodies = [
        claude(
            [f"Document {n // 2}", "Understood.", "2+2?", "4", f"Question {n % 3}"],
            SYSTEM + str(n) * personal,
        )
        for n in range(9)
    ]
    assert failures(audited(tmp_path, timed(bodies))) == []


@pytest.mark.parametrize("instruction", ["Write a title for this chat.", "Rate the mood of this chat."])
def test_a_side_request_over_the_same_history_is_no_break(tmp_path, instruction):
    side = claude([*TEXTS[2][:4], "Do it now."], instruction)
    report = audited(tmp_path, timed([*map(claude, TEXTS[:2]), side, *map(claude, TEXTS[2:])]))
    assert (report.findings, report.exit_code) == ([], 0)


def test_tools_that_flap_between_two_orders_break_every_turn(tmp_path):
    tools = [TOOL, TOOL | {"name": "write"}]
    bodies = [claude(texts, tools=tools[:: (-1) ** at]) for at, texts in enumerate(TEXTS)]
    assert failures(audited(tmp_path, timed(bodies))) == [(line, "tools", "tools[0]") for line in (2, 3, 4)]


def test_call_ids_made_anew_for_each_request(tmp_path):
    def body(turn):
        rounds = (
            (
                {
                    "role": "assistant",
                    "tool_calls": [{"id": key, "function": {"name": "ls", "arguments": "{}"}}],
                },
                {"role": "tool", "tool_call_id": key, "content": f"listing {n}"},
            )
            for n in range(turn)
            if (key := f"call_{turn}0000{n}")
        )
        opening = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Look around."}]
        return {"model": "gpt-5.4", "messages": [*opening, *chain(*rounds)]}

    report = audited(tmp_path, timed(map(body, range(4)), path=CHAT))
    assert failures(report) == [(line, "message", "messages[2].tool_calls[0]") for line in (3, 4)]


def test_stored_responses_are_joined_where_the_replies_were_captured(tmp_path):
    def exchange(n, instructions):
        body = {"model": "gpt-5.4", "instructions": instructions, "input": f"Question {n}"}
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": f"{n}."}]}
        answer = {"id": f"resp_{n}", "status": "completed", "output": [said]}
        earlier = {"previous_response_id": f"resp_{n - 1}"} if n else {}
        return row(n, body | earlier, RESPONSES, response=json.dumps(answer))

    report = audited(tmp_path, [exchange(n, SYSTEM + "!" * (n > 2)) for n in range(5)])
    assert failures(report) == [(4, "system", "instructions")]
    assert report.account.reported.requests == 0


def test_a_failed_request_caches_nothing(tmp_path):
    rows = [row(0, claude(TEXTS[0]), status=529), row(1, claude(TEXTS[0], SYSTEM + "!"))]
    report = audited(tmp_path, [*rows, row(2, claude(TEXTS[1], SYSTEM + "!"))])
    assert (report.findings, report.tally.requests, report.account.modelled.requests) == ([], 3, 2)


def clocked(names, turns):
    return [
        claude(chat(name, turns)[turn], f"{SYSTEM} It is 9:0{turn}.")
        for turn in range(turns)
        for name in names
    ]


def test_past_the_limit_findings_are_folded_and_no_dollar_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "MOST_OF_A_KIND", 3)
    report = audited(tmp_path, timed(clocked("ABCD", 4)))
    assert sorted(found.hits for found in report.findings) == [1, 1, 1, 9]
    total = sum(found.cost_usd for found in report.findings)
    assert total == pytest.approx(report.account.losses[Reason.SYSTEM].usd)


def test_an_outline_is_enough_when_memory_is_short(tmp_path, monkeypatch):
    whole = audited(tmp_path, timed(clocked("ABCD", 4)))
    monkeypatch.setattr(branches, "_WHOLE_BYTES", 0)
    assert failures(audited(tmp_path, timed(clocked("ABCD", 4)))) == failures(whole) != []
    monkeypatch.setattr(branches, "_OUTLINE_BYTES", 0)
    assert any("forgotten" in note for note in audited(tmp_path, timed(clocked("ABCD", 4))).notes)


def test_strangers_who_open_with_the_same_words_do_not_add_up_their_turns(tmp_path):
    rows = []
    for name in range(6):
        texts = ["Hi", "Hello.", f"I am number {name}.", "Welcome.", "Thanks."]
        rows += [row(len(rows) + at, claude(texts[:end])) for at, end in enumerate((1, 3, 5))]
    rows.append(row(len(rows), claude([*texts, "Bye.", "Wait."], system=SYSTEM + " It is Tuesday.")))
    assert [(found.line, found.turn) for found in audited(tmp_path, rows).findings] == [(19, 4)]


def test_a_stranger_with_the_same_greeting_let_nothing_expire(tmp_path):
    system = [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}]
    report = audited(
        tmp_path, [row(200 * at, claude([text], system)) for at, text in enumerate(("Hi", "Hello", "Hi"))]
    )
    assert not report.findings
    assert report.account.losses["expiry"].requests == 1


@pytest.mark.parametrize(
    ("opening", "found"),
    [
        ("Summary of the third quarter, please.", []),
        ("Summary: the build fails on Tuesdays.", []),
        ("Summary of the conversation: Ann asked things.", [("compaction", False)]),
        ("Summary of the work so far: Ann asked things.", [("compaction", False)]),
        ("<summary>Ann asked things.</summary>", [("compaction", False)]),
    ],
)
def test_a_lone_message_is_a_compaction_only_if_it_sums_up_a_conversation(tmp_path, opening, found):
    assert kinds(audited(tmp_path, timed(map(claude, [*TEXTS, [opening]])))) == found


def test_conversations_that_open_alike_are_each_counted_and_a_fork_is_not(tmp_path):
    chats = [["Hi", "Hello.", f"I am number {name}.", "Welcome.", "Thanks."] for name in range(6)]
    texts = [each[:end] for each in chats for end in (1, 3, 5)]
    report = audited(tmp_path, timed(map(claude, [*texts, [*chats[0][:4], "Wait."]])))
    assert (report.tally.sessions, report.findings) == (6, [])
