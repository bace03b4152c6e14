"""Shorter forms of tool results, chosen by kind of content."""

import re
from collections.abc import Sequence
from itertools import groupby

_ROUTINE = re.compile(r"\b(?:INFO|DEBUG|TRACE|PASSED)\b|^\d{4}-\d\d-\d\d")
_FAILURE = re.compile(r"(?i)error|fail|fatal|traceback|exception|panic|exit code|warn")


def digest(text: str, *, handle: str, lossless: bool = False, keep: Sequence[str] = ()) -> str | None:
    """A shorter form of `text`, or None where it should go out verbatim."""
    if lossless or len(text) < 600:
        return None
    wanted = [part for quote in keep for part in quote.split("\n") if part.strip()]

    def is_routine(line: str) -> bool:
        return bool(_ROUTINE.search(line)) and not _FAILURE.search(line) and not any(w in line for w in wanted)

    out: list[str] = []
    for routine, group in groupby(text.split("\n"), is_routine):
        lines = list(group)
        if routine and len(lines) > 4:
            lines[1:-1] = [f"[… {len(lines) - 2} similar lines]"]
        out += lines
    short = "\n".join([*out, f"[distil_expand handle={handle} recovers the original]"])
    return short if len(short) < 0.8 * len(text) else None
