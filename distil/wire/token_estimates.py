"""Estimates of o200k token counts. They need no vocabulary, which takes longer to load than most audits run.

On English, code, logs and JSON an estimate is usually within a few percent: see docs/figures.md.
"""

import re

from distil.wire.tokens import count

_CONSONANT, _VOWEL, _SIGN = rb"[b-df-hj-np-tv-xz]", rb"[aeiouy]", rb"[!-/:-@\[-`{-~]"
_WORD = rb"[A-Z]?(?:%b{0,2}+%b{1,2}+){1,4}+%b{0,3}+" % (_CONSONANT, _VOWEL, _CONSONANT)
_LIKELY_TOKENS = (
    rb"[ .(_/-]?(?:%b|[A-Z]{1,4}(?![a-z])|[A-Z]?[a-z]{1,2})" % _WORD,  # A word of up to four syllables.
    rb"\d{1,3}",
    rb" ?(%b)(?:\1{2,40}|%b{0,2})\n*" % (_SIGN, _SIGN),
    rb"\s+?(?= \S)|\s+",
    rb" ?(?:(?:[\xc2-\xdf].){1,4}|(?:[\xe0\xe1]..){1,3}|[\x80-\xff]{1,5})",  # Alphabets, then ideographs.
    rb".",
)
_LIKELY_TOKEN = re.compile(b"|".join(_LIKELY_TOKENS), re.DOTALL)
_SLICE = 100_000
_MOST_BYTES_A_CHARACTER = 1.1
_SHORT = 400


def estimate(text: str) -> int:
    slices = (text[at : at + _SLICE].encode(errors="surrogatepass") for at in range(0, len(text), _SLICE))
    return sum(_LIKELY_TOKEN.subn(b"", each)[1] for each in slices)


def close_estimate(text: str) -> int:
    """A longer text that is far from ASCII is counted, since its estimate can be off by half."""
    opening = text[:_SLICE]
    size = len(opening.encode(errors="surrogatepass"))
    return count(text) if size > max(_SHORT, _MOST_BYTES_A_CHARACTER * len(opening)) else estimate(text)
