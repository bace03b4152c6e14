"""The provider's own token counts, in one shape for all four APIs. A count that is missing is not zero."""

from collections.abc import Iterable
from typing import Any

import msgspec

from distil.wire.api import Api


class Usage(msgspec.Struct, frozen=True):
    prompt: int | None = None
    """All input, what was read and written included."""
    read: int | None = None
    written: int | None = None
    written_long: int | None = None
    """The part of `written` that has the longer lifetime."""
    output: int | None = None


# For each field of Usage, the paths whose counts add up to it.
_PATHS = {
    Api.ANTHROPIC: (
        "input_tokens cache_read_input_tokens cache_creation_input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cache_creation.ephemeral_1h_input_tokens",
        "output_tokens",
    ),
    Api.CHAT: (
        "prompt_tokens",
        "prompt_tokens_details.cached_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "",
        "completion_tokens",
    ),
    Api.RESPONSES: (
        "input_tokens",
        "input_tokens_details.cached_tokens",
        "input_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
        "output_tokens",
    ),
    Api.GEMINI: (
        "promptTokenCount",
        "cachedContentTokenCount",
        "",
        "",
        "candidatesTokenCount thoughtsTokenCount",
    ),
}


def usage_of(api: Api, reported: dict[str, Any]) -> Usage:
    # Anthropic's top-level counts leave out what its compaction used.
    iterations = reported.get("iterations")
    steps = [step for step in iterations if isinstance(step, dict)] if isinstance(iterations, list) else []
    steps = [reported, *(step for step in steps if step.get("type") == "compaction")]
    return Usage(*(total(_count(s, path) for s in steps for path in paths.split()) for paths in _PATHS[api]))


def total(counts: Iterable[int | None]) -> int | None:
    """None where none of them is known."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _count(value: Any, path: str) -> int | None:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value if type(value) is int and 0 <= value < 2**40 else None
