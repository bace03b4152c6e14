"""How a client and the model play a script's extras. `shapes/apis/extras/` says what an extra is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256
from string import Template
from typing import Any, NamedTuple

import msgspec

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import Extra, extras_of
from distil.shapes.apis.pieces import Json, Mint
from distil.shapes.client import prose
from distil.shapes.client.agent import Agent
from distil.shapes.models import MODELS
from distil.shapes.moves import DUMMY_KEY
from distil.shapes.payload import Payload
from distil.shapes.reply import Reply
from distil.shapes.script import Profile, Script, ThinkingMode
from distil.wire.api import Api
from distil.wire.routes import Platform

_OUTPUT_SIZE = 3_000
_WEBP = "UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA"
"""One pixel."""
_LARGE_SIDE = 900
"""In base64, a picture with this side is just past 1 MiB."""


class Round(NamedTuple):
    """One reply that extras prescribe, and what the client then adds."""

    says: Sequence[Json]
    ends: Json
    answers: Sequence[Json] | None


def suits(script: Script) -> bool:
    """Whether the provider accepts each of the script's extras under its settings."""
    known = extras_of(script.api)
    return all(name in known and _suits(known[name], script) for name in script.extras)


def taken_by(model: str, script: Script) -> tuple[str, ...]:
    """The script's extras that are still accepted when a target asks `model` in place of the script's."""
    known = extras_of(script.api)
    suited = (name for name in script.extras if _suits(known[name], script))
    return tuple(name for name in suited if model in (known[name].models or (model,)))


def _suits(extra: Extra, script: Script) -> bool:
    return (
        script.profile is Profile.SDK
        and not (script.short_head or script.server_history)
        and MODELS[script.model].family.platform is Platform.DIRECT
        and script.model in (extra.models or (script.model,))
        and extra.thinking in (None, script.thinking is not ThinkingMode.OFF)
        and extra.streamed in (None, script.streamed)
    )


def filled(script: Script, agent: Agent, model: str) -> list[Extra]:
    """The script's extras, with this conversation's values in their placeholders."""
    found = []
    for name in script.extras:
        extra = extras_of(script.api)[name]
        values = _Placeholders(name, agent, model)
        plain = {field: getattr(extra, field) for field in extra.__struct_fields__}
        plain["posts"] = msgspec.to_builtins(extra.posts)
        found.append(msgspec.convert(_fill(plain | {"fields": {}}, values) | {"fields": extra.fields}, Extra))
    return found


def output_of(extra: str) -> Payload:
    return Payload(size=_OUTPUT_SIZE, seed=sum(extra.encode()))


class _Placeholders(dict[str, str]):
    def __init__(self, extra: str, agent: Agent, model: str) -> None:
        self._extra, self._seed, self._agent = extra, f"{agent.stamp} {extra}", agent
        self.update(id=sha256(self._seed.encode()).hexdigest()[:22], model=model, request="$request")
        self.update(key=DUMMY_KEY, webp=_WEBP)

    def __missing__(self, name: str) -> str:
        makers: dict[str, Callable[[], str]] = {
            "seal": lambda: Mint(Reply((), self._seed)).signature(),
            "output": lambda: self._agent.render(output_of(self._extra)),
            "png": lambda: prose.picture(0),
            "large_png": lambda: prose.picture(0, _LARGE_SIDE),
            "pdf": lambda: prose.document(0),
            "wav": prose.silence,
        }
        return makers[name]()


def _fill(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _fill(each, values) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_fill(each, values) for each in value]
    return Template(value).substitute(values) if isinstance(value, str) and "$" in value else value


def with_request(value: Any, request: Json) -> Any:
    """The body of a `Post`, with `request` in its place."""
    if isinstance(value, dict):
        return {key: with_request(each, request) for key, each in value.items()}
    if isinstance(value, list):
        return [with_request(each, request) for each in value]
    return request if value == "$request" else value


def rounds(api: Api, extras: Sequence[Extra]) -> Iterator[Round]:
    """The replies that are kept: one with the provider's own work, one with calls, then those that pause."""
    shared = [extra for extra in extras if extra.says and not extra.ends]
    if told := [part for extra in shared if extra.answers is None for part in extra.says]:
        yield Round(told, {}, None)
    if calling := [extra for extra in shared if extra.answers is not None]:
        answers = [item for extra in calling for item in extra.answers or ()]
        yield Round([part for extra in calling for part in extra.says], {}, _one_message(api, answers))
    for extra in extras:
        if extra.ends and extra.answers is not None:
            yield Round(extra.says, extra.ends, extra.answers)


def _one_message(api: Api, items: Sequence[Json]) -> Sequence[Json]:
    """Where results are blocks of a user's message, those of one round share it."""
    if not all(item.get("role") == "user" for item in items):
        return items
    field = dialect_of(api).CONTENT_FIELD
    return [{"role": "user", field: [block for item in items for block in item[field]]}]


def with_headers(headers: dict[str, str], extras: Sequence[Extra]) -> dict[str, str]:
    for name, value in (pair for extra in extras for pair in extra.headers.items()):
        if isinstance(value, list):
            value = ",".join(dict.fromkeys(filter(None, [*headers.get(name, "").split(","), *value])))
        headers = headers | {name: value}
    return headers
