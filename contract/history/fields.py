"""Which fields of a JSON value no longer hold in another. Nothing here knows a field of any one feature.

A field has vanished if it is absent, empty or back at its default, and has not turned up under a new name.
It is overridden if it holds another number, flag or keyword. Prose, names and ids may change.
"""

import re
from collections.abc import Iterator
from math import isclose
from typing import Any, NamedTuple

_EMPTY: tuple[object, ...] = (None, "", [], {})
_DEFAULTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("parallel_tool_calls", "additionalProperties"), (True,)),
    **dict.fromkeys(("external_web_access", "use_cache", "allow_fallbacks"), (True,)),
    **dict.fromkeys(("temperature", "top_p", "n", "candidateCount"), (1,)),
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "top_logprobs"), (0,)),
    **dict.fromkeys(("format", "response_format"), ({"type": "text"},)),
    **dict.fromkeys(("summary", "enabled", "approve", "default", "const"), ()),
    "type": ("auto", "custom", "function", "message"),
    "caller": ({"type": "direct"},),
    "thread": ({"type": "create"},),  # If no thread was begun, the SDK sends the whole history again.
    "verbosity": ("medium",),
    "status": ("completed", "success"),
    "mode": ("implicit", "auto", "AUTO"),
    "ttl": ("30m", "12h"),  # Marker fidelity judges a lifetime.
    "service_tier": ("auto", "default"),
    "speed": ("standard",),
    "truncation": ("disabled",),
}
"""The values that are as good as leaving a field out, where those are not the usual ones."""
_USUAL_DEFAULTS = (False, "auto", "AUTO")
_SWITCHES = ("web_search_options",)
"""An empty object in one of these turns something on."""
_SWITCHED_OFF = ("none", "disabled")
# JSON Schema's notes about itself, and references, which a target may write out in full.
_SCHEMA_NOTES = frozenset({"$schema", "$id", "$comment", "$defs", "$ref", "definitions", "title"})
_THE_TARGETS_TO_WORD = re.compile(
    r"(?:^|_)ids?$|Id$|[Nn]ames?$|tools$|token$|[Uu]r[il]$|^\$(?:schema|id|comment|ref)$"
    r"|^(?:description|title|text|content|data|authorization|model|container|conversation|cachedContent)$"
)
"""The fields whose text a target may shorten, redact or swap for its own."""
_KEYWORD = re.compile(r"[\w./:+-]{1,64}")


class Change(NamedTuple):
    path: str
    is_gone: bool = True
    """Otherwise it is overridden."""


def changes(before: Any, after: Any, path: str = "") -> Iterator[Change]:
    """What `before` says and `after` does not."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        yield from _of_fields(before, after, path)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _of_elements(before, after, path)
    elif isinstance(before, dict) and before and _is_default("", after):
        yield Change(path)
    elif _is_overridden(before, after, path):
        yield Change(path, is_gone=False)


def _of_fields(before: dict[str, Any], after: dict[str, Any], path: str) -> Iterator[Change]:
    names_are_the_users = path.endswith("properties")
    for name, value in before.items():
        inner, now = f"{path}.{name}".lstrip("."), after.get(name)
        if value == now or (not names_are_the_users and _is_a_spare_note(name, path, after)):
            continue
        is_off = now in _SWITCHED_OFF and value not in _SWITCHED_OFF
        is_unset = now in _EMPTY or ((is_off or _is_default(name, now)) and not names_are_the_users)
        if _is_default(name, value) and not names_are_the_users:
            # An empty list and an empty object are one value in Lua and PHP, but not to a provider.
            if (value, now) in (([], {}), ({}, [])) or not (value in _EMPTY or _is_default(name, now)):
                yield from changes(value, now, inner)
        elif not is_unset:
            yield from changes(value, now, inner)
        elif not any(_says(new, value) for new in _added(before, after)):
            yield Change(inner)
    if _is_in_a_schema(path) and not names_are_the_users and _demands_more(before, after):
        yield Change(f"{path}.required", is_gone=False)


def _demands_more(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """The model would have to give an argument that the client's tool does not expect, or does not need."""
    required = after.get("required")
    had = before.get("required") or []
    return isinstance(required, list) and "$ref" not in before and any(each not in had for each in required)


def _of_elements(before: list[Any], after: list[Any], path: str) -> Iterator[Change]:
    missing = [each for each in before if each not in after]
    added = [each for each in after if each not in before]
    for each in missing:
        found = [list(changes(each, new, f"{path}[]")) for new in added]
        if not found:
            yield Change(f"{path}[]")
            return
        nearest = min(found, key=len)
        del added[found.index(nearest)]
        yield from nearest


def _is_overridden(before: object, after: object, path: str) -> bool:
    """For two values that differ, and are not both objects or both lists."""
    if _THE_TARGETS_TO_WORD.search(path.rpartition(".")[2].removesuffix("[]")) and isinstance(before, str):
        return False
    if isinstance(before, dict | list) or isinstance(after, dict | list):
        # One value may be spelled as a list of one, or as an object that holds it.
        return not after or not all(each in _leaves(after) for each in _leaves(before))
    if isinstance(before, float) and isinstance(after, int | float):
        return not isclose(before, after, rel_tol=1e-6)  # Some gateways hold it in 32 bits.
    if _is_in_a_schema(path):
        return not (
            isinstance(before, str) and path.endswith("type") and before.lower() == str(after).lower()
        )
    # Google takes a keyword in either case, and a number as a string.
    words = [str(each).lower() for each in (before, after)]
    return words[0] != words[1] and all(map(_KEYWORD.fullmatch, words))


def _leaves(value: object) -> list[object]:
    if not isinstance(value, dict | list):
        return [value]
    return [leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(each)]


def _is_default(name: str, value: object) -> bool:
    if value == {} and name in _SWITCHES:
        return False
    # 0 == False and 1 == True in Python, but not in JSON.
    defaults = _DEFAULTS.get(name, _USUAL_DEFAULTS)
    if value in _EMPTY or any(
        value == each and (type(value) is bool) == (type(each) is bool) for each in defaults
    ):
        return True
    return isinstance(value, dict) and all(_is_default(*field) for field in value.items())


def _is_in_a_schema(path: str) -> bool:
    return "chema" in path or "parameters" in path


def _is_a_spare_note(name: str, path: str, after: dict[str, Any]) -> bool:
    """Definitions are not spare while something still refers to them."""
    is_note = name in _SCHEMA_NOTES and _is_in_a_schema(path)
    return is_note and f"'#/{name}/" not in repr(after)


def _added(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Any]:
    """The values that `after` holds in new fields, at any depth."""
    for name, value in after.items():
        old = before.get(name)
        if old is None:
            yield value
        if isinstance(value, dict) and value != old:
            yield from _added(old if isinstance(old, dict) else {}, value)


def _says(new: object, old: object) -> bool:
    """Whether a new field is an old one renamed. That two flags are both true shows nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        return not any(changes(old, new))
    return old == new and not isinstance(old, bool)


def keeps_its_shape(before: object, after: object) -> bool:
    """For the user's own data, such as a call's arguments, in which no value is a default.

    A text may take the place of any value, a list may be shortened, and a field may be renamed.
    """
    if isinstance(after, str):
        return True
    if isinstance(before, dict) and isinstance(after, dict):
        is_whole = before.keys() <= after.keys() or bool(after.keys() - before.keys())
        return is_whole and all(keeps_its_shape(before[name], after[name]) for name in before.keys() & after)
    if isinstance(before, list) and isinstance(after, list):
        return len(before) != len(after) or all(map(keeps_its_shape, before, after))
    return before == after
