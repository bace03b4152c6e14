"""One client request on its way through the target: the provider's side of it, and the turn that results."""

import threading
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from msgspec import structs

from distil.contract.engine.session.delivery import Gate, SlowEnd, broken_off, hanging_up, recut
from distil.contract.engine.session.encodings import encoded, encoded_reply, may_decline, plain
from distil.contract.engine.session.expanding import (
    HIDDEN,
    calls_in_a_row,
    expanding,
    style_for,
    under_its_first_id,
)
from distil.contract.engine.session.replying import as_given_upstream, calling_by, under_the_clients_names
from distil.contract.engine.session.running_target import RunningTarget
from distil.contract.history.renaming import new_names
from distil.contract.history.stubs import Stubs
from distil.contract.history.turn import Expansion, Hop, Received
from distil.contract.prompt.alignment import anchor
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.model import Provider
from distil.contract.targets.mock import BrokenReply
from distil.contract.targets.subject import Subject
from distil.shapes.apis.extras import Given
from distil.shapes.apis.reading import ErrorReply
from distil.shapes.given import as_given
from distil.shapes.moves import FAILURE_MESSAGE, Send
from distil.shapes.replies import assemble
from distil.shapes.reply import Call, Reply
from distil.shapes.script import EXPAND_MISHAPS, Act, Mishap
from distil.support.errors import CannotJudge, TargetError, TargetHung
from distil.wire.error_text import error_text
from distil.wire.http import Hangup, Request, Response, json_response
from distil.wire.jsonspans import loads
from distil.wire.routes import deployment_of, likely_route, unknown_path

_RETRY_AFTER = {429: {"retry-after": "1"}}

Stub = tuple[str, Block | None]
"""A handle, and the original behind it unless that is another credential's."""


@dataclass
class Upstream:
    """The provider behind the target for one session, and how its replies are delivered."""

    provider: Provider
    running: RunningTarget
    chunk: int
    lock: threading.Lock = field(default_factory=threading.Lock)


def read_or_none(reader: PromptReader, request: Request) -> Prompt | None:
    try:
        return reader.read(request)
    except ValueError:
        return None


def stubs_for(subject: Subject) -> Stubs:
    return Stubs(subject.expand_tool, subject.handle_pattern)


