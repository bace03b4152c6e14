"""The order of work. Each stage claims spans of the text, and what lies between goes to the next."""

from collections.abc import Callable, Iterator

from distil.compressor.digests import (
    escaped,
    git,
    listings,
    logs,
    markup,
    records,
    repeats,
    runners,
    search,
    source,
    tables,
)
from distil.compressor.digests.options import Edit, Options
from distil.compressor.digests.sheet import Sheet

_SHORTEST = 200


def condense(text: str, options: Options, first: int = 0) -> str:
    if len(text) < _SHORTEST:
        return text
    for following, stage in enumerate(_STAGES[first:], first + 1):
        pieces: list[str] = []
        cursor = 0
        for start, end, replacement in stage(text, options):
            pieces += (condense(text[cursor:start], options, following), replacement)
            cursor = end
        if pieces:
            return "".join([*pieces, condense(text[cursor:], options, following)])
    return _fold_lines(text, options)


def _fold_lines(text: str, options: Options) -> str:
    sheet = Sheet(text, options)
    for fold in _FOLDS:
        fold(sheet)
    return sheet.render()


def _escaped(text: str, options: Options) -> Iterator[Edit]:
    return escaped.strings(text, options, condense)


_STAGES: tuple[Callable[[str, Options], Iterator[Edit]], ...] = (
    source.reminders,
    _escaped,
    git.diffs,
    markup.pages,
    source.literals,
    git.commits,
    records.runs,
    records.documents,
)
_FOLDS: tuple[Callable[[Sheet], None], ...] = (
    runners.fold_passes,
    runners.fold_steps,
    listings.fold_entries,
    listings.fold_paths,
    search.fold,
    tables.fold_delimited,
    tables.fold_aligned,
    logs.fold,
    repeats.fold_blocks,
    repeats.fold_series,
    repeats.fold_beginnings,
)
