"""(g) Signed and encrypted content keeps its value and place, and no signature check fails by the target."""

from distil.contract.clauses.difference import noun_for
from distil.contract.clauses.violation import Comparisons, Level, Violation
from distil.contract.history import History
from distil.contract.history.turn import Hop, Turn
from distil.contract.prompt.model import Kind, Prompt
from distil.wire.api import Api
from distil.wire.jsonspans import loads

_ANCHORS = ("context_management", "previous_response_id")
_COMPACT = "/responses/compact"


def check(history: History) -> Comparisons:
    # On Gemini a thought is covered by the signature on another part of its turn. But a client joins the
    # thoughts on both sides of an expand call, and the target has to part them again.
    thoughts = not any(turn.expansion for turn in history.turns)
    for turn in history.turns:
        sent, forwarded = turn.sent, turn.forwarded
        if turn.direct.request.path.endswith(_COMPACT) and turn.upstream:
            yield _compaction_request(turn, turn.upstream[0])
        if not (sent and forwarded and sent.api is forwarded.api):
            continue
        sealed = _sealed_blocks(sent, thoughts and sent.api is Api.GEMINI)
        if sealed or any(sent.fields.get(field) for field in _ANCHORS):
            yield (
                _altered(turn, sent, forwarded, sealed) or _unanchored(turn, sent, forwarded) or _failed(turn)
            )


def _sealed_blocks(prompt: Prompt, thoughts: bool) -> list[int]:
    return [
        index
        for index, block in enumerate(prompt.blocks)
        if block.opaque is not None or (thoughts and block.kind is Kind.THINKING)
    ]


def _altered(turn: Turn, sent: Prompt, forwarded: Prompt, sealed: list[int]) -> Violation | None:
    for index in sealed:
        block, form = sent.blocks[index], turn.form_of(index)
        if form is block:
            continue
        if form is None:
            verb = "moved" if any(each.seal == block.seal != "" for each in forwarded.blocks) else "dropped"
        elif (
            form.opaque != block.opaque
            or (block.kind is Kind.THINKING and form.text != block.text)
            or (block.kind is Kind.OTHER and form.signed_identity != block.signed_identity)
        ):
            verb = "altered"
        else:
            continue
        symptom = f"{verb} {noun_for(block)}"
        message = f"{symptom} that the provider had signed or encrypted"
        return Violation(turn, symptom, message, str(sent.places[index]), block.value, form and form.value)
    return None


def _unanchored(turn: Turn, sent: Prompt, forwarded: Prompt) -> Violation | None:
    for field in _ANCHORS:
        before, after = sent.fields.get(field), forwarded.fields.get(field)
        if before and before != after:
            message = f"changed {field}, which refers to state that the provider holds"
            return Violation(turn, f"changed {field}", message, field, before, after)
    return None


def _failed(turn: Turn) -> Violation | None:
    direct = turn.direct.outcome
    for hop in turn.upstream if direct and not direct.refusal else ():
        if hop.refusal and hop.refusal.signature:
            message = f"failed a signature check that it passes when sent direct: {hop.refusal.message}"
            return Violation(turn, "failed a signature check", message, hop.refusal.path)
        if direct and hop.outcome and len(hop.outcome.dropped) > len(direct.dropped):
            message = "made the provider drop thinking that it keeps when the request is sent direct"
            return Violation(turn, "failed a signature check", message)
    return None


def _compaction_request(turn: Turn, hop: Hop) -> Violation | None:
    before, after = turn.direct.request.body, hop.request.body
    if before == after:
        return None
    try:
        level = Level.WIRE if loads(before) == loads(after) else Level.CACHE
    except ValueError:
        level = Level.CACHE
    message = f"rewrote a request to /v1{_COMPACT}, which must be relayed untouched"
    return Violation(turn, "rewrote a compaction request", message, "", before, after, level)
