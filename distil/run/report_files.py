"""Checks, before a run, the files that it is asked to write."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from distil.support.errors import InputError
from distil.support.files import writing

STDOUT = Path("-")

_BASELINE = rb"(?m)^\W*(?:distil_baseline\W*=|\[\[\s*accept\s*\]\])"
_OPENING_BYTES = 1 << 16


def check_replaceable(outputs: Iterable[Path], inputs: Sequence[Path | None]) -> None:
    """A report must not take the place of what cannot be made again."""
    for path in sorted(set(outputs) - {STDOUT}):
        if any(_is_same(path, each) for each in inputs if each):
            raise InputError(path, "it is an input of this run, so the report needs a file of its own")
        check_writable(path)
        if path.is_file() and (kind := _kind_of(path)):
            raise InputError(path, f"it is {kind}, which the report would overwrite: name another file")


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _kind_of(path: Path) -> str:
    from distil.contract.recordings import NotARecording, open_recording
    from distil.contract.results import saved

    with writing(path), path.open("rb") as file:
        opening = file.read(_OPENING_BYTES).replace(b"\0", b"")
    if opening.startswith((b"<", b"| Target")):  # A report of ours, which may quote any of these.
        return ""
    if saved.SIGN.search(opening):
        return "a saved failure"
    if re.search(_BASELINE, opening):
        return "a baseline"
    try:
        with open_recording(path):
            return "a recording"
    except NotARecording:
        return ""
    except InputError:
        return "perhaps a damaged recording"


def check_writable(path: Path) -> None:
    """Before the run, and without touching what the file holds."""
    import tempfile

    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            tempfile.TemporaryFile(dir=path.parent).close()
        elif not path.is_fifo():
            path.open("a").close()
