"""(a) Prefix stability: what the client sends again unchanged is forwarded unchanged, while it is cached.

A change to a cached block makes the provider bill everything after it at full price again. A change to the
spelling of its JSON alone costs nothing, and is reported at the wire level.
"""

from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.clauses.difference import broken_prefix, hidden_break
from distil.contract.history.links import Link
from distil.contract.history.spelling import respelled_pairs
from distil.contract.results.report import Level
from distil.contract.results.titles import PREFIX_STABILITY


def check(history: History) -> Comparisons:
    for link in history.links:
        if link.broken:
            yield from filter(None, (broken_prefix(link), hidden_break(link)))
        elif link.held:
            yield _respelling(link)


def _respelling(link: Link) -> Violation | None:
    for pair in respelled_pairs(link):
        if pair.at >= link.held or pair.client_respelled:
            continue
        if pair.target_respelled and not pair.marker_left:
            path = str(link.old.forwarded.places[pair.at]._replace(inner=""))
            message = f"respelled an item whose bytes the client had kept since turn {link.old.turn.number}"
            return Violation(
                link.turn, "respelled-item", "respelled an item", message, path, *pair.forwarded, Level.WIRE
            )
    return None


CLAUSE = Clause(
    *PREFIX_STABILITY, "what is re-sent unchanged is forwarded unchanged", check, audit=Audit.REWRITE
)
