"""The parts of (l), (m) and (r) about requests that hold a prompt and generate nothing, such as batches.

A target need not serve those endpoints, and may count tokens itself. What it does pass on must stay valid.
It has to serve the compact endpoint, since a client that relies on that cannot go on without it.
"""

from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus

from msgspec import structs

from distil.contract.clauses import History, Violation
from distil.contract.clauses.reply_fields import first_loss
from distil.contract.history.turn import Hop, Turn
from distil.contract.prompt.reader import PromptReader
from distil.contract.results.codes import Term, as_code
from distil.wire.apis import history_field
from distil.wire.jsonspans import dumps, loads
from distil.wire.routes import SideRoute, likely_route

_READER = PromptReader()
_BATCHES = (SideRoute.BATCHES, SideRoute.BATCH_GEMINI)
_ANSWER = Term("altered-side-answer", "altered the answer of another endpoint")
_COUNT = Term("altered-token-count", "altered a token count")
_UNSERVED = Term("unserved-compaction", "did not serve the compact endpoint")
_CRASHED = Term("crashed-on-side-request", "crashed on a request that generates nothing")
_COUNTS = ("input_tokens", "totalTokens")
_COUNTS_THINKING = "a client has the tokens of a whole conversation counted, with its bound thinking"


def _passed_on(history: History) -> Iterator[tuple[Turn, Hop]]:
    """Each such request that the provider answers when it is sent direct, and its last attempt upstream."""
    for turn in history.turns:
        if not turn.sent and turn.direct.reply and turn.direct.reply.answer and turn.upstream:
            # A cloud counts at another endpoint, whose request and answer have other fields.
            asked, passed_on = (
                hop.request.path.partition("?")[0] for hop in (turn.direct, turn.upstream[-1])
            )
            if passed_on.endswith(asked[asked.rfind(":") if ":" in asked else asked.rfind("/") :]):
                yield turn, turn.upstream[-1]


def batched_turns(history: History) -> Iterator[Turn]:
    """Each request of a batch that the provider took, as if it had been sent alone."""
    for turn, hop in _passed_on(history):
        if turn.direct.request.path.endswith(_BATCHES) and hop.reply and hop.reply.answer:
            for sent, forwarded in zip(_entries(turn.direct), _entries(hop), strict=False):
                yield structs.replace(turn, direct=sent, hop=forwarded)


def _entries(batch: Hop) -> Iterator[Hop]:
    api = likely_route(batch.request).api
    path = batch.request.path.replace(SideRoute.BATCH_GEMINI, ":generateContent")
    for body in _holders(loads(batch.request.body), history_field(api)):
        request = replace(batch.request, path=path, body=dumps(body))
        yield Hop(request, _READER.read_as(api, request))


def _holders(value: object, field: str) -> Iterator[object]:
    """The outermost objects that have `field`."""
    if isinstance(value, dict) and field in value:
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _holders(each, field)


def _unserved_compactions(history: History) -> Iterator[Violation]:
    if history.recorded or any(turn.cloud or turn.is_translated for turn in history.turns):
        return
    for turn in history.turns:
        path, status = turn.direct.request.path, turn.received.status
        if path.endswith(SideRoute.COMPACT) and status != 200 and not turn.upstream:
            message = f"never reached {path}; the target answered {status}"
            yield Violation(turn, *_UNSERVED, message, after=turn.received.body)


def _crashes(history: History) -> Iterator[Violation]:
    for turn in history.turns if history.seamless else ():
        if not (turn.sent or turn.received.status):
            yield Violation(turn, *_CRASHED, f"crashed the target: {turn.received.error}")


def check_validity(history: History) -> Iterator[Violation | None]:
    yield from _unserved_compactions(history)
    yield from _crashes(history)
    for turn, hop in _passed_on(history):
        if not (refusal := hop.refusal):
            yield None
            continue
        path = turn.direct.request.path
        message = f"is accepted at {path} when sent direct, but was refused with {refusal.message}"
        code, symptom = f"refused-{as_code(refusal.rule)}", f"refused: {refusal.rule}"
        # No recorded client does so, and any steady change that a target makes to generation alone fails it.
        is_known = refusal.rule != "prefix_binding" or history.seamless
        doubt = "" if is_known or history.provider.clients_count_thinking else _COUNTS_THINKING
        yield Violation(turn, code, symptom, message, refusal.path, assumption=doubt or refusal.assumption)


def check_answers(history: History) -> Iterator[Violation | None]:
    for turn, hop in _passed_on(history):
        if not hop.prompt and hop.reply and (said := hop.reply.answer):
            yield _relayed(turn, said) or _counted(turn, said, history)


def _relayed(turn: Turn, said: object) -> Violation | None:
    if not (loss := first_loss(said, turn.received.answer)):
        return None
    got = "another answer than the provider gave"
    if turn.received.status != HTTPStatus.OK:
        got = f"{turn.received.status}, though the provider answered"
    message = f"got {got} at {turn.direct.request.path}"
    return Violation(turn, *_ANSWER, message, loss.path, loss.before, loss.after)


def _counted(turn: Turn, said: dict[str, object], history: History) -> Violation | None:
    """Only of a target that leaves prompts as they are is it known what the count should be."""
    direct = (turn.direct.reply and turn.direct.reply.answer) or {}
    for field in _COUNTS:
        if said.get(field) != direct.get(field) and not any(each.changed for each in history.turns):
            message = "had another prompt counted than the one that is sent"
            return Violation(turn, *_COUNT, message, field, direct.get(field), said.get(field))
    return None
