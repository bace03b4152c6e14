"""The scripted reply, as the model would give it after a target has translated or renamed something."""

import re
from collections.abc import Mapping
from hashlib import sha256

from msgspec import structs

from distil.contract.apis import dialect_of
from distil.contract.history.turn import Hop
from distil.contract.prompt.model import Prompt
from distil.contract.provider.facts import facts_for
from distil.shapes.apis import call_id
from distil.shapes.apis import dialect_of as client_of
from distil.shapes.reply import Call, Part, Reply, Text, Thinking, Verbatim
from distil.wire.jsonspans import dumps, loads

_NAME = re.compile(rb'(?<="name":")[\w.:-]+(?=")')


def as_given_upstream(reply: Reply, forwarded: Prompt) -> Reply:
    """With that provider's own call ids, and with thinking only if the target asked for it."""
    api = forwarded.api
    thinks = dialect_of(api).reply_options(forwarded).thinking
    has_ids = client_of(api).CALL_ID_PREFIX or facts_for(api, forwarded.model).signs_calls
    parts: list[Part] = []
    for index, part in enumerate(reply.parts):
        if isinstance(part, Call):
            digits = sha256(f"{reply.serial} {index}".encode()).hexdigest()
            parts.append(structs.replace(part, id=call_id(api, digits) if has_ids else ""))
        elif isinstance(part, Text) or (thinks and isinstance(part, Thinking)):
            parts.append(part)
    return structs.replace(reply, parts=tuple(parts) or (Text("Done."),))


def calling_by(names: Mapping[str, str], reply: Reply) -> Reply:
    """The model knows a tool only by the name that the target gave it."""

    def renamed(part: Part) -> Part:
        if isinstance(part, Verbatim):
            return Verbatim(loads(_renamed(dumps(part.value), names)))
        return structs.replace(part, name=names.get(part.name, part.name)) if isinstance(part, Call) else part

    return structs.replace(reply, parts=tuple(map(renamed, reply.parts)))


def under_the_clients_names(names: Mapping[str, str], hop: Hop) -> Hop:
    """With the reply as it has to reach the client, for the clauses to compare."""
    if not (hop.answer and hop.reply):
        return hop
    own = {new: old for old, new in names.items()}
    reply = structs.replace(hop.reply, body=_renamed(hop.reply.body, own))
    return structs.replace(hop, answer=loads(_renamed(dumps(hop.answer), own)), reply=reply)


def _renamed(spelled: bytes, names: Mapping[str, str]) -> bytes:
    return _NAME.sub(lambda found: names.get(name := found[0].decode(), name).encode(), spelled)
