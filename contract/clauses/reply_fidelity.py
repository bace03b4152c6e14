"""(m) Reply fidelity: the provider's reply reaches the client intact, however its stream is cut into chunks.

That covers its content, signatures, stop reason, usage and every other field that the provider stated.
`stream_events` holds the rules for streams, and `failed_replies` those for a provider that fails.
"""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

from distil.contract.apis import dialect_of
from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.clauses.failed_replies import check_crash, check_failure
from distil.contract.clauses.reply_fields import first_loss
from distil.contract.clauses.side_requests import check_answers
from distil.contract.clauses.stream_events import at_first_difference, check_events, check_form, check_label
from distil.contract.clauses.translated_reply import (
    CACHE_USAGE,
    COUNTS,
    MANGLED,
    OUTPUT_COUNT,
    compare_translation,
)
from distil.contract.history.turn import Hop, Received, Turn
from distil.contract.prompt.canonical import PAYLOADS
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.prompt.reader import PromptReader
from distil.contract.results.codes import Term, as_code
from distil.shapes.replies import calls_of, items_of, usage_of
from distil.wire.api import Api
from distil.wire.apis import spelling_of
from distil.wire.error_text import without_particulars
from distil.wire.routes import SSE, likely_route

_READER = PromptReader()
_SHORT_WRITES = "usage.cache_creation.ephemeral_5m_input_tokens"
_GAVE_UP = Term("unanswered-reply-passed-as-whole", "passed a reply with no answer off as whole")
_USUAL_ROUNDS = 3


def check(history: History) -> Comparisons:
    # A reply that never passes through the target shows nothing by arriving intact.
    return (found for found in _comparisons(history) if found or history.answers_calls)


def _comparisons(history: History) -> Comparisons:
    for turn in history.turns:
        own = [hop for hop in turn.upstream if hop.prompt and not hop.aside]
        if not (turn.sent and own) or any(hop.refusal for hop in turn.upstream):
            continue
        if not turn.received.status:  # After an answer, (l) reports the crash.
            yield from check_crash(turn, own[-1].reply)
        elif _keeps_expanding(turn, own):
            message = "got no answer from a model that kept expanding, and the client got no error"
            is_told = turn.received.status != 200 or turn.received.is_error or turn.received.cut
            yield None if is_told else Violation(turn, *_GAVE_UP, message, "reply")
        elif own[-1].answer is not None:
            yield _relayed(turn, turn.sent, [hop for hop in own if hop.answer is not None], history.recorded)
        elif own[-1].reply and (history.seamless or not turn.expansion):
            yield check_failure(turn, own[-1].reply)
    yield from check_answers(history)


def _keeps_expanding(turn: Turn, own: list[Hop]) -> bool:
    """The target answered several expand calls in a row, and the model's last word is one more."""
    if not (turn.expansion and len(own) > _USUAL_ROUNDS and own[-1].prompt and own[-1].answer):
        return False
    return any(call.name == turn.expansion.tool for call in calls_of(own[-1].prompt.api, own[-1].answer))


def _relayed(turn: Turn, sent: Prompt, answered: list[Hop], recorded: bool) -> Violation | None:
    api, hop, received = sent.api, answered[-1], turn.received
    found = _compare(turn, api, answered)
    # OpenAI itself may encrypt an item anew for the last event, so recordings are compared no further.
    if recorded:
        return found
    found = found or check_form(turn, sent)
    is_the_one = len(answered) == 1 and not (turn.expansion and turn.expansion.beside_a_call)
    is_the_one = is_the_one and hop.prompt is not None and hop.prompt.api is api
    delivered = hop.reply if is_the_one else None
    reports_usage = dialect_of(api).reports_usage
    is_as_asked = is_the_one and reports_usage(hop.prompt or sent) == reports_usage(sent)
    if not found and not (is_as_asked and delivered and delivered.body == received.body):
        found = _fields(turn, sent, hop) if is_the_one else None
        if sent.streamed and not received.body.startswith(b"["):
            found = found or _stream_events(turn, api, hop)
        if sent.streamed and likely_route(turn.direct.request).stream_type == SSE:
            found = found or check_events(turn, sent, delivered)
    if not (sent.streamed and delivered and SSE in delivered.headers["content-type"]):
        return found
    return at_first_difference(found, delivered) if found else check_label(turn)


