import json
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from distil.contract.targets import faketime, proxy
from distil.contract.targets.mock import BrokenReply
from distil.contract.targets.remote import command_subject
from distil.run.target_options import TargetOptions
from distil.run.targets import open_subjects
from distil.support.errors import CannotJudge, TargetError
from distil.wire.api import USUAL_APIS, Api
from distil.wire.http import Hangup, Request, Response

SCRIPT = Path(__file__).with_name("small_proxy.py")
COMMAND = f"{shlex.join([sys.executable, '-S', str(SCRIPT)])} {{port}} {{upstream}}"


def echo(request):
    return Response(200, {}, [request.body])


def post(do="", body=b"{}", **headers):
    return Request("POST", "/v1/messages", {"x-do": do, **headers}, body)


def send(target, request, upstream=echo, clock=time.time):
    response = target.handle(request, upstream, clock)
    return response.status, b"".join(response.chunks)


def report(target, clock=time.time):
    return json.loads(send(target, post("report"), clock=clock)[1])


@contextmanager
def running(mode="", **options):
    choice = TargetOptions(cmd=f"{COMMAND} {mode}", **options)
    with open_subjects(choice) as (subject,), closing(subject.start()) as target:
        yield subject, target


def ends(pid):
    for _ in range(300):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        if state.strip()[:1] in (b"", b"Z"):
            return True
        time.sleep(0.01)
    return False


@pytest.fixture(scope="module")
def relay():
    with running() as (subject, target):
        assert (subject.apis, subject.remote, subject.renewable) == (frozenset(USUAL_APIS), True, True)
        yield target


@pytest.fixture
def with_faketime():
    if not faketime.installed():
        pytest.skip("libfaketime is not installed")


def test_the_upstream_sees_the_clients_request_and_nothing_of_the_harness(relay):
    seen = []
    request = post(body=b'{"a": 1.10}', **{"anthropic-beta": "x"})
    assert send(relay, request, lambda got: seen.append(got) or echo(got)) == (200, request.body)
    assert seen == [
        Request("POST", request.path, {**request.headers, "accept-encoding": "identity"}, request.body)
    ]


def test_overlapping_requests_each_reach_their_own_upstream(relay):
    release = threading.Event()

    def held():
        yield b"first "
        assert release.wait(5)
        yield b"end"

    chunks = iter(relay.handle(post(), lambda _: Response(200, {}, held()), time.time).chunks)
    assert next(chunks) == b"first "
    assert send(relay, post(body=b"second")) == (200, b"second")
    release.set()
    assert list(chunks) == [b"end"]


def test_polls_and_late_shadow_calls_are_not_attributed(relay):
    seen = []
    for request in (post("shadow", b'{"n":1}'), post("poll", b'{"n":2}')):
        assert send(relay, request, lambda got: seen.append(got.body) or echo(got))[0] == 200
    assert seen == [b'{"n":1}', b'{"n":2}']


def test_a_dropped_connection_or_a_cut_stream_is_a_live_proxys_answer(relay):
    with pytest.raises(Hangup):
        send(relay, post("drop"))
    read = []

    def stream():
        for chunk in (b"a", b"b", b"c", b"d"):
            yield chunk
            read.append(chunk)
            time.sleep(0.03)

    response, got = relay.handle(post("cut"), lambda _: Response(200, {}, stream()), time.time), []
    with pytest.raises(Hangup):
        got.extend(response.chunks)
    assert (response.status, b"".join(got)) == (200, b"a")
    assert len(read) == 4


def test_a_compressed_reply_is_inflated(relay):
    assert send(relay, post("compress")) == (200, b"inflated")


def test_a_fault_in_the_upstream_is_raised_and_not_blamed_on_the_proxy(relay):
    with pytest.raises(ZeroDivisionError):
        send(relay, post(), lambda _: 1 / 0)


def test_the_environment_is_clean_and_relative_paths_work(monkeypatch):
    monkeypatch.chdir(SCRIPT.parent)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "real")
    monkeypatch.setenv("PRIVATE", "real")
    monkeypatch.setenv("PASSED", "on")
    command = f"INLINE=1 {shlex.quote(sys.executable)} -S ./small_proxy.py {{port}} $BASE"
    with open_subjects(TargetOptions(cmd=command, env=("BASE={upstream}", "PASSED"))) as (subject,):
        environment = report(subject.start())["env"]
    assert "real" not in environment.values()
    assert [environment[name] for name in ("ANTHROPIC_API_KEY", "INLINE", "PASSED")] == ["dummy", "1", "on"]
    assert environment["HOME"] != os.environ.get("HOME")
    assert not Path(environment["HOME"]).exists()


