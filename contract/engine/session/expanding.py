"""The replies in which the model calls a target's own tool, to get the original behind a stub."""

from hashlib import sha256

from msgspec import structs

from distil.contract.history.turn import Received
from distil.contract.prompt.parameters import setting
from distil.contract.targets.subject import Subject
from distil.shapes.apis import call_id
from distil.shapes.moves import Send
from distil.shapes.reply import Call, Reply, Text, Thinking
from distil.shapes.script import Act
from distil.wire import sse
from distil.wire.api import Api
from distil.wire.jsonspans import loads

CALLS = {Act.EXPAND: 1, Act.SPOKEN_EXPAND: 2, Act.PARALLEL_EXPAND: 1}
"""How many replies in a row hold such a call, in each style."""
HIDDEN = "-expand"
"""Ends the serial of a reply that the target is to answer itself."""


def style_for(subject: Subject, act: Act) -> Act:
    """Only a target that makes promises is asked in the harder ways."""
    return act if subject.promises and act in CALLS else Act.EXPAND


def expanding(move: Send, style: Act, earlier_calls: int, api: Api, call: Call) -> Reply:
    assert move.reply
    parts, serial = move.reply.parts, f"{move.reply.serial}{'-again' * earlier_calls}{HIDDEN}"
    call = structs.replace(call, id=call_id(api, sha256(serial.encode()).hexdigest()))
    own_calls = [at for at, part in enumerate(parts) if isinstance(part, Call)]
    if style is Act.PARALLEL_EXPAND and own_calls:
        at = own_calls[0] if (move.expand or 0) % 2 else len(parts)
        return structs.replace(move.reply, parts=(*parts[:at], call, *parts[at:]))
    words = [Text(f"I need the whole of that output ({serial}).\n\n")] * (style is Act.SPOKEN_EXPAND)
    return Reply((*(part for part in parts if isinstance(part, Thinking)), *words, call), serial)


def under_its_first_id(received: Received) -> Received:
    """Some clients take a response's id from the event that opens its stream, and continue from that."""
    opening = next((event.data for event in sse.parse(received.body) if event.data), None)
    if received.answer and opening and (first := setting(loads(opening), "response.id")):
        return structs.replace(received, answer=received.answer | {"id": first})
    return received
