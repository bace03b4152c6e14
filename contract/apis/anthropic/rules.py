"""What the Messages API refuses, whatever the headers say."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import compress, count, groupby, pairwise
from operator import attrgetter

from distil.contract.apis.anthropic.blocks import LIFETIMES, MARKER
from distil.contract.apis.refusal import ModelRules, Refusal, SealFault
from distil.contract.prompt.grammar import Fields
from distil.contract.prompt.model import HAS_MEDIA, Block, Item, Kind, Place, Prompt, has_a_lone_surrogate
from distil.contract.prompt.parameters import THREAD, setting

_MOST_MARKERS = 4
_LEAST_BUDGET = 1024
_MOST_MESSAGES = 100_000
_RESUMING = ("compaction", "fallback_credit_token", "resumption.token")
_MARKS = attrgetter("marks")
EXTRA_INPUT = "Extra inputs are not permitted"
_SECOND_RESULT = "each tool_use must have a single result. Found multiple `tool_result` blocks with id"
_COMPACTION_IS_CHECKED = "Anthropic refuses a changed threshold compaction, as it does a signed one"
_INVALID = "Invalid `signature` in `thinking` block"


def dotted(place: object) -> str:
    """Anthropic spells `messages[1].content[0]` as `messages.1.content.0`."""
    return str(place).replace("[", ".").replace("]", "")


def refusal(rule: str, place: object, message: str, *, signature: bool = False, code: str = "") -> Refusal:
    message = f"{dotted(place)}: {message}" if place else message
    return Refusal(400, rule, message, str(place), signature, code)


def faults(prompt: Prompt, model: ModelRules, whole: bool, since: int) -> Iterator[Refusal]:
    yield from _settings(prompt)
    yield from thinking_faults(prompt.fields, model)
    yield from _messages(prompt, model, prompt.items_before(since))
    yield from _markers(prompt)
    yield from _texts(prompt, since)
    for at in prompt.where(has_a_lone_surrogate):
        # github.com/anthropics/claude-code/issues/60394
        message = "The request body is not valid JSON: no low surrogate in string"
        yield Refusal(400, "lone_surrogate", message, str(prompt.places[at]))
    yield from _tools(prompt)
    yield from _client_tools(prompt, whole, max(since, prompt.head))
    if whole:
        yield from _server_tools(prompt)


def _settings(prompt: Prompt) -> Iterator[Refusal]:
    fields, parameters = prompt.fields, prompt.parameters
    limit = fields.get("max_tokens")
    if not isinstance(limit, int) or limit < 0:
        yield refusal("max_tokens", "max_tokens", "Field required" if limit is None else "must be 0 or more")
    elif limit == 0 and (
        prompt.streamed
        or setting(fields, "thinking.type") == "enabled"
        or setting(fields, "output_config.format")
        or parameters.get("tool_choice.type") in ("any", "tool")
    ):
        message = "0 cannot be used with streaming, thinking, an output format or a forced tool"
        yield refusal("max_tokens", "max_tokens", message)


def thinking_faults(fields: Fields, model: ModelRules) -> Iterator[Refusal]:
    kind, budget = setting(fields, "thinking.type"), setting(fields, "thinking.budget_tokens")
    if kind in ModelRules().thinking_types and kind not in model.thinking_types:
        yield refusal(
            "thinking_type", "thinking.type", f'"thinking.type.{kind}" is not supported for this model.'
        )
    if kind == "enabled" and not (isinstance(budget, int) and budget >= _LEAST_BUDGET):
        message = f"Input should be greater than or equal to {_LEAST_BUDGET}"
        yield refusal("thinking_budget", "thinking.budget_tokens", message)
    if setting(fields, "tool_choice.type") in ("any", "tool"):
        if kind == "enabled":
            yield refusal(
                "forced_tool", "tool_choice", "Thinking may not be enabled when tool_choice forces tool use."
            )
        elif not model.forced_tools:
            yield refusal(
                "forced_tool", "tool_choice", 'type "tool" and "any" are not supported for this model.'
            )
    if setting(fields, "thinking.block_binding") and setting(fields, "thinking.type") == "disabled":
        yield refusal("block_binding", "thinking.block_binding", "cannot be set with thinking off")
    # github.com/Yeachan-Heo/gajae-code/issues/4380. Models that take no budget may think unasked.
    is_off = kind == "disabled" or (kind is None and "enabled" in model.thinking_types)
    if is_off and "'clear_thinking_" in repr(setting(fields, "context_management.edits")):
        message = "the `clear_thinking` strategy requires `thinking` to be enabled or adaptive"
        yield refusal("stray_setting", "context_management", message)


def _messages(prompt: Prompt, model: ModelRules, first: int) -> Iterator[Refusal]:
    history = prompt.history
    if not 0 < len(history) <= _MOST_MESSAGES:
        yield refusal("message_count", "messages", f"from 1 to {_MOST_MESSAGES} messages are required")
        return
    for at, item in enumerate(history[first:], first):
        if not item.blocks and (item.role != "assistant" or at < len(history) - 1):
            message = (
                "all messages must have non-empty content except for the optional final assistant message"
            )
            yield refusal("empty_message", f"messages[{at}]", message)
        elif item.value.get(MARKER) is not None:
            yield refusal("unknown_field", f"messages[{at}].{MARKER}", EXTRA_INPUT)
        elif item.role == "system" and (fault := _misplaced_system(prompt, at, model)):
            yield refusal("system_message", f"messages[{at}]", fault)
    last = history[-1]
    if last.role == "assistant" and last.blocks and not model.prefill and not _resumes(prompt):
        message = (
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )
        yield Refusal(400, "prefill", message, f"messages[{len(history) - 1}]")


def _resumes(prompt: Prompt) -> bool:
    """A turn that a server-side tool, a compaction, a limit or a refusal paused is sent back as it is."""
    return any(setting(prompt.fields, path) for path in _RESUMING) or any(
        block.kind is Kind.OTHER for block in prompt.history[-1].blocks
    )


def _misplaced_system(prompt: Prompt, at: int, model: ModelRules) -> str:
    history = prompt.history
    if not model.system_messages:
        return "this model does not support the role `system` in messages"
    if history[at].blocks[0].type == "settings":
        return ""
    before = history[at - 1] if at else None
    if not before or (before.role == "assistant" and not before.blocks[-1].type.endswith("_tool_result")):
        return "a `system` message must follow a user turn or a server tool result"
    if at + 1 < len(history) and history[at + 1].role == "user":
        return "a `system` message must end the conversation or be followed by an assistant turn"
    return ""


def _markers(prompt: Prompt) -> Iterator[Refusal]:
    found = 0
    for place, block, mark in marks(prompt):
        found += 1
        if mark.get("type") != "ephemeral" or str(mark.get("ttl") or "5m") not in LIFETIMES:
            yield refusal("marker_value", place, "must have type 'ephemeral', and a ttl of '5m' or '1h'")
        elif block and block.kind is Kind.THINKING:
            yield refusal("marker_place", place, EXTRA_INPUT)
        elif block and block.kind is Kind.TEXT and block.value.get(MARKER) != mark:
            yield refusal("marker_place", place, "cache_control cannot be set for a citation")
        elif block and block.kind is Kind.TEXT and not block.text:
            yield refusal("marker_place", place, "cache_control cannot be set for empty text blocks")
        elif block and block.kind is Kind.TOOL and block.value.get("defer_loading"):
            yield refusal("marker_place", place, "cache_control cannot be set for a tool with defer_loading")
    yield from marker_limits(prompt, found)


def marker_limits(prompt: Prompt, found: int) -> Iterator[Refusal]:
    """Claude's rules on the order and the number of markers, in any dialect. `found` were sent."""
    for earlier, later in pairwise(prompt.markers):
        place = f"{prompt.places[later.block]}.{MARKER}.ttl"
        if later.top_level and later.block == earlier.block and later.seconds != earlier.seconds:
            yield refusal("marker_ttl", place, "differs from the ttl of the top-level cache_control")
        elif later.seconds > earlier.seconds:
            message = "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
            yield refusal("marker_ttl", place, message)
    if found > _MOST_MARKERS:
        message = f"A maximum of {_MOST_MARKERS} blocks with cache_control may be provided. Found {found}."
        yield refusal("marker_count", "", message)


