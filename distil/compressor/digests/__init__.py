"""Shorter forms of tool results, chosen by kind of content.

Only text that is positively recognised as machine output changes. The rest, source code above all, is
copied through, so a kind that we do not know costs savings and never content.
"""

import re
from collections.abc import Iterator, Sequence

from distil.compressor.digests.options import Options
from distil.compressor.digests.stages import condense

__all__ = ["digest"]

SMALLEST = 500
_LEAST_SAVING = 0.1
_LARGEST_WHOLE = 8 << 20
_PIECE = 2 << 20
_BETWEEN_RECORDS = re.compile(r'\}, ?(?=\{")')


def digest(text: str, *, handle: str, lossless: bool = False, keep: Sequence[str] = ()) -> str | None:
    """A shorter form of `text`, or None where it is not worth it or must go out verbatim.

    Lines that hold a string of `keep` survive exactly. A lossless form names no handle.
    """
    if len(text) < SMALLEST:
        return None
    options = Options(lossless, tuple(quote for quote in keep if quote.strip()))
    pieces = [condense(piece, options) for piece in _pieces(text)]
    if not lossless:
        if any(f"handle={handle}" in piece for piece in pieces):
            return None
        gap = "" if pieces[-1].endswith("\n") else "\n"
        pieces.append(f"{gap}[digest; distil_expand handle={handle} recovers the original]")
    if sum(map(len, pieces)) > (1 - _LEAST_SAVING) * len(text):
        return None
    short = "".join(pieces)
    # A quote can straddle what the stages see as separate parts.
    return None if any(quote not in short and quote in text for quote in keep) else short


def _pieces(text: str) -> Iterator[str]:
    """Whole lines, or whole records of a very long one. Condensing takes a dozen times their size."""
    size = len(text) if len(text) <= _LARGEST_WHOLE else _PIECE
    start = 0
    while start < len(text):
        end = text.find("\n", start + size) + 1 or len(text)
        if end - start > 2 * size and (gap := _BETWEEN_RECORDS.search(text, start + size, end)):
            end = gap.end()
        yield text[start:end]
        start = end
