"""A transform for the reference compressor, which stores the original and re-sends this form ever after."""

import re

from distil.compressor.transforms import Result

_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


def drop_timestamps(result: Result) -> str | None:
    if result.lossless or (result.call and result.call.reads):
        return None
    return _TIMESTAMP.sub("", result.text)
