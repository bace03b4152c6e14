"""(g) Opaque content: what the provider signed or encrypted is forwarded with its value, and in its place.

The same goes for fields that refer to state which the provider holds. No signature check may fail through the
target if it passes when the request is sent direct.
"""

from distil.contract.apis import dialect_of
from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.clauses.compact_endpoint import check_compaction
from distil.contract.clauses.difference import as_violation
from distil.contract.clauses.side_requests import batched_turns
from distil.contract.clauses.translated_seals import follow_seals
from distil.contract.conversations.changes import DROPPED, MOVED, Difference
from distil.contract.history.turn import Turn
from distil.contract.prompt.alignment import anchor
from distil.contract.prompt.model import Block, Kind, Prompt, is_sealed, is_thinking
from distil.contract.prompt.nouns import noun_for
from distil.contract.prompt.parameters import is_whole, setting
from distil.contract.prompt.reader import PromptReader
from distil.contract.results.codes import Term
from distil.shapes.replies import items_of

_REFERENCES = ("context_management", "previous_response_id")
_READER = PromptReader()
_OF_A_TURN = (Kind.TEXT, Kind.CALL, Kind.RESULT)
_COMPACT = "/responses/compact"
_CHANGED_PHASE = "changed-message-phase", "changed a message's phase"
_FAILED_CHECK = "failed-signature-check", "failed a signature check"
_DROPS_THINKING = "made the provider drop thinking that it keeps when the request is sent direct"


def check(history: History) -> Comparisons:
    # A client joins the thoughts from before and after an expand call, and the target has to part them again.
    # So in a session with such a call, thoughts with no signature of their own may change.
    thoughts = not any(turn.expansion for turn in history.turns)
    for turn, found in follow_seals(history):
        yield _failed_signature(turn) or found
    if history.seamless and history.answers_calls:
        yield from _bound_in_batches(history)
    for turn in history.turns:
        sent, forwarded = turn.sent, turn.forwarded
        if turn.direct.request.path.endswith(_COMPACT) and turn.upstream:
            yield check_compaction(turn, history)
        if not (sent and forwarded and sent.api is forwarded.api):
            continue
        with_thoughts = thoughts and dialect_of(sent.api).signatures_cover_thoughts
        sealed = sent.where(_is_sealed_or_a_thought if with_thoughts else is_sealed)
        if changed := _changed_phase(turn, sent, forwarded):
            yield changed
        elif sealed or any(sent.fields.get(field) for field in _REFERENCES):
            yield (
                _altered(turn, sent, forwarded, sealed)
                or _changed_reference(history, turn, sent, forwarded)
                or _failed_signature(turn)
            )


def _bound_in_batches(history: History) -> Comparisons:
    """In a batch, thinking after a changed prefix is dropped and not refused."""
    for batched in batched_turns(history):
        for turn in history.turns[: batched.number - 1]:
            outcome = turn.direct.outcome
            if outcome and outcome.bound and _signed(turn.sent) == _signed(batched.sent):
                is_kept = _signed(turn.forwarded) == _signed(batched.forwarded)
                yield None if is_kept else Violation(batched, *_FAILED_CHECK, _DROPS_THINKING)


def _signed(prompt: Prompt | None) -> list[int]:
    return [block.signed_identity for block in prompt.blocks] if prompt else []


def _is_sealed_or_a_thought(block: Block) -> bool:
    return is_sealed(block) or is_thinking(block)


def _altered(turn: Turn, sent: Prompt, forwarded: Prompt, sealed: list[int]) -> Violation | None:
    for index in sorted(set(turn.replaced).intersection(sealed)):
        block, form = sent.blocks[index], turn.form_of(index)
        if form is None:
            verb = MOVED if any(each.seal == block.seal != "" for each in forwarded.blocks) else DROPPED
        elif (
            # A call may be renamed along with its tool. The provider checks the name that it signed.
            (form.seal != block.seal if block.kind is Kind.CALL else form.opaque != block.opaque)
            or (block.kind is Kind.THINKING and (form.text != block.text or _lacks_a_field(block, form)))
            or (block.kind is Kind.OTHER and form.signed_identity != block.signed_identity)
        ):
            verb = Term("altered", "altered")
        else:
            continue
        path, after = str(sent.places[index]), form and form.value
        found = Difference(verb, noun_for(block), path, block.value, after)
        return as_violation(found, turn, f"{found.symptom} that the provider had signed or encrypted")
    return None


