"""The cache contract. Each clause is a pure function from a history to the comparisons that it made."""

from collections.abc import Callable
from dataclasses import dataclass

from distil.contract.clauses import (
    affinity,
    cold_point,
    digest_determinism,
    head_stability,
    isolation,
    marker_fidelity,
    not_guaranteed,
    opaque_content,
    prefix_determinism,
    prefix_replay,
    prefix_stability,
    quote_guard,
    recoverability,
    reply_fidelity,
    validity,
    volatile_suffix,
)
from distil.contract.clauses.violation import Comparisons
from distil.contract.history import History


@dataclass(frozen=True)
class Clause:
    letter: str
    name: str
    check: Callable[[History], Comparisons] | None
    """None for (q), which is about a whole run: see `worth_it`."""
    promised: bool = False
    """It binds only a target that declares it."""


CLAUSES = {
    clause.letter: clause
    for clause in (
        Clause("a", "prefix stability", prefix_stability.check),
        Clause("b", "volatile suffix", volatile_suffix.check),
        Clause("c", "digest determinism", digest_determinism.check),
        Clause("d", "not guaranteed", not_guaranteed.check),
        Clause("e", "prefix determinism", prefix_determinism.check, promised=True),
        Clause("f", "prefix replay", prefix_replay.check, promised=True),
        Clause("g", "opaque content", opaque_content.check),
        Clause("h", "cold point", cold_point.check),
        Clause("i", "quote guard", quote_guard.check),
        Clause("j", "head stability", head_stability.check),
        Clause("k", "marker fidelity", marker_fidelity.check),
        Clause("l", "validity", validity.check),
        Clause("m", "reply fidelity", reply_fidelity.check),
        Clause("n", "affinity", affinity.check),
        Clause("o", "isolation", isolation.check),
        Clause("p", "recoverability", recoverability.check, promised=True),
        Clause("q", "worth it", None, promised=True),
    )
}
PROMISED = frozenset(letter for letter, clause in CLAUSES.items() if clause.promised)


def binding(promises: frozenset[str]) -> list[Clause]:
    return [clause for clause in CLAUSES.values() if not clause.promised or clause.letter in promises]
