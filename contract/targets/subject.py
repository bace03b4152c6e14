"""A target is the running system under test. A subject describes how to start one, and what it allows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.contract.provider.unknowns import ABOUT_SPELLING
from distil.shapes.script import Act, Script
from distil.wire.api import USUAL_APIS, Api
from distil.wire.http import Clock, Request, Response, Target, Upstream
from distil.wire.routes import Destination, Platform


@dataclass(frozen=True)
class Subject:
    name: str
    start: Callable[[], Target]
    """A new target with an empty store. The engine closes it."""
    arguments: tuple[str, ...] = ()
    """The command-line arguments that select this subject, for the command that ends a finding."""
    apis: frozenset[Api] = frozenset(USUAL_APIS)
    skipped: Mapping[Api, str] = field(default_factory=dict)
    """Why each API that was asked for is not among `apis`."""
    models: Mapping[Api, str] = field(default_factory=dict)
    """Model names to send in place of the scripts' own."""
    destinations: Mapping[Api, Destination] = field(default_factory=dict)
    """Where a proxy's first requests went, if on another route or to a model that the scripts do not name."""
    platform: Platform = Platform.DIRECT
    """Whose routes the scripts are sent on."""
    promises: frozenset[str] = frozenset()
    promises_at: Callable[[str], object] = lambda path: True
    """Whether those promises cover a recorded request to that path, or the target merely relays it."""
    strict_bytes: bool = False
    seamless: bool = False
    """It claims to keep the cache and the thinking when its store fails or a conversation joins it midway."""
    provider: Settings = DEFAULT_SETTINGS
    """The settings of the provider model behind it."""
    expand_tool: str = ""
    handle_pattern: str = ""
    """These two say how to expand its stubs, where that cannot be told from the stubs themselves."""
    mode: str = ""
    """Names another mode of a run's first subject, which is then checked as fully as that one."""
    concerns: Callable[[Script], bool] | None = None
    """Picks the fixed scripts of a subject that would otherwise get only the essential ones."""
    clauses: frozenset[str] | None = None
    """The only clauses that apply to it, where it gives up others by design."""

    remote: bool = False
    """It runs in another process: one target serves many sessions, and sessions share its restarts."""
    salt: str = ""
    """Goes into every session's text, for a target that outlives a run and may remember an earlier one's."""
    timeout: float = math.inf
    """The seconds after which a request counts as hung."""
    renewable: bool = True
    """`start` can give a second target beside the first, and `restart` works."""
    sees_clock: bool = True
    """Idle gaps reach it."""
    dates_files: Callable[[], bool] = lambda: False
    """Its clock is faked, and it writes files, which the system dates by the real one."""
    sees_replies: bool = True
    """Replies pass through it, so it can tell that a request is in flight and can answer an expand call."""
    sees_credentials: bool = True
    """It is sent the script's keys. Where one fixed key replaces them, it cannot tell two users apart."""
    untested: Callable[[], str] = lambda: ""
    """Names code that the run was meant to test and has not reached, such as a transform. Empty if none."""
    misfit: Callable[[], str] = lambda: ""
    """Asked once a run has changed nothing: why the target could not act on what it was given, if so."""
    start_without_replay: Callable[[], Target] | None = None
    """The same system with prefix replay off: a control arm of the clause on prefix replay."""

    @property
    def judged_by(self) -> Settings:
        """Its provider's settings, with all that need not be known for a finding to count."""
        return (
            replace(self.provider, stated=self.provider.stated | ABOUT_SPELLING)
            if self.strict_bytes
            else self.provider
        )

    @property
    def can_lose_store(self) -> bool:
        """One that never sees a refusal could not recover from it, so it is not asked to."""
        return self.renewable and self.sees_replies


@runtime_checkable
class Impairable(Protocol):
    """A target whose store can be made to fail."""

    def impair_store(self, fault: Act | None) -> bool:
        """Returns whether it could bring that fault about. None ends the last one."""


@runtime_checkable
class Upgradable(Protocol):
    def upgrade(self) -> None:
        """Become another release, which keeps the store and would choose other forms."""


@dataclass(frozen=True)
class Intercepted:
    """`target`, with each request handed to it by `interceptor`."""

    target: Target
    interceptor: Callable[[Target, Request, Upstream, Clock], Response]

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        return self.interceptor(self.target, request, upstream, clock)

    def restart(self) -> None:
        self.target.restart()

    def close(self) -> None:
        self.target.close()
