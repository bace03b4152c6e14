"""Compares a reply, or one event of it, field by field: whatever the provider stated has to arrive.

A target may add fields, and may leave out those that say nothing, such as nulls.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from distil.contract.prompt.canonical import PAYLOADS, standard_base64
from distil.shapes.reply import INVENTED_FIELD

_THE_TARGETS_TO_NAME = frozenset(
    {
        *("id", "item_id", "container_id", "responseId", "model", "modelVersion"),
        *("created", "created_at", "sequence_number"),
    }
)
"""A gateway may name, date and number a reply in its own way. The SDKs' types still need these fields."""
_SPARE = frozenset(
    {
        *("system_fingerprint", "completed_at", "metrics", "obfuscation", INVENTED_FIELD),
        *("tool_choice", "parallel_tool_calls", "background"),  # These repeat the request.
    }
)
_NEEDED_WHEN_EMPTY = (
    *(".annotations", ".summary", ".output_tokens_details.reasoning_tokens", ".content_block.input"),
    *(".cached_tokens", ".cache_read_input_tokens"),
)
"""The SDKs' types require the first four. A read of zero tells a miss from a provider that does not say."""


class Loss(NamedTuple):
    path: str
    before: object
    after: object

    @property
    def field(self) -> str:
        """The path's last name."""
        return self.path.rpartition(".")[2].partition("[")[0]


def first_loss(said: Any, got: Any, path: str = "") -> Loss | None:
    if said == got:
        return None
    if said and isinstance(said, dict) and isinstance(got, dict | None):
        pairs = [
            (f"{path}.{key}", each, (got or {}).get(key))
            for key, each in said.items()
            if key not in _SPARE and not (key in _THE_TARGETS_TO_NAME and _is_renamed(each, got, key))
        ]
    elif isinstance(said, list) and isinstance(got, list) and len(said) <= len(got):
        pairs = [(f"{path}[{at}]", each, got[at]) for at, each in enumerate(said)]
    else:
        return None if _is_as_good(said, got, path) else Loss(path.lstrip("."), said, got)
    found = next(filter(None, (first_loss(one, other, inner) for inner, one, other in pairs)), None)
    return Loss(path.lstrip("."), said, got) if found and got is None else found


def _is_renamed(said: object, holder: dict[str, Any] | None, key: str) -> bool:
    got = holder and holder.get(key)
    return not said or (got not in (None, "") and isinstance(got, str) == isinstance(said, str))


def _is_as_good(said: object, got: object, path: str) -> bool:
    if said is None or said == "":
        return True
    # Many serialisers leave out zeros and empty lists.
    if not said:
        return not path.endswith(_NEEDED_WHEN_EMPTY) if got is None else said == {} and isinstance(got, dict)
    # Google's SDK writes base64 in its URL-safe alphabet.
    if not (isinstance(said, str) and isinstance(got, str)) or " " in said or len(said) < 64:
        return False
    return standard_base64(said) == standard_base64(got)


def stated_paths(value: object, path: str = "") -> Iterator[str]:
    """The path of each field that says something, without the indexes of lists."""
    if isinstance(value, list):
        for each in value:
            yield from stated_paths(each, path)
    elif isinstance(value, dict) and path.rpartition(".")[2] not in PAYLOADS - {"response"}:
        for key, each in value.items():
            if key not in _SPARE:
                yield from stated_paths(each, f"{path}.{key}")
    elif value:
        yield path
