"""How long a marker asks for its entry to be kept."""

from collections.abc import Mapping
from typing import Any

from distil.contract.prompt.parameters import setting
from distil.wire.api import Api

LIFETIMES: Mapping[Api, Mapping[str, float]] = {
    Api.ANTHROPIC: {"5m": 300.0, "1h": 3600.0},
    Api.CHAT: {"30m": 1800.0, "12h": 43200.0},
    Api.RESPONSES: {"30m": 1800.0, "12h": 43200.0},
}
"""The seconds that each `ttl` stands for, the default first."""


def lifetime(api: Api, mark: Mapping[str, Any], fields: Mapping[str, Any]) -> float:
    """A `ttl` that the API does not know is the provider's to refuse."""
    lifetimes = LIFETIMES[api]
    ttl = mark.get("ttl") or setting(fields, "prompt_cache_options.ttl")
    return lifetimes.get(str(ttl)) or min(lifetimes.values())
