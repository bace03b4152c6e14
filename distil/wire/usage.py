"""The provider's own token counts, in one shape for all four APIs. A count that is missing is not zero."""

from functools import reduce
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
        "input_tokens",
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


_STEPS = {
    api: [(field, path.split(".")) for field, paths in enumerate(fields) for path in paths.split()]
    for api, fields in _PATHS.items()
}


def usage_of(api: Api, reported: dict[str, Any], *, strict: bool = False) -> Usage:
    """What cannot be a count is missing; with `strict`, what is not a number is a ValueError."""
    parts = [reported]
    # Anthropic's top-level counts leave out what its compaction used.
    if api is Api.ANTHROPIC and isinstance(iterations := reported.get("iterations"), list):
        parts += [each for each in iterations if isinstance(each, dict) and each.get("type") == "compaction"]
    counts: list[int | None] = [None] * len(Usage.__struct_fields__)
    for part in parts:
        for field, path in _STEPS[api]:
            if (count := _count(part, path, strict)) is not None:
                counts[field] = (counts[field] or 0) + count
    if api is Api.ANTHROPIC and counts[0] is not None:
        counts[0] = total(*counts[:3])
    return Usage(*counts)


def as_reported(api: Api, usage: Usage) -> dict[str, Any]:
    """The least that `usage_of` reads as `usage`."""
    counts = list(msgspec.structs.astuple(usage))
    if api is Api.ANTHROPIC and usage.prompt is not None:
        counts[0] -= (usage.read or 0) + (usage.written or 0)
    reported: dict[str, Any] = {}
    for count, paths in zip(counts, _PATHS[api], strict=True):
        if paths and count is not None:
            *outer, name = paths.split()[0].split(".")
            reduce(lambda holder, key: holder.setdefault(key, {}), outer, reported)[name] = count
    return reported


def total(*counts: int | None) -> int | None:
    """None where none of them is known."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _count(value: Any, path: list[str], strict: bool) -> int | None:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    if not strict:
        return value if type(value) is int and 0 <= value < 2**40 else None
    if value is not None and not isinstance(value, (int, float)):
        raise ValueError(f"the reply's {name} is not a number")
    return None if value is None or value % 1 else int(value)
