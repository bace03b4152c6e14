"""Langfuse's observations: a downloaded trace, a page of its API, or a batch or blob storage export."""

from collections.abc import Iterator
from typing import Any

from distil.contract.recordings.exports.logged import FAILED, REBUILT, LoggedCall, count_in, with_cache
from distil.contract.recordings.exports.messages import first_of, listed, unpacked
from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Rows
from distil.shapes.apis.pieces import Json
from distil.wire.exchange import Exchange, seconds_of
from distil.wire.usage import Usage, total

_HOLDERS = ("observations", "data", "trace", "traces")
_OTHER_TYPES = {
    *("SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
}
# Each integration names the kinds of usage in its own way.
_READ = (
    *("cache_read_input_tokens", "input_cache_read", "input_cached_tokens", "input_cached", "cached_tokens"),
    *("cached_content_token_count", "cache_read_tokens", "cache_read.input_tokens"),
    "prompt_details.cache_read",
)
_WRITTEN = (
    *("cache_creation_input_tokens", "input_cache_creation", "input_cache_write", "cache_write_tokens"),
    *("input_cache_write_tokens", "cache_creation.input_tokens", "prompt_details.cache_write"),
)
_SHORT = ("input_cache_creation_5m", "input_ephemeral_5m_input_tokens")
_LONG = ("input_cache_creation_1h", "input_ephemeral_1h_input_tokens")


def recognises(row: Json) -> bool:
    return next(_observations(row), None) is not None


def _observations(row: Any) -> Iterator[Json]:
    if not isinstance(row, dict):
        return
    if "type" in row and row.keys() & {"startTime", "start_time"} and row.keys() & {"traceId", "trace_id"}:
        yield row
        return
    for holder in _HOLDERS:
        for each in listed(row.get(holder)):
            if holder == "observations" and isinstance(each, dict) and "type" in each:
                yield each
            elif isinstance(each, dict) and each.keys() & {"type", "observations"}:
                yield from _observations(each)


def read(name: str, rows: Rows) -> Contents:
    return Contents(_exchanges(rows), exact_bytes=False, has_markers=False, notes=(REBUILT,))


def _exchanges(rows: Rows) -> Iterator[Exchange]:
    for line, row in rows:
        is_one = "type" in row or row.keys().isdisjoint(_HOLDERS)
        for number, observation in enumerate([row] if is_one else _observations(row), 1):
            place = line if is_one else number
            with rows.reading("the observation", place):
                model = first_of(observation, "model", "providedModelName", "provided_model_name")
                kind = observation["type"].strip().upper()
                if model and kind != "GENERATION" and kind not in _OTHER_TYPES:
                    raise ValueError(f"it names a model, and distil does not know its type {kind!r:.40}")
                if kind == "GENERATION" and "embed" not in str(model):
                    yield call_of(observation, model).exchange(place)


def call_of(observation: Json, model: str) -> LoggedCall:
    settings = unpacked(first_of(observation, "modelParameters", "model_parameters")) or {}
    messages = unpacked(observation.get("input"))
    if isinstance(messages, dict) and "role" not in messages:
        of_gemini = messages.get("config") if "contents" in messages else None
        settings = {**settings, **(of_gemini or {}), **messages}
        messages = unpacked(first_of(messages, "messages", "input", "contents", "prompt"))
    if not messages:
        raise ValueError("its input holds no messages: export the observations with their input and output")
    if isinstance(messages, str) and messages.startswith(("[{", '{"', "<truncated")):
        raise ValueError("its input is cut short")
    output = unpacked(observation.get("output"))
    return LoggedCall(
        seconds_of(first_of(observation, "startTime", "start_time")),
        model,
        messages,
        settings,
        _usage(observation),
        (output.get("id") if isinstance(output, dict) else None) or observation.get("id"),
        FAILED if observation.get("level") == "ERROR" else 200,
    )


def _usage(observation: Json) -> Usage:
    """Langfuse counts each token under one kind, so `input` leaves out the cache's."""
    names = ("usageDetails", "usage_details", "providedUsageDetails", "usage")
    counts: Json = next(filter(None, (unpacked(observation.get(name)) for name in names)), {})
    counts = {**(first_of(counts, "prompt_tokens_details", "input_tokens_details") or {}), **counts}
    read, long = count_in(counts, *_READ), count_in(counts, *_LONG)
    written = count_in(counts, *_WRITTEN)
    written = written or total(written, count_in(counts, *_SHORT), long)
    outputs = [name for name in counts if name.startswith("output") or name == "completion_tokens"]
    output = total(*(count_in(counts, name) for name in outputs if not isinstance(counts[name], dict)))
    fresh = count_in(counts, "input", "input_tokens")
    if fresh is None:
        prompt = with_cache(count_in(counts, "prompt_tokens"), read, written)
    elif count_in(counts, "total", "total_tokens") == fresh + (output or 0):
        prompt = with_cache(fresh, read, written)  # An integration that counts the cache within `input`.
    else:
        prompt = total(fresh, read, written)
    return Usage(prompt, read, written, long, output)
