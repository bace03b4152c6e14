"""Which fields of a JSON value have vanished from another. Nothing here knows a field of any one feature.

A field has vanished if it is absent, empty or back at its default, and has not turned up under a new name.
"""

from collections.abc import Iterator
from typing import Any

_EMPTY: tuple[object, ...] = (None, "", [], {})
_DEFAULTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("parallel_tool_calls", "additionalProperties"), (True,)),
    **dict.fromkeys(("temperature", "top_p", "n", "candidateCount"), (1,)),
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "top_logprobs"), (0,)),
    **dict.fromkeys(("format", "response_format"), ({"type": "text"},)),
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
    "summary": (),
}
"""The values that are as good as leaving a field out, where those are not the usual ones."""
_USUAL_DEFAULTS = (False, "auto", "AUTO")
_SWITCHES = ("web_search_options",)
"""An empty object in one of these turns something on."""
_SWITCHED_OFF = ("none", "disabled")
# JSON Schema's notes about itself, and references, which a target may write out in full.
_SCHEMA_NOTES = frozenset({"$schema", "$id", "$comment", "$defs", "$ref", "definitions", "title"})


def vanished(before: Any, after: Any, path: str = "") -> Iterator[str]:
    """The paths of what `before` says and `after` does not. Another value in the same field is no loss."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        yield from _vanished_fields(before, after, path)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _vanished_elements(before, after, path)
    elif isinstance(before, dict) and _is_default("", after):
        yield path


def _vanished_fields(before: dict[str, Any], after: dict[str, Any], path: str) -> Iterator[str]:
    names_are_the_users = path.endswith("properties")
    for name, value in before.items():
        if not names_are_the_users and (_is_default(name, value) or _is_a_spare_note(name, path, after)):
            continue
        inner, now = f"{path}.{name}".lstrip("."), after.get(name)
        is_off = now in _SWITCHED_OFF and value not in _SWITCHED_OFF
        if (now in _EMPTY and now != value) or (
            (is_off or _is_default(name, now)) and not names_are_the_users
        ):
            if not any(_says(new, value) for new in _added(before, after)):
                yield inner
        else:
            yield from vanished(value, now, inner)


def _vanished_elements(before: list[Any], after: list[Any], path: str) -> Iterator[str]:
    missing = [each for each in before if each not in after]
    added = [each for each in after if each not in before]
    for each in missing:
        losses = [list(vanished(each, new, f"{path}[]")) for new in added]
        if not losses:
            yield f"{path}[]"
            return
        nearest = min(losses, key=len)
        del added[losses.index(nearest)]
        yield from nearest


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


def _is_a_spare_note(name: str, path: str, after: dict[str, Any]) -> bool:
    """Definitions are not spare while something still refers to them."""
    is_note = name in _SCHEMA_NOTES and ("chema" in path or "parameters" in path)
    return is_note and (name in after or f"'#/{name}/" not in repr(after))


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
        return not any(vanished(old, new))
    return old == new and not isinstance(old, bool)
