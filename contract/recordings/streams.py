"""Several files as streams of exchanges. The requests of one stream met one cache, in that order.

Files that are parts of one recording become one stream, whatever their names: see `parts`. Any other file
is a stream of its own.
"""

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


class Step(NamedTuple):
    recording: Recording
    exchange: Exchange
    opens_a_stream: bool


class Streams:
    """Iterate over it once. `by_usage` takes the recordings that can be audited without their requests."""

    def __init__(self, files: Sequence[Path], by_usage: Callable[[Recording], None] | None = None) -> None:
        self._files, self._by_usage = files, by_usage
        self._parts: Parts | None = None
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
        several, of_one_request = len(self._files) > 1, None
        for path in self._files:
            with (
                self._noting_faults(path),
                open_recording(path, in_order=False, by_usage=bool(self._by_usage)) as recording,
            ):
                kind = recording.format
                if self._by_usage and recording.billed:
                    self._by_usage(recording)
                    continue
                if several and kind in EXPORTS:
                    self._set_aside().add_export(recording)
                else:
                    exchanges = exchanges_in_order(recording)
                    first = [next(exchanges)]
                    if several and kind in _LOGS and recording.rows.path and first[0].t > A_REAL_DATE:
                        self._set_aside().add_log(path, kind, first[0])
                        continue
                    # Some recorders write each request to a file of its own.
                    goes_on = kind is of_one_request and kind in (*_LOGS, Format.BODIES)
                    for count, exchange in enumerate(put_back(first, exchanges)):
                        of_one_request = None if count else kind
                        yield Step(recording, exchange, not (count or goes_on))
                self.finished.append(recording)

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


def _is_a_copy(one: Exchange, other: Exchange) -> bool:
    return (one.t, one.request.body, one.response) == (other.t, other.request.body, other.response)
