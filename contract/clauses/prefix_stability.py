"""(a) What the client re-sends unchanged is forwarded unchanged, up to the provider's high-water mark."""

from distil.contract.clauses.difference import broken_prefix, hidden_break
from distil.contract.clauses.violation import Comparisons, Level, Violation
from distil.contract.history import History
from distil.contract.history.links import Link
from distil.contract.history.spelling import respelled_pairs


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
            return Violation(link.turn, "respelled an item", message, path, *pair.forwarded, Level.WIRE)
    return None
