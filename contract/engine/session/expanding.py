"""The replies in which the model calls a target's own tool, to get the original behind a stub."""

from hashlib import sha256

from msgspec import structs

from distil.contract.history.turn import Received
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.targets.subject import Subject
from distil.shapes.apis import call_id
from distil.shapes.apis.pieces import Json
from distil.shapes.moves import Send
from distil.shapes.replies import render
from distil.shapes.reply import Call, Reply, Text, Thinking
from distil.shapes.script import Act, Mishap
from distil.wire import sse
from distil.wire.jsonspans import loads

_CALLS = {Act.EXPAND: 1, Act.SPOKEN_EXPAND: 2, Act.PARALLEL_EXPAND: 1}
_CALLS_THAT_SEEM_ENDLESS = 12
HIDDEN = "-expand"
"""Ends the serial of a reply that the target is to answer itself."""


def style_for(subject: Subject, act: Act) -> Act:
    """Only a target that makes promises is asked in the harder ways."""
    return act if subject.promises and act in _CALLS else Act.EXPAND


def calls_in_a_row(style: Act, mishap: Mishap | None) -> int:
    return _CALLS_THAT_SEEM_ENDLESS if mishap is Mishap.ENDLESS_EXPAND else _CALLS[style]


def expanding(move: Send, style: Act, earlier_calls: int, prompt: Prompt, call: Call) -> Reply:
    assert move.reply
    parts, serial = move.reply.parts, f"{move.reply.serial}{'-again' * earlier_calls}{HIDDEN}"
    call = structs.replace(call, id=call_id(prompt.api, sha256(serial.encode()).hexdigest()))
    own_calls = [at for at, part in enumerate(parts) if isinstance(part, Call)]
    if style is Act.PARALLEL_EXPAND and own_calls:
        at = own_calls[0] if (move.expand or 0) % 2 else len(parts)
        return structs.replace(move.reply, parts=(*parts[:at], call, *parts[at:]))
    if not prompt.streamed and (second := _as_a_second_answer(move.reply, call, prompt)):
        return structs.replace(move.reply, edits=(second,))
    thoughts = [
        structs.replace(part, text=part.text and f"{part.text} First comes look {earlier_calls + 1}.")
        for part in parts
        if isinstance(part, Thinking)
    ]
    words = [Text(f"I need the whole of that output ({serial}).\n\n")] * (style is Act.SPOKEN_EXPAND)
    return Reply((*thoughts, *words, call), serial, move.reply.edits)


def _as_a_second_answer(reply: Reply, call: Call, prompt: Prompt) -> Json:
    """Where the request asks for several answers, the call stands in the one that is easily overlooked."""
    listed = (name for edit in reply.edits for name, value in edit.items() if isinstance(value, list))
    calling = render(prompt.api, Reply((call,), reply.serial), prompt.model)
    return {name: [calling[name][0] | {"index": 1}] for name in listed if name in calling}


def under_its_first_id(received: Received) -> Received:
    """Some clients take a response's id from the event that opens its stream, and continue from that."""
    opening = next((event.data for event in sse.parse(received.body) if event.data), None)
    if received.answer and opening and (first := setting(loads(opening), "response.id")):
        return structs.replace(received, answer=received.answer | {"id": first})
    return received
