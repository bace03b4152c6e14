"""What the providers leave unsaid about their caches and checks."""

from dataclasses import dataclass, field
from typing import Literal

from distil.contract.prompt.assumptions import Assumptions
from distil.contract.provider.calibration import Calibration


@dataclass(frozen=True, slots=True)
class Settings:
    """Each of these, and each of `assumed`, is a key of `[tool.distil.provider]`."""

    refuse_index: bool = False
    """Refuse an `index` field on a message or block as unknown, rather than ignore it."""
    refuse_unknown_fields: bool = False
    """Refuse other fields that Anthropic's SDK does not have, unless the request names a beta."""
    images_invalidate: Literal["presence", "count", "never"] = "presence"
    """What about the images in a request loses Anthropic's cached messages when it changes."""
    hit_renews_shorter: bool = False
    """Whether an Anthropic hit also renews the unmarked entries before it."""
    tool_runs_collapse: bool = True
    """Whether a run of calls, or of results, is one position. It is on the Claude API; others do not say."""
    unsure_minimum_tokens: int = 512
    """The shortest prefix that Claude Opus and Sonnet 5.6, and unknown Claude models, cache."""
    unsure_binding_refuses: bool = True
    """On the models that may do either, whether thinking after a changed prefix is refused or let through."""
    clients_count_thinking: bool = False
    """Whether clients have the tokens of a whole conversation counted, with its bound thinking."""
    all_seals_bind: bool = False
    """Whether OpenAI's encrypted content and Gemini's signatures are bound to what came before them."""
    chat_long_markers: bool = True
    """Whether Chat Completions honours `12h` on a part, or takes it for `30m`."""
    openai_lookup_markers: int = 50
    """How many of the newest explicit markers GPT-5.6+ looks up. The SDK says 80."""
    openai_writes_head: bool = False
    """Whether GPT-5.6+ caches the opening developer messages with no marker on them."""
    openai_step_tokens: int = 128
    """The interval at which the models before GPT-5.5 write."""
    openai_zero_retention: bool = False
    """The account has zero data retention, which makes `in_memory` the default in place of `24h`."""
    openai_memory_seconds: float = 300
    openai_extended_seconds: float = 1800
    """The lifetime under `prompt_cache_retention: "24h"`, which is usually far less than its name."""
    gemini_seconds: float = 300
    """Gemini promises no lifetime for its implicit cache."""
    gemini_write_multiplier: float = 1.0
    """The price of what Gemini does not read from its cache, relative to its list price for input."""
    most_json_values: int | None = None
    """Anthropic caps the number of values in a request, at a figure that it does not give."""
    unstored_item_status: int = 404
    calibration: Calibration | None = None
    """Count every model's tokens this way, in place of its family's."""
    assumed: Assumptions = field(default_factory=Assumptions)
    """What enters the cache key."""
    stated: frozenset[str] = frozenset()
    """The names of those that the user has set. They are facts, and a finding may rest on them."""


DEFAULT_SETTINGS = Settings()
