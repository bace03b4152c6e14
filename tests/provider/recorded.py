"""Exchanges with the real providers, split by group into a half to calibrate on and a half to check on."""

import gzip
import json
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from distil.contract.prompt.model import Prompt
from distil.contract.prompt.reader import PromptReader
from distil.shapes.replies import assemble, usage_of
from distil.wire.http import Request
from distil.wire.usage import Usage


class Recorded(NamedTuple):
    group: str
    t: float
    request: Request
    prompt: Prompt | None
    usage: Usage

    @property
    def held_out(self):
        return crc32(self.group.encode()) % 2 == 1

    @property
    def text_only(self):
        return bool(self.usage.prompt) and not any(block.media for block in self.prompt.blocks)


def lines(file):
    with gzip.open(file) as packed:
        return [json.loads(line) for line in packed]


def request_of(line):
    method = "POST" if line["method"] == "WS" else line["method"]
    headers = {name.lower(): value for name, value in line["headers"].items()}
    return Request(method, line["path"], headers, (line["body"] or "").encode())


def accepted(file):
    reader, found = PromptReader(), []
    for line in lines(file):
        if line["status"] == 200:
            request = request_of(line)
            prompt, usage = reader.read(request), Usage()
            # A background response is recorded before it has any usage.
            with suppress(ValueError):
                if prompt:
                    kind = "text/event-stream" if prompt.streamed else "application/json"
                    usage = usage_of(prompt.api, assemble(prompt.api, kind, line["response"].encode()))
            found.append(Recorded(line["group"], line["t"], request, prompt, usage))
    return found
