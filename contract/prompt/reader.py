"""From a request's bytes to its prompt, parsing only what has not been seen before."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from distil.contract.prompt import anthropic, gemini, openai, variants
from distil.contract.prompt.assumptions import Assumptions
from distil.contract.prompt.canonical import an_object, camel_case, fingerprint, parsed, string_at
from distil.contract.prompt.memo import Memo
from distil.contract.prompt.model import Block, Item, Kind, Marker, Place, Prompt, Zone
from distil.contract.prompt.parameters import BETA_HEADER, CONTINUING, parameters_of, setting
from distil.wire import jsonspans
from distil.wire.api import HISTORY_FIELD, Api, api_of, gemini_model
from distil.wire.http import Request

ItemReader = Callable[[object, Assumptions], Item]

# The fields that are rendered as blocks, in the order of rendering.
_LAYOUT: Mapping[Api, Mapping[str, ItemReader]] = {
    Api.ANTHROPIC: {"tools": anthropic.tool, "system": anthropic.system, "messages": anthropic.message},
    Api.CHAT: {"tools": openai.tool, "functions": openai.tool, "messages": openai.chat_message},
    Api.RESPONSES: {"tools": openai.tool, "instructions": openai.instructions, "input": openai.input_item},
    Api.GEMINI: {"systemInstruction": gemini.system, "tools": gemini.tool, "contents": gemini.content},
}
_MAY_BE_A_STRING = ("system", "instructions", "input")
LIFETIMES: Mapping[Api, Mapping[str, float]] = {
    Api.ANTHROPIC: {"5m": 300.0, "1h": 3600.0},
    Api.CHAT: {"30m": 1800.0, "12h": 43200.0},
    Api.RESPONSES: {"30m": 1800.0, "12h": 43200.0},
}
"""The seconds that each `ttl` stands for, the default first."""
_OVERHEAD = 1000  # About what the objects around one small item weigh, in bytes.
_STEMS = 6
_LONGEST_STEM = 8 << 20
_RESTLESS = 2  # The newest items, on which markers come and go.


class _Field(NamedTuple):
    spelling: list[bytes]
    items: Sequence[Item]
    blocks: list[Block]
    places: list[Place]
    marks: list[tuple[int, Mapping[str, Any]]]


class _Stem(NamedTuple):
    """The older part of a history, which the next request very likely spells in the same way."""

    reader: ItemReader
    name: str
    raw: bytes
    """From the opening bracket to where the next item starts."""
    field: _Field


@dataclass(frozen=True, slots=True)
class _Settings:
    model: str
    fields: Mapping[str, Any]
    parameters: Mapping[str, Any]
    salts: Mapping[Zone, int]


class PromptReader:
    """Share one between all that read the same traffic. It keeps about `budget` bytes of requests."""

    def __init__(self, assumed: Assumptions | None = None, budget: int = 64 << 20) -> None:
        self.assumed = assumed or Assumptions()
        self._varied = variants.differ(self.assumed)
        self._items: Memo[tuple[ItemReader, bytes], tuple[bytes, Item]] = Memo(budget)
        self._heads: Memo[tuple[ItemReader, str, bytes], _Field] = Memo(budget // 8)
        self._settings: Memo[tuple[object, ...], _Settings] = Memo(budget // 16)
        self._stems: list[_Stem] = []
        self._last: tuple[tuple[str, str, bytes], Prompt] | None = None

    def read(self, request: Request) -> Prompt | None:
        """None for a request that generates nothing. A body that cannot be read is a ValueError."""
        api = api_of(request.path)
        if api is None or request.method != "POST":
            return None
        return self.read_as(api, request)

    def read_as(self, api: Api, request: Request) -> Prompt:
        """Read a body of `api`'s shape, whatever its path: token counts and compactions have one too."""
        sent = (request.path, request.headers.get(BETA_HEADER, ""), request.body)
        last = self._last
        if last and last[0] == sent:
            return last[1]
        prompt = self._read(api, *sent)
        self._last = (sent, prompt)
        return prompt

    def history_item(self, api: Api, value: object) -> Item:
        """An item that a client will append to its history, very likely spelled as it is kept here."""
        key = (_LAYOUT[api][HISTORY_FIELD[api]], jsonspans.dumps(value))
        return (self._items.get(key) or self._read_item(key, Place("reply", None, "")))[1]

    def continued(self, prompt: Prompt, earlier: Sequence[Item]) -> Prompt:
        """A Responses prompt as if the turns that the provider holds had been sent with it."""
        items = {**prompt.items, "input": [*earlier, *prompt.history]}
        lone = {place.field for place in prompt.places[: prompt.head] if place.item is None}
        found = {name: (name, _laid_out(name, [], each, name not in lone)) for name, each in items.items()}
        parameters = {path: value for path, value in prompt.parameters.items() if path not in CONTINUING}
        salts = _salts(prompt.api, prompt.model, [(Zone.TOOLS, *pair) for pair in parameters.items()])
        settings = _Settings(prompt.model, prompt.fields, parameters, salts)
        return self._keyed(_assemble(prompt.api, found, settings, prompt.streamed), salts)

    def _keyed(self, prompt: Prompt, salts: Mapping[Zone, int]) -> Prompt:
        if not self._varied:
            return prompt
        layout, assumed = _LAYOUT[prompt.api], self.assumed
        keys = variants.keys(prompt, salts, assumed, lambda name, value: layout[name](value, assumed))
        return replace(prompt, keys=keys)

    def _read(self, api: Api, path: str, betas: str, body: bytes) -> Prompt:
        layout, history = _LAYOUT[api], HISTORY_FIELD[api]
        found: dict[str, tuple[str, _Field]] = {}
        rest = []
        for sent_as, (start, end) in _members(body).items():
            name = camel_case(sent_as) if api is Api.GEMINI else sent_as
            if name not in layout:
                rest.append((name, body[start:end]))
            elif body.startswith(b"null", start):
                continue
            elif name == history:
                found[name] = sent_as, self._history(api, layout[name], sent_as, body, (start, end))
            else:
                found[name] = sent_as, self._head_field(api, layout[name], sent_as, body[start:end])
        if history not in found and api is not Api.RESPONSES:
            raise ValueError(f"`{history}` is required")
        settings = self._read_settings(api, gemini_model(path) if api is Api.GEMINI else "", betas, rest)
        streamed = ":streamGenerateContent" in path if api is Api.GEMINI else settings.fields.get("stream")
        order = layout if self.assumed.gemini_system_first else ("tools", *layout)
        in_order = {name: found[name] for name in order if name in found}
        return self._keyed(_assemble(api, in_order, settings, streamed is True), settings.salts)

    def _head_field(self, api: Api, reader: ItemReader, name: str, raw: bytes) -> _Field:
        key = (reader, name, raw)
        return self._heads.get(key) or self._heads.put(
            key, self._field(api, reader, name, raw, (0, len(raw))), len(raw) + _OVERHEAD
        )

    def _history(self, api: Api, reader: ItemReader, name: str, body: bytes, span: jsonspans.Span) -> _Field:
        start, end = span
        if not body.startswith(b"[", start):
            return self._field(api, reader, name, body, span)
        fitting = (
            each for each in self._stems if each[:2] == (reader, name) and body.startswith(each.raw, start)
        )
        stem = max(fitting, key=lambda each: len(each.raw), default=None)
        known, skipped = (stem.field, len(stem.raw) - 1) if stem else (_Field([], [], [], [], []), 0)
        rest = b"[" + body[start + skipped + 1 : end]
        spans = jsonspans.elements(rest)
        read = self._read_items(reader, name, rest, spans, len(known.items))
        settled = max(0, len(spans) - _RESTLESS)
        older = _extended(known, name, read[:settled])
        if settled and (length := skipped + spans[settled][0]) < _LONGEST_STEM:
            others = [each for each in self._stems if each is not stem]
            self._stems = [_Stem(reader, name, body[start : start + length], older), *others[: _STEMS - 1]]
        return _extended(older, name, read[settled:])

    def _field(self, api: Api, reader: ItemReader, name: str, body: bytes, span: jsonspans.Span) -> _Field:
        is_array = body.startswith(b"[", span[0])
        is_string = body.startswith(b'"', span[0])
        if not (is_array or api is Api.GEMINI or (is_string and name in _MAY_BE_A_STRING)):
            raise ValueError(f"`{name}` must be an array")
        spans = jsonspans.elements(body, span) if is_array else [span]
        read = self._read_items(reader, name, body, spans, 0 if is_array else None)
        return _laid_out(name, [raw for raw, _ in read], [item for _, item in read], is_array)

    def _read_items(
        self, reader: ItemReader, name: str, body: bytes, spans: Sequence[jsonspans.Span], first: int | None
    ) -> list[tuple[bytes, Item]]:
        """With the kept bytes, not the new slices, so that all the requests of a session share them."""
        keys = ((reader, body[start:end]) for start, end in spans)
        return [
            self._items.get(key)
            or self._read_item(key, Place(name, None if first is None else first + at, ""))
            for at, key in enumerate(keys)
        ]

    def _read_item(self, key: tuple[ItemReader, bytes], place: Place) -> tuple[bytes, Item]:
        reader, raw = key
        try:
            item = reader(parsed(raw), self.assumed)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        return self._items.put(key, (raw, item), len(raw) + _OVERHEAD)

    def _read_settings(self, api: Api, model: str, betas: str, rest: list[tuple[str, bytes]]) -> _Settings:
        key = (api, model, betas, *rest)
        if known := self._settings.get(key):
            return known
        fields = {name: parsed(raw) for name, raw in rest}
        model = model or string_at(fields, "model", "" if "prompt" in fields else None)
        in_force = list(parameters_of(api, model, fields, betas, self.assumed))
        salts = _salts(api, model, in_force)
        settings = _Settings(model, fields, {path: value for _, path, value in in_force}, salts)
        return self._settings.put(key, settings, sum(len(raw) for _, raw in rest) + _OVERHEAD)


