"""Signed and encrypted content: what was issued, after what, and whether it came back the same.

A seal that this provider did not issue is adopted as it is first seen.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from distil.contract.apis import dialect_of
from distil.contract.apis.refusal import Refusal, SealFault
from distil.contract.prompt.model import Block, Item, Key, Kind, Prompt, is_sealed, is_thinking
from distil.contract.prompt.parameters import setting
from distil.contract.provider.facts import Facts
from distil.contract.provider.settings import Settings
from distil.contract.provider.unknowns import BY_SETTING
from distil.support.memo import Memo

_BUDGET = 256 << 20
_ON_MISMATCH = "thinking.block_binding.prefix_mismatch_behavior"


class _Origin(NamedTuple):
    prefix: int
    """Everything before a thinking block but other thinking."""
    previous: str
    """The seal of the thinking block before it."""


_START = _Origin(0, "")


class _Binding(Enum):
    """Which seals are bound to what precedes them."""

    NONE = auto()
    THINKING = auto()
    ALL = auto()

    def covers(self, block: Block) -> bool:
        return self is _Binding.ALL or (self is _Binding.THINKING and is_thinking(block))


_ORIGINS = {binding: Key[list[_Origin]]() for binding in _Binding}


class _Passed(Struct, frozen=True):
    """How far a prompt passed this provider's check, so that a longer one is checked only from there."""

    end: int = 0
    """Up to here each seal was known, intact and in its place, which cannot change."""
    first_bound: float = math.inf


class _Sealed(Struct, frozen=True):
    block: Block
    origins: set[_Origin]
    """A retry can be given the same reply after another prompt. Empty where the issuer binds nothing."""


class Checked(Struct, frozen=True):
    refusal: Refusal | None = None
    dropped: Sequence[int] = ()
    """Thinking that no longer fits, where the request asks for that to be dropped."""
    bound: bool = False
    unknown: Sequence[tuple[Block, _Origin | None]] = ()
    end: _Origin = _START


class Signatures:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._passed = Key[_Passed]()
        self._seals: Memo[str, _Sealed] = Memo(_BUDGET)

    def check(self, prompt: Prompt, facts: Facts, *, in_a_batch: bool = False) -> Checked:
        dialect, binding, inherited = dialect_of(prompt.api), self._binding(facts), prompt.inherited
        origins = _origins_in(prompt, binding)
        passed = inherited.derived.get(self._passed) or _Passed()
        start, sealed = min(passed.end, inherited.blocks), prompt.where(is_sealed)
        bound_at = [passed.first_bound] if passed.first_bound < start else []
        unknown, misplaced = {}, []
        for at in sealed[bisect_left(sealed, start) :]:
            block = prompt.blocks[at]
            origin = origins[at] if binding.covers(block) else None
            known = self._seals.get(block.seal)
            if known is None:
                if not block.seal and block.kind is Kind.THINKING:
                    return Checked(dialect.bad_seal(SealFault.MISSING, prompt, at, block))
                if block.seal:
                    unknown[at] = block, origin
                    bound_at += [at] * (origin is not None)
            elif not dialect.seal_is_intact(known.block, block):
                return Checked(dialect.bad_seal(SealFault.CHANGED, prompt, at, known.block))
            elif origin and known.origins:
                bound_at.append(at)
                if origin in known.origins or _only_older_thinking_left_out(origin, known.origins):
                    continue
                if self._on_mismatch(prompt, facts, in_a_batch) == "error":
                    refusal = dialect.bad_seal(SealFault.MISPLACED, prompt, at, block)
                    if facts.binding_unsure and not setting(prompt.fields, _ON_MISMATCH):
                        refusal = replace(refusal, assumption=BY_SETTING["unsure_binding_refuses"])
                    return Checked(refusal, bound=True)
                misplaced.append(at)
        prompt.derived[self._passed] = _Passed(min([len(prompt.blocks), *unknown, *misplaced]), *bound_at[:1])
        drops = misplaced and self._on_mismatch(prompt, facts, in_a_batch) == "drop_block"
        return Checked(None, misplaced if drops else (), bool(bound_at), list(unknown.values()), origins[-1])

    def record(self, checked: Checked, reply: Sequence[Item], facts: Facts) -> None:
        """Adopt what an accepted request brought, and remember what its reply carries."""
        if not (reply or checked.unknown):
            return
        blocks = [block for item in reply for block in item.blocks]
        binding = self._binding(facts)
        origins = _followed([checked.end], blocks, binding)
        issued = [
            (block, origins[at] if binding.covers(block) else None)
            for at, block in enumerate(blocks)
            if is_sealed(block)
        ]
        for block, origin in (*checked.unknown, *issued):
            known = self._seals.get(block.seal)
            if known is None and block.seal:
                size = 1000 + len(block.seal) + len(block.text)
                known = self._seals.put(block.seal, _Sealed(block, set()), size)
            if known and origin:
                known.origins.add(origin)

    def reissue(self, item: Item) -> None:
        """Takes the sealed blocks of `item` for those that were issued with their seals."""
        for block in filter(is_sealed, item.blocks):
            if known := self._seals.get(block.seal):
                self._seals.put(block.seal, _Sealed(block, known.origins), 1000 + len(block.seal))

    def _binding(self, facts: Facts) -> _Binding:
        if self._settings.all_seals_bind and facts.binding_undocumented:
            return _Binding.ALL
        return _Binding.THINKING if facts.binds_thinking else _Binding.NONE

    def _on_mismatch(self, prompt: Prompt, facts: Facts, in_a_batch: bool) -> object:
        """What becomes of thinking after a changed prefix: an error, `drop_block`, or None if it passes.

        A batch drops it by default: platform.claude.com/docs/en/build-with-claude/preserved-thinking.
        """
        asked = setting(prompt.fields, _ON_MISMATCH)
        if asked in ("error", "drop_block"):
            return asked
        if facts.binding_unsure and not self._settings.unsure_binding_refuses:
            return None
        return "drop_block" if in_a_batch else "error"


def _origins_in(prompt: Prompt, binding: _Binding) -> list[_Origin]:
    """Of each block and of what comes next, where anything is bound."""
    if binding is _Binding.NONE:
        return [_START]
    known = prompt.inherit(_ORIGINS[binding])
    origins = _followed([_START, *known], prompt.blocks[len(known) :], binding)
    prompt.derived[_ORIGINS[binding]] = origins[1:]
    return origins


def _followed(origins: list[_Origin], blocks: Sequence[Block], binding: _Binding) -> list[_Origin]:
    """Adds the origin of what follows each of `blocks`."""
    prefix, previous = origins[-1]
    for block in blocks if binding is not _Binding.NONE else ():
        if binding is _Binding.THINKING and is_thinking(block):
            previous = block.seal
        else:
            prefix = hash((prefix, block.signed_identity))
        origins.append(_Origin(prefix, previous))
    return origins


def _only_older_thinking_left_out(origin: _Origin, issued: set[_Origin]) -> bool:
    return not origin.previous and any(origin.prefix == each.prefix for each in issued)
