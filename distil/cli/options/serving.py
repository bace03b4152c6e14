"""What the commands that serve have in common: their options, and running until a signal."""

import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from distil.cli.options import store_option, together
from distil.cli.signals import catching
from distil.compressor.aged import Rewriter
from distil.compressor.compaction import Compaction
from distil.compressor.pipeline import Pipeline
from distil.compressor.settings import Settings
from distil.compressor.store import default_location, reopening
from distil.compressor.transforms import DEFAULT, digest_output, reread_delta
from distil.ledger.files import Writer, default_folder
from distil.server.access import Local
from distil.server.compressing import Compressing
from distil.server.limits import Limits
from distil.server.listen import LOOPBACK, address_of
from distil.server.relay import Authenticate, Relay, Service
from distil.server.rewriting import endpoint
from distil.server.run import serving, share_one_heap
from distil.server.stores import open_reserve, open_store
from distil.server.upstream import Routes
from distil.support.addresses import is_loopback

Options = Mapping[str, Any]
_OBJECTS_BETWEEN_SWEEPS = 10_000
"""More than one request makes, since nearly all of those are freed without a sweep."""
_SWITCH_SECONDS = 0.0002
"""While a thread compresses a large request, the relay waits this long after each of its system calls."""
_POSITIVE = click.FloatRange(0, 1e9, min_open=True)


def checked_url(_context: object, _parameter: object, url: str | None) -> str | None:
    """The message does not quote it, because it may hold a password."""
    if url is None:
        return None
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        raise click.BadParameter("it must be a URL such as https://api.anthropic.com") from None
    if parts.username or parts.password or parts.query or parts.fragment:
        raise click.BadParameter("it must hold no user, password or query; clients send their own keys")
    return url


def _number(name: str, default: float, unit: str, meaning: str) -> Callable[[Any], Any]:
    return click.option(name, type=_POSITIVE, default=default, metavar=unit, help=f"{meaning} [{default:g}]")


def _count(name: str, unit: str, meaning: str) -> Callable[[Any], Any]:
    return click.option(name, type=click.IntRange(1), metavar=unit, help=meaning)


address_options = together(
    click.option("--port", type=click.IntRange(0, 65535), default=8788, help="0 picks a free one. [8788]"),
    click.option("--host", default=LOOPBACK, help=f"The address to listen on. [{LOOPBACK}]"),
)
allow_option = click.option(
    "--allow", multiple=True, metavar="ORIGIN|NAME", help="Accept this web origin or Host name too."
)
relay_options = together(
    click.option(
        "--upstream", metavar="URL", callback=checked_url, help="Where requests go. [each API's own provider]"
    ),
    _number("--max-body", Limits.body >> 20, "MIB", "Refuse a larger request."),
    _number(
        "--max-in-flight",
        Limits.in_flight >> 20,
        "MIB",
        "Past this much in large requests being served, other large ones wait.",
    ),
    _number("--timeout", Limits.silence, "SECONDS", "Give up on an upstream that is silent for this long."),
)
compressor_options = together(
    store_option,
    _number("--store-size", 1024, "MIB", "The most that the store holds."),
    click.option(
        "--ledger",
        type=click.Path(path_type=Path, file_okay=False),
        help="The ledger's folder. [$DISTIL_LEDGER, or ~/.local/state/distil/ledger]",
    ),
    click.option("--no-ledger", is_flag=True, help="Keep no ledger."),
    click.option(
        "--lossy/--lossless",
        default=None,
        help="Also drop text, and add a tool that gets it back. [lossless, unless another option drops text]",
    ),
    click.option(
        "--no-prefix-replay", is_flag=True, help="Forward respelled items as the client spells them."
    ),
    click.option(
        "--no-cold-point", is_flag=True, help="With --lossy, keep old results after the cache has expired."
    ),
    click.option("--no-digests", is_flag=True, help="Do not shorten tool output."),
    click.option("--no-reread", is_flag=True, help="Send a file that is read again in full."),
    click.option(
        "--breakpoints", is_flag=True, help="Add cache markers where an Anthropic client lacks them."
    ),
    _count("--compact-budget", "TOKENS", "Past this, drop turns from the middle once that pays."),
    _count("--compact-window", "TOKENS", "Past this, drop them whether it pays or not. [180000]"),
    click.option(
        "--rewriter-url",
        metavar="URL",
        callback=checked_url,
        help="Have this OpenAI-compatible endpoint shorten aged results, with $DISTIL_REWRITER_KEY.",
    ),
    click.option("--rewriter-model", metavar="NAME", help="The model that does so."),
    _count("--rewriter-age", "TURNS", "How many tool turns must follow a result. [2]"),
    _count("--rewriter-smallest", "CHARACTERS", "Shorter results are left alone. [2000]"),
)