def _members(body: bytes) -> dict[str, jsonspans.Span]:
    try:
        return jsonspans.members(body)
    except ValueError as error:
        raise ValueError(f"the body is not a JSON object: {error}") from None


def _salts(api: Api, model: str, in_force: Sequence[tuple[Zone, str, object]]) -> dict[Zone, int]:
    return {zone: fingerprint([api, model, [row for row in in_force if row[0] is zone]]) for zone in Zone}


def _extended(field: _Field, name: str, read: Sequence[tuple[bytes, Item]]) -> _Field:
    more = _laid_out(name, [raw for raw, _ in read], [item for _, item in read], True, len(field.items))
    return _Field(
        field.spelling + more.spelling,
        [*field.items, *more.items],
        field.blocks + more.blocks,
        field.places + more.places,
        field.marks + [(len(field.blocks) + at, mark) for at, mark in more.marks],
    )


def _laid_out(
    name: str, spelling: list[bytes], items: Sequence[Item], is_array: bool, first: int = 0
) -> _Field:
    field = _, _, blocks, places, marks = _Field(spelling, items, [], [], [])
    for at, item in enumerate(items, first):
        if item.rendered:
            if item.marks:
                marks += [(len(blocks) + offset, mark) for offset, mark in item.marks]
            blocks += item.blocks
            places += _places(name, at if is_array else None, item.inners)
    return field


