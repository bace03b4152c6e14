"""The provider's own token counts, in one shape for every dialect. A count that is missing is not zero."""

from copy import deepcopy
from functools import cache
from itertools import product
from typing import Any

import msgspec

from distil.wire.api import Api
from distil.wire.apis import spelling_of


class Usage(msgspec.Struct, frozen=True):
    prompt: int | None = None
    """All input, what was read and written included."""
    read: int | None = None
    written: int | None = None
    written_long: int | None = None
    """The part of `written` that has the longer lifetime."""
    output: int | None = None
    fast: bool = False
    """It was served in Anthropic's fast mode, which has prices of its own."""
    advisors: "tuple[tuple[str, Usage], ...]" = ()
    """The other models that the request consulted, whose tokens are not among the counts above."""

    def by_model(self, model: str) -> "tuple[tuple[str, Usage], ...]":
        """All that is billed. `model` is the request's own."""
        return ((model, self), *self.advisors)


_MOST = 2**40
COUNTS = ("prompt", "read", "written", "written_long", "output")
_Counts = tuple[int | None, int | None, int | None, int | None, int | None]


def usage_of(api: Api, reported: dict[str, Any], *, strict: bool = False) -> Usage:
    """What cannot be a count is missing; with `strict`, what is not a number is a ValueError."""
    listed, fast = reported.get(spelling_of(api).USAGE_STEPS_FIELD), reported.get("speed") == "fast"
    if not (listed and isinstance(listed, list)):
        return Usage(*_counts(api, [reported], strict), fast)
    steps = [each for each in listed if isinstance(each, dict)]
    advisors = tuple(
        (str(step.get("model")), Usage(*_counts(api, [step], strict)))
        for step in steps
        if step.get("type") == "advisor_message"
    )
    compactions = (step for step in steps if step.get("type") == "compaction")
    return Usage(*_counts(api, [reported, *compactions], strict), fast, advisors)


@cache
def _paths_of(api: Api) -> tuple[tuple[str, str], ...]:
    return tuple((field, path) for field in COUNTS for path in spelling_of(api).USAGE_PATHS.get(field, ()))


def _counts(api: Api, parts: list[dict[str, Any]], strict: bool) -> _Counts:
    """The sums over `parts`, in the order of `COUNTS`."""
    spelling = spelling_of(api)
    counts: dict[str, int] = {}
    for (field, path), part in product(_paths_of(api), parts):
        count = part.get(path) if "." not in path else None
        if type(count) is not int or not 0 <= count < _MOST:  # The usual count needs no more work.
            count = _count(part, path, strict)
        if count is not None:
            counts[field] = counts.get(field, 0) + count
    if not spelling.PROMPT_INCLUDES_CACHE and "prompt" in counts:
        counts["prompt"] += counts.get("read", 0) + counts.get("written", 0)
    get = counts.get
    return get("prompt"), get("read"), get("written"), get("written_long"), get("output")


def as_reported(api: Api, usage: Usage) -> dict[str, Any]:
    """`usage` as the provider spells it, with the counts that follow from it."""
    spelling, counts = spelling_of(api), msgspec.structs.asdict(usage)
    counts["total"] = total(usage.prompt, usage.output)
    if usage.written_long is not None:
        counts["written_short"] = (usage.written or 0) - usage.written_long
    if usage.output is not None:
        counts["reasoning"] = 0
    if not spelling.PROMPT_INCLUDES_CACHE and usage.prompt is not None:
        counts["prompt"] -= (usage.read or 0) + (usage.written or 0)
    reported: dict[str, Any] = {}
    for field, paths in spelling.USAGE_PATHS.items():
        if (count := counts.get(field)) is not None:
            _put(reported, paths[0], count)
    return reported


def _put(holder: dict[str, Any], path: str, count: int) -> None:
    match path.split("."):
        case [listing, picker, name] if "=" in picker:
            if count:
                key, _, value = picker.partition("=")
                holder.setdefault(listing, []).append({key: value, name: count})
        case [*outer, name]:
            for key in outer:
                holder = holder.setdefault(key, {})
            holder[name] = count


def with_output_of(api: Api, reported: dict[str, Any], others: list[dict[str, Any]]) -> dict[str, Any]:
    """`reported`, with the output of other replies added to each count that covers output."""
    paths, summed = spelling_of(api).USAGE_PATHS, deepcopy(reported)
    outputs = [*paths.get("output", ()), *paths.get("reasoning", ())]
    added = {path: total(*(_count(other, path, False) for other in others)) for path in outputs}
    added |= dict.fromkeys(paths.get("total", ()), total(*(usage_of(api, other).output for other in others)))
    for path, count in added.items():
        *outer, name = path.split(".")
        holder: Any = summed
        for key in outer:
            holder = holder.get(key) if isinstance(holder, dict) else None
        if count and isinstance(holder, dict):
            holder[name] = (_count(holder, name, False) or 0) + count
    return summed


def total(*counts: int | None) -> int | None:
    """None where none of them is known."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _count(value: Any, path: str, strict: bool) -> int | None:
    for name in path.split("."):
        if isinstance(value, list):
            key, _, wanted = name.partition("=")
            value = next((each for each in value if isinstance(each, dict) and each.get(key) == wanted), None)
        else:
            value = value.get(name) if isinstance(value, dict) else None
    if not strict:
        return value if type(value) is int and 0 <= value < _MOST else None
    if value is not None and not isinstance(value, (int, float)):
        raise ValueError(f"the reply's {name} is not a number")
    return None if value is None or value % 1 else int(value)
