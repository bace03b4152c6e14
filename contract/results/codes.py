"""Codes: the names of symptoms that stay the same from one release to the next.

A finding has a code, such as `compressed-tool-result`, for programs, and a symptom, such as "compressed a
tool result", for people. Only the code decides anything, so a symptom may be reworded. docs/codes.md lists
the codes.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_ARTICLES = frozenset(("a", "an", "the"))


class Term(NamedTuple):
    """A symptom or a part of one, such as its verb: as it stands in the code, and in words."""

    code: str
    words: str


@lru_cache(maxsize=1024)
def as_code(words: str) -> str:
    """Turns a name that comes from the traffic, such as a header or a type of block, into part of a code.

    The first release wrote symptoms and no codes in its baselines. Each of its symptoms has the code that
    this function makes of it, so the function must not change.
    """
    parts = re.findall(r"[^\s:]+", words.replace("'s ", " "))
    return "-".join(part for part in parts if part not in _ARTICLES)
