"""The cache contract: each clause is a module that defines one `CLAUSE`, and `registry` finds them.

A clause's check is a pure function of a session's history. It yields one item for each comparison that it
makes: None where the comparison held, and a `Violation` where it did not. Everything else that the harness
needs to know about a clause is a field of `Clause`, so no other module has to name one by its letter.

The checks use these terms:

- A *link* is a request beside the earlier request that it extends or forks from.
- The *high-water mark* ends the longest prefix of a request that the provider still has in its cache.
- A block's *form* is the block as the target forwarded it. A *digest* is a form whose text was changed.
- A *control arm* is an extra run that tells one cause of a change from another.
"""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Protocol

from distil.contract.history import Disturbance, History
from distil.contract.history.links import Link
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Prompt
from distil.contract.results.report import Blame, Level, Tally
from distil.contract.results.titles import Title
from distil.wire.api import Api
from distil.wire.jsonspans import dumps

__all__ = ["Audit", "Clause", "Comparisons", "ControlArms", "History", "RunViolation", "Tally", "Violation"]


@dataclass(frozen=True, slots=True)
class Violation:
    turn: Turn
    code: str
    """The same for every hit of one bug, and in every release: baselines are matched by it."""
    symptom: str
    """The code in a few plain words."""
    message: str
    """What happened, to follow "turn N"."""
    path: str = ""
    before: object = None
    """JSON, or bytes as they were on the wire."""
    after: object = None
    level: Level = Level.CACHE
    blame: Blame = Blame.TARGET
    misses_later: bool = False
    """The prompt is as it should be, and it is the next request that misses the cache."""
    lost_tokens: int | None = None
    """Cached tokens that had to be sent at full price, where the clause knows that better than the bill."""
    detail: str = ""
    """Keeps it apart from unrelated violations with its code. It is the same for every hit of one bug."""
    assumption: str = ""
    """The unconfirmed rule that it rests on, to follow "it is assumed that". It then fails no run."""
    may_be_a_race: bool = False
    """The mock's speed or the faked clock may be its cause, so it fails only if every rerun shows it."""


@dataclass(frozen=True, slots=True)
class RunViolation:
    """A violation that shows in the totals of a whole run, and in no one session."""

    api: Api
    """The API that did worst."""
    code: str
    symptom: str
    message: str
    cost_usd: float = 0.0


Comparisons = Iterable[Violation | None]
"""One item for each comparison that a clause made: None where it held."""


def bytes_of(evidence: object) -> bytes | None:
    return evidence if evidence is None or isinstance(evidence, bytes) else dumps(evidence)


class ControlArms(Protocol):
    """The extra runs that a clause may ask for. The engine puts their results in `History.controls`."""

    def without(self, disturbance: Disturbance) -> None:
        """Plays the session again with the disturbance taken out."""

    def first_sight(self, turn: Turn) -> Prompt | None:
        """What a target with an empty store forwards for this request alone, if one can be started."""

    def without_replay(self, link: Link, /) -> None:
        """Sends the link's two requests through the target with its prefix replay off, if it has that."""


class Audit(Enum):
    """Whether `audit` can judge a clause from the logs on both sides of a proxy, and what it then reports."""

    CANNOT = auto()
    """The clause needs a second run of the proxy, or a promise."""
    REWRITE = auto()
    """A miss because the proxy changed the prefix. The report says where, and advises on the proxy."""
    MISS = auto()
    """Another miss. The report says where in the request its cause lies."""
    MARKER = auto()
    """A miss that is put down to a cache marker."""
    NO_MISS = auto()
    """A fault that has nothing to do with the cache."""


@dataclass(frozen=True)
class Clause:
    id: str
    """How options, reports and baselines refer to it: a letter, or a word for a clause of a plug-in."""
    name: str
    meaning: str
    """What holds, in a few words that reports show beside the name."""
    check: Callable[[History], Comparisons] | None = None
    _: KW_ONLY
    check_run: Callable[[Tally], RunViolation | None] | None = None
    """In place of `check`, for a clause that only the totals of a whole run can decide."""
    control_arms: tuple[Callable[[History, ControlArms], None], ...] = ()
    """Each looks at a history before it is checked, and asks for the extra runs that `check` will need."""
    notes: Callable[[History], Iterable[str]] = lambda history: ()
    """Sentences for the report on what it could not check in a session, and on the cure."""
    promised: bool = False
    """It binds only a target that declares it with `--promise`."""
    priced: bool = True
    """Its harm is a cache miss. Wrong content and refusals have no price."""
    about_bytes: bool = False
    """A change of spelling alone violates it, even without `--strict-bytes`."""
    about_the_reply: bool = False
    """It judges replies, so a failing session keeps the step that decides the last reply."""
    outlasts_the_store: bool = False
    """It also judges the turns after the target has lost its store."""
    audit: Audit = Audit.CANNOT
    needs_clock: bool = False
    """It is exercised only if the target sees idle gaps."""
    needs_restarts: bool = False
    """It can be violated only if the target can be restarted."""
    part_needing_restarts: str = ""
    """What goes unchecked without restarts, if that is less than the whole clause."""

    @property
    def title(self) -> str:
        return str(Title(self.id, self.name))