def test_a_restart_keeps_the_home_and_the_upstream_and_a_second_instance_has_its_own():
    with running() as (subject, target):
        send(target, post("write"))
        before = report(target)
        target.restart()
        after, other = report(target), report(subject.start())
        assert ends(before["pid"])
        assert after["upstream"] == before["upstream"] != other["upstream"]
        assert after["note_age"] is not None
        assert other["note_age"] is None
    assert ends(other["pid"])


@pytest.mark.usefixtures("with_faketime")
def test_a_gap_reaches_both_clocks_and_the_files_and_survives_a_restart():
    with running() as (subject, target):
        assert subject.sees_clock
        now = time.time() + 86400
        before = report(target, lambda: now)
        send(target, post("write"), clock=lambda: now)
        after = report(target, lambda: now + 400)
        assert after["time"] == pytest.approx(now + 400, abs=10)
        assert after["monotonic"] - before["monotonic"] == pytest.approx(400, abs=10)
        assert after["note_age"] == pytest.approx(400, abs=10)
        target.restart()
        assert report(target, lambda: now + 400)["monotonic"] > after["monotonic"]
        if shutil.which("cc"):
            assert send(target, post("wait"), clock=lambda: now + 800)[0] == 200


@pytest.mark.usefixtures("with_faketime")
def test_a_back_off_is_skipped_only_after_an_upstream_failure():
    replies = Response(200, {}, [b"{}"]), Response(429, {}, [b"{}"]), BrokenReply(200, {}, [b"{"])
    with running() as (_, target):
        leads = []
        for reply in replies:
            send(target, post("back_off"), lambda _, reply=reply: reply)
            leads.append(target._clock.now() - time.time())
    assert leads[0] < 0.5 < min(leads[1] - leads[0], leads[2] - leads[1])


@pytest.mark.usefixtures("with_faketime")
def test_a_template_that_a_restart_writes_again_is_no_file_of_the_proxys(tmp_path):
    (tmp_path / "config").write_text("{port}")
    with running(template=(tmp_path / "config",)) as (subject, target):
        report(target, lambda: time.time() + 100)
        target.restart()
        report(target, lambda: time.time() + 200)
        assert not subject.dates_files()
        send(target, post("write"), clock=lambda: time.time() + 300)
        report(target, lambda: time.time() + 400)
        assert subject.dates_files()


@pytest.mark.usefixtures("with_faketime")
def test_a_gap_in_the_middle_of_a_reply_is_left_out_for_good():
    with running() as (_, target):
        now = time.time()
        unread = target.handle(post(), echo, lambda: now)
        during = report(target, lambda: now + 4000)
        list(unread.chunks)
        assert during["time"] <= report(target, lambda: now + 4003)["time"] < now + 100


def test_a_server_that_does_not_load_libfaketime_does_not_see_the_clock():
    with open_subjects(TargetOptions(cmd=f"env -u LD_PRELOAD {COMMAND}")) as (subject,):
        assert not subject.sees_clock


def test_real_time_sleeps_through_gaps_and_not_ticks(monkeypatch):
    with running(real_time=True) as (subject, target):
        slept, now = [], time.time()
        monkeypatch.setattr(proxy.time, "sleep", lambda seconds: slept.append(round(seconds, -1)))
        for later in (10, 20, 420):
            send(target, post(), clock=lambda later=later: now + later)
        monkeypatch.undo()
        assert (subject.sees_clock, slept) == (True, [400])


def test_a_gateway_gets_its_prefix_and_key_and_the_key_goes_no_further():
    options = {"header": ("X-Api-Key: master-secret",), "path_prefix": ("gate/",), "ready": "/health"}
    with running("gateway", **options) as (subject, target):
        assert subject.apis == {Api.ANTHROPIC}
        assert "404" in subject.skipped[Api.CHAT]
        assert not subject.sees_credentials
        assert "master-secret" not in repr(subject)
        key = send(
            target,
            post(**{"x-api-key": "own"}),
            lambda got: Response(200, {}, [got.headers["x-api-key"].encode()]),
        )
        assert key == (200, b"own")
        with pytest.raises(TargetError, match=r"refused \*\*\*"):
            send(target, post("die"))


