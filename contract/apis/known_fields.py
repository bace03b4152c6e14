"""The fields that the makers' own APIs take in their commonest objects. Each refuses any other.

An object goes by its `type`, or else by the field that holds it. The names are those of the SDKs' types.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from distil.contract.apis.anthropic.headers import BLOCK_FIELDS, MESSAGE_FIELDS, REQUEST_FIELDS
from distil.contract.apis.openai_rules import is_openais_own
from distil.contract.prompt.canonical import PAYLOADS, UNREAD, camel_case
from distil.contract.prompt.model import Item, Prompt
from distil.wire.api import Api

REQUEST = ""
_FREE = PAYLOADS | {"responseSchema", "partMetadata", "variables"}
"""What these hold is the user's own."""
_OPENAI = """max_completion_tokens metadata model moderation parallel_tool_calls prompt_cache_key
prompt_cache_options prompt_cache_retention safety_identifier service_tier store stream stream_options
temperature tool_choice top_logprobs top_p user frequency_penalty presence_penalty"""
_ITEM = "id status created_by internal_chat_message_metadata_passthrough"
_MESSAGE = f"{_ITEM} role content phase"
_ITEMS = {
    "function_call": "async arguments call_id caller name namespace",
    "function_call_output": "call_id caller name namespace output",
    "custom_tool_call": "async call_id caller input name namespace",
    "custom_tool_call_output": "call_id caller name namespace output",
    "reasoning": "content encrypted_content summary context effort experimental generate_summary mode",
    "compaction": "encrypted_content",
    "item_reference": "",
    "web_search_call": "action results",
    "file_search_call": "queries results",
    "image_generation_call": "action background error output_format quality result revised_prompt size "
    "svg_usage",
    "code_interpreter_call": "code container_id outputs",
    "computer_call": "action actions call_id pending_safety_checks",
    "computer_call_output": "acknowledged_safety_checks call_id output",
    "shell_call": "action call_id caller environment",
    "shell_call_output": "call_id caller max_output_length output",
    "apply_patch_call": "call_id caller operation",
    "apply_patch_call_output": "call_id caller output",
    "tool_search_call": "arguments call_id execution",
    "tool_search_output": "call_id execution tools",
    "mcp_call": "approval_request_id arguments error name output server_label",
    "mcp_list_tools": "error server_label tools",
}
_SERVER_RESULTS = "web_search web_fetch code_execution bash_code_execution tool_search advisor"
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
        "document": "citations context source title",
        "search_result": "citations content source title",
        "compaction": "content encrypted_content signature tool_changes",
        "mcp_tool_use": "id input name server_name",
        "mcp_tool_result": "content is_error tool_use_id",
        **{f"{tool}_tool_result": "caller content tool_use_id" for tool in _SERVER_RESULTS.split()},
        "adaptive": "block_binding display",
        "disabled": "",
        "output_config": "effort format task_budget",
    },
    Api.CHAT: {
        REQUEST: f"""{_OPENAI} audio function_call logit_bias logprobs max_tokens modalities n prediction
        reasoning_effort response_format seed stop verbosity web_search_options""",
        "stream_options": "include_obfuscation include_usage",
    },
    Api.RESPONSES: {
        REQUEST: f"""{_OPENAI} access_programs background background_options client_metadata
        context_management conversation image include max_output_tokens max_tool_calls previous_response_id
        prompt reasoning storage_routing text truncation""",
        "input": _MESSAGE,
        "message": _MESSAGE,
        **{kind: f"{_ITEM} {names}" for kind, names in _ITEMS.items()},
        "input_text": "text",
        "summary_text": "text",
        "input_image": "detail file_id image_url",
        "input_file": "detail file_data file_id file_url filename",
        "text": "format verbosity",
    },
    Api.GEMINI: {
        REQUEST: "model cachedContent generationConfig safetySettings toolConfig labels serviceTier store",
        "contents": "role parts",
        "parts": """text thought thoughtSignature functionCall functionResponse inlineData fileData toolCall
        toolResponse executableCode codeExecutionResult audioMetadata audioTranscription documentMetadata
        imageMetadata mediaProcessing mediaResolution partMetadata speechMetadata spreadsheetMetadata
        videoMetadata""",
        "inlineData": "data displayName mimeType",
        "fileData": "displayName fileUri mimeType",
        "functionCallingConfig": "allowedFunctionNames mode streamFunctionCallArguments",
        "generationConfig": """audioTimestamp audioTranscriptionConfig candidateCount enableAffectiveDialog
        enableEnhancedCivicAnswers frequencyPenalty imageConfig logprobs maxOutputTokens mediaResolution
        modelSelectionConfig presencePenalty responseFormat responseJsonSchema responseLogprobs
        responseMimeType responseModalities responseSchema routingConfig seed speechConfig stopSequences
        temperature thinkingConfig topK topP translationConfig""",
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
NEVER_NULL = {
    REQUEST: {
        "system",
        "tools",
        "temperature",
        "top_k",
        "top_p",
        "stop_sequences",
        "thinking",
        "tool_choice",
    },
    "tools": {"description"},
    "tool_result": {"is_error", "content"},
}
"""Anthropic refuses a null where its SDK's types allow none: "Input should be a valid number"."""


class Stray(NamedTuple):
    kind: Literal["field", "null"]
    name: str


def strays_in(prompt: Prompt) -> set[Stray]:
    """Other servers of OpenAI's dialects take more, so their requests have none."""
    api = prompt.api
    if api not in KNOWN or (api in (Api.CHAT, Api.RESPONSES) and not is_openais_own(prompt.model)):
        return set()
    in_items = (_in_item(api, field, item) for field, items in prompt.items.items() for item in items)
    return set(_unknown(api, REQUEST, dict(prompt.fields))).union(*in_items)


@lru_cache(maxsize=4096)
def _in_item(api: Api, field: str, item: Item) -> tuple[Stray, ...]:
    return tuple(_unknown(api, field, item.value))


def _unknown(api: Api, holder: str, value: object) -> Iterator[Stray]:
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
        if each is None:
            if api is Api.ANTHROPIC and name in NEVER_NULL.get(kind, ()):
                yield Stray("null", name)
        elif known and name not in known:
            yield Stray("field", name)
        elif isinstance(each, dict | list) and (name not in _FREE or (is_google and name in KNOWN[api])):
            yield from _unknown(api, name, each)
