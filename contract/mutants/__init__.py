"""Small broken proxies that the clauses must catch, and healthy ones that they must not accuse."""

from collections.abc import Mapping

from distil.contract.mutants import (  # noqa: F401 (importing a theme registers its mutants)
    drift,
    eviction,
    marking,
    opaque,
    pruning,
    quotes,
    replay,
    rewriting,
    state,
    streams,
    stubs,
    translator,
    validity,
)
from distil.contract.mutants.healthy import HEALTHY
from distil.contract.mutants.kit.registry import REGISTRY, Mutant

__all__ = ["HEALTHY", "INEXPRESSIBLE", "MUTANTS", "Mutant"]

MUTANTS: Mapping[str, Mutant] = dict(sorted(REGISTRY.items(), key=lambda entry: entry[1].clause))

INEXPRESSIBLE: Mapping[str, str] = {
    "https://github.com/BerriAI/litellm/issues/28427": (
        "The router forgets which deployment holds a prefix. A target has one upstream, with one cache."
    ),
}
