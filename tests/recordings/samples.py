"""One small conversation, as each recorder and client would leave it."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

from distil.contract.provider.model import Provider
from distil.contract.recordings import open_recording
from distil.shapes.reply import Reply, Text

URL = "https://api.example.test/v1/messages"
START = 1798872000
QUESTION = {"role": "user", "content": "Why é?"}
BODIES = [
    {"model": "claude-sonnet-4-5", "messages": [QUESTION]},
    {"model": "claude-sonnet-4-5", "messages": [QUESTION, {"role": "assistant", "content": "So."}, QUESTION]},
]
REPLY = '{"usage":{"input_tokens":5}}'


def at(second):
    return f"2027-01-02T06:40:{second:02}.000Z"


def save(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read(path):
    return list(open_recording(path).exchanges)


def bodies(path):
    return [json.loads(exchange.request.body) for exchange in read(path)]


def usages(path):
    replies = [json.loads(exchange.response or "{}") for exchange in read(path)]
    return [reply.get("usage") or reply.get("usageMetadata") for reply in replies]


def log():
    return [
        {"t": START + n, "method": "POST", "path": "/v1/messages", "headers": {}, "body": json.dumps(body)}
        for n, body in enumerate(BODIES)
    ]


def har():
    entries = [
        {
            "startedDateTime": at(n),
            "request": {
                "method": "POST",
                "url": URL,
                "headers": [{"name": "Anthropic-Beta", "value": "b"}, {"name": ":path", "value": "/"}],
                "postData": {"text": json.dumps(body)},
            },
            "response": {"status": 200, "headers": [], "content": {"text": REPLY}},
        }
        for n, body in enumerate(BODIES)
    ]
    return [{"log": {"version": "1.2", "entries": entries}}]


def cassette():
    interactions = [
        {
            "request": {"method": "POST", "uri": URL, "headers": {"Host": ["h"]}, "body": json.dumps(body)},
            "response": {"status": {"code": 200}, "headers": {}, "body": {"string": REPLY}},
        }
        for body in BODIES
    ]
    return [{"interactions": interactions, "version": 1}]


def claude_user(uuid, parent, content, second=0):
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": uuid, "parentUuid": parent, "timestamp": at(second), "message": message}


def claude_reply(uuid, parent, key, block, usage=None, **fields):
    message = {"id": key, "model": "claude-sonnet-4-5", "content": [block], "usage": usage}
    return {**claude_user(uuid, parent, None), "type": "assistant", "message": message, **fields}


def claude_call(key):
    return {"type": "tool_use", "id": key, "name": "Bash", "input": {}}


def claude_result(key):
    return {"type": "tool_result", "tool_use_id": key, "content": key}


def claude_conversation():
    return [
        {"type": "summary", "summary": "s", "leafUuid": "x"},
        claude_user("u1", None, "Go"),
        claude_reply("a1", "u1", "m1", claude_call("one"), requestRef="r1"),
        claude_reply("a2", "a1", "m1", claude_call("two"), {"input_tokens": 5}, requestRef="r1"),
        claude_user("u2", "a2", [claude_result("two")], 3),
        claude_user("u3", "a1", [claude_result("one")], 4),
        claude_reply("a3", "u3", "m2", {"type": "text", "text": "Done"}, requestRef="r2"),
    ]


def claude_request(key, tail, marked, base=None, keep=0):
    markers = [{"path": path, "value": {"type": "ephemeral"}} for path in (["system", 0], marked)]
    params = {"model": "claude-sonnet-4-5", "betas": ["a", "b"]}
    row = {"type": "api-request", "id": key, "timestamp": at(9), "shapeHash": "s", "params": params}
    return {**row, "base": base, "keep": keep, "tail": tail, "cacheControl": markers}


def claude_code():
    rows = claude_conversation()
    shape = {"system": [{"type": "text", "text": "Be brief"}], "tools": [{"name": "Bash"}]}
    return [
        *rows[:2],
        {"type": "api-request-shape", "shapeHash": "s", "shape": shape},
        {"type": "api-request-blob", "hash": "h1", "message": {"role": "user", "content": "Note. Go"}},
        claude_request("r1", ["h1"], ["messages", 0, "content", 0]),
        *rows[2:6],
        claude_request("r2", ["h2", "h3"], ["messages", 2, "content", 1], "r1", 1),
        rows[6],
    ]


def codex_row(kind, second=0, /, **payload):
    return {"timestamp": at(second), "type": kind, "payload": payload}


def codex_said(role, text, second=0):
    return codex_row("response_item", second, type="message", role=role, content=text)


def codex():
    return [
        codex_row("session_meta", id="thread", base_instructions={"text": "Be brief"}),
        codex_row("turn_context", model="gpt-5.5"),
        codex_said("user", "Go", 1),
        codex_row("response_item", 2, type="reasoning", encrypted_content="e"),
        codex_row("response_item", 2, type="function_call", call_id="c", name="sh", arguments="{}"),
        codex_row("token_usage_record", usage={"input_tokens": 9, "cached_input_tokens": 4}),
        codex_row("response_item", 3, type="function_call_output", call_id="c", output="ok"),
        codex_said("assistant", "Done", 4),
    ]


def codex_with_usage_first():
    """As release 0.46 writes it. The second reply has two calls."""

    def count(size, total):
        info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": size}}
        return codex_row("event_msg", type="token_count", info=info)

    def used(call):
        return [
            codex_row("response_item", type="function_call", call_id=call, name="sh", arguments="{}"),
            codex_row("response_item", type="function_call_output", call_id=call, output="ok"),
        ]

    meta, context, question, *_, answer = codex()
    first = [context, count(10, 10), *used("a")]
    second = [context, count(10, 10), count(20, 30), *used("b"), *used("c")]
    return [meta, question, *first, *second, context, count(20, 30), count(30, 60), answer]


def gemini_row(key, kind, content, **fields):
    model = {"model": "gemini-3-pro"} if kind == "gemini" else {}
    return {"id": key, "timestamp": at(1), "type": kind, "content": content, **model, **fields}


def gemini_cli():
    result = [{"functionResponse": {"id": "ls__1", "name": "ls", "response": {"output": "a"}}}]
    calls = [{"id": "ls__1", "name": "ls", "args": {}, "result": result}]
    return [
        {"sessionId": "s", "projectHash": "p"},
        gemini_row("u1", "user", [{"text": "Go"}]),
        gemini_row("g1", "gemini", ""),
        gemini_row("g1", "gemini", "", toolCalls=calls, tokens={"input": 9, "cached": 4}),
        gemini_row("u2", "user", result),
        gemini_row("g2", "gemini", "Done"),
    ]


def opencode_message(number, role, parts, model=("anthropic", "claude-sonnet-4-5"), session="s", **fields):
    time = (START + number) * 1000
    data = {"role": role, "time": {"created": time}, "providerID": model[0], "modelID": model[1], **fields}
    row = {"table": "message", "id": f"m{number}", "session_id": session, "time_created": time, "data": data}
    parts = [{"type": "step-start"}, *parts] if role == "assistant" else parts
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    shared = {**row, "table": "part", "message_id": row["id"]}
    return [row, *({**shared, "id": f"p{number}{n}", "data": part} for n, part in enumerate(parts))]


def opencode(model=("anthropic", "claude-sonnet-4-5"), **time):
    state = {"status": "completed", "input": {}, "output": "ok", "time": time}
    call = {"type": "tool", "tool": "sh", "callID": "c", "state": state}
    tokens = {"input": 5, "output": 1, "cache": {"read": 4, "write": 0}}
    return [
        *opencode_message(1, "user", ["Go"]),
        *opencode_message(2, "assistant", [call], model, tokens=tokens),
        *opencode_message(3, "assistant", ["Done"], model, tokens={"input": 0, "output": 0}),
    ]


def save_database(path, rows):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA synchronous=OFF; PRAGMA page_size=512; PRAGMA journal_mode=WAL")
        for table in ("message", "part"):
            database.execute(f"CREATE TABLE {table} (id, message_id, session_id, time_created, data)")
            database.executemany(
                f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)",
                [
                    (
                        row["id"],
                        row.get("message_id"),
                        row["session_id"],
                        row["time_created"],
                        json.dumps(row["data"]),
                    )
                    for row in rows
                    if row["table"] == table
                ],
            )
    return path


SAMPLES = {
    "exchange log": log,
    "request bodies": lambda: json.loads(json.dumps(BODIES)),
    "HAR": har,
    "VCR cassette": cassette,
    "Claude Code transcript": claude_code,
    "Codex transcript": codex,
    "Gemini CLI transcript": gemini_cli,
    "OpenCode transcript": opencode,
}


def refusals(path):
    provider = Provider()
    keyed = {"x-api-key": "dummy", "anthropic-version": "2023-06-01"}
    requests = [replace(each.request, headers={**keyed, **each.request.headers}) for each in read(path)]
    assert requests
    answers = [provider.serve(request, 0, Reply((Text("Done"),), "1")).response for request in requests]
    return [b"".join(answer.chunks) for answer in answers if answer.status != 200]
