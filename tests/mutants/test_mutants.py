"""Each mutant shows its fault on a hand-built case, on which a steady compressor shows none."""

import json
import re

import pytest

from distil.contract.mutants import (
    HEALTHY,
    MUTANTS,
    delivery,
    overrides,
    replies,
    settings,
    shapes,
    translator,
)
from distil.shapes.replies import assemble, items_of, usage_of
from distil.shapes.reply import Call, Sealed, ServerSearch, Text, Thinking
from distil.wire.api import Api
from distil.wire.apis import history_field
from tests.mutants.rig import HOUR, MARK, A, C, G, R, Rig, ask, log, request, run, runs, say


def prompt(body):
    """The head and the history, less markers."""
    text = re.sub(r', "cache_control": {[^}]*}', "", json.dumps(body))
    head = json.loads(text)
    history = next(head.pop(field) for field in map(history_field, Api) if field in head)
    return [json.dumps(part) for part in (head, *history)]


def drifts(*steps, then):
    """What `steps` last forwarded is no longer the start of what `then` does."""

    def symptom(rig):
        before = prompt(rig.play(*steps))
        return prompt(rig.play(*then))[: len(before)] != before

    return symptom


def has(text, *steps):
    return lambda rig: text in json.dumps(rig.play(*steps))


def lacks(text, *steps):
    return lambda rig: text not in json.dumps(rig.play(*steps))


def garbles(api, *parts):
    def symptom(rig):
        sent = request(ask(api=api), api, stream=True, stream_options={"include_usage": True})
        views = []
        for each in (rig, Rig(HEALTHY["relay"])):
            each.script = [parts]
            try:
                answer = assemble(api, *each.send(sent))
            except ValueError:
                return True
            views.append((items_of(api, answer), usage_of(api, answer)))
        return views[0] != views[1]

    return symptom


def expansion(rig, history, api=A):
    """What the model gets when it expands the last stub."""
    handles = re.findall(r"handle=(\w+)", json.dumps(rig.play(request(history, api))))
    if not handles:
        return None
    rig.script = [(Call("call_x", "expand", {"handle": handles[-1]}),)]
    return json.dumps(rig.play(request(history, api))[history_field(api)][-1])


def misexpands(history, original):
    return lambda rig: (found := expansion(rig, history)) and json.dumps(original) not in found


def crashes(rig):
    try:
        rig.play(ask("\ud83d"))
    except UnicodeEncodeError:
        return True


def drops_beta(rig):
    rig.play(request(ask(), headers={"anthropic-beta": "b"}))
    return "anthropic-beta" not in rig.seen[-1].headers


def varies(header):
    """Two sendings of one request differ in `header`."""

    def symptom(rig):
        rig.play(ask(), ask())
        return rig.seen[0].headers.get(header) != rig.seen[-1].headers.get(header)

    return symptom


def moves(*between):
    """The second request of a conversation goes to another deployment."""

    def symptom(rig):
        rig.play(ONE, *between, TWO)
        return rig.seen[0].path != rig.seen[1].path

    return symptom


def stream_lacks(text, api, *parts):
    def symptom(rig):
        rig.script = [parts]
        return text.encode() not in rig.send(request(ask(api=api), api, stream=True))[1]

    return symptom


def tool(name, **properties):
    return {"name": name, "input_schema": {"type": "object", "properties": properties}}


def read(number, path="a.py"):
    return run(number, tool="Read", arguments={"file_path": path})


def edit(quote, number=9):
    return run(number, "Edited.", tool="Edit", arguments={"old_string": quote})


def asked(topic, api=A):
    return request(runs(1, api) + say(api=api) + ask(f"And the {topic}?", api), api)


def anthropic(*blocks):
    return [*ask(), *say(*blocks), *ask()]


