"""Corrects modelled misses by reported usage, which decides whether a request missed and by how much."""

from distil.contract.audit.misses import Miss, Sent
from distil.contract.audit.results import message_of
from distil.contract.conversations.tracker import Descent, Relation
from distil.misses import SMALLEST_LOSS, Reading, Reason, Shortfall, shortfall, unread_tokens

_BRANCHES = (Relation.NEW, Relation.FORK, Relation.ASIDE, Relation.HELD)
_NEVER_CACHED = (Reason.MARKER, Reason.MINIMUM_SIZE)
_ESTIMATE_ERROR = 0.2
"""How far the size of a shared part may be off, when it is scaled from modelled tokens to reported ones."""


def as_reported(modelled: list[Miss], descent: Descent[Sent], new: Reading, modelled_read: int) -> list[Miss]:
    sent = descent.earlier and descent.earlier.tag
    if not (sent and (earlier := sent.reading)):
        return modelled
    scale = (earlier.usage.prompt or 0) / max(1, sent.tokens[-1])
    if descent.relation in _BRANCHES:
        return _of_a_branch(modelled, earlier, new, sent.turn, scale, modelled_read)
    lead = max(modelled, key=lambda miss: miss.tokens, default=None)
    lost = unread_tokens(earlier, new)
    summarises = descent.relation in (Relation.COMPACTION, Relation.SUMMARY)
    clue = Reason.COMPACTION if summarises else lead.reason if lead and lead.tokens else None
    found = shortfall(earlier, new, clue)
    if lead and lead.change:
        if not earlier.cached and sent.ever_cached:  # An older request's entry is at stake.
            return modelled
        if not earlier.cached:
            return [_changed(lead, f"turn {sent.turn} had cached nothing, so it cost nothing yet", 0, new)]
        if not lost:
            return []
        if lead.tokens or lead.fails:
            return [lead._replace(tokens=lost, usd=lost * new.premium, is_reported=True)]
        unchanged = scale * sent.tokens[descent.shared - 1] if descent.shared else 0
        if found is None:
            return modelled
        if found.reason is not Reason.EXPIRY and unchanged < (1 - _ESTIMATE_ERROR) * earlier.cached:
            miss = _changed(lead, f"turn {sent.turn} had cached it", lost, new)
            return [miss._replace(fails=descent.relation is Relation.REWRITE)]
    if found is None:
        return _never_cached(modelled, earlier, new)
    if lead and lead.reason is found.reason and lead.message and found.reason is not Reason.EXPIRY:
        return [lead._replace(tokens=found.tokens, usd=found.usd, is_reported=True)]
    return [_miss(found, earlier, new, sent.turn, lead.path if lead else "")]


def _miss(found: Shortfall, earlier: Reading, new: Reading, turn: int, path: str) -> Miss:
    why = "the cause is not in this file" * (found.reason is Reason.UNEXPLAINED)
    message = message_of(found, earlier, new, turn, why)
    return Miss(found.reason, found.tokens, found.usd, message, path, is_reported=True)


def _changed(miss: Miss, state: str, lost: int, new: Reading) -> Miss:
    assert miss.change
    message = f"is where the client {miss.change.symptom}; {state}"
    return miss._replace(tokens=lost, usd=lost * new.premium, message=message, fails=False, is_reported=True)


def _never_cached(modelled: list[Miss], earlier: Reading, new: Reading) -> list[Miss]:
    """Nothing cached was lost, but what was sent again may never have been cached."""
    unread = min(earlier.usage.prompt or 0, new.usage.prompt or 0) - (new.usage.read or 0)
    return [
        miss._replace(tokens=unread, usd=miss.usd * unread / miss.tokens)
        for miss in modelled
        if miss.reason in _NEVER_CACHED and miss.tokens and unread > max(SMALLEST_LOSS, miss.tokens / 2)
    ][:1]


def _of_a_branch(
    modelled: list[Miss], earlier: Reading, new: Reading, turn: int, scale: float, modelled_read: int
) -> list[Miss]:
    """It shares only a part of the earlier request, and no provider reports the size of a part."""
    read = new.usage.read or 0
    due = int(min(earlier.cached, new.usage.prompt or 0, scale * modelled_read))
    found = shortfall(earlier, new)
    if found and due - read > max(earlier.slack, _ESTIMATE_ERROR * due):
        # The model has the part still cached, perhaps by a later request, so no pause explains the miss.
        found = Shortfall(Reason.UNEXPLAINED, due - read, (due - read) * new.premium, found.idle)
        return [_miss(found, earlier, new, turn, "")]
    shared = min(new.usage.prompt or 0, scale * (modelled_read + sum(miss.tokens for miss in modelled)))
    return modelled if read < (1 - _ESTIMATE_ERROR) * shared else []
