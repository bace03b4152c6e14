"""The part of (m) about a stream's events, which clients act on one by one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, zip_longest

from distil.contract.apis import dialect_of
from distil.contract.apis.service import Json
from distil.contract.apis.streams import ADDED_USAGE, END_MARK, Event, events_in
from distil.contract.clauses import Violation
from distil.contract.clauses.reply_fields import first_loss, stated_paths
from distil.contract.history.turn import Received, Turn
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.results.codes import Term, as_code
from distil.shapes.reply import INVENTED_FIELD
from distil.wire.routes import SSE, likely_route

_MISLABELLED = Term("altered-content-type", "altered a stream's content type")
_OTHER_ID = "inconsistent-response-id"
_OPTIONAL_EVENTS = ("response.in_progress", "response.queued", INVENTED_FIELD)
_IN_PIECES = ("", END_MARK, "content_block_delta")
_OUTPUT_SO_FAR = "message.usage.output_tokens"
_EVENTS, _ARRAY, _OBJECT = "a stream of events", "a JSON array", "one JSON object"
_FORMS = {b"[": _ARRAY, b"{": _OBJECT, b"d": _EVENTS, b"e": _EVENTS, b":": _EVENTS}
"""By a body's first character."""
_OPTIONAL_FIELDS = frozenset({"logprobs", "obfuscation"})

_Kinds = Mapping[str, list[Json]]
"""The data of a stream's events, by their kind."""


def check_events(turn: Turn, sent: Prompt, delivered: Received | None) -> Violation | None:
    """`delivered` is the provider's stream, if the client's stands for just that one."""
    if turn.received.body.startswith(b"["):
        return None
    faults_in, events = dialect_of(sent.api).stream_faults, events_in(turn.received.body)
    is_a_stream = delivered and SSE in delivered.headers.get("content-type", "")
    said = events_in(delivered.body) if delivered and is_a_stream else []
    if dialect_of(sent.api).reports_usage(sent) and [each[:3] for each in said] == [
        each[:3] for each in events
    ]:
        return None
    for fault in faults_in(events, sent):
        # A stream names its first round before a target can know that it will answer a call of its own.
        if turn.expansion and fault.code == _OTHER_ID:
            continue
        if fault.code in (own.code for own in faults_in(said, sent)) and fault.code != ADDED_USAGE:
            continue
        message = f"got a stream that {fault.message}"
        return Violation(turn, fault.code, fault.symptom, message, "reply", after=fault.event.raw)
    if not dialect_of(sent.api).reports_usage(sent):
        said = [event._replace(data=_without_usage(event.data)) for event in said]
    before, after = _by_kind(said), _by_kind(events)
    for symptom in chain(_lost(before, after), _altered(before, after)):
        return Violation(turn, as_code(symptom), symptom, f"{symptom} on the stream's way to the client")
    return None


def check_label(turn: Turn) -> Violation | None:
    """Browsers and some SDKs read a stream as one only under its content type."""
    if SSE in (label := turn.received.headers.get("content-type", SSE)).lower():
        return None
    return Violation(turn, *_MISLABELLED, f"got a stream labelled {label}", "content-type", SSE, label)


def check_form(turn: Turn, sent: Prompt) -> Violation | None:
    """Clients read a reply in the form that they asked for. JavaScript's SDKs need JSON labelled so."""
    received = turn.received
    label = received.headers.get("content-type", "json")
    if not sent.streamed and "json" not in label.lower():
        symptom = "altered a reply's content type"
        message = f"got JSON labelled {label}"
        return Violation(turn, _MISLABELLED.code, symptom, message, "content-type", "application/json", label)
    wants_events = sent.streamed and likely_route(turn.direct.request).sse_query in turn.direct.request.path
    asked = _EVENTS if wants_events else _ARRAY if sent.streamed else _OBJECT
    if (got := _FORMS.get(received.body.lstrip()[:1], asked)) != asked:
        message = f"asked for {asked}, and got {got}"
        return Violation(turn, "altered-stream-form", "altered a stream's form", message, after=received.body)
    return None


def _without_usage(data: Json) -> Json:
    return {name: value for name, value in data.items() if name != "usage"}


def _by_kind(events: list[Event]) -> _Kinds:
    found = defaultdict(list)
    for event in events:
        if event.kind not in _OPTIONAL_EVENTS:
            found[event.kind].append(event.data)
    return found


def _lost(before: _Kinds, after: _Kinds) -> Iterator[str]:
    """The kinds of event that never arrive, and the fields that no event of a kind has any more."""
    for kind, said in before.items():
        if kind not in after:
            yield f"lost the event {kind}"
        # Clients find an event's place by its indexes, so those are needed even when they are zero.
        always, still = (set.intersection(*map(set, side)) for side in (said, after.get(kind, said)))
        for field in sorted(always - still - _OPTIONAL_FIELDS) if kind else ():
            yield f"lost the event field {field}"
    # The SDKs take a whole reply from the event that repeats it, and not from those before.
    had, has = (
        any(setting(data, "response.output") for data in chain(*side.values())) for side in (before, after)
    )
    if had and not has:
        yield "lost the event field output"
    for kind, said in before.items():
        for path in sorted(set(stated_paths(said)).difference(stated_paths(after[kind]))):
            yield f"lost the event field {path.rpartition('.')[2]}"


def _altered(before: _Kinds, after: _Kinds) -> Iterator[str]:
    """A target may cut text into other deltas. Every other event has to arrive once, and whole."""
    for kind, said in before.items():
        if kind in _IN_PIECES or kind.endswith(".delta"):
            continue
        if len(after[kind]) != len(said):
            yield f"{'lost' if len(after[kind]) < len(said) else 'repeated'} the event {kind}"
        for loss in filter(None, map(first_loss, said, after[kind])):
            if loss.path != _OUTPUT_SO_FAR:
                yield f"altered the event field {loss.field}"


def at_first_difference(found: Violation, delivered: Received) -> Violation:
    """`found`, showing the first event that differs between the provider's stream and the client's."""
    pairs = zip_longest(events_in(delivered.body), events_in(found.turn.received.body))
    for number, (said, got) in enumerate(pairs, 1):
        if not (said and got and _is_the_same_kind(said, got)):
            return replace(found, path=f"event {number}", before=said and said.raw, after=got and got.raw)
        # A target that writes events anew changes their bytes from the start, so only the field is shown.
        if loss := first_loss(said.data, got.data):
            return replace(found, path=f"event {number}, {loss.path}", before=loss.before, after=loss.after)
    return found


def _is_the_same_kind(said: Event, got: Event) -> bool:
    return (said.name, said.kind, bool(said.data)) == (got.name, got.kind, bool(got.data))
