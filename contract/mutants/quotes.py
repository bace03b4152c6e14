"""Mutants whose quote guard rewrites the prefix without gaining by it."""

from distil.contract.mutants.kit.digest import digest_all
from distil.contract.mutants.kit.history import calls, results
from distil.contract.mutants.kit.proxy import Turn
from distil.contract.mutants.kit.registry import mutant
from distil.wire.http import Response


def _narrow_pass(turn: Turn) -> None:
    digest_all(result for result in results(turn) if not result.is_read)


@mutant("i")
def widens_for_nothing(turn: Turn) -> Response:
    """Undoes its digests when a quote is missing, even one that no result ever held."""
    _narrow_pass(turn)
    kept = [result.text for result in results(turn, over=0)]
    missing = any(all(quote not in text for text in kept) for call in calls(turn) for quote in call.quotes)
    return turn.forward(turn.request.body if missing else None)


@mutant("i")
def widens_on_every_edit(turn: Turn) -> None:
    """Undoes its digests at the first edit, without looking whether the quote was lost."""
    if not any(call.quotes for call in calls(turn)):
        _narrow_pass(turn)


@mutant("i")
def widening_loses_a_quote(turn: Turn) -> None:
    """Rescues the newest edit's quote, and digests again the read that an earlier edit quoted."""
    newest = next((call.quotes for call in reversed(calls(turn)) if call.quotes), [])
    digest_all(result for result in results(turn) if not any(quote in result.text for quote in newest))