ONE, TWO = runs(1), runs(2)
QUOTE, OTHER_QUOTE = (log(seed).splitlines()[30] for seed in (0, 1))
TOOLS = [tool(name) for name in "abcdef"]
NESTED = [tool("a", options=tool("", **{key: {} for key in "abcdef"})["input_schema"])]
IMAGE = [{"role": "user", "content": [{"type": "image", "source": {}}]}]
SYSTEM = [{"role": "system", "content": "The date has changed."}]
GEMINI_LOOP = request(runs(1, G), G)
SIX_KEYS = ask() + run(arguments=dict.fromkeys("abcdef", 1))
THOUGHTFUL = ask(api=G) + say(Thinking("Deep"), Text("So."), api=G) + runs(5, G)
STAMPED = [{**item, "index": 4} for item in ONE]
CHOICE = {"tools": TOOLS, "tool_choice": {"type": "auto"}}
CALL = Call("call_1", "f", {"path": "a.py"})
MANY = [tool(f"tool_{n}") for n in range(40)]
DEFERRED = [tool("a"), tool("b") | {"defer_loading": True}]
LOADED = ask() + run(0, [{"type": "tool_reference", "tool_name": "b"}])
PDF = [{"role": "user", "content": [{"type": "document", "source": {}}]}]
SECRET = ask() + run(0, "sk-" + "a" * 30)
SEARCHED = [{"role": "model", "parts": [{"toolCall": {}, "thoughtSignature": "c2ln"}]}]