@contextmanager
def compressing(options: Options, session: str = "") -> Iterator[Compressing]:
    if not logging.getLogger("distil").handlers:
        logging.basicConfig(format="distil: %(message)s")
    settings = _settings(options)
    ledger = None if options["no_ledger"] else Writer(options["ledger"] or default_folder(os.environ))
    location = options["store"] or default_location(os.environ)
    with (
        closing(reopening.opened(lambda: open_store(location, _bytes(options["store_size"])))) as store,
        closing(open_reserve(location, os.environ)) as reserve,
    ):
        yield Compressing(Pipeline(settings, store, reserve=reserve), ledger, session)


def _settings(options: Options) -> Settings:
    off = [digest_output] * options["no_digests"] + [reread_delta] * options["no_reread"]
    return Settings(
        prefix_replay=not options["no_prefix_replay"],
        cold_point=not options["no_cold_point"] and os.environ.get("DISTIL_COLD_POINT") != "0",
        lossless=None if options["lossy"] is None else not options["lossy"],
        transforms=tuple(transform for transform in DEFAULT if transform not in off),
        breakpoints=options["breakpoints"],
        compaction=_compaction(options),
        rewriter=_rewriter(options),
    )


def _compaction(options: Options) -> Compaction | None:
    given = _group(options, "compact", needs=["budget"])
    try:
        return Compaction(**given) if given else None
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--compact-budget") from None


def _rewriter(options: Options) -> Rewriter | None:
    given = _group(options, "rewriter", needs=["url", "model"])
    key = os.environ.get("DISTIL_REWRITER_KEY", "")
    return Rewriter(endpoint(given.pop("url"), key), **given) if given else None


def _group(options: Options, prefix: str, needs: list[str]) -> dict[str, Any]:
    """The options of one mechanism that drops content, without their prefix."""
    given = {k.removeprefix(f"{prefix}_"): v for k, v in options.items() if k.startswith(f"{prefix}_") and v}
    if given and (missing := [name for name in needs if name not in given]):
        raise click.UsageError(f"--{prefix}-{next(iter(given))} needs --{prefix}-{missing[0]}")
    if given and options["lossy"] is False:
        raise click.UsageError(f"--{prefix}-{needs[0]} drops content, so it cannot go with --lossless")
    return given


def local_gate(listener: socket.socket, options: Options) -> Authenticate:
    is_private = is_loopback(listener.getsockname()[0])
    if not is_private:
        click.echo(
            "distil: anyone who can reach this port can use it; `distil gateway` asks for keys", err=True
        )
    return Local([name.rstrip("/").lower() for name in options["allow"]], checks_host=is_private)


def relaying(
    service: Service, gate: Authenticate, listener: socket.socket, options: Options, **mounts: str
) -> AbstractContextManager[None]:
    upstream = urlsplit(options["upstream"] or "")
    if is_loopback(upstream.hostname or "") and upstream.port == listener.getsockname()[1]:
        raise click.BadParameter("it is this server's own address", param_hint="--upstream")
    share_one_heap()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_OBJECTS_BETWEEN_SWEEPS)
    gc.freeze()  # What was imported lasts as long as the process, and need not be swept, even at exit.
    limits = Limits(_bytes(options["max_body"]), _bytes(options["max_in_flight"]), options["timeout"])
    return serving(Relay(service, gate, Routes(options["upstream"], mounts), limits), listener)


def serve(service: Service, gate: Authenticate, listener: socket.socket, options: Options) -> None:
    """Until a signal. A second one does not wait for the replies that are under way."""
    logging.basicConfig(format="distil: %(message)s")
    with relaying(service, gate, listener, options), catching(signal.SIGINT, signal.SIGTERM) as next_signal:
        name = click.get_current_context().info_name
        click.echo(f"distil {name} is listening on {address_of(listener)}")
        next_signal()


def _bytes(mebibytes: float) -> int:
    return int(mebibytes * 2**20)
