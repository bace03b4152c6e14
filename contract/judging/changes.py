"""What a target does to the traffic, by kind. Reports list these as facts, whatever the clauses say."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap

from distil.contract.history import History
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Block, Kind
from distil.contract.prompt.nouns import noun_for
from distil.contract.results.codes import Term, as_code

_OF_THE_CONNECTION = frozenset(
    {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "content-encoding"}
)


def steady_changes(history: History) -> Iterator[Term]:
    """Each kind once for every request that it was made to."""
    for turn in history.turns:
        yield from {Term(as_code(words), words) for describe in _DESCRIBERS for words in describe(turn)}


def _headers(turn: Turn) -> Iterator[str]:
    if turn.hop:
        dropped = turn.direct.request.headers.keys() - turn.hop.request.headers.keys() - _OF_THE_CONNECTION
        yield from (f"dropped the header {name}" for name in dropped)
    if turn.upstream and (reply := turn.upstream[-1].reply) and reply.status == turn.received.status:
        dropped = reply.headers.keys() - turn.received.headers.keys() - _OF_THE_CONNECTION
        yield from (f"dropped the reply header {name}" for name in dropped)


def _settings(turn: Turn) -> Iterator[str]:
    sent, forwarded = turn.sent, turn.forwarded
    if not (sent and forwarded) or sent is forwarded:
        return
    if sent.api is not forwarded.api:
        yield f"translated the request to {forwarded.api}"
    elif sent.fields != forwarded.fields:
        for name in sent.fields.keys() | forwarded.fields.keys():
            before, after = sent.fields.get(name), forwarded.fields.get(name)
            if before != after:
                verb = "added" if before is None else "dropped" if after is None else "changed"
                yield f"{verb} the parameter {name}"
    if sent.model != forwarded.model:
        yield "changed the parameter model"
    if len(sent.markers) != len(forwarded.markers):
        yield f"{'added' if len(sent.markers) < len(forwarded.markers) else 'removed'} a cache marker"
    elif [(turn.aligned[at], seconds) for at, seconds, _ in sent.markers] != [
        each[:2] for each in forwarded.markers
    ]:
        yield "moved or changed a cache marker"


def _blocks(turn: Turn) -> Iterator[str]:
    sent, forwarded = turn.sent, turn.forwarded
    if not (sent and forwarded) or sent is forwarded:
        return
    pairs = ((sent.blocks[index], turn.form_of(index)) for index in turn.replaced)
    if sent.api is not forwarded.api:
        # Another dialect spells every block in another way, so only a change of the words counts.
        pairs = (pair for pair in pairs if _differ_in_words(*pair))
    yield from filter(None, starmap(_change_to, pairs))
    for at in set(range(len(forwarded.blocks))).difference(turn.aligned):
        yield f"added {noun_for(forwarded.blocks[at]).words}"
    head = [at for at in turn.aligned[: sent.head] if at is not None]
    if head != sorted(head):
        yield "reordered the tools or system text"


def _differ_in_words(block: Block, form: Block | None) -> bool:
    return form is None or (block.kind not in (Kind.TOOL, Kind.CALL) and block.text != form.text)


@lru_cache(maxsize=4096)
def _change_to(block: Block, form: Block | None) -> str:
    if form is None:
        verb = "dropped"
    elif block.identity == form.identity:
        return ""
    elif block.signed_identity == form.signed_identity:
        verb = "reordered the keys of"
    elif len(form.text) == len(block.text):
        verb = "rewrote"
    else:
        verb = "shortened" if len(form.text) < len(block.text) else "lengthened"
    return f"{verb} {noun_for(block).words}"


def _requests(turn: Turn) -> Iterator[str]:
    if len(turn.upstream) > 1:
        yield "retried a failed request" if turn.provider_failed else "sent requests of its own"
    elif not turn.upstream and turn.received.answer is not None:
        yield "answered without the provider"
    if turn.hop and turn.sent and turn.forwarded and turn.sent.streamed != turn.forwarded.streamed:
        yield f"asked for a {'streamed' if turn.forwarded.streamed else 'plain'} reply"


def _delivery(turn: Turn) -> Iterator[str]:
    if turn.received.held_back:
        yield "held a stream back until its end"
    if turn.refused_encoding:
        yield f"declined a request in {turn.refused_encoding}"


_DESCRIBERS = (_headers, _settings, _blocks, _requests, _delivery)
"""Each says in a few words what the target changed in one turn. A kind's code is made from its words."""
