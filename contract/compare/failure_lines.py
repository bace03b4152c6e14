"""Whether the model can still read the lines of tool output that report a failure."""

import re
from collections.abc import Sequence
from functools import lru_cache

from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Block, Kind

_FAILURE = re.compile(r"\b(?:ERROR|FAILED|FATAL|Traceback|Exit code [1-9])|\wError\b")
_NUMBER = re.compile(r"\d+")
_LONGEST_LINE = 400


def kept_and_sent(turns: Sequence[Turn]) -> tuple[int, int]:
    """Each distinct line is looked for in the last request that holds it, when it is at its oldest."""
    judged: set[str] = set()
    seen: set[Block] = set()
    kept = 0
    for turn in reversed(turns):
        if not (turn.sent and turn.forwarded):
            continue
        results = {block for block in turn.sent.blocks if block.kind is Kind.RESULT} - seen
        seen |= results
        wanted = {
            line for block in results for line in _failures(block) if len(line) < _LONGEST_LINE
        } - judged
        if wanted:
            judged |= wanted
            shown = {line for block in turn.forwarded.blocks for line in _failures(block)}
            text = "\n".join(shown)
            kept += sum(line in shown or line in text for line in wanted)
    return kept, len(judged)


@lru_cache(maxsize=1024)
def _failures(block: Block) -> frozenset[str]:
    """Lines that differ in their numbers alone are one, and so are a line and its spelling inside JSON."""
    lines = filter(_FAILURE.search, block.text.replace("\\n", "\n").splitlines())
    return frozenset(_NUMBER.sub("0", line).replace("\\", "").strip() for line in lines)
