"""Decides whether a tool's name and description say that it reads, and nothing more.

No list could hold every word for an effect, so it works the other way round: each word has to be accounted
for. The description opens with a reading verb, and every word is a known, harmless one. A word that distil
does not know is let pass only where it can name nothing but what is read, as in "Look up an invoice".
"""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import chain, pairwise, takewhile

from distil.contract.mock.tools import vocabulary as known

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|,(?!\d)")
_SENTENCE_END = re.compile(r"[.!?;:](?:\s+|$)|\n[ \t]*(?=[-*\n])|\s[-–—]+\s|—")
_EFFECT = f"(?:{'|'.join(sorted(known.EFFECTS))}|changes|changing|network|run|execute)"
_DECLARED = re.compile(
    r"(?i)(?:^|[.;(,] ?|(?:this|tool|it) is )read.?only\b|\b(?:no|without|free of) side.effects"
)
_NO_EFFECT = re.compile(
    # What it denies doing.
    rf"(?i)\b(?:never|not|\w+n't|without|no|nothing is|free of)(?: ever| make| any| be| side)*[ -]{_EFFECT}"
    r"(?:(?:, \w+)*,? n?or \w+)?\b|\b(?:changes|writes|modifies) nothing|(?<!not )\bread.?only(?: access)?"
    # What the caller does with other tools.
    r"|\bbefore (?:you|\w+ing)\b[^.,;]*"
    r"|\b(?:to|for) [^.,;]{1,80}, (?:use|prefer|call|see) [^.,;]{1,80} instead"
    # Set phrases whose words alone would mislead.
    r"|\b(?:last[ -])?(?:modifi(?:ed|cation)|creation) (?:time|date)\w*|\bsent as attachments"
    r"|(?:(?<=by[ _])|(?<=customer )|(?<=user ))email|\bemail address\w*|\bon the host\b"
    r"|\b(?:takes?|have) a (?:\w+ )?(?=look|peek)|(?<=look)s? (?:up|into)|(?<=pull)s? up|\bup to\b"
    r"|(?<=find) out|(?<=print)s? out|\bat (?:once|a time)|\byou point it (?:to|at)"
)
_NO_ACTION = re.compile(
    # Conditions, and clauses that say what is shown.
    r"(?i)(?<=[\w,] )(?:if|when|whenever|unless|whether|what|how|whose|so (?:that )?you)\b"
    r"(?:(?! and | then )[^.,;:])*|\b(?:if|when) [^.,;]{1,200},"
    # Examples and literals.
    r"|\b(?:e\.g\.|for example|such as|default:)(?:(?!\. )[^);])*|(?<!\w)(['\"`])[^\s'\"`]+\1|<\w+>"
)
_ARGUMENTS = re.compile(r"(?s)\b(?:Args|Arguments|Parameters):.*?(?=\bReturns:|$)|:param .*")
"""The part of a docstring that describes the parameters."""
_NAMES_A_SOURCE = frozenset(("of", "from", "by", "under", "inside", "within", "matching", "containing"))
_NAMES_A_SUBJECT = _NAMES_A_SOURCE | {
    "for",
    "in",
    "at",
    "about",
    "with",
    "including",
    "between",
    "given",
    "using",
}
_LEADS_TO = frozenset(("relative", "path", "paths", "line", "start", "truncated", "relevant", "related"))
_ENDS_AN_OBJECT = known.PREPOSITIONS - {"through", "given"} | known.JOINS
_WARNING_PAIRS = frozenset((("not", "read"), ("check", "in"), ("check", "out")))
_IN_A_VERBS_PLACE = known.JOINS | {"", "it", "that", "which", "tool", "to", "will", "may", "can"}
_NO_VERBS = frozenset(("that", "which", "what", "only", "not", "just"))
_ADVISES = frozenset(("use", "can", "may", "you", "do", "avoid", "prefer", "be", "commands"))
_AUXILIARIES = frozenset(("is", "are", "be", "been", "get", "gets"))
_DESCRIBES = known.READING | _AUXILIARIES | known.DESCRIBING
_A_MANUAL, _LONGEST_READ = 250, 8_000
"""Lengths of a description, in characters. Past the second it is refused."""


def words_of(text: str) -> list[str]:
    """In lower case, from prose or from a name in any case style. A comma counts as a word."""
    return [word.lower() for word in _WORD.findall(text)]


def warns(text: str, of: Set[str] = known.EFFECTS | known.ELSEWHERE) -> bool:
    """Whether any word speaks of an effect, or of a place outside the agent, and is not denied."""
    words = _stated(text)
    rejoined = map("".join, pairwise(words))  # As for "GitHub" and "in place".
    return not of.isdisjoint(chain(words, rejoined)) or not _WARNING_PAIRS.isdisjoint(pairwise(words))


