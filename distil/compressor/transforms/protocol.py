"""What a transform is given, and what it returns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from distil.compressor.calls import Call
from distil.compressor.lossless.references import Sources

_RECENT = 50
_NOT_OUTPUT = re.compile(r"\.(?!txt$)\w+$")


class Earlier(NamedTuple):
    """A result that the model can see in full, higher up in the same conversation."""

    call: Call | None
    text: Callable[[], str]
    """Parses it, so look at the call first."""


@dataclass(frozen=True, slots=True)
class Result:
    """One text of a tool's result, and what precedes it. Nothing that follows it is visible."""

    text: str
    """As the transforms before this one left it."""
    handle: str
    """Names the original, whatever has been done to it."""
    call: Call | None = None
    """None where the provider holds the history."""
    question: str = ""
    """What the user last said before it."""
    earlier: Callable[[], Iterator[Earlier]] = lambda: iter(())
    """Newest first."""
    lossless: bool = False
    """Nothing may be dropped, because nothing can be expanded."""
    sources: Sources = tuple
    """What a reference may point at: earlier results as they were forwarded, and the texts in calls."""

    @property
    def is_file(self) -> bool:
        """Whether it shows a file that an edit may quote. A log is none, nor is output saved by a client."""
        if not (self.call and self.call.reads):
            return False
        path = self.call.path
        may_be_output = bool(path) and not _NOT_OUTPUT.search(path)
        recent = islice(self.sources(), _RECENT) if may_be_output else ()
        return not any(source.summary.saved_to == path for source in recent)


Transform = Callable[[Result], str | None]
"""A pure function that returns the text to send instead, or None to leave it. It runs once a result."""
