"""How long a marker asks for its entry to be kept."""

from collections.abc import Mapping
from typing import Any

from distil.contract.prompt.parameters import setting
from distil.wire.api import Api

FIVE_MINUTES, HALF_AN_HOUR, ONE_HOUR, TWELVE_HOURS = 300.0, 1800.0, 3600.0, 43200.0
LIFETIMES: Mapping[Api, Mapping[str, float]] = {
    Api.ANTHROPIC: {"5m": FIVE_MINUTES, "1h": ONE_HOUR},
    Api.CHAT: {"30m": HALF_AN_HOUR, "12h": TWELVE_HOURS},
    Api.RESPONSES: {"30m": HALF_AN_HOUR, "12h": TWELVE_HOURS},
}
"""The seconds that each `ttl` stands for, the default first."""


def lifetime(api: Api, mark: Mapping[str, Any], fields: Mapping[str, Any]) -> float:
    """A `ttl` that the API does not know is the provider's to refuse."""
    lifetimes = LIFETIMES[api]
    ttl = mark.get("ttl") or setting(fields, "prompt_cache_options.ttl")
    return lifetimes.get(str(ttl)) or min(lifetimes.values())
