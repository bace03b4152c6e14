"""(n) Affinity: the values that route a request to its cache are passed on, and stay the same.

They are the cache key, beta and version headers, session headers, user ids and the credential.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256

from distil.contract.apis.anthropic.headers import with_those_in_the_body
from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.history.links import Link
from distil.contract.history.turn import Hop, Turn
from distil.contract.prompt.parameters import setting
from distil.contract.results.codes import as_code
from distil.wire.http import credential_of
from distil.wire.secrets import is_secret

_KEY = "prompt_cache_key"
_BETA_HEADERS = ("anthropic-beta", "openai-beta")
_VERSION = "anthropic-version"
_REQUIRED = sorted((_KEY, _VERSION, *_BETA_HEADERS))
_ROUTING_HEADER = re.compile(f"session|conversation|thread|affinity|{_VERSION}")
# Routers pin a conversation to one cache by these.
_ROUTING_FIELDS = (_KEY, "user", "metadata.user_id")

# ChatGPT's backend finds a conversation's cache by this header, as Codex's source says.
_CHATGPT_LOGIN, _SESSION_HEADERS = "chatgpt-account-id", ("session-id", "session_id")

_OF_THE_CREDENTIAL = (_CHATGPT_LOGIN, "openai-organization", "openai-project", "x-goog-user-project")
"""These say whose account a key is used in, and so whose cache and bill."""

_CREDENTIAL = "the credential"
_OTHER_WORKSPACE = "the two keys belong to different workspaces or projects, and so have different caches"

_Routing = Mapping[str, frozenset[str]]


def check(history: History) -> Comparisons:
    by_headers = cache(_by_headers)

    @cache
    def routings(turn: Turn) -> tuple[_Routing, _Routing]:
        """As the client sent it, and as it was forwarded."""
        sent, forwarded = (
            by_headers(credential_of(hop.request), *_headers_of(hop).items()) | _by_fields(hop)
            for hop in (turn.direct, turn.hop or turn.direct)
        )
        return sent, forwarded

    passes_keys_on = any(map(_has_the_clients_key, history.turns))
    for turn in history.turns:
        if turn.sent and turn.forwarded:
            yield from _account_kept(turn) if passes_keys_on else ()
            yield from _kept(turn, *routings(turn))
            yield from _session_kept(turn, *routings(turn))
    for link in history.links:
        (asked_before, was), (asked, now) = routings(link.old.turn), routings(link.turn)
        stayed = (
            link.old.turn.hop and link.turn.hop and link.old.turn.hop.deployment == link.turn.hop.deployment
        )
        if stayed and link.shared > link.old.sent.head and asked_before == asked:
            yield from _steady(link, was, now)


def _required(turn: Turn) -> Sequence[str]:
    """Another dialect has other headers, and another platform takes other betas."""
    if turn.is_translated:
        control = turn.control and turn.control.prompt
        return [_KEY] if control and _KEY in control.fields else []
    return (_VERSION, _KEY) if turn.cloud else _REQUIRED


def _headers_of(hop: Hop) -> Mapping[str, str]:
    return with_those_in_the_body(hop.request.headers, hop.prompt.fields if hop.prompt else {})


def _kept(turn: Turn, sent: _Routing, forwarded: _Routing) -> Comparisons:
    for name in filter(sent.__contains__, _required(turn)):
        # A gateway may namespace a key or pin a version, as long as it does so steadily.
        if name in forwarded and (name not in _BETA_HEADERS or sent[name] <= forwarded[name]):
            yield None
        else:
            before, after = sorted(sent[name]), sorted(forwarded.get(name, ()))
            message = f"dropped the client's {name}"
            yield Violation(turn, f"dropped-{name}", f"dropped {name}", message, name, before, after)


def _has_the_clients_key(turn: Turn) -> bool:
    """A hop with no reply is from a log, which hides keys."""
    key = credential_of(turn.direct.request)
    return bool(key and turn.hop and turn.hop.reply and key == credential_of(turn.hop.request))


def _account_kept(turn: Turn) -> Comparisons:
    """For a target that passes its clients' keys on. One with keys of its own has its own account."""
    sent, forwarded = turn.direct.request, (turn.hop or turn.direct).request
    if credential_of(sent) and not credential_of(forwarded):
        message = "went out with no credential, unlike the session's other requests"
        yield Violation(turn, "dropped-credential", "dropped the credential", message)
    elif _has_the_clients_key(turn) and not (turn.is_translated or turn.cloud):
        for name in filter(sent.headers.__contains__, _OF_THE_CREDENTIAL):
            message = f"passed the client's credential on without its {name}"
            lost = Violation(turn, f"dropped-{name}", f"dropped {name}", message, name)
            yield None if name in forwarded.headers else lost


def _session_kept(turn: Turn, sent: _Routing, forwarded: _Routing) -> Comparisons:
    name = next(filter(sent.__contains__, _SESSION_HEADERS), None)
    if name and turn.hop and _CHATGPT_LOGIN in turn.hop.request.headers:
        message = f"passed a ChatGPT login on without the client's {name}"
        lost = Violation(
            turn, "dropped-session-id", "dropped session-id", message, name, sorted(sent[name]), []
        )
        yield lost if forwarded.keys().isdisjoint(_SESSION_HEADERS) else None


def _steady(link: Link, was: _Routing, now: _Routing) -> Comparisons:
    for name in sorted(was.keys() | now.keys()):
        if was.get(name) == now.get(name):
            yield None
        else:
            message = f"changed {name} since turn {link.old.turn.number}; the client did not"
            before, after = sorted(was.get(name, ())), sorted(now.get(name, ()))
            code, doubt = f"changed-{as_code(name)}", _OTHER_WORKSPACE if name == _CREDENTIAL else ""
            yield Violation(
                link.turn, code, f"changed {name}", message, name, before, after, assumption=doubt
            )


def _by_headers(credential: str, *headers: tuple[str, str]) -> dict[str, frozenset[str]]:
    found = {_CREDENTIAL: frozenset([_hidden(credential)])}
    for name, value in headers:
        if name in _BETA_HEADERS and value:
            found[name] = frozenset(beta.strip() for beta in value.split(","))
        elif _ROUTING_HEADER.search(name):
            found[name] = frozenset([_hidden(value) if is_secret(name, value) else value])
    return found


def _by_fields(hop: Hop) -> dict[str, frozenset[str]]:
    fields = hop.prompt.fields if hop.prompt else {}
    return {path: frozenset([str(value)]) for path in _ROUTING_FIELDS if (value := setting(fields, path))}


def _hidden(secret: str) -> str:
    """A report must not hold the secret itself."""
    return sha256(secret.encode()).hexdigest()[:8]


CLAUSE = Clause("n", "affinity", "cache keys and beta headers do not drift", check, audit=Audit.MISS)
