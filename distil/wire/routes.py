"""Routes: the ways in which a dialect travels over HTTP.

A route says where a request is posted, where the model's name and the key go, how a stream is framed and
what an error looks like. A vendor's own route for its dialect is called direct, and the others belong to
platforms such as Bedrock. Every route is recognised under any prefix.
"""

import re
from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from distil.wire import envelopes, eventstream
from distil.wire.api import Api
from distil.wire.http import Request, Response

SSE = "text/event-stream"

_VERSION = r"(?:/v1(?:alpha|beta)?\d?){0,2}"
_VERTEX = rf"{_VERSION}(?P<place>/projects/[^/]+/locations/[^/]+)?/publishers"
_VERTEX_PATH = "/v1/projects/example/locations/global/publishers"
_GENERATE = r"/[^/]*:(?:generate|streamGenerate)Content"
# Each maker has a body of its own for InvokeModel. An ARN or an alias may stand for Claude.
_CLAUDE_ON_BEDROCK = r"/model/(?:.{0,2048}claude[^/]*|[^.]{1,2048})"
_MODEL_AS_SEGMENT = re.compile(r"/model/(.{1,2048})/[^/]+$")
_MODEL_BEFORE_METHOD = re.compile(r"/([^/]*):[^/:]*$")
_AZURE_DEPLOYMENT = re.compile(r"/openai/deployments/([^/?]+)/")


class Platform(StrEnum):
    """Who serves a route. The values are stored in users' files."""

    DIRECT = "direct"
    BEDROCK = "bedrock"
    MANTLE = "mantle"
    VERTEX = "vertex"
    AZURE = "azure"
    OPENROUTER = "openrouter"


class Route(Struct, frozen=True, eq=False):
    api: Api
    path: str
    """Where a client posts. It may hold `{model}`."""
    ending: str
    """A pattern for all of a path but its prefix. Its group `place` is a part that names a deployment."""
    envelope: envelopes.Envelope
    body_limit: int
    """In bytes."""
    too_large_status: int = 413
    platform: Platform = Platform.DIRECT
    key_header: str = "authorization"
    model_pattern: re.Pattern[str] | None = None
    """Finds the model's name in a path, on a route whose bodies do not hold it."""
    stream_path: str = ""
    """Where a streamed request is posted, if not to `path`."""
    has_stream_field: bool = True
    """The body's `stream` asks for a stream. Otherwise the path does."""
    stream_type: str = SSE
    sse_query: str = ""
    """What the query must hold for a stream to be server-sent events, and not one JSON array."""
    body_version: str = ""
    """The usual `anthropic_version`, on a route that needs one in the body."""

    @property
    def names_model_in_path(self) -> bool:
        return self.model_pattern is not None

    def model_in(self, path: str) -> str:
        """Empty where the body names the model."""
        found = self.model_pattern and self.model_pattern.search(path.partition("?")[0])
        return unquote(found[1]) if found else ""

    def is_streamed(self, path: str, fields: Mapping[str, Any]) -> bool:
        if self.has_stream_field:
            return fields.get("stream") is True
        return self.stream_path.rpartition("{model}")[2] in path

    def path_for(self, model: str, streamed: bool = False) -> str:
        if "{model}" not in self.path:
            return self.path
        # Google's names are paths themselves, and keep their slashes.
        name = quote(model, safe="/@" if "{model}:" in self.path else "", errors="replace")
        if streamed and self.stream_path:
            return f"{self.stream_path.format(model=name)}?{self.sse_query}".removesuffix("?")
        return self.path.format(model=name)

    def key_headers(self, key: str) -> dict[str, str]:
        return {self.key_header: f"Bearer {key}" if self.key_header == "authorization" else key}

    def error(self, status: int, message: str, param: str = "", code: str = "") -> Response:
        return self.envelope(status, message, param, code)


class Destination(NamedTuple):
    """Where a gateway sends a client's requests."""

    route: Route
    model: str


