"""The first thing that differs between two prompts, in the terms that a finding uses."""

from dataclasses import dataclass

from distil.contract.clauses.violation import Violation
from distil.contract.history.alignment import anchor
from distil.contract.history.links import Link
from distil.contract.prompt.model import Block, Kind, Prompt

_NOUNS = {
    Kind.TOOL: "a tool definition",
    Kind.CALL: "a tool call",
    Kind.RESULT: "a tool result",
    Kind.THINKING: "thinking",
}


@dataclass(frozen=True, slots=True)
class Difference:
    verb: str
    noun: str
    path: str
    before: object
    after: object
    at: int | None = None
    """The index of the old block; None for a setting."""

    @property
    def symptom(self) -> str:
        return f"{self.verb} {self.noun}"


def noun_for(block: Block) -> str:
    if block.kind is Kind.TEXT:
        return f"{block.role} text"
    return _NOUNS.get(block.kind) or f"a block of type {block.type}"


def changed_setting(old: Prompt, new: Prompt) -> Difference | None:
    before, after = ({"model": each.model, **each.parameters} for each in (old, new))
    for path in (*before, *after):
        if before.get(path) != after.get(path):
            return Difference("changed", path, path, before.get(path), after.get(path))
    return None


def first_difference(old: Prompt, new: Prompt, at: int) -> Difference:
    """`at` is the length of their common prefix, and less than the length of `old`."""
    before, after = old.blocks[at], new.blocks[at] if at < len(new.blocks) else None
    if after and before.identity == after.identity and (setting := changed_setting(old, new)):
        return setting
    path, value = str(old.places[at]), after.value if after else None
    stays = anchor(before) in map(anchor, new.blocks[at + 1 :])
    if after is None:
        return Difference("dropped", noun_for(before), path, before.value, None, at)
    if anchor(before) != anchor(after):
        was_there = anchor(after) in map(anchor, old.blocks[at + 1 :])
        if stays and not was_there:
            return Difference("inserted", noun_for(after), path, before.value, value, at)
        if stays or was_there or before.kind is not after.kind:
            return Difference(
                "moved" if stays else "dropped", noun_for(before), path, before.value, value, at
            )
    return Difference(_verb(before, after), noun_for(before), path, before.value, value, at)


def _verb(before: Block, after: Block) -> str:
    if before.signed_identity == after.signed_identity:
        return "reordered the keys of"
    if before.kind is Kind.RESULT and abs(len(after.text) - len(before.text)) > len(before.text) // 10:
        return "shortened" if len(after.text) < len(before.text) else "lengthened"
    return "rewrote"


def broken_prefix(link: Link, circumstance: str = "") -> Violation:
    """The target changed what the provider held, or had held, and the client had not."""
    found = first_difference(link.old.forwarded, link.new.forwarded, link.kept)
    held = "cached" if link.warm_change else "sent"
    message = (
        f"{found.symptom}, {held} at turn {link.old.turn.number}{circumstance}; the client did not change it"
    )
    return Violation(link.turn, found.symptom, message, found.path, found.before, found.after)
