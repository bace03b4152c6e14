"""From a request's bytes to its prompt, parsing only what has not been seen before."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from msgspec import Struct, structs

from distil.contract.apis import dialect_of
from distil.contract.prompt import variants
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import camel_case, parsed, string_at
from distil.contract.prompt.grammar import ItemReader
from distil.contract.prompt.layout import Field, Frame, RequestSettings, settings_of
from distil.contract.prompt.model import Item, Place, Prompt, Zone
from distil.contract.prompt.parameters import BETA_HEADER, CONTINUING
from distil.support.memo import Memo
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.apis import direct_route, history_field
from distil.wire.http import Request
from distil.wire.jsonspans import Span
from distil.wire.routes import api_of, azure_deployment_in, route_of

_OVERHEAD = 1000  # About what the objects around one small item weigh, in bytes.
_RECENT = 6
_LONGEST_KEPT = 8 << 20
_CHOOSE_A_MODEL = ("prompt", "preset", "models")  # A stored prompt, and two fields of OpenRouter's.
_UNSETTLED = 2  # How many of the newest items may still change, as markers come and go.

_Address = tuple[Api, str, str]
"""What bears on a prompt beside its body: the dialect, the path and the betas."""


class _KnownFrame(Struct, frozen=True):
    """The bytes on either side of a history's items, brackets included, and what they say."""

    address: _Address
    before: bytes
    after: bytes
    frame: Frame


class _OlderHistory(Struct, eq=False):
    """The older part of a history, which the next request very likely spells in the same way."""

    api: Api
    raw: memoryview
    """From after the opening bracket to where the next item starts."""
    field: Field
    prompt: Prompt | None = None
    """The last that began with it."""


class _History(Struct, frozen=True):
    field: Field | None
    begins: _OlderHistory | None = None
    """The known history that it begins with."""
    leaves: _OlderHistory | None = None
    """What of it the next request should begin with."""