def _lacks_a_field(block: Block, form: Block) -> bool:
    """Responses requires a summary, even an empty one, and OpenRouter the type and format of a detail."""
    return any(
        setting(block.value, name) is not None and setting(form.value, name) is None
        for name in ("summary", "type", "format")
    )


def _changed_reference(history: History, turn: Turn, sent: Prompt, forwarded: Prompt) -> Violation | None:
    for field in _REFERENCES:
        before, after = sent.fields.get(field), forwarded.fields.get(field)
        if before and before != after and not _stands_for_the_same(history, before, after, forwarded):
            message = f"changed {field}, which refers to state that the provider holds"
            doubt = f"the {turn.cloud} route takes this {field}" if turn.cloud else ""
            return Violation(
                turn, f"changed-{field}", f"changed {field}", message, field, before, after, assumption=doubt
            )
    stored = [prompt.fields.get("store") is not False for prompt in (sent, forwarded)]
    if forwarded.fields.get("previous_response_id") and stored == [True, False]:
        message = "turned `store` off in a conversation that the provider has to hold"
        return Violation(
            turn, "changed-store", "changed store", message, "store", sent.fields.get("store"), False
        )
    return None


def _stands_for_the_same(history: History, named: object, forwarded_id: object, forwarded: Prompt) -> bool:
    """A gateway may give the client ids of its own. It then swaps them back, or sends the history itself."""
    for turn in history.turns:
        answered = [hop for hop in turn.upstream if hop.answer and not hop.aside]
        if answered and setting(turn.received.answer, "id") == named:
            prompt, answer = answered[-1].prompt, answered[-1].answer
            assert prompt and answer
            if forwarded_id:
                return bool(forwarded_id == answer.get("id"))
            reply = (_READER.history_item(prompt.api, item) for item in items_of(prompt.api, answer))
            held = [*prompt.blocks[prompt.head :], *(block for item in reply for block in item.blocks)]
            resent = set(map(anchor, forwarded.blocks))
            return is_whole(prompt.parameters) and all(
                anchor(block) in resent for block in held if block.kind in _OF_A_TURN
            )
    return False


def _failed_signature(turn: Turn) -> Violation | None:
    direct = turn.direct.outcome
    for hop in turn.upstream if direct and not direct.refusal else ():
        if hop.refusal and hop.refusal.signature:
            message = f"failed a signature check that it passes when sent direct: {hop.refusal.message}"
            return Violation(
                turn, *_FAILED_CHECK, message, hop.refusal.path, assumption=hop.refusal.assumption
            )
        if direct and hop.outcome and len(hop.outcome.dropped) > len(direct.dropped):
            return Violation(turn, *_FAILED_CHECK, _DROPS_THINKING)
    return None


def _changed_phase(turn: Turn, sent: Prompt, forwarded: Prompt) -> Violation | None:
    if sent is forwarded or not dialect_of(sent.api).messages_have_phases:
        return None
    for index in turn.replaced:
        at = turn.aligned[index]
        if at is not None and (before := _phase(sent, index)) and before != (after := _phase(forwarded, at)):
            message = "changed the phase that the model gave its message"
            return Violation(turn, *_CHANGED_PHASE, message, str(sent.places[index]), before, after)
    return None


def _phase(prompt: Prompt, index: int) -> object:
    block, item = prompt.blocks[index], prompt.places[index].item
    if block.kind is not Kind.TEXT or block.role != "assistant" or item is None:
        return None
    return setting(prompt.history[item].value, "phase")


CLAUSE = Clause(
    "g", "opaque content", "signed and encrypted content keeps its value and place", check, audit=Audit.MISS
)
