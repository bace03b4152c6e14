"""JSON, JSON Lines and Python reprs.

Values are found by regex and never parsed. So each keeps its spelling, and a document that a client cut
short folds as well as a whole one. Nesting past the patterns' depth is simply not matched.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from distil.compressor.digests import pins, tables
from distil.compressor.digests.options import Edit, Options, Span

_STRING = r""""[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'"""
_DEPTH = 6


def _inside(depth: int) -> str:
    nested = rf"|[\[{{]{_inside(depth - 1)}[\]}}]" if depth else ""
    return rf"""(?:[^"'\[\]{{}}\\]++|{_STRING}{nested})*+"""


_RECORD = re.compile(rf"""\{{(?=\s*+["']){_inside(_DEPTH)}\}}""")
_BETWEEN = re.compile(r",\s*+|\r?\n")
_VALUE = rf"""{_STRING}|[\[{{]{_inside(_DEPTH - 1)}[\]}}]|[\w.+-]++(?:\({_inside(0).replace("{}", "{}()", 1)}\))?"""
_MEMBER = re.compile(rf"\s*+({_STRING})\s*+:\s*+({_VALUE})\s*+(?:,|\}}\Z)|(?s:.++)")
_BREAK = re.compile(r"\r?\n\s*+")
_DOCUMENT = re.compile(r"^(?:Output: )?[\[{]\r?\n(?:[ \t][^\n]*+\n)++[\]}]\r?$", re.MULTILINE)
_JSON_LINES = re.compile(
    rf"(?:\s*+(?:(?:{_STRING}) ?: ?)?(?:{_STRING}|[-\d][\d.eE+-]*+|true|false|null|[\[\]{{}}]++)"
    r",?[ \r]*+(?:\n|\Z))++"
)
_MARGIN = re.compile(r"\n(?=\S)")
_DATA_OPENING = re.compile(r"""(?:Output: )?(?:[\[{]\s*+(?:["'\[{]|$)|[\]}],?\s*$)""")
_ASSIGNMENT = re.compile(r"[=(\[{:]\s*$|[=(]\s*[\[{]")
_FEWEST = 4
_LARGEST_CONFIG = 6000


def runs(text: str, options: Options) -> Iterator[Edit]:
    """Records in a row become a table, and a long table a sample with a summary."""
    if "{" not in text:
        return
    pinned: list[Span] | None = None
    margin, scanned, is_data = 0, 0, True
    for run in _find_runs(text):
        start, end = run[0][0], run[-1][1]
        for found in _MARGIN.finditer(text, scanned, start + 1):
            margin = found.end()
        if margin >= scanned:
            is_data = _is_data(text[margin : margin + 200].partition("\n")[0])
        scanned = start
        if is_data:
            pinned = pins.pinned_spans(text, options.keep) if pinned is None else pinned
            table = _table(text, run, pinned, options.lossless)
            if table is not None and len(table) < end - start:
                yield start, end, table


def documents(text: str, options: Options) -> Iterator[Edit]:
    """Indented JSON loses its indentation. A small document may be a settings file that an edit will quote."""
    if len(text) < _LARGEST_CONFIG or ("\n}" not in text and "\n]" not in text):
        return
    for found in _DOCUMENT.finditer(text):
        body = found[0].removeprefix("Output: ")
        if len(body) >= _LARGEST_CONFIG and _JSON_LINES.fullmatch(body):
            yield (
                found.end() - len(body),
                found.end(),
                _unindented(body, pins.pinned_lines(body, options.keep)),
            )


def _is_data(outermost: str) -> bool:
    """Whether the unindented line above some records opens a document, not a statement of a program."""
    return _DATA_OPENING.match(outermost) is not None or not _ASSIGNMENT.search(outermost)


def _find_runs(text: str) -> Iterator[list[Span]]:
    cursor = 0
    while found := _RECORD.search(text, cursor):
        run = [found.span()]
        while (gap := _BETWEEN.match(text, run[-1][1])) and (found := _RECORD.match(text, gap.end())):
            run.append(found.span())
        if len(run) >= _FEWEST:
            yield run
        # Too few records may each hold a run of their own.
        cursor = run[-1][1] if len(run) >= _FEWEST else run[0][0] + 1


def _table(text: str, run: Sequence[Span], pinned: Sequence[Span], lossless: bool) -> str | None:
    records = [_members(text[start:end]) for start, end in run]
    names = list(dict.fromkeys([name for record in records for name in record]))
    if not all(records) or len(names) * len(records) > 3 * sum(map(len, records)):
        return None
    rows = [[record.get(name, "") for name in names] for record in records]
    held = {at for at, (start, end) in enumerate(run) if pins.overlaps(pinned, start, end)}
    if len(held) == len(run):
        return None
    sampled = None if lossless else tables.sample([name[1:-1] for name in names], rows)
    shown = sampled[0] | held if sampled else range(len(rows))
    first = rows[0]
    varying = [at for at in range(len(names)) if any(row[at] != first[at] for row in rows)] or [0]
    constants = [f"{name}:{first[at]}" for at, name in enumerate(names) if at not in {*varying}]
    heading = f"[{len(rows)} records as rows of {','.join([names[at] for at in varying])}"
    lines = [heading + (f"; all have {','.join(constants)}]" if constants and not sampled else "]")]
    for is_shown, group in groupby(range(len(rows)), key=shown.__contains__):
        if is_shown:
            lines += [
                _original(text, run[at], pinned) if at in held else ",".join([rows[at][i] for i in varying])
                for at in group
            ]
        else:
            lines.append(f"[… {len(list(group))}]")
    if sampled:
        lines.append(f"[{len(rows)} records, {len(shown)} shown: {sampled[1]}]")
    return _framed(text, run, held, "\n".join(lines))


def _members(record: str) -> dict[str, str]:
    """Empty where the record is no plain mapping, or repeats a key."""
    pairs = _MEMBER.findall(_BREAK.sub("", record) if "\n" in record else record, 1)
    members = dict(pairs)
    return members if len(members) == len(pairs) and "" not in members else {}


def _original(text: str, record: Span, pinned: Sequence[Span]) -> str:
    """A record that holds a pin, in its own spelling, with the indentation and comma of its line."""
    start, end = record
    lead = text[max(0, start - 200) : start].rpartition("\n")[2]
    own = (lead if lead.isspace() else "") + text[start : end + text.startswith((",", "\r"), end)]
    if "\n" not in own:
        return own
    held, at = set(), start - len(lead) * lead.isspace()
    for row, line in enumerate(own.split("\n")):
        if pins.overlaps(pinned, at, at + len(line)):
            held.add(row)
        at += len(line) + 1
    return _unindented(own, held)


def _framed(text: str, run: Sequence[Span], held: set[int], table: str) -> str | None:
    """The table on lines of its own, unless that would part a pinned line."""
    for at in held:
        start, end = run[at]
        before = text[max(0, start - 400) : start].rpartition("\n")
        after = text[end : end + 400].partition("\n")
        is_short = (before[1] or start < 400) and (after[1] or len(text) - end < 400)
        if is_short and (before[2].strip() or after[0].strip(",\r")):
            return None
    start, end = run[0][0], run[-1][1]
    return (
        ("\n" if text[start - 1 : start].strip() else "")
        + table
        + ("\n" if text[end : end + 1].strip() else "")
    )


def _unindented(text: str, pinned: set[int]) -> str:
    lines = text.split("\n")
    joined = "".join([f"\n{line}\n" if row in pinned else line.strip() for row, line in enumerate(lines)])
    return joined.replace("\n\n", "\n").strip("\n")
