"""Bedrock's Converse, as the judge sees it."""

from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from distil.contract.apis.anthropic import Anthropic
from distil.contract.apis.converse import rules
from distil.contract.apis.converse.blocks import message, system, tool
from distil.contract.apis.dialect import ReplyOptions
from distil.contract.apis.refusal import Refusal
from distil.contract.apis.service import Json, Service
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import an_object, parsed, string_at
from distil.contract.prompt.grammar import Fields, ItemReader
from distil.contract.prompt.model import Block, Item, Prompt
from distil.contract.prompt.parameters import Parameter, setting
from distil.wire import eventstream
from distil.wire.api import Api
from distil.wire.http import Request
from distil.wire.jsonspans import dumps
from distil.wire.routes import BEDROCK_INVOKE, CONVERSE, SideRoute


class _TokenCounts(Service):
    """Bedrock has one endpoint that counts the body of either of its routes."""

    def answer(self, request: Request, path: str, now: float) -> Json | None:
        model = CONVERSE.model_in(path)
        if not (request.method == "POST" and model and path.endswith(SideRoute.COUNT_BEDROCK)):
            return None
        asked = an_object(setting(parsed(request.body), "input"), "`input`")
        if "converse" in asked:
            route, body = CONVERSE, dumps(asked["converse"])
        else:
            invocation = an_object(asked.get("invokeModel"), "`input.converse` or `input.invokeModel`")
            route, body = BEDROCK_INVOKE, b64decode(string_at(invocation, "body"))
        return {
            "inputTokens": self._tokens_in(route.api, replace(request, path=route.path_for(model), body=body))
        }


class Converse(Anthropic):
    """Bedrock turns a request for Claude into one of Messages, so what is not spelling is inherited."""

    api = Api.CONVERSE
    probe_model = "global.anthropic.claude-sonnet-4-6"
    history_required = False
    string_fields = ()
    tools_holder = "toolConfig"
    service: type[Service] = _TokenCounts
    faults = staticmethod(rules.faults)

    def item_readers(self, assumed: Assumptions) -> Mapping[str, ItemReader]:
        return {"tools": tool, "system": system, "messages": message}

    def parameters(self, model: str, fields: Fields, betas: str, assumed: Assumptions) -> Iterator[Parameter]:
        return super().parameters(model, as_messages(fields), betas, assumed)

    def top_level_marker(self, blocks: Sequence[Block], fields: Fields) -> None:
        return None

    def header_faults(self, prompt: Prompt, headers: Mapping[str, str], strict: bool) -> Iterator[Refusal]:
        return iter(())

    def too_long(self, tokens: int, window: int) -> Refusal:
        return Refusal(400, "too_long", "Input is too long for requested model.")

    def ignored_blocks(self, prompt: Prompt) -> list[int]:
        return []

    def may_clear_results(self, fields: Fields) -> bool:
        return False

    def only_warms_cache(self, fields: Fields) -> bool:
        return False

    def as_replied(self, item: Item) -> list[Json]:
        return [block.value for block in item.blocks]

    def reply_options(self, prompt: Prompt) -> ReplyOptions:
        fields = as_messages(prompt.fields)
        schema = setting(fields, "output_config.format.schema")
        with suppress(ValueError):
            schema = parsed(schema.encode()) if isinstance(schema, str) else schema
        thinking = setting(fields, "thinking.type") in ("enabled", "adaptive")
        return ReplyOptions(
            thinking, schema, setting(fields, "tool_choice.type"), setting(fields, "tool_choice.name")
        )

    def amend_answer(
        self, answer: Json, prompt: Prompt, thinking_tokens: int, dropped: Sequence[int]
    ) -> None:
        """Real replies give both counts under a second name too."""
        usage = answer["usage"]
        for name in ("cacheReadInputToken", "cacheWriteInputToken"):
            usage[f"{name}Count"] = usage.setdefault(f"{name}s", 0)

    def smallest_request(self, model: str, text: str) -> tuple[dict[str, str], Json]:
        return {}, {"messages": [{"role": "user", "content": [{"text": text}]}]}

    def ending(self, answer: Json) -> Mapping[str, list[object]]:
        return {"stop reason": [reason] if (reason := answer.get("stopReason")) else []}

    def leaves_a_block_open(self, stream: bytes) -> bool:
        """Text blocks have no event that starts them, so only calls are counted on."""
        names = [event.name for event in eventstream.parse(stream)] if eventstream.begins(stream) else []
        return names.count("contentBlockStart") > names.count("contentBlockStop")


def as_messages(fields: Fields) -> dict[str, Any]:
    """The settings of a request, under the names that Messages has for them."""
    extra, choice = fields.get("additionalModelRequestFields"), fields.get("toolChoice")
    found = dict(extra) if isinstance(extra, dict) else {}
    if isinstance(choice, dict) and choice:
        found["tool_choice"] = {"type": next(iter(choice)), "name": setting(choice, "tool.name")}
    schema = setting(fields, "outputConfig.textFormat.structure.jsonSchema.schema")
    found["output_config"] = {
        "effort": setting(fields, "outputConfig.effort") or setting(extra, "output_config.effort"),
        "format": {"type": "json_schema", "schema": schema}
        if schema
        else setting(extra, "output_config.format"),
    }
    return found
