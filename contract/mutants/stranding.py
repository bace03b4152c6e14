"""Mutants that keep the cache in a plain session, and strand one whose thinking is bound to the prefix."""

from distil.contract.mutants.kit.calls import results
from distil.contract.mutants.kit.history import fingerprint, last_reply
from distil.contract.mutants.kit.proxy import Draft, mutant
from distil.wire.api import Api
from distil.wire.http import credential_of


def _cut_what_was_seen_new(draft: Draft, owner: str) -> None:
    """A result that is old at first sight is taken to have gone out whole, and is left so."""
    answered = last_reply(draft)
    for result in results(draft):
        if draft.store.setdefault(fingerprint([owner, result.text]), result.position > answered):
            result.put(f"{result.text[:1000]}\n[cut]")


@mutant("l", Api.ANTHROPIC)
def forms_kept_by_credential(draft: Draft) -> None:
    """Finds its decisions by the client's key, so a new token loses them."""
    _cut_what_was_seen_new(draft, credential_of(draft.request))


@mutant("l", Api.ANTHROPIC)
def stranded_without_its_store(draft: Draft) -> None:
    """Needs its store to send a result as it did before, and passes on the refusal when it has lost that."""
    _cut_what_was_seen_new(draft, "")
