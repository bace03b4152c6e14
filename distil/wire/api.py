"""The four APIs: their paths, and how each spells a key and a tool."""

from enum import StrEnum
from typing import Any


class Api(StrEnum):
    ANTHROPIC = "anthropic"
    CHAT = "chat"
    RESPONSES = "responses"
    GEMINI = "gemini"


class SideRoute(StrEnum):
    """How the paths end that take a prompt and generate no reply."""

    COUNT_ANTHROPIC = "/messages/count_tokens"
    COUNT_RESPONSES = "/responses/input_tokens"
    COUNT_GEMINI = ":countTokens"
    COMPACT = "/responses/compact"
    CACHES = "/cachedContents"


HISTORY_FIELD = {
    Api.ANTHROPIC: "messages",
    Api.CHAT: "messages",
    Api.RESPONSES: "input",
    Api.GEMINI: "contents",
}

PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"
"""What Gemini accepts on a call whose own signature is not to be had."""

_PATHS = {Api.ANTHROPIC: "/v1/messages", Api.CHAT: "/v1/chat/completions", Api.RESPONSES: "/v1/responses"}
_KEY_HEADERS = {Api.ANTHROPIC: "x-api-key", Api.GEMINI: "x-goog-api-key"}
_ENDINGS = (
    ("/messages", Api.ANTHROPIC),
    ("/chat/completions", Api.CHAT),
    ("/responses", Api.RESPONSES),
    (":generateContent", Api.GEMINI),
    (":streamGenerateContent", Api.GEMINI),
)


def api_of(path: str) -> Api | None:
    """The API that generates a reply at `path`, under any prefix. None for token counts and the like."""
    route = path.partition("?")[0]
    for ending, api in _ENDINGS:
        if route.endswith(ending):
            return api
    return None


def gemini_model(path: str) -> str:
    """Gemini names its model in the path alone."""
    return path.partition("?")[0].rpartition("/")[2].rpartition(":")[0]


def path_of(api: Api, model: str, streamed: bool = False) -> str:
    method = "streamGenerateContent?alt=sse" if streamed else "generateContent"
    return _PATHS.get(api) or f"/v1beta/models/{model}:{method}"


def key_header(api: Api, key: str) -> dict[str, str]:
    return {_KEY_HEADERS[api]: key} if api in _KEY_HEADERS else {"authorization": f"Bearer {key}"}


def function_tool(api: Api, schema: object, **named: str) -> dict[str, Any]:
    """An entry of `tools`. `named` is its name, and its description if it has one."""
    if api is Api.ANTHROPIC:
        return {**named, "input_schema": schema}
    function = {**named, "parameters": schema}
    if api is Api.GEMINI:
        return {"functionDeclarations": [function]}
    return {"type": "function", **({"function": function} if api is Api.CHAT else function)}
