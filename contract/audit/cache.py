"""The provider model's cache without its refusals, since a recording says which requests were accepted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from distil.contract.prompt.model import Prompt
from distil.contract.provider.caches.entries import Entries, Entry, Use
from distil.contract.provider.caches.kinds import CACHES
from distil.contract.provider.counting import Count
from distil.contract.provider.facts import Facts
from distil.contract.provider.platforms import facts_on_route
from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.contract.provider.view import View, view_of
from distil.wire import tokens as o200k
from distil.wire.http import Request
from distil.wire.routes import deployment_of
from distil.wire.usage import Usage

_LOWEST_ESTIMATE, _HIGHEST_ESTIMATE = 0.25, 1.4
"""Of a size, as a share of it. Made-up words have far more tokens than they seem to."""


class Visit(NamedTuple):
    """One request, as the provider is shown it."""

    prompt: Prompt
    view: View
    facts: Facts
    scope: int
    now: float
    settings: Settings

    def with_lifetime(self, seconds: float) -> "Visit":
        markers = [marker._replace(seconds=seconds) for marker in self.prompt.markers]
        return self._replace(prompt=structs.replace(self.prompt, markers=markers))

    @property
    def minimum(self) -> int:
        """The tokens in the shortest prefix that is cached."""
        return self.settings.unsure_minimum_tokens if self.facts.minimum_unsure else self.facts.minimum_tokens

    def given_its_size(self, reported: int) -> "Visit":
        """With the minimum in the units of its estimates, so that the reported size decides if it is met."""
        scale = self.view.total / reported
        if scale > _HIGHEST_ESTIMATE:  # The count cannot be of this prompt.
            return self
        minimum = max(1, round(self.minimum * scale))
        return self._replace(facts=replace(self.facts, minimum_tokens=minimum, minimum_unsure=False))

    @property
    def is_near_the_minimum(self) -> bool:
        """If its sizes are estimates, they leave in doubt whether it is long enough to be cached."""
        sizes = (self.view.total, *(self.view.tokens[marker.block] for marker in self.prompt.markers[-1:]))
        return any(_LOWEST_ESTIMATE < size / self.minimum < _HIGHEST_ESTIMATE for size in sizes)

    def usage(self, use: Use) -> Usage:
        return Usage(self.view.total, use.read, use.written, use.written_long)

    def cost(self, usage: Usage) -> float:
        return self.facts.rates(usage.prompt or 0).input_cost(usage)

    def premium(self, use: Use) -> float:
        """Dollars more for each token that was not read."""
        return self.facts.rates(self.view.total).premium(self.usage(use))


def visit_of(
    request: Request,
    prompt: Prompt,
    now: float,
    settings: Settings = DEFAULT_SETTINGS,
    count: Count = o200k.count,
) -> Visit:
    facts = facts_on_route(request, prompt)
    view = view_of(prompt, facts, settings, count=count)
    return Visit(prompt, view, facts, hash(deployment_of(request)), now, settings)


class _Scoped(Entries):
    """Every deployment's entries in one table, so that one bound holds for them all."""

    scope = 0

    def live(self, key: int, now: float) -> Entry | None:
        return super().live(key ^ self.scope, now)

    def __getitem__(self, key: int) -> Entry:
        return super().__getitem__(key ^ self.scope)


class Cache:
    def __init__(self, most_entries: int = 300_000) -> None:
        self._held = _Scoped()
        self._held.most = most_entries

    def look(self, visit: Visit) -> Use:
        self._held.scope = visit.scope
        prompt, view, facts, _, now, settings = visit
        return CACHES[facts.caching](prompt, view, self._held, now, facts, settings)

    def keep(self, visit: Visit, use: Use) -> None:
        self._keep(visit.view.keys, visit.scope, use, visit.now)
        if visit.view.keys is not visit.prompt.keys:
            # `expiry` asks by the keys as sent. They get a scope of their own, so that no lookup hits them.
            self._keep(visit.prompt.keys, ~visit.scope, use, visit.now)

    def take(self, visit: Visit) -> Use:
        use = self.look(visit)
        self.keep(visit, use)
        return use

    def expiry(self, scope: int, key: int) -> float | None:
        """When the entry that ends at a key of `Prompt.keys` expires, or did."""
        one, other = self._held.get(key ^ scope), self._held.get(key ^ ~scope)
        entry = max(one, other) if one and other else one or other
        return entry.expires if entry else None

    def _keep(self, keys: Sequence[int], scope: int, use: Use, now: float) -> None:
        self._held.keep({keys[at] ^ scope: entry for at, entry in use.kept.items()}, now)
