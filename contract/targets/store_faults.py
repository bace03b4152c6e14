"""Makes the store of a proxy that we started fail, as a full disk or another process's lock would."""

import fcntl
import resource
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

SURVIVING_A_FULL_DISK = "trap '' XFSZ; "
"""Goes before a shell command. A write past its size limit then fails, and does not kill the process."""
_SQLITE = b"SQLite format 3\0"
_SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")


@contextmanager
def disk_full(processes: Iterable[int]) -> Iterator[None]:
    """Every write to a file fails in these processes. Sockets and pipes are not affected."""
    with ExitStack() as stack:
        for process in processes:
            with suppress(OSError):
                limits = resource.prlimit(process, resource.RLIMIT_FSIZE)
                resource.prlimit(process, resource.RLIMIT_FSIZE, (0, limits[1]))
                stack.callback(_restore, process, limits)
        yield


def _restore(process: int, limits: tuple[int, int]) -> None:
    with suppress(OSError):  # It has ended.
        resource.prlimit(process, resource.RLIMIT_FSIZE, limits)


@contextmanager
def locked(files: Iterable[Path]) -> Iterator[None]:
    """Holds each file as another writer would. One that the proxy itself keeps locked is left alone."""
    with ExitStack() as stack:
        for path in files:
            if not path.name.endswith(_SQLITE_SIDE_FILES):
                with suppress(OSError, sqlite3.Error):
                    _lock(path, stack)
        yield


def _lock(path: Path, stack: ExitStack) -> None:
    file = stack.enter_context(path.open("r+b"))
    if file.read(len(_SQLITE)) == _SQLITE:
        db = stack.enter_context(closing(sqlite3.connect(path, timeout=1, isolation_level=None)))
        db.execute("BEGIN IMMEDIATE")
    else:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
