"""Decides whether a tool's name and description say that it reads and nothing more, or that it is a shell."""

import re
from collections.abc import Set
from itertools import chain, pairwise

from distil.contract.mock.tools import grammar
from distil.contract.mock.tools import vocabulary as known
from distil.contract.mock.tools.grammar import is_harmless, unknown_in
from distil.contract.mock.tools.sentences import sentences_of, stated_in, words_of

_DECLARED = re.compile(
    r"(?i)(?:^|[.;(,] ?|(?:this|tool|it) is )read.?only\b|\b(?:no|without|free of) side.effects"
)
_WARNING_PAIRS = {("not", "read"), ("check", "in"), ("check", "out")}
_OPENS_ADVICE = {"use", "can", "may", "you", "do", "avoid", "prefer", "be", "commands"}
_A_MANUAL = 250
"""A description of more characters also advises on other tools, so its words cannot all be accounted for."""
_LONGEST_READ = 8_000


def warns(text: str, of: Set[str] = known.EFFECTS | known.ELSEWHERE) -> bool:
    """Whether any word speaks of an effect, or of a place outside the agent, and is not denied."""
    words = stated_in(text)
    rejoined = map("".join, pairwise(words))  # As for "GitHub" and "in place".
    return not (of.isdisjoint(chain(words, rejoined)) and _WARNING_PAIRS.isdisjoint(pairwise(words)))


def opening_of(name: str, description: str) -> list[str]:
    """The words of the name and of the first sentence, which say what the tool is for."""
    return [*words_of(name), *chain(*sentences_of(description[:_LONGEST_READ])[:1])]


def is_conventional(name: str) -> bool:
    """As `read_file` and `grep_search` are."""
    words = {*words_of(name)}
    return (
        bool(words & known.PLAINLY_READING)
        and words - known.PLAINLY_READING <= known.WORKSPACE | known.CONTENT
    )


def only_reads(name: str, description: str, *, declared: bool) -> bool:
    """With `declared`, the tool is said to be read-only, and only a sign to the contrary rules it out."""
    words = words_of(name)
    joined = {after for word, after in pairwise(words) if word in known.JOINS or word == "n"}
    if (
        warns(name)
        or joined - known.READING - known.CONTENT - known.WORKSPACE
        or known.RUNNING & {*words}
        or len(description) > _LONGEST_READ
    ):
        return False
    first, *rest = sentences_of(description) or [[]]
    if is_conventional(name) and len(description) > _A_MANUAL:
        does_more = grammar.has_an_act(first) or any(map(grammar.states_an_effect, rest))
        return not (does_more or warns(" ".join(first)))
    if warns(description):
        return False
    if declared or _DECLARED.search(description):
        return not any(map(grammar.has_an_act, [["read", *first[1:]], *rest]))
    if not first:
        return not description.strip() and _stands_alone(words)
    later = (is_harmless(each, first) or grammar.only_describes(each) for each in rest)
    return grammar.opens_as_a_read(first) and is_harmless(first) and all(later)


def is_a_shell(name: str, description: str) -> bool:
    words, (first, *rest) = words_of(name), sentences_of(description[:_LONGEST_READ]) or [[]]
    opening = {*words, *first}
    if warns(name) or known.OTHER_INTERPRETERS & opening:
        return False
    if not first:
        return bool(known.SHELLS & opening) and not unknown_in(words)
    is_local = known.SHELLS & opening or ("command" in opening and opening & {*known.WORKSPACE, "sandbox"})
    stated = [each for each in rest if len(description) <= _A_MANUAL and each[0] not in _OPENS_ADVICE]
    # But for running the command it has to be harmless, so that verb is read as a harmless one.
    as_reads = (["read" if word in known.RUNNING else word for word in each] for each in (first, *stated))
    is_plain = all(is_harmless(each, first) and not warns(" ".join(each)) for each in as_reads)
    return bool(is_local and known.RUNNING & opening) and is_plain


def _stands_alone(name: list[str]) -> bool:
    """Whether it needs no description, as `read_file` and `search_orders` do not."""
    if unknown_in(name):
        return name[0] in ("search", "list", "lookup") and len(name) == 2
    return bool(known.PLAINLY_READING & {*name})
