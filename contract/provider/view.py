"""The prompt as the model is shown it, once the provider has made changes of its own."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.provider.counting import block_tokens
from distil.contract.provider.facts import Facts
from distil.contract.provider.settings import Settings
from distil.wire.api import Api


class View(Struct, frozen=True):
    """Indexed as the prompt's blocks are. A block that is left out repeats the key and size before it."""

    keys: Sequence[int]
    tokens: Sequence[int]
    left_out: Collection[int]
    total: int


def view_of(prompt: Prompt, facts: Facts, settings: Settings, dropped: Collection[int] = ()) -> View:
    calibration = settings.calibration or facts.calibration
    keys, tokens = prompt.keys, block_tokens(prompt, calibration)
    left_out = {*dropped, *_stale_thinking(prompt, facts), *_summarised(prompt), *_cleared(prompt)}
    if left_out:
        keys, tokens = _without(prompt, tokens, left_out)
    if prompt.api is Api.ANTHROPIC:
        keys = _with_media_rules(prompt, keys, settings)
    return View(keys, tokens, left_out, (tokens[-1] if tokens else 0) + calibration.closing)


def turn_start(blocks: Sequence[Block]) -> int:
    """The last block that a user wrote, tool results aside."""
    for at in range(len(blocks) - 1, 0, -1):
        if blocks[at].role == "user" and blocks[at].kind is not Kind.RESULT and not blocks[at].call_id:
            return at
    return 0


def _stale_thinking(prompt: Prompt, facts: Facts) -> list[int]:
    context = setting(prompt.fields, "reasoning.context")
    kept = context == "all_turns" or (facts.keeps_thinking and context != "current_turn")
    if kept or prompt.api is Api.CHAT:
        return []
    blocks = prompt.blocks
    return [at for at in range(prompt.head, turn_start(blocks)) if blocks[at].kind is Kind.THINKING]


def _summarised(prompt: Prompt) -> range:
    """Under threshold compaction, Anthropic ignores the messages before the latest summary."""
    if prompt.api is Api.ANTHROPIC and "compact_" in str(prompt.parameters.get("context_management")):
        for at in reversed(range(prompt.head, len(prompt.blocks))):
            if prompt.blocks[at].type == "compaction" and prompt.blocks[at].value.get("content"):
                return range(prompt.head, at)
    return range(0)


def _cleared(prompt: Prompt) -> list[int]:
    """System text that asked to be shown only until the next user message."""
    history = prompt.history if prompt.api is Api.ANTHROPIC else ()
    brief = {at for at, item in enumerate(history) if item.value.get("clear_at") == "next_user_message"}
    if not brief:
        return []
    last_user = max((at for at, item in enumerate(history) if item.role == "user"), default=0)
    places = prompt.places
    items = {at for at in brief if at < last_user}
    return [
        at for at in range(prompt.head, len(places)) if places[at].item in items and prompt.blocks[at].text
    ]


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
    media = [part for block in prompt.blocks if block.media for part in block.media]
    if not media:
        return keys
    images = sum(part.get("type") == "image" for part in media)
    images = {"presence": min(images, 1), "count": images, "never": 0}[settings.images_invalidate]
    if images:
        keys = keys[: prompt.head] + [hash((key, images)) for key in keys[prompt.head :]]
    if any(setting(part, "citations.enabled") for part in media):
        tools = sum(block.kind is Kind.TOOL for block in prompt.blocks)
        keys = keys[:tools] + [hash((key, 0)) for key in keys[tools:]]
    return keys