def _fields(turn: Turn, sent: Prompt, hop: Hop) -> Violation | None:
    said = dict(hop.answer or {})
    if not dialect_of(sent.api).reports_usage(sent):
        said.pop(spelling_of(sent.api).USAGE_FIELD, None)
    if not (loss := first_loss(said, turn.received.answer)):
        return None
    symptom = f"lost or altered the reply's {loss.field}"
    message = f"lost or altered the reply's {loss.path} on its way to the client"
    return Violation(turn, f"altered-reply-{as_code(loss.field)}", symptom, message, *loss)


def _compare(turn: Turn, api: Api, answered: list[Hop]) -> Violation | None:
    received, hop = turn.received, answered[-1]
    if received.answer is None:
        message = f"was answered by the provider, but the client got {received.status}: {received.error}"
        detail = _how_lost(received)
        lost = Violation(turn, "lost-reply", "lost the reply", message, after=received.body, detail=detail)
        # Go's reverse proxy, as in Caddy, may break off a reply that begins the moment the request is sent.
        is_the_start = received.status == 200 and hop.reply and hop.reply.body.startswith(received.body)
        return replace(lost, may_be_a_race=received.cut or bool(is_the_start))
    assert hop.prompt and hop.answer is not None
    if hop.prompt.api is not api:
        return compare_translation(turn, api, answered, received.answer)
    if hop.answer == received.answer:
        return None
    return (
        _content(turn, api, hop.answer, received.answer)
        or _ending(turn, api, hop.answer, received.answer)
        or _usage(turn, api, answered, received.answer)
    )


def _how_lost(received: Received) -> str:
    """It tells causes apart. Each dialect has its own words for one damage, so those are only sorted."""
    if received.status != 200:
        return without_particulars(received.error)
    return "unfinished" if received.cut or " ends before " in received.error else "unreadable"


def _stream_events(turn: Turn, api: Api, hop: Hop) -> Violation | None:
    """Some clients act on the events of each block or item, so those must be as sound as the whole reply."""
    dialect, stream = dialect_of(api), turn.received.body
    if dialect.leaves_a_block_open(stream):
        message = "got a stream in which a block never stops"
        return Violation(turn, "left-block-open", "left a block open", message, "reply")
    if not (hop.answer and hop.prompt and hop.prompt.api is api):
        return None
    try:
        by_item = dialect.answer_by_item(stream)
    except ValueError as error:
        return Violation(turn, *MANGLED, f"got a stream that cannot be read: {error}", "reply")
    return _content(turn, api, hop.answer, by_item) if by_item else None


def _ending(turn: Turn, api: Api, said: dict[str, Any], got: dict[str, Any]) -> Violation | None:
    before, after = map(dialect_of(api).ending, (said, got))
    for name, wanted in before.items():
        # After an expand call, what the model said before it may come first.
        if wanted and wanted != after[name][-len(wanted) :]:
            symptom = f"altered the reply's {name}"
            code, message = f"altered-reply-{as_code(name)}", f"{symptom} on its way to the client"
            return Violation(turn, code, symptom, message, "reply", wanted, after[name])
    return None


def _content(turn: Turn, api: Api, said: dict[str, Any], got: dict[str, Any]) -> Violation | None:
    before, after = items_of(api, said), items_of(api, got)
    if before == after:
        return None
    wanted = _blocks(api, before)
    try:
        arrived = _blocks(api, after)
    except ValueError as error:
        message = f"got a reply that cannot be sent back: {error}"
        return Violation(turn, *MANGLED, message, "reply", before, after)
    if turn.expansion and turn.sent and dialect_of(api).reply_options(turn.sent).schema:
        # The text has to be one JSON value, so what the model said before its call must not stand beside it.
        said_last, got_text = (
            "".join(b.text for b in each if b.kind is Kind.TEXT) for each in (wanted, arrived)
        )
        if said_last and said_last != got_text:
            message = "got other text beside the JSON that it asked for"
            return Violation(turn, *_symptom(None, None), message, "reply", said_last, got_text)
    if turn.expansion:
        # The client may also be shown what the model said before the target answered its call.
        wanted = [block for block in wanted if block.name != turn.expansion.tool]
        wanted = [block for block in wanted if not any(_within(block, each) for each in arrived)]
        arrived = []
    for index, (old, new) in enumerate(zip_longest(wanted, arrived)):
        if not (old and new and _intact(old, new)):
            code, symptom = _symptom(old, new)
            message, path = f"{symptom} on its way to the client", f"reply[{index}]"
            return Violation(turn, code, symptom, message, path, old and old.value, new and new.value)
    return None


