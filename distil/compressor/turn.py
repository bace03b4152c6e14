"""One client request, from its arrival to the end of its reply, with no I/O.

A driver, sync or async, does this:

    turn = Turn(pipeline, request, now)
    try:
        while turn.request:
            response = send(turn.request)
            turn.begin(response.status, response.headers)
            for chunk in response.chunks:
                write(turn.feed(chunk))
            write(turn.end(now))
    finally:
        turn.close(now)
    if turn.to_rewrite:
        turn.rewrite(now)  # Waits for another model: an async driver runs it in a thread.

`turn.head` holds the status and headers for the client. It is set before any bytes are returned.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from distil.compressor import aged, batches, exact
from distil.compressor.apis import api_read_at
from distil.compressor.apis.protocol import Reply, call_in
from distil.compressor.expand import hidden, tool
from distil.compressor.expand.hidden import Hidden
from distil.compressor.expand.relay import ReplyRelay
from distil.compressor.forms import coldpoint
from distil.compressor.pipeline import Pipeline
from distil.compressor.plan import Plan
from distil.compressor.prefix import breakpoints, lineage, signatures
from distil.compressor.recovery import RECOVERY, THINKING_DROPPED, Attempts
from distil.compressor.report import Report
from distil.compressor.request.body import Body
from distil.compressor.store import StoreError
from distil.compressor.store.records import Owner, Records
from distil.wire.apis import direct_route
from distil.wire.http import Request, credential_of
from distil.wire.jsonspans import dumps, loads
from distil.wire.routes import batched_api, counted_api, model_in
from distil.wire.usage import usage_of

MOST_ROUNDS = 8
"""After this many expand rounds in one reply, the client gets an error."""

_QUICKLY_PARSED = 1 << 16
_REFUSED = (400, 422)
_NO_ANSWER = "distil: the model kept calling distil_expand and gave no answer"
_NOT_PLANNED = "distil: the model called distil_expand, and the next round could not be made"


def is_read(request: Request) -> bool:
    """Whether it carries a prompt that we may have changed before: for a reply, a token count or a batch."""
    path = request.path
    return request.method == "POST" and bool(api_read_at(path) or counted_api(path) or batched_api(path))


class Turn:
    def __init__(self, pipeline: Pipeline, request: Request, now: float, *, tenant: str = "") -> None:
        self.request: Request | None = request
        """What to send upstream next; None once the reply has ended."""
        self.head: tuple[int, Mapping[str, str]] | None = None
        self.to_rewrite: list[aged.Step] = []
        self._pipeline = pipeline
        self._client = request
        self.owner = Owner.of(tenant, credential_of(request))
        path = request.path if request.method == "POST" else ""
        self.wants_reply = api_read_at(path) is not None
        """False for a token count, a batch and all that is only relayed."""
        api = api_read_at(path) or counted_api(path)
        self.body = pipeline.bodies.read(api, request.body, model_in(path)) if api else None
        """None where the request is not in a dialect that we read."""
        self._plans: list[Plan] = []
        """One for each round."""
        self._warmth_keys: list[bytes] = []
        self._hidden = Hidden()
        self._relay: ReplyRelay | None = None
        self._refusal: list[bytes] | None = None
        """A 400 that the client does not get unless we have no remedy."""
        self._failure = ""
        self._first_id = ""
        self.reply: Reply | None = None
        """The provider's latest, as far as it has arrived."""
        self._response: tuple[int, Mapping[str, str]] = (0, {})
        self.report = Report(bytes_in=len(request.body), bytes_out=len(request.body))
        if self.body:
            self._attempts = Attempts(pipeline, self.body, self.owner, dry=not self.wants_reply)
            self._forward(self._attempts.plan(now))
        elif api and not self.wants_reply:
            self.request = _with_body(request, batches.counted(pipeline, api, request.body, self.owner, now))
        elif api := batched_api(path):
            self.request = _with_body(
                request, batches.continued(pipeline, api, request.body, self.owner, now)
            )

    @property
    def end_may_wait(self) -> bool:
        """Whether `end` may use the store, or has a long reply to parse."""
        if not (self.body and self._relay) or self._relay.unread_bytes > _QUICKLY_PARSED:
            return True
        return (
            self.report.expand_offered or self.body.rules.caches_at_markers or self.body.rules.signs_thinking
        )

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.report.status, self._response = status, (status, headers)
        if status == 400 and self._plans:
            self._relay, self._refusal = None, []
        else:
            self._read_response()

    def feed(self, chunk: bytes) -> bytes:
        if self._refusal is not None:
            self._refusal.append(chunk)
            return b""
        return self._relay.feed(chunk) if self._relay else chunk

    def end(self, now: float) -> bytes:
        self.request, passed_on = None, b""
        if self._refusal is not None:
            error, self._refusal = b"".join(self._refusal), None
            if self._recover(error, now):
                return b""
            self._read_response()
            passed_on = self.feed(error)
        relay = self._relay
        if relay is None:
            return passed_on
        relay.finish()
        if not relay.refused:
            self._take_in(relay.reply, now)
        if self.request is None:
            self._finish(now)
            if self._failure:
                return self._fail(relay)
            self.head = self.head or self._response
        return relay.rest(last=self.request is None)

    def close(self, now: float) -> None:
        """Call it however the reply ended. More calls do nothing."""
        self.request = None
        self._finish(now)

    def rewrite(self, now: float) -> None:
        self._pipeline.rewrite(self.to_rewrite, self.owner, now)

    def _read_response(self) -> None:
        status, headers = self._response
        readable = status == 200 and headers.get("content-encoding", "identity") == "identity"
        if self.body and self.wants_reply and readable:
            # A reply that we read may change its length.
            self._response = (status, {k: v for k, v in headers.items() if k != "content-length"})
            self._relay = self._relay_of(self.body, streamed="json" not in headers.get("content-type", ""))
            self.reply = self._relay.reply
            if self._relay.streamed and not (self.head or self._relay.holds):
                self.head = self._response
        elif self.reply and self.head:
            self._relay = ReplyRelay(self.reply, streamed=False, refused=True)
        else:
            self._relay, self.head = None, self._response

    def _relay_of(self, body: Body, *, streamed: bool) -> ReplyRelay:
        """Where the answer must be one JSON value, the client is shown the last round alone."""
        intercepts, earlier = self.report.expand_offered, self.reply
        if earlier is None and intercepts and tool.asks_for_structure(body):
            # A stream need not wait while there is nothing to expand.
            self._hidden.withheld = not streamed or b"handle=" in self._plans[0].body
        reply = body.dialect.reader(None if self._hidden.withheld else earlier, intercepts=intercepts)
        if earlier and self._hidden.withheld:
            reply.replace_unseen(earlier)
        return ReplyRelay(reply, streamed=streamed, holds=self._hidden.withheld)

    def _recover(self, error: bytes, now: float) -> bool:
        earlier = self.report
        counts = {name: earlier.done[name] for name in (RECOVERY, THINKING_DROPPED) if name in earlier.done}
        plan = self._attempts.after_refusal(self._plans[-1], error, now)
        if plan is None:
            return False
        self._plans.pop()
        self._forward(plan)
        if plan.report is not earlier:
            for name in (RECOVERY, THINKING_DROPPED):
                if total := counts.get(name, 0) + plan.report.done.get(name, 0):
                    self.report.done[name] = total
        return True

    def _fail(self, relay: ReplyRelay) -> bytes:
        """An error in the provider's own form, so that a reply with no answer does not pass for one."""
        self.report.status = 502
        error = b"".join(direct_route(relay.reply.dialect.api).error(502, self._failure).chunks)
        if self.head:
            return relay.error_frame(exact.child(loads(error), "error"))
        self.head = (502, {"content-type": "application/json", "x-should-retry": "false"})
        return error

    def _finish(self, now: float) -> None:
        plans, self._plans = self._plans, []
        if not (self.body and self.wants_reply and plans and plans[0].mode):
            return
        rules = self.body.rules
        refused = self.report.status in _REFUSED and plans[-1].first_sent
        if not (refused or rules.caches_at_markers or rules.signs_thinking or self.report.expand_calls):
            return
        with suppress(StoreError):
            self._pipeline.transact(self.owner, now, lambda records: self._settle(plans, records))
        if refused:
            self._pipeline.forget()

    def _forward(self, plan: Plan) -> None:
        if not self._plans:
            self.report, self.to_rewrite = plan.report, plan.to_rewrite if self.wants_reply else []
        self._plans.append(plan)
        # The reply must be readable, to find our tool's calls and the provider's usage in it.
        headers = {**self._client.headers, "accept-encoding": "identity"}
        if self._warmth_keys:
            headers.pop("idempotency-key", None)
        self._warmth_keys.append(plan.warmth_key)
        body = _carrying(plan.body, self.body, self.reply.carried) if self.reply and self.body else plan.body
        self.request = _with_body(replace(self._client, headers=headers), body)

    def _take_in(self, reply: Reply, now: float) -> None:
        if reply.usage:
            self.report.usage.append(loads(dumps(reply.usage)))
        self._first_id = self._first_id or reply.id
        body, dialect = self.body, reply.dialect
        if not (reply.hides and body) or (reply.cut_short and not reply.calls_client):
            return
        calls = [(n, part, call) for n, part in enumerate(reply.parts) if (call := call_in(dialect, part))]
        ours = [(rank, *each) for rank, each in enumerate(calls) if reply.is_hidden(each[1])]
        results = self._pipeline.transact(
            self.owner, now, lambda records: [tool.result_of(body, call, records) for *_, call in ours]
        )
        self.report.expand_calls += len(ours)
        if reply.calls_client:
            self._hidden.open = [
                (p, r, part, result) for (r, p, part, _), result in zip(ours, results, strict=True)
            ]
            self._hidden.length = len(reply.own_shown)
        elif ours:
            self._hidden.closed.append((reply.parts, results))
            if reply.complete:
                self._ask_again(
                    results if body.provider_keeps_rounds else self._hidden.closed_items(dialect), now
                )

    def _ask_again(self, rounds: list[exact.Object], now: float) -> None:
        if len(self._hidden.closed) >= MOST_ROUNDS:
            self._failure = _NO_ANSWER
            return
        plan = self._attempts.plan(now, rounds)
        self.report.failed_open = self.report.failed_open or plan.report.failed_open
        self.report.bytes_shed += plan.report.bytes_shed
        if plan.mode:
            self._forward(plan)
        else:
            self._failure = _NOT_PLANNED

    def _settle(self, plans: list[Plan], records: Records) -> None:
        for key in filter(None, self._warmth_keys):
            coldpoint.note_end(key, records)
        if self.report.status in _REFUSED:
            # The spelling may be what was refused, and the client must be able to mend it.
            for key in plans[-1].first_sent:
                records.put(key, None)
        reply, first, receipt = self.reply, plans[0], plans[-1].receipt
        if reply is None or self.body is None:
            return
        reply.assemble()
        records.scope = receipt.scope if receipt else records.scope
        if self.body.rules.caches_at_markers and self._pipeline.settings.breakpoints:
            for usage in self.report.usage:
                breakpoints.watch(self.report.conversation, usage_of(self.body.api, usage), records)
        # What a thread holds is not known here, so its signatures must stay unknown too.
        if self.body.rules.signs_thinking and not self.body.held_by_provider:
            withheld = [part for parts, _ in self._hidden.closed for part in parts if self._hidden.withheld]
            for part in (*withheld, *reply.shown):
                if signature := exact.string(part, "signature", "data"):
                    signatures.note_received(signature, first.mode, records, foreign=first.foreign)
                    if receipt:
                        lineage.note_received(signature, receipt, records)
        if self._hidden.closed or self._hidden.open:
            held_as = [name for name in (reply.id, self._first_id, self.body.held_by_provider) if name]
            hidden.save(self._hidden, reply.dialect, reply.shown, first.place, held_as, records)
            if reply.id not in ("", self._first_id):
                hidden.note_last_round(self._first_id, reply.id, records)


def _with_body(request: Request, body: bytes) -> Request:
    length = {"content-length": str(len(body))} if "content-length" in request.headers else {}
    return Request(request.method, request.path, {**request.headers, **length}, body)


def _carrying(planned: bytes, client: Body, carried: exact.Object) -> bytes:
    """`carried` are ids from the last round. Where the client gave an object, the id goes inside it."""
    if not carried:
        return planned
    fields = {}
    for name, value in carried.items():
        own = client.value(name)
        fields[name] = dumps({**own, "id": value} if isinstance(own, dict) else value)
    body = Body(client.api, planned, client.model)
    return body.rebuilt(fields, body.history)
