"""What is known of each model, in one table.

Sources, as of late 2026. None was checked against a live API.
  Anthropic  platform.claude.com/docs/en/build-with-claude/ : prompt-caching (minimums, lookback, stripping),
             preserved-thinking (binding), mid-conversation-system-messages,
             thinking-troubleshooting (modes); models/opus-5-5/whats-new-opus-5-5 (forced tools);
             platform.claude.com/docs/en/api/errors (prefill). The minimums of Claude 3 are from an earlier
             prompt-caching page, as anthropics/anthropic-sdk-python#1194 and gateways' manuals quote it.
  OpenAI     developers.openai.com/api/docs/guides/prompt-caching, whose earlier copies list the models that
             have `24h` and give the minimum before GPT-5.6; `openai.types.shared_params.reasoning`
  Gemini     ai.google.dev/gemini-api/docs/ : caching, thought-signatures. Copies differ on the minimums, and
             these are the latest one's. It does not list 3 Flash, 3 Pro or Flash-Lite: they get their
             generation's.
  Bedrock    docs.aws.amazon.com/bedrock/latest/userguide/prompt-caching.html (Nova, and Opus 4.7's minimum)
  Windows    `context_window` in genai-prices' data, which a test compares. It rounds some to 1,000,000, so
             GPT-4.1, GPT-5.5 and Gemini get their vendor's usual, slightly larger figure. Speech, live and
             other special-purpose or retired models get their family's window, which is too large. Sonnet 4
             and 4.5 have 200,000, but get the 1,000,000 of their `context-1m` beta, which logs do not
             always show.
Claude's default effort and thinking mode bear on the cache key, so they are in `contract.apis.anthropic`.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from distil.contract.apis.refusal import ModelRules
from distil.contract.prompt.model import Prompt
from distil.contract.provider import calibration
from distil.contract.provider.calibration import Calibration
from distil.wire.api import Api
from distil.wire.apis import spelling_of
from distil.wire.model_names import own_name, vendor_of
from distil.wire.prices import Rates, prices_for


class Caching(Enum):
    MARKERS = auto()
    """Anthropic's: entries at the markers alone."""
    BREAKPOINTS = auto()
    """GPT-5.6 and later: entries at the markers and at the newest message."""
    AUTOMATIC = auto()
    """Any long enough prefix. A best case: neither OpenAI nor Google promises a hit."""


@dataclass(frozen=True, slots=True)
class Facts(ModelRules):
    """What belongs to the model, whichever dialect and route a request takes to it."""

    caching: Caching
    calibration: Calibration
    minimum_tokens: int
    context_tokens: int = 1_050_000
    lookback: int = 20
    """Anthropic: positions tested from each marker, its own included. GPT-5.6+: earlier message ends."""
    step_tokens: int = 1
    """An automatic cache reads whole multiples of this."""
    step_unsure: bool = False
    minimum_unsure: bool = False
    """Where these two are set, the provider gives no figure and `Settings` has the last word."""
    retentions: tuple[str, ...] = ("in_memory",)
    """OpenAI's values of `prompt_cache_retention` for it, the default first. Gemini has none."""
    keeps_thinking: bool = True
    """Thinking from before the latest user turn stays in the prompt."""
    binds_thinking: bool = False
    binding_unsure: bool = False
    """A changed prefix is refused on some accounts and let through on others, or Anthropic does not say."""
    binding_undocumented: bool = True
    """Its vendor says nothing of binding any seal to its prefix, so `Settings.all_seals_bind` decides."""
    media_changes_prefix: bool = False
    """An image or a citation anywhere changes how the blocks before it are rendered."""
    caps_json_values: bool = False
    lifetime_unsure: bool = False
    write_price_unsure: bool = False
    explicit_caches: bool = True
    caches_last_marker: bool = False
    """Its cache is automatic, but a gateway that is sent markers caches explicitly up to the last."""
    note: str = ""
    """What was assumed of a model that is not in the table, or has no price."""
    api: Api = Api.ANTHROPIC
    model: str = ""
    fast: bool = False
    """These three are what `facts_for` was asked about."""

    def rates(self, prompt_tokens: int = 0) -> Rates:
        """Dollars per token in a request of that size."""
        return prices_for(self.api, self.model, self.fast).rates(prompt_tokens)


