"""What may be a secret, and so must reach no log or report."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from distil.wire.exchange import ORIGIN
from distil.wire.http import Request
from distil.wire.jsonspans import dumps, loads

_SECRET_NAME = re.compile(
    r"auth|secret|cookie|pwd|credential|signature|jwt|bearer|assertion|(?:^|[-_])pat$"
    r"|(?<!cache-)(?<!prompt_cache_)key|(?<!by)pass(?!through|-)"
    r"|-token|token(?!s|izer|_cache)"  # MAX_TOKENS and TIKTOKEN_CACHE_DIR are settings.
)
_SECRET_VALUE = re.compile(
    r"(?i:\b(?:bearer|basic) |(?:key|token|secret|password)[=.\"])|://[^/]*@"
    r"|\b(?:sk-|AIza|eyJ|gh[pousr]_|github_pat_)"
)
# Keys go by too many names in a query, so the harmless parameters are listed instead.
_HARMLESS_PARAMETERS = {"beta", "alt", "$alt", "api-version", "model", "stream", "limit", "order", "after"}
_BODY_CREDENTIAL = re.compile(rb'(uthorization(?:_token)?"\s*:\s*")((?:[^"\\]|\\.)*+)')
_KEY_HOLDERS = re.compile(
    r"(?:(?:exa|parallel)(?:AiSearch|_ai_search)|apiKeyConfig|api_key_config|authConfig|auth_config)"
)
"""The parts of Gemini's tools that hold the key of another service."""
_KEY_FIELDS = (
    "authorization",
    "authorization_token",
    "value",
    "apiKey",
    "api_key",
    "apiKeyString",
    "api_key_string",
)
_NAMES_A_SERVER = re.compile(
    rb'"type"\s*:\s*"mcp"|"mcp(?:_s|S)ervers"\s*:\s*\[|"domain_secrets"\s*:\s*\[|"%b"\s*:\s*\{'
    % _KEY_HOLDERS.pattern.encode()
)
_IN_URL = re.compile(r"(?<=://)[^/@]+(?=@)|(?<==)[^&#]+|(?<=/)(?=[^/?]*\d)[\w~=+-]{20,}(?=[/?]|$)")
_SHORTEST_TOKEN = 6
_KEY_LIKE = re.compile(r"[\w.~+/-]{16,}", re.ASCII)


@lru_cache(maxsize=256)  # A client sends the same headers again and again.
def is_secret(name: str, value: str) -> bool:
    """Whether this header, query parameter or environment variable may hold a secret."""
    return bool(_SECRET_NAME.search(name.lower()) or _SECRET_VALUE.search(value))


def split_credentials(request: Request) -> tuple[Request, list[str]]:
    """The request without the headers and query parameters that may hold a credential, and their values."""
    headers, secrets = {}, []
    for name, value in request.headers.items():
        if is_secret(name, value):
            secrets.append(value)
        else:
            headers[name] = value
    route, _, query = request.path.partition("?")
    kept = []
    for pair in query.split("&") if query else ():
        name, _, value = map(unquote, pair.partition("="))
        if name in _HARMLESS_PARAMETERS and not _SECRET_VALUE.search(value):
            kept.append(pair)
        elif is_secret(name, value):
            secrets.append(value)
    route = ORIGIN.sub("", route, count=1) if ORIGIN.match(route) else route
    path = f"{route}?{'&'.join(kept)}" if kept else route
    return Request(request.method, path, headers, request.body), secrets


def gives_tool_credentials(raw: bytes) -> bool:
    """Whether this JSON sets up an MCP server, a sandbox or a search, whose tokens travel in the body."""
    may = any(map(raw.__contains__, (b'"mcp', b'"domain_secrets"', b'"api')))
    return may and _NAMES_A_SERVER.search(raw) is not None


def tool_credentials(body: bytes) -> list[str]:
    """The tokens in a request's tools: in their own fields, in headers for the server, and in its URL."""
    try:
        waiting = [(loads(body), False)] if gives_tool_credentials(body) else []
    except ValueError:
        return []
    found: list[object] = []
    while waiting:
        value, in_server = waiting.pop()
        if isinstance(value, list):
            waiting += [(each, in_server) for each in value]
        elif isinstance(value, dict):
            in_server |= value.get("type") == "mcp"
            for name, inner in value.items():
                opens = name in ("mcp_servers", "mcpServers", "domain_secrets") or _KEY_HOLDERS.fullmatch(
                    name
                )
                waiting.append((inner, in_server or bool(opens)))
                if in_server and name == "headers" and isinstance(inner, dict):
                    found += inner.values()
                elif in_server and name.endswith("url") and isinstance(inner, str):
                    found += _IN_URL.findall(inner)
                elif in_server and name in _KEY_FIELDS:
                    found.append(inner)
    return [each for each in found if isinstance(each, str) and len(each) >= _SHORTEST_TOKEN]


def masked(body: bytes, secrets: Iterable[str], tokens: Iterable[str] = ()) -> bytes:
    """Errors and tool results can echo the request's key, and replies repeat its tools' `tokens`."""
    for token in sorted(tokens, key=len, reverse=True):
        # A token such as `default` must not be masked inside other words, or where it is a field's name.
        spelled = re.escape(dumps(token)[1:-1]).replace(b"/", rb"\\?/")
        found = rb'(?<![\w\\])%b(?!\w|"\s*:)' % spelled
        body = re.sub(found, lambda match: b"*" * len(match[0]), body)
    for secret in secrets:
        for key in _KEY_LIKE.findall(secret):
            body = body.replace(key.encode(), b"*" * len(key))
    return _BODY_CREDENTIAL.sub(lambda match: match[1] + b"*" * len(match[2]), body)
