"""The control arm behind a gateway: a well-behaved client of the model that the target really asks.

Where the target only gives the model another name, that client sends the same request under that name. Where
it changes the dialect or the model's maker, the client says the same in the neutral form, with the markers
that the model needs. A plain relay needs neither: there the client's own request is the control.
"""

import re
from dataclasses import replace

from msgspec import structs

from distil.contract.history.turn import Hop
from distil.contract.prompt.alignment import align
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.parameters import is_whole
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.outcome import Outcome
from distil.contract.translation.writing import fitted, is_foreign, request_for
from distil.wire.http import Request
from distil.wire.jsonspans import dumps
from distil.wire.routes import Destination, likely_route


class WellBehavedClient:
    """It keeps to the first destination that it sees for each of the client's model names."""

    def __init__(self, reader: PromptReader) -> None:
        self._reader = reader
        self._destinations: dict[str, Destination] = {}

    def request_like(self, request: Request, sent: Prompt, hop: Hop | None) -> Hop | None:
        """None where the client's own request will do."""
        if hop and hop.prompt and sent.model not in self._destinations:
            self._destinations[sent.model] = Destination(likely_route(hop.request), hop.prompt.model)
        to = self._destinations.get(sent.model)
        if to is None or (to.route.api, to.model) == (sent.api, sent.model):
            return None
        if not is_foreign(sent.api, sent.model, to):
            own = _renamed(request, sent, to.model)
        elif is_whole(sent.parameters):
            own = request_for(fitted(sent, to), to)
        else:
            return None
        try:
            return Hop(own, self._reader.read(own))
        except ValueError:
            return None


def as_sent(outcome: Outcome, control: Prompt, sent: Prompt) -> Outcome:
    """The control's outcome, with its reads and entries counted in the client's own blocks."""
    places = [(index, at) for index, at in enumerate(align(sent, control)) if at is not None]
    read = max((index + 1 for index, at in places if at < outcome.read_blocks), default=0)
    kept = ((sent.keys[index], outcome.entries.get(control.keys[at])) for index, at in places)
    return structs.replace(outcome, read_blocks=read, entries={key: until for key, until in kept if until})


def _renamed(request: Request, sent: Prompt, model: str) -> Request:
    route = likely_route(request)
    if route.names_model_in_path:
        return replace(request, path=route.path_for(model, sent.streamed))
    field = re.compile(rb'("model"\s*:\s*)' + re.escape(dumps(sent.model)))
    return replace(request, body=field.sub(lambda found: found[1] + dumps(model), request.body))