class Relay:
    def __init__(
        self, upstream: Upstream, move: Send, gate: Gate | None = None, stubs: Sequence[Stub] = ()
    ) -> None:
        """The model expands one of `stubs`, if there are any, and otherwise one that the request holds."""
        self._upstream, self._running, self._stubs = upstream, upstream.running, stubs
        self.move, self._gate = move, gate
        self.time = self._running.clock()
        with upstream.lock:
            self.sent = read_or_none(upstream.provider.reader, move.request)
        self.hops: list[Hop] = []
        self.expansion: Expansion | None = None
        self.failed = False
        self.broken = False
        """The provider's reply broke off halfway."""
        self.refused_encoding = ""
        self.received = Received(0)
        subject = self._running.subject
        self._mishap = move.mishap if subject.sees_replies and move.mishap not in EXPAND_MISHAPS else None
        self._slow_end = SlowEnd(subject) if self._mishap is Mishap.SLOW else None

    def run(self) -> None:
        request = self.move.request
        # Compression belongs to a socket, and a target in this process has none.
        self.received = self._ask(encoded(request) if self._running.subject.remote else plain(request))
        if not self.hops and (encoding := may_decline(request, self.received)):
            self.refused_encoding, self.received = encoding, self._ask(plain(request))
        if self.expansion and self.move.expands_as is Act.SPOKEN_EXPAND:
            self.received = under_its_first_id(self.received)
        if self._slow_end:
            self.received = structs.replace(self.received, held_back=self._slow_end.held_back)
        unknown = [path for hop in self.hops if (path := unknown_path(hop.request))]
        if self.sent and unknown and len(unknown) == len(self.hops):
            raise CannotJudge(f"the target posted to {unknown[0][:200]!a}, a route that distil does not know")

    def was_passed_on(self) -> bool:
        """In the client's dialect, and to the model that it names."""
        asked = self.sent and (self.sent.api, self.sent.model)
        return any(hop.prompt and (hop.prompt.api, hop.prompt.model) == asked for hop in self.hops)

    def main_hop(self) -> Hop | None:
        """The first of the upstream requests that are most like the client's."""
        if self.expansion:
            return self.hops[self.expansion.asked]
        hops = [hop for hop in self.hops if hop.prompt and hop.outcome and not hop.aside]
        if len(hops) < 2 or not self.sent:
            return hops[0] if hops else None
        own = set(map(anchor, self.sent.blocks))
        return max(hops, key=lambda hop: (hop.accepted, len(own.intersection(map(anchor, _blocks(hop))))))

    def _ask(self, request: Request) -> Received:
        response, pieces, cut = Response(502, {}, ()), list[bytes](), False
        try:
            response = self._running.handle(request, self._serve)
            pieces.extend(self._slow_end.watch(response.chunks) if self._slow_end else response.chunks)
        except Hangup:
            cut = True
        except CannotJudge as error:
            if self.broken and isinstance(error, TargetHung):
                return Received(response.status, b"".join(pieces), error=str(error), hung=True)
            if self._running.store_fault and isinstance(error, TargetError):
                return Received(0, error=str(error), hung=isinstance(error, TargetHung))
            raise
        except Exception as error:  # noqa: BLE001 (whatever a target raises is recorded as its answer)
            if not self.broken:
                raised = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{PurePath(raised.filename).name}, line {raised.lineno}"
                return Received(0, error=f"{type(error).__name__}: {error} ({where})")
            cut = True
        received = Received(response.status, b"".join(pieces), headers=response.headers, cut=cut)
        return _read(received, self.move.request, self.sent)

    def _serve(self, request: Request) -> Response:
        upstream = self._upstream
        with upstream.lock:
            prompt = read_or_none(upstream.provider.reader, request)
            spelling = self._spelling(request, prompt)
            if (prompt or spelling) and (error := self._failure(request, spelling)):
                # If the client has mended a refused spelling, the failure is the target's own.
                self.failed = self.move.refused_bytes in self.move.request.body
                self.hops.append(Hop(request, prompt, reply=as_received(error)))
                return self._delivered(request, error)
            aside = bool(prompt and self.sent and _is_aside(self.sent, prompt))
            earlier_expansion, reply = self.expansion, None if aside else self._reply(prompt)
            if reply and prompt and self.sent and prompt.api is not self.sent.api:
                reply = as_given_upstream(reply, prompt)
            names = new_names(self.sent, prompt) if prompt and self.sent else {}
            reply = calling_by(names, reply) if reply and names else reply
            hidden = self._gate is not None and not (prompt and prompt.streamed)
            served = upstream.provider.serve(request, self._running.clock(), reply, hidden=hidden)
            response, answer = served.response, served.answer
            if response.status != 200:  # The model made no call, so it makes it when it is asked again.
                self.expansion = earlier_expansion
            response = as_given(spelling, response) if spelling and answer else response
            given = as_received(response, is_side=not served.prompt)
            if spelling and answer:
                given = _read(given, request, prompt)
                answer, self.broken = given.answer, given.is_error
            is_hidden = aside or (reply and reply.serial.endswith(HIDDEN))
            mishap = None if is_hidden or self.broken else self._mishap
            breaks = given.is_error
            if mishap and not self._slow_end and served.prompt and answer:
                given = broken_off(response, mishap, served.prompt.api, answer)
                self.broken = breaks = True
                answer, response = None, replace(response, chunks=[given.body])
            hop = Hop(request, served.prompt, served.outcome, answer, aside, given)
            self.hops.append(under_the_clients_names(names, hop) if names else hop)
        response = self._delivered(request, response, encodable=not given.cut)
        chunks = response.chunks
        if given.cut:
            chunks = hanging_up(chunks)
        elif self._slow_end and mishap:
            chunks = self._slow_end.hold(chunks)
        elif self._gate and answer and not self._gate.reached.is_set():
            chunks = self._gate.hold(chunks)
        return (BrokenReply if breaks else Response)(response.status, response.headers, chunks)

    def _delivered(self, request: Request, response: Response, *, encodable: bool = True) -> Response:
        remote = self._running.subject.remote
        if remote and encodable and "accept-encoding" in self.move.request.headers:
            response = encoded_reply(request, response)
        if size := self._upstream.chunk:
            return replace(response, chunks=recut(response.chunks, size, pauses=remote))
        return response

    def _spelling(self, request: Request, prompt: Prompt | None) -> Given | None:
        given, sent, asked = self.move.given, self.sent, self.move.request
        if not (given and self._running.subject.sees_replies) or self.hops:
            return None
        if not (prompt and sent):  # At a side endpoint, only a failure is scripted.
            return given if given.status != 200 and not (prompt or sent) else None
        route = likely_route(request)
        forms = {
            (each.streamed, route.sse_query in by.path) for each, by in ((prompt, request), (sent, asked))
        }
        return given if route is likely_route(asked) and (len(forms) == 1 or given.status != 200) else None

    def _failure(self, request: Request, spelling: Given | None) -> Response | None:
        if spelling and spelling.status != 200:
            return as_given(spelling, json_response({}))
        refuses_the_answer = self.expansion and self.move.mishap is Mishap.REFUSED_EXPAND
        if refuses_the_answer or (self.move.refused_bytes and self.move.refused_bytes in request.body):
            return likely_route(request).error(400, FAILURE_MESSAGE)
        if not self.move.failure or (self.failed and not self._is_down(request)):
            return None
        error = likely_route(request).error(self.move.failure, FAILURE_MESSAGE)
        return replace(error, headers={**error.headers, **_RETRY_AFTER.get(error.status, {})})

    def _is_down(self, request: Request) -> bool:
        failed = next(hop for hop in self.hops if hop.prompt)
        return self.move.outage and failed.deployment == deployment_of(request)

    def _reply(self, prompt: Prompt | None) -> Reply | None:
        move, sent, subject = self.move, self.sent, self._running.subject
        if move.expand is None or not (subject.sees_replies and move.reply and sent and prompt):
            return move.reply
        calls = sum(hop.accepted for hop in self.hops[self.expansion.asked :]) if self.expansion else 0
        known, style = stubs_for(subject), style_for(subject, move.expands_as)
        if calls >= calls_in_a_row(style, move.mishap) or not (tool := known.recovery_tool(sent, prompt)):
            return move.reply
        if not (stubs := self._stubs or known.in_view(sent, prompt)):
            return move.reply
        handle, original = stubs[(move.expand + calls) % len(stubs)]
        beside = style is Act.PARALLEL_EXPAND and any(isinstance(part, Call) for part in move.reply.parts)
        self.expansion = self.expansion or Expansion(tool.name, handle, original, len(self.hops), beside)
        return expanding(move, style, calls, prompt, Call("", tool.name, {tool.parameter: handle}))


