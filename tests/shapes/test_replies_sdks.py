"""The official SDKs read our replies, and build from them what `assemble` builds."""

from base64 import b64decode

import anthropic
import httpx2
import openai
import pytest
from google import genai

from distil.shapes.replies import assemble, items_of, render, respond
from distil.shapes.reply import Call, Reply, Sealed, ServerSearch, Text, Thinking
from distil.wire.api import Api
from distil.wire.usage import Usage

PARTS = (
    Sealed("compaction", "So far, nothing."),
    Thinking("Let me see."),
    Thinking("", redacted=True),
    ServerSearch("otters"),
    Text("Reading 😀 now."),
    Call("call_1", "Read", {"path": "a.py", "limit": 3}),
    Call("call_2", "apply_patch", "*** Begin Patch"),
)
HELLO = [{"role": "user", "content": "Hello"}]
pytestmark = pytest.mark.parametrize("streamed", [False, True])


def serving(api, streamed):
    """An answer, and options for an SDK client that receives it."""
    answer = render(api, Reply(PARTS, "1"), "m", Usage(900, 500, 300, 100, 20))
    response = respond(api, answer, streamed=streamed)
    body = b"".join(response.chunks)
    assert items_of(api, assemble(api, response.headers["content-type"], body)) == items_of(api, answer)
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=response.headers, content=body))
    return answer, httpx2.Client(transport=transport)


def covers(built, ours):
    """The SDKs add fields of their own to what they were sent."""
    if isinstance(ours, dict):
        return all(covers(built.get(key), value) for key, value in ours.items())
    if isinstance(ours, list):
        return len(built) == len(ours) and all(map(covers, built, ours))
    return built == ours


def test_anthropic(streamed):
    answer, http = serving(Api.ANTHROPIC, streamed)
    messages = anthropic.Anthropic(api_key="dummy", http_client=http).beta.messages
    if streamed:
        with messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
            message = stream.get_final_message()
    else:
        message = messages.create(model="m", max_tokens=9, messages=HELLO)
    assert covers(message.to_dict(warnings=False), answer)
    anthropic.types.beta.BetaMessage.model_validate(answer)


def test_chat(streamed):
    answer, http = serving(Api.CHAT, streamed)
    completions = openai.OpenAI(api_key="dummy", http_client=http).chat.completions
    if streamed:
        with completions.stream(model="m", messages=HELLO) as stream:
            completion = stream.get_final_completion()
    else:
        completion = completions.create(model="m", messages=HELLO)
    assert covers(completion.to_dict(warnings=False), answer)
    openai.types.chat.ChatCompletion.model_validate(answer)


def test_responses(streamed):
    answer, http = serving(Api.RESPONSES, streamed)
    responses = openai.OpenAI(api_key="dummy", http_client=http).responses
    if streamed:
        with responses.stream(model="m", input="Hello") as stream:
            shown = [event.snapshot for event in stream if event.type == "response.output_text.delta"]
            response = stream.get_final_response()
        assert shown[-1] == "Reading 😀 now."
    else:
        response = responses.create(model="m", input="Hello")
    assert covers(response.to_dict(warnings=False), answer)
    openai.types.responses.Response.model_validate(answer)


def test_gemini(streamed):
    answer, http = serving(Api.GEMINI, streamed)
    client = genai.Client(api_key="dummy", http_options={"httpx_client": http})
    if streamed:
        chunks = list(client.models.generate_content_stream(model="m", contents="Hello"))
    else:
        chunks = [client.models.generate_content(model="m", contents="Hello")]
    parts = [part for chunk in chunks for part in chunk.parts]
    signed, last = parts[-2:]
    assert "".join(part.text for part in parts if part.text and not part.thought) == "Reading 😀 now."
    assert (signed.function_call.args, last.thought_signature) == ({"path": "a.py", "limit": 3}, None)
    assert signed.thought_signature == b64decode(
        items_of(Api.GEMINI, answer)[0]["parts"][-2]["thoughtSignature"]
    )
    assert chunks[-1].usage_metadata.cached_content_token_count == 500
    genai.types.GenerateContentResponse.model_validate(answer)
