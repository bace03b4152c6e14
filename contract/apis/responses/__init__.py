"""OpenAI's Responses, as the judge sees it."""

from collections.abc import Iterator, Mapping

from distil.contract.apis.dialect import ReplyOptions, by_tool_choice
from distil.contract.apis.openai import OpenAI, cache_option_faults, tool
from distil.contract.apis.openai_rules import responses_faults
from distil.contract.apis.refusal import ModelRules, Refusal
from distil.contract.apis.responses.blocks import input_item, instructions
from distil.contract.apis.responses.service import ResponsesService
from distil.contract.apis.responses.stream import stream_faults
from distil.contract.apis.service import Json, Service
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import without_unread
from distil.contract.prompt.grammar import ItemReader
from distil.contract.prompt.model import Block, Item, Kind, Prompt, Zone
from distil.contract.prompt.parameters import STORED_RESPONSES, Row, setting
from distil.shapes.apis.pieces import as_blocks
from distil.shapes.apis.responses import finished_items
from distil.shapes.replies import items_of
from distil.wire.api import Api


class Responses(OpenAI):
    api = Api.RESPONSES
    history_required = False
    string_fields = ("instructions", "input")
    unchecked_parts = ()
    thinking_is_plain_text = long_tool_preamble = long_markers_unsure = False
    signatures_cover_thoughts, messages_have_phases = False, True
    thinking_may_bind = False
    on_by_default: tuple[str, ...] = ("store", "strict")
    previous_reply_field = "previous_response_id"
    service: type[Service] = ResponsesService
    stream_faults = staticmethod(stream_faults)
    own_parameters = (
        Row("text.format", Zone.TOOLS, ({"type": "text"},)),
        Row("reasoning.effort", Zone.TOOLS),
        Row("text.verbosity", Zone.TOOLS, ("medium",)),
        Row("context_management", Zone.TOOLS),
        *(Row(path, Zone.MESSAGES) for path in STORED_RESPONSES),
    )

    def item_readers(self, assumed: Assumptions) -> Mapping[str, ItemReader]:
        return {"tools": tool, "instructions": instructions, "input": input_item}

    def faults(self, prompt: Prompt, model: ModelRules, whole: bool, since: int) -> Iterator[Refusal]:
        yield from cache_option_faults(prompt, model, ["30m", "12h"])
        yield from responses_faults(prompt, since)
        if all(map(prompt.fields.get, STORED_RESPONSES)):
            message = (
                "Mutually exclusive parameters: provide only one of 'previous_response_id' or 'conversation'."
            )
            yield Refusal(400, "two_histories", message, "conversation", code="mutually_exclusive_parameters")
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

    def seal_is_intact(self, issued: Block, sent: Block) -> bool:
        ids = {issued.value.get("id"), sent.value.get("id")} if sent.kind is Kind.THINKING else set()
        return issued.opaque == sent.opaque and len(ids - {None}) < 2

    def as_replied(self, item: Item) -> list[Json]:
        if item.value.get("type", "message") != "message":
            return [item.value]
        parts = as_blocks(item.value["content"], "output_text")
        content = [{"annotations": [], **without_unread(part)} for part in parts]
        return [{"type": "message", "status": "completed", **item.value, "content": content}]

    def reply_options(self, prompt: Prompt) -> ReplyOptions:
        effort = setting(prompt.fields, "reasoning.effort")
        thinking = effort != "none" and not prompt.model.startswith(("gpt-3", "gpt-4"))
        return by_tool_choice(prompt.fields, "text.format.schema")._replace(thinking=thinking)

    def ending(self, answer: Json) -> Mapping[str, list[object]]:
        phases = [item["phase"] for item in items_of(self.api, answer) if item.get("phase")]
        return {"status": [answer["status"]] if answer.get("status") else [], "phase": phases}

    def reports_usage(self, prompt: Prompt) -> bool:
        return True

    def answer_by_item(self, stream: bytes) -> Json:
        return {"output": finished_items(stream)}
