"""Each thing that an agent can be found to do: its clause, its code, its wording and what to change."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from distil.contract.agents.transcript import Exchange
from distil.contract.apis import dialect_of
from distil.contract.apis.refusal import Refusal
from distil.contract.audit.misses import Miss
from distil.contract.clauses import (
    affinity,
    cache_reach,
    head_stability,
    not_guaranteed,
    opaque_content,
    prefix_stability,
    validity,
)
from distil.contract.conversations.changes import first_difference
from distil.contract.prompt.alignment import common_length
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.nouns import noun_for
from distil.contract.provider.facts import Caching, Facts
from distil.contract.results.advice import ADVICE
from distil.contract.results.codes import as_code
from distil.misses import Reason

PREFIX, HEAD, REACH = prefix_stability.CLAUSE.id, head_stability.CLAUSE.id, cache_reach.CLAUSE.id
OPAQUE, VALIDITY, AFFINITY = opaque_content.CLAUSE.id, validity.CLAUSE.id, affinity.CLAUSE.id
EXCUSED = not_guaranteed.CLAUSE.id
CLAUSES = frozenset((PREFIX, HEAD, REACH, OPAQUE, VALIDITY, AFFINITY, EXCUSED))
"""Those that bind an agent."""

_A_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d+/\d+/\d{4}|\d\d:\d\d(?::\d\d)?|(?:\w+ \d\d?|\d\d? \w+),? 20\d\d\b")
_CACHE_KEY = "prompt_cache_key"
_KEEP_THE_KEY = "Choose the cache key once for a conversation, store it with the history, and always send it."
_KEEP_SEALS = "Store each reply whole, with its thinking and signatures, and send it back as it came."
_KEEP_THE_DATE = "Leave the date or time in an old message as it was, and put the new one in a new message."
_STAY_VALID = "The provider's message says which rule the request breaks."
_SHARE_THE_HEAD = "Move what differs between conversations behind the fixed text: into a block of its own."
_MARK_THE_END = (
    "Put a cache marker on the last block that will be sent again, in every request, "
    "and anything that is for one request alone after it."
)


class Fault(NamedTuple):
    clause: str
    code: str
    symptom: str
    message: str
    """Completes a sentence that begins "request N"."""
    reason: str
    advice: str
    path: str = ""
    before: object = None
    after: object = None
    tokens: int = 0
    usd: float = 0.0
    fails: bool = True
    assumption: str = ""


def has_cache_key(prompt: Prompt) -> bool:
    return _CACHE_KEY in prompt.parameters


def refused(refusal: Refusal, *, is_harmless: bool) -> Fault:
    clause, advice = (OPAQUE, _KEEP_SEALS) if refusal.signature else (VALIDITY, _STAY_VALID)
    code, symptom = f"refused-{as_code(refusal.rule)}", f"refused: {refusal.rule}"
    message = f"was refused with {refusal.status}: {refusal.message}"
    fault = Fault(clause, code, symptom, message, "refusal", advice, refusal.path)
    return fault._replace(fails=not (refusal.assumption or is_harmless), assumption=refusal.assumption)


def rewritten(miss: Miss, old: Exchange) -> Fault:
    change = miss.change
    assert change
    clause, advice = PREFIX if miss.reason is Reason.MESSAGE else HEAD, ADVICE[miss.reason]
    if change.path == _CACHE_KEY:
        clause, advice = AFFINITY, _KEEP_THE_KEY
    elif change.path == "model":
        advice = ADVICE[Reason.MODEL]
    elif clause == PREFIX and _differs_in_time(change.before, change.after):
        advice = _KEEP_THE_DATE
    message = f"{change.symptom}, and lost {miss.tokens:,} tokens that were cached at request {old.number}"
    evidence = change.path, change.before, change.after, miss.tokens, miss.usd
    return Fault(clause, change.code, change.symptom, message, miss.reason, advice, *evidence)


def _differs_in_time(before: object, after: object) -> bool:
    """Whether the two hold as many dates and times, but not the same."""
    old, new = (_A_TIME.findall(str(each)) for each in (before, after))
    return len(old) == len(new) and old != new


def hidden_rewrite(in_head: Miss, old: Exchange, new: Prompt, at: int) -> Iterator[Fault]:
    """A message that changed behind a break in the head: one bug must not hide another."""
    if new.head == old.prompt.head and old.prompt.blocks[at].kind is not Kind.THINKING:
        tokens = min(in_head.tokens, old.tokens_from(at))
        change, usd = first_difference(old.prompt, new, at), in_head.usd * tokens / in_head.tokens
        yield rewritten(in_head._replace(reason=Reason.MESSAGE, change=change, tokens=tokens, usd=usd), old)


def excused(miss: Miss, old: Exchange) -> Fault:
    return rewritten(miss, old)._replace(clause=EXCUSED, fails=False)


def restless(miss: Miss) -> Fault:
    code, symptom = "compacted-at-every-request", "compacted at every request"
    message = "compacted its history yet again, though it had room for what the last requests added"
    advice = ADVICE[Reason.COMPACTION]
    return Fault(
        PREFIX, code, symptom, message, miss.reason, advice, miss.path, tokens=miss.tokens, usd=miss.usd
    )


def undone(cut: Miss, compacted: Exchange) -> Fault:
    message = f"sent again what request {compacted.number} had cut, so that cut lost the cache for nothing"
    advice = "Make a cut in the stored history, and not only in the copy that is sent."
    evidence = cut.path, None, None, cut.tokens, cut.usd
    return Fault(PREFIX, "undid-compaction", "undid a compaction", message, cut.reason, advice, *evidence)


def beyond_lookback(miss: Miss) -> Fault:
    code, symptom, advice = "marked-beyond-lookback", "marked beyond the lookback", ADVICE[miss.reason]
    return Fault(REACH, code, symptom, miss.message, miss.reason, advice, miss.path, None, None, *miss[1:3])


def unread(prompt: Prompt, blocks: int, tokens: int, usd: float, since: Exchange) -> Fault:
    what = f"did not read {tokens:,} tokens that it has sent unchanged since request {since.number}"
    return _for_want_of_a_marker(prompt, blocks, what, tokens, usd)


def unmarked(prompt: Prompt, tokens: int, usd: float) -> Fault:
    what = f"could cache none of its history, of {tokens:,} tokens or more"
    return _for_want_of_a_marker(prompt, len(prompt.blocks), what, tokens, usd)


def _for_want_of_a_marker(prompt: Prompt, blocks: int, what: str, tokens: int, usd: float) -> Fault:
    markers = ", ".join(str(prompt.places[marker.block]) for marker in prompt.markers)
    message = f"{what}; {f'its markers are on {markers}' if markers else 'it has no cache marker'}"
    term = cache_reach.LEFT_UNMARKED if markers else cache_reach.NEVER_CACHED
    path = str(prompt.places[blocks - 1])
    return Fault(REACH, *term, message, Reason.MARKER, _MARK_THE_END, path, tokens=tokens, usd=usd)


def lost_seal(issued: Block, old: Exchange, prompt: Prompt, forged: int | None) -> Iterator[Fault]:
    """Only Anthropic asks for thinking back without enforcing it, and only while its calls are answered."""
    noun = noun_for(issued)
    if forged is not None:
        message = (
            f"holds a signature that the provider never issued, in place of the one at request {old.number}"
        )
        evidence = str(prompt.places[forged]), issued.value, prompt.blocks[forged].value
        yield Fault(
            OPAQUE,
            f"altered-{noun.code}",
            f"altered {noun.words}",
            message,
            "signature",
            _KEEP_SEALS,
            *evidence,
        )
    elif any(block.kind is Kind.CALL for block in old.reply):
        message = f"answers the calls of request {old.number} without the signed content that came with them"
        code, symptom = f"dropped-{noun.code}", f"dropped {noun.words}"
        fails = dialect_of(prompt.api).thinking_may_bind
        yield Fault(
            OPAQUE, code, symptom, message, "signature", _KEEP_SEALS, before=issued.value, fails=fails
        )


def unshared_head(old: Exchange, new: Prompt, facts: Facts, tokens: int, usd: float) -> Iterator[Fault]:
    """What follows a system block that both conversations can read is meant to differ, and is let pass."""
    heads = [[block.identity for block in each.blocks[: each.head]] for each in (old.prompt, new)]
    at = common_length(*heads)
    if heads[0] == heads[1] or tokens <= 0:
        return
    shared = [index for index in range(at) if new.blocks[index].kind is not Kind.TOOL]
    is_readable = facts.caching is not Caching.MARKERS or any(
        marker.block in shared for marker in new.markers
    )
    # A cache key of each conversation's own is no fault, and must not be named as the difference.
    change = first_difference(old.prompt, structs.replace(new, parameters=old.prompt.parameters), at)
    reason = Reason.TOOLS if old.prompt.blocks[at].kind is Kind.TOOL else Reason.SYSTEM
    code, symptom = f"{change.code}-for-new-conversation", f"{change.symptom} for a new conversation"
    message = f"opens a conversation in the same workspace as request {old.number} did, but {change.symptom}"
    evidence = change.path, change.before, change.after, tokens, usd
    yield Fault(
        HEAD, code, symptom, message, reason, _SHARE_THE_HEAD, *evidence, not (shared and is_readable)
    )
