"""Joins the files that are parts of one recording, in the order of their requests' times.

All exports of one format are parts of one. A dated log is part of the log before it if it begins when that
has ended, or if it begins in the middle of a conversation, as those of a gateway's workers do. Logs that
cover the same time and each begin afresh may be two runs of one script, so they stay apart.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from distil.contract.recordings.exports.otlp import Spans
from distil.contract.recordings.ordering import Sorter, Spool
from distil.contract.recordings.recording import Format, NotARecording, Recording
from distil.wire.exchange import Exchange

Recorded = tuple[Recording, Exchange]
_Read = Callable[[Path], Iterator[Recorded]]


class _Log(NamedTuple):
    path: Path
    begins: float
    begins_midway: bool


class Parts:
    def __init__(self) -> None:
        self._logs: defaultdict[Format, list[_Log]] = defaultdict(list)
        self._exports: dict[Format, Sorter[Recording]] = {}
        self._traces: dict[str, Recording] = {}
        self._spool = Spool("the traces")
        self._spans = Spans(self._spool)

    def add_log(self, path: Path, kind: Format, begins: float, begins_midway: bool) -> None:
        """It is read later, so that a log of any size stays a stream."""
        self._logs[kind].append(_Log(path, begins, begins_midway))

    def add_export(self, recording: Recording) -> None:
        if recording.format not in self._exports:
            self._exports[recording.format] = Sorter(recording.name)
        if recording.format is Format.OTLP:
            self._traces[recording.name] = recording
            self._spans.add(recording.rows)
            return
        with suppress(NotARecording):  # One part may well hold no call to a model.
            for exchange in recording.exchanges:
                self._exports[recording.format].add(recording, exchange)

    def streams(self, read: _Read) -> Iterator[Iterator[Recorded]]:
        """Read each to its end before asking for the next."""
        for kind in filter(self._logs.get, Format):
            waiting = deque(sorted(self._logs[kind], key=attrgetter("begins")))
            while waiting:
                yield _joined(waiting, read)
        for rows, exchange in self._spans.exchanges():
            self._exports[Format.OTLP].add(self._traces[rows.name], exchange)
        for kind in filter(self._exports.get, Format):
            yield self._exports[kind].sorted(exported=True)

    def close(self) -> None:
        for spool in (self._spool, *self._exports.values()):
            spool.close()


def _joined(waiting: deque[_Log], read: _Read) -> Iterator[Recorded]:
    """The first log that is waiting, and its other parts. A file is opened only when its time has come."""
    heap: list[tuple[float, int, int, Recorded, Iterator[Recorded]]] = []
    apart, turns = [], count()

    def take_from(log: Iterator[Recorded]) -> None:
        if taken := next(log, None):
            heapq.heappush(heap, (taken[1].t, len(taken[1].request.body), next(turns), taken, log))

    while heap or waiting:
        if waiting and (not heap or (waiting[0].begins_midway and waiting[0].begins <= heap[0][0])):
            take_from(read(waiting.popleft().path))
        elif waiting and waiting[0].begins < heap[0][0]:
            apart.append(waiting.popleft())
        else:
            *_, recorded, log = heapq.heappop(heap)
            yield recorded
            take_from(log)
    waiting += apart
