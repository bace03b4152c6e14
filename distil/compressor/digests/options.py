"""What every stage is told, and what it answers."""

from typing import NamedTuple

Span = tuple[int, int]
Edit = tuple[int, int, str]
"""A span and its final text. A stage protects a span by answering with the text that is there."""


class Options(NamedTuple):
    lossless: bool
    keep: tuple[str, ...]
