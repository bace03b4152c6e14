"""What a terminal, or a client's shell tool, adds around the output itself."""

import re
from collections.abc import Sequence

from distil.compressor.digests.source import is_code

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)")
_QUOTED_ESCAPE = re.compile(r"""[=(:,] ?["']\x1b""")
_PROGRESS = re.compile(r"\d ?%|\d/\d|\d ?[kKMG]i?B|[#=█━]{3}|[⠀-⣿]|\d:\d\d|\.\.\. $|^[\s|/\\-]*+$")
_WRAPPER = re.compile(
    r"</?(?:untrusted_context|persisted-output|output|stdout|stderr)>|\$ |Chunk ID: |Exit Code: |Output:$"
    r"|\(\d+ rows\)"
)


def uncoloured(text: str) -> str:
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def last_frame(line: str) -> str:
    """What is left of a progress bar that redraws itself with carriage returns."""
    *earlier, last = line.rstrip("\r").split("\r")
    if earlier and all(map(_is_progress, earlier)):
        return last
    return line


def _is_progress(frame: str) -> bool:
    return _PROGRESS.search(frame) is not None and (frame.endswith(("%", ". ")) or not is_code(frame))


def lines_that_quote_escapes(lines: Sequence[str]) -> set[int]:
    """Source can hold a raw escape character in a string."""
    return {row for row, line in enumerate(lines) if "\x1b" in line and _QUOTED_ESCAPE.search(line)}


def is_wrapper(line: str) -> bool:
    return _WRAPPER.match(line) is not None
