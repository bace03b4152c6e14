"""Lets pytest-xdist's workers do each long run once between them."""

import pickle
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar, cast

_T = TypeVar("_T")
_LONGEST_WAIT = 86_400


def once(folder: Path, wanted: str, jobs: Mapping[str, Callable[[], _T]]) -> _T:
    """The result of the job `wanted`. While another worker has it in hand, this one takes on the others."""
    for name, job in {wanted: jobs[wanted], **jobs}.items():
        with suppress(_Taken):
            return _result(folder, wanted, jobs[wanted], wait=0)
        with suppress(_Taken):
            _result(folder, name, job, wait=0)
    return _result(folder, wanted, jobs[wanted], wait=_LONGEST_WAIT)


class _Taken(Exception):
    pass


def _result(folder: Path, name: str, job: Callable[[], _T], wait: float) -> _T:
    """SQLite serves as a lock that works on every system and is released if its holder dies."""
    path = folder / f"distil-{sha256(name.encode()).hexdigest()[:16]}"
    with closing(sqlite3.connect(path.with_suffix(".lock"), timeout=wait)) as lock:
        try:
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise _Taken from None
            raise
        if not path.exists():
            path.write_bytes(pickle.dumps(job()))
        return cast(_T, pickle.loads(path.read_bytes()))