_CLAUDE_5 = Facts(
    Caching.MARKERS,
    calibration.CLAUDE_4_7,
    512,
    1_000_000,
    prefill=False,
    thinking_types=("adaptive", "disabled"),
    binding_undocumented=False,
    media_changes_prefix=True,
    caps_json_values=True,
    is_claude=True,
)
_ALWAYS_THINKS = replace(_CLAUDE_5, thinking_types=("adaptive",))
_CLAUDE_BOUND = replace(_ALWAYS_THINKS, binds_thinking=True)
_OPUS_4_7 = replace(_CLAUDE_5, minimum_tokens=2048, system_messages=False)
_CLAUDE_4_6 = replace(
    _CLAUDE_5,
    calibration=calibration.CLAUDE_4_5,
    minimum_tokens=1024,
    system_messages=False,
    legacy_on_bedrock=True,
    thinking_types=("enabled", "adaptive", "disabled"),
)
_CLAUDE_4_5 = replace(
    _CLAUDE_4_6,
    keeps_thinking=False,
    prefill=True,
    context_tokens=200_000,
    thinking_types=("enabled", "disabled"),
)
_CLAUDE_4 = replace(_CLAUDE_4_5, calibration=calibration.CLAUDE_4)
_GPT_5_6 = Facts(Caching.BREAKPOINTS, calibration.GPT_5, 1024, refused_retention="in_memory")
_GPT = Facts(
    Caching.AUTOMATIC,
    calibration.GPT_5,
    1024,
    step_tokens=128,
    step_unsure=True,
    keeps_thinking=False,
    breakpoints=False,
)
_GPT_4 = replace(_GPT, calibration=calibration.GPT_4)
_EITHER = ("24h", "in_memory")
_GEMINI_2_5 = Facts(
    Caching.AUTOMATIC,
    calibration.GEMINI_2_5,
    2048,
    1_048_576,
    retentions=(),
    write_price_unsure=True,
    lifetime_unsure=True,
    caches_last_marker=True,
)
_GEMINI = replace(_GEMINI_2_5, calibration=calibration.GEMINI_3, minimum_tokens=4096, signs_calls=True)
# These have no implicit cache.
_GEMINI_2_0 = replace(_GEMINI_2_5, calibration=calibration.GEMINI_2_0, minimum_tokens=2**31)
_NOVA = Facts(Caching.MARKERS, calibration.GPT_4, 1000, 1_000_000, marks_tools=False)