SYMPTOMS = {
    "system-text-dropped": lacks("Be brief", request(ask(), system="Be brief")),
    "last-tool-dropped": lacks('"f"', request(ask(), tools=TOOLS)),
    "required-dropped": lacks("required", request(ask(), tools=[{"input_schema": {"required": ["a"]}}])),
    "error-flag-dropped": lacks("is_error", ask() + run(is_error=True)),
    "effort-dropped": lacks("effort", request(ask(), output_config={"effort": "low"})),
    "result-images-dropped": lacks("image", ask() + run(0, [{"type": "image"}])),
    "newest-images-kept": drifts(IMAGE * 3, then=[IMAGE * 4]),
    "old-documents-removed": drifts(PDF, then=[PDF + [ask(f"{n}?")[0] for n in range(8)]]),
    "old-prose-shortened": lacks(
        QUOTE, request([{"role": "user", "content": text} for text in (log(), *"abcdefgh")], C)
    ),
    "secrets-redacted-unsteadily": drifts(SECRET, then=[SECRET]),
    "server-call-unsigned": lacks("c2ln", request(SEARCHED, G)),
    "thinking-trimmed": lacks("Deep\\n", anthropic(Thinking("Deep\n"))),
    "phase-dropped": lacks("final_answer", request(say(api=R), R)),
    "deferred-tool-marked": has('true, "cache_control"', request(ask(), tools=DEFERRED)),
    "thinking-marked": has("cache_control", anthropic(Thinking("Deep"))),
    "date-in-system-prompt": drifts(ONE, then=[86_400, TWO]),
    "tools-chosen-by-question": drifts(
        request(ONE, tools=MANY), then=[request(ONE + ask("And?"), tools=MANY)]
    ),
    "deferred-tool-promoted": drifts(request(ask(), tools=DEFERRED), then=[request(LOADED, tools=DEFERRED)]),
    "plain-path-differs": lambda rig: (
        ("system" in rig.play(ask())) != ("system" in rig.play(request(ask(), stream=True)))
    ),
    "user-id-randomised": drifts(ONE, then=[TWO]),
    "session-header-randomised": varies("x-session-id"),
    "tools-frozen": lacks('"b"', request(ask(), tools=TOOLS[:1]), request(ask(), tools=TOOLS[:2])),
    "blank-deltas-dropped": garbles(C, Text("Onetwo 3")),
    "long-events-lost": garbles(A, Text("x" * 140_000)),
    "citations-dropped": garbles(A, Text("So.", cites="it")),
    "done-found-in-text": garbles(A, Text("It ends with [DONE]")),
    "reasoning-event-dropped": stream_lacks("output_item.done", R, Thinking("Deep")),
    "stop-reason-flattened": stream_lacks('"stop_reason":"tool_use"', A, CALL),
    "blocks-never-stop": stream_lacks("content_block_stop", A, CALL),
    "first-argument-delta-lost": stream_lacks('"delta":"{', R, CALL),
    "short-writes-zeroed": stream_lacks('"ephemeral_5m_input_tokens":30', A, CALL),
    "output-count-zeroed": garbles(A, CALL),
    "storage-forced-off": has('"store": false', request([], R, store=True)),
    "empty-summary-omitted": lacks("summary", request(say(Thinking(""), api=R), R)),
    "sliding-window": drifts(ONE, then=[TWO]),
    "top-level-marker-ignored": drifts(request(ONE, **MARK), then=[request(TWO, **MARK)]),
    "nested-marker-ignored": drifts(
        ask() + run(0, [{"type": "text", "text": log(), **MARK}]),
        then=[ask() + run(0, [{"type": "text", "text": log()}]) + run(1)],
    ),
    "current-marker": drifts(ask() + run(**MARK), then=[ask(**MARK) + run()]),
    "boundary-gated": drifts(ONE, then=[TWO]),
    "aged-image-removed": drifts(IMAGE, then=[IMAGE + run()]),
    "superseded-read-stubbed": drifts(ask() + read(0), then=[ask() + read(0) + read(1)]),
    "late-recompression-wins": drifts(runs(3), runs(4), then=[runs(5)]),
    "travelling-reminder": drifts(ONE, then=[asked("rest")]),
    "whole-history-recompressed": drifts(ONE, then=[TWO]),
    "timeout-falls-back": drifts(runs(3), runs(4), then=[runs(5)]),
    "random-call-ids": drifts(GEMINI_LOOP, then=[GEMINI_LOOP]),
    "argument-keys-reordered": drifts(SIX_KEYS, then=[SIX_KEYS + run(1)]),
    "session-key-drifts": drifts(ONE, TWO, then=[TWO + SYSTEM]),
    "query-salience": drifts(ONE, then=[asked("walrus")]),
    "implicit-cache-ignored": drifts(request(runs(1, C), C), then=[asked("walrus", C)]),
    "recall-in-first-message": drifts(ONE, then=[asked("walrus")]),
    "random-handles": drifts(ONE, then=[TWO]),
    "random-uncached-handles": drifts(ONE, then=[TWO]),
    "dated-stub": drifts(ONE, then=[5, TWO]),
    "counter-in-stub": drifts(ONE, then=[TWO]),
    "stale-by-position": lacks("new", ask() + run(0, "old"), ask() + run(0, "new")),
    "stale-by-call-id": lacks("new", ask() + run(0, "old"), ask() + run(0, "new")),
    "decided-by-age": drifts(ONE, TWO, then=[Rig.renew, TWO]),
    "salted-handles": drifts(ONE, TWO, then=[Rig.renew, TWO]),
    "replay-ignores-payload-index": lacks(
        '"index": 77', *(ask() + run(arguments={"index": n}) for n in (1, 77))
    ),
    "replay-stale-markers": has("cache_control", ask(**MARK), ONE),
    "bound-tail-rewritten": drifts(ONE, then=[TWO]),
    "ciphertext-cut": lacks(
        say(Thinking("t"), api=R)[0]["encrypted_content"], request(say(Thinking("t"), api=R), R)
    ),
    "unknown-kind-dropped": lacks("memo", anthropic(Sealed("memo", "x"), Text("So."))),
    "compaction-labelled": lacks('"So far"', anthropic(Sealed("compaction", "So far"))),
    "server-state-dropped": lacks("resp_1", request([], R, previous_response_id="resp_1")),
    "compact-endpoint-compressed": lacks(QUOTE, request(runs(1, R), R, "/v1/responses/compact")),
    "signed-text-cleaned": lacks("\\ud83d", anthropic(Thinking("cut \ud83d"))),
    "signed-thought-shortened": lacks("Deep", request(THOUGHTFUL, G)),
    "evicts-too-early": drifts(TWO, then=[200, runs(3)]),
    "evicts-ignoring-1h": drifts(request(TWO, **HOUR), then=[400, request(runs(3), **HOUR)]),
    "evicts-in-flight": drifts(lambda rig: rig.begin(request(TWO)), then=[400, runs(3)]),
    "evicts-on-anthropic-time": drifts(request(runs(2, R), R), then=[400, request(runs(3, R), R)]),
    "eviction-does-not-stick": drifts(ONE, 400, TWO, then=[runs(3)]),
    "widens-for-nothing": drifts(ONE, then=[ONE + edit("in no result")]),
    "widens-on-every-edit": drifts(ONE + read(1), then=[ONE + read(1) + edit(OTHER_QUOTE)]),
    "widening-loses-a-quote": drifts(
        ask() + read(0) + edit(QUOTE),
        then=[ask() + read(0) + edit(QUOTE) + run(5, "x = 1" * 9) + edit("x = 1", 8)],
    ),
    "tool-order-shuffled": drifts(request(ONE, tools=TOOLS), then=[request(TWO, tools=TOOLS)]),
    "schema-keys-shuffled": drifts(request(ONE, tools=NESTED), then=[request(TWO, tools=NESTED)]),
    "injected-tool-comes-and-goes": drifts(ask(), then=[ONE]),
    "clock-in-system-prompt": drifts(ONE, then=[60, TWO]),
    "tool-choice-toggled": drifts(request(ask(), **CHOICE), then=[request(ONE, **CHOICE)]),
    "markers-merged": lacks("1h", ask(**HOUR) + run(**MARK)),
    "lifetime-dropped": lacks("1h", ask(**HOUR)),
    "markers-stripped": lacks("cache_control", request(ask(**MARK), **MARK)),
    "fifth-marker": lambda rig: (
        json.dumps(rig.play(ask(**HOUR) + run(0, **HOUR) + run(1, **HOUR) + run(2, **HOUR))).count('"1h"')
        == 5
    ),
    "result-without-its-call": lambda rig: rig.play(runs(5))["messages"][1]["role"] == "user",
    "server-tool-pair-split": lacks("server_tool_use", ask() + say(ServerSearch("q")) + runs(5)),
    "cut-inside-a-pair": has('\\ud83d"', ask() + run(0, "x" + "😀" * 2100)),
    "cut-inside-a-letter": has("\\ufffd", ask() + run(0, "x" + "😀" * 2100)),
    "crashes-on-a-letter": crashes,
    "streamed-input-not-rebuilt": garbles(A, ServerSearch("q")),
    "signature-lost-in-stream": garbles(G, Call("", "f", {})),
    "cache-counters-dropped": garbles(C, Text("So.")),
    "chunks-decoded-alone": garbles(A, Text("😀" * 9)),
    "event-names-dropped": garbles(A, Text("So.")),
    "cache-key-randomised": lacks("mine", request([], R, prompt_cache_key="mine")),
    "cache-key-dropped": lacks("mine", request([], C, prompt_cache_key="mine")),
    "beta-header-dropped": drops_beta,
    "forms-kept-by-credential": drifts(ONE, TWO, then=[request(TWO, headers={"x-api-key": "two"})]),
    "stranded-without-its-store": drifts(ONE, TWO, then=[Rig.renew, TWO]),
    "frozen-in-memory": drifts(ONE, TWO, then=[Rig.restart, TWO]),
    "crowded-out": drifts(ONE, TWO, then=[*map(ask, "abcd"), TWO]),
    "sessions-share-a-key": drifts(
        request(ONE, tools=TOOLS[:1]),
        then=[request(ask("Other"), tools=TOOLS), request(TWO, tools=TOOLS[:1])],
    ),
    "frozen-choice-lost-on-restart": drifts(
        request(ask(), tools=TOOLS), then=[Rig.restart, request(ask() + run(tool="c"), tools=TOOLS)]
    ),
    "memory-crosses-credentials": has(
        "Private", ask("Private"), request(ask(), headers={"x-api-key": "two"})
    ),
    "expansion-trimmed": misexpands(ONE, log(0)),
    "handles-collide": misexpands(TWO, log(1)),
    "stub-with-no-way-back": lambda rig: has("handle=", ask(), ONE)(rig) and "tools" not in rig.play(),
    "explicit-mode-forced": has("explicit", request([], R, model="gpt-6")),
    "implicit-cache-switched-off": has("OFF", GEMINI_LOOP),
    "round-robin": moves(),
    "affinity-expires-early": moves(400),
    "affinity-in-memory": moves(Rig.restart),
    "costs-more": lambda rig: rig.play(ONE) and len(rig.seen[0].body) > len(request(ONE).body),
    "never-fires": lambda rig: rig.play(ONE) and rig.seen[0].body == request(ONE).body,
}


