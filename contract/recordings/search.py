"""Finds the recordings among a user's paths."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NoReturn

from distil.contract.recordings.formats import open_recording
from distil.contract.recordings.recording import NotARecording
from distil.support.errors import InputError
from distil.support.files import file_error
from distil.support.text import numbers_in_order
from distil.wire.lines import Source

_OTHER_PEOPLES_FOLDERS = {".git", ".venv", "node_modules", "site-packages", "__pycache__"}
_ROWS_TO_A_REPLY, _BYTES_TO_A_REPLY = 100, 1 << 20
_SUFFIXES = {".jsonl", ".ndjson", ".json", ".har", ".yaml", ".yml", ".db", ".sqlite"}


def find_recordings(paths: Iterable[Path | str]) -> list[Path]:
    """Each file named, with its subagents' transcripts, and the recordings under each folder, once each."""
    found: dict[str, Path] = {}
    named = dict.fromkeys(map(Path, paths))
    for path in named:
        if str(path) == "-":
            files = [path]
        elif path.is_dir():
            files = list(_under(path))
            if not files:
                raise InputError(path, "the folder holds no recordings")
        else:
            subagents = path.parent / path.name.partition(".jsonl")[0] / "subagents"
            files = [path, *(_under(subagents) if subagents.is_dir() else ())]
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    if len(named) < 2:
        return list(found.values())
    from distil.contract.recordings.exports import batch

    return [file for file in found.values() if file not in named or not batch.is_output_beside(file, named)]


def _under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        folders[:] = sorted(set(folders) - _OTHER_PEOPLES_FOLDERS)
        files = (Path(parent, name) for name in sorted(names, key=numbers_in_order))
        yield from (file for file in files if file.is_file() and _is_recording(file))


def _unreadable(error: OSError) -> NoReturn:
    raise file_error(error.filename, "read", error)


def _is_a_transcript(file: Path) -> bool:
    from distil.contract.recordings.transcripts import claude_code

    with closing(Source(file)) as source:
        size = 0
        for _, line in islice(source.lines(), _ROWS_TO_A_REPLY):
            if claude_code.holds_a_reply(line):
                return True
            if (size := size + len(line)) > _BYTES_TO_A_REPLY:
                break
    return False


def _is_recording(file: Path) -> bool:
    try:
        if _is_a_transcript(file):  # Opening one reads all of it, and a folder may hold thousands.
            return True
        with open_recording(file, in_order=False) as recording:
            next(recording.exchanges)
    except NotARecording:
        return False
    except InputError:
        # A damaged recording stays in, to be reported: passing over it would pass traffic unseen.
        return Path(file.name.lower().removesuffix(".gz")).suffix in _SUFFIXES
    return True
