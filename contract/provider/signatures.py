"""Signed and encrypted content: what was issued, after what, and whether it came back the same.

A seal that this provider did not issue is adopted as it is first seen.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from distil.contract.prompt.memo import Memo
from distil.contract.prompt.model import Block, Item, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.provider.facts import Facts
from distil.contract.provider.outcome import Refusal
from distil.contract.provider.rules.anthropic import refusal
from distil.contract.provider.settings import Settings
from distil.wire.api import Api

_BUDGET = 256 << 20


class _Origin(NamedTuple):
    prefix: int
    """Everything before a thinking block but other thinking."""
    previous: str
    """The seal of the thinking block before it."""


_Found = tuple[list[tuple[int, _Origin | None]], _Origin]
"""Where the opaque blocks are, each bound one with its origin, and the origin of what comes next."""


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
    end: _Origin = _Origin(0, "")


class Signatures:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seals: Memo[str, _Sealed] = Memo(_BUDGET)

    def check(self, prompt: Prompt, facts: Facts) -> Checked:
        sealed, end = self._sealed(prompt.blocks, _Origin(0, ""), facts)
        on_mismatch = self._on_mismatch(prompt, facts)
        dropped, unknown, bound = [], [], False
        for at, origin in sealed:
            block = prompt.blocks[at]
            known = self._seals.get(block.seal)
            if known is None:
                if block.seal:
                    unknown.append((block, origin))
                    bound = bound or origin is not None
                elif block.kind is Kind.THINKING:
                    return Checked(_unsigned(prompt, at))
            elif not _intact(prompt.api, known.block, block):
                return Checked(_tampered(prompt, at, known.block))
            elif origin and known.origins:
                bound = True
                if origin in known.origins or _only_older_thinking_left_out(origin, known.origins):
                    continue
                if on_mismatch == "error":
                    return Checked(_unbound(prompt, at), bound=True)
                if on_mismatch == "drop_block":
                    dropped.append(at)
        return Checked(None, dropped, bound, unknown, end)

    def record(self, checked: Checked, reply: Sequence[Item], facts: Facts) -> None:
        """Adopt what an accepted request brought, and remember what its reply carries."""
        if not (reply or checked.unknown):
            return
        blocks = [block for item in reply for block in item.blocks]
        issued, _ = self._sealed(blocks, checked.end, facts)
        for block, origin in (*checked.unknown, *((blocks[at], origin) for at, origin in issued)):
            known = self._seals.get(block.seal)
            if known is None and block.seal:
                size = 1000 + len(block.seal) + len(block.text)
                known = self._seals.put(block.seal, _Sealed(block, set()), size)
            if known and origin:
                known.origins.add(origin)

    def _sealed(self, blocks: Sequence[Block], start: _Origin, facts: Facts) -> _Found:
        if self._settings.all_seals_bind and facts.api is not Api.ANTHROPIC:
            return _all_bound(blocks, start)
        return _sealed_blocks(blocks, start, facts.binds_thinking)

    def _on_mismatch(self, prompt: Prompt, facts: Facts) -> object:
        lenient = facts.binding_unsure and not self._settings.unsure_binding_refuses
        asked = setting(prompt.fields, "thinking.block_binding.prefix_mismatch_behavior")
        return asked if asked in ("error", "drop_block") else None if lenient else "error"


def _all_bound(blocks: Sequence[Block], start: _Origin) -> _Found:
    found: list[tuple[int, _Origin | None]] = []
    for at, block in enumerate(blocks):
        if block.opaque is not None:
            found.append((at, start))
        start = _Origin(hash((start.prefix, block.signed_identity)), "")
    return found, start


def _sealed_blocks(blocks: Sequence[Block], start: _Origin, binds: bool) -> _Found:
    if not binds:
        return [(at, None) for at, block in enumerate(blocks) if block.opaque is not None], start
    prefix, previous = start
    found: list[tuple[int, _Origin | None]] = []
    for at, block in enumerate(blocks):
        if block.kind is Kind.THINKING:
            found.append((at, _Origin(prefix, previous)))
            previous = block.seal
        else:
            prefix = hash((prefix, block.signed_identity))
            if block.opaque is not None:
                found.append((at, None))
    return found, _Origin(prefix, previous)


def _only_older_thinking_left_out(origin: _Origin, issued: set[_Origin]) -> bool:
    return not origin.previous and any(origin.prefix == each.prefix for each in issued)


def _intact(api: Api, issued: Block, sent: Block) -> bool:
    if api is Api.RESPONSES:
        ids = {issued.value.get("id"), sent.value.get("id")} if sent.kind is Kind.THINKING else set()
        return issued.opaque == sent.opaque and len(ids - {None}) < 2
    if api is Api.GEMINI and issued.type == sent.type == "text" and issued.kind is sent.kind:
        # A client that keeps each streamed fragment as a part has the signature on the last one.
        return issued.text.endswith(sent.text)
    return issued.opaque == sent.opaque


def _unsigned(prompt: Prompt, at: int) -> Refusal:
    message = "Invalid `signature` in `thinking` block"
    return refusal("bad_signature", prompt.places[at], message, signature=True)


def _unbound(prompt: Prompt, at: int) -> Refusal:
    if prompt.api is not Api.ANTHROPIC:
        return _tampered(prompt, at, prompt.blocks[at])
    message = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    return refusal("prefix_binding", prompt.places[at], message, signature=True)


def _tampered(prompt: Prompt, at: int, issued: Block) -> Refusal:
    block, place = prompt.blocks[at], prompt.places[at]
    if prompt.api is Api.GEMINI:
        return Refusal(400, "bad_signature", "Corrupted thought signature.", str(place), signature=True)
    if prompt.api is not Api.ANTHROPIC:
        message = f"The encrypted content for item {block.value.get('id')} could not be verified."
        return Refusal(400, "bad_signature", message, str(place), True, "invalid_encrypted_content")
    if block.type == "compaction":
        same = block.value.get("content") == issued.value.get("content")
        same_tools = block.value.get("tool_changes") == issued.value.get("tool_changes")
        code = (
            "content_mismatch" if not same else "signature_invalid" if same_tools else "tool_changes_mismatch"
        )
        message = "the `compaction` block is not as it was issued"
        return refusal("bad_signature", place, message, signature=True, code=f"compaction_{code}")
    if block.kind is not Kind.THINKING:
        return refusal(
            "bad_signature", place, f"Invalid sealed content in `{block.type}` block", signature=True
        )
    if any(item.role == "assistant" for item in prompt.history[(place.item or 0) + 1 :]):
        return _unsigned(prompt, at)
    message = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
    return refusal("bad_signature", place, message, signature=True)
