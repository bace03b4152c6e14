"""Where the money went: by cause, by project, day, model and session, and turn by turn."""

import time
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from distil.contract.results.advice import FOR_AN_HOUR, FOR_FIVE_MINUTES, Client
from distil.misses import Reason
from distil.wire.exchange import A_REAL_DATE
from distil.wire.usage import Usage

_DAY = 86_400
_MOST_SESSIONS = 20_000
_OTHER_SESSIONS = "(all later sessions)"
_BEYOND_THE_CLIENT = (Reason.FIRST_WRITE, Reason.PROVIDER, Reason.MINIMUM_SIZE, Reason.UNEXPLAINED)
_REASONS = [None, *Reason]


class Where(Struct, frozen=True):
    recording: str
    line: int
    path: str
    usd: float


class Loss(Struct):
    requests: int = 0
    tokens: int = 0
    usd: float = 0.0
    """Beyond the price of reading them."""
    dearest: Where | None = None
    by_advice: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def advice(self) -> str:
        return max(self.by_advice, key=self.by_advice.__getitem__)


class Spend(Struct):
    """Input tokens and their list price. A count is None until some request states it."""

    requests: int = 0
    prompt: int | None = None
    read: int | None = None
    written: int | None = None
    usd: float | None = None

    def add(self, usage: Usage, usd: float) -> None:
        self.requests += 1
        self.prompt, self.read = _plus(self.prompt, usage.prompt), _plus(self.read, usage.read)
        self.written = _plus(self.written, usage.written)
        self.usd = (self.usd or 0.0) + usd


class Totals(Struct):
    """Of some requests, by reported usage where there is any and otherwise by the provider model."""

    requests: int = 0
    prompt: int = 0
    read: int = 0
    usd: float = 0.0
    misses: int = 0
    lost_tokens: int = 0
    lost_usd: float = 0.0

    @property
    def read_share(self) -> float:
        return self.read / self.prompt if self.prompt else 0.0


class Lost(NamedTuple):
    """What one request did not read, for one reason."""

    reason: Reason
    tokens: int
    usd: float
    advice: str
    where: Where | None = None
    """Given where no finding tells the place."""


class Booking(Struct, frozen=True):
    """One request, as it is entered in the account."""

    project: str
    session: str
    line: int
    t: float
    model: str
    usage: Usage
    usd: float
    premium: float
    """Dollars more for each token that it did not read."""


class TurnTokens(NamedTuple):
    line: int
    read: int
    fresh: int
    """New tokens, whether written to the cache or not."""
    lost: int
    reason: Reason | None


class Lifetimes(Struct):
    """The timed requests with Anthropic markers, priced with every marker at each lifetime."""

    requests: int = 0
    as_sent_usd: float = 0.0
    five_minutes_usd: float = 0.0
    one_hour_usd: float = 0.0
    latest: tuple[float, bool, Client] = (float("-inf"), False, Client.OWN)
    """The latest one's time, whether it cached for an hour, and its client: the setting now in force."""

    def add(self, sent: tuple[float, bool, Client], as_sent: float, five_minutes: float, hour: float) -> None:
        self.requests += 1
        self.as_sent_usd += as_sent
        self.five_minutes_usd += five_minutes
        self.one_hour_usd += hour
        self.latest = max(self.latest, sent)

    @property
    def hour_pays(self) -> bool | None:
        return self.one_hour_usd < self.five_minutes_usd if self.requests else None


class Change(Struct, frozen=True):
    advice: str
    usd: float
    """The most that it would have saved."""
    causes: tuple[Reason, ...]


