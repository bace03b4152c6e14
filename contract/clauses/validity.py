"""(l) Validity: a request that the provider would accept still reaches it, and is accepted.

The target must not make it invalid, drop it, crash on it, or put broken characters into its text. That
holds after its store has failed or been lost too, when it may give up the cache and the thinking but not the
answer.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from distil.contract.apis.known_fields import strays_in
from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.clauses.side_requests import check_validity
from distil.contract.history.turn import Turn
from distil.contract.history.wording import wording_for
from distil.contract.prompt.model import Block, Prompt
from distil.contract.prompt.parameters import BETA_HEADER
from distil.contract.results.codes import as_code
from distil.shapes.moves import MAIN
from distil.shapes.script import Act
from distil.wire.error_text import error_text, without_particulars
from distil.wire.routes import Platform, likely_route

_CATCH_ALL_RULES = ("malformed", "unknown_field")
_FAILED = "failed-with-its-store", "failed with its store"
_STALLED = "stalled-on-its-store", "stalled on its store"
_MISREAD = "misread-characters", "characters read in the wrong encoding"
# The pairs are how UTF-8 begins when it is read as Latin-1 or Windows-1252.
_DAMAGE = re.compile("[\ud800-\udfff\ufffd]|[\xc2\xc3][\x80-\xbf]|\xe2[\x80\u20ac]|\xf0[\x9f\u0178]")
_ESCAPED_DAMAGE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u(d[89a-f][0-9a-f]{2}|fffd)", re.IGNORECASE)


def check(history: History) -> Comparisons:
    answered: defaultdict[int, list[Prompt]] = defaultdict(list)
    excused, upset = set(_refused_on_joining(history)), set(_just_upset(history))
    hid_a_call = False
    for turn in history.turns:
        sent = turn.sent
        # A call that the target hid may have borne its turn's only signature, which the client then lacks.
        lacks_ours = hid_a_call and turn.direct.refusal and turn.direct.refusal.signature
        hid_a_call |= bool(history.seamless and turn.expansion and turn.expansion.beside_a_call)
        if not (sent and sent.blocks and (turn.direct.accepted or lacks_ours)) or turn in excused:
            continue
        alike = answered[sent.keys[-1]]
        yield (
            _refused(turn, may_mend=not history.seamless or turn in upset)
            or _failed_with_its_store(turn)
            or _unanswered(turn, sent, alike)
            or _corrupted(turn, sent)
            or _with_a_stray_field(turn, sent)
        )
        alike.append(sent)
    if history.answers_calls:  # A function is never shown a token count or a batch.
        yield from check_validity(history.until_a_loss)


def notes(history: History) -> Iterator[str]:
    if any(_refused_on_joining(history)):
        yield (
            "A conversation with bound thinking cannot join this target midway, since the target's changes "
            "void its signatures. That is no violation."
        )


def _refused_on_joining(history: History) -> Iterator[Turn]:
    """Even a steady change, such as a preamble, voids the thinking that was signed without the target.

    So a target may turn such a conversation away. Once it has got it an answer, it has to go on doing so.
    """
    joins_answered = 0
    for turn in () if history.seamless else history.turns:
        joins = turn.upsets.acts.count(Act.JOIN)
        if turn.conversation == MAIN and turn.received.answer is not None:
            joins_answered = joins
        elif joins > joins_answered and any(hop.refusal and hop.refusal.signature for hop in turn.upstream):
            yield turn


def _just_upset(history: History) -> Iterator[Turn]:
    """The turns for which a target may lack its records. Once it has answered one, it has made new ones."""
    settled = {
        link.turn
        for link in history.links
        if link.old.turn.upsets == link.turn.upsets
        and link.shared == len(link.old.sent.blocks)
        and Act.UNREACHABLE_STORE not in link.turn.upsets.acts
        and link.old.turn.hop
        and link.old.turn.hop.outcome
        and link.old.turn.hop.outcome.bound
    }
    return (turn for turn in history.turns if turn.upsets.acts and turn not in settled)


def _failed_with_its_store(turn: Turn) -> Violation | None:
    fault, received = turn.upsets.store_fault, turn.received
    if not fault or received.answer is not None or turn.provider_failed:
        return None
    what = _STALLED if received.hung else _FAILED
    message = f"got no answer while the target's store was {fault.removesuffix('-store')}: {received.error}"
    return Violation(turn, *what, message, after=received.body or None)


def _refused(turn: Turn, *, may_mend: bool) -> Violation | None:
    """If the target `may_mend` a refused request and send it again, only the last attempt counts."""
    refusals = [hop.refusal for hop in turn.upstream if hop.refusal]
    answered = turn.received.answer is not None or turn.provider_failed  # The script may break the reply.
    if not refusals or (may_mend and answered and turn.hop and turn.hop.accepted):
        return None
    refusal = refusals[0]
    message = f"is accepted when sent direct, but was refused with {refusal.status}: {refusal.message}"
    code, symptom = f"refused-{as_code(refusal.rule)}", f"refused: {refusal.rule}"
    if Act.LOST_STORE in turn.upsets.acts and refusal.signature:
        code, symptom = (
            "refused-signature-after-losing-its-store",
            "refused: a signature after losing its store",
        )
    detail = without_particulars(refusal.message) if refusal.rule in _CATCH_ALL_RULES else ""
    return Violation(turn, code, symptom, message, refusal.path, assumption=refusal.assumption, detail=detail)


def _unanswered(turn: Turn, sent: Prompt, alike: list[Prompt]) -> Violation | None:
    """`alike` are the earlier requests with its blocks. A repeat of one may be answered from memory."""
    received = turn.received
    if not received.status:
        raised, message = received.error.partition(":")[0], f"crashed the target: {received.error}"
        where = received.error.rpartition(" (")[2].removesuffix(")")
        return Violation(turn, f"crashed-{raised}", f"crashed: {raised}", message, detail=where)
    if turn.hop or turn.provider_failed:
        return None
    settings = wording_for(sent, sent).settings
    if received.answer is not None and settings(sent) in map(settings, alike):
        return None
    said = "" if received.status == 200 else error_text(received.body)
    message = f"never reached the provider; the target answered {received.status}{f': {said}' * bool(said)}"
    code, symptom = f"dropped-with-{received.status}", f"dropped with {received.status}"
    dropped = Violation(turn, code, symptom, message, after=received.body, detail=without_particulars(said))
    if not received.cut:
        return dropped
    # A jump of the faked clock can fire a server's timer while it takes the connection.
    message = "never reached the provider, since the target closed the connection"
    return replace(dropped, message=message, after=None, may_be_a_race=True)


def _with_a_stray_field(turn: Turn, sent: Prompt) -> Violation | None:
    """The provider model lets an unknown field pass, since a client may be newer than it is."""
    forwarded = turn.forwarded
    # A hop with no reply is from a log, and what the real provider made of it is known.
    if not (turn.hop and turn.hop.reply and forwarded) or forwarded is sent:
        return None
    betas = (hop.request.headers.get(BETA_HEADER) for hop in (turn.direct, turn.hop))
    # A beta that the target adds can bring fields of its own, and other platforms have theirs.
    if len(set(betas)) > 1 or likely_route(turn.hop.request).platform is not Platform.DIRECT:
        return None
    if not (added := (strays := strays_in(forwarded)) and strays - strays_in(sent)):
        return None
    kind, name = min(added)
    what = f"the unknown field {name}" if kind == "field" else f"a null for {name}"
    message = f"was given {what}, which the provider refuses"
    return Violation(turn, f"added-{kind}-{as_code(name)}", f"added {what}", message, name)


def _corrupted(turn: Turn, sent: Prompt) -> Violation | None:
    forwarded = turn.forwarded
    if not forwarded or forwarded is sent:
        return None
    for at in forwarded.where(_is_damaged):
        block = forwarded.blocks[at]
        # A turn that the target hid from the client and puts back is the provider's own text.
        if block in sent.blocks or (block.role == "assistant" and at not in turn.aligned):
            continue
        if added := sorted(_damage_in(block) - _sent_damage(sent)):
            is_surrogate = "\ud800" <= added[0] <= "\udfff"
            misread = ("lone-surrogate", "a lone surrogate") if is_surrogate else _MISREAD
            code, what = ("U+FFFD", "U+FFFD") if added[0] == "\ufffd" else misread
            source = sent.blocks[turn.aligned.index(at)].value if at in turn.aligned else None
            message, path = f"was given {what} that the client did not send", str(forwarded.places[at])
            return Violation(turn, f"added-{code}", f"added {what}", message, path, source, block.value)
    return None


def _is_damaged(block: Block) -> bool:
    return not block.text.isascii() and bool(_damage_in(block))


@lru_cache(maxsize=4096)
def _damage_in(block: Block) -> frozenset[str]:
    return frozenset(_DAMAGE.findall(block.text))


def _sent_damage(sent: Prompt) -> set[str]:
    """What the client sent itself, also as an escape in JSON that a string holds."""
    escaped = (
        chr(int(code, 16)) for block in sent.blocks for code in _ESCAPED_DAMAGE.findall(block.text) if code
    )
    return set(escaped).union(*map(_damage_in, sent.blocks))


CLAUSE = Clause(
    "l",
    "validity",
    "a valid request stays valid",
    check,
    notes=notes,
    priced=False,
    outlasts_the_store=True,
    audit=Audit.NO_MISS,
)
