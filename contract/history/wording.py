"""The settings of a request and the fields of its blocks, in words that both sides of a target share."""

from typing import Any, Protocol

from distil.contract.apis import dialect_of
from distil.contract.prompt.canonical import Envelope
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.provider.facts import facts_for
from distil.contract.translation.apis import translator_of
from distil.contract.translation.neutral import Part
from distil.contract.translation.reading import parts_of, settings_of
from distil.contract.translation.writing import expressible

Json = dict[str, Any]

_NOT_STEERING = frozenset(
    {
        *("model", "stream", "stream_options", "store"),
        *("metadata", "client_metadata", "labels", "user", "safety_identifier"),
        # Other clauses judge these.
        *("prompt_cache_key", "prompt_cache_retention", "context_management", "previous_response_id"),
    }
)
_NOTES_ON_A_BLOCK = frozenset(
    {
        *("id", "annotations", "logprobs", "parsed", "parsed_arguments", "metadata"),
        "internal_chat_message_metadata_passthrough",
        *("role", "phase", "reasoning_content", "thoughtSignature"),  # Other rules judge these.
    }
)
_CONTENT = frozenset(
    {"content", "parts", "tool_calls", "text", "output", "response", "input", "arguments", "args"}
)


class Wording(Protocol):
    """Puts both sides of a turn into the same words, less whatever the upstream could not express."""

    results_hold_media: bool
    keeps_values: bool
    """A field must keep its value too. Two dialects have different scales, such as for effort."""

    def can_say(self, block: Block) -> bool:
        """Whether the upstream has any way to say one of the client's blocks."""

    def settings(self, prompt: Prompt) -> Json: ...

    def fields(self, prompt: Prompt, block: Block, holder: object) -> Json:
        """All that a block says besides its text. `holder` is the message that it stands in, if any."""


class _OwnWords:
    """For two requests in one dialect: every field, as it is named there."""

    results_hold_media = keeps_values = True

    def settings(self, prompt: Prompt) -> Json:
        return _less(_canonical(prompt, dict(prompt.fields)), _NOT_STEERING)

    def fields(self, prompt: Prompt, block: Block, holder: object) -> Json:
        own = _canonical(prompt, block.value)
        if block.kind is Kind.TOOL:
            is_strict = "strict" in dialect_of(prompt.api).on_by_default and own.get("type") == "function"
            return {"strict": True} | own if is_strict else own
        if block.kind is Kind.OTHER:
            return own if block.type == "item_reference" else _less(own, _NOTES_ON_A_BLOCK)
        # Chat and Gemini nest a call or a result one level down.
        inner = {
            name: _less(each, _NOTES_ON_A_BLOCK | _CONTENT)
            for name, each in own.items()
            if isinstance(each, dict)
        }
        around = _canonical(prompt, _less(holder, _CONTENT)) if isinstance(holder, dict) else {}
        failed = {"is_error": True} if setting(own, "functionResponse.response.error") else {}
        return _less(around | own | inner | failed, _NOTES_ON_A_BLOCK | _CONTENT | {"type"})

    def can_say(self, block: Block) -> bool:
        return True


class _NeutralWords:
    """For two dialects: what the neutral form holds, as far as the upstream can express it."""

    keeps_values = False

    def __init__(self, sent: Prompt, forwarded: Prompt) -> None:
        self._api, self._forwarded, self._upstream = sent.api, forwarded, translator_of(forwarded.api)
        self.results_hold_media = self._upstream.RESULTS_HOLD_MEDIA

    def settings(self, prompt: Prompt) -> Json:
        api, model, settings = self._forwarded.api, self._forwarded.model, settings_of(prompt)
        if prompt is self._forwarded:
            return settings
        # The other models think unasked, and by a measure of their own.
        thinks_if_asked = (
            facts_for(api, model).is_claude and "enabled" in facts_for(api, model).thinking_types
        )
        unasked = frozenset() if thinks_if_asked else frozenset({"thinking"})
        return _less(expressible(settings, api, model), _NOT_STEERING | unasked)

    def fields(self, prompt: Prompt, block: Block, holder: object) -> Json:
        part = (parts_of(prompt.api, block) or (Part(block.kind),))[-1]
        if part.schema is None:
            return {"is_error": part.failed and self._upstream.FLAGS_ERRORS}
        # Gemini takes only a part of JSON Schema, so the parameters are compared by name.
        names = part.schema.get("properties")
        properties = dict.fromkeys(names if isinstance(names, dict) else (), True)
        return {"description": part.text, "properties": properties, "required": part.schema.get("required")}

    def can_say(self, block: Block) -> bool:
        return bool(parts_of(self._api, block)) and not setting(block.value, "defer_loading")


def wording_for(sent: Prompt, forwarded: Prompt) -> Wording:
    return _OwnWords() if sent.api is forwarded.api else _NeutralWords(sent, forwarded)


def _canonical(prompt: Prompt, value: object) -> Json:
    form = Envelope(value, camel=dialect_of(prompt.api).is_protobuf_json).form
    return form if isinstance(form, dict) else {}


def _less(value: Json, names: frozenset[str]) -> Json:
    return {name: each for name, each in value.items() if name not in names}
