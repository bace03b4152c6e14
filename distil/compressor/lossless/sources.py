"""The earlier texts that a reference may point at, and the words by which it names one."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from distil.compressor.calls import Call
from distil.compressor.lossless.cost import LARGEST
from distil.compressor.lossless.pages import Page

_TAG = r"(?:[a-z]{1,20}[-_]){0,3}(?:reminder|warning|instructions?|notice)"
BOILERPLATE = re.compile(rf"\n<({_TAG})>\n([^\n]{{0,24}}(?= )|)[^<]{{80,4000}}?\n</\1>(?![^\n])")
"""What a client appends to many results: its tag and its opening words."""
_SAVED_TO = re.compile(r"ull output (?:saved to|see):? (\S+)")


class Summary(NamedTuple):
    """What is kept of a text between requests, so that a new result need not read all the old ones."""

    hashes: "array[int]"
    boilerplate: dict[tuple[str, str], str]
    """By tag and opening. Under an empty opening stands the last one with that tag."""
    saved_to: str
    """The file in which the client says that it saved this output, because it was too long to show."""


class Source(NamedTuple):
    """A result as it was forwarded, or a long argument of a call."""

    call: Call
    part: str
    """`result`, or the argument's name in quotes."""
    is_own: bool
    """It belongs to the call whose result is in hand."""
    text: Callable[[], str]
    summaries: dict[object, Summary]
    """Where its summary is kept, under `key`."""
    key: object

    @property
    def is_argument(self) -> bool:
        return self.part.startswith('"')

    @property
    def summary(self) -> Summary:
        if (summary := self.summaries.get(self.key)) is None:
            text = text if len(text := self.text()) <= LARGEST else ""
            found = BOILERPLATE.finditer("\n" + text)
            blocks = {(each[1], name): each[0][1:] for each in found for name in ("", opening_of(each))}
            lines = Page(text).lines if "[lines " in text else text.split("\n")
            saved_to = "".join(_SAVED_TO.findall(text)[:1])
            summary = self.summaries[self.key] = Summary(array("q", list(map(hash, lines))), blocks, saved_to)
        return summary


def opening_of(boilerplate: re.Match[str]) -> str:
    """Tells it from others with the same tag."""
    return f': "{boilerplate[2]}…"'


def named(sources: Iterable[Source]) -> Iterator[tuple[Source, str]]:
    """Each of `sources`, nearest first, with the words that tell it from all the others."""
    ranks: dict[tuple[str, str], int] = {}
    previous = None
    for source in sources:
        name = source.part, source.call.label
        # One result may have several texts.
        if not (previous and previous.call is source.call and previous.part == source.part):
            ranks[name] = ranks.get(name, 0) + 1
        call = "this call" if source.is_own else f"{source.call.label} ({_ordinal(ranks[name])}nearest above)"
        yield source, f"the {source.part} of {call}"
        previous = source


def _ordinal(rank: int) -> str:
    """What goes before `nearest`."""
    ending = "th" if rank % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th")
    return f"{rank}{ending} " if rank > 1 else ""
