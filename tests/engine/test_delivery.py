"""What happens to a request or a reply on its way: failures, compression, delay, and streams."""

import gzip
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache

import pytest

from distil.contract.apis import dialect_of
from distil.contract.apis.streams import events_in
from distil.contract.engine.search.campaign import clauses_of
from distil.contract.engine.session import delivery
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.judging.changes import steady_changes
from distil.contract.judging.judgement import judge
from distil.contract.mutants import MUTANTS
from distil.contract.targets.connection import Connection
from distil.contract.targets.loopback import UNREADABLE, error_response, serve
from distil.contract.targets.mock import Mock
from distil.contract.targets.proxy import Proxy, ProxySettings
from distil.contract.targets.subject import Subject
from distil.shapes.script import Act, Mishap, Step
from distil.strategies.covering import covering
from distil.strategies.search.shrinking import shrink
from distil.wire import sse
from distil.wire.api import USUAL_APIS, Api
from distil.wire.http import Response, json_response, read_to_the_end
from tests.engine.support import judged, script, subject, tools, violated

CODES = {
    "broken-stream-finished": "broken-reply-passed-as-whole",
    "stream-error-swallowed": "swallowed-stream-error",
    "held-delta-lost": "lost-end-of-broken-reply",
    "error-after-the-end": "event-out-of-order",
    "retry-after-dropped": "lost-retry-after",
    "errors-flattened": "altered-error-status",
    "refusal-unexplained": "lost-error-message",
    "bodies-limited": "dropped-with-413",
    "usage-chunk-leaked": "added-usage-chunk",
    "chunks-named-apart": "inconsistent-response-id",
    "item-ids-half-rewritten": "inconsistent-item-id",
    "unknown-events-dropped": "lost-event-response.file_search_call.in_progress",
    "zero-indexes-left-out": "lost-event-field-content_index",
    "small-print-dropped": "altered-reply-container",
    "unknown-tools-dropped": "dropped-tool-definition",
    "unknown-items-refused": "dropped-with-400",
    "counted-thinking-cut": "refused-bad_signature",
    "batched-thinking-cut": "refused-bad_signature",
    "tools-not-counted": "altered-token-count",
    "empty-tools-added": "refused-empty_array",
    "empty-calls-added": "refused-empty_array",
    "tool-choice-defaulted": "refused-stray_setting",
    "usage-asked-of-plain-replies": "refused-stray_setting",
    "usage-asked-as-on-chat": "refused-foreign_setting",
    "limit-under-its-old-name": "refused-unsupported_setting",
    "temperature-defaulted": "refused-unsupported_setting",
    "cache-key-too-long": "refused-long_string",
    "tool-names-dotted": "refused-tool_name",
    "item-ids-too-long": "refused-long_string",
    "compaction-not-served": "unserved-compaction",
    "batched-results-lost": "refused-unanswered_call",
    "batched-turns-lost": "dropped-user-text",
    "replies-cached-by-history": "dropped-with-200",
    "last-event-emptied": "lost-event-field-output",
    "created-without-output": "lost-event-field-output",
    "call-opened-without-arguments": "lost-event-field-arguments",
    "empty-annotations-left-out": "altered-reply-annotations",
    "text-opened-without-text": "lost-event-field-text",
    "usage-chunk-without-choices": "lost-event-field-choices",
    "last-chunk-without-delta": "lost-event-field-delta",
    "replies-relabelled-as-input": "refused-misshapen_message",
    "call-id-used-as-item-id": "refused-item_id",
    "call-type-left-out": "refused-misshapen_message",
    "empty-result-left-out": "refused-misshapen_message",
    "image-url-flattened": "refused-misshapen_message",
    "empty-object-made-a-list": "refused-tool_schema",
    "tools-made-strict": "refused-tool_schema",
    "highest-effort-refused": "dropped-with-400",
    "query-dropped": "altered-stream-form",
    "json-labelled-as-text": "altered-content-type",
    "rate-limit-unexplained": "lost-error-message",
    "role-left-out": "lost-event-field-role",
    "choice-index-left-out": "lost-event-field-index",
    "chunks-labelled-as-replies": "lost-event-field-object",
    "call-id-repeated": "repeated-call-id",
    "session-header-dropped": "dropped-session-id",
    "extension-dropped": "dropped-chat_template_kwargs",
    "seed-rounded": "dropped-digits-of-seed",
    "definitions-dropped": "dropped-$defs-of-tool-definition",
    "reasoning-ids-not-restored": "failed-signature-check",
    "absent-description-made-null": "added-null-description",
    "absent-system-text-made-null": "added-null-system",
    "every-call-given-a-call-id": "added-field-call_id",
    "subagents-lifetime-dropped": "shortened-lifetime",
    "custom-call-given-a-functions-id": "refused-item_id",
    "own-field-leaked": "added-field-group",
    "text-read-as-latin1": "added-misread-characters",
    "thinking-cleared-unasked": "refused-stray_setting",
    "budget-added-to-a-level": "refused-two_depths",
    "long-lifetime-remembered": "refused-marker_ttl",
    "broken-connection-hidden": "hid-broken-connection",
    "error-code-replaced": "lost-error-code",
    "flat-errors-unexplained": "lost-error-message",
    "usage-beside-a-choice-dropped": "lost-or-altered-cache-usage",
    "tight-events-skipped": "lost-reply",
    "comments-made-events": "lost-reply",
    "new-fields-refused": "lost-reply",
    "zero-reads-left-out": "altered-reply-cached_tokens",
    "reply-without-its-object": "altered-reply-object",
    "role-repeated": "repeated-role",
    "role-left-out-of-chunks": "lost-event-field-role",
    "opening-usage-zeroed": "lost-event-field-input_tokens",
    "last-delta-repeated": "repeated-event-message_delta",
    "events-forced": "altered-stream-form",
    "tool-names-not-restored": "altered-reply-tool_use",
    "account-headers-dropped": "dropped-openai-organization",
    "key-in-the-query-dropped": "dropped-credential",
    "effort-lowered": "changed-reasoning.effort",
    "storing-switched-on": "dropped-store",
    "strictness-left-to-the-default": "changed-strict-of-tool-definition",
    "enums-made-strings": "changed-enum-of-tool-definition",
    "placeholder-parameter-required": "changed-required-of-tool-definition",
    "system-text-made-a-question": "changed-role-of-system-text",
    "arguments-cut-short": "changed-arguments-of-tool-call",
    "images-mislabelled": "changed-data-of-block-of-type-image",
    "plain-thinking-dropped": "dropped-thinking",
    "parameter-taken-for-a-keyword": "dropped-parameter-of-tool-definition",
}