def as_received(response: Response, *, is_side: bool = False) -> Received:
    """The provider's own response, whose chunks are a list. Only a side endpoint's answer is read."""
    body = b"".join(response.chunks)
    answer = loads(body) if is_side and response.status == 200 else None
    return Received(response.status, body, answer, headers=response.headers)


def _read(received: Received, request: Request, sent: Prompt | None) -> Received:
    if received.status != 200:
        return structs.replace(received, error=error_text(received.body))
    try:
        return structs.replace(received, answer=_parsed(request, sent, received.body))
    except ValueError as error:
        return structs.replace(received, error=str(error), is_error=isinstance(error, ErrorReply))


def _parsed(request: Request, sent: Prompt | None, body: bytes) -> dict[str, Any] | None:
    if sent is None:
        answer = loads(body)
        return answer if isinstance(answer, dict) else None
    # The SDKs read a reply as they asked for it, whatever its content type says.
    is_stream = sent.streamed and not body.startswith(b"[")
    return assemble(sent.api, likely_route(request).stream_type if is_stream else "application/json", body)


def _is_aside(sent: Prompt, prompt: Prompt) -> bool:
    """Whether it is a request of the target's own, with neither the client's tools nor its last block."""
    if _has_tools(prompt) or not _has_tools(sent):
        return False
    last = sent.blocks[-1]
    return not any(anchor(each) == anchor(last) or each.text == last.text != "" for each in prompt.blocks)


def _has_tools(prompt: Prompt) -> bool:
    return any(block.kind is Kind.TOOL for block in prompt.blocks[: prompt.head])


def _blocks(hop: Hop) -> list[Block]:
    return hop.prompt.blocks if hop.prompt else []
