"""The prompt as the model is shown it, once the provider has made changes of its own."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from distil.contract.apis import dialect_of
from distil.contract.prompt.model import HAS_MEDIA, Kind, Prompt, is_sealed, is_thinking, turn_start
from distil.contract.prompt.parameters import setting
from distil.contract.provider.counting import Count, block_tokens
from distil.contract.provider.facts import Facts
from distil.contract.provider.settings import Settings
from distil.wire import tokens as o200k


class View(Struct, frozen=True):
    """Indexed as the prompt's blocks are. A block that is left out repeats the key and size before it."""

    keys: Sequence[int]
    tokens: Sequence[int]
    left_out: Collection[int]
    total: int


def view_of(
    prompt: Prompt,
    facts: Facts,
    settings: Settings,
    dropped: Collection[int] = (),
    count: Count = o200k.count,
) -> View:
    calibration = settings.calibration or facts.calibration
    keys, tokens = prompt.keys, block_tokens(prompt, calibration, count)
    left_out = {*dropped, *_stale_thinking(prompt, facts), *dialect_of(prompt.api).ignored_blocks(prompt)}
    if left_out:
        keys, tokens = _without(prompt, tokens, left_out)
    if facts.media_changes_prefix:
        keys = _with_media_rules(prompt, keys, settings)
    return View(keys, tokens, left_out, (tokens[-1] if tokens else 0) + calibration.closing)


def _stale_thinking(prompt: Prompt, facts: Facts) -> list[int]:
    context = setting(prompt.fields, "reasoning.context")
    kept = context == "all_turns" or (facts.keeps_thinking and context != "current_turn")
    if kept:
        return []
    thinking = prompt.where(is_sealed if dialect_of(prompt.api).thinking_is_plain_text else is_thinking)
    end = turn_start(prompt) if thinking else 0
    return thinking[bisect_left(thinking, prompt.head) : bisect_left(thinking, end)]


def _without(prompt: Prompt, tokens: list[int], left_out: set[int]) -> tuple[list[int], list[int]]:
    first = min(left_out)
    keys = prompt.keys[:first]
    # The parameters of the messages enter with the first of them, so that key has to stay in the chain.
    key = keys[-1] if first > prompt.head else hash((prompt.keys[first], 0))
    for at in range(first, len(tokens)):
        if at not in left_out:
            key = hash((key, prompt.blocks[at].identity))
        keys.append(key)
    steps = enumerate(pairwise([0, *tokens]))
    return keys, list(accumulate(0 if at in left_out else end - start for at, (start, end) in steps))


def _with_media_rules(prompt: Prompt, keys: list[int], settings: Settings) -> list[int]:
    """An image anywhere changes how all messages render, and citations change the system text too."""
    media = [part for at in prompt.where(HAS_MEDIA) for part in prompt.blocks[at].media]
    if not media:
        return keys
    images = sum(part.get("type") == "image" or "image" in part for part in media)
    images = {"presence": min(images, 1), "count": images, "never": 0}[settings.images_invalidate]
    if images:
        keys = keys[: prompt.head] + [hash((key, images)) for key in keys[prompt.head :]]
    if any(setting(part, "citations.enabled") for part in media):
        tools = sum(block.kind is Kind.TOOL for block in prompt.blocks)
        keys = keys[:tools] + [hash((key, 0)) for key in keys[tools:]]
    return keys
