"""The fields that the makers' own APIs take in their commonest objects. Each refuses any other.

An object goes by its `type`, or else by the field that holds it. The names are those of the SDKs' types.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from distil.contract.apis.anthropic.headers import BLOCK_FIELDS, MESSAGE_FIELDS, REQUEST_FIELDS
from distil.contract.apis.openai_rules import is_openais_own
from distil.contract.prompt.canonical import PAYLOADS, UNREAD, camel_case
from distil.contract.prompt.model import Item, Prompt
from distil.wire.api import Api

REQUEST = ""
_OPENAI = """max_completion_tokens metadata model moderation parallel_tool_calls prompt_cache_key
prompt_cache_options prompt_cache_retention safety_identifier service_tier store stream stream_options
temperature tool_choice top_logprobs top_p user frequency_penalty presence_penalty"""
_ITEM = "id status internal_chat_message_metadata_passthrough"
_MESSAGE = f"{_ITEM} role content phase"
_SCHEMA = """anyOf default description enum example format items maxItems maxLength maxProperties maximum
minItems minLength minProperties minimum nullable pattern properties propertyOrdering required title"""
_NAMES: Mapping[Api, Mapping[str, str]] = {
    Api.ANTHROPIC: {
        REQUEST: " ".join(REQUEST_FIELDS),
        "messages": " ".join(MESSAGE_FIELDS),
        **{kind: " ".join(names) for kind, names in BLOCK_FIELDS.items() if kind != "text"},
        "server_tool_use": "id name input caller",
        "tools": "name description input_schema input_examples strict defer_loading allowed_callers "
        "eager_input_streaming",
        "metadata": "user_id",
    },
    Api.CHAT: {
        REQUEST: f"""{_OPENAI} audio function_call logit_bias logprobs max_tokens modalities n prediction
        reasoning_effort response_format seed stop verbosity web_search_options""",
    },
    Api.RESPONSES: {
        REQUEST: f"""{_OPENAI} access_programs background background_options client_metadata
        context_management conversation image include max_output_tokens max_tool_calls previous_response_id
        prompt reasoning storage_routing text truncation""",
        "input": _MESSAGE,
        "message": _MESSAGE,
        "function_call": f"{_ITEM} async arguments call_id caller name namespace",
        "function_call_output": f"{_ITEM} call_id caller name namespace output",
    },
    Api.GEMINI: {
        REQUEST: "model cachedContent generationConfig safetySettings toolConfig labels serviceTier store",
        "contents": "role parts",
        "functionCall": "id name args partialArgs willContinue",
        "functionResponse": "id name response parts scheduling willContinue",
        "functionDeclarations": """name description parameters parametersJsonSchema response
        responseJsonSchema behavior""",
        "thinkingConfig": "includeThoughts thinkingBudget thinkingLevel",
        "parameters": _SCHEMA,
    },
}
KNOWN = {
    api: {kind: frozenset(names.split()) | UNREAD | {"type"} for kind, names in kinds.items()}
    for api, kinds in _NAMES.items()
}


def unknown_fields(prompt: Prompt) -> set[str]:
    """Their names. Other servers of OpenAI's dialects take more, so their requests have none."""
    api = prompt.api
    if api not in KNOWN or (api in (Api.CHAT, Api.RESPONSES) and not is_openais_own(prompt.model)):
        return set()
    in_items = (_in_item(api, field, item) for field, items in prompt.items.items() for item in items)
    return set(_unknown(api, REQUEST, dict(prompt.fields))).union(*in_items)


@lru_cache(maxsize=4096)
def _in_item(api: Api, field: str, item: Item) -> tuple[str, ...]:
    return tuple(_unknown(api, field, item.value))


def _unknown(api: Api, holder: str, value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _unknown(api, holder, each)
    if not isinstance(value, dict):
        return
    is_google = api is Api.GEMINI
    kind = holder if is_google or holder == REQUEST else str(value.get("type", holder))
    known = KNOWN[api].get(kind)
    for key, each in value.items():
        name = camel_case(key) if is_google else key
        if known and name not in known and each is not None:
            yield name
        elif isinstance(each, dict | list) and (name not in PAYLOADS or (is_google and name in KNOWN[api])):
            yield from _unknown(api, name, each)
