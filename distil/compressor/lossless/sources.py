"""The earlier texts that a reference may point at, and the words by which it names one."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from distil.compressor.calls import Call
from distil.compressor.lossless.cost import LARGEST
from distil.compressor.lossless.pages import Page

SHORTEST_TELLING = 12
"""A shorter line, such as a closing brace, says nothing about where a text came from."""
SAMPLED = 4

_TAG = r"(?:[a-z]{1,20}[-_]){0,3}(?:reminder|warning|instructions?|notice)"
BOILERPLATE = re.compile(rf"\n<({_TAG})>\n([^\n]{{0,24}}(?= )|)[^<]{{80,4000}}?\n</\1>(?![^\n])")
"""What a client appends to many results: its tag and its opening words."""
_SAVED_TO = re.compile(r"ull output (?:saved to|see):? (\S+)")


class Summary(NamedTuple):
    """What is kept of a text between requests, so that a new result need not read all the old ones."""

    hashes: "array[int]"
    """Of its telling lines."""
    sample: "array[int]"
    """Of one in `SAMPLED` of those, chosen by their length, so that every text chooses the same lines."""
    boilerplate: dict[tuple[str, str], str]
    """By tag and opening. Under an empty opening stands the last one with that tag."""
    saved_to: str
    """The file in which the client says that it saved this output, because it was too long to show."""


class Source(Struct):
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
            summary = self.summaries[self.key] = _summary_of(self.text())
        return summary


def _summary_of(text: str) -> Summary:
    text = text if len(text) <= LARGEST else ""
    found = BOILERPLATE.finditer("\n" + text)
    blocks = {(each[1], name): each[0][1:] for each in found for name in ("", opening_of(each))}
    lines = Page(text).lines if "[lines " in text else text.split("\n")
    telling = [line for line in lines if len(line) >= SHORTEST_TELLING]
    sample = [hash(line) for line in telling if not len(line) % SAMPLED]
    saved_to = _SAVED_TO.search(text)
    return Summary(
        array("q", list(map(hash, telling))), array("q", sample), blocks, saved_to[1] if saved_to else ""
    )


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
