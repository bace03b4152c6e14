"""What the provider model made of one request."""

from collections.abc import Mapping
from dataclasses import dataclass

from distil.shapes.reply import Usage


@dataclass(frozen=True, slots=True)
class Refusal:
    status: int
    rule: str
    """A short, stable name for the rule that was broken."""
    message: str
    path: str = ""
    signature: bool = False
    """The check was of signed or encrypted content."""


@dataclass(frozen=True, slots=True)
class Outcome:
    refusal: Refusal | None
    usage: Usage
    cost_usd: float
    """Modelled, for input tokens alone."""
    read_blocks: int
    """How many leading blocks the cache served."""
    entries: Mapping[int, float]
    """The cache entries that this request wrote or renewed: `Prompt.keys[i]` to the time it expires."""
    bound: bool = False
    """The request holds thinking that is signed against what precedes it."""
