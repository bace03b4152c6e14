"""What Chat Completions and Responses refuse."""

from collections.abc import Iterable, Iterator

from distil.contract.prompt.lifetimes import LIFETIMES
from distil.contract.prompt.model import Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.provider.outcome import Refusal
from distil.wire.api import Api


def chat_faults(prompt: Prompt, since: int) -> Iterator[Refusal]:
    yield from _cache_options(prompt)
    if not prompt.history:
        yield Refusal(
            400, "message_count", "Invalid 'messages': empty array.", "messages", code="empty_array"
        )
    asked: dict[str, None] = {}
    waiting: dict[str, None] = {}
    asked_at = first = prompt.items_before(since)
    for at, item in enumerate(prompt.history[first:], first):
        last = item.blocks[-1]
        if last.type == "tool":
            if last.call_id not in asked:
                message = (
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
                    "message with 'tool_calls'."
                )
                yield Refusal(400, "orphaned_result", message, f"messages[{at}].role")
            waiting.pop(last.call_id, None)
        elif waiting:
            break
        elif asked or last.kind is Kind.CALL:
            asked = {block.call_id: None for block in item.blocks if block.kind is Kind.CALL}
            waiting, asked_at = dict(asked), at
    if waiting:
        yield _unanswered(waiting, asked_at)


def _unanswered(call_ids: Iterable[str], at: int) -> Refusal:
    message = (
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
        f"'tool_call_id'. The following tool_call_ids did not have response messages: {', '.join(call_ids)}"
    )
    return Refusal(400, "unanswered_call", message, f"messages[{at}]")


def responses_faults(prompt: Prompt, whole: bool, since: int) -> Iterator[Refusal]:
    yield from _cache_options(prompt)
    if whole and "input" not in prompt.items and not prompt.fields.get("prompt"):
        message = "Missing required parameter: 'input'."
        yield Refusal(400, "message_count", message, "input", code="missing_required_parameter")
    called: set[str] = set()
    waiting: dict[str, int] = {}
    for at, block in enumerate(prompt.blocks[since:], since):
        if block.kind is Kind.CALL:
            called.add(block.call_id)
            if not block.value.get("async"):
                waiting[block.call_id] = at
        elif block.type == "item_reference" or (block.kind is Kind.RESULT and not block.call_id):
            whole = False  # Which call it is, or answers, cannot be told.
        elif block.kind is Kind.RESULT:
            if whole and block.call_id not in called:
                message = f"No tool call found for function call output with call_id {block.call_id}."
                yield Refusal(400, "orphaned_result", message, str(prompt.places[at]))
            waiting.pop(block.call_id, None)
    for call_id, at in waiting.items() if whole else ():
        message = f"No tool output found for function call {call_id}."
        yield Refusal(400, "unanswered_call", message, str(prompt.places[at]))


def _cache_options(prompt: Prompt) -> Iterator[Refusal]:
    lifetimes = tuple(LIFETIMES[prompt.api])
    allowed = {
        "prompt_cache_options.ttl": lifetimes[:1] if prompt.api is Api.CHAT else lifetimes,
        "prompt_cache_options.mode": ("implicit", "explicit"),
    }
    for path, values in allowed.items():
        if (value := setting(prompt.fields, path)) not in (None, *values):
            message = f"Invalid value: {value!r}. Supported values are: {', '.join(values)}."
            yield Refusal(400, "marker_value", message, path, code="invalid_value")
