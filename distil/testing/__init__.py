"""The contract inside a test suite. Only `contract_tests` needs pytest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distil.testing.one_session import check
    from distil.testing.suite import contract_tests
    from distil.testing.traffic import Traffic, capture

__all__ = ["Traffic", "capture", "check", "contract_tests"]

_HOMES = {"Traffic": "traffic", "capture": "traffic", "check": "one_session", "contract_tests": "suite"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
