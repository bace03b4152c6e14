"""Mutants that know one spelling of a reply or an error, or that give part of it in their own words."""

from dataclasses import replace

from distil.contract.mutants.healthy import prefix_tools
from distil.contract.mutants.kit.history import walk
from distil.contract.mutants.kit.proxy import Draft, Json, mutant
from distil.contract.mutants.kit.streams import edit_events
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.http import Response, json_response, read_to_the_end


def _with_bytes(draft: Draft, old: bytes, new: bytes) -> Response:
    response = draft.forward()
    return replace(response, chunks=(chunk.replace(old, new) for chunk in response.chunks))


@mutant("m", Api.CHAT, report="Portkey-AI/gateway/issues/1797")
def broken_connection_hidden(draft: Draft) -> Response:
    """Ends the client's stream as usual when the provider's breaks off."""
    response = draft.forward()
    return replace(response, chunks=[read_to_the_end(response)])


@mutant("m", Api.CHAT, report="kortix-ai/suna/pull/6368")
def error_code_replaced(draft: Draft) -> Response:
    """Keeps an error's message, and gives it a code of its own."""
    return _with_bytes(draft, b'"context_length_exceeded"', b'"upstream_error"')


@mutant("m", Api.CHAT, report="mlflow/mlflow/issues/25898")
def flat_errors_unexplained(draft: Draft) -> Response:
    """Finds an error's message only in OpenAI's own envelope."""
    response = draft.forward()
    if response.status != 400 or b"".join(response.chunks).startswith(b'{"error"'):
        return response
    return json_response({"detail": "Bad Request"}, 400)


@mutant("m", Api.CHAT, report="diegosouzapw/OmniRoute/issues/9750")
def usage_beside_a_choice_dropped(draft: Draft) -> Response:
    """Drops a chunk whose one choice says nothing, whatever else it holds."""
    return edit_events(
        draft, lambda chunk: all(each["delta"] or each["finish_reason"] for each in chunk.get("choices", ()))
    )


@mutant("m", Api.ANTHROPIC, report="envoyproxy/ai-gateway/issues/2463")
def tight_events_skipped(draft: Draft) -> Response:
    """Needs a space after `data:`."""
    return _with_bytes(draft, b"data:{", b":{")


@mutant("m", Api.CHAT, report="mnfst/llm-gateway/issues/2053")
def comments_made_events(draft: Draft) -> Response:
    """Relays a comment as an event's data."""
    return _with_bytes(draft, b": OPENROUTER", b"data: : OPENROUTER")


@mutant("m", Api.CHAT, report="vllm-project/semantic-router/issues/3812")
def new_fields_refused(draft: Draft) -> Response:
    """Fails on a reply with a field that its types do not have."""
    response = draft.forward()
    is_new = not draft.streamed and b"future_feature" in b"".join(response.chunks)
    return json_response({"error": {"message": "Unknown field"}}, 502) if is_new else response


@mutant("m", Api.CHAT, report="BerriAI/litellm/issues/36882")
def zero_reads_left_out(draft: Draft) -> Response:
    """Leaves out the count of cached tokens when it is zero."""
    return _with_bytes(draft, b'"cached_tokens":0', b'"cached_tokens":null')


@mutant("m", Api.RESPONSES, report="maximhq/bifrost/issues/1638")
def reply_without_its_object(draft: Draft) -> Response:
    """Has no field for `object`."""
    return _with_bytes(draft, b'"object":"response",', b"")


@mutant("m", Api.CHAT, report="foundation-model-stack/fms-guardrails-orchestrator/pull/431")
def role_repeated(draft: Draft) -> Response:
    """States the role in every delta."""
    return _with_bytes(draft, b'"delta":{"content"', b'"delta":{"role":"assistant","content"')


@mutant("m", Api.GEMINI)
def role_left_out_of_chunks(draft: Draft) -> Response:
    """Rebuilds each streamed content from its parts alone."""

    def strip(event: Json) -> None:
        for holder in walk(event):
            holder.pop("role", None)

    return edit_events(draft, strip)


@mutant("m", Api.ANTHROPIC)
def opening_usage_zeroed(draft: Draft) -> Response:
    """Opens a stream before it knows the usage, which some clients read from the first event alone."""
    return edit_events(draft, lambda event: event.get("message", {}).get("usage", {}).update(input_tokens=0))


@mutant("m", Api.ANTHROPIC)
def last_delta_repeated(draft: Draft) -> Response:
    """Sends `message_delta` twice, so a client that adds up usage counts it twice."""
    response = draft.forward()
    if not draft.streamed or response.status != 200:
        return response
    events = sse.parse(b"".join(response.chunks))
    return replace(response, chunks=[each.raw * (1 + (each.name == "message_delta")) for each in events])


@mutant("m", Api.GEMINI, report="BerriAI/litellm/pull/29019")
def events_forced(draft: Draft) -> None:
    """Asks for a stream of events, also for a client that reads a JSON array."""
    draft.path += "?alt=sse" * draft.path.endswith(":streamGenerateContent")


@mutant("m", Api.ANTHROPIC)
def tool_names_not_restored(draft: Draft) -> None:
    """Gives the tools a prefix, and leaves it on the model's calls."""
    prefix_tools(draft)


@mutant("g", Api.RESPONSES, report="can1357/oh-my-pi/issues/290")
def reasoning_ids_not_restored(draft: Draft) -> Response:
    """Gives reasoning items ids of its own, and forwards those."""
    return _with_bytes(draft, b'"rs_', b'"rs_0')