# The first row that matches wins, and a family's first row holds its newest rules.
_CLAUDE_MODELS = (
    (r"opus-5-6", replace(_CLAUDE_BOUND, minimum_unsure=True, binding_unsure=True)),
    (r"sonnet-5-6", replace(_CLAUDE_BOUND, minimum_unsure=True, binding_unsure=True)),
    (r"fable-5-2|mythos-5-[12]", _CLAUDE_BOUND),
    (r"opus-5-5|fable-5-1", replace(_CLAUDE_BOUND, binding_unsure=True, forced_tools=False)),
    (r"sonnet-5-5", replace(_CLAUDE_BOUND, binding_unsure=True)),
    (r"haiku-5-5", replace(_CLAUDE_5, binds_thinking=True, binding_unsure=True)),
    (r"(fable|mythos)-5(-0)?", _ALWAYS_THINKS),
    (r"opus-5(-0)?", _CLAUDE_5),
    (r"sonnet-5(-0)?", replace(_CLAUDE_5, minimum_tokens=1024, system_messages=False)),
    (r"opus-4-8", replace(_CLAUDE_5, minimum_tokens=1024)),
    (r"opus-4-7", _OPUS_4_7),
    (r"mythos-preview", replace(_OPUS_4_7, thinking_types=("enabled", "adaptive"))),
    (r"opus-4-6", replace(_CLAUDE_4_6, minimum_tokens=4096)),
    (r"sonnet-4-6", _CLAUDE_4_6),
    (r"opus-4-5", replace(_CLAUDE_4_5, minimum_tokens=4096, keeps_thinking=True)),
    (r"haiku-4-5", replace(_CLAUDE_4_5, minimum_tokens=4096)),
    (r"sonnet-4-5", replace(_CLAUDE_4_5, context_tokens=1_000_000)),
    (r"sonnet-4(-0)?", replace(_CLAUDE_4, context_tokens=1_000_000)),
    (r"opus-4(-[01])?|3(-[57])?-(opus|sonnet)", _CLAUDE_4),
    (r"3(-5)?-haiku", replace(_CLAUDE_4, minimum_tokens=2048)),
)
_GPT_MODELS = (
    (r"gpt-(5-6|6(-[0-3])?)", _GPT_5_6),
    (
        r"gpt-5-5",
        replace(
            _GPT, step_tokens=2048, step_unsure=False, retentions=("24h",), refused_retention="in_memory"
        ),
    ),
    (r"gpt-5(-4)?-(mini|nano)", replace(_GPT, context_tokens=400_000)),
    (r"gpt-5-4", replace(_GPT, retentions=_EITHER)),
    (r"gpt-4-1-(mini|nano)", _GPT_4),
    (r"gpt-4-1", replace(_GPT_4, retentions=_EITHER)),
    (r"gpt-5(-[1-3])?", replace(_GPT, context_tokens=400_000, retentions=_EITHER)),
    (r"o1-(mini|preview)", replace(_GPT, context_tokens=128_000)),
    (r"o[134]|codex-mini|computer-use", replace(_GPT, context_tokens=200_000)),
    (r"(chat)?gpt-(4o|4-5|4|3-5|audio)", replace(_GPT_4, context_tokens=128_000)),
)
_GEMINI_MODELS = (
    (r"gemini-4", replace(_GEMINI, explicit_caches=False)),
    (r"gemini-3(-[1-8])?", _GEMINI),
    (r"gemini-2-5", _GEMINI_2_5),
    (r"gemini-(2-0|1-5)", _GEMINI_2_0),
)
_NOVA_MODELS = ((r"nova", _NOVA), (r"nova-2", replace(_NOVA, calibration=calibration.NOVA_2)))
_FAMILIES = {
    "anthropic": ("Claude", _CLAUDE_MODELS),
    "openai": ("GPT", _GPT_MODELS),
    "google": ("Gemini", _GEMINI_MODELS),
    "amazon": ("Nova", _NOVA_MODELS),
}
"""By vendor."""


@lru_cache(maxsize=1024)
def facts_for(api: Api, model: str, fast: bool = False) -> Facts:
    """By the model's name, in any platform's spelling. The dialect counts only where the name does not tell.

    A name may have a date or variant after it, but no further version number.
    """
    family, rows = _FAMILIES[vendor_of(model) or spelling_of(api).VENDOR]
    name = own_name(model).replace(".", "-")
    if "anthropic.claude-opus-4-7" in model:
        rows = ((r"opus-4-7", replace(_OPUS_4_7, minimum_tokens=4096)),)
    for pattern, facts in rows:
        # The short pattern comes first because compiling them is most of the work.
        if re.search(pattern, name) and re.search(rf"\b(?:{pattern})\b(?!-\d\d?(?!-\d\d\b)\b)", name):
            if facts.binds_thinking and spelling_of(api).VENDOR != "anthropic":
                facts = replace(facts, binding_unsure=True)  # Anthropic documents it for Messages alone.
            priced_as = prices_for(api, model).model
            note = (
                "" if priced_as == model else f"{model!r} has no list price, so it is priced as {priced_as}"
            )
            return replace(facts, api=api, model=model, fast=fast, note=note)
    note = f"{model!r} is not a known model, so it is given the rules of the newest {family} models"
    # Nobody knows which settings it refuses.
    lenient = replace(rows[0][1], thinking_types=ModelRules().thinking_types, refused_retention="")
    return replace(
        lenient, api=api, model=model, fast=fast, note=note, explicit_caches=True, marks_tools=True
    )


def facts_of(prompt: Prompt) -> Facts:
    """With the prices of the speed that the request asks for."""
    return facts_for(prompt.api, prompt.model, prompt.parameters.get("speed") == "fast")
