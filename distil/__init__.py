"""A contract harness and fuzzer for LLM prompt caches, with a reference compressor."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distil.compressor.functions import (
        compress_chat_completions,
        compress_generate_request,
        compress_messages,
        compress_responses_input,
        expand,
        expand_tool,
    )
    from distil.compressor.settings import Settings
    from distil.compressor.store import SqliteStore
    from distil.server.sdk import wrap

_HOMES = {
    "Settings": "distil.compressor.settings",
    "SqliteStore": "distil.compressor.store",
    "compress_chat_completions": "distil.compressor.functions",
    "compress_generate_request": "distil.compressor.functions",
    "compress_messages": "distil.compressor.functions",
    "compress_responses_input": "distil.compressor.functions",
    "expand": "distil.compressor.functions",
    "expand_tool": "distil.compressor.functions",
    "wrap": "distil.server.sdk",
}

__all__ = [
    "Settings",
    "SqliteStore",
    "compress_chat_completions",
    "compress_generate_request",
    "compress_messages",
    "compress_responses_input",
    "expand",
    "expand_tool",
    "wrap",
]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `distil --help` and the pytest plugin stay light."""
    if name not in _HOMES:
        raise AttributeError(f"module 'distil' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
