"""Puts exchanges in the order in which they were sent, without holding them in memory."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, Self, TypeVar

from distil.support.errors import InputError
from distil.wire.exchange import Exchange

_IN_MEMORY = 16 << 20
_Origin = TypeVar("_Origin")
Place = tuple[float, int, int, int]


class Spool:
    """Values set aside. Past 16 MiB they go to a temporary file that has no name, so no one else reads it."""

    def __init__(self, name: str) -> None:
        self._name, self._file = name, SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def put(self, value: object) -> int:
        """Returns where it is. Put every value before getting any."""
        place = self._file.tell()
        try:
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            cause = f"sorting it needs a temporary file ({error.strerror}); set TMPDIR to a folder with room"
            raise InputError(self._name, cause) from None
        return place

    def get(self, place: int) -> Any:
        self._file.seek(place)
        return pickle.load(self._file)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Sorter(Spool, Generic[_Origin]):
    """Exchanges set aside to be sorted, each with where it came from."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._index: list[tuple[Place, int, _Origin]] = []

    def add(self, origin: _Origin, exchange: Exchange) -> None:
        self._index.append((place_of(exchange), self.put(exchange), origin))

    def sorted(self, *, exported: bool) -> Iterator[tuple[_Origin, Exchange]]:
        """A log whose times never fall keeps its own order.

        The order of what was `exported` means nothing, and a row that one file repeats, as overlapping pages
        do, counts once.
        """
        index = self._index
        if exported or any(later[0][0] < earlier[0][0] for earlier, later in pairwise(index)):
            index.sort(key=itemgetter(0))
        if exported:
            index = [next(same) for _, same in groupby(index, lambda entry: (entry[0], id(entry[2])))]
        return ((origin, self.get(at)) for _, at, origin in index)


def place_of(exchange: Exchange) -> Place:
    """Of requests with one time the shorter comes first, since conversations grow. Only copies tie."""
    body = exchange.request.body
    return exchange.t, len(body), zlib.crc32(exchange.response or b"", zlib.crc32(body)), exchange.status or 0


def in_time_order(name: str, exchanges: Iterable[Exchange], *, exported: bool) -> Iterator[Exchange]:
    with Sorter[None](name) as sorter:
        fault = None
        try:
            for each in exchanges:
                sorter.add(None, each)
        except InputError as error:
            fault = error  # What came before it is still judged.
        yield from (each for _, each in sorter.sorted(exported=exported))
    if fault:
        raise fault
