"""Search hits below the name of their file, with the folder that all the files share said once."""

import re
from collections.abc import Iterator
from os.path import commonprefix

from distil.compressor import kinds
from distil.compressor.lossless import notes
from distil.compressor.lossless.rows import Fold, beginning, groups, if_it_saves

_HIT = re.compile(r"((?=[^\s:]{0,300}?[./])[^\s:→]{1,300}):\d++:|([^\s:→]{1,300}?\.\w{1,10})-\d++-")
_UNNUMBERED_HIT = re.compile(r"(?=[^\s:]{1,300}+:(?!:))[^\s:]+\.\w{1,8}:")
_NUMBER = re.compile(r"\d+([:-])")
_HEADING = re.compile(r"[^\s:]+:")
_HEADING_LINE = re.compile(rf"\n{_HEADING.pattern}(?=\n)")
_RUN = re.compile(rf"{kinds.HIT}(?:[{kinds.OTHER}]?{kinds.HIT})++")
"""One other line, such as `--`, may stand whole between two hits."""


def fold(lines: list[str], letters: str, pinned: set[int]) -> Iterator[Fold]:
    if kinds.HIT not in letters:
        yield from _unnumbered(lines, letters, pinned)
        return
    paths = list(map(_path_of, lines, letters))
    for run in _RUN.finditer("".join(map(_letter, lines, letters, paths))):
        rows = range(*run.span())
        yield from _below_files(
            lines, rows, {row: paths[row] for row in rows if paths[row] and row not in pinned}
        )


def unfold(folder: str, root: str, lines: list[str]) -> list[str]:
    """`folder` and `root` are as the note words them."""
    folder, root, path, out = _named_in(folder), _named_in(root), "", []
    for line in lines:
        if number := _NUMBER.match(line):
            out.append(f"{'' if ':' in line else root}{path}{number[1]}{line}")
        elif _HEADING.fullmatch(line):
            path = folder + line[:-1]
        else:
            out.append(line)
    return out


def headings(form: str) -> set[int]:
    """The rows that name a file. A reference must leave them, or the hits below would seem another file's."""
    return beginning(form, _HEADING_LINE) if " are hits by file" in form else set()


def _named_in(words: str) -> str:
    return next((word for word in words.split(" ") if word.endswith("/")), "")


def _path_of(line: str, letter: str) -> str:
    found = None if letter in (kinds.TAKEN, kinds.LOG) else _HIT.match(line)
    return (found[1] or found[2]) if found else ""


def _letter(line: str, letter: str, path: str) -> str:
    if path:
        return kinds.HIT
    may_stand_whole = not (letter == kinds.TAKEN or _NUMBER.match(line) or _HEADING.fullmatch(line))
    return kinds.OTHER if may_stand_whole else kinds.TAKEN


def _root(paths: list[str]) -> str:
    """Claude Code gives the whole path on a line without a colon, and a relative one on the others."""
    relative = [f"/{path}" for path in dict.fromkeys(paths) if path[0] != "/"]
    whole = next((path for path in paths if path[0] == "/"), "")
    return next((whole[: 1 - len(path)] for path in relative if whole.endswith(path)), "")


def _below_files(lines: list[str], rows: range, paths: dict[int, str]) -> Iterator[Fold]:
    """A line that has no place in `paths` stays whole."""
    root = _root(list(paths.values()))
    files = {
        row: path if ":" in lines[row] else path.removeprefix(root)
        for row, path in paths.items()
        if ":" in lines[row] or path.startswith(root)
    }
    folder = "".join(commonprefix(list(files.values())).rpartition("/")[:2])  # noqa: RUF071 (cut at a slash)
    out, current = list[str](), ""
    for row in rows:
        if row in files and files[row] != current:
            out.append(f"{(current := files[row]).removeprefix(folder)}:")
        out.append(lines[row][len(paths[row]) + 1 :] if row in files else lines[row])
    folder, root = folder and f" in {folder}", root and f", and under {root} if they have no colon"
    if unfold(folder, root, out) == lines[rows.start : rows.stop]:
        yield from if_it_saves(
            lines, rows, [notes.HITS.write(count=len(out), folder=folder, root=root), *out]
        )


def _unnumbered(lines: list[str], letters: str, pinned: set[int]) -> Iterator[Fold]:
    found = list(map(_UNNUMBERED_HIT.match, lines)) if kinds.OTHER * 2 in letters else []
    if not any(found):
        return
    paths = [
        each[0] if each and row not in pinned and letters[row] == kinds.OTHER else ""
        for row, each in enumerate(found)
    ]
    for path, rows in groups(paths):
        if path and len(rows) > 1:
            rests = [lines[row][len(path) :] for row in rows]
            yield from if_it_saves(
                lines, rows, [notes.BEGINNING.write(count=len(rows), beginning=path), *rests]
            )
