"""A prompt's size in the provider's tokens. An estimate: only OpenAI publishes its vocabulary."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any

from distil.contract.apis import dialect_of
from distil.contract.prompt.drafts import as_text
from distil.contract.prompt.model import Block, Key, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.provider.calibration import BUILT_IN_TOOLS, Calibration
from distil.contract.provider.facts import facts_for
from distil.support.memo import Memo
from distil.wire import tokens as o200k

Count = Callable[[str], int]
"""The o200k tokens in a text, or an estimate of them."""

_MOST_KEPT = 200_000
_BINARY = (
    *("image", "image_url", "input_image", "computer_screenshot", "image_generation_call"),
    *("file", "input_file", "input_audio"),
)
_BINARY_KEYS = ("inlineData", "fileData", "bytes", "s3Location")
_TEXT_FORMATS = ("txt", "md", "csv", "html")
_BASE64_PER_TOKEN = 5.3
_FORMATS = ("output_config.format", "response_format", "text.format")
_DESCRIPTION = re.compile(r'"description":"((?:[^"\\]++|\\.)*+)"')
_DATA_URL = re.compile(r"data:[^,\s]{1,100};base64,")
_DATED_TYPE = re.compile(r'"type":"([a-z_]+)_20\d{6}"')
_IS_RENDERED = attrgetter("rendered")


@lru_cache(maxsize=64)
def _kept_for(calibration: Calibration, count: Count) -> tuple[Key[list[int]], Memo[int, int]]:
    """Where a prompt keeps its counts, and the sizes of blocks by their identity."""
    return Key(), Memo(_MOST_KEPT)


def block_tokens(
    prompt: Prompt, calibration: Calibration | None = None, count: Count = o200k.count
) -> list[int]:
    """The tokens up to the end of each block. The list is shared: do not change it."""
    calibration = calibration or facts_for(prompt.api, prompt.model).calibration
    key, sizes = _kept_for(calibration, count)
    found = prompt.derived.get(key)
    if found is None:
        found = prompt.inherit(key)
        tokens = found[-1] if found else _preamble(prompt, calibration, count)
        for block in prompt.blocks[len(found) :]:
            size = sizes.peek(block.identity)
            tokens += size or sizes.put(block.identity, _size(block, calibration, count))
            found.append(tokens)
        prompt.derived[key] = found
    return found


def _preamble(prompt: Prompt, calibration: Calibration, count: Count) -> int:
    """What the provider writes ahead of the client's blocks."""
    parameters = prompt.parameters
    tokens = calibration.opening
    if tools := prompt.items.get("tools"):
        tokens += calibration.tools + calibration.chat_tools * dialect_of(prompt.api).long_tool_preamble
        tokens += 0 if all(map(_IS_RENDERED, tools)) else calibration.deferred
    if parameters.get("tool_choice.type") in ("any", "tool"):
        tokens += calibration.forced
    if "thinking.budget_tokens" in parameters:
        tokens += calibration.thinking
    for path in _FORMATS:
        if path in parameters:
            tokens += round(count(as_text(parameters[path])) * calibration.schema)
    return tokens


def _size(block: Block, calibration: Calibration, count: Count) -> int:
    if block.kind is Kind.TOOL:
        return max(1, _tool(block, calibration, count))
    tokens = count(block.text) * calibration.text + sum(
        _media(part, calibration, count) for part in block.media
    )
    hidden = max(0, len(block.seal) - calibration.seal_framing) * calibration.sealed
    if block.kind in (Kind.CALL, Kind.RESULT):
        return round(tokens + hidden) + calibration.call + count(block.name)
    return round(max(tokens, hidden) if block.kind is Kind.THINKING else tokens) + calibration.block


def _tool(block: Block, calibration: Calibration, count: Count) -> int:
    """Each provider respells a schema in its own way, and leaves its descriptions as they are."""
    prose = sum(map(count, _DESCRIPTION.findall(block.text)))
    structure = count(_DESCRIPTION.sub('"description":""', block.text))
    kind = _DATED_TYPE.search(block.text)
    built_in = BUILT_IN_TOOLS.get(kind[1], 0) if kind else 0
    return round(prose * calibration.text + structure * calibration.schema) + calibration.tool + built_in


def _media(part: Mapping[str, Any], calibration: Calibration, count: Count) -> float:
    source = part.get("source")
    if part.get("format") in _TEXT_FORMATS and isinstance(text := setting(source, "bytes"), str):
        return len(text) / _BASE64_PER_TOKEN * calibration.text
    is_file = isinstance(source, dict) and source.get("type") not in ("text", "content")
    if is_file or part.get("type") in _BINARY or not part.keys().isdisjoint(_BINARY_KEYS):
        return calibration.media
    return sum(
        len(each) * calibration.sealed
        if isinstance(each, str) and ("encrypted" in key or "ignature" in key)
        else 1 + _inside(each, calibration, count)
        for key, each in part.items()
    )


def _inside(value: object, calibration: Calibration, count: Count) -> float:
    if isinstance(value, dict):
        return _media(value, calibration, count)
    if isinstance(value, list):
        return sum(_inside(each, calibration, count) for each in value)
    if not isinstance(value, str):
        return 1
    return calibration.media if _DATA_URL.match(value) else count(value) * calibration.text
