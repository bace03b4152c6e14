"""Our requests against the official SDKs: the bytes that they send, and the fields that their types know."""

import json
import types
from base64 import b64decode
from collections import abc
from functools import cache
from itertools import groupby
from typing import Literal, Union, get_args, get_origin

import anthropic
import httpx2
import openai
import pytest
from anthropic.types.beta.message_create_params import MessageCreateParams
from google import genai
from msgspec import structs
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses.response_compact_params import ResponseCompactParams
from openai.types.responses.response_create_params import ResponseCreateParams
from pydantic.alias_generators import to_camel
from typing_extensions import get_type_hints, is_typeddict

from distil.contract.engine.session.runner import CORPUS
from distil.contract.prompt.reader import PromptReader
from distil.shapes.client import prose
from distil.shapes.client.agent import Agent
from distil.shapes.client.conversation import Conversation
from distil.shapes.client.session import play
from distil.shapes.client.toolkits import Toolkit
from distil.shapes.models import MODELS
from distil.shapes.moves import Send
from distil.shapes.replies import render, respond
from distil.shapes.reply import Call, Reply, Text, Thinking
from distil.shapes.request import Result, Setup, Tool
from distil.shapes.script import Act, Lifetime, Placement, Profile, Script, ThinkingMode
from distil.strategies.covering import covering
from distil.wire.api import USUAL_APIS, Api
from distil.wire.http import Request
from distil.wire.usage import Usage

BASE, KEY, SYSTEM, QUESTION = "http://127.0.0.1:9", "sk-dummy", "Be brief.", "What does this chart show? 😀"
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
PNG = prose.picture(0)
PNG_URL = f"data:image/png;base64,{PNG}"
CALLS = [Call(f"call_{n}", "bash", {"command": text}) for n, text in enumerate(["ls é", "false", "plot"])]
REPLY = Reply((Thinking("Let me see."), Text("Looking."), *CALLS), "1")
USAGE = Usage(9, 0, 0, 0, 1)
SDK_OWN_HEADERS = (
    "host",
    "accept",
    "connection",
    "content-length",
    "user-agent",
    "x-stainless",
    "x-goog-api-c",
)


def our_requests(api, model, thinking, streamed):
    """A question with an image, then three parallel results: plain, failing, and with an image."""
    script = Script(api, model, thinking=thinking, streamed=streamed, markers=Placement.MOVING)
    tools = (Tool("bash", "Run it.", SCHEMA),)
    setup = Setup(Profile.SDK, MODELS[model], SYSTEM, tools, thinking, Lifetime.SHORT, streamed, "s", KEY)
    conversation = Conversation(script, setup, Agent(Toolkit(), CORPUS, "stamp"))
    conversation.ask(QUESTION, PNG)
    yield conversation.request()
    conversation.hear(render(api, REPLY, model, USAGE))
    run = Call("", "bash", {})
    conversation.planned = [Result(run, "a.py"), Result(run, "no", True), Result(run, "Drawn.", image=PNG)]
    conversation.answer_calls()
    yield conversation.request()


def with_anthropic(model, streamed):
    messages = anthropic.Anthropic(api_key=KEY, base_url=BASE).messages
    marker = {"cache_control": {"type": "ephemeral"}}
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}

    def ask(*history):
        options = {
            "model": model,
            "max_tokens": 8000,
            "system": [{"type": "text", "text": SYSTEM, **marker}],
            "tools": [{"name": "bash", "description": "Run it.", "input_schema": SCHEMA}],
            "thinking": {"type": "enabled", "budget_tokens": 2000},
            "messages": history,
        }
        if not streamed:
            return messages.create(**options)
        with messages.stream(**options) as stream:
            return stream.get_final_message()

    said = ask({"role": "user", "content": [{"type": "text", "text": QUESTION}, image | marker]})
    plain, failing, drawn = ({"type": "tool_result", "tool_use_id": each.id} for each in said.content[2:])
    results = [
        plain | {"content": "a.py"},
        failing | {"content": "no", "is_error": True},
        drawn | {"content": [{"type": "text", "text": "Drawn."}, image], **marker},
    ]
    ask(
        {"role": "user", "content": [{"type": "text", "text": QUESTION}, image]},
        {"role": said.role, "content": said.content},
        {"role": "user", "content": results},
    )


