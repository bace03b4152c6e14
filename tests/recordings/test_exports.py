"""What tracers, gateways and clouds export, each written as its own specification has it."""

import gzip
import json
import random

import pytest
import yaml

from distil.contract.audit.run import audit
from distil.contract.recordings import NotARecording, find_recordings, open_recording
from distil.shapes.replies import assemble, content_type_of, usage_of
from distil.support.errors import InputError
from distil.wire.routes import api_of
from tests.recordings.samples import START, URL, at, bodies, read, refusals, save

MODEL = "claude-sonnet-4-5"
RULES = " ".join(f"Ferry {n} leaves pier {n % 7} at dawn." for n in range(300))
MARKER = {"type": "ephemeral"}
USAGE = [(3000, 0), (20, 3000), (3050, 0)]
"""Written and read, with 3 tokens of neither. The third request changes the system text."""


def system(n):
    return RULES if n < 2 else f"It is Tuesday. {RULES}"


def turns(n):
    return [{"role": ("user", "assistant")[at % 2], "content": f"Turn {at}"} for at in range(2 * n + 1)]


def chat(n):
    return [{"role": "system", "content": system(n)}, *turns(n)]


def body(n):
    return {
        "model": MODEL,
        "max_tokens": 9,
        "cache_control": MARKER,
        "system": system(n),
        "messages": turns(n),
    }


def counts(n):
    return {"cache_creation_input_tokens": USAGE[n][0], "cache_read_input_tokens": USAGE[n][1]}


def reply(n):
    usage = {"input_tokens": 3, "output_tokens": 2, **counts(n)}
    return {"id": f"msg_{n}", "type": "message", "role": "assistant", "content": [], "usage": usage}


def events(n):
    return [{"type": "message_start", "message": reply(n)}, {"type": "message_stop"}]


def wrapped(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(wrapped, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": wrapped(value)} for key, value in attributes.items()]


def span(n, content, **fields):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": MODEL,
        "gen_ai.response.id": f"msg_{n}",
        "gen_ai.usage.input_tokens": 3 + sum(USAGE[n]),
        "gen_ai.usage.cache_creation.input_tokens": USAGE[n][0],
        "gen_ai.usage.cache_read.input_tokens": USAGE[n][1],
    }
    started = str((START + n) * 10**9)
    one = {"traceId": "a", "spanId": str(n), "startTimeUnixNano": started, **fields}
    return {
        "resourceSpans": [{"scopeSpans": [{"spans": [{**one, "attributes": pairs(attributes | content)}]}]}]
    }


def parts(n):
    messages = [{"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in turns(n)]
    instructions = [{"type": "text", "content": system(n)}]
    return {"gen_ai.system_instructions": instructions, "gen_ai.input.messages": messages}


def log_records(n):
    records = [
        {
            "traceId": "a",
            "spanId": str(n),
            "timeUnixNano": str((START + n) * 10**9),
            "eventName": f"gen_ai.{message['role']}.message",
            "body": wrapped({"content": message["content"]}),
        }
        for message in chat(n)
    ]
    return [span(n, {}), {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}]


def numbered(n, prefix):
    return {prefix.format(at) + key: value for at, each in enumerate(chat(n)) for key, value in each.items()}


def observation(n, **fields):
    usage = {"input": 3, "output": 2, **counts(n)}
    row = {"id": f"msg_{n}", "traceId": "a", "type": "GENERATION", "startTime": at(n), "model": MODEL}
    return {**row, "input": chat(n), "usageDetails": usage, **fields}


def blob_row(n):
    usage = {"input": 3, "input_cache_creation": USAGE[n][0], "input_cache_read": USAGE[n][1]}
    row = {
        "id": f"msg_{n}",
        "trace_id": "a",
        "type": "GENERATION",
        "start_time": at(n).replace("T", " ")[:-1],
    }
    return {**row, "provided_model_name": MODEL, "input": json.dumps(chat(n)), "usage_details": usage}


def payload(n, **fields):
    response = {"id": f"msg_{n}", "usage": {"prompt_tokens": 3 + sum(USAGE[n]), **counts(n)}}
    row = {"call_type": "acompletion", "status": "success", "startTime": START + n, "model": MODEL}
    return {**row, "messages": chat(n), "response": response, "model_parameters": {}, **fields}


def invocation(n, operation="InvokeModel", **fields):
    sent = {**body(n), "anthropic_version": "bedrock-2023-05-31"}
    del sent["model"]
    row = {"schemaType": "ModelInvocationLog", "timestamp": at(n), "requestId": f"msg_{n}"}
    row |= {"operation": operation, "modelId": f"us.anthropic.{MODEL}-20250929-v1:0"}
    return {**row, "input": {"inputBodyJson": sent}, "output": {"outputBodyJson": reply(n)}, **fields}


def conversed(n):
    messages = [{"role": each["role"], "content": [{"text": each["content"]}]} for each in turns(n)]
    sent = {"system": [{"text": system(n)}, {"cachePoint": {"type": "default"}}], "messages": messages}
    cache = {"cacheWriteInputTokenCount": USAGE[n][0], "cacheReadInputTokenCount": USAGE[n][1]}
    return invocation(
        n, "ConverseStream", input={"inputBodyJson": sent, "inputTokenCount": 3, **cache}, output={}
    )


def traced(n):
    stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events(n))
    sent = {"timestamp": START + n, "method": "POST", "url": URL, "headers": {}, "body": body(n)}
    return {"request": sent, "response": {"status_code": 200, "body_raw": stream}, "logged_at": at(n)}


def langfuse_span(n):
    """As Langfuse's SDK sends an observation."""
    fields = {"type": "generation", "model.name": MODEL, "input": json.dumps({"messages": chat(n)})}
    fields |= {"output": json.dumps({"id": f"msg_{n}"}), "model.parameters": '{"max_tokens": "Infinity"}'}
    fields["usage_details"] = json.dumps(observation(n)["usageDetails"])
    attributes = pairs({f"langfuse.observation.{name}": value for name, value in fields.items()})
    one = {"traceId": "a", "spanId": str(n), "startTimeUnixNano": str((START + n) * 10**9)}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [{**one, "attributes": attributes}]}]}]}


