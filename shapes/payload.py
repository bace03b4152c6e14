"""Bulk text, described by a few numbers. `distil.strategies.corpus` renders it."""

from dataclasses import dataclass
from enum import StrEnum


class PayloadKind(StrEnum):
    LOG = "log"
    TESTS = "tests"
    JSON = "json"
    TABLE = "table"
    DIFF = "diff"
    SEARCH = "search"
    SOURCE = "source"


class Spice(StrEnum):
    """Awkward content mixed into a payload."""

    NONE = "none"
    REPEATS = "repeats"
    LETTERS = "letters"
    EMOJI = "emoji"
    SURROGATE = "surrogate"
    NUMBERS = "numbers"
    TERMINAL = "terminal"
    ONE_LINE = "one_line"
    ECHO = "echo"
    STUB = "stub"
    WIDE = "wide"
    """Four-byte letters alone, shifted by the seed: of two seeds in a row, a blind cut splits one."""
    SECRETS = "secrets"
    """Made-up keys, addresses and ids, for a redactor to act on."""
    PROTOCOL = "protocol"
    """Words that mean something to a stream parser or a chat template."""
    REMINDERS = "reminders"
    """The notices that some clients add to result after result."""


@dataclass(frozen=True, slots=True)
class Payload:
    kind: PayloadKind = PayloadKind.LOG
    size: int = 0
    """In characters, about."""
    seed: int = 0
    spice: Spice = Spice.NONE


ACCEPTED_SPICES = tuple(spice for spice in Spice if spice is not Spice.SURROGATE)
"""Those that the generator draws. Anthropic refuses a lone surrogate, and the other providers do not say."""
