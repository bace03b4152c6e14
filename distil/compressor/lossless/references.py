"""Lines that an earlier result or call already shows, replaced by a note that says where.

A reference points only at lines that are in view, never at another reference. It gives line numbers only
where they are the file's own. Elsewhere it goes by the line before it, which occurs once in the text named.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from heapq import nlargest
from itertools import groupby, islice, takewhile
from typing import NamedTuple

from distil.compressor.lossless import cost, failures, hits, notes, numbering, strings
from distil.compressor.lossless.pages import Page, Stretch, length_of
from distil.compressor.lossless.sources import (
    BOILERPLATE,
    SAMPLED,
    SHORTEST_TELLING,
    Source,
    Summary,
    named,
    opening_of,
)

Sources = Callable[[], Iterable[Source]]
"""Nearest first."""

_SMALLEST = 200
_FARTHEST_SOURCE, _FARTHEST_LINE = 200, 12_000
"""How far back it looks, which bounds the cost of a turn. Only telling lines count."""
_NEAR_LINE = 2000
"""Past so many, a source is judged by its sample."""
_CANDIDATES = 4
_MOSTLY_GONE = 6
"""Once a text is so many times shorter, no other source is tried."""
_FEWEST = 3
_SHORT_RUN = 20
_REACH = 4
"""Context may grow to so many times its least length."""
_DEFINITION = re.compile(numbering.DEFINITION)
_LEAST_SAVED = 8
_FIRST, _AFTER = "the first ones", "those after the preceding line"
# What clients put around a file that has no line numbers.
_WRAPPER = re.compile(
    r"$|</?[a-z_-]+>(?:\d+</\w+>)?$|Output:$|Chunk ID: |Wall time: |Process (?:exited|Group)|Exit [Cc]ode"
    r'|Original token count: |\{"(?:chunk_id|output)":|"[,}]'
    r"|IMPORTANT: The file|Status: Showing|Action: To read|--- FILE"
)
_DIFF_MARKS = ("+", "-", " ")
_GONE = "the request does not hold what this points at: "


class _Base:
    def __init__(self, source: Source, name: str, nearer: list[Source]) -> None:
        """`nearer` are the other texts of the same result that a reader would try first."""
        self.source, self.name, self.nearer, self.page = source, name, nearer, Page(source.text())

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.page.lines)

    @cached_property
    def rivals(self) -> list[Page]:
        return [Page(source.text()) for source in self.nearer]


class _Run(NamedTuple):
    start: int
    end: int
    shift: int
    """Added to a row here, it gives the row in the base."""


def refer(text: str, sources: Sources, context: int) -> str:
    """`context` lines stay on either side of what is new."""
    if not _SMALLEST <= len(text) <= cost.LARGEST:
        return text
    page, near = Page(text), list(_within_reach(sources()))
    page = page.without_escapes() if strings.BUT_FOR_FAILURES in text else page
    out: list[str | None] = list(page.shown)
    taken = {*page.notes, *_again(text, page, out, near), *failures.exit_code_rows(text)}
    taken |= {row + 1 for row in page.notes if notes.NUMBERED.read(page.shown[row])}
    taken |= hits.headings(text)
    failing = cache(partial(failures.failure_rows, text))
    for view in (page, page.without_marks()) if not context and "\n@@ -" in text else (page,):
        for base in _likeliest(view, near, context):
            for run in _shared(view, base.page):
                here, there = view.stretch_at(run.start), base.page.stretch_at(run.start + run.shift)
                if view is not page and here.mark not in _DIFF_MARKS:
                    continue
                same_numbers = here.number(run.start) == there.number(run.start + run.shift)
                if here.has_every_number and not (there.has_every_number and same_numbers):
                    continue
                pinned = () if _spelled_alike(here, there, base.source) else failing()
                rows = _beyond_context(view, run, here, context)
                for piece in _pieces(rows, [row not in taken and row not in pinned for row in rows]):
                    taken.update(_replace(view, out, piece, run.shift, base))
            if sum(map(len, filter(None, out))) < max(_SMALLEST, len(text) // _MOSTLY_GONE):
                break
    return text if out == page.shown else "\n".join([line for line in out if line is not None])


def resolve(form: str, sources: Sources) -> str:
    """Undoes references and the thinning of line numbers."""
    page, out, previous = Page(form), list[str](), ""
    for stretch in page.stretches:
        lines = page.lines[stretch.start : stretch.end]
        note = lines[0] if stretch.start in page.notes else ""
        if found := notes.SAME.read(note):
            mark = found[1].partition('"')[2][:1]
            lines = [mark + line for line in _lines_meant(found, previous[len(mark) :], sources())]
        elif found := notes.AGAIN.read(note):
            lines = _boilerplate((found[1], found[2]), sources()).split("\n")
            if lines == [""]:
                raise LookupError(_GONE + note)
        elif notes.NUMBERED.read(note):
            continue
        previous, style = lines[-1], stretch.style
        out += [style.prefix(n) + line for n, line in enumerate(lines, stretch.first)] if style else lines
    return "\n".join(out)


def _spelled_alike(here: Stretch, there: Stretch, source: Source) -> bool:
    """Whether a line that reports a failure reads there as it does here."""
    if here.style:
        return there.style is not None and there.style.separator == here.style.separator
    return not (here.mark or source.is_argument)  # Some APIs carry arguments escaped.


def _within_reach(sources: Iterable[Source]) -> Iterator[tuple[Source, Summary]]:
    lines = 0
    for source in islice(sources, _FARTHEST_SOURCE):
        yield source, (summary := source.summary)
        if (lines := lines + len(summary.hashes)) > _FARTHEST_LINE:
            return


def _likeliest(page: Page, near: list[tuple[Source, Summary]], context: int) -> Iterator[_Base]:
    """Those that share the most lines with the page, if that could be more than its context."""
    wanted = {hash(line) for line in page.lines if len(line) >= SHORTEST_TELLING}
    shared, lines = list[int](), 0
    for _, summary in near:
        is_far, lines = lines > _NEAR_LINE, lines + len(summary.hashes)
        shared.append(
            SAMPLED * len(wanted.intersection(summary.sample))
            if is_far
            else len(wanted.intersection(summary.hashes))
        )
    least = max(1, min(_FEWEST + context // 2, len(wanted) // 2))
    for at in nlargest(_CANDIDATES, range(len(near)), key=shared.__getitem__):
        if shared[at] >= least:
            *nearer, (source, name) = named(source for source, _ in near[: at + 1])
            yield _Base(
                source, name, [x for x, _ in nearer if x.call is source.call and x.part == source.part]
            )


def _shared(page: Page, base: Page) -> Iterator[_Run]:
    """Runs of lines that both have, none of which crosses a note."""
    lines, others = page.lines, base.lines
    places = dict(zip(reversed(others), range(len(others) - 1, -1, -1), strict=True))
    row = floor = 0
    while row < len(lines):
        place = places.get(lines[row]) if len(lines[row]) >= SHORTEST_TELLING else None
        if place is None:
            row += 1
            continue
        here, there, shift = page.stretch_at(row), base.stretch_at(place), place - row
        start, end = row, row + 1
        least, most = max(floor, here.start, there.start - shift), min(here.end, there.end - shift)
        while start > least and lines[start - 1] == others[start - 1 + shift]:
            start -= 1
        while end < most and lines[end] == others[end + shift]:
            end += 1
        if end - start >= _FEWEST or len(lines[row]) >= _SMALLEST:
            yield _Run(start, end, shift)
        # A short run may be a chance match, into which the true one reaches back.
        row, floor = end, end if end - start > _SHORT_RUN else max(floor, end - _SHORT_RUN)


def _beyond_context(page: Page, run: _Run, stretch: Stretch, context: int) -> range:
    """The rows that may go. No context is needed on a side where the file, or what was read of it, ends."""
    lines, start, end = page.lines, run.start, run.end
    if not context:
        return range(start, end)
    if end - start < _FEWEST:
        return range(0)
    is_content = any if stretch.style else _is_more_than_a_wrapper
    if is_content(lines[stretch.start : start]):
        start = _at_a_definition(lines, range(start + context, min(end, start + _REACH * context)), end)
    if is_content(lines[end : stretch.end]):
        end = _at_a_definition(lines, range(end - context, max(start, end - _REACH * context), -1), start)
    return range(start, end)


def _at_a_definition(lines: list[str], rows: range, otherwise: int) -> int:
    """An edit often quotes the rest of a function, so context goes on until the next one begins."""
    for row in rows:
        if not lines[row - 1] and _DEFINITION.match(lines[row]):
            return row
    return rows.stop if rows else otherwise


def _is_more_than_a_wrapper(lines: list[str]) -> bool:
    return not all(map(_WRAPPER.match, takewhile("<system-reminder>".__ne__, lines)))


def _pieces(rows: range, free: list[bool]) -> Iterator[range]:
    start = rows.start
    for is_free, group in groupby(free):
        piece = range(start, start := start + len(list(group)))
        if is_free:
            yield piece


def _replace(page: Page, out: list[str | None], rows: range, shift: int, base: _Base) -> range:
    """Returns the rows that it replaced, with the line that its note leans on."""
    here, there = page.stretch_at(rows.start), base.page.stretch_at(rows.start + shift)
    for start in rows[:_SHORT_RUN]:
        previous = page.lines[start - 1] if start and start - 1 not in page.notes else None
        if there.style:
            where = f"lines {there.number(start + shift)}-{there.number(rows.stop + shift) - 1}"
        elif start + shift == 0:
            where = _FIRST
        elif previous and base.counts[previous] == 1 and out[start - 1] == page.shown[start - 1]:
            where = _AFTER
        else:
            continue
        count = rows.stop - start
        if _row_meant(where, previous or "", base.page) == start + shift and not any(
            _row_meant(where, previous or "", rival) is not None for rival in base.rivals
        ):
            break
    else:
        return range(0)
    these = f"the next {count} lines" + (f', after a leading "{here.mark}",' if here.mark else "")
    if here.style:
        these = f"lines {here.number(start)}-{here.number(rows.stop) - 1}"
    note = notes.SAME.write(here=these, there=where, place=base.name)
    if not cost.saves("\n".join(page.shown[start : rows.stop]), note, _LEAST_SAVED):
        return range(0)
    out[start : rows.stop] = [note, *[None] * (count - 1)]
    return range(start - (where == _AFTER), rows.stop)


def _row_meant(where: str, previous: str, base: Page) -> int | None:
    if where == _FIRST:
        return 0
    if where == _AFTER:
        return base.lines.index(previous) + 1 if previous in base.lines else None
    return base.row_of(int(where.removeprefix("lines ").partition("-")[0]))


def _lines_meant(note: re.Match[str], previous: str, sources: Iterable[Source]) -> list[str]:
    these, where, place = note.groups()
    for source, name in named(sources):
        if name == place:
            base = Page(source.text())
            if (row := _row_meant(where, previous, base)) is not None:
                return base.lines[row : row + length_of(these)]
    raise LookupError(_GONE + note[0])


def _again(text: str, page: Page, out: list[str | None], near: list[tuple[Source, Summary]]) -> Iterator[int]:
    """Replaces boilerplate that stands outside a listing, and yields its rows."""
    row = cursor = 0
    for found in BOILERPLATE.finditer("\n" + text):
        row, cursor = row + text.count("\n", cursor, found.start()), found.start()
        block, stretch = found[0][1:], page.stretch_at(row)
        end, sources = row + block.count("\n") + 1, [source for source, _ in near]
        opening = "" if _boilerplate((found[1], ""), sources) == block else opening_of(found)
        note = notes.AGAIN.write(tag=found[1], opening=opening)
        is_known = _boilerplate((found[1], opening), sources) == block
        if is_known and not stretch.style and end <= stretch.end and cost.saves(block, note, _LEAST_SAVED):
            out[row:end] = [note, *[None] * (end - row - 1)]
            yield from range(row, end)


def _boilerplate(name: tuple[str, str], sources: Iterable[Source]) -> str:
    return next(filter(None, (source.summary.boilerplate.get(name) for source in sources)), "")