def without_zeroes(n):
    """As Langfuse keeps OpenInference's counts."""
    cache = {"prompt_details.cache_write": USAGE[n][0], "prompt_details.cache_read": USAGE[n][1]}
    usage = {"input": 3 + sum(USAGE[n]), "output": 2, "total": 5 + sum(USAGE[n]), **cache}
    return observation(n, usageDetails={name: count for name, count in usage.items() if count})


DETAILS = "gen_ai.client.inference.operation.details"
EXPORTS = {
    "span, structured": lambda n: [span(n, parts(n))],
    "span, as JSON text": lambda n: [span(n, {key: json.dumps(value) for key, value in parts(n).items()})],
    "span event": lambda n: [span(n, {}, events=[{"name": DETAILS, "attributes": pairs(parts(n))}])],
    "log records": log_records,
    "log records, sent twice": lambda n: log_records(n) * 2,
    "numbered attributes": lambda n: [span(n, numbered(n, "gen_ai.prompt.{}."))],
    "OpenInference": lambda n: [span(n, numbered(n, "llm.input_messages.{}.message."))],
    "OpenInference, the whole request": lambda n: [span(n, {"input.value": json.dumps(body(n))})],
    "an operation of its own": lambda n: [span(n, parts(n) | {"gen_ai.operation.name": "messages"})],
    "Langfuse's spans": lambda n: [langfuse_span(n)],
    "Langfuse, no zeroes": lambda n: [without_zeroes(n)],
    "span within a span": lambda n: [
        span(n, parts(n), parentSpanId=f"p{n}"),
        span(n, parts(0), spanId=f"p{n}"),
    ],
    "bare span within a span": lambda n: [
        span(n, parts(n)),
        span(n, {}, spanId=f"c{n}", parentSpanId=str(n)),
    ],
    "Langfuse page": lambda n: [{"data": [observation(n), observation(n, type="SPAN")], "meta": {}}],
    "Langfuse trace": lambda n: [
        {"trace": {}, "observations": [observation(n, input={"messages": chat(n)})]}
    ],
    "Langfuse blob": lambda n: [blob_row(n)],
    "LiteLLM": lambda n: [payload(n), payload(n, cache_hit=True, startTime=START + 9)],
    "Bedrock": lambda n: [invocation(n)],
    "Bedrock stream": lambda n: [
        invocation(n, "InvokeModelWithResponseStream", output={"outputBodyJson": events(n)})
    ],
    "Converse": lambda n: [conversed(n)],
    "CloudWatch": lambda n: [
        {"events": [{"message": "Permissions"}, {"message": json.dumps(invocation(n))}]}
    ],
    "claude-trace": lambda n: [traced(n)],
    "repeated row": lambda n: [traced(n)] * 2,
    "exchange log": lambda n: [{"t": START + n, "path": URL, "body": body(n), "response": reply(n)}],
}


