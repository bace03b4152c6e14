import asyncio
import json
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from distil.contract.targets.function import subject_for
from distil.run.target_options import TargetOptions
from distil.run.targets import open_subjects
from distil.support.errors import TargetError
from distil.wire.http import Request, Response

NOW = 2_000_000_000.0
MARK = {"cache_control": {"type": "ephemeral"}}


def forwarded(target, body, path="/v1/messages", now=NOW, key="k"):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = Request("POST", path, {"x-api-key": key}, raw)
    return b"".join(
        target.handle(request, lambda got: Response(200, {}, iter([got.body])), lambda: now).chunks
    )


def history(target, messages, **options):
    return json.loads(forwarded(target, {"messages": messages}, **options))["messages"]


def over_bytes(body: bytes):
    return body.replace(b"old", b"new")


def over_dict(body: "dict[str, Any] | None"):
    body["messages"] = ["new"]


async def over_list(value: Sequence[dict]):
    await asyncio.sleep(0)
    return ["new"], {"saved": 1}


class Stateful:
    def __init__(self, store: Path):
        self.file, self.calls = store / "calls", 0

    def __call__(self, messages):
        self.calls += 1
        with self.file.open("a") as file:
            file.write("x")
        return [self.calls, len(self.file.read_text())]


@pytest.mark.parametrize(
    "function", [over_bytes, over_dict, over_list, lambda messages: ["new"], lambda: over_bytes]
)
def test_the_form_is_read_from_the_signature(function):
    subject = subject_for(function)
    assert history(subject.start(), ["old"]) == ["new"]
    assert not subject.sees_replies


def test_an_async_function_runs_under_a_running_loop():
    async def main():
        return history(subject_for(over_list).start(), ["old"])

    assert asyncio.run(main()) == ["new"]


def test_an_ambiguous_parameter_needs_to_be_told():
    with pytest.raises(TargetError, match=r"`body`.*--takes"):
        subject_for(lambda body: body)
    assert forwarded(subject_for(lambda body: body + b" ", takes="bytes").start(), b"{}") == b"{} "


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/v1/chat/completions", "messages"),
        ("/v1/responses", "input"),
        ("/v1beta/models/m:generateContent", "contents"),
    ],
)
def test_a_message_list_is_the_apis_history_and_the_rest_is_untouched(path, field):
    body = b'{"model": "m", "t": 1.10, "%b": [%%b]}' % field.encode()
    target = subject_for(lambda messages, api, model: [*messages, api, model]).start()
    assert forwarded(target, body % b'1e400, "\\ud83d Infinity"', path).startswith(
        body[:-4] + b'1e400,"\\ud83d Infinity",'
    )
    assert json.loads(forwarded(target, body % b"", path))[field][1] == "m"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages/count_tokens", b'{"messages":[]}'),
        ("/v1/chat/completions", b'{"messages":[]}'),
        ("/v1/messages", b'{"messages":'),
        ("/v1/messages", b"{}"),
    ],
)
def test_what_is_not_the_functions_is_relayed_untouched(path, body):
    assert forwarded(subject_for(lambda messages: 1 / 0, apis=["anthropic"]).start(), body, path) == body


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda messages: 1 / 0, ZeroDivisionError, "division"),
        (lambda messages: "text", TargetError, "given list and returned str"),
        (lambda messages: [object()], TargetError, "not JSON"),
        (lambda messages: sys.exit(0), TargetError, "called sys.exit"),
        (lambda messages: time.sleep(10), TargetError, "hung"),
        (lambda messages: asyncio.sleep(10), TargetError, "hung"),
        (lambda messages, budget: messages, TargetError, "needs `budget`"),
        (lambda: 1 / 0, TargetError, "did not start: ZeroDivisionError"),
        (lambda: 3, TargetError, "made a value of type int"),
    ],
)
def test_a_crash_propagates_and_a_misuse_is_explained(function, error, message):
    with pytest.raises(error, match=message):
        history(subject_for(function, timeout=0.3).start(), [])


def test_a_factory_restarts_with_its_store_and_renews_without():
    subject = subject_for(Stateful)
    with closing(subject.start()) as target, closing(subject.start()) as other:
        assert [history(target, []), history(target, [])] == [[1, 1], [2, 2]]
        target.restart()
        assert [history(target, []), history(other, [])] == [[1, 3], [1, 1]]
    assert subject.renewable
    assert not subject_for(over_bytes).renewable
    assert subject_for(over_bytes, stateless=True).renewable


def test_a_full_target_is_used_as_it_is():
    class Twice:
        closed = False

        def handle(self, request, upstream, clock):
            return Response(200, {}, [*upstream(request).chunks, *upstream(request).chunks])

        def restart(self):
            pass

        def close(self):
            self.closed = True

    own = Twice()
    for subject, renewable in ((subject_for(Twice), True), (subject_for(own), False)):
        with closing(subject.start()) as target:
            assert forwarded(target, b"x") == b"xx"
        assert (subject.renewable, subject.sees_replies) == (renewable, True)
    assert not own.closed


