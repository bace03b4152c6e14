"""(j) Head stability: the tools, system text, model and cache settings change only when the client's do.

These are the head of a prompt. They come first, so a change to them loses the whole cache.
"""

from dataclasses import replace

from distil.contract.clauses import Audit, Clause, Comparisons, History
from distil.contract.clauses.difference import as_violation, broken_prefix
from distil.contract.clauses.doubt import assumption_behind
from distil.contract.conversations.changes import changed_setting
from distil.contract.results.titles import HEAD_STABILITY


def check(history: History) -> Comparisons:
    for link in history.links:
        old, new = link.old, link.new
        if not link.held or link.shared <= old.sent.head:
            continue
        if setting := changed_setting(old.forwarded, new.forwarded):
            found = as_violation(
                setting, link.turn, f"{setting.symptom} since turn {old.turn.number}; the client did not"
            )
            yield replace(found, assumption=assumption_behind(link))
        elif link.changed and link.kept < max(old.forwarded.head, new.forwarded.head) and link.warm_change:
            yield broken_prefix(link)
        else:
            yield None


CLAUSE = Clause(
    *HEAD_STABILITY, "tools, system text, model and settings do not drift", check, audit=Audit.REWRITE
)
