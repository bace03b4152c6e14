"""Lines that report a failure. They keep their spelling, so whatever searches a prompt still finds them.

The test is narrower than the digests' own, since a lossless form drops no line whether it passes or not.
"""

import re

from distil.compressor.lossless import rows

_SIGNS = (r"Error(?:(?<=\wError)\b|:)", "ERROR", r"FA(?:IL|TAL)", "Traceback", r"Ex(?:ception\b|it code)")
_FAILURES = list(map(re.compile, _SIGNS))
_EXIT_SIGNS = (
    r"xit(?:ed)?(?:[ _-]?(?:[cC]ode|[sS]tatus|with)|[ :=(]+-?\d)",
    "EXIT",
    r"eturn[ _]?[cC]ode",
    r"rc=(?<!\wrc=)",
)
_EXIT_CODES = list(map(re.compile, _EXIT_SIGNS))
_LONGEST = 400


def is_failure(text: str) -> bool:
    return any(sign.search(text) for sign in _FAILURES)


def failure_rows(text: str) -> set[int]:
    """The lines, counted from 0."""
    return rows.matching(text, _FAILURES)


def exit_code_rows(text: str) -> set[int]:
    return rows.matching(text, _EXIT_CODES)


def failure_lines(text: str) -> set[str]:
    """As they are spelled, also inside an escaped string. A very long line is data, and no report."""
    if not is_failure(text):
        return set()
    flat = text.replace("\\n", "\n")
    lines = flat.split("\n")
    return {lines[row].strip() for row in failure_rows(flat) if len(lines[row]) < _LONGEST}
