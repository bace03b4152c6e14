"""The exchange log, which `distil record` writes."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Rows
from distil.support.errors import InputError
from distil.wire import exchange_log, jsonspans
from distil.wire.exchange import seconds_of
from distil.wire.lines import Source

_LEADING_TIME = re.compile(rb'\{(?:"distil_log": ?\d+, ?)?"t": ?([^,]{1,50}),')


def recognises(row: dict[str, Any]) -> bool:
    """A batch file's rows have a method and a body too."""
    is_alike = len(row.keys() & {"t", "method", "path", "headers", "body"}) > 1 and "custom_id" not in row
    return exchange_log.VERSION_KEY in row or is_alike


def read(name: str, rows: Rows) -> Contents:
    first = rows.peek()
    return Contents(
        exchange_log.exchanges(name, rows, rows.damage.add),
        exact_bytes=not isinstance(first.get("body"), dict),
        timed=first.get("t") is not None,
    )


def is_in_order(path: Path) -> bool:
    """A quick look at an exchange log's times, which spares most logs the sorting. False if in doubt."""
    latest = float("-inf")
    try:
        with closing(Source(path)) as source:
            for _, line in source.lines():
                if (time := _time_in(line)) is not None:
                    if time < latest:
                        return False
                    latest = time
    except (ValueError, InputError):
        return False
    return True


def _time_in(line: bytes) -> float | None:
    if leading := _LEADING_TIME.match(line):
        spelled = leading[1]
    elif not line.isspace() and (span := jsonspans.members(line).get("t")):
        spelled = line[slice(*span)]
    else:
        return None
    time = jsonspans.loads(spelled)
    return None if time is None else seconds_of(time)