ANTHROPIC = Route(
    Api.ANTHROPIC,
    "/v1/messages",
    f"{_VERSION}/messages",
    envelopes.anthropic,
    32 << 20,
    key_header="x-api-key",
)
OPENAI_CHAT = Route(
    Api.CHAT, "/v1/chat/completions", f"{_VERSION}/chat/completions", envelopes.openai, 512 << 20
)
OPENAI_RESPONSES = replace(
    OPENAI_CHAT, api=Api.RESPONSES, path="/v1/responses", ending=f"{_VERSION}/responses"
)
GEMINI = Route(
    Api.GEMINI,
    "/v1beta/models/{model}:generateContent",
    f"{_VERSION}(?:/models)?{_GENERATE}",
    envelopes.google,
    100 << 20,  # From ai.google.dev/gemini-api/docs/file-input-methods. Older errors name 20 MB.
    too_large_status=400,
    key_header="x-goog-api-key",
    model_pattern=_MODEL_BEFORE_METHOD,
    stream_path="/v1beta/models/{model}:streamGenerateContent",
    has_stream_field=False,
    sse_query="alt=sse",
)
CONVERSE = Route(
    Api.CONVERSE,
    "/model/{model}/converse",
    r"/model/.{1,2048}/converse(?:-stream)?",
    envelopes.bedrock,
    25_000_000,  # From botocore's service model. Anthropic's pages say 20 MB.
    too_large_status=400,
    platform=Platform.BEDROCK,
    model_pattern=_MODEL_AS_SEGMENT,
    stream_path="/model/{model}/converse-stream",
    has_stream_field=False,
    stream_type=eventstream.CONTENT_TYPE,
)
BEDROCK_INVOKE = replace(
    CONVERSE,
    api=Api.ANTHROPIC,
    path="/model/{model}/invoke",
    ending=f"{_CLAUDE_ON_BEDROCK}/invoke(?:-with-response-stream)?",
    stream_path="/model/{model}/invoke-with-response-stream",
    body_version="bedrock-2023-05-31",
)
MANTLE = replace(
    ANTHROPIC,
    platform=Platform.MANTLE,
    path="/anthropic/v1/messages",
    ending="(?P<place>/anthropic)/v1/messages",
)
VERTEX_CLAUDE = Route(
    Api.ANTHROPIC,
    f"{_VERTEX_PATH}/anthropic/models/{{model}}:rawPredict",
    f"{_VERTEX}/anthropic/models/(?!count-tokens:)[^/]+:(?:raw|streamRaw)Predict",
    envelopes.claude_on_vertex,
    30 << 20,
    platform=Platform.VERTEX,
    model_pattern=_MODEL_BEFORE_METHOD,
    stream_path=f"{_VERTEX_PATH}/anthropic/models/{{model}}:streamRawPredict",
    body_version="vertex-2023-10-16",
)
VERTEX_GEMINI = replace(
    GEMINI,
    platform=Platform.VERTEX,
    path=f"{_VERTEX_PATH}/google/models/{{model}}:generateContent",
    ending=f"{_VERTEX}/google/models{_GENERATE}",
    key_header="authorization",
    stream_path=f"{_VERTEX_PATH}/google/models/{{model}}:streamGenerateContent",
)
AZURE_CHAT = replace(
    OPENAI_CHAT,
    platform=Platform.AZURE,
    path="/openai/deployments/{model}/chat/completions?api-version=2024-10-21",
    ending="(?P<place>/openai/deployments/[^/]+)/chat/completions",
    key_header="api-key",
)
AZURE_RESPONSES = replace(
    OPENAI_RESPONSES,
    platform=Platform.AZURE,
    path="/openai/v1/responses",
    ending="(?P<place>/openai)(?:/v1)?/responses",
    key_header="api-key",
)
OPENROUTER = replace(
    OPENAI_CHAT,
    platform=Platform.OPENROUTER,
    path="/api/v1/chat/completions",
    ending="(?P<place>/api)/v1/chat/completions",
    envelope=envelopes.openrouter,
)
# The first that matches wins, and the platforms' paths end as the direct ones do.
ROUTES = (
    *(BEDROCK_INVOKE, MANTLE, VERTEX_CLAUDE, VERTEX_GEMINI, AZURE_CHAT, AZURE_RESPONSES, OPENROUTER),
    *(ANTHROPIC, OPENAI_CHAT, OPENAI_RESPONSES, GEMINI, CONVERSE),
)