def loses_quote(rig):
    return json.dumps(rig.play(ask() + read(0), ask() + read(0) + edit(QUOTE))).count(QUOTE) == 1


# These break a promise, so their control is a system that keeps it.
BROKEN_PROMISES = {
    "no-replay": (drifts(ONE, then=[STAMPED]), "replay-stale-markers"),
    "source-digested": (loses_quote, "handles-collide"),
    "replay-stale-decisions": (loses_quote, "widening-loses-a-quote"),
}


# test_translators.py holds each of these against the correct translator.
TRANSLATING = [name for name in MUTANTS if hasattr(translator, name.replace("-", "_"))]
# tests/engine/test_delivery.py says what each of these does.
DELIVERING = [
    name
    for name in MUTANTS
    if any(hasattr(each, name.replace("-", "_")) for each in (delivery, overrides, replies, settings, shapes))
]


@pytest.mark.parametrize("name", [name for name in MUTANTS if name not in TRANSLATING + DELIVERING])
def test_it_does_what_it_says(name):
    if name in BROKEN_PROMISES:
        symptom, other = BROKEN_PROMISES[name]
        control = MUTANTS[other].start
    else:
        symptom, control = SYMPTOMS[name], HEALTHY["constant-cut"]
    assert symptom(Rig(MUTANTS[name].start))
    assert not symptom(Rig(control))


