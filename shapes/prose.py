"""The session's own words: system text, questions, what the model says, and a picture."""

import base64
import struct
import zlib
from functools import cache
from itertools import product

_DUTIES = (
    "Read the code around",
    "Run the tests that cover",
    "Explain the risk of",
    "Keep a note of",
    "Ask before",
)
_CHANGES = (
    "a schema change",
    "a new dependency",
    "a retry loop",
    "a renamed field",
    "any deletion",
    "a hot path",
)
_PLACES = (
    "billing",
    "search",
    "export",
    "login",
    "inventory",
    "reporting",
    "gateway",
    "scheduler",
    "mail",
    "audit",
)


@cache
def _rules(chars: int) -> str:
    lines, size = [], 0
    for place, change, duty in product(_PLACES, _CHANGES, _DUTIES):
        if size >= chars:
            break
        lines.append(f"- {duty} {change} in the {place} service, and say what you found.")
        size += len(lines[-1]) + 1
    return "\n".join(lines)


def system_text(stamp: str, chars: int) -> str:
    return f"You are a coding agent in project {stamp}. Today is a Monday.\n{_rules(chars)}"


def opening(stamp: str) -> str:
    return f"The nightly job of project {stamp} fails — find the cause and fix it."


def question(topic: str) -> str:
    return f"What do the results say about {topic}? Quote the {topic} lines, s'il vous plaît."


def remark(serial: str) -> str:
    """Holds characters of two, three and four bytes, for a stream to be cut inside."""
    return f"Voilà — step {serial} is next 🔎"


@cache
def picture(seed: int) -> str:
    """A small grey PNG, in base64."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + bytes((x * y + seed) % 256 for x in range(24)) for y in range(24))
    header = b"IHDR" + struct.pack(">IIBBBBB", 24, 24, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(rows, 0)) + chunk(b"IEND")
    return base64.b64encode(png).decode()
