"""A reply as the client will send it back, for the checks on later requests."""

from collections.abc import Sequence
from typing import NamedTuple

from distil.contract.prompt.memo import Memo
from distil.contract.prompt.model import Item, Prompt
from distil.contract.prompt.reader import PromptReader
from distil.shapes.replies import items_of, render
from distil.shapes.reply import Call, Reply, Text, Thinking
from distil.wire.api import Api
from distil.wire.usage import Usage

_CHARACTERS_PER_TOKEN = 4


class Said(NamedTuple):
    id: str = ""
    items: Sequence[Item] = ()


_heard: Memo[tuple[Api, str, str], tuple[Reply, Said]] = Memo(64)


def said(prompt: Prompt, reply: Reply | None, reader: PromptReader) -> Said:
    """Empty where no later check needs it. Both arms of a check get one reply, and it is read once."""
    if reply is None or not _matters_later(prompt, reply):
        return Said()
    api, key = prompt.api, (prompt.api, prompt.model, reply.serial)
    if (known := _heard.get(key)) and known[0] == reply:
        return known[1]
    answer = render(api, reply, prompt.model, Usage())
    found = Said(answer.get("id", ""), [reader.history_item(api, item) for item in items_of(api, answer)])
    return _heard.put(key, (reply, found))[1]


def _matters_later(prompt: Prompt, reply: Reply) -> bool:
    if prompt.api in (Api.CHAT, Api.RESPONSES):
        return prompt.api is Api.RESPONSES
    unsigned = Text if prompt.api is Api.GEMINI else Text | Call
    return not all(isinstance(part, unsigned) for part in reply.parts)


def output_tokens(reply: Reply | None) -> int:
    """A rough figure, since no bill here counts output."""
    parts = reply.parts if reply else ()
    size = sum(len(part.text if isinstance(part, Text | Thinking) else str(part)) for part in parts)
    return -(-size // _CHARACTERS_PER_TOKEN)


def thinking_tokens(reply: Reply) -> int:
    """The part of `output_tokens` that Gemini reports apart."""
    return sum(len(part.text) for part in reply.parts if isinstance(part, Thinking)) // _CHARACTERS_PER_TOKEN
