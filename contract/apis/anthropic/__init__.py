"""Anthropic's Messages, as the judge sees it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from distil.contract.apis.anthropic import rules
from distil.contract.apis.anthropic.blocks import (
    LIFETIMES,
    MARKER,
    message,
    placed_by_the_provider,
    system,
    tool,
)
from distil.contract.apis.anthropic.headers import header_faults, with_those_in_the_body
from distil.contract.apis.anthropic.service import AnthropicService
from distil.contract.apis.anthropic.stream import stream_faults
from distil.contract.apis.dialect import ReplyOptions, by_tool_choice
from distil.contract.apis.refusal import Refusal
from distil.contract.apis.service import Json, Service
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import an_object
from distil.contract.prompt.grammar import Distinctions, Fields, ItemReader
from distil.contract.prompt.model import FIVE_MINUTES, HAS_MEDIA, Block, Item, Marker, Prompt, Zone
from distil.contract.prompt.parameters import BETA_HEADER, THREAD, Parameter, Row, in_force
from distil.shapes.apis.pieces import as_blocks
from distil.shapes.reply import Call, Text
from distil.wire import eventstream
from distil.wire.api import Api

_BLOCK_EDGE = re.compile(rb"\nevent: ?content_block_(start|stop)")
_LISTED_MODELS = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5", "claude-sonnet-4-5")
# From the Claude models' overview pages. Stating a default equals leaving it out.
_MEDIUM_EFFORT = re.compile(r"(opus-5[-.][56]|sonnet-5[-.]6|haiku-5[-.]5)\b")
_THINKS_ONLY_IF_ASKED = re.compile(r"claude-3|(opus|sonnet|haiku)-4")


class Anthropic:
    api = Api.ANTHROPIC
    probe_model = "claude-sonnet-4-6"
    history_required = True
    string_fields: tuple[str, ...] = ("system",)
    unchecked_parts = (Text, Call)
    is_protobuf_json = opening_system_messages_are_head = False
    thinking_is_plain_text = long_tool_preamble = long_markers_unsure = False
    signatures_cover_thoughts = messages_have_phases = False
    thinking_may_bind = True
    on_by_default: tuple[str, ...] = ()
    previous_reply_field = tools_holder = ""
    service: type[Service] = AnthropicService
    faults = staticmethod(rules.faults)
    stream_faults = staticmethod(stream_faults)
    bad_seal = staticmethod(rules.bad_seal)

    def item_readers(self, assumed: Assumptions) -> Mapping[str, ItemReader]:
        return {"tools": tool, "system": system, "messages": message}

    def parameters(self, model: str, fields: Fields, betas: str, assumed: Assumptions) -> Iterator[Parameter]:
        thinking = "disabled" if _THINKS_ONLY_IF_ASKED.search(model) else "adaptive"
        effort = "medium" if _MEDIUM_EFFORT.search(model) else "high"
        rows = (
            Row("mcp_servers", Zone.TOOLS),
            Row("speed", Zone.SYSTEM, ("standard",)),
            Row(THREAD, Zone.MESSAGES),
            Row("tool_choice.type", Zone.MESSAGES, ("auto",)),
            Row("tool_choice.name", Zone.MESSAGES),
            Row("tool_choice.disable_parallel_tool_use", Zone.MESSAGES, (False,)),
            Row("thinking.type", assumed.thinking_zone, (thinking,)),
            Row("thinking.budget_tokens", assumed.thinking_zone),
            Row("output_config.effort", assumed.thinking_zone, (effort,)),
            Row("output_config.format", assumed.format_zone),
            Row("context_management", assumed.format_zone),
        )
        yield from in_force(rows, fields)
        betas = with_those_in_the_body({BETA_HEADER: betas}, fields)[BETA_HEADER]
        names = sorted({name.strip() for name in betas.split(",")} - {""})
        if names and assumed.beta_zone:
            yield assumed.beta_zone, BETA_HEADER, names

    def marker_seconds(self, mark: Mapping[str, Any], fields: Fields) -> float:
        return LIFETIMES.get(str(mark.get("ttl")), FIVE_MINUTES)

    def top_level_marker(self, blocks: Sequence[Block], fields: Fields) -> Marker | None:
        if (mark := fields.get(MARKER)) is None:
            return None
        seconds = self.marker_seconds(an_object(mark, "`cache_control`"), fields)
        return placed_by_the_provider(blocks, seconds)

    def distinctions(self, assumed: Assumptions) -> Distinctions:
        return Distinctions(message_ends=assumed.message_ends_count)

    def header_faults(self, prompt: Prompt, headers: Mapping[str, str], strict: bool) -> Iterator[Refusal]:
        return header_faults(prompt, with_those_in_the_body(headers, prompt.fields), strict)

    def too_long(self, tokens: int, window: int) -> Refusal:
        return Refusal(400, "too_long", f"prompt is too long: {tokens} tokens > {window} maximum")

    def seal_is_intact(self, issued: Block, sent: Block) -> bool:
        return issued.opaque == sent.opaque

    def ignored_blocks(self, prompt: Prompt) -> list[int]:
        return [*_summarised(prompt), *_cleared(prompt)]

    def may_clear_results(self, fields: Fields) -> bool:
        return "clear_tool_uses" in str(fields.get("context_management"))

    def only_warms_cache(self, fields: Fields) -> bool:
        return fields.get("max_tokens") == 0

    def as_replied(self, item: Item) -> list[Json]:
        return as_blocks(item.value["content"], "text")

    def reply_options(self, prompt: Prompt) -> ReplyOptions:
        return by_tool_choice(prompt.fields, "output_config.format.schema")

    def amend_answer(
        self, answer: Json, prompt: Prompt, thinking_tokens: int, dropped: Sequence[int]
    ) -> None:
        if speed := prompt.parameters.get("speed"):
            answer["usage"]["speed"] = speed
        if self.only_warms_cache(prompt.fields):
            answer["stop_reason"] = "max_tokens"
        if paths := [rules.dotted(prompt.places[at]) for at in dropped]:
            answer["input_transformations"] = [
                {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
                for path in paths
            ]

    def smallest_request(self, model: str, text: str) -> tuple[dict[str, str], Json]:
        body = {"model": model, "messages": [{"role": "user", "content": text}], "max_tokens": 16}
        return {"anthropic-version": "2023-06-01"}, body

    def model_list(self) -> Json:
        names = _LISTED_MODELS
        listed = [
            {"type": "model", "id": name, "display_name": name, "created_at": "2027-01-01T00:00:00Z"}
            for name in names
        ]
        return {"data": listed, "has_more": False, "first_id": names[0], "last_id": names[-1]}

    def ending(self, answer: Json) -> Mapping[str, list[object]]:
        return {"stop reason": [reason] if (reason := answer.get("stop_reason")) else []}

    def reports_usage(self, prompt: Prompt) -> bool:
        return True

    def leaves_a_block_open(self, stream: bytes) -> bool:
        edges = _BLOCK_EDGE.findall(eventstream.to_sse(stream) if eventstream.begins(stream) else stream)
        return edges.count(b"start") > edges.count(b"stop")

    def answer_by_item(self, stream: bytes) -> None:
        return None


def _summarised(prompt: Prompt) -> range:
    """Under threshold compaction, Anthropic ignores the messages before the latest summary."""
    if "compact_" in str(prompt.parameters.get("context_management")):
        for at in reversed(prompt.where(HAS_MEDIA)):
            block = prompt.blocks[at]
            if at >= prompt.head and block.type == "compaction" and block.value.get("content"):
                return range(prompt.head, at)
    return range(0)


def _cleared(prompt: Prompt) -> list[int]:
    """System text that asked to be shown only until the next user message."""
    history, found = prompt.history, []
    for at in prompt.where(_is_system_text):
        after = prompt.items_before(at + 1)
        if after and history[after - 1].value.get("clear_at") == "next_user_message":
            found += [at] * any(item.role == "user" for item in history[after:])
    return found


def _is_system_text(block: Block) -> bool:
    return block.role == "system" and bool(block.text)
