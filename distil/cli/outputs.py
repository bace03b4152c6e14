"""The files that a command is asked to write."""

import tempfile
from pathlib import Path

import click

from distil.wire.files import writing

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
