"""Output that travels escaped inside one line of JSON, as in Codex's code mode."""

import json
import re
from collections.abc import Callable, Iterator

from distil.compressor.digests.options import Edit, Options

_ENVELOPE = re.compile(r'\n(?:Output: )?\[?\{"[^\n]{400,}+')
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_SHORTEST = 400


def strings(text: str, options: Options, condense: Callable[[str, Options], str]) -> Iterator[Edit]:
    """Each long string is condensed as a text of its own, and escaped again as it was."""
    if "\\" not in text:
        return
    for line in _ENVELOPE.finditer("\n" + text):
        start, end = line.start(), line.end() - 1
        pieces, cursor = [], start
        for found in _STRING.finditer(text, start, end):
            if found.end() - found.start() >= _SHORTEST:
                pieces += (text[cursor : found.start()], _rewritten(found[0], options, condense))
                cursor = found.end()
        if pieces:
            yield start, end, "".join([*pieces, text[cursor:end]])


def _rewritten(literal: str, options: Options, condense: Callable[[str, Options], str]) -> str:
    try:
        inner = json.loads(literal)
    except ValueError:
        return literal
    short = condense(inner, options)
    if len(short) < len(inner):
        # Lines survive byte for byte only in a spelling that gives back the original.
        for ascii_only in (False, True):
            if json.dumps(inner, ensure_ascii=ascii_only) == literal:
                return json.dumps(short, ensure_ascii=ascii_only)
    return literal