def with_chat(model, streamed):
    completions = openai.OpenAI(api_key=KEY, base_url=f"{BASE}/v1").chat.completions
    marker = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    image = {"type": "image_url", "image_url": {"url": PNG_URL}}
    function = {"name": "bash", "description": "Run it.", "parameters": SCHEMA}

    def ask(*history):
        options = {
            "model": model,
            "max_completion_tokens": 8000,
            "reasoning_effort": "none",
            "tools": [{"type": "function", "function": function}],
            "messages": [
                {"role": "system", "content": [{"type": "text", "text": SYSTEM, **marker}]},
                *history,
            ],
        }
        if not streamed:
            return completions.create(**options)
        with completions.stream(**options, stream_options={"include_usage": True}) as stream:
            return stream.get_final_completion()

    said = ask({"role": "user", "content": [image, {"type": "text", "text": QUESTION, **marker}]})
    message = said.choices[0].message
    outputs = zip(message.tool_calls, ["a.py", "no", "Drawn."], strict=True)
    ask(
        {"role": "user", "content": [image, {"type": "text", "text": QUESTION}]},
        {"role": "assistant", "content": message.content, "tool_calls": message.tool_calls},
        *({"role": "tool", "tool_call_id": call.id, "content": text} for call, text in outputs),
        {"role": "user", "content": [image, {"type": "text", "text": "The tool's image.", **marker}]},
    )


def with_responses(model, streamed):
    responses = openai.OpenAI(api_key=KEY, base_url=f"{BASE}/v1").responses
    marker = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    image = {"type": "input_image", "image_url": PNG_URL, "detail": "auto"}
    tool = {
        "type": "function",
        "name": "bash",
        "description": "Run it.",
        "parameters": SCHEMA,
        "strict": False,
    }

    def ask(*history):
        options = {
            "model": model,
            "max_output_tokens": 8000,
            "instructions": SYSTEM,
            "reasoning": {"effort": "low"},
            "include": ["reasoning.encrypted_content"],
            "store": False,
            "tools": [tool],
            "input": history,
        }
        return (
            list(responses.create(**options, stream=True))[-1].response
            if streamed
            else responses.create(**options)
        )

    said = ask({"role": "user", "content": [image, {"type": "input_text", "text": QUESTION, **marker}]})
    outputs = ["a.py", "no", [image, {"type": "input_text", "text": "Drawn.", **marker}]]
    ask(
        {"role": "user", "content": [image, {"type": "input_text", "text": QUESTION}]},
        *said.output,
        *(
            {"type": "function_call_output", "call_id": call.call_id, "output": output}
            for call, output in zip(said.output[2:], outputs, strict=True)
        ),
    )


def whole_texts(parts):
    """Google's SDK leaves it to its caller to join streamed text."""
    for (is_text, thought), run in groupby(parts, lambda part: (bool(part.text), part.thought)):
        if is_text:
            yield genai.types.Part(text="".join(part.text for part in run), thought=thought)
        else:
            yield from run


