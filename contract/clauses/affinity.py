"""(n) Cache keys and beta headers do not drift or vanish."""

import re
from hashlib import sha256

from distil.contract.clauses.violation import Comparisons, Violation
from distil.contract.history import History
from distil.contract.history.turn import Hop
from distil.contract.prompt.parameters import setting
from distil.wire.http import credential_of

_KEY = "prompt_cache_key"
_BETA_HEADERS = ("anthropic-beta", "openai-beta")
_VERSION = "anthropic-version"
_ROUTING_HEADER = re.compile(f"session|conversation|thread|affinity|{_VERSION}")
_SECRET_HEADER = re.compile("token|key|secret|auth")
# Routers pin a conversation to one cache by these.
_ROUTING_FIELDS = (_KEY, "user", "metadata.user_id")


def check(history: History) -> Comparisons:
    for turn in history.turns:
        if turn.hop and turn.sent and turn.forwarded and turn.sent.api is turn.forwarded.api:
            sent, forwarded = _routing(turn.direct), _routing(turn.hop)
            for name in sorted(sent.keys() & {_KEY, _VERSION, *_BETA_HEADERS}):
                # A gateway may namespace a key or pin a version, as long as it does so steadily.
                gone = name not in forwarded or (name in _BETA_HEADERS and sent[name] - forwarded[name])
                before, after = (sorted(each.get(name, ())) for each in (sent, forwarded))
                yield (
                    Violation(turn, f"dropped {name}", f"dropped the client's {name}", name, before, after)
                    if gone
                    else None
                )
    for link in history.links:
        old, new = link.old.turn, link.turn
        if (
            old.hop
            and new.hop
            and link.shared > link.old.sent.head
            and _routing(old.direct) == _routing(new.direct)
        ):
            was, now = _routing(old.hop), _routing(new.hop)
            for name in sorted(was.keys() | now.keys()):
                message = f"changed {name} since turn {old.number}; the client did not"
                before, after = (sorted(each.get(name, ())) for each in (was, now))
                yield (
                    Violation(new, f"changed {name}", message, name, before, after)
                    if before != after
                    else None
                )


def _routing(hop: Hop) -> dict[str, set[str]]:
    headers = hop.request.headers
    found = {name: {_shown(name, value)} for name, value in headers.items() if _ROUTING_HEADER.search(name)}
    for name in _BETA_HEADERS:
        if headers.get(name):
            found[name] = {beta.strip() for beta in headers[name].split(",")}
    # Each key has a cache of its own.
    found["the credential"] = {_hidden(credential_of(hop.request))}
    for path in _ROUTING_FIELDS:
        if hop.prompt and (value := setting(hop.prompt.fields, path)):
            found[path] = {str(value)}
    return found


def _shown(name: str, value: str) -> str:
    return _hidden(value) if _SECRET_HEADER.search(name) else value


def _hidden(secret: str) -> str:
    """A report must not hold the secret itself."""
    return sha256(secret.encode()).hexdigest()[:8]
