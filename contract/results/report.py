"""What a run found, as plain data that every report renders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Self

from distil.contract.results.account import Account
from distil.contract.results.codes import Term
from distil.wire.api import Api

if TYPE_CHECKING:
    from distil.contract.results.sketch import Sketch
    from distil.shapes.script import Script

TYPICAL_TURNS = 100
"""The length of the session that findings are priced in."""
MOST_SHRINKS = 4
"""The most findings with one cause. Two bugs can share a cause, and only their sessions tell them apart."""


class Level(StrEnum):
    CACHE = "cache"
    """A miss, a refusal or wrong content."""
    WIRE = "wire"
    """Only the JSON's spelling changed."""
    UNKNOWN = "unknown"
    """A fault only under an assumption that no provider has confirmed. It fails no run."""


class Blame(StrEnum):
    TARGET = "target"
    CLIENT = "client"
    EXPIRY = "expiry"


class Verdict(StrEnum):
    HELD = "held"
    VIOLATED = "violated"
    NOT_EXERCISED = "not_exercised"
    INCOMPLETE = "incomplete"
    """The run was cut short before all its sessions were played."""


class Cause(NamedTuple):
    """What every hit of one bug has in common."""

    clause: str
    api: Api
    level: Level
    blame: Blame
    code: str
    detail: str = ""
    """Tells apart bugs with one code, as two errors with one status. No baseline goes by it."""


class Sign(NamedTuple):
    """A symptom, on whichever API and in whichever session."""

    clause: str
    code: str
    detail: str


@dataclass(frozen=True)
class Finding:
    clause: str
    api: Api
    level: Level
    blame: Blame
    code: str
    """Names the symptom for programs, and never changes."""
    symptom: str
    message: str
    turn: int
    """The request at which it first shows, from 1; zero where it is about a whole run."""
    turns: int
    """The requests in its session."""
    path: str = ""
    before: bytes | None = None
    after: bytes | None = None
    fails: bool = True
    """It violates its clause. Otherwise it is excused, rests on an unknown, or is a mere respelling."""
    assumption: str = ""
    """What a finding of level `unknown` rests on, to follow "it is assumed that"."""
    hits: int = 1
    """How often it shows in its session."""
    cost_usd: float = 0.0
    """Modelled, in its own session."""
    typical_cost_usd: float | None = None
    """Modelled, in a typical session of 100 turns."""
    script: "Script | None" = None
    shrunk: bool = False
    flaky: bool = False
    """The same script did not show it again."""
    may_be_a_race: bool = False
    """See `Violation.may_be_a_race`."""
    recording: str = ""
    line: int = 0
    """Of the recording."""
    file: str | None = None
    """Where its script is saved."""
    accepted: str = ""
    """The reason that a baseline gives for letting it pass."""
    baseline_note: str = ""
    """Why an entry that comes close does not accept it."""
    sketch: "Sketch | None" = None
    reason: str = ""
    """An audit's word for the cause of a miss: `system`, `marker`, `expiry`, ..."""
    advice: str = ""
    lost_tokens: int | None = None
    modelled_read: int | None = None
    reported_read: int | None = None
    """The cached tokens that the provider said it read at `turn`; None where that was not captured."""
    is_reported: bool = False
    """`lost_tokens` and `cost_usd` come from the provider's own counts, and not from the provider model."""
    detail: str = ""
    root: Sign | None = None
    """The symptom in its session that it follows from, which may be its own; None where that is unknown."""

    @property
    def cause(self) -> Cause:
        return Cause(self.clause, self.api, self.level, self.blame, self.code, self.detail)

    @property
    def sign(self) -> Sign:
        return Sign(self.clause, self.code, self.detail)

    @property
    def blocks(self) -> bool:
        """It fails the run."""
        return self.fails and not self.accepted


@dataclass
class Bill:
    """What the same requests cost direct and through the target, in modelled dollars for input tokens."""

    direct_usd: float = 0.0
    target_usd: float = 0.0
    judged_direct_usd: float = 0.0
    """The two judged figures leave out a tool that the target adds, and all that follows an expand call."""
    judged_target_usd: float = 0.0
    direct_tokens: int = 0
    target_tokens: int = 0
    judged: int = 0
    """The requests that the two judged figures are for."""
    changed: int = 0
    """Requests that the target changed."""

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def ratio(self) -> float | None:
        return self.target_usd / self.direct_usd if self.direct_usd else None


