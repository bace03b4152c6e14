"""What generateContent refuses."""

from collections.abc import Iterator
from itertools import groupby

from distil.contract.apis.refusal import ModelRules, Refusal
from distil.contract.prompt.canonical import Envelope
from distil.contract.prompt.model import Kind, Prompt, turn_start
from distil.contract.prompt.parameters import setting

_MESSAGES = {
    "orphaned_result": (
        "Please ensure that function response turn comes immediately after a function call turn."
    ),
    "call_order": (
        "Please ensure that function call turn comes immediately after a user turn or after a function "
        "response turn."
    ),
    "unanswered_call": (
        "Please ensure that the number of function response parts is equal to the number of function call "
        "parts of the function call turn."
    ),
    "empty_message": "contents.parts must not be empty.",
    "two_depths": "Only one of thinkingBudget and thinkingLevel can be set.",
    "message_count": "contents is not specified",
    "cached_content": (
        "CachedContent can not be used with GenerateContent request setting system_instruction, tools or "
        "tool_config."
    ),
}


def _refusal(rule: str, at: int | None = None) -> Refusal:
    return Refusal(400, rule, _MESSAGES[rule], "" if at is None else f"contents[{at}]")


def faults(prompt: Prompt, model: ModelRules, whole: bool, since: int) -> Iterator[Refusal]:
    if not prompt.history:
        yield _refusal("message_count")
    if prompt.fields.get("cachedContent") and (prompt.head or prompt.fields.get("toolConfig")):
        yield _refusal("cached_content")
    depth = setting(Envelope(prompt.fields.get("generationConfig"), camel=True).form, "thinkingConfig")
    if None not in (setting(depth, "thinkingBudget"), setting(depth, "thinkingLevel")):
        yield _refusal("two_depths")
    yield from _pairs(prompt, whole, prompt.items_before(since))
    if model.signs_calls:
        yield from _unsigned_calls(prompt, max(since, turn_start(prompt)))


def _pairs(prompt: Prompt, whole: bool, first: int) -> Iterator[Refusal]:
    """A streamed reply may be kept as several contents in a row, so calls add up over those."""
    waiting = 0
    for at, item in enumerate(prompt.history[first:], first):
        kinds = [block.kind for block in item.blocks]
        calls, results = kinds.count(Kind.CALL), kinds.count(Kind.RESULT)
        if not kinds:
            yield _refusal("empty_message", at)
        elif item.role == "assistant":
            if kinds[0] is Kind.CALL and not at and whole:
                yield _refusal("call_order", at)
            waiting += calls
        else:
            if results and not waiting and (at or whole):
                yield _refusal("orphaned_result", at)
            elif waiting and results != waiting:
                yield _refusal("unanswered_call", at)
            waiting = 0


def _unsigned_calls(prompt: Prompt, start: int) -> Iterator[Refusal]:
    blocks = prompt.blocks
    for _, step in groupby(range(start, len(blocks)), lambda at: blocks[at].role):
        first = next((at for at in step if blocks[at].kind is Kind.CALL), None)
        if first is None:
            continue
        part = blocks[first].value
        if not (part.get("thoughtSignature") or part.get("thought_signature")):
            message = (
                f"Function call is missing a thought_signature in functionCall parts: `{blocks[first].name}`."
            )
            yield Refusal(400, "missing_signature", message, str(prompt.places[first]), signature=True)
