"""The official SDKs run streamed tool loops against the mock's default replies."""

import anthropic
import openai
import pytest
from google import genai
from google.genai import types

SYSTEM = "You are a careful engineer who reads before writing. " * 600
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
QUESTIONS = ("What is in the file?", "And now?")


def test_anthropic(url, http):
    client = anthropic.Anthropic(api_key="dummy", base_url=url, http_client=http, max_retries=0)
    options = {
        "model": "claude-opus-5-6",
        "system": SYSTEM,
        "tools": [{"name": "read", "input_schema": SCHEMA}],
    }
    history, replies = [], []

    def ask(content):
        history.append({"role": "user", "content": content})
        with client.messages.stream(
            max_tokens=999,
            messages=history,
            thinking={"type": "adaptive"},
            cache_control={"type": "ephemeral"},
            **options,
        ) as stream:
            replies.append(stream.get_final_message())
        history.append({"role": "assistant", "content": replies[-1].content})
        return replies[-1]

    for question in QUESTIONS:
        thought, call = ask(question).content
        assert (thought.type, call.input) == ("thinking", {"path": "example"})
        assert (
            ask([{"type": "tool_result", "tool_use_id": call.id, "content": "Otters."}]).stop_reason
            == "end_turn"
        )
    usages = [reply.usage for reply in replies]
    assert usages[1].cache_read_input_tokens == usages[0].cache_creation_input_tokens > 5000
    assert usages[3].cache_read_input_tokens > usages[2].cache_read_input_tokens
    assert client.messages.count_tokens(messages=history[:1], **options).input_tokens > 5000
    assert "claude-opus-5-6" in [model.id for model in client.models.list()]

    history[0]["content"] = "Something else."
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        ask("Well?")


@pytest.fixture
def gpt(url, http):
    return openai.OpenAI(api_key="dummy", base_url=f"{url}/v1", http_client=http, max_retries=0)


@pytest.mark.parametrize("model", ["gpt-5.6-sol", "gpt-4o"])
def test_chat(gpt, model):
    tools = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]
    history, reads = [{"role": "system", "content": SYSTEM}], []

    def ask(message):
        history.append(message)
        with gpt.chat.completions.stream(
            model=model, messages=history, tools=tools, stream_options={"include_usage": True}
        ) as stream:
            completion = stream.get_final_completion()
        reads.append(completion.usage.prompt_tokens_details.cached_tokens)
        history.append(completion.choices[0].message.model_dump())
        return completion.choices[0].message

    for question in QUESTIONS:
        (call,) = ask({"role": "user", "content": question}).tool_calls
        assert ask({"role": "tool", "tool_call_id": call.id, "content": "Otters."}).content
    assert reads[0] == 0
    assert min(reads[1:]) > 5000


@pytest.mark.parametrize("stored", [False, True])
def test_responses(gpt, stored):
    options = {"model": "gpt-5.6-sol", "instructions": SYSTEM}
    tools = [{"type": "function", "name": "read", "parameters": SCHEMA}]
    history, replies = [], []

    def ask(item):
        history.append(item)
        sent = (
            {"input": [item], "previous_response_id": replies[-1].id}
            if stored and replies
            else {"input": history}
        )
        with gpt.responses.stream(tools=tools, store=stored, **options, **sent) as stream:
            replies.append(stream.get_final_response())
        history.extend(each.model_dump() for each in replies[-1].output)
        return replies[-1]

    for question in QUESTIONS:
        reasoning, call = ask({"role": "user", "content": question}).output
        assert reasoning.encrypted_content
        assert ask({"type": "function_call_output", "call_id": call.call_id, "output": "Otters."}).output_text
    reads = [reply.usage.input_tokens_details.cached_tokens for reply in replies]
    assert 0 == reads[0] < 5000 < reads[1] < reads[2] < reads[3]
    assert gpt.responses.compact(input=history, **options).output[-1].type == "compaction"
    assert gpt.responses.input_tokens.count(input=history, **options).input_tokens > 5000


@pytest.fixture
def gemini(url):
    with genai.Client(
        api_key="dummy", http_options={"base_url": url, "client_args": {"trust_env": False}}
    ) as client:
        yield client


def test_gemini(gemini):
    config = types.GenerateContentConfig(
        system_instruction=SYSTEM,
        tools=[types.Tool(function_declarations=[types.FunctionDeclaration(name="read", parameters=SCHEMA)])],
        thinking_config=types.ThinkingConfig(include_thoughts=True),
    )
    chat = gemini.chats.create(model="gemini-3.8-flash", config=config)
    for question in QUESTIONS:
        *_, last = chat.send_message_stream(question)
        assert last.function_calls[0].args == {"path": "example"}
        answer = types.Part.from_function_response(name="read", response={"output": "Otters."})
        first, *_, last = chat.send_message_stream(answer)
        assert first.parts[0].thought
        assert last.text
        assert last.usage_metadata.cached_content_token_count > 5000


def test_gemini_explicit_cache(gemini):
    model = "gemini-2.5-flash"
    cache = gemini.caches.create(model=model, config={"system_instruction": SYSTEM, "ttl": "60s"})
    reply = gemini.models.generate_content(model=model, contents="Hi", config={"cached_content": cache.name})
    assert reply.usage_metadata.cached_content_token_count == cache.usage_metadata.total_token_count > 5000
    assert gemini.caches.update(name=cache.name, config={"ttl": "600s"}).expire_time > cache.expire_time
    assert gemini.models.count_tokens(model=model, contents="Hi").total_tokens < 5
    gemini.caches.delete(name=cache.name)
    with pytest.raises(genai.errors.ClientError, match="403"):
        gemini.caches.get(name=cache.name)
