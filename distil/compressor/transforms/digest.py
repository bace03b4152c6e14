"""Shortens a result by itself: a lossless form or, where text may be dropped and that pays, a digest."""

import re
from functools import lru_cache

from distil.compressor.digests import digest
from distil.compressor.lossless import reformat
from distil.compressor.transforms.protocol import Result

_WORD = re.compile(r"\w[\w./-]{2,}\w")
_NAMES_SOMETHING = re.compile(r"[\d_./-]|.[A-Z]")
_MOST_TERMS = 16
_MOST_HITS = 8
"""A term that occurs more often than this picks nothing out."""
_FAR_SHORTER = 0.3
"""No lossless form comes near a digest of this share of its original."""
_WORTH_DROPPING = 0.9
_BULK = 8000


def digest_output(result: Result) -> str | None:
    text = result.text
    short = None if result.lossless or _may_be_edited(result) else _digest(result)
    if short and len(short) < _FAR_SHORTER * len(text):
        return short
    # Where the provider holds the call, a document on several lines may be a file that the agent has read.
    may_be_a_file = result.call is None and text.startswith(("{\n", "[\n"))
    form = text if may_be_a_file else reformat(text, result.call, is_file=result.is_file)
    return short if short and len(short) < _WORTH_DROPPING * len(form) else form


def _may_be_edited(result: Result) -> bool:
    """Any file that is read, except bulk data that the agent only pages through.

    That shows only if it opens other files with a read tool. Otherwise it reads in a shell before it edits.
    """
    call = result.call
    if not (call and call.reads):
        return False
    if len(result.text) < _BULK or not call.pages_data(result.text):
        return True
    calls = [source.call for source in result.sources()]
    opened = [each.label for each in calls if each.is_read_tool or each.is_edit]
    stems = "|".join([re.escape(name.lstrip(".").partition(".")[0]) for name in call.reads])
    is_named = re.compile(rf"(?i)(?<![a-z])(?:{stems})(?![a-z])").search
    is_wanted = is_named(result.question) or any(name in label for name in call.reads for label in opened)
    return bool(is_wanted) or not any(each.is_read_tool for each in calls)


def _digest(result: Result) -> str | None:
    """It keeps the lines that the user's question names."""
    keep = tuple(term for term in _terms(result.question) if 0 < result.text.count(term) <= _MOST_HITS)
    short = digest(result.text, handle=result.handle, keep=keep)
    # A digest leaves escaped output escaped.
    return reformat(short) if short and not keep and "\\n" in short else short


@lru_cache(maxsize=256)
def _terms(question: str) -> list[str]:
    """Identifiers, paths and numbers: plain words would match by chance."""
    words = dict.fromkeys(_WORD.findall(question))
    return list(filter(_NAMES_SOMETHING.search, words))[:_MOST_TERMS]