@dataclass
class Tally:
    """Totals over the client's requests through the target. Control arms and shrinking are left out."""

    sessions: int = 0
    requests: int = 0
    request_bytes: int = 0
    checks: Counter[tuple[str, Api]] = field(default_factory=Counter)
    bills: dict[Api, Bill] = field(default_factory=dict)
    changes: Counter[tuple[Term, Api]] = field(default_factory=Counter)
    """The target's steady changes: for each kind, how many requests it was made to."""
    notes: set[str] = field(default_factory=set)
    sample: "Sketch | None" = None
    """One session that stands for them all."""

    def __iadd__(self, other: Self) -> Self:
        self.sessions += other.sessions
        self.requests += other.requests
        self.request_bytes += other.request_bytes
        self.checks.update(other.checks)
        self.changes.update(other.changes)
        for api, bill in other.bills.items():
            self.bills[api] = self.bills.get(api, Bill()) + bill
        self.notes |= other.notes
        if other.sample and not (self.sample and self.sample.interest >= other.sample.interest):
            self.sample = other.sample
        return self

    @property
    def bill(self) -> Bill:
        return sum(self.bills.values(), Bill())


@dataclass(frozen=True)
class Report:
    command: str
    target: str
    tally: Tally
    findings: Sequence[Finding]
    seconds: float
    clauses: frozenset[str]
    """Those that were checked."""
    required: frozenset[str] = frozenset()
    """Those that have to be exercised for the run to pass."""
    arguments: tuple[str, ...] = ()
    """The options that select the same target and checks again."""
    seed: int | None = None
    notes: tuple[str, ...] = ()
    unjudged: str = ""
    """Why the run is no pass, whatever it found."""
    cut_short: bool = False
    """It ended early, for the reason in `unjudged`."""
    unfinished: frozenset[Api] = frozenset()
    """The APIs that then had sessions left."""
    stale: tuple[str, ...] = ()
    """The baseline's entries that this run could have seen and did not."""
    account: Account | None = None
    """Where the money went. Only an audit has one."""
    of_an_agent: bool = False
    """An agent cannot go direct, so its `direct` bill is that of its own requests with no violation."""

    @property
    def apis(self) -> list[Api]:
        return [api for api in Api if api in self.tally.bills or api in self.unfinished]

    @property
    def changes(self) -> dict[Term, dict[Api, int]]:
        """The steady changes in the order of their codes, each with its count of requests by API."""
        counts = self.tally.changes
        kinds = sorted({kind for kind, _ in counts})
        return {kind: {api: counts[kind, api] for api in Api if counts[kind, api]} for kind in kinds}

    def bill_on(self, api: Api) -> Bill:
        return self.tally.bills.get(api, Bill())

    def checks(self, clause: str, api: Api | None = None) -> int:
        return sum(self.tally.checks[clause, each] for each in ([api] if api else Api))

    def findings_of(self, clause: str, api: Api | None = None) -> list[Finding]:
        return [found for found in self.findings if found.clause == clause and api in (None, found.api)]

    def is_unfinished(self, clause: str, api: Api | None = None) -> bool:
        return clause in self.clauses and (api in self.unfinished if api else bool(self.unfinished))

    def verdict(self, clause: str, api: Api | None = None) -> Verdict:
        if any(found.fails for found in self.findings_of(clause, api)):
            return Verdict.VIOLATED
        if self.is_unfinished(clause, api):
            return Verdict.INCOMPLETE
        return Verdict.HELD if self.checks(clause, api) else Verdict.NOT_EXERCISED

    @property
    def cannot_judge(self) -> str:
        """Why a run with no violation is no pass; empty where it is one."""
        if self.unjudged:
            return self.unjudged
        if not self.tally.checks.total():
            return "nothing was compared"
        missing = [f"({clause})" for clause in sorted(self.required) if not self.checks(clause)]
        return f"{', '.join(missing)} had to be checked, but no session exercised it" if missing else ""

    @property
    def exit_code(self) -> int:
        if any(found.blocks for found in self.findings):
            return 1
        return 2 if self.cannot_judge else 0
