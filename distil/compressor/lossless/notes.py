"""The lines that a lossless form adds. Each is a sentence that tells a model what it stands for.

A form with notes ends in a *seal*, a checksum of the form and its call. A tool's own output may look like
a form, as when an agent reads this package's snapshots. That has no valid seal, so it is never undone.
"""

import re
from zlib import crc32

from distil.compressor import exact

HOLE = "<*>"


class Note:
    """A wording with `{fields}`, and the pattern that reads each field back."""

    def __init__(self, wording: str, **fields: str) -> None:
        self.write = f"[{wording}]".format
        parts = re.split(r"\{(\w+)\}", f"[{wording}]")
        groups = [f"({fields.get(part, '[0-9]{1,9}')})" for part in parts[1::2]]
        parts[::2], parts[1::2] = map(re.escape, parts[::2]), groups
        self.pattern = "".join(parts)
        self.read = re.compile(self.pattern).fullmatch


NUMBERED = Note("lines {first}-{last}{which}", which="(?:, only some numbered)?")
NUMBERED_OUTPUT = Note("lines {first}-{last} of the output, only some numbered")
SAME = Note(
    "{here} are the same as {there} in {place}",
    here=r'lines \d{1,9}-\d{1,9}|the next \d{1,9} lines(?:, after a leading "[-+ ]",)?',
    there=r"lines \d{1,9}-\d{1,9}|the first ones|those after the preceding line",
    place=".+",
)
AGAIN = Note("the same <{tag}> as before{opening}", tag=r"[\w-]+", opening='(?:: ".*…")?')
REPEATED = Note("the line above, {count} more times")
BEGINNING = Note('the next {count} lines each begin "{beginning}"', beginning=".+")
HITS = Note(
    "the next {count} lines are hits by file{folder}{root}",
    folder=r"(?: in \S*/)?",
    root=r"(?:, and under \S*/ if they have no colon)?",
)
NAMES = Note("in the next {count} lines, a space stands for a line break")
GO_PASSES = Note("the next {count} lines each had an === RUN line too")
DIFF = Note("git diff with a and b at {path}, {index}", path=r"\S+", index=r"index [\w. ]+")
PATTERN = Note("pattern {letter}: {shape}", letter="[A-Z]", shape=".+")
BY_LETTER = " the pattern whose letter comes first"
_FILLING = {"gap": r"tab|\||;", "shape": f": .+|{BY_LETTER}"}
LINES = Note(
    f"in the next {{count}} lines, {{gap}}-separated values fill each {HOLE} of{{shape}}", **_FILLING
)
RECORDS = Note(
    f"{{count}} records, one a line; {{gap}}-separated values fill each {HOLE} of{{shape}}", **_FILLING
)
UNESCAPED = Note("unescaped: {how}", how=r"[\w ,]+")
END_OF_UNESCAPED = Note("end of unescaped text")
OWN_PATH = Note("path as in the call")
"""The one note that stands within a line."""
_SEAL = Note("#{check}", check="[0-9]{6}")

_WHOLE_LINES = (
    *(NUMBERED, NUMBERED_OUTPUT, SAME, AGAIN, REPEATED, BEGINNING, HITS, NAMES, GO_PASSES, DIFF, PATTERN),
    *(LINES, RECORDS, UNESCAPED, END_OF_UNESCAPED, _SEAL),
)
is_note = re.compile("|".join([note.pattern for note in _WHOLE_LINES])).fullmatch
_OPENING = re.compile(
    r"\[(?:lines \d++-\d++(?:\]|, only| are the| of the output)|(?:in )?the next \d|the same <"
    r"|the line above,|\d++ records, one|unescaped: |end of unescaped|path as in the call\]"
    r"|git diff with a |pattern [A-Z]: |#\d{6}\](?![^\n]))"
)


def has_notes(text: str) -> bool:
    """Also within a line, since cutting off a line's number or path could leave a note."""
    return _OPENING.search(text) is not None


def has_references(form: str) -> bool:
    return " are the same as " in form or "[the same <" in form


def sealed(form: str, call: str) -> str:
    check = crc32(exact.encode(call + form)) % 1_000_000
    return f"{form}\n{_SEAL.write(check=f'{check:06}')}"


def unsealed(text: str, call: str) -> str | None:
    """None unless `text` is a form that was made for this call."""
    form, _, last = text.rpartition("\n")
    return form if _SEAL.read(last) and sealed(form, call) == text else None
