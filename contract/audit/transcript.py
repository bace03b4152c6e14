"""Audits a Claude Code transcript by the usage that it reports, with no tokenizer and no rebuilt requests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePath

from msgspec import Struct

from distil.contract.audit.results import CLAUSES, EXCUSED, MISSED, SYMPTOMS, Results, cause_of, message_of
from distil.contract.provider.facts import facts_for
from distil.contract.provider.settings import Settings
from distil.contract.recordings import Recording
from distil.contract.recordings.billed import BilledReply, Event
from distil.contract.results.account import Booking, Lost, Where
from distil.contract.results.advice import ADVICE, Client, advice_for, advice_for_a_pause
from distil.contract.results.report import Blame, Finding, Level
from distil.misses import Reading, Reason, Shortfall, reading_of, shortfall, unread_tokens
from distil.wire.api import Api

_API, _CLIENT = Api.ANTHROPIC, Client.CLAUDE_CODE
_WORTH_A_FINDING = 1024
"""A smaller loss is only counted."""
_TURNS_BEFORE_A_MISS = 2
"""With fewer, a conversation that was seen to grow could not be told from a prompt with examples in it."""
_SHRUNK = 0.9
_ASKS = frozenset((Event.QUESTION, Event.COMMAND, Event.SKILL, Event.PLAN))
_NOT_TYPED = frozenset((Event.COMMAND, Event.SKILL, Event.PLAN, Event.COMPACTION))
_TELLING = {
    Event.COMPACTION: Reason.COMPACTION,
    Event.CLEARING: Reason.MESSAGE,
    Event.REWIND: Reason.FORK,
    Event.UPGRADE: Reason.RESUME,
    Event.RESUME: Reason.RESUME,
    Event.SKILL: Reason.SKILL,
}
"""The events that explain a miss, the surest first."""


class _Turn(Struct, frozen=True):
    number: int
    reading: Reading
    thought: bool
    """The model has thought since the user's last message."""
    has_setting: bool | None
    """The user's last message came with a thinking setting. None where that is not known."""
    before: "_Turn | None"
    miss: Shortfall | None
    why: str
    """What the rows offer to explain the miss."""

    @property
    def needs_explaining(self) -> bool:
        return self.miss is not None and self.miss.reason not in (Reason.EXPIRY, Reason.COMPACTION)


def audit_transcript(results: Results, recording: Recording) -> int:
    """The result is the number of its requests."""
    name, billed = recording.name, recording.billed
    assert billed
    turns = _turns_of(billed.replies)
    rebuilt = cache(partial(_rebuilt, recording, turns, results.settings))
    sessions, session = len(results.account.groups["session"]), _session_of(name, billed.session_id)
    project, compared, missed = billed.project or str(PurePath(session).parent), 0, 0
    for reply, turn in turns.items():
        if not results.admits(reply.t, name, reply.id, reply.usage):
            continue
        new, before, losses = turn.reading, turn.before, []
        compared += before is not None
        if before and turn.miss:
            missed += 1
            shown = rebuilt().get(reply.line) if turn.needs_explaining else None
            losses.append(_record(results, _finding(name, reply, before, new, turn.miss, turn.why), shown))
        cost = results.add_reported(_API, reply.model, reply.usage)
        results.add_to_bill(_API, reply.usage.prompt or 0, cost)
        booking = Booking(project, session, reply.line, reply.t, reply.model, reply.usage, cost, new.premium)
        results.account.book(booking, losses, ADVICE[Reason.FIRST_WRITE])
        if not reply.subagent:  # The setting is for the main conversation.
            results.weigh_lifetimes(before.reading if before else None, new, _CLIENT)
    # A full read shows that the prefix and the head were kept. After a miss, that is not known.
    results.tally.checks.update({(each, _API): compared - missed * (each != EXCUSED) for each in CLAUSES})
    results.tally.sessions += len(results.account.groups["session"]) - sessions
    return len(turns)


def _turns_of(replies: Sequence[BilledReply]) -> dict[BilledReply, _Turn]:
    turns: dict[BilledReply, _Turn] = {}
    records_setting = any(Event.THINKING in reply.events for reply in replies)
    for reply in replies:
        before = turns[reply.earlier] if reply.earlier else None
        new = reading_of(reply.t, _API, reply.model, reply.usage, before.reading if before else None)
        thought = reply.thought or bool(before and before.thought and _ASKS.isdisjoint(reply.events))
        has_setting = _has_setting(reply, before) if records_setting else None
        miss, why = None, ""
        if before and unread_tokens(before.reading, new):
            clue, why = _clue(reply, before, has_setting)
            miss = shortfall(before.reading, new, clue)
        turns[reply] = _Turn(before.number + 1 if before else 1, new, thought, has_setting, before, miss, why)
    return turns