def _blocks(api: Api, items: list[dict[str, Any]]) -> list[Block]:
    blocks = [block for item in items for block in _READER.history_item(api, item).blocks]
    return [block for block in blocks if block.kind is not Kind.TEXT or block.text or block.seal]


def _within(old: Block, new: Block) -> bool:
    if old.kind is new.kind and old.kind in (Kind.TEXT, Kind.THINKING):
        return old.text in new.text and old.seal in ("", new.seal)
    return _intact(old, new)


def _intact(old: Block, new: Block) -> bool:
    # A call's input is the same value in any key order or spelling.
    if old.kind is Kind.OTHER or (old.kind is Kind.CALL and old.text != new.text):
        return bool(_without_blanks(old.value) == _without_blanks(new.value))
    fields = ("kind", "text", "name", "call_id", "seal")
    same = all(getattr(old, field) == getattr(new, field) for field in fields)
    return same and _citations(old) == _citations(new)


def _citations(block: Block) -> list[dict[str, Any]]:
    value = block.value if isinstance(block.value, dict) else {}
    found = value.get("citations") or value.get("annotations")
    listed = found if isinstance(found, list) else []
    return [_without_blanks(each) for each in listed if isinstance(each, dict)]


def _without_blanks(value: Any) -> Any:
    """A null says the same as no field, at any depth but inside a call's input.

    A gateway may wrap the id of a container, as it may a response's, so that only has to be there.
    """
    if isinstance(value, list):
        return list(map(_without_blanks, value))
    if not isinstance(value, dict):
        return value
    return {
        key: each if key in PAYLOADS else bool(each) if key == "container_id" else _without_blanks(each)
        for key, each in value.items()
        if each is not None and key != "index"
    }


def _symptom(old: Block | None, new: Block | None) -> Term:
    if old is None:
        return Term("added-to-reply", "added to the reply")
    if new is None or new.kind is not old.kind:
        return Term(as_code(f"lost-reply-{old.type}"), f"lost the reply's {old.type}")
    if old.seal != new.seal:
        return Term("lost-or-altered-signature", "lost or altered a signature")
    return Term(as_code(f"altered-reply-{old.type}"), f"altered the reply's {old.type}")


def _usage(turn: Turn, api: Api, answered: list[Hop], got: dict[str, Any]) -> Violation | None:
    if turn.sent and not dialect_of(api).reports_usage(turn.sent):
        return None
    arrived = usage_of(api, got)
    for field, name in COUNTS.items():
        counts = [
            getattr(usage_of(hop.prompt.api, hop.answer), field) or 0
            for hop in answered
            if hop.answer and hop.prompt
        ]
        told = getattr(arrived, field)
        count = told or 0
        if count not in (*counts, sum(counts)) and (len(counts) == 1 or not count):
            message = f"was billed {counts[-1]:,} {name} tokens, but the client was told {told}"
            symptom = OUTPUT_COUNT if field == "output" else CACHE_USAGE
            return Violation(turn, *symptom, message, "usage", counts[-1], count)
    billed, told = (setting(answer, _SHORT_WRITES) for answer in (answered[-1].answer, got))
    if len(answered) == 1 and None not in (billed, told) and billed != told:
        message = f"was billed {billed:,} short-lived cache write tokens, but the client was told {told}"
        return Violation(turn, *CACHE_USAGE, message, _SHORT_WRITES, billed, told)
    return None


CLAUSE = Clause(
    "m",
    "reply fidelity",
    "the reply and its cache usage reach the client intact",
    check,
    priced=False,
    about_the_reply=True,
    audit=Audit.NO_MISS,
)
