"""(s) Cache reach: a client that asks for caching gets it.

A client asks with markers, or by using an API that caches unasked. The measure is the control arm, a
well-behaved client of the same model: what that one reads from the cache, the target's request must read too.
Only a prefix that the target kept the same, on the same deployment, is compared, so that nothing but a lack
of markers, or a setting that switches caching off, can explain the miss.
"""

from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.history.links import Link
from distil.contract.history.turn import Turn
from distil.contract.prompt.parameters import setting
from distil.contract.provider.counting import block_tokens
from distil.contract.provider.facts import Caching, facts_for
from distil.contract.results.codes import Term
from distil.contract.results.titles import CACHE_REACH

NEVER_CACHED = Term("never-reached-cache", "never reached the cache")
LEFT_UNMARKED = Term("left-prefix-unmarked", "left a prefix unmarked")
_MODE = "prompt_cache_options.mode"
"""Where it is `explicit`, OpenAI caches nothing after the last marker."""


def check(history: History) -> Comparisons:
    for link in history.links:
        old, new = link.old.turn.hop, link.turn.hop
        extends = link.shared == len(link.old.sent.blocks)
        if extends and old and new and new.accepted and old.deployment == new.deployment:
            yield from _compare(link)


def _compare(link: Link) -> Comparisons:
    due = _read_direct(link.turn, link.shared, link.old.turn)
    if due > link.kept or not _is_cacheable(link, due):
        return
    if not link.once_held:
        if not _left_unmarked_by_the_client(link.old.turn):
            yield _unread(link, NEVER_CACHED, due)
        return
    # A target that places the markers itself may let them lag a request behind.
    due = min(due, _read_direct(link.old.turn, link.shared, link.old.turn))
    own, theirs = (setting(each.fields, _MODE) == "explicit" for each in (link.old.sent, link.old.forwarded))
    falls_short = (not link.old.sent.markers or theirs > own) and link.once_held < due
    yield _unread(link, LEFT_UNMARKED, due) if falls_short else None


def _left_unmarked_by_the_client(turn: Turn) -> bool:
    """What the control arm reads after such a request was written by an earlier one, as under another key."""
    prompt = (turn.control or turn.direct).prompt
    if not prompt or prompt.markers:
        return False
    return facts_for(prompt.api, prompt.model).caching is Caching.MARKERS


def _read_direct(turn: Turn, most: int, forwarded_in: Turn) -> int:
    """How many blocks of a forwarded request stand for those that the control arm read in `turn`."""
    read = min(most, turn.direct.outcome.read_blocks) if turn.direct.outcome else 0
    return 1 + max([at for at in forwarded_in.aligned[:read] if at is not None], default=-1)


def _is_cacheable(link: Link, blocks: int) -> bool:
    """A target may have shortened the prefix to less than the model's minimum."""
    prompt, outcome = link.old.forwarded, link.old.turn.hop and link.old.turn.hop.outcome
    if not (blocks and outcome):
        return False
    ends = block_tokens(prompt)
    not_rendered = max(0, ends[-1] - (outcome.usage.prompt or 0))
    return ends[blocks - 1] - not_rendered >= facts_for(prompt.api, prompt.model).minimum_tokens


def _unread(link: Link, what: Term, due: int) -> Violation:
    old = link.old.forwarded
    markers = ", ".join(str(old.places[marker.block]) for marker in old.markers)
    if markers:
        why = f"had markers on {markers} alone"
    elif facts_for(old.api, old.model).caching is Caching.MARKERS:
        why = "had no cache marker"
    else:
        why = "had caching switched off"
    message = (
        f"could not read a prefix of {block_tokens(old)[due - 1]:,} tokens, as a well-behaved client of "
        f"{old.model} does, because turn {link.old.turn.number} {why}"
    )
    return Violation(link.turn, *what, message, str(old.places[due - 1]))


CLAUSE = Clause(*CACHE_REACH, "a client that asks for caching gets it", check, audit=Audit.MARKER)
