"""The requests that an application's own SDK calls make, and what they do to the cache."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import time_machine

from distil.contract.audit.cache import Cache, Visit, visit_of
from distil.contract.clauses import bytes_of, not_guaranteed
from distil.contract.conversations.changes import Difference, change_in
from distil.contract.conversations.tracker import Conversations, Descent, Relation
from distil.contract.mock.script import replies_in
from distil.contract.mock.service import Mock, for_a_mock
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.facts import Caching
from distil.contract.reports import wording
from distil.contract.results.account import Spend
from distil.contract.results.report import Blame, Finding, Level
from distil.contract.targets.transports import intercepted
from distil.run.config import Config
from distil.support.text import counted, dollars, for_a_log, printable
from distil.wire.http import Request, Response
from distil.wire.routes import api_of
from distil.wire.secrets import split_credentials

_MOST_SHOWN = 3
_COMPACTING = (Relation.COMPACTION, Relation.SUMMARY)
_UNRELATED = (Relation.NEW, Relation.ASIDE)
_NOTHING = (
    "no request to a model was captured. The calls must be made in this process, while capturing, "
    "through httpx as the official SDKs do; a client that is itself replaced by a mock sends nothing"
)


class Traffic:
    def __init__(self, *, answer: bool = True) -> None:
        self.requests: list[Request] = []
        """Those that ask a model for a reply, in order, without their keys."""
        self.answer = answer
        """Whether the provider model answers the requests that would leave this machine."""
        self._settings = Config.find(Path.cwd(), "capture").provider
        self._provider = Mock(time.time, secrets.token_hex(4), for_a_mock(self._settings))
        self._billed: list[tuple[int, float]] = []
        """The number and the time of each request, less those that the provider model failed."""
        self._travels = ExitStack()

    def hear(self, request: Request, would_leave: bool) -> Response | None:
        response = self._provider.handle(request) if would_leave and self.answer else None
        if request.method == "POST" and api_of(request.path):
            self.requests.append(split_credentials(request)[0])
            if response is None or response.status == 200:
                self._billed.append((len(self.requests), time.time()))
        return response

    def reply(self, text: str = "", **fields: object) -> None:
        """Queues the next reply. The fields are the mock's: `calls`, `thinking`, `status` and `when`."""
        self._provider.enqueue(replies_in({"text": text, **fields}))

    def allow_tool(self, name: str, arguments: dict[str, Any] | None = None) -> None:
        """Lets an unscripted reply call a tool that is not recognisably read-only."""
        self._provider.allowed[name] = arguments

    def set_time(self, now: float | datetime) -> None:
        """Sets the wall clock, for the provider model and the application alike. It runs on from there."""
        self._travels.close()
        self._travels.enter_context(
            time_machine.travel(now.timestamp() if isinstance(now, datetime) else now)
        )

    def advance(self, seconds: float) -> None:
        self.set_time(time.time() + seconds)

    def close(self) -> None:
        """Puts the clock back."""
        self._travels.close()

    @property
    def bill(self) -> Spend:
        """The modelled input tokens so far, and their list price."""
        spend, cache = Spend(), Cache()
        for _, visit in self._visits():
            usage = visit.usage(cache.take(visit))
            spend.add(usage, visit.cost(usage))
        return spend

    def assert_read_share(self, at_least: float) -> None:
        """Fails unless that share of all input tokens, from 0 to 1, was read from the cache."""
        __tracebackhide__ = True
        bill = self._something_billed()
        read, total = bill.read or 0, bill.prompt or 0
        if read < at_least * total:
            raise AssertionError(
                f"{read:,} of {total:,} input tokens were read from the cache: "
                f"a share of {read / total:.2f}, and not {at_least:g}"
            )

    def assert_bill(self, at_most: float) -> None:
        """Fails if the input tokens cost more dollars than that."""
        __tracebackhide__ = True
        if (usd := self._something_billed().usd or 0.0) > at_most:
            raise AssertionError(
                f"the modelled bill for input tokens is {dollars(usd)}, over {dollars(at_most)}"
            )

    def assert_marked(self, *, seconds: float = 0) -> None:
        """Fails unless each request to a model that needs markers marks a message for that long."""
        __tracebackhide__ = True
        needing = [
            (number, visit.prompt)
            for number, visit in self._visits()
            if visit.facts.caching is Caching.MARKERS
        ]
        if not needing:
            raise AssertionError(
                "no request went to a model that needs markers" if self.requests else _NOTHING
            )
        for number, prompt in needing:
            if not any(each.block >= prompt.head and each.seconds >= seconds for each in prompt.markers):
                listed = ", ".join(
                    f"{prompt.places[each.block]} for {each.seconds:g} s" for each in prompt.markers
                )
                lasting = f" for {seconds:g} s" if seconds else ""
                raise AssertionError(
                    f"request {number} marks no message{lasting}; its markers: {listed or 'none'}"
                )

    def assert_prefix_stable(self, *, allow_compaction: bool = False) -> None:
        """Fails if a request changed what its conversation had sent, or if there is nothing to compare."""
        __tracebackhide__ = True
        if not self.requests:
            raise AssertionError(_NOTHING)
        breaks, compared = dict[int | None, str](), False
        for number, prompt, descent in self._descents():
            compared = compared or descent.relation not in _UNRELATED
            breaks.pop(descent.not_a_rewrite, None)
            allowed = allow_compaction and descent.relation in _COMPACTING
            if not allowed and (change := change_in(descent, prompt)):
                breaks[number] = _break(number, prompt, descent, change)
        sent = counted(len(self.requests), "request")
        if breaks:
            lines = [f"{len(breaks):,} of {sent} changed the prefix", *list(breaks.values())[:_MOST_SHOWN]]
            raise AssertionError(for_a_log("\n".join(lines)))
        if not compared:
            raise AssertionError(f"nothing to compare: of {sent}, none continues another's conversation")

    def _descents(self) -> Iterator[tuple[int, Prompt, Descent[int]]]:
        conversations = Conversations[int]()
        for number, prompt in self._prompts().items():
            yield number, prompt, conversations.add(self.requests[number - 1], prompt, number)

    def _visits(self) -> Iterator[tuple[int, Visit]]:
        prompts = self._prompts()
        for number, now in self._billed:
            if (prompt := prompts.get(number)) and prompt.blocks:
                yield (
                    number,
                    visit_of(self.requests[number - 1], self._provider.whole(prompt), now, self._settings),
                )

    def _prompts(self) -> dict[int, Prompt]:
        reader, prompts = PromptReader(self._settings.assumed), {}
        for number, request in enumerate(self.requests, 1):
            try:
                if prompt := reader.read(request):
                    prompts[number] = prompt
            except ValueError as error:
                raise AssertionError(printable(f"request {number} cannot be read: {error}")) from None
        return prompts

    def _something_billed(self) -> Spend:
        if not (bill := self.bill).requests:
            raise AssertionError("every request failed, so nothing was billed" if self.requests else _NOTHING)
        return bill


@contextmanager
def capture(*, answer: bool = True) -> Iterator[Traffic]:
    """Captures the SDK calls that this process makes, from any client and thread.

    The provider model answers a call that would leave this machine, unless `answer` is false. A server on
    loopback and a mock transport answer for themselves.
    """
    traffic = Traffic(answer=answer)
    with closing(traffic), intercepted(traffic.hear):
        yield traffic


def _break(number: int, prompt: Prompt, descent: Descent[int], change: Difference) -> str:
    assert descent.earlier
    message = f"{change.symptom} that request {descent.earlier.tag} had sent"
    before, after = bytes_of(change.before), bytes_of(change.after)
    cause = (not_guaranteed.CLAUSE.id, prompt.api, Level.CACHE, Blame.CLIENT, change.code)
    finding = Finding(*cause, change.symptom, message, 0, 0, change.path, before, after)
    hint = ["this looks like a compaction: pass allow_compaction=True if it is meant"]
    lines = [*wording.evidence_lines(finding), *hint * (descent.relation in _COMPACTING)]
    return "\n  ".join([f"request {number} ({prompt.api}) {wording.summary(finding)}", *lines])
