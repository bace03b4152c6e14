"""The part of (m) about a provider that fails: the client has to learn of it, and be able to act on it.

A target may hide a failure by asking again. If it does not, an error status must stay an error of the same
kind, and half a reply must not pass for a whole one.
"""

import re
from collections.abc import Iterator

from distil.contract.apis import dialect_of
from distil.contract.apis.streams import events_in
from distil.contract.clauses import Violation
from distil.contract.history.turn import Received, Turn
from distil.contract.results.codes import Term
from distil.wire import sse
from distil.wire.error_text import error_text
from distil.wire.routes import likely_route

_PASSED_AS_WHOLE = Term("broken-reply-passed-as-whole", "passed half a reply off as whole")
_SWALLOWED = Term("swallowed-stream-error", "swallowed an error in the stream")
_LOST_END = Term("lost-end-of-broken-reply", "lost the end of a broken reply")
_HUNG = Term("hung-after-broken-reply", "hung after a broken reply")
_STATUS = Term("altered-error-status", "altered an error's status")
_RETRY_AFTER = Term("lost-retry-after", "lost retry-after")
_MESSAGE = Term("lost-error-message", "lost an error's message")
_KIND = Term("lost-error-code", "lost an error's type or code")
_HIDDEN_BREAK = Term("hid-broken-connection", "hid a broken connection")

_ABOUT_THE_REQUEST = (400, 404, 413, 422)
_LABEL = re.compile(r'"(type|code|status|error_code|reason|retryDelay)"\s*:\s*"([\w.]+)"')
_SAYS_NO_MORE_THAN_ERROR = ("error", "server_error", "api_error", "failed", "response.failed", "UNAVAILABLE")
_ENDS_AS_WHOLE = {"end_turn", "tool_use", "stop", "tool_calls", "completed", "STOP"}
_LAST_EVENTS = (b"[DONE]", b'"message_stop"', b'"response.completed"')


def check_failure(turn: Turn, failure: Received) -> Violation | None:
    """`failure` is the provider's last word in this turn."""
    if failure.status == 200:
        return _broken(turn, failure)
    # After an expand call the client's stream may be under way, and can then only carry the error.
    if turn.expansion and turn.received.is_error:
        return None if _has_the_words(failure, turn.received) else _not_told_why(turn, failure)
    return _error(turn, failure)


def check_crash(turn: Turn, failure: Received | None) -> Iterator[Violation]:
    """A target that raises gives its client a server's error, which will do only for another one."""
    if failure and 400 <= failure.status < 500:
        message = f"failed upstream with {failure.status}, and that crashed the target: {turn.received.error}"
        yield Violation(turn, *_STATUS, message, "status", failure.status)


def _error(turn: Turn, failure: Received) -> Violation | None:
    received, status = turn.received, failure.status
    # Clients retry every 5xx alike, but tell the 4xx apart.
    if received.status != status and min(received.status, status) < 500:
        message = f"failed upstream with {status}, but the client got {received.status}"
        return Violation(turn, *_STATUS, message, "status", status, received.status)
    wait = failure.headers.get("retry-after")
    if wait and "retry-after" not in received.headers:
        message = f"failed upstream with {status} and retry-after, but the client was not told when to retry"
        return Violation(turn, *_RETRY_AFTER, message, "retry-after", wait)
    # By the message, clients mend a request and tell a spent quota from a busy minute. A server's error may
    # be kept from them, and a target that has tried again may report in its own words.
    is_needed = status in _ABOUT_THE_REQUEST or (status == 429 and len(turn.upstream) == 1)
    if is_needed and not _has_the_words(failure, received):
        return _not_told_why(turn, failure)
    return _of_another_kind(turn, failure.body, received.body) if is_needed else None


def _not_told_why(turn: Turn, failure: Received) -> Violation:
    message = "was refused upstream, but the client was not told why"
    return Violation(turn, *_MESSAGE, message, "reply", failure.body, turn.received.body)


def _has_the_words(failure: Received, received: Received) -> bool:
    words = error_text(failure.body)
    return words.encode() in received.body or words in error_text(received.body)


def _of_another_kind(turn: Turn, said: bytes, got: bytes) -> Violation | None:
    """Clients compact, wait or give up by an error's type and code. Another route has its own words."""
    if likely_route(turn.upstream[-1].request) is not likely_route(turn.direct.request):
        return None
    for field, value in sorted(set(_labels_in(said)).difference(_labels_in(got))):
        message = f"failed upstream with the {field} {value}, which did not reach the client"
        return Violation(turn, *_KIND, message, "reply", said, got)
    return None


def _labels_in(error: bytes) -> Iterator[tuple[str, str]]:
    """Quoted inside a message they are of no use to a client, and there their quotes are escaped."""
    for field, value in _LABEL.findall(error.decode(errors="replace")):
        if value not in _SAYS_NO_MORE_THAN_ERROR:
            yield field, value


def _broken(turn: Turn, failure: Received) -> Violation | None:
    received = turn.received
    if received.hung:
        return Violation(turn, *_HUNG, "got half a reply upstream, and the client was left waiting")
    if received.status != 200 or received.cut:
        return None
    last, got = (b"".join(each.raw for each in sse.parse(side.body)[-2:]) for side in (failure, received))
    if received.is_error:
        is_relayed = failure.is_error and len(turn.upstream) == 1
        return _of_another_kind(turn, sse.parse(failure.body)[-1].raw, received.body) if is_relayed else None
    if _seems_whole(turn):
        message = "got half a reply upstream, which reached the client as a whole one"
        return Violation(turn, *_PASSED_AS_WHOLE, message, "the stream's end", last, got)
    if failure.is_error:
        message = "got an error halfway through the stream, and the client's stream ended without one"
        return Violation(turn, *_SWALLOWED, message, "the stream's end", last, got)
    # A broken connection may take the last bytes with it, but an empty stream would pass for an empty reply.
    is_empty = bool(last) and not got
    if is_empty or (not failure.cut and _streamed_text(received) < _streamed_text(failure)):
        message = "got a stream that ended early, and the client got neither all of it nor an error"
        return Violation(turn, *_LOST_END, message, "the stream's end", last, got)
    # The SDKs raise on a broken connection, and not on a stream that merely lacks its last event.
    if failure.cut and last and received.headers.get("connection") != "close":
        message = "lost its connection upstream, and the client's stream ended with no sign of that"
        return Violation(turn, *_HIDDEN_BREAK, message, "the stream's end", last, got)
    return None


def _streamed_text(side: Received) -> int:
    """How many characters the deltas hold, in the dialects whose events have a field of that name."""
    deltas = (event.data.get("delta") for event in events_in(side.body))
    texts = (
        each.get("text") or each.get("partial_json") if isinstance(each, dict) else each for each in deltas
    )
    return sum(len(text) for text in texts if isinstance(text, str))


def _seems_whole(turn: Turn) -> bool:
    received = turn.received
    if turn.sent and received.answer is not None:
        reasons = next(iter(dialect_of(turn.sent.api).ending(received.answer).values()))
        return _ENDS_AS_WHOLE.issuperset(map(str, reasons))
    last = [event.data for event in sse.parse(received.body) if event.data][-1:]
    return any(mark in data[:40] for data in last for mark in _LAST_EVENTS)
