"""Scripts to test with: Hypothesis strategies, a seeded sweep, and a fixed set that covers every value."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distil.strategies.hypothesis import sessions, steps

__all__ = ["sessions", "steps"]


def __getattr__(name: str) -> Any:
    """Hypothesis is slow to import, and the command line does not need it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from distil.strategies import hypothesis

    return getattr(hypothesis, name)
