"""(n) Cache keys and beta headers do not drift or vanish."""

from hashlib import sha256

from distil.contract.clauses.violation import Comparisons, Violation
from distil.contract.history import History
from distil.contract.history.turn import Hop
from distil.wire.http import credential_of

_KEY = "prompt_cache_key"
_BETA_HEADERS = ("anthropic-beta", "openai-beta")
_ROUTING_HEADERS = ("session-id", "session_id", "x-session-affinity", "anthropic-version")


def check(history: History) -> Comparisons:
    for turn in history.turns:
        if turn.hop and turn.sent and turn.forwarded and turn.sent.api is turn.forwarded.api:
            sent, forwarded = _routing(turn.direct), _routing(turn.hop)
            for name in sent.keys() & {_KEY, *_BETA_HEADERS}:
                # A gateway may namespace a key, as long as it does so steadily.
                gone = sent[name] - forwarded.get(name, set()) if name != _KEY else name not in forwarded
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
    found = {name: {headers[name]} for name in _ROUTING_HEADERS if name in headers}
    for name in _BETA_HEADERS:
        if headers.get(name):
            found[name] = {beta.strip() for beta in headers[name].split(",")}
    # Each key has a cache of its own. A report must not hold the key itself.
    found["the credential"] = {sha256(credential_of(hop.request).encode()).hexdigest()[:8]}
    if hop.prompt and (key := hop.prompt.fields.get(_KEY)):
        found[_KEY] = {str(key)}
    return found
