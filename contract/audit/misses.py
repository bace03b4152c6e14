"""Why a request did not read from the cache what an earlier one had sent."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from distil.contract.apis import dialect_of
from distil.contract.audit.cache import Visit
from distil.contract.conversations.changes import Difference, change_in, lost_tokens
from distil.contract.conversations.outline import Outline
from distil.contract.conversations.tracker import Descent, Relation
from distil.contract.prompt.model import FIVE_MINUTES, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.provider.caches.entries import Use, held_blocks
from distil.contract.provider.facts import Caching
from distil.misses import Reading, Reason
from distil.support.text import duration

Expiry = Callable[[int], float | None]

_STOCK_PHRASES = 64
"""Unrelated conversations may share this many opening tokens, so losing no more is no sign of a pause."""


class Sent(Struct, eq=False):
    """What later requests need to know of an earlier one."""

    turn: int
    line: int
    time: float
    tokens: Sequence[int]
    """The running total at the end of each block."""
    lifetime: float = 0
    """The seconds for which the provider model keeps what it cached."""
    repeated: int = 0
    """The blocks that it had in common with the one before it."""
    session: str = ""
    reading: Reading | None = None
    """None where its usage was not captured."""
    ever_cached: bool = False
    """The provider reported caching it, or a request that it descends from."""


class Miss(NamedTuple):
    reason: Reason
    tokens: int
    usd: float
    message: str = ""
    """Completes a sentence that begins "turn N". A miss without one is counted, and is no finding."""
    path: str = ""
    change: Difference | None = None
    fails: bool = False
    is_reported: bool = False


def misses_of(visit: Visit, use: Use, descent: Descent[Sent], expiry: Expiry) -> Iterator[Miss]:
    """`expiry` says when a key's entry expires, in the cache as it stood before the request."""
    if descent.earlier is None:
        return
    old, earlier = descent.earlier.outline, descent.earlier.tag
    if change := change_in(descent, visit.prompt):
        yield _changed(visit, use, descent, change, expiry)
    elif descent.similar_head and (lost := _cached_head(visit, old, expiry) - use.read) > 0:
        path = str(visit.prompt.places[descent.shared])
        yield Miss(Reason.SYSTEM, lost, lost * visit.premium(use), path=path)
    elif descent.shared > use.read_blocks:
        yield from _unread(visit, use, descent, earlier, expiry)


def _cached_head(visit: Visit, old: Outline, expiry: Expiry) -> int:
    """The tokens of this head that the other conversation's entries would have covered."""
    held, _ = held_blocks(old.keys[: old.head], expiry, visit.now)
    return visit.view.tokens[held - 1] if held else 0


def _changed(visit: Visit, use: Use, descent: Descent[Sent], change: Difference, expiry: Expiry) -> Miss:
    assert descent.earlier
    old, earlier = descent.earlier.outline, descent.earlier.tag
    held, once = held_blocks(old.keys, expiry, visit.now)
    reason = _reason(descent.relation, change, old, visit.prompt)

    def miss(reason: Reason, blocks: int, state: str, fails: bool = False) -> Miss:
        tokens = lost_tokens(earlier.tokens[blocks - 1], visit.view.tokens[-1], use.read) if blocks else 0
        message = f"is where the client {change.symptom}; {state}"
        return Miss(reason, tokens, tokens * visit.premium(use), message, change.path, change, fails)

    if _left_out_anyway(visit, old):
        return miss(Reason.PROVIDER, held, "the provider leaves old thinking out on this model anyway")
    if held > descent.shared:
        return miss(reason, held, f"turn {earlier.turn} had cached it", descent.relation is Relation.REWRITE)
    if once > descent.shared:
        return miss(reason, 0, f"what turn {earlier.turn} cached had expired, so it cost nothing more")
    return miss(reason, 0, f"turn {earlier.turn} had not cached it, so it cost nothing yet")


def _reason(relation: Relation, change: Difference, old: Outline, new: Prompt) -> Reason:
    if relation in (Relation.COMPACTION, Relation.SUMMARY):
        return Reason.COMPACTION
    if change.at is None:
        return Reason.PARAMETER
    sides = [prompt.blocks[change.at] for prompt in (old.prompt, new) if prompt and change.at < prompt.head]
    if not sides:
        return Reason.MESSAGE
    return Reason.TOOLS if any(block.kind is Kind.TOOL for block in sides) else Reason.SYSTEM


