"""(t) Routing: a conversation stays on the deployment that holds its prefix, unless that one failed.

A deployment is one cache, such as `{upstream}/east`. A session in which the target used only one compares
nothing. After a failure the conversation may also go back to where it was, and a target that has just lost
its store cannot know where that is.
"""

from collections import defaultdict

from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.history.links import Link
from distil.contract.history.turn import Hop
from distil.contract.provider.caches.entries import held_blocks
from distil.contract.results.codes import Term
from distil.shapes.moves import FORK, MAIN

_MOVED = Term("left-its-deployment", "left its deployment")
_AFTER_A_GAP = Term("left-its-deployment-after-gap", "left its deployment after a gap")
_AFTER_A_RESTART = Term("left-its-deployment-after-restart", "left its deployment after a restart")


def check(history: History) -> Comparisons:
    links = {link.turn: link for link in history.links}
    earlier = [link.old.turn for link in history.links if link.old.turn.number < history.turns[0].number]
    turns = [*dict.fromkeys(earlier), *history.turns]
    if len({hop.deployment for turn in turns for hop in turn.upstream if hop.prompt}) < 2:
        return
    expiries: defaultdict[str, dict[int, float]] = defaultdict(dict)
    last_failures: dict[str, int] = {}
    for turn in turns:
        last_failures |= {hop.deployment: turn.number for hop in turn.upstream if _failed(hop)}
        if (link := links.get(turn)) and turn.conversation in ("", MAIN, FORK):
            yield from _compare(link, expiries, last_failures)
        if turn.hop and turn.hop.outcome:
            expiries[turn.hop.deployment].update(turn.hop.outcome.entries)


def _failed(hop: Hop) -> bool:
    return hop.prompt is not None and not hop.accepted


def _compare(link: Link, expiries: dict[str, dict[int, float]], last_failures: dict[str, int]) -> Comparisons:
    old, new = link.old, link.new
    assert old.turn.hop and new.turn.hop
    home, now = old.turn.hop.deployment, new.turn.hop.deployment
    # Each deployment may know the model by another name, and so by other keys.
    held_at_home, _ = held_blocks(old.forwarded.keys[: link.resent], expiries[home].get, new.turn.time)
    held_there, _ = held_blocks(new.forwarded.keys, expiries[now].get, new.turn.time)
    if held_at_home <= old.forwarded.head:
        return
    if home == now or held_there >= held_at_home:
        yield None
    elif last_failures.get(home, 0) <= old.turn.number and now not in last_failures:
        restarted = new.turn.restarts != old.turn.restarts
        what = _AFTER_A_RESTART if restarted else _AFTER_A_GAP if link.after_a_gap else _MOVED
        message = f"went to {now}, though {home} had cached turn {old.turn.number} and had not failed"
        yield Violation(link.turn, *what, message, "deployment", home, now)


CLAUSE = Clause("t", "routing", "a conversation stays where its prefix is cached", check, audit=Audit.MISS)