class SideRoute(StrEnum):
    """How the paths end that take a prompt and generate no reply."""

    COUNT_ANTHROPIC = "/messages/count_tokens"
    COUNT_RESPONSES = "/responses/input_tokens"
    COUNT_GEMINI = ":countTokens"
    COUNT_BEDROCK = "/count-tokens"
    COUNT_VERTEX = "/count-tokens:rawPredict"
    BATCHES = "/messages/batches"
    BATCH_GEMINI = ":batchGenerateContent"
    COMPACT = "/responses/compact"
    CACHES = "/cachedContents"


@lru_cache(maxsize=256)
def _recognised(bare: str) -> tuple[Route | None, str]:
    """The route of a path that has no query, and the part of that path which names a deployment."""
    for route in ROUTES:
        if route.model_pattern and not route.model_pattern.search(bare):
            continue  # Which spares compiling its ending.
        if found := re.search(rf"{route.ending}\Z", bare):
            return route, bare[: found.start()] + (found.groupdict().get("place") or "")
    return None, ""


def route_of(path: str) -> Route | None:
    """The route that generates a reply at `path`, under any prefix. None for token counts and the like."""
    return _recognised(path.partition("?")[0])[0]


def route_on(platform: Platform, api: Api) -> Route | None:
    return next((route for route in ROUTES if route.platform is platform and route.api is api), None)


def api_of(path: str) -> Api | None:
    route = route_of(path)
    return route.api if route else None


def model_in(path: str) -> str:
    """The model that a path names. Empty where the body names it, or the path generates no reply."""
    route = route_of(path)
    return route.model_in(path) if route else ""


def azure_deployment_in(path: str) -> str:
    """The name that a customer gave to a model, which stands for it where the body names none."""
    found = _AZURE_DEPLOYMENT.search(path)
    return unquote(found[1]) if found else ""


def deployment_of(request: Request) -> str:
    """The name of the cache that serves a request, such as `/` or `/east`.

    It is the path's prefix, with the project, region or workspace where the request names one. A version such
    as `/v1` belongs to the route. The key plays no part, since no provider scopes its cache by key.
    """
    name = _recognised(request.path.partition("?")[0])[1].rstrip("/") or "/"
    workspace = request.headers.get("anthropic-workspace-id")
    return f"{name} in workspace {workspace}" if workspace else name


def unknown_path(request: Request) -> str:
    """The path of a POST that is on no route of ours, or nothing. A query may hold a key, and is cut."""
    bare = request.path.partition("?")[0]
    return "" if request.method != "POST" or route_of(bare) or bare.endswith(tuple(SideRoute)) else bare


def likely_route(request: Request) -> Route:
    """The route whose errors the sender of a request expects, whatever its path."""
    path, headers = request.path, request.headers
    if route := route_of(path):
        return route
    if "/model/" in path:
        return CONVERSE
    if "/publishers/anthropic/" in path:
        return VERTEX_CLAUDE
    is_googles = "/v1beta" in path or SideRoute.CACHES in path or ":" in path.partition("?")[0]
    if is_googles or GEMINI.key_header in headers:
        return GEMINI
    if "/messages" in path or "anthropic-version" in headers or ANTHROPIC.key_header in headers:
        return ANTHROPIC
    return OPENAI_RESPONSES


def counted_api(path: str) -> Api | None:
    """The dialect of the request whose tokens this path counts."""
    counts = {
        SideRoute.COUNT_ANTHROPIC: Api.ANTHROPIC,
        SideRoute.COUNT_RESPONSES: Api.RESPONSES,
        SideRoute.COUNT_GEMINI: Api.GEMINI,
    }
    return next((api for ending, api in counts.items() if path.partition("?")[0].endswith(ending)), None)


def batched_api(path: str) -> Api | None:
    """The dialect of the requests that this path takes many of, each under `params`."""
    return Api.ANTHROPIC if path.partition("?")[0].endswith(SideRoute.BATCHES) else None
