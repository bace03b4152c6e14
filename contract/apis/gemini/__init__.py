"""Google's generateContent, as the judge sees it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from distil.contract.apis.dialect import ReplyOptions
from distil.contract.apis.gemini import rules
from distil.contract.apis.gemini.blocks import content, system, tool
from distil.contract.apis.gemini.service import GeminiService
from distil.contract.apis.refusal import Refusal, SealFault, context_length_exceeded
from distil.contract.apis.service import Json, Service
from distil.contract.apis.streams import END_MARK, Event, StreamFault, disagrees
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import camel_case
from distil.contract.prompt.grammar import Distinctions, Fields, ItemReader
from distil.contract.prompt.model import Block, Item, Prompt, Zone
from distil.contract.prompt.parameters import Parameter, Row, in_force, setting
from distil.shapes.reply import Text
from distil.wire.api import Api

_LISTED_MODELS = ("gemini-4-argon", "gemini-3.8-flash", "gemini-2.5-flash")


class Gemini:
    api = Api.GEMINI
    probe_model = "gemini-2.5-flash"
    history_required = True
    string_fields = ()
    unchecked_parts = (Text,)
    is_protobuf_json = opening_system_messages_are_head = True
    thinking_is_plain_text = long_tool_preamble = long_markers_unsure = False
    signatures_cover_thoughts, messages_have_phases = True, False
    thinking_may_bind = False
    on_by_default: tuple[str, ...] = ()
    previous_reply_field = tools_holder = ""
    service: type[Service] = GeminiService
    faults = staticmethod(rules.faults)
    too_long = staticmethod(context_length_exceeded)

    def item_readers(self, assumed: Assumptions) -> Mapping[str, ItemReader]:
        if assumed.gemini_system_first:
            return {"systemInstruction": system, "tools": tool, "contents": content}
        return {"tools": tool, "systemInstruction": system, "contents": content}

    def parameters(self, model: str, fields: Fields, betas: str, assumed: Assumptions) -> Iterator[Parameter]:
        rows = Row("cachedContent", Zone.TOOLS), Row("toolConfig", assumed.tool_config_zone)
        return in_force(rows, fields, camel=True)

    def marker_seconds(self, mark: Mapping[str, Any], fields: Fields) -> float:
        return 0.0  # It has no markers.

    def top_level_marker(self, blocks: Sequence[Block], fields: Fields) -> None:
        return None

    def distinctions(self, assumed: Assumptions) -> Distinctions:
        return Distinctions(
            assumed.key_order_counts,
            assumed.gemini_tool_order_counts,
            message_ends=assumed.message_ends_count,
        )

    def header_faults(self, prompt: Prompt, headers: Mapping[str, str], strict: bool) -> Iterator[Refusal]:
        return iter(())

    def seal_is_intact(self, issued: Block, sent: Block) -> bool:
        if issued.type == sent.type == "text" and issued.kind is sent.kind:
            # A client that keeps each streamed fragment as a part has the signature on the last one.
            return issued.text.endswith(sent.text)
        return issued.opaque == sent.opaque

    def bad_seal(self, fault: SealFault, prompt: Prompt, at: int, issued: Block) -> Refusal:
        return Refusal(400, "bad_signature", "Corrupted thought signature.", str(prompt.places[at]), True)

    def ignored_blocks(self, prompt: Prompt) -> Iterable[int]:
        return ()

    def may_clear_results(self, fields: Fields) -> bool:
        return False

    def only_warms_cache(self, fields: Fields) -> bool:
        return False

    def as_replied(self, item: Item) -> list[Json]:
        return [block.value for block in item.blocks]

    def reply_options(self, prompt: Prompt) -> ReplyOptions:
        generation = _camel_cased(prompt.fields.get("generationConfig"), 2)
        calling = setting(_camel_cased(prompt.fields.get("toolConfig"), 2), "functionCallingConfig")
        return ReplyOptions(
            thinking=setting(generation, "thinkingConfig.includeThoughts") is True,
            schema=setting(generation, "responseJsonSchema") or setting(generation, "responseSchema"),
            tool_mode=setting(calling, "mode"),
            tool_names=setting(calling, "allowedFunctionNames"),
        )

    def amend_answer(
        self, answer: Json, prompt: Prompt, thinking_tokens: int, dropped: Sequence[int]
    ) -> None:
        if thinking_tokens:
            answer["usageMetadata"]["candidatesTokenCount"] -= thinking_tokens
            answer["usageMetadata"]["thoughtsTokenCount"] = thinking_tokens

    def smallest_request(self, model: str, text: str) -> tuple[dict[str, str], Json]:
        return {}, {"contents": [{"role": "user", "parts": [{"text": text}]}]}

    def model_list(self) -> Json:
        return {"models": [{"name": f"models/{name}"} for name in _LISTED_MODELS]}

    def ending(self, answer: Json) -> Mapping[str, list[object]]:
        reason = (answer.get("candidates") or [{}])[0].get("finishReason")
        return {"stop reason": [reason] if reason else []}

    def reports_usage(self, prompt: Prompt) -> bool:
        return True

    def leaves_a_block_open(self, stream: bytes) -> bool:
        return False

    def stream_faults(self, events: Sequence[Event], prompt: Prompt) -> Iterator[StreamFault]:
        for event in events:
            if event.kind == END_MARK:
                message = f"holds {END_MARK}, which Google's SDK fails to read as JSON"
                yield StreamFault("added-end-mark", f"added {END_MARK}", message, event)
            elif event.data and event.data.get("responseId") != events[0].data.get("responseId"):
                yield disagrees("the response id", event)

    def answer_by_item(self, stream: bytes) -> None:
        return None


def _camel_cased(value: object, depth: int) -> object:
    """The names of settings may be in snake_case. Those inside a schema are the user's own."""
    if not depth or not isinstance(value, dict):
        return value
    return {
        camel_case(key): each if "chema" in key else _camel_cased(each, depth - 1)
        for key, each in value.items()
    }
