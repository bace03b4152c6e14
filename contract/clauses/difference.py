"""The first thing that differs between two prompts, in the terms that a finding uses."""

from dataclasses import dataclass, replace

from distil.contract.clauses import Violation
from distil.contract.clauses.doubt import assumption_behind
from distil.contract.conversations.outline import Outline
from distil.contract.history.links import Link
from distil.contract.history.turn import Turn
from distil.contract.prompt.alignment import anchor
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.nouns import NOUNS, noun_for
from distil.contract.results.codes import Term, as_code

_CHANGED = Term("changed", "changed")
DROPPED = Term("dropped", "dropped")
_INSERTED = Term("inserted", "inserted")
MOVED = Term("moved", "moved")
_REORDERED = Term("reordered-keys-of", "reordered the keys of")
_SHORTENED = Term("shortened", "shortened")
_LENGTHENED = Term("lengthened", "lengthened")
REWROTE = Term("rewrote", "rewrote")
REDIGESTED = Term("redigested", "redigested")
# By whether the result went out as a digest the first time, and the second.
_DIGESTING = {
    (False, True): Term("compressed", "compressed"),
    (True, False): Term("restored", "restored"),
    (True, True): REDIGESTED,
}
_HISTORY = Term("part-of-history", "part of the history")
_OF_A_TURN = (Kind.TEXT, Kind.CALL, Kind.RESULT)


@dataclass(frozen=True, slots=True)
class Difference:
    verb: Term
    noun: Term
    path: str
    before: object
    after: object
    at: int | None = None
    """The index of the old block; None for a setting."""

    @property
    def code(self) -> str:
        return f"{self.verb.code}-{self.noun.code}"

    @property
    def symptom(self) -> str:
        return f"{self.verb.words} {self.noun.words}"

    def violation(self, turn: Turn, message: str) -> Violation:
        return Violation(turn, self.code, self.symptom, message, self.path, self.before, self.after)


def changed_setting(old: Prompt | Outline, new: Prompt) -> Difference | None:
    before, after = {"model": old.model, **old.parameters}, {"model": new.model, **new.parameters}
    for path in (*before, *after):
        if before.get(path) != after.get(path):
            return Difference(_CHANGED, Term(as_code(path), path), path, before.get(path), after.get(path))
    return None


def first_difference(old: Prompt, new: Prompt, at: int) -> Difference:
    """`at` is the length of their common prefix, and less than the length of `old`."""
    before, after = old.blocks[at], new.blocks[at] if at < len(new.blocks) else None
    if after and before.identity == after.identity and (setting := changed_setting(old, new)):
        return setting
    path, value = str(old.places[at]), after.value if after else None
    stays = anchor(before) in map(anchor, new.blocks[at + 1 :])
    # A window that slides drops whatever kind of block is oldest, and that is one bug.
    lost = _HISTORY if at >= old.head and before.kind in _OF_A_TURN else noun_for(before)
    dropped = Difference(DROPPED, lost, path, before.value, None, at)
    if after is None:
        return dropped
    if anchor(before) != anchor(after):
        was_there = anchor(after) in map(anchor, old.blocks[at + 1 :])
        if stays and not was_there:
            return Difference(_INSERTED, noun_for(after), path, None, value, at)
        if stays:
            return Difference(MOVED, noun_for(before), path, before.value, value, at)
        if was_there or (before.kind, before.role) != (after.kind, after.role):
            return dropped
    return _edited(old, at, after)


def _edited(old: Prompt, at: int, after: Block) -> Difference:
    before, verb = old.blocks[at], REWROTE
    if before.signed_identity == after.signed_identity:
        verb = _REORDERED
    elif before.kind is Kind.RESULT and abs(len(after.text) - len(before.text)) > len(before.text) // 10:
        verb = _SHORTENED if len(after.text) < len(before.text) else _LENGTHENED
    return Difference(verb, noun_for(before), str(old.places[at]), before.value, after.value, at)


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
            return _violation(link, _edited(old.forwarded, at, after), circumstance)
    return None


def _violation(link: Link, found: Difference, circumstance: str) -> Violation:
    found = replace(found, verb=_digesting(link, found) or found.verb)
    when = f"{'cached' if link.warm_change else 'sent'} at turn {link.old.turn.number}{circumstance}"
    return found.violation(link.turn, f"{found.symptom}, {when}; the client did not change it")


def _digesting(link: Link, found: Difference) -> Term | None:
    """Whether a result was compressed or restored says more about the bug than how its length changed."""
    aligned = link.old.turn.aligned[: link.shared]
    edited = found.noun == NOUNS[Kind.RESULT] and found.verb in (_SHORTENED, _LENGTHENED, REWROTE)
    if not edited or found.at not in aligned:
        return None
    index = aligned.index(found.at)
    return _DIGESTING.get((index in link.old.turn.digests, index in link.turn.digests))
