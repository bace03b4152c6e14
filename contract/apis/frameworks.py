"""How each agent framework speaks each dialect."""

from collections.abc import Mapping
from typing import NamedTuple, assert_never

from distil.wire.api import Api

_CLAUDE, _GPT, _GEMINI = "claude-sonnet-4-6", "gpt-5.4", "gemini-3.5-flash"


class Client(NamedTuple):
    package: str
    """The module that has to be installed."""
    name: str
    """Of its model class or, in pydantic-ai, the prefix of a model's name."""
    model: str
    """The one to ask, unless the user chooses."""
    options: Mapping[str, object] = {}
    middleware: str = ""
    """The class that turns caching on, where that takes one."""


class Clients(NamedTuple):
    """None where distil cannot make the framework speak the dialect."""

    langchain: Client | None
    pydantic_ai: Client | None
    agents_sdk: Client | None


def clients_of(api: Api) -> Clients:
    match api:
        case Api.ANTHROPIC:
            limit, caching = {"max_tokens": 4096}, "AnthropicPromptCachingMiddleware"
            return Clients(
                Client("langchain_anthropic", "ChatAnthropic", _CLAUDE, limit, caching),
                Client("anthropic", "anthropic", _CLAUDE, {**limit, "anthropic_cache": True}),
                None,
            )
        case Api.CHAT:
            return Clients(
                Client("langchain_openai", "ChatOpenAI", _GPT, {"use_responses_api": False}),
                Client("openai", "openai-chat", _GPT),
                Client("openai", "OpenAIChatCompletionsModel", _GPT),
            )
        case Api.RESPONSES:
            return Clients(
                Client("langchain_openai", "ChatOpenAI", _GPT, {"use_responses_api": True}),
                Client("openai", "openai-responses", _GPT),
                Client("openai", "OpenAIResponsesModel", _GPT),
            )
        case Api.GEMINI:
            return Clients(None, Client("google.genai", "google", _GEMINI), None)
        case Api.CONVERSE:
            return Clients(None, None, None)
        case _:
            assert_never(api)