def _left_out_anyway(visit: Visit, old: Outline) -> bool:
    """The client dropped no more than the thinking that the provider drops at a new question."""
    new, before = visit.prompt, old.prompt
    if not before or (new.model, new.parameters) != (old.model, old.parameters):
        return False
    shown = [block.identity for at, block in enumerate(new.blocks) if at not in visit.view.left_out]
    rest = [block.identity for block in before.blocks if block.kind is not Kind.THINKING]
    asked = any(block.kind is Kind.TEXT and block.role == "user" for block in new.blocks[len(rest) :])
    kept = visit.facts.keeps_thinking or dialect_of(new.api).thinking_is_plain_text
    return not kept and asked and shown[: len(rest)] == rest


def _unread(visit: Visit, use: Use, descent: Descent[Sent], earlier: Sent, expiry: Expiry) -> Iterator[Miss]:
    """Nothing was changed, and still part of what was sent again was not read."""
    prompt, tokens, rate = visit.prompt, visit.view.tokens, visit.premium(use)
    held, once = held_blocks(prompt.keys[: descent.shared], expiry, visit.now)
    start, done = use.read_blocks, use.read
    if held > start and (lost := tokens[held - 1] - done) >= visit.facts.step_tokens:
        reason, message = _unreachable(visit, held, descent.relation)
        yield Miss(reason, lost, lost * rate, message, str(prompt.places[held - 1]))
        start, done = held, tokens[held - 1]
    if once > max(start, held) and (lost := tokens[once - 1] - done) > 0:
        late = visit.now - (expiry(prompt.keys[once - 1]) or 0)
        message = (
            f"came {duration(visit.now - earlier.time)} after turn {earlier.turn}, {duration(late)} too late"
        )
        path = str(prompt.places[once - 1])
        yield Miss(Reason.EXPIRY, lost, lost * rate, message if lost > _STOCK_PHRASES else "", path)
        start, done = once, tokens[once - 1]
    if descent.shared > max(start, once) and (lost := tokens[descent.shared - 1] - done) > 0:
        yield _never_cached(visit, descent, earlier, lost, rate)


def _unreachable(visit: Visit, held: int, relation: Relation) -> tuple[Reason, str]:
    """The provider holds `held` blocks, and the request did not find them."""
    markers = visit.prompt.markers
    if relation is Relation.SUMMARY:
        return Reason.COMPACTION, ""
    if any(block.type == "compaction" for block in visit.prompt.blocks[held:]):
        return Reason.COMPACTION, "follows the provider's compaction of its history"
    if _needs_markers(visit) and not any(marker.block >= held - 1 for marker in markers):
        return Reason.MARKER, "has no marker on or after what was cached, so it could not read it"
    if visit.view.keys[held - 1] != visit.prompt.keys[held - 1] or visit.facts.caching is Caching.AUTOMATIC:
        return Reason.PROVIDER, ""
    if relation is not Relation.APPEND and not _needs_markers(visit):
        return Reason.FORK, ""
    longer = any(marker.seconds > FIVE_MINUTES for marker in markers if marker.block >= held)
    if longer and any(0 <= marker.block - held + 1 < visit.facts.lookback for marker in markers):
        return Reason.MARKER, "asks for a longer lifetime than was cached, so all of it is written again"
    return Reason.LOOKBACK, f"has no marker within {visit.facts.lookback} positions of what was cached"


def _never_cached(visit: Visit, descent: Descent[Sent], earlier: Sent, lost: int, rate: float) -> Miss:
    prompt, shared = visit.prompt, descent.shared
    size, path = visit.view.tokens[shared - 1], str(prompt.places[shared - 1])
    appends = descent.relation is Relation.APPEND
    if size < visit.facts.minimum_tokens:
        return Miss(Reason.MINIMUM_SIZE, lost, lost * rate, path=path)
    whole_head = descent.relation is Relation.NEW and shared >= prompt.head and lost == size
    if not (_needs_markers(visit) and (appends or whole_head)):
        return Miss(Reason.FORK, lost, lost * rate, path=path)
    # With a marker, the earlier request would have paid to write what was new in it.
    rates = visit.facts.rates(visit.view.total)
    repeated = earlier.tokens[earlier.repeated - 1] if earlier.repeated else 0
    writing = min(lost, max(0, size - repeated)) * (rates.write - rates.input)
    message = f"repeats {lost:,} tokens of turn {earlier.turn} that no marker had cached"
    worth_a_finding = appends or not prompt.markers
    return Miss(Reason.MARKER, lost, max(0.0, lost * rate - writing), message * worth_a_finding, path)


def _needs_markers(visit: Visit) -> bool:
    explicit = setting(visit.prompt.fields, "prompt_cache_options.mode") == "explicit"
    return explicit or visit.facts.caching is Caching.MARKERS
