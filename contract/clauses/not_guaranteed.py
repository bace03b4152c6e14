"""(d) Not guaranteed: the target is not blamed for the client's edits or for expiry, but must pass edits on.

The excused breaks are reported under this clause without failing it. It fails when the client changes a block
or its tools, and the target forwards what it remembered from before the change.
"""

from dataclasses import replace

from distil.contract.clauses import Audit, Clause, Comparisons, ControlArms, History, Violation
from distil.contract.clauses.client_breaks import client_breaks
from distil.contract.clauses.difference import broken_prefix
from distil.contract.history.links import Link, Side
from distil.contract.prompt.alignment import align
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.results.report import Blame
from distil.contract.results.titles import NOT_GUARANTEED


def check(history: History) -> Comparisons:
    for link in history.links:
        if link.cold_change:
            yield replace(broken_prefix(link, " and expired since"), blame=Blame.EXPIRY)
        if _same_head_for_other_tools(link):
            yield from _stale_tools(history, link)
        elif edit := edited_block(link):
            yield from stale_form(history, link, *edit)
    if history.recorded:
        yield from client_breaks(history)


def edited_block(link: Link) -> tuple[Block, Block] | None:
    """The old and new forms of the first block that the client changed in place."""
    at = link.shared
    if at >= min(len(link.old.sent.blocks), len(link.new.sent.blocks)):
        return None
    before, after = link.old.sent.blocks[at], link.new.sent.blocks[at]
    if before.kind is not after.kind or before.identity == after.identity:
        return None
    old, new = link.old.turn.form_of(at), link.turn.form_of(at)
    return (old, new) if old and new else None


def _looks_stale(link: Link) -> bool:
    """Whether the client changed something and the target forwarded the same as before."""
    edit = edited_block(link)
    return _same_head_for_other_tools(link) or (edit is not None and edit[0].identity == edit[1].identity)


def _same_head_for_other_tools(link: Link) -> bool:
    old, new = link.old, link.new
    return (
        link.shared < max(old.sent.head, new.sent.head)
        and _tools(old.sent) != _tools(new.sent)
        and _tools(old.forwarded) == _tools(new.forwarded)
    )


def _tools(prompt: Prompt) -> dict[int, str]:
    return {block.identity: block.name for block in prompt.blocks[: prompt.head] if block.kind is Kind.TOOL}


def _stale_tools(history: History, link: Link) -> Comparisons:
    """Without a run from an empty store there is nothing to compare with."""
    old, new = (history.controls.first_sight.get(side.turn.number) for side in (link.old, link.new))
    if not new:
        return
    if not old or _tools(old) == _tools(new):
        yield from _held_if(old is not None or _tools(new) == _tools(link.new.forwarded))
        return
    message = f"answered the client's change of tools with the stale tools of turn {link.old.turn.number}"
    fresh, stale = (list(_tools(prompt).values()) for prompt in (new, link.new.forwarded))
    yield Violation(link.turn, "sent-stale-tools", "sent stale tools", message, "tools", fresh, stale)


def stale_form(history: History, link: Link, old: Block, new: Block) -> Comparisons:
    if old.identity != new.identity:
        yield None
        return
    before, after = (_fresh_form(history, side, link.shared) for side in (link.old, link.new))
    if not (before and after) or before.identity == after.identity:
        yield from _held_if(after is not None and (before is not None or after.identity == new.identity))
        return
    message = f"answered the client's edit with the stale form of turn {link.old.turn.number}"
    path = str(link.new.sent.places[link.shared])
    yield Violation(link.turn, "sent-stale-form", "sent a stale form", message, path, after.value, new.value)


def _held_if(compared: bool) -> Comparisons:
    return [None] * compared


def _fresh_form(history: History, side: Side, index: int) -> Block | None:
    """How a target with an empty store forwarded the client's block."""
    fresh = history.controls.first_sight.get(side.turn.number)
    at = align(side.sent, fresh)[index] if fresh else None
    return fresh.blocks[at] if fresh and at is not None else None


def try_edits_afresh(history: History, arms: ControlArms) -> None:
    """An edit that changed nothing upstream is no stale form if the target always drops the edited part."""
    for link in filter(_looks_stale, history.links):
        if (fresh := arms.first_sight(link.turn)) and fresh.keys != link.new.forwarded.keys:
            arms.first_sight(link.old.turn)


CLAUSE = Clause(
    *NOT_GUARANTEED,
    "a client's edit is not answered with an old form",
    check,
    control_arms=(try_edits_afresh,),
    priced=False,
    audit=Audit.MISS,
    needs_restarts=True,
    part_needing_restarts="stale forms",
)