def mishap(kind):
    return Step(Act.MISHAP, list(Mishap).index(kind))


def codes(judgement):
    return {cause.code for cause in judgement.violations}


@cache
def rarer(api):
    rare = (Act.MISHAP, Act.COMPACTION, Act.EDIT)
    return [each for each in covering([api]) if each.extras or any(step.act in rare for step in each.steps)]


def first_to_show(name):
    api, chosen = next(api for api in USUAL_APIS if api in MUTANTS[name].apis), subject(name)
    return next(each for each in rarer(api) if CODES[name] in codes(judged(chosen, each)))


@pytest.mark.parametrize("name", CODES)
def test_each_fault_is_found_under_its_own_code(name):
    assert first_to_show(name)


@pytest.mark.parametrize(
    ("name", "extra"),
    [("unknown-events-dropped", "file-search"), ("small-print-dropped", "new-container")],
)
def test_a_packed_session_shrinks_to_the_one_extra(name, extra):
    packed = first_to_show(name)
    smallest = shrink(
        packed, lambda each: each if CODES[name] in codes(judged(subject(name), each)) else None
    )
    assert len(packed.extras) > 10
    assert (smallest.extras, smallest.steps) == ((extra,), ())


def test_a_stream_finding_shows_the_first_event_that_differs():
    judgement = judged(subject("blocks-never-stop"), script(tools(1), streamed=True))
    (found, *_), *_ = judgement.violations.values()
    assert found.path == "event 7"
    assert found.before.startswith(b"event: content_block_stop")
    assert found.after.startswith(b"event: content_block_start")


@pytest.mark.parametrize("api", USUAL_APIS)
def test_the_providers_own_streams_agree_with_themselves(api):
    with closing(SessionRunner(subject("relay"))) as runner:
        turns = [
            turn
            for each in rarer(api)
            if len(each.extras) > 1 and each.streamed
            for turn in runner.play(each)
        ]
    streams = [turn for turn in turns if turn.received.answer and turn.sent and turn.sent.streamed]
    assert len(streams) > 20
    for turn in streams:
        assert not list(dialect_of(api).stream_faults(events_in(turn.received.body), turn.sent))


@contextmanager
def on_a_socket(behaviour):
    """A proxy that is reached as one in another process is. Our server decodes the bodies that it takes."""
    mock, settings = Mock({}), ProxySettings(timeout=5)
    with serve(lambda request: behaviour(request, mock)) as port:
        proxy = Proxy(settings, mock, "127.0.0.1", port)
        yield Subject("proxy", lambda: proxy, remote=True, renewable=False, sees_clock=False)