def _rebuilt(
    recording: Recording, turns: Mapping[BilledReply, _Turn], settings: Settings
) -> Mapping[int, Finding]:
    """What the requests around each miss show, by line. Rebuilding all of them would take far longer."""
    if not (recording.billed and recording.billed.requests_at):
        return {}
    from distil.contract.audit.requests import findings_by_line

    missed = {reply for reply, turn in turns.items() if turn.needs_explaining}
    around = missed | {reply for reply in turns if reply.earlier in missed}
    for _ in range(_TURNS_BEFORE_A_MISS):
        around |= {reply.earlier for reply in around if reply.earlier}
    numbers = {reply.line: turns[reply].number for reply in around}
    return findings_by_line(recording, recording.billed.requests_at(numbers), numbers, settings)


def _session_of(name: str, session_id: str) -> str:
    """A subagent's transcript is in its session's folder or, in older releases, beside the session's own."""
    path = PurePath(name)
    if holder := next((folder for folder in path.parents[:3] if folder.name == "subagents"), None):
        return f"{holder.parent}.jsonl"
    return str(path.parent / f"{session_id}.jsonl") if path.name.startswith("agent-") else name


def _has_setting(reply: BilledReply, before: _Turn | None) -> bool | None:
    if Event.THINKING in reply.events or reply.events & _NOT_TYPED:
        return Event.THINKING in reply.events
    return before.has_setting if before else None


def _clue(reply: BilledReply, before: _Turn, has_setting: bool | None) -> tuple[Reason | None, str]:
    """What the rows offer to explain a miss inside the lifetime, and the words for it."""
    for event, reason in _TELLING.items():
        if event in reply.events:
            return reason, f"it follows {event}"
    if (reply.usage.prompt or 0) < _SHRUNK * (before.reading.usage.prompt or 0) and not reply.events & _ASKS:
        return Reason.MESSAGE, "the prompt shrank, so the client took old content out"
    if before.has_setting is not None and has_setting != before.has_setting:
        change = "came back with a typed message" if has_setting else "was left off for a command or a plan"
        return Reason.THINKING, f"the likely cause is that the thinking setting {change}"
    if reply.events & _ASKS and before.thought and not facts_for(_API, reply.model).keeps_thinking:
        return Reason.PROVIDER, "this model drops the thinking of earlier turns at a user's message"
    came = " and ".join(event for event in Event if event in reply.events - {Event.THINKING})
    return None, f"the cause is not in this file{came and ', and just before it came '}{came}"


def _finding(
    name: str, reply: BilledReply, before: _Turn, new: Reading, found: Shortfall, why: str
) -> Finding:
    is_expiry = found.reason is Reason.EXPIRY
    return Finding(
        EXCUSED,
        _API,
        Level.CACHE,
        Blame.EXPIRY if is_expiry else Blame.CLIENT,
        *SYMPTOMS.get(found.reason, MISSED),
        message=message_of(found, before.reading, new, before.number, why),
        turn=before.number + 1,
        turns=before.number + 1,
        path="model" * (found.reason is Reason.MODEL),
        fails=False,
        cost_usd=found.usd,
        recording=name,
        line=reply.line,
        reason=cause_of(found.reason),
        advice=advice_for_a_pause(_CLIENT, new.model, before.reading.lifetime, found.idle)
        if is_expiry
        else advice_for(found.reason, _CLIENT),
        lost_tokens=found.tokens,
        reported_read=new.usage.read,
        is_reported=True,
    )


def _record(results: Results, finding: Finding, shown: Finding | None) -> Lost:
    """`shown` is what the rebuilt request shows."""
    tokens, usd = finding.lost_tokens or 0, finding.cost_usd
    if shown and shown.reason != Reason.UNEXPLAINED:
        finding = replace(shown, lost_tokens=tokens, cost_usd=usd, is_reported=True)
    where = None
    if tokens > _WORTH_A_FINDING or finding.fails:
        results.findings.add(finding)
    else:
        where = Where(finding.recording, finding.line, "", usd)
    return Lost(Reason(finding.reason), tokens, usd, finding.advice, where)
