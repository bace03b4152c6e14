"""A target made from one function, which edits the draft of a request or answers it, and its registry."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, partial
from itertools import count
from math import isinf
from typing import Any

from distil.shapes import replies
from distil.wire.api import USUAL_APIS, Api
from distil.wire.apis import history_field
from distil.wire.http import Clock, Request, Response, Target, Upstream, json_response
from distil.wire.routes import api_of, likely_route, model_in

Json = dict[str, Any]


def spell(value: object) -> bytes:
    """One encoder for every body, so that no content changes how the rest is spelled."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def _number(text: str) -> float:
    """1e400 as a float would go out as Infinity, which is not JSON."""
    return int(Decimal(text)) if isinf(value := float(text)) else value


@dataclass
class Draft:
    """A client's request on its way upstream. `path`, `headers` and `body` are the proxy's to edit."""

    api: Api
    request: Request
    upstream: Upstream
    clock: Clock
    serial: int
    """Counts this process's requests. The only source of chance, so that runs repeat."""
    memory: dict[Any, Any]
    store: Json
    """Survives a restart, so it holds JSON alone."""
    path: str
    headers: dict[str, str]

    @cached_property
    def body(self) -> Json:
        body: Json = json.loads(self.request.body, parse_float=_number)
        return body

    @property
    def history(self) -> list[Json]:
        items = self.body.get(history_field(self.api))
        return items if isinstance(items, list) else []

    @property
    def model(self) -> str:
        return model_in(self.path) or self.body.get("model", "")

    @property
    def streamed(self) -> bool:
        return likely_route(self.request).is_streamed(self.path, self.body)

    def forward(self, body: bytes | None = None) -> Response:
        if body is None:
            body = spell(self.body) if "body" in vars(self) else self.request.body
        headers = {name: value for name, value in self.headers.items() if name != "content-length"}
        return self.upstream(Request(self.request.method, self.path, headers, body))

    def forward_to(self, path: str, body: Json) -> Response:
        """Send another request upstream with the same headers."""
        return replace(self, path=path).forward(spell(body))

    def read(self, response: Response) -> Json:
        return replies.assemble(self.api, response.headers["content-type"], b"".join(response.chunks))

    def answer(self, answer: Json) -> Response:
        """`answer` in the form that the client asked for."""
        if self.streamed and likely_route(self.request).sse_query not in self.request.path:
            return json_response([answer])
        with_usage = bool((self.body.get("stream_options") or {}).get("include_usage"))
        return replies.respond(self.api, answer, streamed=self.streamed, with_usage=with_usage)


Behaviour = Callable[[Draft], Response | None]
"""Returning None forwards the draft as it then stands."""
Route = Callable[[str], Api | None]


class Proxy:
    """Applies `behaviour` to the requests of `apis` that `route` knows, and relays the rest."""

    def __init__(self, behaviour: Behaviour, apis: Iterable[Api] = USUAL_APIS, route: Route = api_of) -> None:
        self._behaviour, self._apis, self._route = behaviour, frozenset(apis), route
        self.store: Json = {}
        self.restart()

    def handle(self, request: Request, upstream: Upstream, clock: Clock) -> Response:
        api = self._route(request.path)
        if request.method != "POST" or api is None or api not in self._apis:
            return upstream(request)
        serial, headers = next(self._serials), dict(request.headers)
        draft = Draft(api, request, upstream, clock, serial, self._memory, self.store, request.path, headers)
        try:
            return self._behaviour(draft) or draft.forward()
        except json.JSONDecodeError:
            return upstream(request)

    def restart(self) -> None:
        self._memory: dict[Any, Any] = {}
        self._serials = count(1)

    def close(self) -> None:
        self.restart()
        self.store.clear()


@dataclass(frozen=True, slots=True)
class Mutant:
    name: str
    start: Callable[[], Target]
    clause: str
    """The clause that must catch it."""
    apis: frozenset[Api]
    """Where it misbehaves. Elsewhere it is a plain relay."""
    report: str | None
    """The public report of the same fault in a real system."""

    @property
    def promises(self) -> frozenset[str]:
        """What must be promised for `clause` to bind it."""
        from distil.contract.clauses.registry import PROMISED  # A mutant is served without the judge.

        return PROMISED & {self.clause}


REGISTRY: dict[str, Mutant] = {}


def mutant(
    clause: str, *apis: Api, report: str | None = None, route: Route = api_of
) -> Callable[[Behaviour], Behaviour]:
    """Register a function under its own name. No `apis` means all; `report` is a path on GitHub."""

    def register(behaviour: Behaviour) -> Behaviour:
        name, where = behaviour.__name__.replace("_", "-"), frozenset(apis or Api)
        url = report and f"https://github.com/{report}"
        start = partial(Proxy, behaviour, where, route)
        REGISTRY[name] = Mutant(name, start, clause, where, url)
        return behaviour

    return register
