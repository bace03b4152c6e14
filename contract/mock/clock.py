"""A clock that can be set, moved and stopped."""

from collections.abc import Mapping
from typing import Any

from distil.wire.http import Clock

_LATEST = 1e11  # Dates have four-digit years.


class SettableClock:
    def __init__(self, source: Clock) -> None:
        self._source = source
        self._offset = 0.0
        self._frozen_at: float | None = None

    def __call__(self) -> float:
        return self._source() + self._offset if self._frozen_at is None else self._frozen_at

    def state(self) -> dict[str, object]:
        return {"now": self(), "frozen": self._frozen_at is not None}

    def change(self, order: Mapping[str, Any]) -> None:
        """Take any of `now`, `advance` and `frozen`. A bad order is a ValueError and changes nothing."""
        if unknown := order.keys() - {"now", "advance", "frozen"}:
            raise ValueError(f"the clock takes `now`, `advance` and `frozen`, not `{min(unknown)}`")
        frozen = order.get("frozen", self._frozen_at is not None)
        if not isinstance(frozen, bool):
            raise ValueError("`frozen` must be true or false")
        now = _seconds(order, "now", self()) + _seconds(order, "advance", 0)
        if now >= _LATEST:
            raise ValueError(f"the clock stops at {_LATEST:.0f} seconds")
        self._offset, self._frozen_at = now - self._source(), now if frozen else None


def _seconds(order: Mapping[str, Any], key: str, default: float) -> float:
    value = order.get(key, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < _LATEST:
        raise ValueError(f"`{key}` must be a number of seconds, from 0 to {_LATEST:.0f}")
    return float(value)
