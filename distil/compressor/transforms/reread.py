"""Replaces the lines that an earlier result or call already shows by a reference to it."""

from distil.compressor.forms import handles
from distil.compressor.lossless import without_own_path
from distil.compressor.lossless.references import refer
from distil.compressor.transforms.protocol import Result

CONTEXT = 8
"""In a file that was read, at least so many lines stay on either side of what is new, for edits to quote."""
EXCERPT_CONTEXT = 2
"""The same for the excerpt that answers an edit, which is mostly that edit's own text."""


def reread_delta(result: Result) -> str | None:
    if handles.named_in(result.text):
        return None
    call = result.call
    context = CONTEXT if result.is_file else EXCERPT_CONTEXT if call and call.is_edit else 0
    return without_own_path(refer(result.text, result.sources, context), call)
