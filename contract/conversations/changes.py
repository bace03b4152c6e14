"""The first thing that differs between two prompts, in the terms that a finding uses."""

from typing import Any, NamedTuple

from distil.contract.conversations.outline import Outline
from distil.contract.conversations.tracker import Descent, Relation
from distil.contract.prompt.alignment import anchor
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.nouns import noun_for
from distil.contract.results.codes import Term, as_code

_CHANGED = Term("changed", "changed")
DROPPED = Term("dropped", "dropped")
_INSERTED = Term("inserted", "inserted")
MOVED = Term("moved", "moved")
_REORDERED = Term("reordered-keys-of", "reordered the keys of")
SHORTENED = Term("shortened", "shortened")
LENGTHENED = Term("lengthened", "lengthened")
REWROTE = Term("rewrote", "rewrote")
_TERMS = {
    Relation.COMPACTION: (Term("compacted", "compacted"), Term("its-history", "its history")),
    Relation.SUMMARY: (
        Term("asked-for", "asked for"),
        Term("summary-to-compact-with", "a summary to compact with"),
    ),
    Relation.SWITCH: (Term("switched", "switched"), Term("models", "models")),
}
_HISTORY = Term("part-of-history", "part of the history")
_OF_A_TURN = (Kind.TEXT, Kind.CALL, Kind.RESULT)


class Difference(NamedTuple):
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
    return edited(old, at, after)


def edited(old: Prompt, at: int, after: Block) -> Difference:
    before, verb = old.blocks[at], REWROTE
    if before.signed_identity == after.signed_identity:
        verb = _REORDERED
    elif before.kind is Kind.RESULT and abs(len(after.text) - len(before.text)) > len(before.text) // 10:
        verb = SHORTENED if len(after.text) < len(before.text) else LENGTHENED
    return Difference(verb, noun_for(before), str(old.places[at]), before.value, after.value, at)


def change_in(descent: Descent[Any], prompt: Prompt) -> Difference | None:
    """What the client changed, if the request is more than an addition or a fork."""
    relation, at = descent.relation, descent.shared
    if descent.earlier is None or (relation is not Relation.REWRITE and relation not in _TERMS):
        return None
    old = descent.earlier.outline
    if at >= len(old):
        return None
    found = _difference(old, prompt, at)
    if relation in _TERMS:
        verb, noun = _TERMS[relation]
        return found._replace(verb=verb, noun=noun)
    return found


def _difference(old: Outline, new: Prompt, at: int) -> Difference:
    if old.prompt and old.model == new.model:
        return first_difference(old.prompt, new, at)
    if setting := changed_setting(old, new):
        return setting
    at = min(at, len(new.blocks) - 1)
    return Difference(REWROTE, noun_for(new.blocks[at]), str(new.places[at]), None, new.blocks[at].value, at)


def lost_tokens(held_tokens: int, sent_tokens: int, read: int | None) -> int:
    """How many of the cached tokens the new request could have read, and did not."""
    return max(0, min(held_tokens, sent_tokens) - (read or 0))
