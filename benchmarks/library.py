"""`python -m benchmarks.library CALL FILE` prints the time that a call takes over a file's requests."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import distil
from benchmarks.inputs import exchanges_in
from distil.compressor.functions import expand_tool
from distil.compressor.settings import Settings
from distil.wire.api import Api
from distil.wire.http import Request
from distil.wire.jsonspans import dumps, loads
from distil.wire.routes import api_of, model_in

FUNCTIONS = {
    Api.ANTHROPIC: "compress_messages",
    Api.CHAT: "compress_chat_completions",
    Api.RESPONSES: "compress_responses_input",
    Api.GEMINI: "compress_generate_request",
}
Prepared = Callable[[], object]


def _prepare_for(call: str) -> Callable[[Request], Prepared]:
    """What a caller would already hold, such as a parsed request, is made outside the timed call."""
    if call in ("sdk", "wrap"):
        return _through_sdk(wrapped=call == "wrap")
    functions = {api: getattr(distil, name) for api, name in FUNCTIONS.items()}
    settings = Settings(lossless=call != "lossy")

    def prepare(request: Request) -> Prepared:
        function = functions[api_of(request.path) or Api.ANTHROPIC]
        body = loads(request.body) if call == "dict" else request.body
        if call == "lossy":  # Digests are made only for a request that offers the tool.
            whole = loads(body)
            body = dumps(whole | {"tools": [*whole["tools"], expand_tool(Api.ANTHROPIC)]})
        return lambda: function(body, model=model_in(request.path), settings=settings)

    return prepare


def _through_sdk(*, wrapped: bool) -> Callable[[Request], Prepared]:
    import anthropic
    import httpx2

    from distil.contract.targets.mock import harmless_answer

    answer = b"".join(harmless_answer(Request("POST", "/v1/messages", {}, b"{}")).chunks)
    headers = {"content-type": "application/json"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, content=answer, headers=headers))
    client = anthropic.Anthropic(
        api_key="dummy", base_url="http://127.0.0.1", http_client=httpx2.Client(transport=transport)
    )
    client = distil.wrap(client) if wrapped else client

    def prepare(request: Request) -> Prepared:
        body = loads(request.body)
        return lambda: client.post(request.path, body=body, cast_to=anthropic.types.Message)

    return prepare


def main(call: str, file: str) -> None:
    prepare, seconds, cpu_seconds = _prepare_for(call), 0.0, 0.0
    for exchange in exchanges_in(Path(file)):
        if api_of(exchange.request.path):
            prepared = prepare(exchange.request)
            began, cpu_began = time.perf_counter(), time.process_time()
            prepared()
            seconds += time.perf_counter() - began
            cpu_seconds += time.process_time() - cpu_began
    print(seconds, cpu_seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