def test_an_api_that_is_translated_to_another_is_served_and_its_destination_known():
    with running("translate") as (subject, _):
        assert Api.ANTHROPIC in subject.apis
        assert subject.destinations[Api.ANTHROPIC].route.api is Api.CHAT
        assert Api.CHAT not in subject.destinations


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{COMMAND} own-answers", "may be calling a real provider"),
        (
            "echo no config {port} {upstream}; exit 4",
            r"did not start: it exited with status 4.*\n  \| no config",
        ),
        ("no-such-proxy {port} {upstream}", "status 127"),
        ("proxy --port {port}", "must hold {upstream}"),
    ],
    ids=["never-calls-the-mock", "exits", "missing", "no-placeholder"],
)
def test_a_command_that_cannot_be_judged_says_why(command, message):
    with pytest.raises(CannotJudge, match=message), open_subjects(TargetOptions(cmd=command)):
        pass


def test_a_command_that_never_listens_is_stopped():
    choice = TargetOptions(cmd="echo $$ {port} {upstream}; sleep 100", start_timeout=0.5)
    with pytest.raises(TargetError, match=r"no open port within 0\.5 s") as caught, open_subjects(choice):
        pass
    assert ends(str(caught.value).partition("| ")[2].split()[0])


@pytest.mark.parametrize(
    ("do", "message"), [("die", r"status 3.*\n  \| last \\x1b\[31mwords"), ("hang", r"hung.*\n  \| stuck")]
)
def test_a_proxy_that_dies_or_hangs_is_an_error_with_its_last_output(do, message):
    with running(timeout=0.5) as (_, target), pytest.raises(TargetError, match=message):
        send(target, post(do))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_harness(number):
    program = f"""
import signal, time
from distil.run.target_options import TargetOptions
from distil.run.targets import open_subjects
from distil.wire.http import Request
signal.signal(signal.SIGINT, signal.default_int_handler)
with open_subjects(TargetOptions(cmd={COMMAND + " stubborn"!r})) as (subject,):
    response = subject.start().handle(Request("POST", "/", {{"x-do": "report"}}, b""), None, time.time)
    print(b"".join(response.chunks).decode(), flush=True)
    time.sleep(100)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as harness:
        facts = json.loads(harness.stdout.readline())
        harness.send_signal(number)
    assert ends(facts["pid"])
    assert ends(facts["child"])


def test_a_forked_worker_runs_its_own_instance_and_leaves_its_parents_alone():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    with running() as (subject, target):

        def work():
            own = subject.start()
            results.put((report(own)["pid"], send(own, post(body=b"forked"))))
            target.close()

        worker = context.Process(target=work)
        worker.start()
        pid, answer = results.get(timeout=20)
        worker.join()
        assert answer == (200, b"forked")
        assert ends(pid)
        assert send(target, post(body=b"parent")) == (200, b"parent")


def test_a_running_proxy_is_reached_by_url():
    with socket.socket() as one, socket.socket() as two:
        one.bind(("127.0.0.1", 0))
        two.bind(("127.0.0.1", 0))
        port, upstream_port = one.getsockname()[1], two.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    with subprocess.Popen(
        [sys.executable, "-S", SCRIPT, str(port), f"http://127.0.0.1:{upstream_port}"]
    ) as server:
        try:
            with open_subjects(TargetOptions(url=url, upstream_port=upstream_port, ready="/health")) as (
                subject,
            ):
                assert (subject.renewable, subject.sees_clock) == (False, False)
                path = send(subject.start(), post(), lambda got: Response(200, {}, [got.path.encode()]))
                assert path == (200, b"/v1/messages")
                server.kill()
                server.wait()
                with pytest.raises(TargetError, match="takes no connections"):
                    send(subject.start(), post())
        finally:
            server.kill()


def test_the_placeholders_are_filled_in_headers_and_templates():
    line = f"{sys.executable} {Path(__file__).with_name('small_proxy.py')} {{port}} {{upstream}}"
    headers = {"x-upstream": "{upstream}/v1"}
    settings = proxy.ProxySettings(
        frozenset([Api.CHAT]), headers, templates={"start.sh": line}, faketime=False
    )
    with command_subject("exec sh ~/start.sh", settings) as subject:
        assert subject.apis == {Api.CHAT}
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/v1", subject.start().settings.headers["x-upstream"])
