"""Estimates of o200k token counts. They need no vocabulary, which takes longer to load than most audits run.

On English, code, logs and JSON an estimate is usually within a tenth of the count.
"""

import re

from distil.wire.tokens import count

_CONSONANT, _VOWEL, _SIGN = rb"[b-df-hj-np-tv-xz]", rb"[aeiouy]", rb"[!-/:-@\[-`{-~]"
_WORD = rb"[A-Z]?(?:%b{0,2}+%b{1,2}+){1,4}+%b{0,3}+" % (_CONSONANT, _VOWEL, _CONSONANT)
_LIKELY_TOKENS = (
    rb"[ .(_/'-]?(?:%b|[A-Z]{1,4}(?![a-z])|[A-Z]?[a-z]{1,2})" % _WORD,  # A word of up to four syllables.
    rb"\d{1,3}",
    rb" ?(%b)(?:\1{2,40}|%b{0,2})\n*" % (_SIGN, _SIGN),
    rb"\s+?(?= \S)|\s+",
    rb" ?(?:(?:[\xc2-\xdf].){1,4}|(?:[\xe0\xe1]..){1,3}|[\x80-\xff]{1,5})",  # Alphabets, then ideographs.
    rb".",
)
_LIKELY_TOKEN = re.compile(b"|".join(_LIKELY_TOKENS), re.DOTALL)
_PIECES, _PIECE = 10, 200
"""A longer text is judged by so many evenly spaced pieces of so many characters."""
_MOST_BYTES_A_CHARACTER = 1.1
_SHORT = 400


def estimate(text: str) -> int:
    sample = _sample_of(text)
    tokens = _LIKELY_TOKEN.subn(b"", sample.encode(errors="surrogatepass"))[1]
    return tokens and round(tokens * len(text) / len(sample))


def close_estimate(text: str) -> int:
    """A longer text that is far from ASCII is counted, since its estimate can be off by half."""
    sample = _sample_of(text)
    size = len(sample.encode(errors="surrogatepass"))
    return count(text) if size > max(_SHORT, _MOST_BYTES_A_CHARACTER * len(sample)) else estimate(text)


def _sample_of(text: str) -> str:
    if len(text) <= _PIECES * _PIECE:
        return text
    starts = (number * (len(text) - _PIECE) // (_PIECES - 1) for number in range(_PIECES))
    return "".join(text[start : start + _PIECE] for start in starts)
