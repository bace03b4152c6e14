"""Serve a mutant or a healthy proxy on loopback, as a black box for `distil validate --cmd`."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
import httpx2

from distil.contract.mutants import HEALTHY, MUTANTS, TRANSLATORS
from distil.contract.mutants.kit.proxy import Proxy
from distil.contract.targets.connection import header_map
from distil.contract.targets.loopback import HOST, error_response, serve
from distil.support.errors import CannotJudge
from distil.support.files import write_whole
from distil.wire.http import Request, Response
from distil.wire.jsonspans import dumps

_STARTS = {**HEALTHY, **TRANSLATORS, **{name: mutant.start for name, mutant in MUTANTS.items()}}
_VERSION = 1


def _call(client: httpx2.Client, base: str, request: Request) -> Response:
    headers = {name: value for name, value in request.headers.items() if name != "host"}
    outgoing = httpx2.Request(request.method, base + request.path, headers=headers, content=request.body)
    try:
        reply = client.send(outgoing, stream=True)
    except httpx2.TransportError as error:
        return error_response(502, f"cannot reach the upstream: {error}")

    def chunks() -> Iterator[bytes]:
        try:
            yield from reply.iter_bytes()
        finally:
            reply.close()

    kept = [(name, value) for name, value in reply.headers.multi_items() if name != "content-encoding"]
    return Response(reply.status_code, header_map(kept), chunks())


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(_STARTS)), metavar="NAME")
@click.option("--port", type=int, required=True)
@click.option("--upstream", required=True, metavar="URL")
def main(name: str, port: int, upstream: str) -> None:
    proxy = _STARTS[name]()
    assert isinstance(proxy, Proxy)
    store_file, saving = Path.home() / ".distil-mutants" / f"{name}.json", threading.Lock()
    if store_file.exists():
        proxy.store.update(json.loads(store_file.read_bytes())["store"])
    client = httpx2.Client(trust_env=False, timeout=None)

    def handle(request: Request) -> Response:
        response = proxy.handle(request, partial(_call, client, upstream.rstrip("/")), time.time)
        if proxy.store:
            with saving, suppress(OSError):  # A full disk is not the fault that it is to show.
                store_file.parent.mkdir(mode=0o700, exist_ok=True)
                write_whole(store_file, dumps({"version": _VERSION, "store": dict(proxy.store)}))
        return response

    try:
        with client, suppress(KeyboardInterrupt), serve(handle, port) as bound:
            click.echo(f"{name} is listening on http://{HOST}:{bound}")
            threading.Event().wait()
    except CannotJudge as error:
        raise click.UsageError(str(error)) from None


if __name__ == "__main__":
    main()
