"""The requests that an application's own SDK calls make, and whether they keep their prefix."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from distil.contract.clauses.difference import first_difference
from distil.contract.clauses.violation import Blame, Level
from distil.contract.engine.judging import bytes_of
from distil.contract.engine.results import Finding
from distil.contract.history.conversations import Conversations, Descent, Relation
from distil.contract.mock.service import Mock
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.reader import PromptReader
from distil.contract.reports import wording
from distil.contract.reports.text import for_a_log, printable
from distil.testing.transports import intercepted
from distil.wire.api import api_of
from distil.wire.http import Request, Response

_MOST_SHOWN = 3
_NOTHING = (
    "no request to a model was captured. The calls must be made in this process, while capturing, "
    "through httpx as the official SDKs do; a client that is itself replaced by a mock sends nothing"
)


class Traffic:
    def __init__(self, *, answer: bool = True) -> None:
        self.requests: list[Request] = []
        """Those that ask a model for a reply, in order."""
        self.answer = answer
        """Whether the provider model answers the requests that would leave this machine."""
        self._provider = Mock(time.time, secrets.token_hex(4))

    def hear(self, request: Request, would_leave: bool) -> Response | None:
        if request.method == "POST" and api_of(request.path):
            self.requests.append(request)
        return self._provider.handle(request) if would_leave and self.answer else None

    def assert_prefix_stable(self, *, allow_compaction: bool = False) -> None:
        """Fails if a request changed what an earlier one of its conversation had sent, or none could."""
        __tracebackhide__ = True
        if not self.requests:
            raise AssertionError(_NOTHING)
        descents = list(self._descents())
        breaking = (Relation.REWRITE,) if allow_compaction else (Relation.REWRITE, Relation.COMPACTION)
        breaks = [_break(*each) for each in descents if each[2].relation in breaking]
        if breaks:
            count = f"{len(breaks):,} of {wording.counted(len(descents), 'request')}"
            raise AssertionError(for_a_log("\n".join([f"{count} rewrote the prefix", *breaks[:_MOST_SHOWN]])))
        if all(descent.relation is Relation.NEW for _, _, descent in descents):
            raise AssertionError(
                f"nothing to compare: of {wording.counted(len(descents), 'request')}, none continues another. "
                "Make at least two calls in one conversation"
            )

    def _descents(self) -> Iterator[tuple[int, Prompt, Descent[int]]]:
        reader, conversations = PromptReader(), Conversations[int]()
        for number, request in enumerate(self.requests, 1):
            try:
                prompt = reader.read(request)
            except ValueError as error:
                raise AssertionError(printable(f"request {number} cannot be read: {error}")) from None
            if prompt:
                yield number, prompt, conversations.add(request, prompt, number)


@contextmanager
def capture(*, answer: bool = True) -> Iterator[Traffic]:
    """Captures the SDK calls that this process makes, from any client and thread.

    The provider model answers a call that would leave this machine, unless `answer` is false. A server on
    loopback and a mock transport answer for themselves.
    """
    traffic = Traffic(answer=answer)
    with intercepted(traffic.hear):
        yield traffic


def _break(number: int, prompt: Prompt, descent: Descent[int]) -> str:
    assert descent.earlier
    change = first_difference(descent.earlier.prompt, prompt, descent.shared)
    message = f"{change.symptom} that request {descent.earlier.tag} had sent"
    before, after = bytes_of(change.before), bytes_of(change.after)
    finding = Finding(
        "d", prompt.api, Level.CACHE, Blame.CLIENT, change.symptom, message, 0, 0, change.path, before, after
    )
    hint = ["this looks like a compaction: pass allow_compaction=True if it is meant"]
    lines = [*wording.evidence_lines(finding), *hint * (descent.relation is Relation.COMPACTION)]
    return "\n  ".join([f"request {number} ({prompt.api}) {wording.summary(finding)}", *lines])
