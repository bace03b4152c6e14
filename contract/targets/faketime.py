"""Moves a subprocess's wall and monotonic clocks forward, with libfaketime."""

import math
import mmap
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

_LIBRARY = "libfaketimeMT.so.1"
_FOLDERS = ("/usr/lib/*/faketime", "/usr/lib*/faketime", "/usr/local/lib*/faketime")
# What npx or uvx installs in a fresh home is large, and no store.
_PACKAGE_FOLDERS = {".npm", "node_modules", "pip", "site-packages", "uv"}
_GO_BINARY = b"\xff Go buildinf:"


def installed() -> str | None:
    return next((path for folder in _FOLDERS for path in sorted(glob(f"{folder}/{_LIBRARY}"))), None)


@cache
def _own_library() -> bytes:
    """clocks.c as a library; empty where it cannot be built."""
    source = Path(__file__).with_name("clocks.c")
    with TemporaryDirectory() as folder, suppress(OSError, subprocess.CalledProcessError):
        built = Path(folder, "library.so")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source], capture_output=True, check=True)
        return built.read_bytes()
    return b""


def reaches(process: Path) -> bool:
    """Whether the process at this /proc folder asks libfaketime for the time."""
    try:
        if _LIBRARY.encode() not in (process / "maps").read_bytes():
            return False
        # Go loads the library when it is linked dynamically, and still reads the clock itself.
        with (process / "exe").open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
            return image.find(_GO_BINARY) < 0
    except OSError:
        return False


def leftovers(process_id: int) -> list[Path]:
    """A killed process leaves these behind, and they break the next one that gets its id."""
    return [Path(f"/dev/shm/{name}_{process_id}") for name in ("faketime_shm", "sem.faketime_sem")]


class FakeClock:
    """How far one proxy's clock is ahead of the real time. It only grows, and a restart keeps it."""

    def __init__(self, library: str, scratch: Path, home: Path) -> None:
        self._file, self._home = scratch / "lead", home
        self._milliseconds = _shared_number(scratch / "lead-in-milliseconds")
        self.redated: set[str] = set()
        """The files in the home folder that were written while the clock was ahead."""
        self._stamps: dict[str, int] = {}
        if _own_library():
            (scratch / "clocks.so").write_bytes(_own_library())
            library = f"{scratch}/clocks.so:{library}"
        self.environment = {
            "LD_PRELOAD": library,
            "DISTIL_CLOCK_LEAD": str(scratch / "lead-in-milliseconds"),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "NO_FAKE_STAT": "1",  # It would shift files that are older than the lead, such as sources.
        }
        self._file.touch()
        self.advance(0)

    def for_a_client(self) -> dict[str, str]:
        """The environment of a process whose clock jumps while it waits for a reply, and that runs tools."""
        # A monotonic jump may time its request out. Leaving that clock alone takes clocks.c.
        wall_only = {"FAKETIME_DONT_FAKE_MONOTONIC": "1"} if _own_library() else {}
        return self.environment | wall_only | {"FAKETIME_DISABLE_SHM": "1"}  # A tool's sandbox may have none.

    @property
    def _lead(self) -> float:
        return self._milliseconds[0] / 1000

    def now(self) -> float:
        return time.time() + self._lead

    def advance(self, seconds: float) -> None:
        self._date_new_files()
        self._milliseconds[0] += math.ceil(seconds * 1000)
        # In one write of one width, since the process reads it at every look at the clock. A rename would
        # wait for the disk.
        with self._file.open("r+b", buffering=0) as file:
            file.write(b"+%016.3f\n" % self._lead)

    def _date_new_files(self) -> None:
        """The kernel dates files by the real time, so a store that expires them would find them all old."""
        now, lead = time.time_ns(), int(self._lead * 1e9)
        stamps = {}
        for path in files_under(str(self._home)):
            with suppress(OSError):
                stamp = os.lstat(path).st_mtime_ns
                if stamp != self._stamps.get(path) and stamp <= now:
                    stamp += lead
                    self.redated.update([path] if lead else [])
                    os.utime(path, ns=(stamp, stamp), follow_symlinks=False)
                stamps[path] = stamp
        self._stamps = stamps


def _shared_number(path: Path) -> memoryview:
    """One integer in a new file, which other processes map. A store to it is seen whole and at once."""
    path.write_bytes(bytes(8))
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def files_under(folder: str) -> Iterator[str]:
    """This runs before every request, so it does without the extra system calls of `os.walk`."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif entry.name not in _PACKAGE_FOLDERS:
                yield from files_under(entry.path)
