"""The files that a command is asked to write."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from distil.wire.errors import InputError

STDOUT = Path("-")
FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def check_writable(path: Path) -> None:
    """Before the run, and without touching what the file holds."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            tempfile.TemporaryFile(dir=path.parent).close()
        elif not path.is_fifo():
            path.open("a").close()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{path.parent} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(path, f"cannot be written: {cause}") from None
