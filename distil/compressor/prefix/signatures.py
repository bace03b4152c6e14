"""Tells thinking that was signed over our forms from thinking that was signed over the client's own.

These records belong to the tenant, not the credential, so that a conversation survives a new key. Each holds
one bit, and only someone who has the signature can name it.

Anthropic's threads go out as they came: no tool of ours, and no new form.
The provider keeps a thread's tools and history, and later requests bring only the new turn. A reply can be
continued once, from an id that a stream gives away before we know whether an expand round follows. And a
client that loses its thread sends the whole history again, under signatures made over what was sent before.
"""

from collections.abc import Iterable

from distil.compressor.request.history import History
from distil.compressor.store import keys
from distil.compressor.store.records import Records

_OURS, _FOREIGN = b"o", b"f"


def examine(history: History, records: Records, mode: bytes, *, binds: bool, may_retry: bool) -> int:
    """Marks foreign nodes. Results before the returned index were signed over as the client has them.

    Unknown thinking is taken as foreign, which leaves the forms on record as they are. While the store is
    down all of it is unknown, and most is ours, so that guess is made only if a refusal can be followed by
    another attempt.
    """
    first = history.first_signed
    raw_before = 0
    for index in history.built:
        node = history.nodes[index]
        if first is None or not node.signature:
            continue
        key = keys.signature_origin(node.signature, mode, records.tenant)
        # The signature of an expand round is recorded only when the whole reply has ended.
        origin = records.use(key) or (_OURS if history.items[index].hidden else None)
        if origin is None and binds and (may_retry or not records.unreachable):
            raw_before = index
            origin = _FOREIGN if node is first or first.foreign else _OURS
        node.foreign = records.first(key, origin or _OURS) == _FOREIGN
    return raw_before


def note_received(signature: str, mode: bytes, records: Records, *, foreign: bool) -> None:
    records.first(keys.signature_origin(signature, mode, records.tenant), _FOREIGN if foreign else _OURS)


def began_with_our_tool(history: History, records: Records, *, binds: bool) -> bool:
    """Whether it holds a stub, or thinking that the tool's removal would void."""
    if binds and (first := history.first_signed) and not first.foreign:
        return True
    return any(slot.handle or records.get(keys.form(slot.key)) for _, slot in history.slots())


def reassumed(
    unseen: Iterable[str], ours: Iterable[str], mode: bytes, tenant: bytes
) -> dict[bytes, bytes | None]:
    """Records that take back a guess: `ours` were signed over our forms, and `unseen` are unknown again."""
    origins = dict.fromkeys(unseen) | dict.fromkeys(ours, _OURS)
    return {keys.signature_origin(signature, mode, tenant): origin for signature, origin in origins.items()}
