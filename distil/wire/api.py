"""The four APIs, and which one a path belongs to."""

from enum import StrEnum


class Api(StrEnum):
    ANTHROPIC = "anthropic"
    CHAT = "chat"
    RESPONSES = "responses"
    GEMINI = "gemini"


HISTORY_FIELD = {
    Api.ANTHROPIC: "messages",
    Api.CHAT: "messages",
    Api.RESPONSES: "input",
    Api.GEMINI: "contents",
}

PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"
"""What Gemini accepts on a call whose own signature is not to be had."""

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
