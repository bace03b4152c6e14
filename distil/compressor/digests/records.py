"""JSON, JSON Lines and Python reprs.

Values are found by regex and never parsed. So each keeps its spelling, and a document that a client cut
short folds as well as a whole one. Nesting past the patterns' depth is simply not matched.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from distil.compressor import kinds
from distil.compressor.digests import pins, tables
from distil.compressor.digests.options import Edit, Options, Span

_STRING = r""""[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'"""
_DEPTH = 6


def _inside(depth: int) -> str:
    nested = rf"|[\[{{]{_inside(depth - 1)}[\]}}]" if depth else ""
    return rf"""(?:[^"'\[\]{{}}\\]++|{_STRING}{nested})*+"""


_RECORD = re.compile(rf"""\{{(?=\s*+["']){_inside(_DEPTH)}\}}""")
_BETWEEN = re.compile(r",\s*+|\r?\n")
_CALL = rf"""\((?:[^"'()]++|{_STRING}){{0,50}}+\)"""  # As in datetime.date(2026, 1, 2).
_VALUE = rf"{_STRING}|[\[{{]{_inside(_DEPTH - 1)}[\]}}]|[\w.+-]++(?:{_CALL})?"
_MEMBER = re.compile(rf"\s*+({_STRING})\s*+:\s*+({_VALUE})\s*+(?:,|\}}\Z)|(?s:.++)")
_DOCUMENT = re.compile(r"^(?:Output: )?[\[{]\r?\n(?:[ \t][^\n]*+\n)++[\]}]\r?$", re.MULTILINE)
_JSON_LINES = re.compile(
    rf"(?:\s*+(?:(?:{_STRING}) ?: ?)?(?:{_STRING}|[-\d][\d.eE+-]*+|true|false|null|[\[\]{{}}]++)"
    r",?[ \r]*+(?:\n|\Z))++"
)
_MARGIN = re.compile(r"\n(?=\S)")
_OPENING = re.compile(r"""(?:Output: )?(?:[\[{](?:[\[{ ]*+(?P<quote>["'])|[\[{ ]*+\r?\n))""")
_CUT = re.compile(r"(?:truncated|omitted|output saved to)[^\n]*+\s*+\Z")
_ASSIGNED = re.compile(r"[=(:] ?\[\s*+\Z")
_FEWEST = 4
_LARGEST_CONFIG = 6000


def runs(text: str, options: Options) -> Iterator[Edit]:
    """Records in a row become a table, and a long table a sample with a summary."""
    if "{" not in text:
        return
    pinned: list[Span] | None = None
    margin = scanned = 0
    for run in _find_runs(text):
        for found in _MARGIN.finditer(text, scanned, run[0][0] + 1):
            margin = found.end()
        scanned = run[0][0]
        is_log = kinds.classify([text[slice(*run[0])]]) == kinds.LOG and text[run[0][1]] != ","
        if is_log or not _is_data(text, margin, run[0][0]):
            continue
        pinned = pins.pinned_spans(text, options.keep) if pinned is None else pinned
        # Pinned records at either end stay where they are, since their lines can reach past the run.
        free = [at for at, span in enumerate(run) if not pins.overlaps(pinned, *span)]
        if len(free) >= _FEWEST and (table := _table(text, run, free, pinned)):
            start, end = run[free[0]][0], run[free[-1]][1]
            if len(table) < end - start:
                before, after = text[start - 1 : start].strip(), text[end : end + 1].strip(",\r\n")
                yield start, end, ("\n" if before else "") + table + ("\n" if after else "")


def documents(text: str, options: Options) -> Iterator[Edit]:
    """Large JSON loses its indentation. A small document may be a settings file that an edit will quote."""
    if len(text) < _LARGEST_CONFIG or ("\n}" not in text and "\n]" not in text):
        return
    for found in _DOCUMENT.finditer(text):
        body = found[0].removeprefix("Output: ")
        if len(body) >= _LARGEST_CONFIG and _JSON_LINES.fullmatch(body):
            short = _unindented(body, pins.pinned_lines(body, options.keep))
            yield found.end() - len(body), found.end(), short


def _is_data(text: str, margin: int, start: int) -> bool:
    """Whether the last unindented line before a record opens a document, not a statement of a program."""
    above = text[max(0, margin - 300) : margin]
    if _CUT.search(above) or _CUT.search(text[margin : margin + 300].partition("\n")[0]):
        return True
    opening = _OPENING.match(text, margin, margin + 100)
    if opening is None or _ASSIGNED.search(above):
        return False
    # Records in the other kind of quotes are inside a string.
    return opening["quote"] != '"' or text[start + 1] != "'"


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


def _table(text: str, run: Sequence[Span], free: Sequence[int], pinned: Sequence[Span]) -> str | None:
    records = [_members(text[start:end]) for start, end in run]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    if not all(records) or len(names) * len(records) > 3 * sum(map(len, records)):
        return None
    columns = {name: [record.get(name, "") for record in records] for name in names}
    constants = {name: column[0] for name, column in columns.items() if len(set(column)) == 1}
    varying = [name for name in names if name not in constants] or names
    rows = list(zip(*[columns[name] for name in varying], strict=True))
    sampled = tables.sample([name[1:-1] for name in varying], rows)
    same = ",".join([f"{name}:{value}" for name, value in constants.items()])
    lines = [f"[{len(rows)} records as rows of {','.join(varying)}{same and '; all have '}{same}]"]
    may_change = set(free)
    hidden = may_change - sampled[0] if sampled else set()
    for (is_free, is_hidden), group in groupby(
        range(free[0], free[-1] + 1), key=lambda at: (at in may_change, at in hidden)
    ):
        ats = list(group)
        if not is_free:
            lines.append(_original(text, run[ats[0]][0], run[ats[-1]][1], pinned))
        else:
            lines += [f"[… {len(ats)}]"] if is_hidden else [",".join(rows[at]) for at in ats]
    if sampled:
        lines.append(f"[{len(rows)} records, {len(rows) - len(hidden)} shown: {sampled[1]}]")
    return "\n".join(lines)


def _members(record: str) -> dict[str, str]:
    """Empty where the record is no plain mapping, or repeats a key."""
    pairs = _MEMBER.findall("".join(map(str.strip, record.split("\n"))), 1)
    members = dict(pairs)
    return members if len(members) == len(pairs) and "" not in members else {}


def _original(text: str, start: int, end: int, pinned: Sequence[Span]) -> str:
    """Records that hold a pin, in their own spelling, and each pinned line whole."""
    lead = text[max(0, start - 200) : start].rpartition("\n")[2]
    start -= len(lead) if lead.isspace() else 0
    rest = text[end : end + 200].partition("\n")[0]
    own = text[start:end] + ("" if rest.strip(", \t\r") else rest)
    held = set()
    for row, line in enumerate(own.split("\n")):
        if pins.overlaps(pinned, start, start + len(line)):
            held.add(row)
        start += len(line) + 1
    return _unindented(own, held)


def _unindented(text: str, pinned: set[int]) -> str:
    lines = text.split("\n")
    joined = "".join([f"\n{line}\n" if row in pinned else line.strip() for row, line in enumerate(lines)])
    return joined.replace("\n\n", "\n").strip("\n")