def with_gemini(model, streamed):
    # The SDK's default is v1. Gemini CLI and Pydantic AI ask for v1beta, and some proxies serve no other.
    options = {"base_url": BASE, "api_version": "v1beta", "httpx_client": httpx2.Client()}
    client = genai.Client(api_key=KEY, http_options=options)
    image = {"inline_data": {"mime_type": "image/png", "data": b64decode(PNG)}}
    declaration = {"name": "bash", "description": "Run it.", "parameters_json_schema": SCHEMA}
    config = {
        "system_instruction": SYSTEM,
        "max_output_tokens": 8000,
        "tools": [{"function_declarations": [declaration]}],
        "thinking_config": {"include_thoughts": True, "thinking_level": "LOW"},
    }

    def ask(*history):
        options = {"model": model, "contents": list(history), "config": config}
        if streamed:
            chunks = client.models.generate_content_stream(**options)
            return list(whole_texts(part for chunk in chunks for part in chunk.parts))
        return client.models.generate_content(**options).parts

    question = {"role": "user", "parts": [image, {"text": QUESTION}]}
    parts = ask(question)
    calls = [part.function_call for part in parts if part.function_call]
    outputs = [
        {"response": {"output": "a.py"}},
        {"response": {"error": "no"}},
        {"response": {"output": "Drawn."}, "parts": [image]},
    ]
    results = [
        {"function_response": {"id": call.id, "name": call.name, **output}}
        for call, output in zip(calls, outputs, strict=True)
    ]
    ask(question, {"role": "model", "parts": parts}, {"role": "user", "parts": results})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("api", "model", "thinking", "converse"),
    [
        (Api.ANTHROPIC, "claude-sonnet-4-6", ThinkingMode.BUDGETED, with_anthropic),
        (Api.CHAT, "gpt-5.6-sol", ThinkingMode.ADAPTIVE, with_chat),
        (Api.RESPONSES, "gpt-5.6-sol", ThinkingMode.ADAPTIVE, with_responses),
        (Api.GEMINI, "gemini-3.8-flash", ThinkingMode.ADAPTIVE, with_gemini),
    ],
)
def test_the_sdk_sends_the_same_conversation(httpx2_mock, api, model, thinking, converse, streamed):
    response = respond(api, render(api, REPLY, model, USAGE), streamed=streamed)
    route = httpx2_mock.post(url__startswith=BASE)
    route.respond(headers=response.headers, content=b"".join(response.chunks))
    converse(model, streamed)
    reader = PromptReader()
    for call, ours in zip(route.calls, our_requests(api, model, thinking, streamed), strict=True):
        sent = call.request
        theirs = Request(sent.method, sent.url.raw_path.decode(), dict(sent.headers), sent.content)
        assert (ours.method, ours.path) == (theirs.method, theirs.path)
        assert meaningful(ours.headers) == meaningful(theirs.headers)
        assert rendered(reader.read(ours)) == rendered(reader.read(theirs))


def meaningful(headers):
    return {name: value for name, value in headers.items() if not name.startswith(SDK_OWN_HEADERS)}


def rendered(prompt):
    blocks = [(block.kind, block.role, block.text) for block in prompt.blocks]
    return blocks, prompt.markers, prompt.parameters, prompt.fields, prompt.streamed, prompt.keys


hints_of = cache(get_type_hints)


def misfits(value, kind, path="body"):
    """Where `value` has a field or a constant that `kind`, one of an SDK's parameter types, lacks."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return min((misfits(value, each, path) for each in arguments), key=distance)
    if is_typeddict(kind) and isinstance(value, dict):
        hints = hints_of(kind)
        return [
            misfit
            for name, each in value.items()
            for misfit in (
                misfits(each, hints[name], f"{path}.{name}") if name in hints else [f"{path}.{name}"]
            )
        ]
    if origin is Literal:
        return [] if value in arguments else [f"{path} = {value!r:.30}"]
    if origin in (list, abc.Iterable, abc.Sequence) or getattr(origin, "__name__", "") == "SequenceNotStr":
        if isinstance(value, list):
            return [
                misfit for each in value for misfit in misfits(each, arguments[0], f"{path}[{type_of(each)}]")
            ]
    elif not is_typeddict(kind) and isinstance(value, int | float if kind is float else origin or kind):
        return []
    return [f"{path} is no {kind}"]


def type_of(value):
    return value.get("type", "") if isinstance(value, dict) else ""


def distance(found):
    """Picks the member of a union that was meant, so that a failure names the field at fault."""
    return sum(1 if " " not in each else 100 for each in found)


def gemini_misfits(body):
    """Google's types refuse unknown fields themselves."""
    kinds = {
        "contents": genai.types.Content,
        "systemInstruction": genai.types.Content,
        "tools": genai.types.Tool,
        "generationConfig": genai.types.GenerationConfig,
        "toolConfig": genai.types.ToolConfig,
        "safetySettings": genai.types.SafetySetting,
    }
    for spelled, value in body.items():
        if (name := to_camel(spelled)) in ("cachedContent", "model"):
            continue
        for each in value if isinstance(value, list) else [value]:
            try:
                kinds[name].model_validate(each)
            except ValueError as error:
                yield str(error)