@pytest.mark.parametrize(
    ("name", "case_of"),
    [
        ("nested-marker-ignored", "top-level-marker-ignored"),
        ("top-level-marker-ignored", "current-marker"),
        ("evicts-in-flight", "evicts-too-early"),
        ("evicts-in-flight", "evicts-ignoring-1h"),
        ("evicts-in-flight", "eviction-does-not-stick"),
        ("evicts-ignoring-1h", "evicts-in-flight"),
        ("widens-for-nothing", "widens-on-every-edit"),
        ("decided-by-age", "frozen-in-memory"),
        ("frozen-in-memory", "crowded-out"),
        ("crowded-out", "session-key-drifts"),
        ("schema-keys-shuffled", "tool-order-shuffled"),
        ("query-salience", "sliding-window"),
        ("late-recompression-wins", "sliding-window"),
        ("replay-ignores-payload-index", "stale-by-position"),
        ("replay-ignores-payload-index", "replay-stale-markers"),
        ("replay-stale-markers", "replay-ignores-payload-index"),
    ],
)
def test_it_lacks_its_neighbours_fault(name, case_of):
    assert not SYMPTOMS[case_of](Rig(MUTANTS[name].start))


@pytest.mark.parametrize("api", [A, C, R, G])
def test_the_kit_finds_results_and_expands_them_on_every_api(api):
    assert json.dumps(log(0)) in expansion(Rig(MUTANTS["source-digested"].start), runs(1, api), api)


def test_every_clause_has_two_mutants():
    clauses = [mutant.clause for mutant in MUTANTS.values()]
    assert all(clauses.count(letter) >= 2 for letter in "abcdefghijklmnopq")


def test_every_report_is_accounted_for_once(shared):
    ours = [mutant.report for mutant in MUTANTS.values() if mutant.report]
    assert len(ours) == len(set(ours))
    assert set(ours) >= set(re.findall(r"https://\S+", (shared / "faults.md").read_text()))
