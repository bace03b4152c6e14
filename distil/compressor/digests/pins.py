"""What no digest may touch: failures, tallies, exit codes, stack frames and the caller's quotes."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from distil.compressor.digests.options import Span, merged

# On a longer line, such as minified JSON, a failure pins its own record rather than the whole line.
_LONG_LINE = 1000
# A field that says that nothing went wrong, or a part of a path.
_UNSET = (
    r"""(?!/|\.[a-z]{1,4}\b(?!\()|\\?["']?[:=] ?(?:null|None|<?nil>?|[fF]alse|""|''|\[\]|\{\})(?![\w-]))"""
)
_WORD = r"(?<![a-zA-Z])(?i:{})(?![a-zA-Z_])"

# Substring search is some fifty times faster than an alternation. So each lower-case needle finds
# candidates, and its pattern, matched where the needle starts, decides.
_NEEDLES = {
    "err": rf"(?:ERRORS?|Errors?|(?<![a-zA-Z])errors?{_UNSET}|ERR|(?<![a-zA-Z])err(?=[:=!]){_UNSET}"
    r"|[Ee]rrno|[Ee]rrored)(?![a-z])",
    "fail": rf"FAIL|(?<![a-z_])fail(?:s|ed|ing|ures?)?\b{_UNSET}|Fail",
    "fatal": "FATAL|" + _WORD.format("fatal"),
    "traceback": "Traceback|" + _WORD.format("traceback"),
    "exception": rf"Exception|EXCEPTION|(?<![a-z_])exception\b{_UNSET}",
    "panic": _WORD.format("panic(?:ked)?"),
    "crit": _WORD.format("crit(?:ical)?"),
    "severe": "SEVERE",
    "emerg": _WORD.format("emerg(?:ency)?"),
    "exit": r"(?i:exit(?:ed)?(?:[ _]?(?:with|code|status)|[ :=(]+-?\d))",
    "abort": _WORD.format("abort(?:ed|ing)?"),
    "killed": r"Killed|(?<![a-z])killed",
    "crash": r"Crash|(?<![a-z_])crash(?:ed)?\b",
    "seg": _WORD.format("segfault|segmentation fault") + "|SEGV",
    "denied": _WORD.format("denied"),
    "refused": r"(?i:refused)",
    "timed out": r"(?i:timed out)",
    "not": r"(?i:(?:(?<=\bcan)|(?<=could ))not |not (?:ok|found)\b)",
    "unable": _WORD.format("unable"),
    "of memory": r"(?i:of memory)",
    "  at ": r"  at [^\n]{1,300}:\d",
    "\tat ": r"\tat \S",
    'file "': r'File "[^"\n]{1,300}", line \d',
    '"level":': r'"level": ?[56]0\b',
}
_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).islower())
_SIGNS = [
    (needle.encode().translate(None, _NOT_LETTERS), needle.encode(), re.compile(pattern).match)
    for needle, pattern in _NEEDLES.items()
]
# Each of these starts with a literal, which the regex engine skips to. The text must hold its letters.
_PATTERNS = [
    (b"pass", re.compile(r" pass(?:(?<=\d pass)(?:ed|ing)|ed[:=] ?\d)")),
    (b"tests", re.compile(r"Tests(?: run)?: +\d")),
    (b"", re.compile(r"\n[EF]\d{4} \d\d:")),
]
_SERVER_ERROR = re.compile(r"50(?<=[ =:]50)[0-4](?![\w.:-])")
_REQUEST = re.compile(r'(?:HTTP/[\d.]+"?|(?:GET|POST|PUT|PATCH|DELETE) \S+|(?i:status|code)"?[=:]?) ?$')
_CROSSES = "✗✘✕✖❌"


def pinned_spans(text: str, keep: Sequence[str]) -> list[Span]:
    """The spans of `text` that must survive, in order and disjoint."""
    return merged([*_failures(text), *quoted_spans(text, keep)])


def overlaps(spans: Sequence[Span], start: int, end: int) -> bool:
    after = bisect_left(spans, (end,))
    return after > 0 and spans[after - 1][1] > start


def line_numbers(text: str, spans: Sequence[Span]) -> set[int]:
    """The lines, from 0, that ordered `spans` touch."""
    numbers: set[int] = set()
    line = cursor = 0
    for start, end in spans:
        line += text.count("\n", cursor, start)
        cursor = start
        numbers.update(range(line, line + text.count("\n", start, end) + 1))
    return numbers


def pinned_lines(text: str, keep: Sequence[str]) -> set[int]:
    return line_numbers(text, pinned_spans(text, keep))


def quoted_spans(text: str, keep: Sequence[str]) -> Iterator[Span]:
    """Whole lines that hold a quote, or one line of it: line numbers may stand between its lines."""
    parts = {part for quote in keep for line in quote.split("\n") if len(part := line.strip()) > 3}
    for quote in parts.union(keep):
        at = text.find(quote)
        while at >= 0:
            end = text.find("\n", at + len(quote) - 1)
            end = len(text) if end < 0 else end
            yield text.rfind("\n", 0, at) + 1, end
            at = text.find(quote, max(at + 1, end - len(quote) + 1))


def _failures(text: str) -> Iterator[Span]:
    for at in _failure_offsets(text):
        before = text.rfind("\n", max(0, at - _LONG_LINE), at)
        after = text.find("\n", at, at + _LONG_LINE)
        if (before < 0 and at > _LONG_LINE) or (after < 0 and len(text) - at > _LONG_LINE):
            yield at, at + 1
        else:
            yield before + 1, len(text) if after < 0 else after


def _failure_offsets(text: str) -> Iterator[int]:
    lowered = text.encode("ascii", "replace").lower()  # Unlike str.lower, this keeps offsets.
    # Half of machine output is figures and punctuation, so its letters rule a needle out sooner.
    letters = lowered.translate(None, _NOT_LETTERS)
    for its_letters, needle, confirms in _SIGNS:
        at = lowered.find(needle) if letters.find(its_letters) >= 0 else -1
        while at >= 0:
            if confirms(text, at):
                yield at
            at = lowered.find(needle, at + 1)
    for its_letters, pattern in _PATTERNS:
        for found in pattern.finditer(text) if its_letters in letters else ():
            yield found.end() - 1
    for found in _SERVER_ERROR.finditer(text):
        if _REQUEST.search(text, max(0, found.start() - 120), found.start()):
            yield found.start()
    if not text.isascii() and any(cross in text for cross in _CROSSES):
        yield from (found.start() for found in re.finditer(f"[{_CROSSES}]", text))