def test_the_callable_sees_the_virtual_clock_and_our_timers_do_not():
    ours = []

    def clocks(messages, now, clock: Callable[[], float]):
        thread = threading.Thread(target=lambda: ours.append(time.monotonic()))
        thread.start()
        thread.join()
        return [time.monotonic(), time.time(), datetime.now(UTC).timestamp(), now, clock()]

    target, started = subject_for(clocks).start(), time.monotonic()
    first, second = history(target, []), history(target, [], now=NOW + 4000)
    assert first[1:] == pytest.approx([NOW] * 4, abs=10)
    assert [b - a for a, b in zip(first, second, strict=True)] == pytest.approx([4000] * 5, abs=10)
    assert max(*ours, time.monotonic()) - started < 100
    assert abs(time.time() - NOW) > 10_000


def exclaiming():
    return subject_for(lambda messages: [text + "!" for text in messages], keep_output=True).start()


def test_kept_output_follows_retries_forks_and_edits_and_outlasts_a_new_key():
    target = exclaiming()
    assert history(target, ["a"]) == ["a!"]
    assert history(target, ["a", "b"]) == history(target, ["a", "b"]) == ["a!!", "b!"]
    assert history(target, ["a", "fork"]) == ["a!!", "fork!"]
    assert history(target, ["a", "b", "c"]) == ["a!!!", "b!!", "c!"]
    assert history(target, ["edited", "b"]) == ["edited!", "b!"]
    assert history(target, ["a", "b"], key="another") == ["a!!", "b!"]


def test_kept_output_carries_the_clients_current_markers_through_respelling():
    def shorten(messages):
        for message in messages:
            for block in message["content"] if isinstance(message["content"], list) else []:
                block["text"] = block["text"].replace("long", "short")
        return [message for message in messages if "drop" not in json.dumps(message)]

    def block(text, **extra):
        return {"role": "user", "content": [{"type": "text", "text": text, **extra}]}

    plain = {"content": "long", "role": "user", "index": 1}
    target = subject_for(shorten, keep_output=True).start()
    assert history(target, [block("drop"), block("long", **MARK)]) == [block("short", **MARK)]
    assert history(target, [block("drop"), plain, block("x", **MARK)]) == [block("short"), block("x", **MARK)]
    retreated = [block("drop"), block("long", **MARK), block("x"), block("y")]
    assert history(target, retreated) == [block("short", **MARK), block("x"), block("y")]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("users_state.py").write_text("calls = []\n")
    Path("users_code.py").write_text("""
from time import monotonic
from users_state import calls
def count(messages):
    calls.append(monotonic())
    return [len(calls), round(calls[-1] - calls[0], -2)]
class Counter:
    def __init__(self):
        self.n = 0
    def compress(self, messages):
        self.n += 1
        return [self.n, 400 * (self.n - 1)]
""")
    Path("users_broken.py").write_text("import sys; sys.exit(0)")
    yield
    for name in ("users_state", "users_code"):
        sys.modules.pop(name, None)


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("spec", ["users_code:count", "./users_code.py:count", "users_code:Counter.compress"])
def test_a_users_state_is_renewed_even_at_module_level(spec):
    with open_subjects(TargetOptions(target=spec)) as (subject,):
        target, other = subject.start(), subject.start()
        assert [history(target, []), history(target, [], now=NOW + 400)] == [[1, 0], [2, 400]]
        target.restart()
        assert history(target, []) == history(other, []) == [1, 0]
        assert subject.renewable


@pytest.mark.usefixtures("project")
def test_how_long_an_import_takes_does_not_decide_what_is_checked(monkeypatch):
    monkeypatch.setattr(time, "process_time", iter(range(0, 10_000, 10)).__next__)
    with open_subjects(TargetOptions(target="users_code:count")) as (subject,):
        assert subject.renewable


@pytest.mark.usefixtures("project")
def test_an_installed_function_is_not_claimed_to_be_renewable():
    with open_subjects(TargetOptions(target="copy:copy", takes="request")) as (subject,):
        assert not subject.renewable


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("users_code", "must be named as module:name"),
        ("users_code:missing", "has no 'missing'"),
        ("users_code:calls", "of type list"),
        ("users_code:Counter", r"module:Class\.method"),
        ("absent:f", "cannot import absent: ModuleNotFoundError"),
        ("absent.py:f", "no such file"),
        ("users_broken:f", "called sys.exit"),
    ],
)
def test_a_target_that_cannot_be_loaded_says_why(spec, message):
    with pytest.raises(TargetError, match=message), open_subjects(TargetOptions(target=spec)):
        pass
