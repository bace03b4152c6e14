"""Where a request goes, and the connections that take it there."""

import logging
import os
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2

from distil.server.messages import Refusal, header_pairs
from distil.support.addresses import is_loopback
from distil.support.errors import CannotJudge
from distil.wire.http import Request, credentials_of
from distil.wire.routes import GEMINI, api_of

ANTHROPIC = "https://api.anthropic.com"
OPENAI = "https://api.openai.com"
CHATGPT = "https://chatgpt.com/backend-api/codex"
GOOGLE = "https://generativelanguage.googleapis.com"

_KEY_FORMS = {
    ANTHROPIC: re.compile("sk-ant-"),
    # Others' keys begin with `sk-` too. OpenAI's older ones hold its name in base64.
    OPENAI: re.compile(r"sk-(?:proj|svcacct|admin|None)-|sk-[\w-]*T3BlbkFJ|ek_"),
    GOOGLE: re.compile(r"AIza|AQ\.|ya29\."),
}
_PIECE = 4 << 20
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30)
_TIMEOUTS = {"timeout": {"connect": 30}}
_log = logging.getLogger("distil")


@dataclass(frozen=True)
class Routes:
    default: str | None = None
    """Without it, each request goes to the provider that it was written for."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    """First path segments that stand for other base URLs."""

    def url_of(self, request: Request) -> str:
        _, first, *rest = request.path.split("/", 2)
        if first in self.mounts:
            return "/".join([self.mounts[first].rstrip("/"), *rest])
        base = (self.default or provider_of(request)).rstrip("/")
        # OpenAI-style base URLs are given with the version that clients also send.
        has_version = first == "v1" and base.endswith(("/v1", CHATGPT))
        return base + (request.path.removeprefix("/v1") if has_version else request.path)


def provider_of(request: Request) -> str:
    """A key goes only to the vendor that issued it, which its form must show.

    Many other vendors serve these APIs, so a path or a header says nothing of whose key comes with it.
    """
    headers, path = request.headers, request.path
    if keys := credentials_of(request):
        issuer, *others = {_issuer_of(key, headers) for key in keys}
        if issuer and not others:
            return issuer
        cause = (
            "this key is not in the form of Anthropic's, OpenAI's or Google's, so it was sent to none of them"
        )
        raise Refusal(404, f"{cause}; start distil with --upstream and its vendor's URL")
    if "anthropic-version" in headers or path.startswith(("/v1/messages", "/api/hello")):
        return ANTHROPIC
    if path.startswith(("/v1beta/", "/v1alpha/", "/upload/")) or api_of(path) is GEMINI.api:
        return GOOGLE
    raise Refusal(404, "cannot tell which provider this request is for; start distil with --upstream")


def _issuer_of(key: str, headers: Mapping[str, str]) -> str | None:
    if key.startswith("eyJ") and "chatgpt-account-id" in headers:
        return CHATGPT
    return next((vendor for vendor, form in _KEY_FORMS.items() if form.match(key)), None)


class Upstreams:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._transports: dict[tuple[str, str], httpx2.AsyncHTTPTransport] = {}

    async def send(self, request: Request) -> httpx2.Response:
        """Adds no header but the host and the length. Where no answer comes, the answer is ours."""
        try:
            return await self._send(request)
        except Refusal as refusal:
            headers = {"content-type": "application/json"}
            return httpx2.Response(refusal.status, headers=headers, content=refusal.body)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def _send(self, request: Request) -> httpx2.Response:
        try:
            url = httpx2.URL(self._routes.url_of(request))
        except httpx2.InvalidURL:
            raise Refusal(400, "the request's path is not part of a valid URL") from None
        headers = {k: v for k, v in request.headers.items() if k != "content-length"}
        content: bytes | AsyncIterator[bytes] | None = request.body or None
        if len(request.body) > _PIECE:
            headers["content-length"], content = str(len(request.body)), _pieces(request.body)
        built = httpx2.Request(
            request.method, url, headers=header_pairs(headers), content=content, extensions=_TIMEOUTS
        )
        if (origin := (url.scheme, url.host)) not in self._transports:
            self._transports[origin] = _transport_to(url)
        try:
            return await self._transports[origin].handle_async_request(built)
        except httpx2.TransportError as error:
            # Other errors' messages can quote a header.
            cause = str(error) if isinstance(error, httpx2.ConnectError) else type(error).__name__
            message = f"no answer from {url.netloc.decode()}: {cause}"
            _log.warning(message)
            raise Refusal(504 if isinstance(error, httpx2.TimeoutException) else 502, message) from None


def _transport_to(url: httpx2.URL) -> httpx2.AsyncHTTPTransport:
    try:
        return httpx2.AsyncHTTPTransport(limits=_LIMITS, **transport_options(url))
    except CannotJudge as error:
        _log.warning("%s", error)
        raise Refusal(502, str(error)) from None


async def _pieces(body: bytes) -> AsyncIterator[bytes]:
    """The layers below copy what they are given, and hold on to it after it is sent."""
    for start in range(0, len(body), _PIECE):
        yield body[start : start + _PIECE]


def transport_options(url: httpx2.URL) -> dict[str, Any]:
    """The environment's HTTP proxy, and certificates only where there is TLS: they are slow to load."""
    verify = _certificates() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return {"verify": verify, "proxy": _proxy_to(url)}


def _certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        name = "SSL_CERT_FILE" if os.environ.get("SSL_CERT_FILE") else "SSL_CERT_DIR"
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise CannotJudge(f"cannot read the certificates that {name} names: {cause}") from None


def _proxy_to(url: httpx2.URL) -> httpx2.Proxy | None:
    """The error does not quote the address, which may hold a password."""
    proxies = {} if is_loopback(url.host) or proxy_bypass(url.host) else getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if not (address := proxies.get(scheme)):
        return None
    with suppress(ValueError, httpx2.InvalidURL):
        proxy = httpx2.Proxy(address if "://" in address else f"http://{address}")  # As curl reads it.
        if proxy.url.host and (proxy.url.scheme.startswith("http") or find_spec("socksio")):
            return proxy
    wanted = "HOST:PORT or an http or https URL, or a SOCKS one with httpx2[socks] installed"
    raise CannotJudge(f"{scheme.upper()}_PROXY must be {wanted}")
