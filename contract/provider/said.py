"""A reply as the client will send it back, for the checks on later requests."""

from collections.abc import Sequence

from msgspec import Struct

from distil.contract.prompt.memo import Memo
from distil.contract.prompt.model import Item, Prompt
from distil.contract.prompt.reader import PromptReader
from distil.shapes.replies import items_of, render
from distil.shapes.reply import Call, Reply, Text, Thinking
from distil.wire.api import Api
from distil.wire.usage import Usage

_CHARACTERS_PER_TOKEN = 4


class Said(Struct, frozen=True):
    tokens: int = 0
    """A rough figure, since no bill here counts output."""
    id: str = ""
    items: Sequence[Item] = ()


_heard: Memo[tuple[Api, str, str], tuple[Reply, Said]] = Memo(64)


def said(prompt: Prompt, reply: Reply | None, reader: PromptReader) -> Said:
    """Both arms of a check get one reply, and it is read once. Its items are for later checks, if any."""
    if reply is None:
        return Said()
    api, key = prompt.api, (prompt.api, prompt.model, reply.serial)
    if (known := _heard.get(key)) and known[0] == reply:
        return known[1]
    answer = render(api, reply, prompt.model, Usage()) if _matters_later(prompt, reply) else None
    items = [reader.history_item(api, item) for item in items_of(api, answer)] if answer else []
    found = Said(_output_tokens(reply), answer.get("id", "") if answer else "", items)
    return _heard.put(key, (reply, found))[1]


def _matters_later(prompt: Prompt, reply: Reply) -> bool:
    if prompt.api in (Api.CHAT, Api.RESPONSES):
        return prompt.api is Api.RESPONSES
    unsigned = Text if prompt.api is Api.GEMINI else (Text, Call)
    return not all(isinstance(part, unsigned) for part in reply.parts)


def _output_tokens(reply: Reply) -> int:
    size = sum(len(part.text if isinstance(part, (Text, Thinking)) else str(part)) for part in reply.parts)
    return -(-size // _CHARACTERS_PER_TOKEN)


def thinking_tokens(reply: Reply) -> int:
    """The part of `Said.tokens` that Gemini reports apart."""
    return sum(len(part.text) for part in reply.parts if isinstance(part, Thinking)) // _CHARACTERS_PER_TOKEN