def marks(prompt: Prompt) -> Iterator[tuple[str, Block | None, Mapping[str, object]]]:
    """Every marker that was sent, those on blocks that are not rendered included."""
    for name, items in prompt.items.items():
        for at in compress(count(), map(_MARKS, items)):
            item = items[at]
            for offset, mark in item.marks:
                yield f"{name}[{at}]{item.inners[offset]}.{MARKER}", item.blocks[offset], mark
    if (top_level := prompt.fields.get(MARKER)) is not None:
        yield MARKER, None, top_level


def _texts(prompt: Prompt, since: int) -> Iterator[Refusal]:
    for at, block in enumerate(prompt.blocks[since:], since):
        is_blank = not block.text or block.text.isspace()
        if is_blank and block.kind is Kind.TEXT and not (block.text and _among_content(prompt, at)):
            needed = "contain non-whitespace text" if block.text else "be non-empty"
            yield refusal("blank_text", prompt.places[at], f"text content blocks must {needed}")


def _among_content(prompt: Prompt, at: int) -> bool:
    """Whitespace passes in a message that has anything else.

    LibreChat-AI/agents#124 saw it beside text, and real transcripts have it beside thinking and calls.
    """
    place = prompt.places[at]
    return place.field == "messages" and place.item is not None and _has_content(prompt.history[place.item])


@lru_cache(maxsize=1)  # One message may hold very many blank blocks.
def _has_content(message: Item) -> bool:
    return any(block.kind is not Kind.TEXT or block.text.strip() for block in message.blocks)


