"""The requests that a provider refuses whatever it has seen before. Each API's rules yield its faults."""

from collections.abc import Iterator
from itertools import chain

from distil.contract.prompt.model import Prompt
from distil.contract.prompt.parameters import BETA_HEADER
from distil.contract.provider.facts import Facts
from distil.contract.provider.outcome import Refusal
from distil.contract.provider.rules import anthropic, anthropic_fields, anthropic_pairs, gemini, openai
from distil.contract.provider.settings import Settings
from distil.wire.api import HISTORY_FIELD, Api
from distil.wire.http import Request


def first_fault(
    request: Request, prompt: Prompt, facts: Facts, settings: Settings, *, whole: bool = True
) -> Refusal | None:
    """`whole` is false where the provider holds earlier turns that this model of it has never seen."""
    key = ("fault", whole)
    if key not in prompt.derived:
        prompt.derived[key] = next(_faults(prompt, facts, whole), None)
    fault: Refusal | None = prompt.derived[key]
    if fault is None and prompt.api is Api.ANTHROPIC:
        fault = next(anthropic.header_faults(prompt, request.headers), None)
        # A beta can bring fields that no SDK has yet.
        if fault is None and settings.refuse_unknown_fields and BETA_HEADER not in request.headers:
            fault = next(anthropic_fields.faults(prompt), None)
    if fault is None and settings.refuse_index:
        fault = next(_index_stamps(prompt), None)
    return fault


def _faults(prompt: Prompt, facts: Facts, whole: bool) -> Iterator[Refusal]:
    match prompt.api:
        case Api.ANTHROPIC:
            return chain(anthropic.faults(prompt, facts), anthropic_pairs.faults(prompt, whole))
        case Api.CHAT:
            return openai.chat_faults(prompt)
        case Api.RESPONSES:
            return openai.responses_faults(prompt, whole)
        case Api.GEMINI:
            return gemini.faults(prompt, facts, whole)


def _index_stamps(prompt: Prompt) -> Iterator[Refusal]:
    history = HISTORY_FIELD[prompt.api]
    values = [(f"{history}[{at}]", item.value) for at, item in enumerate(prompt.history)]
    values += [(str(place), block.value) for place, block in zip(prompt.places, prompt.blocks, strict=True)]
    for path, value in values:
        if isinstance(value, dict) and "index" in value:
            yield Refusal(400, "unknown_field", f"{path}.index: Extra inputs are not permitted", path)