@lru_cache(maxsize=8192)
def _places(name: str, index: int | None, inners: tuple[str, ...]) -> tuple[Place, ...]:
    return tuple(Place(name, index, inner) for inner in inners)


def _assemble(
    api: Api, found: Mapping[str, tuple[str, _Field]], settings: _Settings, streamed: bool
) -> Prompt:
    blocks: list[Block] = []
    places: list[Place] = []
    markers: list[Marker] = []
    head = 0
    for name, (_, field) in found.items():
        markers += [
            Marker(len(blocks) + at, lifetime(api, mark, settings.fields)) for at, mark in field.marks
        ]
        blocks += field.blocks
        places += field.places
        if name != HISTORY_FIELD[api]:
            head = len(blocks)
    while api is not Api.ANTHROPIC and head < len(blocks) and blocks[head].role in ("system", ""):
        head += 1
    if api is Api.ANTHROPIC:
        markers += _top_level_marker(blocks, settings)
        markers.sort(key=lambda marker: marker.block)
    return Prompt(
        api=api,
        model=settings.model,
        blocks=blocks,
        places=places,
        keys=_keys(blocks, head, settings.salts),
        head=head,
        markers=markers,
        parameters=settings.parameters,
        fields=settings.fields,
        spelling={sent_as: field.spelling for sent_as, field in found.values()},
        streamed=streamed,
        items={name: field.items for name, (_, field) in found.items()},
    )


def _keys(blocks: Sequence[Block], head: int, salts: Mapping[Zone, int]) -> list[int]:
    tools = next((at for at in range(head) if blocks[at].kind is not Kind.TOOL), head)
    keys = []
    key = 0
    for zone, run in (
        (Zone.TOOLS, blocks[:tools]),
        (Zone.SYSTEM, blocks[tools:head]),
        (Zone.MESSAGES, blocks[head:]),
    ):
        # A tuple of ints hashes alike in every process.
        key = hash((key, salts[zone]))
        keys += [key := hash((key, block.identity)) for block in run]
    return keys


def lifetime(api: Api, mark: Mapping[str, Any], fields: Mapping[str, Any]) -> float:
    """A `ttl` that the API does not know is the provider's to refuse."""
    lifetimes = LIFETIMES[api]
    ttl = mark.get("ttl") or setting(fields, "prompt_cache_options.ttl")
    return lifetimes.get(str(ttl)) or min(lifetimes.values())


def _top_level_marker(blocks: Sequence[Block], settings: _Settings) -> list[Marker]:
    mark = settings.fields.get(anthropic.MARKER)
    if mark is None:
        return []
    seconds = lifetime(Api.ANTHROPIC, an_object(mark, "`cache_control`"), settings.fields)
    for at in reversed(range(len(blocks))):
        block = blocks[at]
        if block.kind is not Kind.THINKING and (block.text or block.kind is not Kind.TEXT):
            return [Marker(at, seconds, top_level=True)]
    return []
