"""JSON without its spacing, and with its like records as tables. Numbers and strings keep their spelling."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from distil.compressor import exact
from distil.compressor.lossless import failures, notes, tables

STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_OPENING = re.compile(r'(?m)^(?:Output: )?(?=\{\s*+"|\[\s*+[\["{])')
_TOKEN = re.compile(rf'{STRING}?|[^ \t\r\n"]+')
_SCAN = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode
_CUT_SHORT = re.compile(r"\s*+(?:\S{0,8}\s*+\Z|\.\.\.|…|.{0,40}truncated)")
_MOST_MISSES = 20

_COLLECTION = re.compile(rf'\[(?=\[?[\[{{]")|\{{(?={STRING}:\{{")')
_KEY = re.compile(rf"{STRING}:")
_VALUE = re.compile(rf"((?<=:)(?:{STRING}|[\w.+-]++|\[[^\[\]{{}}]*+\])|^{STRING}(?=:))")
_FEWEST = 2
_LONG_ESCAPED = 1000
_MOST_PASSES = 8


def spans(text: str) -> Iterator[tuple[int, int]]:
    """The JSON documents that begin a line, also those that a client cut short."""
    cursor = misses = 0
    while misses < _MOST_MISSES and (opening := _OPENING.search(text, cursor)):
        start = opening.end()
        try:
            end = _SCAN(text, start)[1]
        except RecursionError:
            return
        except json.JSONDecodeError as error:
            misses += 1
            in_string = error.msg.startswith(("Unterminated", "Invalid"))
            end = error.pos if in_string or _CUT_SHORT.match(text, error.pos) else start
            if in_string:
                end = len(text) if (line_end := text.find("\n", end)) < 0 else line_end
        if end > start:
            yield start, end
        cursor = max(end, start + 1)


def compact(document: str) -> str:
    """A line that reports a failure keeps its spacing."""
    if ": " not in document and "\n" not in document and ", " not in document:
        return document
    if not failures.is_failure(document):
        return "".join(_TOKEN.findall(document))
    lines = document.split("\n")
    return "".join([x.strip() if failures.failure_lines(x) else "".join(_TOKEN.findall(x)) for x in lines])


def with_tables(document: str) -> Iterator[tuple[str, bool]]:
    """A compact document in pieces, each with whether it is a table."""
    cursor = at = 0
    budget = _MOST_PASSES * len(document)
    while budget > 0 and (found := _COLLECTION.search(document, at)):
        at = found.end()
        records = list(_records(document, at, is_map=found[0] == "{"))
        size = sum(map(len, records)) + len(records) - 1
        budget -= size if records else len(document) - at
        if table := table_of(records, notes.RECORDS):
            yield from ((document[cursor:at], False), (f"\n{table}\n", True))
            cursor = at = at + size
    yield document[cursor:], False


def table_of(records: list[str], note: notes.Note) -> str | None:
    """Records of a rare shape, and those that report a failure, stand whole among the rows."""
    if len(records) < _FEWEST or any(len(x) > _LONG_ESCAPED and x.count("\\n") > 20 for x in records):
        return None
    if any("\t" in record for record in records):
        return None
    patterns: dict[bytes, dict[int, list[str]]] = defaultdict(dict)
    for at, record in enumerate(records):
        if not failures.is_failure(record):
            pieces = _VALUE.split(record)
            patterns[exact.encode("\0".join(pieces[::2]))][at] = pieces
    table = tables.best_of(patterns)
    if table is None or (table.has_one_column and len(table.rows) < len(records)):
        return None
    heading = table.heading(note, len(records))
    if not table.repays(heading, len(records)):
        return None
    return "\n".join([*heading, *(table.rows.get(at, record) for at, record in enumerate(records))])


def _records(document: str, at: int, *, is_map: bool) -> Iterator[str]:
    """The whole elements of a list, or members of a map, from `at` on."""
    while True:
        key = _KEY.match(document, at) if is_map else None
        if is_map and key is None:
            return
        try:
            end = _SCAN(document, key.end() if key else at)[1]
        except (ValueError, RecursionError):
            return
        yield document[at:end]
        if document[end : end + 1] != ",":
            return
        at = end + 1
