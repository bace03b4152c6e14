"""One recorded request, with its answer where that is known, and the spellings that recorders give its parts.

The functions that read a part raise ValueError with a cause that a user can act on.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.apis import path_of
from distil.wire.http import Request
from distil.wire.transport import joined_headers

UNTIMED_STEP = 0.001
"""Seconds between requests whose times are unknown: they keep their order and nothing expires."""
A_REAL_DATE = 1e9
"""An earlier time counts from some other origin than 1970."""

ORIGIN = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://[^/?]*")
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Exchange:
    t: float
    """Seconds, from any origin."""
    request: Request
    status: int | None = None
    response: bytes | None = None
    line: int = 0
    """Where it stands in its file, from 1."""


def seconds_of(time: object) -> float:
    """Seconds from a number or an ISO 8601 time, which is UTC unless it says otherwise."""
    try:
        if isinstance(time, str) and ":" in time:
            return _iso_seconds(time)
        if isinstance(time, bool) or not isinstance(time, (int, float, str)):
            raise ValueError
        try:
            seconds = float(time)
        except ValueError:
            return _iso_seconds(str(time))
        if not math.isfinite(seconds):
            raise ValueError
    except (ValueError, OverflowError):
        raise ValueError(f"the time {time!r:.40} is neither seconds nor an ISO 8601 time") from None
    while seconds > 1e11:  # Past the year 5000, so these are milli-, micro- or nanoseconds.
        seconds /= 1000
    return seconds


def _iso_seconds(time: str) -> float:
    moment = datetime.fromisoformat(time.strip().upper())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def status_of(status: object) -> int | None:
    """None where no answer came, which browsers record as 0 or -1."""
    if status in (None, "", 0, -1):
        return None
    if not re.fullmatch(r"[1-9][0-9][0-9](\.0)?", str(status).strip()):
        raise ValueError(f"the status {status!r:.40} is not an HTTP status")
    return int(str(status).strip()[:3])


def bytes_of(body: object) -> bytes:
    """A body that was recorded as text or as parsed JSON."""
    if isinstance(body, str):
        return body.encode("utf-8", "backslashreplace")  # A lone surrogate becomes its JSON escape.
    if isinstance(body, dict | list):
        return jsonspans.dumps(body)
    raise ValueError("a body is neither text nor a JSON object")


def header_of(headers: object, name: str) -> str | None:
    return _by_name(headers).get(name)


def _by_name(headers: Any) -> dict[str, str]:
    """Headers from an object, whose values may be lists, or from a list of pairs or of name and value."""
    found = []
    try:
        for pair in headers.items() if isinstance(headers, dict) else headers or ():
            name, value = (pair["name"], pair["value"]) if isinstance(pair, dict) else pair
            name = name.strip().lower()
            if value is not None and not name.startswith(":"):
                found.append((name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)))
    except (TypeError, ValueError, KeyError, AttributeError):
        raise ValueError("the headers are not names with values") from None
    return joined_headers(found)


def method_of(method: object) -> str:
    name = method.strip() if isinstance(method, str) else ""
    if not (name.isascii() and name.isalpha()):
        raise ValueError(f"the method {method!r:.40} is not an HTTP method")
    return name.upper()


def request_of(method: object, url: object, headers: object, body: bytes) -> Request:
    """A WebSocket message that asks for a response becomes the POST that asks for the same."""
    if not isinstance(url, str):
        raise ValueError("the path is not text")
    method, path, names = method_of(method), url.strip(), _by_name(headers)
    for name, text in names.items():  # A replay sends them on.
        if not HEADER_NAME.fullmatch(name) or "\n" in text or "\r" in text:
            raise ValueError(f"the header {name!r:.40} is not valid in HTTP")
    if origin := ORIGIN.match(path):
        path = path[origin.end() :]
    if not path.startswith("/"):
        path = "/" + path
    if method == "WS" and (posted := _posted(body)) is not None:
        return Request("POST", path, {**names, "content-type": "application/json"}, posted)
    return Request(method, path, names, body)


def post(api: Api, body: bytes, *, model: str = "", headers: Mapping[str, str] | None = None) -> Request:
    path = path_of(api, model.removeprefix("models/"))
    return Request("POST", path, {"content-type": "application/json", **(headers or {})}, body)


def _posted(message: bytes) -> bytes | None:
    try:
        spans = jsonspans.members(message)
    except ValueError:
        return None
    if "type" not in spans:
        return message if "input" in spans else None
    if jsonspans.loads(message[slice(*spans.pop("type"))]) != "response.create":
        return None
    kept = (jsonspans.dumps(key) + b":" + message[start:end] for key, (start, end) in spans.items())
    return b"{%b}" % b",".join(kept)
