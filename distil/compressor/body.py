"""A request body, split into its fields and its history without being parsed."""

from collections.abc import Mapping
from typing import Any

from distil.compressor import exact
from distil.wire import jsonspans
from distil.wire.api import HISTORY_FIELD, Api


class Body:
    """Raises ValueError where `raw` is not a request of this API."""

    def __init__(self, api: Api, raw: bytes, model: str = "") -> None:
        self.api = api
        self.raw = raw
        self.spans = jsonspans.members(raw)
        self.history = self._history()
        named = self.value("model")
        self.model: str = named if isinstance(named, str) and not model else model

    def field(self, name: str) -> bytes | None:
        span = self.spans.get(name)
        return None if span is None else self.raw[span[0] : span[1]]

    def value(self, name: str) -> Any:
        raw = self.field(name)
        return None if raw is None else exact.loads(raw)

    @property
    def held_by_provider(self) -> str:
        """The name of the history that precedes this request's own, where the provider keeps it."""
        for name in ("previous_response_id", "conversation", "cachedContent", "cached_content"):
            if value := self.value(name):
                return exact.string(value, "id") if isinstance(value, dict) else str(value)
        return ""

    def rebuilt(self, fields: Mapping[str, bytes], history: list[bytes | memoryview]) -> bytes:
        """The body with this history, and these fields replaced or added."""
        view, name = memoryview(self.raw), HISTORY_FIELD[self.api]
        edits = {self.spans[key]: [value] for key, value in fields.items() if key in self.spans}
        replacements: dict[jsonspans.Span, Any] = {**edits, self.spans[name]: self._array(history)}
        pieces: list[bytes | memoryview] = []
        cursor = 0
        for start, end in sorted(replacements):
            pieces += (view[cursor:start], *replacements[start, end])
            cursor = end
        last = max(self.spans.values())[1]
        added = (
            b',"%b":%b' % (key.encode(), value) for key, value in fields.items() if key not in self.spans
        )
        return b"".join((*pieces, view[cursor:last], *added, view[last:]))

    def _history(self) -> list[bytes | memoryview]:
        span = self.spans.get(HISTORY_FIELD[self.api])
        if span is None:
            raise ValueError("the request has no history")
        self._span = span
        self._elements: list[jsonspans.Span] = []
        if self.api is Api.RESPONSES and self.raw.startswith(b'"', span[0]):
            return [b'{"role":"user","content":%b}' % self.raw[span[0] : span[1]]]
        self._elements = jsonspans.elements(self.raw, span)
        view = memoryview(self.raw)
        return [view[start:end] for start, end in self._elements]

    def _array(self, history: list[bytes | memoryview]) -> list[bytes | memoryview]:
        """With the client's own spacing, so that a history left alone keeps its bytes."""
        raw, (start, end), elements = self.raw, self._span, self._elements
        if not elements and len(history) == len(self.history):
            return [raw[start:end]]
        pieces: list[bytes | memoryview] = [raw[elements[0][1] : elements[1][0]] if elements[1:] else b","]
        pieces *= 2 * len(history) + 1
        pieces[1::2] = history
        pieces[0] = raw[start : elements[0][0]] if elements else b"["
        pieces[-1] = raw[elements[-1][1] : end] if elements else b"]"
        return pieces
