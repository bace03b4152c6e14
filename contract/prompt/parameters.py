"""The settings of a request that enter its cache key."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from distil.contract.prompt.canonical import Envelope
from distil.contract.prompt.model import Zone

BETA_HEADER = "anthropic-beta"
THREAD = "thread.previous_message_id"
STORED_RESPONSES = ("previous_response_id", "conversation")
CONTINUING = (*STORED_RESPONSES, THREAD)
"""The settings that stand for turns that the provider holds, and move on with the conversation."""
_STORED_BY_PROVIDER = (*CONTINUING, "cachedContent")

Parameter = tuple[Zone, str, object]
"""A setting that is in force: the first zone that a change to it loses, its path and its canonical value."""


class Row(NamedTuple):
    """One line of a dialect's table of the settings that enter the cache key."""

    path: str
    zone: Zone | None
    defaults: tuple[object, ...] = ()
    """Values that are as good as leaving it out."""


def in_force(rows: Iterable[Row], fields: Mapping[str, Any], *, camel: bool = False) -> Iterator[Parameter]:
    for path, zone, defaults in rows:
        value = Envelope(setting(fields, path), camel=camel).form
        if zone and value not in (None, [], {}, *defaults):
            yield zone, path, value


def is_whole(parameters: Mapping[str, object]) -> bool:
    """Whether a prompt with these settings has all its turns in it, with none that the provider holds."""
    return parameters.keys().isdisjoint(_STORED_BY_PROVIDER)


def setting(fields: object, path: str) -> Any:
    """The value at a dotted path, or None."""
    if "." not in path:
        return fields.get(path) if isinstance(fields, dict) else None
    value: Any = fields
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