def through(behaviour, session):
    with on_a_socket(behaviour) as chosen, closing(SessionRunner(chosen)) as runner:
        return judge(runner.run(session, clauses_of(chosen)), session.api, clauses_of(chosen))


def changes(judgement):
    return {term.words for term in steady_changes(judgement.history)}


def relay(request, upstream):
    return upstream(request)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", USUAL_APIS)
def test_a_relay_passes_every_mishap_on_and_the_client_asks_again(api, streamed):
    steps = [each for kind in Mishap for each in (mishap(kind), tools(1, size=50))]
    judgement = through(relay, script(*steps, api=api, streamed=streamed))
    failed = [turn for turn in judgement.history.turns if turn.received.answer is None]
    assert (len(failed), len(judgement.history.turns)) == (6, 16)
    assert failed[0].received.cut
    assert not violated(judgement)
    assert "held a stream back until its end" not in changes(judgement)


def test_a_cut_stream_may_not_become_an_empty_success():
    def emptying(request, upstream):
        response = upstream(request)
        try:
            return replace(response, chunks=list(response.chunks))
        except ConnectionError:
            return replace(response, chunks=[])

    session = script(mishap(Mishap.CUT), tools(1), streamed=True)
    assert codes(through(emptying, session)) == {"lost-end-of-broken-reply"}


def test_a_stream_that_is_held_back_is_a_steady_change_and_no_violation(monkeypatch):
    def buffering(request, upstream):
        response = upstream(request)
        return replace(response, chunks=[read_to_the_end(response)])

    monkeypatch.setattr(delivery, "_SECONDS_TO_SEEM_HELD", 0.05)
    judgement = through(buffering, script(mishap(Mishap.SLOW), tools(1), streamed=True))
    assert "held a stream back until its end" in changes(judgement)
    assert not violated(judgement)


@pytest.mark.parametrize(
    ("api", "encoding", "status", "expected"),
    [
        (Api.RESPONSES, "zstd", 415, set()),
        (Api.RESPONSES, "zstd", 400, {"dropped-with-400"}),
        (Api.ANTHROPIC, "gzip", 400, set()),
    ],
)
def test_a_target_may_decline_an_encoding(monkeypatch, api, encoding, status, expected):
    sent, send = [], Connection.send
    monkeypatch.setattr(Connection, "send", lambda self, *events: (sent.extend(events), send(self, *events)))

    def declining(request, upstream):
        on_the_wire = next(event.data for event in reversed(sent) if hasattr(event, "data"))
        return upstream(request) if on_the_wire.startswith(b"{") else json_response({}, status)

    judgement = through(declining, script(api=api, streamed=True, extras=(f"{encoding}-request",)))
    assert codes(judgement) == expected
    assert (f"declined a request in {encoding}" in changes(judgement)) == (not expected)


def test_a_request_that_is_decoded_but_still_labelled_gzip_is_not_taken_as_declined():
    def passing_on_the_refusal(request, upstream):
        return error_response(400, f"{UNREADABLE}: a compressed body is damaged")

    judgement = through(passing_on_the_refusal, script(extras=("gzip-request",)))
    assert "declined a request in gzip" not in changes(judgement)
    assert codes(judgement) == {"dropped-with-400"}


def only_violation(edit, api=Api.CHAT):
    def editing(request, upstream):
        response = upstream(request)
        return Response(200, response.headers, [edit(read_to_the_end(response))])

    ((found,),) = through(editing, script(api=api, streamed=True)).violations.values()
    return found


def test_an_unfinished_stream_is_one_cause_on_every_api_and_an_unreadable_one_is_another():
    def first_event(body):
        return sse.parse(body)[0].raw

    def broken_json(body):
        return body.replace(b'":', b'"', 1)

    unfinished, unreadable = (
        {(found.code, found.detail) for found in (only_violation(edit, api) for api in USUAL_APIS)}
        for edit in (first_event, broken_json)
    )
    assert (unfinished, unreadable) == ({("lost-reply", "unfinished")}, {("lost-reply", "unreadable")})


def test_an_event_that_is_written_anew_shows_the_field_that_differs():
    found = only_violation(lambda body: body.replace(b'"id":', b'"id": ').replace(b'"stop"', b'"length"'))
    assert found.path.endswith(", choices[0].finish_reason")
    assert (found.before, found.after) == ("stop", "length")


def test_a_reply_that_is_decoded_but_still_labelled_gzip_is_lost():
    def mislabelling(request, upstream):
        response = upstream(request)
        return Response(200, response.headers, [gzip.decompress(read_to_the_end(response))])

    session = script(extras=("gzip-reply",))
    assert codes(through(mislabelling, session)) == {"lost-reply"}
    assert not codes(through(relay, session))
