import dataclasses
import json
import shlex
import signal
import socket
import stat
import subprocess
import sys
import threading

import click
import pytest
from click.testing import CliRunner

from distil.cli import main
from distil.cli.commands.servers import proxy_command
from distil.cli.options import serving
from distil.cli.signals import catching
from distil.compressor.settings import Settings
from distil.ledger.files import Reader
from distil.server.agents import launch_of
from distil.wire.http import Response
from tests.server.rig import DISTIL, KEY, Agent, environment, files_holding, providing, relaying, started
from tests.wire.logs import read_log

PROXY = "http://127.0.0.1:5"


def service_for(*arguments):
    return serving.compressing(proxy_command.make_context("proxy", list(map(str, arguments))).params)


def test_record_relays_plainly_and_keeps_no_credential(provider, tmp_path):
    file, agent = tmp_path / "log.jsonl", Agent(provider, "record", cookie="session=cookie-secret")
    with started(tmp_path, "record", file, "--upstream", provider.url) as recorder:
        bodies, replies = zip(
            *[(agent.body(), agent.step(recorder.url).content) for _ in range(2)], strict=True
        )
        Agent.http.post(f"{recorder.url}/v1beta/models/m:generateContent?alt=sse&key=query-secret", json={})
        provider.handler = lambda _: Response(200, {}, [b"issued-secret"])
        assert Agent.http.post(f"{recorder.url}/oauth/token", content=b"sent-secret").text == "issued-secret"
    assert (recorder.returncode, "Recorded 4 exchanges" in recorder.output) == (0, True)
    exchanges = sorted(read_log(file), key=lambda exchange: exchange.t)
    assert tuple(e.request.body for e in exchanges[:2]) == bodies == tuple(r.body for r in provider.seen[:2])
    assert tuple(e.response for e in exchanges[:2]) == replies
    assert exchanges[2].request.path.endswith("generateContent?alt=sse")
    assert provider.seen[2].path.endswith("key=query-secret")
    assert files_holding(tmp_path, KEY) == files_holding(tmp_path, "-secret") == []
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


SERVER = {"type": "mcp", "server_label": "a", "authorization": "one-secret"}
SERVER |= {"headers": {"X-Key": "two-secret"}, "server_url": "https://a.test/mcp?k=three-secret"}
IN_GEMINI = {"name": "a", "streamableHttpTransport": {"url": "https://a.test", "headers": {"K": "a-secret"}}}


@pytest.mark.parametrize("command", [("proxy",), ("record", "log.jsonl")])
def test_an_mcp_servers_tokens_reach_the_provider_and_no_file(provider, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    provider.handler = lambda request: Response(200, {"content-type": "application/json"}, [request.body])
    bodies = [
        ("/v1/responses", {"input": "Hello.", "tools": [SERVER]}),
        ("/v1/responses", {"input": [{"type": "additional_tools", "tools": [SERVER]}]}),
        ("/v1/messages", {"messages": [], "mcp_servers": [{"authorization_token": "a-secret"}]}),
        ("/v1beta/models/m:generateContent", {"contents": [], "tools": [{"mcpServers": [IN_GEMINI]}]}),
        (
            "/v1beta/models/m:generateContent",
            {"contents": [], "tools": [{"exaAiSearch": {"apiKey": "b-secret"}}]},
        ),
    ]
    with started(tmp_path, *command, "--upstream", provider.url) as server:
        for path, body in bodies:
            assert Agent.http.post(server.url + path, json=body).json() == body
    assert files_holding(tmp_path, "Hello.") and not files_holding(tmp_path, "-secret")


def test_every_setting_has_an_option(tmp_path):
    flags = (
        "--no-prefix-replay --no-cold-point --no-digests --breakpoints --compact-budget 9 --compact-window 10"
    )
    rewriter = f"--rewriter-url {PROXY} --rewriter-model m --rewriter-age 3 --rewriter-smallest 4"
    common = ("--store", tmp_path / "store", "--no-ledger")
    with (
        service_for(*flags.split(), *rewriter.split(), *common) as most,
        service_for("--lossless", *common) as rest,
    ):
        chosen = most.pipeline.settings, rest.pipeline.settings
    for field in dataclasses.fields(Settings):
        assert any(getattr(settings, field.name) != field.default for settings in chosen), field.name
    assert (chosen[0].compaction.window, chosen[0].rewriter.age, chosen[0].rewriter.smallest) == (10, 3, 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--upstream localhost:1", "must be a URL"),
        ("--upstream http://me:hunter2@localhost", "no user, password"),
        ("--compact-window 5", "needs --compact-budget"),
        ("--compact-budget 5 --compact-window 4", "window"),
        ("--compact-budget 5 --lossless", "drops content"),
        ("--rewriter-model m", "needs --rewriter-url"),
    ],
)
def test_bad_options(arguments, cause):
    with pytest.raises(click.UsageError, match=cause) as refused, service_for(*arguments.split()):
        pass
    assert "hunter2" not in str(refused.value)


def test_a_signal_that_lands_on_another_thread_is_not_lost():
    def signal_itself():
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)

    with catching(signal.SIGUSR1) as next_signal:
        threading.Timer(0.05, signal_itself).start()
        assert next_signal() == signal.SIGUSR1


