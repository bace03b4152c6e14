"""The proxy's peak memory, with full caches and the largest requests that providers take."""

import json
import re
import sys
from pathlib import Path

import httpx2
import pytest

from distil.wire.http import json_response
from tests.server.rig import KEY, SCHEMA, started

WORDS = "some words here "


def body(pairs):
    messages = [{"role": "user", "content": "Go"}]
    for n, (argument, result) in enumerate(pairs):
        call = {"type": "tool_use", "id": f"t{n}", "name": "Write", "input": {"content": argument}}
        answer = {"type": "tool_result", "tool_use_id": f"t{n}", "content": result}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]
    answer["cache_control"] = {"type": "ephemeral"}
    tools = [{"name": "Write", "input_schema": SCHEMA}]
    return json.dumps({"model": "claude-sonnet-4-6", "tools": tools, "messages": messages}).encode()


def bodies():
    for n in range(14):
        yield body([(f"{n} {WORDS * 250_000}", "ok")])
    # One such character makes Python hold the whole text at four bytes for each.
    yield body([("", f"{n} 😀 {WORDS * 6_250}") for n in range(300)])
    source = {"type": "base64", "media_type": "application/pdf", "data": "QUJD" * 7_500_000}
    yield body([("", [{"type": "document", "source": source}])])


def with_an_emoji():
    text = f"😀 {WORDS * 1_875_000}"
    return body([("", text)]), body([(text, "ok")])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("requests", [bodies, with_an_emoji], ids=["on full caches", "in one text"])
def test_thirty_megabytes(provider, tmp_path, requests):
    provider.handler = lambda request: json_response({"content": []})
    with started(tmp_path, "proxy", "--upstream", provider.url) as proxy:
        for sent in requests():
            url, headers = f"{proxy.url}/v1/messages", {"x-api-key": KEY}
            response = httpx2.post(url, content=sent, headers=headers, trust_env=False, timeout=60)
            assert (response.status_code, response.headers.get("x-distil-failed-open")) == (200, None)
            assert json.loads(provider.seen.pop().body)["messages"] == json.loads(sent)["messages"]
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{proxy.pid}/status").read_text())
    assert int(peak[1]) * 1024 < 300e6
