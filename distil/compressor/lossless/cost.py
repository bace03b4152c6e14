"""Whether a form saves tokens. It is an estimate, since loading a tokenizer would stall the first request."""

import re

LARGEST = 1_000_000
"""The most characters that get a lossless form. Clients cut their results far below this."""

_TOKEN = re.compile(r"[^\w\n]?[A-Z]?[a-z]{1,10}|[A-Z]{1,4}|\d{1,3}| ?[^\w\s]{1,4}\n*|\s*\n|\s+(?= )|.")
MARGIN = 4
"""The tokens that a part of a form must seem to save, since the estimate may be wrong."""
_LONGEST_COUNTED = 10_000
_CLEARLY_SHORTER = 500
"""So many characters are always more tokens than a note or two."""


def tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def saves(before: str, after: str, least: int = 5) -> bool:
    """`least` is a margin, in tokens, for what the estimate gets wrong."""
    saved = len(before) - len(after) + 3 * (before.count("\\") - after.count("\\"))  # Escapes are dear.
    if saved >= _CLEARLY_SHORTER or len(before) > _LONGEST_COUNTED:
        return saved >= _CLEARLY_SHORTER // 4
    return tokens(before) - tokens(after) >= least