def _tools(prompt: Prompt) -> Iterator[Refusal]:
    tools = [item.blocks[0] for item in prompt.items.get("tools", ())]
    names = [tool.name for tool in tools if tool.name]
    if len(set(names)) < len(names):
        yield refusal("duplicate_tool", "tools", "Tool names must be unique.")
    if tools and all(tool.value.get("defer_loading") for tool in tools):
        yield refusal("all_deferred", "tools", "At least one tool must have defer_loading=false.")
    # A toolset, a thread, a system message or a compaction can bring tools that are not listed by name.
    if len(names) < len(tools) or not prompt.parameters.keys().isdisjoint(("mcp_servers", THREAD)):
        return
    for at in prompt.where(HAS_MEDIA):
        block = prompt.blocks[at]
        if block.type == "tool_addition" or (block.type == "compaction" and block.value.get("tool_changes")):
            return
        for part in block.media:
            if part.get("type") == "tool_reference" and part.get("tool_name") not in names:
                message = f"Tool reference '{part.get('tool_name')}' not found in available tools"
                yield refusal("tool_reference", prompt.places[at], message)


def _client_tools(prompt: Prompt, whole: bool, since: int) -> Iterator[Refusal]:
    """Consecutive messages of one role are one turn. The API has accepted an id that an earlier turn used."""
    blocks, places = prompt.blocks, prompt.places
    waiting: dict[str, int] = {}
    running: set[str] = set()
    for role, turn in groupby(range(since, len(blocks)), lambda at: blocks[at].role):
        unanswered, waiting = waiting, {}
        answered: set[str] = set()
        for at in turn:
            block, call_id = blocks[at], blocks[at].call_id
            if block.kind is Kind.RESULT:
                due = unanswered.pop(call_id, None) is not None or call_id in running or not whole
                stray = role != "user" or not due
                if stray and call_id in answered:
                    yield refusal("duplicate_result", places[at], f"{_SECOND_RESULT}: {call_id}")
                elif stray:
                    yield _stray_result(places[at], call_id, "tool_result", "tool_use")
                answered.add(call_id)
                (running.add if block.value.get("status") == "running" else running.discard)(call_id)
            elif unanswered:
                break
            elif block.kind is Kind.CALL:
                if call_id in waiting:
                    yield refusal("duplicate_call", places[at], "`tool_use` ids must be unique")
                elif role != "assistant":
                    yield refusal("call_role", places[at], "`tool_use` blocks belong in assistant messages")
                waiting[call_id] = at
        if unanswered:
            yield _unanswered(prompt, unanswered)
    if waiting:
        yield _unanswered(prompt, waiting)


def _server_tools(prompt: Prompt) -> Iterator[Refusal]:
    called: set[str] = set()
    for at in prompt.where(HAS_MEDIA):
        block = prompt.blocks[at]
        if block.call_id and block.kind is Kind.OTHER:
            if block.type.endswith("_tool_use"):
                called.add(block.call_id)
            elif block.call_id not in called:
                yield _stray_result(prompt.places[at], block.call_id, block.type, "server_tool_use")


def _stray_result(place: Place, call_id: str, kind: str, call: str) -> Refusal:
    where = "in the previous message" if call == "tool_use" else "before it"
    message = (
        f"unexpected `tool_use_id` found in `{kind}` blocks: {call_id}. "
        f"Each `{kind}` block must have a corresponding `{call}` block {where}."
    )
    return refusal("orphaned_result", place, message)


def _unanswered(prompt: Prompt, calls: Mapping[str, int]) -> Refusal:
    return refusal(
        "unanswered_call",
        f"messages[{prompt.places[min(calls.values())].item}]",
        f"`tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(calls)}. "
        "Each `tool_use` block must have a corresponding `tool_result` block in the next message.",
    )


def bad_seal(fault: SealFault, prompt: Prompt, at: int, issued: Block) -> Refusal:
    block, place = prompt.blocks[at], prompt.places[at]
    rule, code = "bad_signature", ""
    if fault is SealFault.MISPLACED:
        rule, message = "prefix_binding", f"{_INVALID}. The block is bound to a different conversation."
    elif block.type == "compaction":
        message, code = "the `compaction` block is not as it was issued", _compaction_code(block, issued)
    elif block.kind is not Kind.THINKING:
        message = f"Invalid sealed content in `{block.type}` block"
    elif fault is SealFault.MISSING or any(
        item.role == "assistant" for item in prompt.history[(place.item or 0) + 1 :]
    ):
        message = _INVALID
    else:
        message = (
            "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
        )
    found = refusal(rule, place, message, signature=True, code=code)
    is_threshold_compaction = block.type == "compaction" and not issued.value.get("signature")
    return replace(found, assumption=_COMPACTION_IS_CHECKED) if is_threshold_compaction else found


def _compaction_code(sent: Block, issued: Block) -> str:
    for field in ("content", "tool_changes"):
        if sent.value.get(field) != issued.value.get(field):
            return f"compaction_{field}_mismatch"
    return "compaction_signature_invalid"