def opening_of(name: str, description: str) -> list[str]:
    """The words of the name and of the first sentence, which say what the tool is for."""
    return [*words_of(name), *chain(*_sentences(description[:_LONGEST_READ])[:1])]


def only_reads(name: str, description: str, *, declared: bool) -> bool:
    """With `declared`, the tool is said to be read-only, and only a sign to the contrary rules it out."""
    words = words_of(name)
    joined = {after for word, after in pairwise(words) if word in known.JOINS or word == "n"}
    if warns(name) or unknown_in(joined) or known.RUNNING & {*words} or len(description) > _LONGEST_READ:
        return False
    first, *rest = _sentences(description) or [[]]
    if is_conventional(name) and len(description) > _A_MANUAL:
        return not (warns(" ".join(first)) or _has_an_act(first) or any(map(_states_an_effect, rest)))
    if warns(description):
        return False
    if declared or _DECLARED.search(description):
        return not any(map(_has_an_act, [["read", *first[1:]], *rest]))
    if not first:
        return not description.strip() and _is_plain_name(words)
    has_a_reading_name = bool(known.PLAINLY_READING & {*words})
    return (
        _opens_as_a_read(first)
        and _is_harmless(first)
        and all(_is_harmless(each, first) or (has_a_reading_name and _only_describes(each)) for each in rest)
    )


def is_conventional(name: str) -> bool:
    """As `read_file` and `grep_search` are."""
    words = {*words_of(name)}
    return (
        bool(words & known.PLAINLY_READING)
        and words <= known.PLAINLY_READING | known.WORKSPACE | known.CONTENT
    )


def is_a_shell(name: str, description: str) -> bool:
    """A manual lists all that a shell can be used for, so only its opening is read."""
    words, (first, *rest) = words_of(name), _sentences(description[:_LONGEST_READ]) or [[]]
    opening = {*words, *first}
    if warns(name) or known.OTHER_INTERPRETERS & opening:
        return False
    if not first:
        return bool(known.SHELLS & opening) and not unknown_in(words)
    is_local = known.SHELLS & opening or ("command" in opening and known.WORKSPACE & opening)
    stated = [first, *(each for each in rest if len(description) <= _A_MANUAL and each[0] not in _ADVISES)]
    # But for running the command it has to be harmless, so that verb is read as a harmless one.
    as_reads = (["read" if word in known.RUNNING else word for word in each] for each in stated)
    return bool(is_local and known.RUNNING & opening) and all(
        _is_harmless(each, first) and not warns(" ".join(each)) for each in as_reads
    )


def unknown_in(words: Iterable[str]) -> set[str]:
    return {*words} - known.KNOWN - known.RUNNING


@lru_cache(maxsize=1024)
def _stated(text: str) -> list[str]:
    return words_of(_NO_EFFECT.sub(" ", text))


@lru_cache(maxsize=256)  # An agent offers the same tools in every request.
def _sentences(description: str) -> list[list[str]]:
    """Each as its words, less those that can state no action of the tool's."""
    text = (
        _NO_ACTION.sub(" ", _NO_EFFECT.sub(" ", _ARGUMENTS.sub(". ", description)))
        .replace("(", ",")
        .replace(")", ",")
    )
    return [each for each in map(words_of, _SENTENCE_END.split(text)) if {*each} - {","}]


def _is_plain_name(words: list[str]) -> bool:
    """Whether it can stand without a description, as `read_file` and `search_orders` can."""
    if unknown_in(words):
        return words[0] in ("search", "list", "lookup") and len(words) == 2
    return bool(known.PLAINLY_READING & {*words})


def _verb_at(sentence: list[str]) -> int:
    """Past the words that lead in, as in "Use this tool to read" and "Given a path, return"."""
    start = sentence.index(",") if sentence[0] == "given" and "," in sentence else 0
    return start + len(list(takewhile((known.LEAD_INS | {",", "that"}).__contains__, sentence[start:])))


def _opens_as_a_read(sentence: list[str]) -> bool:
    """As "Return a file" and "The text of a file" do."""
    verb, *rest = sentence[_verb_at(sentence) :] or [""]
    thing = {*takewhile(lambda word: word not in _ENDS_AN_OBJECT, rest)}
    if verb in known.READS_ONLY_TEXT:
        has_to_be_text = verb.startswith(("extract", "report", "output"))
        return bool(thing & (known.CONTENT if has_to_be_text else known.CONTENT | known.FILES))
    if verb not in known.READING:
        goes_on = known.READING | known.CONTENT | {"of", "in", "for", "about", "based"}
        return verb == "what" or (verb in known.CONTENT | known.WORKSPACE and bool(goes_on & {*rest[:1]}))
    if verb.startswith(("look", "search", "read")) or not unknown_in(thing):
        return True
    # One can also get a loan, list a house, or find a home for a file.
    if known.FILES & {*rest}:
        return bool(thing & (known.FILES | known.CONTENT | {"the"}))
    return thing.isdisjoint(("a", "an")) or bool({*rest} & (known.CONTENT | _NAMES_A_SOURCE | {"s"}))


