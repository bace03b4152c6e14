"""What an audit has found so far, and the entering of one more request."""

from msgspec import Struct, field

from distil.contract.audit.findings import Findings
from distil.contract.prompt.model import FIVE_MINUTES, ONE_HOUR
from distil.contract.provider.settings import Settings
from distil.contract.results.account import Account
from distil.contract.results.advice import Client
from distil.contract.results.report import Bill, Tally
from distil.contract.results.titles import HEAD_STABILITY, NOT_GUARANTEED, PREFIX_STABILITY
from distil.misses import Reading, Reason, Shortfall, unread_tokens
from distil.support.text import duration
from distil.wire.api import Api
from distil.wire.exchange import A_REAL_DATE
from distil.wire.prices import rates_for
from distil.wire.usage import Usage

PREFIX, EXCUSED, STEADY_HEAD = PREFIX_STABILITY.id, NOT_GUARANTEED.id, HEAD_STABILITY.id
CLAUSES = frozenset((PREFIX, EXCUSED, STEADY_HEAD))
"""Those that a client's own misses are reported under."""
SYMPTOMS = {
    Reason.EXPIRY: ("let-cache-expire", "let the cache expire"),
    Reason.MARKER: ("left-prefix-unmarked", "left a prefix unmarked"),
    Reason.LOOKBACK: ("marked-beyond-lookback", "marked beyond the lookback"),
    Reason.COMPACTION: ("had-its-history-compacted", "had its history compacted"),
    Reason.MODEL: ("switched-models", "switched models"),
}
MISSED = ("missed-the-cache", "missed the cache")
"""The code and symptom of any other miss that the provider reported."""
_UNDATED = "Some requests have no dates, so --since does not leave them out."


class Results(Struct):
    settings: Settings
    """Of the provider model that explains the traffic."""
    since: float = 0
    """Earlier requests only help to explain later ones."""
    tally: Tally = field(default_factory=Tally)
    account: Account = field(default_factory=Account)
    findings: Findings = field(default_factory=Findings)
    too_early: int = 0
    copies: int = 0
    _holders: dict[int, str] = field(default_factory=dict)
    """For each reply, the first file that held it."""

    def is_too_early(self, t: float) -> bool:
        return A_REAL_DATE < t < self.since

    def admits(self, t: float, recording: str, reply_id: object, usage: Usage | None) -> bool:
        """Whether a request counts: it is recent enough, and no other file has held its reply."""
        if self.is_too_early(t):
            self.too_early += 1
            return False
        if self.since and t <= A_REAL_DATE:
            self.tally.notes.add(_UNDATED)
        if reply_id and usage:  # Mocks give every reply one id, so the counts have to agree too.
            key = hash((str(reply_id), usage.prompt, usage.read))
            if self._holders.setdefault(key, recording) != recording:
                self.copies += 1
                return False
        return True

    def add_reported(self, api: Api, model: str, usage: Usage) -> float:
        """The result is the list price of its input."""
        cost = 0.0
        for name, part in usage.by_model(model):
            self.account.reported.add(part, usd := rates_for(api, name, part).input_cost(part))
            cost += usd
        return cost

    def add_to_bill(self, api: Api, tokens: int, usd: float) -> None:
        bill = self.tally.bills.get(api) or self.tally.bills.setdefault(api, Bill())
        bill.direct_usd = bill.target_usd = bill.direct_usd + usd
        bill.direct_tokens = bill.target_tokens = bill.direct_tokens + tokens

    def weigh_lifetimes(self, earlier: Reading | None, new: Reading, client: Client) -> None:
        """Prices a request's reported usage as it would have been with each of Anthropic's lifetimes."""
        usage, rates = new.usage, new.rates
        read, cached = usage.read or 0, (usage.read or 0) + (usage.written or 0)
        short_read = long_read = read
        if earlier and new.t - earlier.t > FIVE_MINUTES:
            if earlier.lifetime >= ONE_HOUR:
                short_read = 0
            elif new.t - earlier.t <= ONE_HOUR and earlier.model == new.model:
                long_read = min(cached, read + unread_tokens(earlier, new))
        self.account.lifetimes.add(
            (new.t, new.lifetime >= ONE_HOUR, client),
            rates.input_cost(usage),
            rates.input_cost(Usage(usage.prompt, short_read, cached - short_read)),
            rates.input_cost(Usage(usage.prompt, long_read, cached - long_read, cached - long_read)),
        )


def cause_of(reason: Reason) -> Reason:
    """An audit counts the model among a request's parameters."""
    return Reason.PARAMETER if reason is Reason.MODEL else reason


def message_of(found: Shortfall, earlier: Reading, new: Reading, turn: int, why: str = "") -> str:
    """It completes a sentence that begins "turn N". `turn` is the earlier one."""
    if found.reason is Reason.EXPIRY:
        return (
            f"came {duration(found.idle)} after turn {turn}, whose cache lasted {duration(earlier.lifetime)}"
        )
    if found.reason is Reason.MODEL:
        return f"is where the client switched models, from {earlier.model} to {new.model}"
    return (
        f"read {new.usage.read or 0:,} of the {earlier.cached:,} tokens that turn {turn} had cached "
        f"{duration(found.idle)} earlier{why and '; '}{why}"
    )
