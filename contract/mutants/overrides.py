"""Mutants that keep every field of a request, and make it say something else."""

from dataclasses import replace

from distil.contract.mutants.kit.head import marker_holders, tools
from distil.contract.mutants.kit.history import blocks, walk
from distil.contract.mutants.kit.proxy import Draft, mutant
from distil.wire.api import Api
from distil.wire.http import Response


@mutant("r", Api.RESPONSES, report="theopenco/llmgateway/pull/3034")
def effort_lowered(draft: Draft) -> None:
    """Knows no effort above `high`."""
    if draft.body.get("reasoning", {}).get("effort") == "xhigh":
        draft.body["reasoning"]["effort"] = "high"


@mutant("r", Api.RESPONSES)
def storing_switched_on(draft: Draft) -> None:
    """Leaves out a `store` that is false, though the default is true."""
    if draft.body.get("store") is False:
        del draft.body["store"]


@mutant("r", Api.RESPONSES)
def strictness_left_to_the_default(draft: Draft) -> None:
    """Leaves out a `strict` that is false, though the default is true."""
    for tool in tools(draft):
        if tool.get("strict") is False:
            del tool["strict"]


@mutant("r", Api.ANTHROPIC, report="router-for-me/CLIProxyAPI/issues/5009")
def enums_made_strings(draft: Draft) -> None:
    """Writes every member of an enum as a string."""
    for schema in walk(tools(draft)):
        if isinstance(schema.get("enum"), list):
            schema["enum"] = list(map(str, schema["enum"]))


@mutant("r", Api.GEMINI, report="lbjlaq/Antigravity-Manager/pull/1312")
def placeholder_parameter_required(draft: Draft) -> None:
    """Gives a tool that has no parameters one that the model must fill in."""
    for schema in list(walk(tools(draft))):
        if schema.get("properties") == {}:
            schema.update(properties={"reason": {"type": "string"}}, required=["reason"])


@mutant("r", Api.CHAT)
def system_text_made_a_question(draft: Draft) -> None:
    """Has the user say the system text."""
    for item in draft.history[:1]:
        item["role"] = "user"


@mutant("r", Api.CHAT)
def arguments_cut_short(draft: Draft) -> None:
    """Cuts the JSON of a call's arguments, as it would a text."""
    for holder in walk(draft.history):
        if isinstance(holder.get("arguments"), str):
            holder["arguments"] = holder["arguments"][:40]


@mutant("r", Api.ANTHROPIC)
def images_mislabelled(draft: Draft) -> None:
    """Takes every image for a PNG."""
    for holder in walk(draft.history):
        if holder.get("media_type") == "image/webp":
            holder["media_type"] = "image/png"


@mutant("r", Api.CHAT, report="CommandCodeAI/command-code/issues/754")
def plain_thinking_dropped(draft: Draft) -> None:
    """Has no field for the thinking that open models need back."""
    for item in draft.history:
        item.pop("reasoning_content", None)


@mutant("l", Api.GEMINI, report="QuantumNous/new-api/issues/2099")
def own_field_leaked(draft: Draft) -> None:
    """Forwards a field that it added for its own use."""
    draft.body["group"] = "default"


@mutant("l", Api.ANTHROPIC)
def text_read_as_latin1(draft: Draft) -> Response:
    """Decodes a request in the wrong encoding."""
    return draft.forward(draft.request.body.decode("latin-1").encode())


@mutant("l", Api.ANTHROPIC, report="Yeachan-Heo/gajae-code/issues/4380")
def thinking_cleared_unasked(draft: Draft) -> None:
    """Adds a setting that is valid only while the model thinks."""
    draft.body.setdefault("context_management", {"edits": [{"type": "clear_thinking_20251015"}]})


@mutant("l", Api.GEMINI)
def budget_added_to_a_level(draft: Draft) -> None:
    """Adds its default budget, also where the client gave a level."""
    draft.body.get("generationConfig", {}).get("thinkingConfig", {}).setdefault("thinkingBudget", 2_000)


@mutant("l", Api.ANTHROPIC, report="headroomlabs-ai/headroom/issues/2939")
def long_lifetime_remembered(draft: Draft) -> None:
    """Gives a question's marker the long lifetime if it once had that."""
    for block in blocks(draft.history[0]):
        if marker := block.get("cache_control"):
            marker |= draft.memory.setdefault(block.get("text"), marker)


@mutant("n", Api.RESPONSES, report="QuantumNous/new-api/pull/2996")
def account_headers_dropped(draft: Draft) -> None:
    """Passes the client's key on, and no header that says whose account it is used in."""
    draft.headers.pop("openai-organization", None)


@mutant("n", Api.GEMINI)
def key_in_the_query_dropped(draft: Draft) -> Response:
    """Looks for the client's key in the headers alone."""
    return replace(draft, path=draft.path.partition("?key=")[0]).forward()


@mutant("l", Api.ANTHROPIC, report="experientiallabs/experiential/pull/658")
def absent_description_made_null(draft: Draft) -> None:
    """Writes every field of its own type for a tool, set or not."""
    for tool in tools(draft):
        if "input_schema" in tool:
            tool.setdefault("description", None)


@mutant("l", Api.ANTHROPIC)
def absent_system_text_made_null(draft: Draft) -> None:
    """Writes the system text whether there is one or not."""
    draft.body.setdefault("system", None)


@mutant("l", Api.RESPONSES, report="Wei-Shaw/sub2api/issues/1874")
def every_call_given_a_call_id(draft: Draft) -> None:
    """Takes the provider's own calls for calls of functions."""
    for item in draft.history:
        if str(item.get("type")).endswith("_call") and "id" in item:
            item.setdefault("call_id", item["id"])


@mutant("k", Api.ANTHROPIC, report="router-for-me/CLIProxyAPI/issues/5629")
def subagents_lifetime_dropped(draft: Draft) -> None:
    """Gives a subagent the short lifetime, whatever it asks for."""
    for holder in marker_holders(draft) if "x-claude-code-agent-id" in draft.headers else ():
        holder["cache_control"].pop("ttl", None)


@mutant("l", Api.RESPONSES, report="Wei-Shaw/sub2api/issues/6146")
def custom_call_given_a_functions_id(draft: Draft) -> None:
    """Names every call as it does those of functions."""
    for item in draft.history:
        if item.get("type") == "custom_tool_call" and "id" in item:
            item["id"] = item["id"].replace("ctc_", "fc_")
