"""The bytes before and after, cut down to what a reader needs."""

from typing import Any

from msgspec import Struct

from distil.contract.prompt.alignment import common_length
from distil.contract.prompt.unmarking import unmarked
from distil.contract.results.report import Finding
from distil.support.text import clipped, printable
from distil.wire.jsonspans import loads

_LEAD, _WIDTH = 30, 110
_MOST_CHANGES = 4
_LONGEST_VALUE = 58


class Evidence(Struct, frozen=True):
    offset: int | None
    """Of the first byte that differs, where there are two sides."""
    before: str | None
    after: str | None
    changes: list[str]
    """Which fields of the block differ, and how."""


def sides_of(finding: Finding) -> tuple[bytes | None, bytes | None]:
    """Without cache markers, unless they are all that differs: a client moves its own on every turn."""
    before, after = finding.before, finding.after
    if before is None or after is None or unmarked(before) == unmarked(after):
        return before, after
    return unmarked(before), unmarked(after)


def evidence_of(finding: Finding) -> Evidence:
    before, after = sides_of(finding)
    if before is None or after is None:
        return Evidence(None, _excerpt(before, 0), _excerpt(after, 0), [])
    offset = common_length(before, after)
    return Evidence(offset, _excerpt(before, offset), _excerpt(after, offset), _changes(before, after))


def _excerpt(raw: bytes | None, offset: int) -> str | None:
    if raw is None:
        return None
    start = max(0, offset - _LEAD)
    text = raw[start : start + _WIDTH].decode(errors="ignore")
    return "…" * (start > 0) + printable(text) + "…" * (start + _WIDTH < len(raw))


def _changes(before: bytes, after: bytes) -> list[str]:
    try:
        # deepdiff takes quadratic time over the lines of two long texts, and their line diff is not shown.
        old, new = (loads(raw.replace(b"\\n", b"\\t")) for raw in (before, after))
    except ValueError:
        return []
    if not isinstance(old, dict):
        return []
    from deepdiff import DeepDiff  # Slow to import, and a clean run never needs it.

    tree = DeepDiff(old, new, view="tree", threshold_to_diff_deeper=0)
    changes = sorted(_change(level) for levels in tree.values() for level in levels)
    return changes[:_MOST_CHANGES] or ["the same values, in another key order or spelling"]


def _change(level: Any) -> str:
    keys = level.path(output_format="list")
    path = clipped("".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys), _WIDTH)
    if level.report_type.endswith(("_added", "_removed")):
        return printable(f"{path} {level.report_type.rpartition('_')[2]}")
    return printable(f"{path or 'the block'}: {_shown(level.t1)} became {_shown(level.t2)}")


def _shown(value: Any) -> str:
    if isinstance(value, str) and (len(value) > _LONGEST_VALUE or "\t" in value):
        return f"{len(value):,} characters"
    return clipped(repr(value), 60)
