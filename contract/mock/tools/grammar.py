"""Accounts for each word of a sentence.

No list could hold every word for an effect, so it works the other way round. Wherever a verb could stand, the
word has to be a known, harmless one. An unknown word is let pass only as a noun: where it names what is read,
as in "Look up an invoice", or in a later sentence that only describes, as in "Handles exotic encodings".
"""

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile

from distil.contract.mock.tools import vocabulary as known
from distil.contract.mock.tools.sentences import Sentence

_ENDS_AN_OBJECT = known.PREPOSITIONS - {"through", "given"} | known.JOINS
_BEFORE_A_VERB = known.JOINS | {"", "it", "that", "which", "tool", "to", "will", "may", "can"}
_HEADS_A_PHRASE = known.HARMLESS - known.CONTENT | known.PREPOSITIONS | known.RELATIVES | {"then", "also"}
_TAKES_ANY_OBJECT = known.READING - known.READS_ONLY_TEXT
_TAKES_AN_OBJECT_SAFELY = (
    known.READING
    | known.SHAPING
    | known.PREPOSITIONS
    | known.JOINS
    | known.OBJECTS
    | known.RELATIVES
    | known.LEAD_INS - {"call"}
    | {"only", "not", "just", "if", "so", "both", "either"}
)
_OR_ANY_FILE = re.compile(r"\bor (?:\w+ ){0,3}(?:file|document)")
"""What stands before it is a file too."""


def unknown_in(words: Iterable[str]) -> set[str]:
    return {*words} - known.KNOWN - known.RUNNING


def leads_up_to_a_read(sentences: list[Sentence]) -> bool:
    """As "Give me a path, and I return the text" and "Open and return a file" do."""
    verb, after, *_ = [*sentences[0][_verb_at(sentences[0]) :], "", ""]
    if verb not in known.PREFACES and not (verb in known.READING and after == "and"):
        return False
    clauses = (
        each[at:]
        for each in sentences
        for at, before in enumerate(["", *each[:-1]])
        if not before or before in known.JOINS
    )
    return any(opens_as_a_read(each) and (known.CONTENT | known.FILES) & {*each} for each in clauses)


def opens_as_a_read(sentence: Sentence) -> bool:
    """As "Return a file" and "The text of a file" do."""
    verb, *rest = sentence[_verb_at(sentence) :] or [""]
    thing = {*takewhile(lambda word: word not in _ENDS_AN_OBJECT, rest)}
    is_kept_in_files = {"text", "contents"} & {*rest} and known.WORKSPACE & {*rest}
    if verb in known.READING and (is_kept_in_files or _OR_ANY_FILE.search(" ".join(rest))):
        return True
    if verb in known.READS_ONLY_TEXT:
        has_to_be_text = verb.startswith(("extract", "report", "output"))
        return bool(thing & (known.CONTENT if has_to_be_text else known.CONTENT | known.FILES))
    if verb not in known.READING:
        goes_on = known.READING | known.CONTENT | known.PREPOSITIONS - {"to"} | {"based"}
        return verb == "what" or (verb in known.CONTENT | known.WORKSPACE and bool(goes_on & {*rest[:1]}))
    if verb.startswith(("look", "search", "read", "inspect", "examine")) or not unknown_in(thing):
        return True
    # One can also get a loan, list a house, or find a home for a file.
    if known.FILES & {*rest}:
        return bool(thing & (known.FILES | known.CONTENT | {"the"}))
    return thing.isdisjoint(("a", "an")) or bool({*rest} & (known.CONTENT | {"of", "from", "by", "s"}))


def is_harmless(sentence: Sentence, named: Iterable[str] = ()) -> bool:
    """Whether each word is known, or names what is read. `named` have been accounted for already."""
    unknown = unknown_in(sentence).difference(form for word in named for form in (word, f"{word}s"))
    places = (at for at, word in enumerate(sentence) if word in unknown)
    return not has_an_act(sentence) and all(_names_what_is_read(sentence, at) for at in places)


def has_no_unknown_verb(sentence: Sentence) -> bool:
    """Whether each unknown word has the form of a noun or an adjective, and stands where no verb could."""
    unknown = unknown_in(sentence)
    return not has_an_act(sentence) and not any(
        before in _BEFORE_A_VERB | known.AUXILIARIES or word.endswith(("s", "ed", "ing", "ly", "en"))
        for before, word in pairwise(["", *sentence])
        if word in unknown
    )


def only_describes(sentence: Sentence) -> bool:
    """Whether known words lead to a verb that describes, and no unknown word stands where another could."""
    opening = takewhile(known.KNOWN.__contains__, sentence)
    verbs = (
        word
        for before, word in pairwise(sentence)
        if before in known.AUXILIARIES | {"it", "then", "also"}
        or (before in known.JOINS and _is_inflected(word))
    )
    describing = known.READING | known.AUXILIARIES | known.DESCRIBING
    return not (describing.isdisjoint(opening) or unknown_in(verbs) or has_an_act(sentence))


