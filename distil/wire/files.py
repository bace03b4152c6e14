"""A user's text file, read or written with errors that name the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distil.wire.errors import InputError


def read_text(path: Path, limit: int = 4 << 20, *, keeps_lone_returns: bool = False) -> str:
    """UTF-8, without its byte order mark, and with line feeds for other systems' line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
        if len(raw) > limit:
            raise InputError(path, f"it is over the limit of {limit >> 20} MiB")
        text = raw.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(path, "it is not UTF-8 text", line) from None
    return text if keeps_lone_returns else text.replace("\r", "\n")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{path.parent} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(path, f"cannot be written: {cause}") from None
