"""Several files as streams of exchanges. The requests of one stream met one cache, in that order.

Files that are parts of one recording become one stream, whatever their names: see `parts`. Any other file
is a stream of its own.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from distil.contract.recordings.formats import exchanges_in_order, open_recording
from distil.contract.recordings.recording import EXPORTS, Format, Recording
from distil.contract.recordings.rows import put_back
from distil.support.errors import InputError
from distil.wire.exchange import A_REAL_DATE, Exchange

if TYPE_CHECKING:
    from distil.contract.recordings.parts import Parts, Recorded

_LOGS = (Format.EXCHANGE_LOG, Format.HAR)
_OF_AN_EARLIER_TURN = (
    rb'"role"\s*:\s*"(?:assistant|model)"|"type"\s*:\s*"function_call|"previous_response_id"\s*:\s*"'
)


class Step(NamedTuple):
    recording: Recording
    exchange: Exchange
    opens_a_stream: bool


class Streams:
    """Iterate over it once. `by_usage` takes the recordings that can be audited without their requests."""

    def __init__(self, files: Sequence[Path], by_usage: Callable[[Recording], None] | None = None) -> None:
        self._files, self._by_usage = files, by_usage
        self._parts: Parts | None = None
        self._last: tuple[Format | None, float, int] = None, 0, 0
        """The format, latest time and number of requests of the last file that was not set aside."""
        self.faults: dict[Path, InputError] = {}
        """What ended a file early. The exchanges before that were given."""
        self.finished: list[Recording] = []
        """The other files that exchanges were taken from."""
        self.copies = 0
        """Exchanges that were left out because another file holds the very same."""

    def __iter__(self) -> Iterator[Step]:
        try:
            yield from self._one_by_one()
            for stream in self._parts.streams(self._exchanges_of) if self._parts else ():
                yield from self._without_copies(stream)
        finally:
            if self._parts:
                self._parts.close()

    def _set_aside(self) -> "Parts":
        from distil.contract.recordings.parts import Parts

        self._parts = self._parts or Parts()
        return self._parts

    def _one_by_one(self) -> Iterator[Step]:
        """Sets aside the files that may be parts of one recording."""
        several, by_usage = len(self._files) > 1, self._by_usage
        for path in self._files:
            with (
                self._noting_faults(path),
                open_recording(path, in_order=False, by_usage=bool(by_usage)) as recording,
            ):
                if by_usage and recording.billed:
                    by_usage(recording)
                    continue
                if several and recording.format in EXPORTS:
                    self._set_aside().add_export(recording)
                else:
                    exchanges = exchanges_in_order(recording)
                    first = [next(exchanges)]
                    is_dated_log = recording.format in _LOGS and first[0].t > A_REAL_DATE
                    if several and is_dated_log and recording.rows.path:
                        self._set_aside().add_log(path, recording.format, first[0].t, _is_midway(first[0]))
                        continue
                    opens = not self._goes_on(recording, first[0])
                    for count, exchange in enumerate(put_back(first, exchanges), 1):
                        self._last = recording.format, exchange.t, count
                        yield Step(recording, exchange, opens and count == 1)
                self.finished.append(recording)

    def _goes_on(self, recording: Recording, first: Exchange) -> bool:
        """Whether a file with no dates continues the last: a rotated log, or a file for each request."""
        kind, t, requests = self._last
        if recording.format is not kind or kind not in (*_LOGS, Format.BODIES):
            return False
        return requests == 1 or (recording.timed and first.t >= t and _is_midway(first))

    def _exchanges_of(self, path: Path) -> "Iterator[Recorded]":
        with self._noting_faults(path), open_recording(path, in_order=False) as recording:
            yield from ((recording, exchange) for exchange in exchanges_in_order(recording))
            self.finished.append(recording)

    @contextmanager
    def _noting_faults(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults[path] = error

    def _without_copies(self, stream: "Iterator[Recorded]") -> Iterator[Step]:
        last = None
        for recording, exchange in stream:
            if last and recording is not last.recording and _is_a_copy(exchange, last.exchange):
                self.copies += 1
            else:
                yield (last := Step(recording, exchange, last is None))


def _is_midway(exchange: Exchange) -> bool:
    return re.search(_OF_AN_EARLIER_TURN, exchange.request.body) is not None


def _is_a_copy(one: Exchange, other: Exchange) -> bool:
    return (one.t, one.request.body, one.response) == (other.t, other.request.body, other.response)