def states_an_effect(sentence: Sentence) -> bool:
    """As "It stamps the file" and "The file is moved" do, and advice on other tools does not."""
    return any(
        (before in known.AUXILIARIES and word in known.EFFECTS)
        or (
            word.endswith("s") and (word in known.EFFECTS or before in _BEFORE_A_VERB) and _acts(sentence, at)
        )
        for at, (before, word) in enumerate(pairwise(["", *sentence]))
    )


def has_an_act(sentence: Sentence) -> bool:
    return any(_acts(sentence, at) for at in range(len(sentence)))


def _verb_at(sentence: Sentence) -> int:
    """Past the words that lead in, as in "Use this tool to read" and "Given a path, return"."""
    start = sentence.index(",") if sentence[0] == "given" and "," in sentence else 0
    return start + len(list(takewhile((known.LEAD_INS | {",", "that"}).__contains__, sentence[start:])))


def _is_inflected(word: str) -> bool:
    return len(word) > 4 and word.endswith(("ed", "ing"))


def _acts(sentence: Sentence, at: int) -> bool:
    """Whether the word sends something somewhere, or has an object and is not known to be harmless."""
    before, word, after = ["", *sentence, ""][at : at + 3]
    if word == "to":
        has_no_goal = before in known.GO_WITH_TO or after in known.HARMLESS or at < _verb_at(sentence)
        return not has_no_goal and {"you", "conversation", "model"}.isdisjoint(sentence[at : at + 3])
    if before in known.JOINS and word.startswith(("page", "load", "open", "print", "tell")):
        # As a second verb, it does something with what was read.
        return after in known.OBJECTS and at > _verb_at(sentence) + 2
    if before in ("and", "then", "also") and word in known.NOUNS_THAT_ACT:
        return True
    if after not in known.OBJECTS or word in _TAKES_AN_OBJECT_SAFELY:
        return False
    if word in known.HARMLESS:  # It may resolve a path, but not a ticket.
        return before in _BEFORE_A_VERB and known.OF_THE_CALL.isdisjoint(sentence[at + 1 : at + 5])
    return word not in known.KNOWN or before in _BEFORE_A_VERB


def _is_plainly_of_reading(sentence: Sentence) -> bool:
    """One can open a case or load a plugin, unless that is for its text."""
    verb, *rest = sentence[_verb_at(sentence) :] or [""]
    is_for_its_text = verb in known.READING and {"text", "content", "contents", "read"} & {*rest}
    return verb in _TAKES_ANY_OBJECT | known.CONTENT or bool(is_for_its_text)


def _only_qualifies_a_place(sentence: Sentence, at: int) -> bool:
    """As "the kitchen folder" and "a recipe file" do. No verb can stand there."""
    before, word, *rest = ["", *sentence][at:]
    noun = next((each for each in rest if each in known.KNOWN), "")
    is_in_a_phrase = before in known.DETERMINERS | {"s"} and not _is_inflected(word)
    return is_in_a_phrase and noun in known.WORKSPACE


def _names_what_is_read(sentence: Sentence, at: int) -> bool:
    """Whether an unknown word is part of a reading verb's object, or of a phrase that singles that out."""
    start, (before, word, after) = _verb_at(sentence), ["", *sentence, ""][at : at + 3]
    is_where_from = not {"from", "in"}.isdisjoint(sentence[:at]) or _is_plainly_of_reading(sentence)
    if is_where_from and _only_qualifies_a_place(sentence, at):
        return True
    if at <= start or not _is_plainly_of_reading(sentence):
        return False
    heads = (each for each in range(at - 1, start, -1) if sentence[each] in _HEADS_A_PHRASE)
    head = next((each for each in heads if sentence[each - 1] not in ("a", "an", "the")), start)
    phrase, ends_it = {*sentence[head + 1 : at]}, not after or after in known.PREPOSITIONS | known.JOINS
    if word.endswith("ly") or (_is_inflected(word) and (ends_it or before in known.JOINS)):
        return False
    if before in known.JOINS and not ends_it and (before == "and" or head == start):
        return False  # In a list it may stand alone. With more words it could be "and stamp orders".
    if phrase & known.FILES and (before not in ("file", "directory") or phrase & known.DETERMINERS - {"the"}):
        return False  # As in "Get a file ready".
    if head == start or sentence[head] in _TAKES_ANY_OBJECT:
        return head == start or sentence[head - 1] in _BEFORE_A_VERB
    # One can search a file for something, but one views it for a fee.
    is_of_a_file = known.FILES & {*sentence[:head]} and sentence[start] not in known.SEARCHING
    return sentence[head] in known.SINGLES_OUT and not (is_of_a_file and sentence[head] == "for")
