"""What OpenAI's two dialects, Chat Completions and Responses, have in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from distil.contract.apis.refusal import ModelRules, Refusal, SealFault, context_length_exceeded
from distil.contract.apis.service import Json
from distil.contract.prompt import drafts
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import Envelope, an_array, an_object, string_at
from distil.contract.prompt.drafts import Draft
from distil.contract.prompt.grammar import Distinctions, Fields
from distil.contract.prompt.model import HALF_AN_HOUR, TWELVE_HOURS, Block, Item, Marker, Prompt, Zone
from distil.contract.prompt.parameters import Parameter, Row, in_force, setting
from distil.wire.api import Api
from distil.wire.apis import history_field

_LIFETIMES = {"30m": HALF_AN_HOUR, "12h": TWELVE_HOURS}
_LISTED_MODELS = ("gpt-6.3-astra", "gpt-5.6-sol", "gpt-5.5", "gpt-5")
# OpenAI renders its settings into hidden text ahead of the tools.
_SHARED_PARAMETERS = (
    Row("prompt_cache_key", Zone.TOOLS),
    Row("service_tier", Zone.TOOLS, ("auto", "default")),
    Row("parallel_tool_calls", Zone.TOOLS, (True,)),
)
MARKER = "prompt_cache_breakpoint"
_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
BOOKKEEPING = ("id", "status", "internal_chat_message_metadata_passthrough", "parsed_arguments")


class OpenAI:
    api: Api
    own_parameters: Sequence[Row]
    probe_model = "gpt-5.5"
    is_protobuf_json = False
    tools_holder = ""
    opening_system_messages_are_head = True
    too_long = staticmethod(context_length_exceeded)

    def parameters(self, model: str, fields: Fields, betas: str, assumed: Assumptions) -> Iterator[Parameter]:
        return in_force((*_SHARED_PARAMETERS, *self.own_parameters), fields)

    def marker_seconds(self, mark: Mapping[str, Any], fields: Fields) -> float:
        ttl = mark.get("ttl") or setting(fields, "prompt_cache_options.ttl")
        return _LIFETIMES.get(str(ttl), HALF_AN_HOUR)

    def top_level_marker(self, blocks: Sequence[Block], fields: Fields) -> Marker | None:
        return None

    def distinctions(self, assumed: Assumptions) -> Distinctions:
        return Distinctions(
            assumed.key_order_counts, texts_of_two_messages=True, string_content=assumed.openai_string_counts
        )

    def header_faults(self, prompt: Prompt, headers: Mapping[str, str], strict: bool) -> Iterator[Refusal]:
        return iter(())

    def bad_seal(self, fault: SealFault, prompt: Prompt, at: int, issued: Block) -> Refusal:
        message = f"The encrypted content for item {prompt.blocks[at].value.get('id')} could not be verified."
        place = str(prompt.places[at])
        return Refusal(400, "bad_signature", message, place, True, "invalid_encrypted_content")

    def ignored_blocks(self, prompt: Prompt) -> Iterable[int]:
        return ()

    def may_clear_results(self, fields: Fields) -> bool:
        return bool(fields.get("truncation") == "auto")

    def only_warms_cache(self, fields: Fields) -> bool:
        return setting(fields, "prompt_cache_options.prewarm") is True or fields.get("generate") is False

    def amend_answer(
        self, answer: Json, prompt: Prompt, thinking_tokens: int, dropped: Sequence[int]
    ) -> None:
        pass

    def smallest_request(self, model: str, text: str) -> tuple[dict[str, str], Json]:
        return {}, {"model": model, history_field(self.api): [{"role": "user", "content": text}]}

    def model_list(self) -> Json:
        listed = [
            {"id": name, "object": "model", "created": 0, "owned_by": "mock"} for name in _LISTED_MODELS
        ]
        return {"object": "list", "data": listed}

    def leaves_a_block_open(self, stream: bytes) -> bool:
        return False


def cache_option_faults(prompt: Prompt, model: ModelRules, ttls: Sequence[str]) -> Iterator[Refusal]:
    fields = prompt.fields
    unsupported = {
        # OpenRouter drops the markers that one of its `openai/` models does not take.
        MARKER: prompt.markers and not model.breakpoints and not prompt.model.startswith("openai/"),
        "prompt_cache_options": fields.get("prompt_cache_options") and not model.breakpoints,
        "prompt_cache_retention": model.refused_retention
        and fields.get("prompt_cache_retention") == model.refused_retention,
    }
    for name in filter(unsupported.get, unsupported):
        yield Refusal(
            400,
            "unsupported_cache_option",
            f"{name} is not supported on this model",
            name,
            code="invalid_parameter",
        )
    allowed = {"prompt_cache_options.ttl": ttls, "prompt_cache_options.mode": ("implicit", "explicit")}
    for path, values in allowed.items():
        if (value := setting(fields, path)) not in (None, *values):
            message = f"Invalid value: {value!r}. Supported values are: {', '.join(values)}."
            yield Refusal(400, "marker_value", message, path, code="invalid_value")


def tool(value: object, assumed: Assumptions, *markers: str) -> Item:
    definition = an_object(value, "a tool")
    inside = definition.get("function") or definition.get("custom") or definition
    name = an_object(inside, "a tool's definition").get("name", definition.get("type"))
    rendered = assumed.deferred_tools_rendered or not definition.get("defer_loading")
    return drafts.item(
        "", value, [drafts.tool(definition, Envelope(definition, *markers), name)], rendered=rendered
    )


def content_of(holder: dict[str, Any], *other_markers: str) -> list[Draft]:
    content = holder.get("content")
    if content is None or content == "":
        return []
    if isinstance(content, str):
        return [drafts.plain_text(content, ".content")]
    parts = an_array(content, "`content`, unless a string,")
    return drafts.placed((drafts.content_part(part, MARKER, *other_markers) for part in parts), ".content")


def message_of(holder: dict[str, Any], found: list[Draft], *known: str) -> Item:
    """Where a message begins counts in both dialects."""
    role = _ROLES.get(string_at(holder, "role"))
    if role is None:
        raise ValueError("`role` must be user, assistant, system or developer")
    opening = drafts.beside(holder, "content", *BOOKKEEPING, *known)
    return drafts.item(role, holder, found or [drafts.plain_text("", ".content")], opening)
