"""Parts a tool's description into sentences of words, less the phrases that can state no action."""

import re
from functools import lru_cache

from distil.contract.mock.tools import vocabulary as known

Sentence = list[str]

_RUN_TOGETHER = r"(?:read|list|cat|get|view|show|find|open|load)(?=(?:file|dir|doc|text|line)s?(?![a-z]))"
_WORD = re.compile(rf"{_RUN_TOGETHER}|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|,(?!\d)")
_SENTENCE_END = re.compile(r"[.!?;:](?:\s+|$)|\n[ \t]*(?=[-*\n])|\s[-–—]+\s|—")
_EFFECT = f"(?:{'|'.join(sorted(known.EFFECTS))}|changes|changing|network|run|execute)"
_NO_EFFECT = re.compile(
    # What it denies doing.
    r"(?i)\b(?:never|not|\w+n't|without|(?:makes )?no|nothing (?:is|gets)|free of)"
    r"(?: ever| make| any| be| side)*"
    rf"[ -]{_EFFECT}(?:(?:, \w+)*,? n?or \w+)?(?: (?:is|are) made)?\b"
    r"|\bno \w+ (?:is|are) (?:applied|made|added)"
    rf"|\b{_EFFECT} nothing(?! else| but| except)"
    r"|(?<!not )\b(?:read.?only(?: access)?|idempotent)"
    # What the caller does with other tools.
    r"|\bbefore (?:you|\w+ing)\b[^.,;]*"
    r"|\b(?:to|for) [^.,;]{1,80}, (?:use|prefer|call|see) [^.,;]{1,80} instead"
    r"|(?<=[.;]\s)(?:(?:to|for) [^.,;]{1,80},? )?(?:use|prefer|see) `?[a-z]+_\w+[^.,;]*"
    # Set phrases whose words alone would mislead.
    r"|\b(?:last[ -])?(?:modifi(?:ed|cation)|creation) (?:time|date)\w*"
    r"|\bsent as attachments|(?<=s )written(?= in)"
    r"|(?:(?<=by[ _])|(?<=customer )|(?<=user ))email|\bemail address\w*|\bon the host\b"
    r"|\b(?:takes?|have|sneak) a (?:\w+ )?(?=look|peek|glance)|(?<=look)s? (?:up|into)|(?<=pull)s? up"
    r"|\bup to\b"
    r"|\b(?:for|with) (?:the|a) (?:next|new) (?:page|chunk|part|offset|lines)\b|(?<=bring)s? up"
    r"|(?<=find) out|(?:(?<=print)|(?<=read)|(?<=dump))s? out|\bto-do"
    r"|\binto (?:view|(?:the |your )?(?:conversation|context))|\bat (?:once|a time)|\byou point it (?:to|at)"
    r"|(?<=cut) off|\bone or more\b|\bto (?:stdout|standard output)|\b(?:crack|pop|flip)s? (?=open\b)"
    r"|\b(?:right|straight) (?:away|back)|\binto (?=a string)|\bone of (?=the|your)"
    r"|(?<=s )written by [\w ]+|\b(?:team|production)(?:'s)? (?=folder|directory|handbook|wiki|notes|docs)"
)
_REST_OF_A_CLAUSE = r"(?:(?! and | then )[^.,;:])*"
_A_QUESTION = re.compile(rf"(?i)(?<=\w )(?:whether|what|how|where)\b{_REST_OF_A_CLAUSE}")
"""It is the object of the verb before it, as in "Show what a file holds"."""
_NO_ACTION = re.compile(
    # Conditions.
    rf"(?i)(?<=[\w,] )(?:if|when|whenever|unless|whose|so (?:that )?(?:you|it can))\b{_REST_OF_A_CLAUSE}"
    r"|\b(?:if|when) [^.,;]{1,200},"
    # Examples and literals.
    r"|\b(?:e\.g\.|for example|such as|default:)(?:(?!\. )[^);])*|(?<!\w)(['\"`])[^\s'\"`]+\1|<\w+>"
)
_ARGUMENTS = re.compile(r"(?s)\b(?:Args|Arguments|Parameters):.*?(?=\bReturns:|$)|:param .*")
"""The part of a docstring that describes the parameters."""


def words_of(text: str) -> list[str]:
    """In lower case, from prose or from a name in any case style. A comma counts as a word."""
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(maxsize=1024)  # An agent offers the same tools in every request.
def stated_in(text: str) -> list[str]:
    """Its words, less what it denies, as in "never writes"."""
    return words_of(_NO_EFFECT.sub(" ", text))


@lru_cache(maxsize=256)
def sentences_of(description: str) -> list[Sentence]:
    text = _NO_ACTION.sub(" ", _NO_EFFECT.sub(" ", _ARGUMENTS.sub(". ", description)))
    text = re.sub("[()]", ", ", _A_QUESTION.sub("its contents", text))
    sentences = map(words_of, _SENTENCE_END.split(text))
    return [each for each in sentences if {*each} - {","}]