def rows_of(kind):
    return [row for n in range(3) for row in EXPORTS[kind](n)]


def replies(path):
    for each in read(path):
        api = api_of(each.request.path)
        answer = assemble(api, content_type_of(each.response), each.response)
        usage = usage_of(api, answer)
        yield answer["id"], usage.prompt, usage.written, usage.read


EXPECTED = [(f"msg_{n}", 3 + sum(USAGE[n]), *USAGE[n]) for n in range(3)]


@pytest.mark.parametrize("kind", EXPORTS)
def test_any_order_of_rows_gives_the_times_the_replies_and_the_break(file, kind):
    rows = rows_of(kind)
    for order in (rows, random.Random(1).sample(rows, len(rows)), rows[::-1]):
        assert list(replies(save(file, order))) == EXPECTED
        assert [each.t for each in read(file)] == pytest.approx([START, START + 1, START + 2], abs=1e-3)
    recording = open_recording(file)
    assert list(recording.exchanges) and not recording.damage.notes
    assert [(each.clause, each.turn) for each in audit([file]).findings if each.fails] == [("j", 3)]


@pytest.mark.parametrize("kind", EXPORTS)
def test_rows_dealt_out_among_files_give_what_one_file_gives(tmp_path, kind):
    rows = rows_of(kind)
    whole = audit([save(tmp_path / "whole.jsonl", rows)])
    for seed in range(4):
        dealt = random.Random(seed).sample(rows, len(rows))
        parts = [dealt[0::2], dealt[1::2], dealt[:1] * (seed % 2)]
        report = audit([save(tmp_path / f"{n}.jsonl", part) for n, part in enumerate(parts) if part])
        assert (report.unjudged, report.tally.requests, report.tally.sessions) == ("", 3, 1)
        assert report.account.totals == whole.account.totals
        assert [(each.clause, each.turn) for each in report.findings if each.fails] == [("j", 3)]


@pytest.mark.parametrize("kind", EXPORTS)
def test_a_damaged_row_costs_that_row_and_a_note(file, kind):
    first, *rest = (json.dumps(row) for row in rows_of(kind))
    file.write_text("\n".join([first, first[:90], '{"other": 1}', *rest]))
    assert list(replies(file)) == EXPECTED
    assert any(f"{file}:2: the line is not valid JSON" in note for note in audit([file]).notes)


