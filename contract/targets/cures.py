"""What to do about a proxy that does not start, or does not relay a first request, from how it fails."""

import re
from collections.abc import Collection

_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_SAYS_UNSET = re.compile(r"(?i)KeyError|\bnot (set|defined|found)|unset|missing|required|must be set|\bno\b")
_SAYS_KEY = re.compile(r"(?i)\b(api[ _-]?key|key|token|credentials?|authenticat\w+|unauthori[sz]ed)\b")
_SAYS_MODEL = re.compile(r"(?i)\bmodel")
_SAYS_HTTPS = re.compile(r"(?i)\bHTTP request\b.*\bHTTPS (server|port)")
_RUNS_BY_EXEC = re.compile(r"(^|[\s;&|(])exec\s")

NOT_READY = "It opens its port before it can serve: pass --ready PATH, a path that answers 2xx once it can"
_ELSEWHERE = "It may be calling a real provider: point its upstream at the mock, {upstream} in --cmd"
_NEEDS_A_KEY = (
    "It wants a key: pass --header 'Authorization: Bearer KEY', or with --env the one for its upstream. "
    "If it asks for none, this answer may be a real provider's: check where its upstream points"
)
_NEEDS_A_MODEL = "It does not serve that model: name one that it does, with --model [API=]NAME"
_SERVES_HTTPS = "It serves HTTPS, and distil speaks plain HTTP to it: switch its TLS off"
_NEEDS_A_PREFIX = "It does not serve that path: pass --path-prefix, or name its APIs with --api"


def for_an_answer(status: int, text: str, *, has_ready: bool) -> str:
    """For a first request that the proxy answered with `status` and `text`, and did not send to the mock."""
    if status < 300:
        return _ELSEWHERE
    if _SAYS_HTTPS.search(text):
        return _SERVES_HTTPS
    if status in (401, 403) or _SAYS_KEY.search(text):
        return _NEEDS_A_KEY
    if _SAYS_MODEL.search(text):
        return _NEEDS_A_MODEL
    if status in (404, 405, 501):
        return _NEEDS_A_PREFIX
    return NOT_READY if status in (425, 503) and not has_ready else _ELSEWHERE


def likeliest(cures: Collection[str]) -> str:
    """Of those for each API. Few proxies serve all the APIs, so an unknown path says the least."""
    order = [_SERVES_HTTPS, _NEEDS_A_KEY, NOT_READY, _NEEDS_A_MODEL, _ELSEWHERE, _NEEDS_A_PREFIX]
    return min(cures, key=order.index)


def for_an_exit(command: str, ending: str, output: str, given: Collection[str], *, restarted: bool) -> str:
    """For a command that ended before it served. `given` are the names of the variables that it had."""
    if restarted and not _RUNS_BY_EXEC.search(command):
        return (
            ". It may take its last run for still alive, as by a pid file: put `exec` before the program in "
            "--cmd, so that distil stops the program itself and not a shell"
        )
    if restarted:
        return ". It may have left a lock or a pid file in its HOME, which a restart keeps"
    lines = filter(_SAYS_UNSET.search, reversed(output.splitlines()))
    if name := next((name for line in lines for name in _VARIABLE.findall(line) if name not in given), None):
        return f". It gets almost none of your environment: pass --env {name}"
    in_the_background = ending == "exited with status 0"
    return ", but --cmd must stay in the foreground: no &, --daemon or --detach" * in_the_background
