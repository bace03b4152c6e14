"""Extras: the tools, settings, blocks and endings that real traffic holds beyond the usual session.

An extra is a few pieces of JSON in one dialect's spelling, under a name. The YAML file beside this module
that is named after the dialect lists them, and a script names those that its session is to hold. Many can
ride in one session. Saved failures name extras, so an extra's meaning must not change once it is released.

Strings outside `fields` may hold placeholders, which the client fills in: `$id` (digits of this extra and
session), `$seal` (a signature), `$output` (a long output), `$png`, `$large_png`, `$pdf`, `$webp`, `$wav`,
`$model` and `$key`.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import msgspec
from msgspec import Struct

from distil.shapes.apis.pieces import Json
from distil.wire.api import Api


class Given(Struct, frozen=True, forbid_unknown_fields=True):
    """A response as some real provider spells it, in place of the provider model's own spelling."""

    status: int = 200
    headers: dict[str, str] = {}
    body: Any = None
    """JSON, or a string as it is. None leaves it to `events`, or else to the model."""
    events: tuple[Json | str, ...] = ()
    """A string is sent as it is, except that `...` stands for the model's own events."""
    frame: str = ""
    """How each event is written, with `%(name)s` and `%(data)s`. Empty for the dialect's usual way."""


class Post(Struct, frozen=True, forbid_unknown_fields=True):
    """A request to another endpoint, or in another form, that is sent when the session ends."""

    path: str
    body: Any = "$request"
    """`$request` stands for the body of the session's last request."""
    keeps: tuple[str, ...] = ()
    """The only fields of that body that the endpoint takes. Empty if it takes all."""
    adds: Json = {}
    """Merged into that body."""
    says: tuple[Json, ...] = ()
    ends: dict[Any, Any] = {}
    """These two give the reply, as in `Extra`. Without them the model says a few plain words."""
    gets: Given | None = None
    headers: dict[str, str | None] = {}
    """Merged into the session's."""
    optional: bool = False
    """It names a model that a gateway need not serve, so it is judged only if it is passed on as it is."""
    then: "Post | None" = None
    """The request that follows it."""

    def names_another_than(self, model: str) -> bool:
        in_the_body = isinstance(self.body, dict) and self.body.get("model", model) != model
        return in_the_body or self.optional


class Extra(Struct, frozen=True, forbid_unknown_fields=True):
    # Where the provider accepts it. Empty, or None, means anywhere.
    models: tuple[str, ...] = ()
    thinking: bool | None = None
    streamed: bool | None = None
    alone: bool = False
    """It would hide the faults that other extras show, or make them slow to send."""
    apart: tuple[str, ...] = ()
    """Two extras that share one of these words cannot be in one session.

    The word `calls` also keeps it from those in which the model calls several tools, or other ones.
    """

    # In every request.
    fields: Json = {}
    """Merged into the body, as `pieces.merged` describes."""
    headers: dict[str, str | list[str]] = {}
    """A list joins the header's other values, and a string replaces them."""
    query: str | None = None
    """In place of the path's own."""

    unmarked: bool = False
    """The client places no marker of its own, which leaves that to a target. It has to be `alone`."""

    # In the first request, and so in the history of all others.
    asks: tuple[Json, ...] = ()
    """Blocks ahead of the opening question's text."""
    sends: tuple[Json, ...] = ()
    """Items after the opening question."""

    # In one reply.
    says: tuple[Json, ...] = ()
    """Its parts, as `Verbatim` takes them."""
    ends: dict[Any, Any] = {}
    """Merged into the answer, which then holds no other extra's parts."""
    answers: tuple[Json, ...] | None = None
    """The client's next items. Without them it asks a question, or after `ends` it discards the reply."""

    # In every reply.
    reports: dict[Any, Any] = {}
    """Merged into the answer."""
    text: str = ""
    """What the model writes, where the request prescribes a format."""
    calls: Literal["never", "always"] | None = None
    """Whether the model calls a tool, where the request decides that."""

    posts: Post | None = None


@cache
def extras_of(api: Api) -> Mapping[str, Extra]:
    file = files(__name__) / f"{api}.yaml"
    return msgspec.yaml.decode(file.read_bytes(), type=dict[str, Extra]) if file.is_file() else {}