@pytest.mark.parametrize(
    ("joined", "note"),
    [
        ("{0}{1}\n{2}", ":1: the line holds more than one row"),
        ("{0}\n{1:.70}{1}\n{2}", ":2: the line is not valid JSON"),
        ("cut off}}\n{0}\n{1}\n{2}", ":1: the line is not valid JSON"),
        ("{0}\n{1}\n{2}\n{2:.70}", ":4: the file is truncated"),
    ],
)
def test_every_whole_row_on_a_damaged_line_is_read(file, joined, note):
    file.write_text(joined.format(*map(json.dumps, rows_of("exchange log"))))
    recording = open_recording(file)
    assert [each.t - START for each in recording.exchanges] == [0, 1, 2]
    assert [each.startswith(f"{file}{note}") for each in recording.damage.notes] == [True]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([span(0, {})], "CAPTURE_MESSAGE_CONTENT"),
        ([span(0, {"gen_ai.input.messages": '[{"role": "us'})], "VALUE_LENGTH_LIMIT"),
        ([span(0, {"gen_ai.prompt.7.role": "user", "gen_ai.prompt.7.content": "a"})], "COUNT_LIMIT"),
        ([observation(0, type="GENERATED")], "does not know its type"),
        (log_records(0)[1:], "give the file of spans too"),
        ([payload(0, messages=[{"role": "user", "content": "redacted-by-litellm"}])], "turn_off_message"),
        (
            [observation(0), observation(1, input=None), observation(2, input=None)],
            "2 rows could not be read",
        ),
        ([invocation(0, input={"inputBodyS3Path": "s3://b/data/1_input.json.gz"})], "copy the `data` folder"),
    ],
    ids=range(8),
)
def test_a_file_that_mostly_lacks_its_prompts_is_refused_with_the_remedy(file, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(save(file, rows))


def test_a_request_too_large_for_its_provider_is_left_out_unread(file):
    huge = {"t": START + 9, "path": URL, "body": {**body(0), "system": "x" * (32 << 20)}}
    report = audit([save(file, [*rows_of("exchange log"), huge])])
    assert report.tally.requests == 3 and any("over the provider's limit" in note for note in report.notes)


def test_bedrock_keeps_a_large_body_beside_the_log(file):
    (file.parent / "data").mkdir()
    (file.parent / "data/1_input.json.gz").write_bytes(gzip.compress(json.dumps(body(0)).encode()))
    assert bodies(save(file, [invocation(0, input={"inputBodyS3Path": "s3://b/data/1_input.json.gz"})])) == [
        body(0)
    ]


CALL = {"id": "c", "name": "tide"}
TOOL_TURNS = {
    "Chat": [
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "function": {"name": "tide", "arguments": '{"a":1}'}}],
        },
        {"role": "tool", "tool_call_id": "c", "content": "High"},
    ],
    "Messages": [
        {"role": "assistant", "content": [{"type": "tool_use", **CALL, "input": {"a": 1}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "High"}]},
    ],
    "Responses": [
        {"type": "function_call", "call_id": "c", "name": "tide", "arguments": '{"a":1}'},
        {"type": "function_call_output", "call_id": "c", "output": "High"},
    ],
    "OpenTelemetry": [
        {"role": "assistant", "parts": [{"type": "tool_call", **CALL, "arguments": {"a": 1}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "High"}]},
    ],
    "OpenInference": [
        {
            "role": "assistant",
            "contents": [
                {
                    "message_content": {"type": "tool_use"},
                    "tool_call": {"id": "c", "function": {"name": "tide", "arguments": '{"a":1}'}},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "c", "content": "High"},
    ],
    "LangChain": [
        {"type": "ai", "content": "", "tool_calls": [{**CALL, "args": {"a": 1}}]},
        {"type": "tool", "tool_call_id": "c", "content": "High"},
    ],
}


@pytest.mark.parametrize("model", [MODEL, "gpt-4o"])
def test_every_spelling_of_a_tool_call_gives_one_request_that_the_provider_accepts(file, model):
    tool = {"role": "tool", "content": {"type": "function", "function": {"name": "tide"}}}
    rows = [
        observation(0, id=k, model=model, input=[*turns(0), *each, tool]) for k, each in TOOL_TURNS.items()
    ]
    first, *others = bodies(save(file, rows))
    assert others == [first] * 5 and (len(first["tools"]), len(first["messages"])) == (1, 3)
    assert "High" in json.dumps(first["messages"][2]) and not refusals(file)


@pytest.mark.parametrize(
    ("usage", "marked"),
    [
        ({"input": 3, "input_cache_read": 3000}, (True, True)),
        ({"input": 60, "input_cache_read": 3000}, (True, False)),
        ({"input": 3000, "input_cache_read": 0}, (False, False)),
    ],
)
def test_markers_are_assumed_only_as_far_as_the_usage_shows_caching(file, usage, marked):
    (sent,) = bodies(save(file, [observation(1, usageDetails=usage)]))
    assert tuple("cache_control" in json.dumps(sent[part]) for part in ("system", "messages")) == marked


def test_the_settings_of_gemini_and_of_responses_reach_the_rebuilt_request(file):
    config = {"system_instruction": {"parts": [{"text": "Be brief."}]}}
    gemini = observation(0, model="gemini-2.5-flash", input={"contents": "Hello", "config": config})
    gpt = observation(1, model="gpt-5", modelParameters={"reasoning": '{"effort": "low"}'})
    first, second = bodies(save(file, [gemini, gpt]))
    assert (first["messages"][0], second["reasoning_effort"]) == (
        {"role": "system", "content": "Be brief."},
        "low",
    )


def test_tools_that_are_logged_as_the_last_message_are_tools(file):
    rows = log_records(0)
    records = rows[1]["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
    records.append(records[-1] | {"body": wrapped({"content": {"tools": [{"name": "tide"}]}})})
    (sent,) = bodies(save(file, rows))
    assert (sent["tools"][0]["name"], len(sent["messages"])) == ("tide", 1)


def test_bedrock_logs_the_responses_api_too(file):
    sent = {"inputBodyJson": {"model": "openai.gpt-6-sol", "input": "Hello"}, "inputTokenCount": 3}
    row = invocation(0, "Responses", modelId="openai.gpt-6-sol", output={})
    row["input"] = sent | {"cacheReadInputTokenCount": 2000, "cacheWriteInputTokenCount": 20}
    assert list(replies(save(file, [row]))) == [("msg_0", 2023, 20, 2000)]


def test_a_malformed_reply_is_not_replaced_by_bedrocks_count_of_uncached_input(file):
    row = invocation(0, output={"outputBodyJson": reply(0) | {"usage": {"input_tokens": "3"}}})
    row["input"]["inputTokenCount"] = 3
    report = audit([save(file, [row])])
    assert report.account.reported.requests == 0 and any("malformed" in note for note in report.notes)


def test_a_model_that_bills_no_writes_has_none(file):
    usage = {"prompt_tokens": 3000, "prompt_tokens_details": {"cached_tokens": 2048}}
    spent = audit([save(file, [payload(0, model="gpt-4o", response={"usage": usage})])]).account.reported
    assert (spent.prompt, spent.read, spent.written) == (3000, 2048, 0)


def test_a_batch_is_joined_to_its_output_by_custom_id(tmp_path):
    sent = {"method": "POST", "url": "/v1/chat/completions"}
    asked = [
        {"custom_id": f"r{n + 9}", **sent, "body": {"model": "gpt-4o", "messages": turns(n)}} for n in (1, 0)
    ]
    answered = [{"custom_id": f"r{n}", "response": {"status_code": 200, "body": {"id": n}}} for n in (9, 10)]
    requests, output = save(tmp_path / "in.jsonl", asked), save(tmp_path / "out.jsonl", answered)
    assert [(each.line, each.response) for each in read(requests)] == [(2, b'{"id":9}'), (1, b'{"id":10}')]
    assert find_recordings([output, requests]) == find_recordings([tmp_path]) == [requests]
    with pytest.raises(NotARecording, match="name the input file"):
        read(output)
    save(tmp_path / "another.jsonl", asked)
    assert [each.response for each in read(requests)] == [None, None]


def test_langchains_cassette(file):
    requests = [{"body": json.dumps(body(n)).encode(), "method": "POST", "uri": URL} for n in range(3)]
    responses = [
        {"body": {"string": json.dumps(reply(n)).encode()}, "status": {"code": 200}} for n in range(3)
    ]
    file.write_bytes(gzip.compress(yaml.safe_dump({"requests": requests, "responses": responses}).encode()))
    assert list(replies(file)) == EXPECTED


ELSEWHERE = {"request": {"method": "POST", "url": "https://example.test/v2/chat?key=secret"}}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"2417:4:type;4:http;7:version;2:21#", "a mitmproxy dump.*hardump"),
        (b"PAR1\x15\x04", "a Parquet file.*JSON Lines"),
        (b"id,traceId,input\n1,2,3\n", "a CSV export"),
        (b'{"data": [{"traceID": "a", "spans": []}]}', "a Jaeger export.*OTLP JSON"),
        (json.dumps({"log": {"entries": [ELSEWHERE]}}).encode(), "posts to '/v2/chat', a route"),
        (json.dumps({"interactions": [ELSEWHERE]}).encode(), "posts to '/v2/chat', a route"),
    ],
    ids=range(6),
)
def test_what_is_not_read_is_named(file, content, said):
    file.write_bytes(content)
    with pytest.raises(InputError, match=said):
        read(file)
