"""Decides whether a tool's name and description say that it reads and nothing more, or that it is a shell."""

import re
from collections.abc import Set
from itertools import chain, pairwise

from distil.contract.mock.tools import grammar
from distil.contract.mock.tools import vocabulary as known
from distil.contract.mock.tools.grammar import is_harmless, unknown_in
from distil.contract.mock.tools.sentences import Sentence, sentences_of, stated_in, words_of

_DECLARED = re.compile(
    r"(?i)(?:^|[.;(,] ?|(?:this|tool|it) is )read.?only\b|\b(?:no|without|free of) side.effects"
)
_WARNING_PAIRS = {("not", "read"), ("check", "in"), ("check", "out"), ("not", "idempotent")}
_OPENS_ADVICE = {"use", "can", "may", "you", "do", "avoid", "prefer", "be", "commands"}
_FETCHING = {"open", "load", "fetch", "retrieve", "grab", "slurp", "examine", "preview", "describe"}
_TEXT = {"text", "content", "contents"}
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
    if _names_a_thing(first, words):
        first = ["read", "the", *first]
    if not (grammar.opens_as_a_read(first) or grammar.leads_up_to_a_read([first, *rest])):
        return False
    if is_conventional(name) and all(map(grammar.has_no_unknown_verb, [first, *rest])):
        return True
    later = (is_harmless(each, first) or grammar.only_describes(each) for each in rest)
    return is_harmless(first) and all(later)


def runs_a_command(name: str, description: str) -> bool:
    """Whether it says that it does, and nothing of an effect, another place or another interpreter."""
    words, (first, *rest) = words_of(name), sentences_of(description[:_LONGEST_READ]) or [[]]
    opening = {*words, *first}
    if warns(name) or known.OTHER_INTERPRETERS & opening:
        return False
    if not first:
        return bool((known.SHELLS | known.RUNNING) & opening) and not unknown_in(words)
    stated = [each for each in rest if len(description) <= _A_MANUAL and each[0] not in _OPENS_ADVICE]
    # But for running the command it has to be harmless, so that verb is read as a harmless one.
    as_reads = (["read" if word in known.RUNNING else word for word in each] for each in (first, *stated))
    is_plain = all(is_harmless(each, first) and not warns(" ".join(each)) for each in as_reads)
    says_so = known.RUNNING & opening and (known.SHELLS | {"command", "commands"}) & opening
    return bool(says_so) and is_plain


def _names_a_thing(sentence: Sentence, name: list[str]) -> bool:
    """Whether it only says what the name's verb reads, as "Weather for a city" does for `get_weather`."""
    has_a_verb = name[0] in known.PLAINLY_READING | _FETCHING if name else False
    is_a_noun = sentence[0] in {*name[1:], *known.NOUNS} - known.NOUNS_THAT_ACT - known.READING
    return has_a_verb and is_a_noun and not grammar.has_an_act(sentence)


def _stands_alone(name: list[str]) -> bool:
    """Whether it needs no description, as `read_file` and `search_orders` do not."""
    if unknown_in(name):
        return name[0] in ("search", "list", "lookup") and len(name) == 2
    is_of_a_file = (known.FILES | _TEXT) & {*name[1:]} and name[0] in _FETCHING
    return bool(known.PLAINLY_READING & {*name} or is_of_a_file or (name[:1] == ["file"] and _TEXT & {*name}))