def fields_of(body):
    """A batch or a token count stands for the requests that it wraps."""
    for name, value in body.items():
        if name == "generateContentRequest":
            yield from value.items()
        elif name == "requests":
            yield from value[0]["params"].items()
        elif name == "batch":
            yield from value["input_config"]["requests"]["requests"][0]["request"].items()
        else:
            yield name, value


def distinct_fields(api):
    """Each top-level field and each item of every covering request, once, as the body that holds it alone."""
    corpus, seen = CORPUS._replace(render=lambda payload, *_: "text" * bool(payload.size)), set()
    for script in covering([api]):
        steps = tuple(step for step in script.steps if step.act not in (Act.SEALED, Act.MISHAP))
        for move in play(structs.replace(script, steps=steps, rewrites=()), corpus, "0a1b2c3d"):
            if not isinstance(move, Send) or move.optional:  # Those are for other makers' or rarer models.
                continue
            for name, value in fields_of(json.loads(move.request.body)):
                for part in [[each] for each in value] if isinstance(value, list) else [value]:
                    if (key := (move.request.path, name, repr(part))) not in seen:
                        seen.add(key)
                        yield script, move.request.path, {name: part}
            if move.hear:
                move.hear(render(api, move.reply, script.model, USAGE) if move.reply else {})


def by_the_sdk_client(*fields):
    return {(Profile.SDK, f"body.{field}") for field in fields}


OF_OPEN_SERVERS = by_the_sdk_client(
    *("top_k", "min_p", "repetition_penalty", "stop_token_ids"),
    *("chat_template_kwargs", "cache_salt", "return_routed_experts"),
)
OF_CODEX = by_the_sdk_client(
    "input is no <class 'str'>",  # An `agent_message`, which is no member of the SDK's union.
    "client_metadata",
    "input[message].id",
    "input[message].internal_chat_message_metadata_passthrough",
)


@pytest.mark.parametrize(
    ("api", "kind", "beyond"),
    [
        (
            Api.ANTHROPIC,
            MessageCreateParams,
            by_the_sdk_client("temperature", "top_k", "top_p", "system[text].cache_control.scope"),
        ),
        (
            Api.CHAT,
            CompletionCreateParams,
            {(Profile.OPENCODE, "body.messages[].reasoning_content"), *OF_OPEN_SERVERS},
        ),
        (
            Api.RESPONSES,
            ResponseCreateParams,
            {(Profile.CODEX, "body.input[custom_tool_call].status"), *OF_CODEX},
        ),
        (Api.GEMINI, None, set()),
    ],
    ids=list(USUAL_APIS),
)
def test_the_sdk_knows_every_field(api, kind, beyond):
    """`beyond` holds what real agents were seen to send, and settings of older models and open servers."""
    found, checked = set(), 0
    for script, path, body in distinct_fields(api):
        checked += 1
        wanted = ResponseCompactParams if path.endswith("/compact") else kind
        found |= {
            (script.profile, each) for each in (misfits(body, wanted) if kind else gemini_misfits(body))
        }
    assert checked > 100
    assert sorted(found) == sorted(beyond)


def test_an_unknown_field_or_constant_is_noticed():
    for fault in ({"cache_control": {"type": "ephemeral", "ttl": "2h"}}, {"colour": 1}):
        message = {"role": "user", "content": [{"type": "text", "text": "Hi", **fault}]}
        assert misfits({"messages": [message]}, MessageCreateParams)
    assert list(gemini_misfits({"contents": [{"parts": [{"text": "Hi", "colour": 1}]}]}))
