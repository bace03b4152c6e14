"""A recording's calls to a model, each with its prompt and its answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import structs

from distil.contract.apis import dialect_of
from distil.contract.audit.intake import FileIntake, Intake
from distil.contract.conversations.tracker import without_warm_up
from distil.contract.prompt.model import Item, Prompt
from distil.contract.prompt.parameters import CONTINUING, setting
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.facts import Caching, facts_of
from distil.contract.recordings import Recording
from distil.contract.recordings.streams import Step
from distil.misses import reports_reads
from distil.shapes.replies import assemble, content_type_of, items_of, usage_of
from distil.support.errors import InputError
from distil.support.memo import Memo
from distil.wire.apis import history_field
from distil.wire.exchange import Exchange
from distil.wire.http import Request
from distil.wire.routes import deployment_of, route_of, unknown_path
from distil.wire.usage import Usage

_INVALID = 400
_UNREADABLE = "Some replies are cut off or malformed, so their usage counts as not captured."
_MOST_FAILED = 8
_STORED_BYTES = 32 << 20
_PER_STORED_ITEM = 1000

Failed = tuple[Request, Prompt | None]


class Call(NamedTuple):
    recording: Recording
    exchange: Exchange
    prompt: Prompt
    answer: dict[str, Any] | None
    """None where it was not captured, or is not whole."""
    failed_before: tuple[Failed, ...] = ()
    """Of the requests that the provider failed since the last call, the newest at each deployment."""
    opens_a_stream: bool = False

    @property
    def refused(self) -> bool:
        """The provider read it and would not have it, so it was neither cached nor billed."""
        return self.exchange.status == _INVALID

    @property
    def reported(self) -> Usage | None:
        usage = usage_of(self.prompt.api, self.answer) if self.answer else None
        if usage and not usage.fast and self.prompt.parameters.get("speed") == "fast":
            usage = structs.replace(usage, fast=setting(self.answer, "usage.speed") is None)
        if not usage or usage.prompt is None:
            return None
        if reports_reads(self.prompt.api, usage) and facts_of(self.prompt).caching is Caching.AUTOMATIC:
            # Such a cache bills no writes, so a reply that names none has none.
            usage = structs.replace(usage, read=usage.read or 0, written=usage.written or 0)
        return usage


class CallReader:
    """Turns exchanges into calls, and enters in `intake` what was read and what could not be."""

    def __init__(self, reader: PromptReader, intake: Intake) -> None:
        self._reader, self._intake = reader, intake
        self._failed: dict[str, Failed] = {}

    def calls(self, steps: Iterable[Step]) -> Iterator[Call]:
        opens_a_stream = False
        for recording, exchange, opens in steps:
            opens_a_stream, file = opens_a_stream or opens, self._intake.of(recording)
            if call := self._call(recording, exchange, file):
                yield call._replace(opens_a_stream=opens_a_stream)
                opens_a_stream = False
            file.unknown_path = file.unknown_path or unknown_path(exchange.request)

    def _call(self, recording: Recording, exchange: Exchange, file: FileIntake) -> Call | None:
        failed = exchange.status is not None and exchange.status >= 300
        try:
            _check_size(exchange)
            if (prompt := self._reader.read(exchange.request)) is None:
                return None
        except ValueError as error:
            if not failed:
                cause = f"the request cannot be read: {error}"
                recording.damage.add(InputError(recording.name, cause, exchange.line))
                file.unreadable += 1
                return None
            prompt = None
        file.requests += 1
        self._intake.request_bytes += len(exchange.request.body)
        if prompt is None or (failed and exchange.status != _INVALID):
            file.unanswered += 1
            if len(self._failed) < _MOST_FAILED:
                self._failed[deployment_of(exchange.request)] = exchange.request, prompt
            return None
        answer = None
        if (response := exchange.response) and not failed:
            try:
                answer = assemble(prompt.api, content_type_of(response), response)
            except ValueError:
                self._intake.notes[_UNREADABLE] = None
        before, self._failed = tuple(self._failed.values()), {}
        return Call(recording, exchange, prompt, answer, before)


def _check_size(exchange: Exchange) -> None:
    """Reading a prompt takes several times its size in memory, which is wasted on one that is refused."""
    route = route_of(exchange.request.path)
    if route and exchange.status != 200 and len(exchange.request.body) > route.body_limit:
        raise ValueError(f"it is over the provider's limit of {route.body_limit:,} bytes")


class StoredResponses:
    """Responses that continue a stored one, put together again where the recording has every reply."""

    def __init__(self, reader: PromptReader) -> None:
        self._reader = reader
        self._histories: Memo[str, tuple[Sequence[Item], int]] = Memo(_STORED_BYTES)

    def whole(self, call: Call) -> Prompt:
        """The prompt with the turns that the provider holds, or as it was sent if those are unknown."""
        prompt, api = call.prompt, call.prompt.api
        if not (link := dialect_of(api).previous_reply_field):
            return prompt
        earlier, size = self._histories.get(str(prompt.fields.get(link))) or (None, 0)
        if earlier is None:
            prompt = without_warm_up(call.exchange.request, prompt)
        else:
            prompt = self._reader.continued(prompt, earlier)
        if call.answer and call.answer.get("id") and prompt.parameters.keys().isdisjoint(CONTINUING):
            with suppress(ValueError):
                reply = [self._reader.history_item(api, item) for item in items_of(api, call.answer)]
                history = [*prompt.history, *reply]
                sent = call.prompt.spelling.get(history_field(api), ())
                size += sum(map(len, sent)) + len(call.exchange.response or b"")
                weight = size + _PER_STORED_ITEM * len(history)
                self._histories.put(str(call.answer["id"]), (history, size), weight)
        return prompt
