"""Whether the images and documents inside a request can still be read. A target may re-encode them."""

import re
from base64 import b64decode

_OPENINGS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
    "application/pdf": b"%PDF",
}
_LABELS = ("media_type", "mimeType")
_DATA_URL = re.compile(r"data:([\w/+.-]+);base64,")
_BASE64 = re.compile(r"[\w+/-]{8}[\w+/\r\n-]*={0,2}\s*", re.ASCII)


def readable_files(part: object) -> int:
    """How many files in `part` are base64, and begin as their media type says."""
    if isinstance(part, str):
        url = _DATA_URL.match(part)
        return bool(url and _is_readable(url[1], part[url.end() :]))
    if not isinstance(part, dict):
        return 0
    label = next(filter(None, map(part.get, _LABELS)), None)
    if isinstance(label, str) and isinstance(data := part.get("data"), str):
        return _is_readable(label, data)
    return sum(map(readable_files, part.values()))


def _is_readable(label: str, data: str) -> bool:
    opening = _OPENINGS.get(label)
    return bool(opening and _BASE64.fullmatch(data) and b64decode(data[:8], b"-_").startswith(opening))
