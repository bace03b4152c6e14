"""A target's change to a prompt's prefix, as a violation."""

from dataclasses import replace

from distil.contract.clauses import Violation
from distil.contract.clauses.doubt import assumption_behind
from distil.contract.conversations.changes import (
    LENGTHENED,
    REWROTE,
    SHORTENED,
    Difference,
    edited,
    first_difference,
)
from distil.contract.history.links import Link
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Kind
from distil.contract.prompt.nouns import NOUNS
from distil.contract.results.codes import Term

REDIGESTED = Term("redigested", "redigested")
# By whether the result went out as a digest the first time, and the second.
_DIGESTING = {
    (False, True): Term("compressed", "compressed"),
    (True, False): Term("restored", "restored"),
    (True, True): REDIGESTED,
}


def as_violation(change: Difference, turn: Turn, message: str) -> Violation:
    return Violation(turn, change.code, change.symptom, message, change.path, change.before, change.after)


def broken_prefix(link: Link, circumstance: str = "", named: tuple[str, str] | None = None) -> Violation:
    """The target's change to a cached block that was re-sent unchanged, `named` by a code and a symptom."""
    change = first_difference(link.old.forwarded, link.new.forwarded, link.kept)
    found = replace(_violation(link, change, circumstance), assumption=assumption_behind(link))
    return replace(found, code=named[0], symptom=named[1]) if named else found


def hidden_break(link: Link, circumstance: str = "") -> Violation | None:
    """A cached message that changed as well, behind a break in the head: one bug must not hide another."""
    old, new = link.old, link.new
    if link.kept > old.forwarded.head or link.saves_a_quote:
        return None
    for index in range(old.sent.head, link.shared):
        at, after = old.turn.aligned[index], new.turn.form_of(index)
        if at is None or after is None or not link.kept < at < link.held:
            continue
        if old.forwarded.blocks[at].identity != after.identity:
            return _violation(link, edited(old.forwarded, at, after), circumstance)
    return None


def _violation(link: Link, found: Difference, circumstance: str) -> Violation:
    found = found._replace(verb=_digesting(link, found) or found.verb)
    when = f"{'cached' if link.warm_change else 'sent'} at turn {link.old.turn.number}{circumstance}"
    return as_violation(found, link.turn, f"{found.symptom}, {when}; the client did not change it")


def _digesting(link: Link, found: Difference) -> Term | None:
    """Whether a result was compressed or restored says more about the bug than how its length changed."""
    aligned = link.old.turn.aligned[: link.shared]
    is_edit = found.noun == NOUNS[Kind.RESULT] and found.verb in (SHORTENED, LENGTHENED, REWROTE)
    if not is_edit or found.at not in aligned:
        return None
    index = aligned.index(found.at)
    return _DIGESTING.get((index in link.old.turn.digests, index in link.turn.digests))
