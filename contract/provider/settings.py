"""What the providers leave unsaid about their caches and checks."""

from dataclasses import dataclass
from typing import Literal

from distil.contract.provider.calibration import Calibration


@dataclass(frozen=True, slots=True)
class Settings:
    """What enters the cache key is in `distil.contract.prompt.assumptions`."""

    refuse_index: bool = False
    """Refuse an `index` field on a message or block as unknown, rather than ignore it."""
    images_invalidate: Literal["presence", "count", "never"] = "presence"
    """What about the images in a request loses Anthropic's cached messages when it changes."""
    hit_renews_shorter: bool = False
    """Whether an Anthropic hit also renews the unmarked entries before it."""
    unsure_binding_refuses: bool = True
    """On the models that may do either, whether thinking after a changed prefix is refused or let through."""
    openai_lookup_markers: int = 50
    """How many of the newest explicit markers GPT-5.6+ looks up. The SDK says 80."""
    openai_writes_head: bool = False
    """Whether GPT-5.6+ caches the opening developer messages with no marker on them."""
    openai_memory_seconds: float = 300
    openai_extended_seconds: float = 1800
    """The lifetime under `prompt_cache_retention: "24h"`, which is usually far less than its name."""
    gemini_seconds: float = 300
    """Gemini promises no lifetime for its implicit cache."""
    unstored_item_status: int = 404
    calibration: Calibration | None = None
    """Count every model's tokens this way, in place of its family's."""