def _is_harmless(sentence: list[str], named: Iterable[str] = ()) -> bool:
    """`named` are words that have been accounted for already."""
    unknown = unknown_in(sentence).difference(named)
    places = (at for at, word in enumerate(sentence) if word in unknown)
    return not _has_an_act(sentence) and all(_names_what_is_read(sentence, at) for at in places)


def _only_describes(sentence: list[str]) -> bool:
    """As "Handles various encodings" and "Use this for logs" do, whatever nouns they go on to."""
    opening = takewhile(known.KNOWN.__contains__, sentence)
    verbs = [word for before, word in pairwise(sentence) if before in _AUXILIARIES | {"it", "then", "also"}]
    verbs += [word for before, word in pairwise(sentence) if before in known.JOINS and _is_inflected(word)]
    return not (_DESCRIBES.isdisjoint(opening) or unknown_in(verbs) or _has_an_act(sentence))


def _states_an_effect(sentence: list[str]) -> bool:
    """As "It stamps the file" and "The file is moved" do. A manual also advises on other tools' effects."""
    if any(before in _AUXILIARIES and word in known.EFFECTS for before, word in pairwise(sentence)):
        return True
    return any(
        word.endswith("s") and (word in known.EFFECTS or before in _IN_A_VERBS_PLACE) and _acts(sentence, at)
        for at, (before, word) in enumerate(pairwise(["", *sentence]))
    )


def _is_inflected(word: str) -> bool:
    return len(word) > 4 and word.endswith(("ed", "ing"))


def _has_an_act(sentence: list[str]) -> bool:
    return any(_acts(sentence, at) for at in range(len(sentence)))


def _acts(sentence: list[str], at: int) -> bool:
    """Whether the word sends something somewhere, or is a verb that is not known to be harmless."""
    before, word, after = ["", *sentence, ""][at : at + 3]
    if word == "to":
        has_no_goal = before in _LEADS_TO | known.HARMLESS - known.READING or at < _verb_at(sentence)
        return not (
            has_no_goal or after in known.HARMLESS or {"you", "conversation"} & {*sentence[at : at + 3]}
        )
    is_a_second_verb = before in known.JOINS and word.startswith(("page", "load", "open", "print", "tell"))
    if word in known.HARMLESS | known.PREPOSITIONS | known.JOINS | known.OBJECTS and not is_a_second_verb:
        return False
    may_be_a_verb = word not in known.KNOWN or (before in _IN_A_VERBS_PLACE and word not in known.LEAD_INS)
    return may_be_a_verb and after in known.OBJECTS and word not in _NO_VERBS


def _names_what_is_read(sentence: list[str], at: int) -> bool:
    """Whether an unknown word is part of a reading verb's object, or of where that comes from."""
    start, (before, word, after) = _verb_at(sentence), ["", *sentence, ""][at : at + 3]
    if at <= start or sentence[start] not in known.READING - known.READS_ONLY_TEXT | known.CONTENT:
        return False
    ends_its_phrase = not after or after in known.PREPOSITIONS | known.JOINS
    if word.endswith("ly") or (_is_inflected(word) and (ends_its_phrase or before in known.JOINS)):
        return False
    # Its phrase hangs on the nearest verb or preposition before it.
    heads = (
        known.HARMLESS - known.CONTENT | known.PREPOSITIONS | {"that", "which", "it", "them", "then", "also"}
    )
    head = next((each for each in range(at - 1, start, -1) if sentence[each] in heads), start)
    if before in known.JOINS and not ends_its_phrase and (before == "and" or head == start):
        return False  # In a list it may stand alone. With more words it could be "and stamp orders".
    if known.FILES & {*sentence[head + 1 : at]}:
        return False  # As in "Read a file aloud".
    if head == start or sentence[head] in known.READING - known.READS_ONLY_TEXT:
        return head == start or sentence[head - 1] in _IN_A_VERBS_PLACE
    is_of_a_file = known.FILES & {*sentence[:head]} and sentence[start] not in known.SEARCHING
    return sentence[head] in (_NAMES_A_SOURCE if is_of_a_file else _NAMES_A_SUBJECT)