class Account(Struct):
    modelled: Spend = field(default_factory=Spend)
    reported: Spend = field(default_factory=Spend)
    modelled_where_reported: Spend = field(default_factory=Spend)
    losses: defaultdict[Reason, Loss] = field(default_factory=lambda: defaultdict(Loss))
    lifetimes: Lifetimes = field(default_factory=Lifetimes)
    two_sided: bool = False
    top: int = 3
    """How many rows of each list a report for people shows."""
    totals: Totals = field(default_factory=Totals)
    unreported: int = 0
    """The requests in `totals` for which the provider model stands in."""
    groups: dict[str, defaultdict[str, Totals]] = field(
        default_factory=lambda: {by: defaultdict(Totals) for by in ("project", "day", "model", "session")}
    )
    _turns: defaultdict[str, "array[int]"] = field(default_factory=lambda: defaultdict(lambda: array("q")))

    def book(self, booking: Booking, losses: list[Lost], first_write: str) -> None:
        """`first_write` is the advice for what is new in the request."""
        prompt, read = booking.usage.prompt or 0, booking.usage.read or 0
        lost, lost_usd = 0, 0.0
        for each in losses:
            lost, lost_usd = lost + each.tokens, lost_usd + each.usd
            self.lose(each)
        if (fresh := max(0, prompt - read - lost)) > 0:
            self.lose(Lost(Reason.FIRST_WRITE, fresh, fresh * booking.premium, first_write))
        sessions = self.groups["session"]
        has_room = booking.session in sessions or len(sessions) < _MOST_SESSIONS
        session = booking.session if has_room else _OTHER_SESSIONS
        names = (booking.project, _date(booking.t // _DAY), booking.model, session)
        for totals in (
            self.totals,
            *(by[name] for by, name in zip(self.groups.values(), names, strict=True)),
        ):
            totals.requests += 1
            totals.prompt += prompt
            totals.read += read
            totals.usd += booking.usd
            if lost:
                totals.misses += 1
                totals.lost_tokens += lost
                totals.lost_usd += lost_usd
        reason = max(losses, key=lambda each: each.tokens).reason if lost else None
        self._turns[session].extend(
            (booking.line, read, fresh, lost, _REASONS.index(reason) if reason else 0)
        )

    def lose(self, lost: Lost, times: int = 1) -> None:
        """With -1 `times` it takes the loss back."""
        loss = self.losses[lost.reason]
        loss.requests += times
        loss.tokens += times * lost.tokens
        loss.usd += times * lost.usd
        loss.by_advice[lost.advice] += times * lost.usd
        if lost.where and (loss.dearest is None or lost.where.usd > loss.dearest.usd):
            loss.dearest = lost.where

    def turns_of(self, session: str) -> Iterator[TurnTokens]:
        numbers = iter(self._turns[session])
        for line, read, fresh, lost, reason in zip(*[numbers] * len(TurnTokens._fields), strict=True):
            yield TurnTokens(line, read, fresh, lost, _REASONS[reason])

    def grouped(self, by: str) -> list[tuple[str, Totals]]:
        """Those whose misses cost most come first."""
        return sorted(self.groups[by].items(), key=lambda pair: (-pair[1].lost_usd, -pair[1].usd, pair[0]))

    @property
    def ranked(self) -> list[tuple[Reason, Loss]]:
        return sorted(
            (pair for pair in self.losses.items() if pair[1].requests), key=lambda pair: -pair[1].usd
        )

    @property
    def changes(self) -> list[Change]:
        """What the client could do differently, the largest saving first."""
        found: dict[str, Change] = {}
        for reason, loss in self.ranked:
            for advice, usd in loss.by_advice.items():
                # An hour makes every write dearer, so `lifetimes` weighs that advice.
                if reason not in _BEYOND_THE_CLIENT and advice not in FOR_AN_HOUR.values():
                    known = found.get(advice, Change(advice, 0, ()))
                    found[advice] = Change(advice, known.usd + usd, (*known.causes, reason))
        lifetimes = self.lifetimes
        _, is_hourly, client = lifetimes.latest
        other = (FOR_FIVE_MINUTES if is_hourly else FOR_AN_HOUR).get(client)
        if other and lifetimes.hour_pays is not is_hourly:
            saved = lifetimes.as_sent_usd - min(lifetimes.five_minutes_usd, lifetimes.one_hour_usd)
            found[other] = Change(other, saved, (Reason.FIRST_WRITE if is_hourly else Reason.EXPIRY,))
        return sorted((each for each in found.values() if each.usd > 1e-6), key=lambda each: -each.usd)


def _plus(known: int | None, count: int | None) -> int | None:
    return known if count is None else (known or 0) + count


@lru_cache(maxsize=1024)
def _date(day: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * _DAY)) if day * _DAY > A_REAL_DATE else "undated"