def test_a_port_in_use_and_an_upstream_that_is_the_server_itself(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["proxy", "--port", port])
    assert (result.exit_code, "cannot listen" in result.stderr) == (2, True)
    looped = ["record", str(tmp_path / "log"), "--port", port, "--upstream", f"http://localhost:{port}"]
    assert "own address" in CliRunner().invoke(main, looped).stderr


def test_the_rewriter_is_asked_after_the_reply_with_its_own_key(provider, tmp_path, monkeypatch, eventually):
    monkeypatch.setenv("DISTIL_REWRITER_KEY", "its-own")
    agent = Agent(provider, "rewriter")
    agent.fields["model"] = "claude-sonnet-4-6"
    with providing() as other:
        options = f"--rewriter-url {other.url}/v1 --rewriter-model small --no-digests --no-ledger".split()
        with (
            service_for(*options, "--store", tmp_path / "s") as service,
            relaying(service, provider.url) as url,
        ):
            for _ in range(3):
                agent.step(url)
            asked = eventually(lambda: other.seen)[0]
    assert (asked.path, asked.headers["authorization"]) == ("/v1/chat/completions", "Bearer its-own")
    assert json.loads(asked.body)["messages"][-1]["content"] == agent.logs[0]
    assert KEY not in repr(asked)


CHILD = """
import os, signal, sys, urllib.request
os.kill(os.getppid(), signal.SIGINT)
url, key = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {"x-api-key": "dummy"}
print(urllib.request.urlopen(urllib.request.Request(url, sys.stdin.buffer.read(), key)).headers["x-distil"])
sys.exit(3)
"""


def test_wrap_keeps_the_commands_endpoint_streams_and_exit_code_and_outlives_ctrl_c(provider, tmp_path):
    done = subprocess.run(
        [*DISTIL, "wrap", "--", sys.executable, "-c", CHILD],
        env=environment(tmp_path, ANTHROPIC_BASE_URL=f"{provider.url}/team"),
        input=Agent(provider, "wrap").body(),
        capture_output=True,
    )
    assert (done.returncode, done.stdout) == (3, b"processed\n"), done.stderr
    assert [request.path for request in provider.seen] == ["/team/v1/messages"]
    [entry] = Reader(tmp_path / ".local/state/distil/ledger")
    assert f"distil dissect {entry.session}".encode() in done.stderr


def test_each_agent_gets_the_variables_that_it_reads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text('export GOOGLE_GEMINI_BASE_URL="http://own.test/g"\r\n')

    def launch(command, **environ):
        return launch_of([command], environ, PROXY, keep=True)

    assert launch("/bin/claude").environ == {
        "ANTHROPIC_BASE_URL": PROXY,
        "ENABLE_TOOL_SEARCH": "true",
        "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1",
    }
    assert launch("claude", ENABLE_TOOL_SEARCH="false").environ["ENABLE_TOOL_SEARCH"] == "false"
    assert launch("claude", HTTP_PROXY="http://p.test", NO_PROXY="a").environ["no_proxy"] == "a,127.0.0.1"
    assert set(launch("opencode").environ.values()) == {f"{PROXY}/v1"}
    assert launch("gemini").environ == {"GOOGLE_GEMINI_BASE_URL": f"{PROXY}/_google"}
    assert launch("gemini").mounts == {"_google": "http://own.test/g"}


def test_gemini_takes_its_key_as_a_login_unless_its_user_chose_another(tmp_path):
    def login(**more):
        environ = {"GEMINI_API_KEY": "k", "GEMINI_CLI_HOME": str(tmp_path), **more}
        return launch_of(["gemini"], environ, PROXY, keep=True).environ.get("GEMINI_CLI_AUTH_OVERRIDE")

    assert (login(), login(GOOGLE_GENAI_USE_GCA="true")) == ("gemini-api-key", None)
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").write_text('{"security":{"auth":{"selectedType":"vertex-ai"}}}')
    assert login() is None


def test_wrap_passes_on_descriptors_and_nohup(tmp_path):
    script = 'kill -HUP $$ $PPID; echo alive >&7; test "$(ls /dev/fd/ | wc -l)" -le 5'
    command = shlex.join(["nohup", *DISTIL, "wrap", "--", "sh", "-c", script]) + " 7>said"
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment(tmp_path), capture_output=True)
    assert (done.returncode, (tmp_path / "said").read_text()) == (0, "alive\n"), done.stderr


def test_codex_keeps_its_provider(tmp_path):
    def launch(*arguments):
        found = launch_of(["codex", *arguments], {"CODEX_HOME": str(tmp_path)}, PROXY, keep=True)
        return found.command[1:], found.mounts

    assert launch("exec", "--", "-x") == (["exec", "-c", f'openai_base_url="{PROXY}/v1"', "--", "-x"], {})
    (tmp_path / "config.toml").write_text(
        'model_provider = "a"\nprofiles.work.model_provider = "b"\n'
        'model_providers = { a.base_url = "http://a.test/v1", b.base_url = "http://b.test/v1" }'
    )
    assert launch() == (
        ["-c", f'model_providers.a.base_url="{PROXY}/_codex"'],
        {"_codex": "http://a.test/v1"},
    )
    for arguments in ["--profile=work"], ["-c", "model_provider=b"]:
        assert launch(*arguments)[1] == {"_codex": "http://b.test/v1"}
