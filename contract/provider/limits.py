"""How large a request may be."""

from distil.contract.prompt.model import Prompt
from distil.contract.provider.facts import Facts
from distil.contract.provider.outcome import Refusal
from distil.wire.api import Api
from distil.wire.jsonspans import loads

BODY_LIMITS = {Api.ANTHROPIC: 32 << 20, Api.CHAT: 512 << 20, Api.RESPONSES: 512 << 20, Api.GEMINI: 100 << 20}
"""In bytes. Gemini's is from ai.google.dev/gemini-api/docs/file-input-methods; older errors name 20 MB."""
_MOST_CHARACTERS_PER_TOKEN = 12


def too_large(api: Api, size: int) -> Refusal | None:
    limit = BODY_LIMITS[api]
    if size <= limit:
        return None
    status = 400 if api is Api.GEMINI else 413
    return Refusal(status, "too_large", f"Request payload size exceeds the limit: {limit} bytes.")


def too_many_values(body: bytes, most: int) -> Refusal | None:
    if _values(loads(body)) <= most:
        return None
    return Refusal(400, "too_many_values", f"The request holds more than {most} JSON values.")


def _values(value: object) -> int:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_values, inside))


def far_too_long(prompt: Prompt, size: int, facts: Facts) -> Refusal | None:
    """Refuse text that cannot fit without the minutes that counting it could take."""
    most = facts.context_tokens * _MOST_CHARACTERS_PER_TOKEN
    if size <= most or (characters := sum(len(block.text) for block in prompt.blocks)) <= most:
        return None
    return too_long(prompt.api, characters // 4, facts.context_tokens)


def too_long(api: Api, tokens: int, window: int) -> Refusal:
    if api is Api.ANTHROPIC:
        return Refusal(400, "too_long", f"prompt is too long: {tokens} tokens > {window} maximum")
    message = f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
    return Refusal(400, "too_long", message, code="context_length_exceeded")