class PromptReader:
    """Share one between all that read the same traffic. It keeps about `budget` bytes of requests."""

    def __init__(self, assumed: Assumptions | None = None, budget: int = 64 << 20) -> None:
        self.assumed = assumed or Assumptions()
        self._readers = cache(lambda api: dialect_of(api).item_readers(self.assumed))
        self._varied = variants.differ(self.assumed)
        self._items: Memo[tuple[ItemReader, bytes], tuple[bytes, Item]] = Memo(budget)
        self._heads: Memo[tuple[ItemReader, str, bytes], Field] = Memo(budget // 8)
        self._settings: Memo[tuple[object, ...], RequestSettings] = Memo(budget // 16)
        self._frames: list[_KnownFrame] = []
        self._older_histories: list[_OlderHistory] = []
        self._continued: list[_OlderHistory] = []
        self._prompts: Memo[tuple[_Address, int], tuple[bytes, Prompt]] = Memo(budget // 16)
        """By the body's length, which is quicker than its hash. Control arms send the same requests again."""

    def read(self, request: Request) -> Prompt | None:
        """None for a request that generates nothing. A body that cannot be read is a ValueError."""
        api = api_of(request.path)
        return self.read_as(api, request) if api and request.method == "POST" else None

    def read_as(self, api: Api, request: Request) -> Prompt:
        """Read a body of `api`'s shape, whatever its path: token counts and compactions have one too."""
        address, body = (api, request.path, request.headers.get(BETA_HEADER, "")), request.body
        if (known := self._prompts.get((address, len(body)))) and known[0] == body:
            return known[1]
        prompt = self._prompt(*(self._in_a_known_frame(address, body) or self._whole(address, body)))
        self._prompts.put((address, len(body)), (body, prompt), len(body) + _OVERHEAD)
        return prompt

    def history_item(self, api: Api, value: object) -> Item:
        """An item that a client will append to its history, very likely spelled as it is kept here."""
        key = (self._readers(api)[history_field(api)], jsonspans.dumps(value))
        return (self._items.get(key) or self._read_item(key, "reply", None))[1]

    def continued(self, prompt: Prompt, earlier: Sequence[Item]) -> Prompt:
        """A prompt as if the turns that the provider holds had been sent with it."""
        history_name = history_field(prompt.api)
        lone = {place.field for place in prompt.places[: prompt.head] if place.item is None}
        head = {
            name: Field(name).extended([], list(items), is_array=name not in lone)
            for name, items in prompt.items.items()
            if name != history_name
        }
        in_force = [(Zone.TOOLS, *pair) for pair in prompt.parameters.items() if pair[0] not in CONTINUING]
        settings = settings_of(prompt.api, prompt.model, prompt.fields, in_force)
        frame = Frame(dialect_of(prompt.api), settings, prompt.streamed, head)
        items = [*earlier, *prompt.history]
        older = next(
            (each for each in self._continued if items[: len(each.field.items)] == each.field.items), None
        )
        field = older.field if older else Field(history_name)
        field = field.extended([], items[len(field.items) :])
        longer = _OlderHistory(prompt.api, memoryview(b""), field)
        _renew(self._continued, older, longer)
        return self._prompt(frame, _History(field, older, longer))

    def _prompt(self, frame: Frame, history: _History) -> Prompt:
        begins = history.begins
        earlier, shared = (begins.prompt, len(begins.field.blocks)) if begins else (None, 0)
        prompt = frame.around(history.field, earlier, shared)
        if self._varied:
            keys = variants.keys(prompt, frame.settings.salts, self.assumed, dialect_of(prompt.api))
            return structs.replace(prompt, keys=keys)
        if history.leaves:
            history.leaves.prompt = prompt
        return prompt

    def _in_a_known_frame(self, address: _Address, body: bytes) -> tuple[Frame, _History] | None:
        for known in self._frames:
            start, after = len(known.before), known.after
            if known.address == address and body.startswith(known.before) and body.endswith(after, start):
                # What lies between may be more than items, or be wrong. Reading the whole body tells which.
                with suppress(ValueError):
                    return known.frame, self._history(address[0], body, start, len(body) - len(after))
        return None

    def _whole(self, address: _Address, body: bytes) -> tuple[Frame, _History]:
        api, path, betas = address
        dialect, route = dialect_of(api), route_of(path) or direct_route(api)
        layout, history_name = self._readers(api), history_field(api)
        found: dict[str, Field] = {}
        rest, history, around = [], _History(None), None
        for sent_as, (start, end) in _members(body, dialect.tools_holder).items():
            name = camel_case(sent_as) if dialect.is_protobuf_json else sent_as
            name = name.removeprefix(f"{dialect.tools_holder}.")
            if name not in layout or body.startswith(b"null", start):
                rest.append((name, body[start:end]))
            elif name != history_name:
                found[name] = self._head_field(api, layout[name], sent_as, body[start:end])
            elif body.startswith(b"[", start):
                history = self._history(api, body, start + 1, end - 1)
                around = body[: start + 1], body[end - 1 :]
            else:
                history = _History(self._field(api, layout[name], sent_as, body[start:end]))
        if history.field is None and dialect.history_required:
            raise ValueError(f"`{history_name}` is required")
        model = route.model_in(path) or ("" if "model" in dict(rest) else azure_deployment_in(path))
        settings = self._read_settings(api, model, betas, rest)
        head = {name: found[name] for name in layout if name in found}
        frame = Frame(dialect, settings, route.is_streamed(path, settings.fields), head)
        if around and sum(map(len, around)) < _LONGEST_KEPT:
            self._frames = [_KnownFrame(address, *around, frame), *self._frames[: _RECENT - 1]]
        return frame, history

    def _history(self, api: Api, body: bytes, start: int, end: int) -> _History:
        """The items between `start` and `end`, which are inside the brackets."""
        name, older = history_field(api), None
        for each in self._older_histories:
            is_longer = older is None or len(each.raw) > len(older.raw)
            if is_longer and each.api is api and body.startswith(each.raw, start, end):
                older = each
        field, skipped = (older.field, len(older.raw)) if older else (Field(name), 0)
        view = memoryview(body)[start:end]
        rest = b"".join((b"[", view[skipped:], b"]"))
        spans = jsonspans.elements(rest)
        if older and not spans:
            raise ValueError(f"`{name}` ends in a comma")
        spelling, items = self._read_items(self._readers(api)[name], name, rest, spans, len(field.items))
        settled = max(0, len(spans) - _UNSETTLED)
        leaves = older
        if len(body) >= _LONGEST_KEPT:
            leaves = None
        elif settled:
            field = field.extended(spelling[:settled], items[:settled])
            spelling, items = spelling[settled:], items[settled:]
            leaves = _OlderHistory(api, view[: skipped + spans[settled][0] - 1], field)
            _renew(self._older_histories, older, leaves)
        return _History(field.extended(spelling, items), older, leaves)

    def _head_field(self, api: Api, reader: ItemReader, name: str, raw: bytes) -> Field:
        key = (reader, name, raw)
        known = self._heads.get(key)
        return known or self._heads.put(key, self._field(api, reader, name, raw), len(raw) + _OVERHEAD)

    def _field(self, api: Api, reader: ItemReader, name: str, raw: bytes) -> Field:
        dialect, is_array = dialect_of(api), raw.startswith(b"[")
        may_be_alone = dialect.is_protobuf_json or (raw.startswith(b'"') and name in dialect.string_fields)
        if not (is_array or may_be_alone):
            raise ValueError(f"`{name}` must be an array")
        spans = jsonspans.elements(raw) if is_array else [(0, len(raw))]
        spelling, items = self._read_items(reader, name, raw, spans, 0 if is_array else None)
        return Field(name).extended(spelling, items, is_array=is_array)

    def _read_items(
        self, reader: ItemReader, name: str, body: bytes, spans: Sequence[Span], first: int | None
    ) -> tuple[list[bytes], list[Item]]:
        """With the kept bytes, not the new slices, so that all the requests of a session share them."""
        spelling, items = [], []
        for at, (start, end) in enumerate(spans, first or 0):
            key = reader, body[start:end]
            raw, item = self._items.get(key) or self._read_item(key, name, None if first is None else at)
            spelling.append(raw)
            items.append(item)
        return spelling, items

    def _read_item(self, key: tuple[ItemReader, bytes], name: str, index: int | None) -> tuple[bytes, Item]:
        reader, raw = key
        try:
            item = reader(parsed(raw), self.assumed)
        except ValueError as error:
            raise ValueError(f"{Place(name, index, '')}: {error}") from None
        return self._items.put(key, (raw, item), len(raw) + _OVERHEAD)

    def _read_settings(
        self, api: Api, model: str, betas: str, rest: list[tuple[str, bytes]]
    ) -> RequestSettings:
        key = (api, model, betas, *rest)
        if known := self._settings.get(key):
            return known
        fields = {name: parsed(raw) for name, raw in rest}
        model = model or string_at(fields, "model", None if fields.keys().isdisjoint(_CHOOSE_A_MODEL) else "")
        in_force = list(dialect_of(api).parameters(model, fields, betas, self.assumed))
        settings = settings_of(api, model, fields, in_force)
        return self._settings.put(key, settings, sum(len(raw) for _, raw in rest) + _OVERHEAD)


def _renew(recent: list[_OlderHistory], old: _OlderHistory | None, new: _OlderHistory) -> None:
    if old:
        recent.remove(old)
    recent[:] = new, *recent[: _RECENT - 1]


def _members(body: bytes, holder: str) -> dict[str, Span]:
    """Those of the object `holder` take its place, under dotted names."""
    try:
        found = jsonspans.members(body)
        if holder and holder in found and body.startswith(b"{", found[holder][0]):
            start, end = found.pop(holder)
            inside = jsonspans.members(body[start:end]).items()
            found |= {f"{holder}.{name}": (start + a, start + b) for name, (a, b) in inside}
        return found
    except ValueError as error:
        raise ValueError(f"the body is not a JSON object: {error}") from None
