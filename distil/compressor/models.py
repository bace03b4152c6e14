"""What a Claude model's name tells."""

import re

_UNBOUND = re.compile(
    r"claude-(?:[23]\b|instant|mythos-preview|(?:opus|sonnet|haiku)-4\b|(?:opus|sonnet|haiku|fable|mythos)-5(?![-.]?\d\d?\b|\d))"
)


def binds_thinking(model: str) -> bool:
    """Whether it signs thinking against all that came before. Any model not known to be older does."""
    return _UNBOUND.search(model) is None
