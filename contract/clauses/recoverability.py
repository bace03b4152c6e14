"""(p) Recoverability: the model can get back whatever the target cut.

A stub is a shortened result with a handle, which the model passes to a tool of the target's. That call has to
return the exact original. And text that an edit quotes from a file that was read has to stay in view.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from distil.contract.clauses import Clause, Comparisons, History, Violation
from distil.contract.history.links import Link
from distil.contract.history.quotes import QuoteIndex, quotes_in, quotes_of
from distil.contract.history.stubs import Stubs
from distil.contract.history.turn import Expansion, Turn
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.wire.jsonspans import loads

_UNANSWERED = "left-expand-call-unanswered", "left an expand call unanswered"
_READ_TOOL = re.compile(r"read|view|open|cat", re.IGNORECASE)
_READ_COMMAND = re.compile(r"""["'\s](?:cat|sed -n|nl|head|tail) [^|"']*\.\w+\b""")
_ESCAPES = re.compile(r"(?:\x1b|\\u001b)\[[0-9;?]*[A-Za-z]|\\[nrtbf]|\\u[0-9a-fA-F]{4}|\\x[0-9a-f]{2}")
_LETTERS_ONLY = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256))
_SHORTEST_WORD = 4


def check(history: History) -> Comparisons:
    """With stubs that it cannot follow, the session's other comparisons do not show that the clause held."""
    found = _compare(history)
    return filter(None, found) if _has_unknown_stubs(history) else found


def notes(history: History) -> Iterator[str]:
    if _has_unknown_stubs(history):
        yield "(p) skipped stubs that it did not recognise. Pass --expand-tool or --handle-pattern."


def _has_unknown_stubs(history: History) -> bool:
    first_seen = {
        form: (turn, index) for turn in reversed(history.turns) for index, form in turn.digests.items()
    }
    return any(
        _is_unknown(history.stubs, turn.sent, turn.forwarded, index, form)
        for form, (turn, index) in first_seen.items()
        if turn.sent and turn.forwarded and form.kind is Kind.RESULT
    )


def _is_unknown(stubs: Stubs, sent: Prompt, forwarded: Prompt, index: int, form: Block) -> bool:
    """Beside a recovery tool, a form that lost no word needs no handle, whatever in it looks like one."""
    original = sent.blocks[index]
    if not stubs.cannot_tell(sent, forwarded, original, form):
        return False
    return not stubs.recovery_tool(sent, forwarded) or _lost_words(original, forwarded)


def _lost_words(original: Block, forwarded: Prompt) -> bool:
    lost = _words(original)
    for block in reversed(forwarded.blocks):
        if not (lost := lost - _words(block)):
            break
    return bool(lost)


def _compare(history: History) -> Comparisons:
    judged: set[tuple[int, int]] = set()
    quote_index = QuoteIndex()
    for link in history.links:
        yield from _in_the_next_request(link, history.seamless)
    for turn in history.turns:
        sent, forwarded = turn.sent, turn.forwarded
        if not sent or not forwarded:
            continue
        for index, form in turn.digests.items():
            # A form is judged again if the tools change, since that may take the way back away.
            if (form.identity, forwarded.head) not in judged and form.kind is Kind.RESULT:
                judged.add((form.identity, forwarded.head))
                if history.answers_calls and not _is_unknown(history.stubs, sent, forwarded, index, form):
                    yield _no_way_back(history.stubs, turn, sent, forwarded, index)
        if turn.expansion and turn.expansion.original and not turn.expansion.beside_a_call:
            yield from _expanded(turn, turn.expansion, turn.expansion.original)
        if turn.digests or None in turn.aligned:
            yield from _quoted(turn, sent, forwarded, quote_index)


def _no_way_back(stubs: Stubs, turn: Turn, sent: Prompt, forwarded: Prompt, index: int) -> Violation | None:
    original, form = sent.blocks[index], turn.digests[index]
    # A form may name an earlier call by its path, and an id in that path is no handle.
    handle = stubs.handle_in(original, form)
    if handle and not any(handle in block.text for block in sent.blocks if block.kind is Kind.CALL):
        if stubs.recovery_tool(sent, forwarded):
            return None
        code, symptom = "offered-no-recovery-tool", "offered no recovery tool"
        message = "holds a stub, but no tool that expands it"
    elif _lost_words(original, forwarded):
        code, symptom = "dropped-text-with-no-handle", "dropped text with no handle"
        message = "lost text from a result, and has no handle to get it back"
    else:
        return None
    return Violation(turn, code, symptom, message, str(sent.places[index]), original.value, form.value)


@lru_cache(maxsize=512)
def _words(block: Block) -> frozenset[bytes]:
    """Runs of ASCII letters. This is several times quicker than a pattern."""
    text = _ESCAPES.sub(" ", block.text) if "\\" in block.text or "\x1b" in block.text else block.text
    runs = set(text.encode("ascii", "replace").translate(_LETTERS_ONLY).split())
    return frozenset([run for run in runs if len(run) >= _SHORTEST_WORD])


def _expanded(turn: Turn, expansion: Expansion, original: Block) -> Comparisons:
    results = [
        block
        for hop in turn.upstream[expansion.asked + 1 :]
        if hop.prompt
        for block in hop.prompt.blocks[-8:]
        if block.kind is Kind.RESULT
    ]
    if not results:
        message = f"had the model call {expansion.tool}, and the target did not answer the call"
        yield Violation(turn, *_UNANSWERED, message)
    elif any(_recovers(original, result) for result in results):
        yield None
    else:
        message = f"had the model expand {expansion.handle}, and what came back is not the original"
        named = "expanded-to-other-text", "expanded to other text"
        yield Violation(turn, *named, message, before=original.text, after=results[-1].text)


def _in_the_next_request(link: Link, seamless: bool) -> Comparisons:
    """A call beside the client's is answered there. A seamless target also keeps any other answer in view."""
    old, expansion = link.old.turn, link.old.turn.expansion
    if not (expansion and expansion.original and old.received.answer and old.upsets == link.turn.upsets):
        return
    goes_on = len(link.old.sent.blocks) == link.shared < len(link.new.sent.blocks)
    if not goes_on or old.upsets.after_a_loss or not (seamless or expansion.beside_a_call):
        return
    results = [block for block in link.new.forwarded.blocks[link.resent :] if block.kind is Kind.RESULT]
    if any(_recovers(expansion.original, result) for result in results):
        yield None
    elif len(old.upstream) == expansion.asked + 1 or seamless:  # Another target may have asked again at once.
        message = f"lacks the answer to the model's call of {expansion.tool} in turn {old.number}"
        yield Violation(link.turn, *_UNANSWERED, message)


def _recovers(original: Block, result: Block) -> bool:
    """A result in several parts has a stub for each, and an answer may wrap the original in JSON."""
    texts = [result.text]
    with suppress(ValueError):
        texts += _strings(loads(result.text.encode("utf-8", "backslashreplace")))
    parts = [text for text in _strings(original.value) if len(text) * 2 > len(original.text)]
    return any(part in text for part in (original.text, *parts) for text in texts)


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _strings(each)]
    return [value] if isinstance(value, str) else []


def _quoted(turn: Turn, sent: Prompt, forwarded: Prompt, quote_index: QuoteIndex) -> Comparisons:
    if not (quotes := quotes_in(sent)):
        return
    in_view, reads = set(forwarded.blocks), None
    quote_index.add(in_view.union(sent.blocks))
    for quote in quotes:
        holders = quote_index.holders(quote)
        if not holders.isdisjoint(in_view):
            yield None
            continue
        reads = _file_reads(sent) if reads is None else reads
        lost = [reads[block] for block in holders if block in reads]
        if lost and any(_wrote(block, quote) for block in forwarded.blocks):
            yield None
        elif lost:
            yield _lost_quote(turn, sent, min(lost), quote)


def _wrote(block: Block, quote: str) -> bool:
    """Whether it is a call in which the model itself wrote the text, as a file's content for instance."""
    if block.kind is not Kind.CALL or any(quote in other for other in quotes_of(block)):
        return False
    texts = _strings(block.value)
    for text in list(texts):  # Some APIs carry the arguments as JSON in a string.
        with suppress(ValueError):
            texts += _strings(loads(text.encode("utf-8", "backslashreplace")))
    return any(quote in text for text in texts)


def _file_reads(sent: Prompt) -> dict[Block, int]:
    """The results of reading a file, each with its first index."""
    call, reads = None, dict[Block, int]()
    calls = {block.call_id: block for block in sent.blocks if block.kind is Kind.CALL}
    for index, block in enumerate(sent.blocks):
        call = block if block.kind is Kind.CALL else call
        source = calls.get(block.call_id) if block.call_id else call
        if block.kind is Kind.RESULT and source and _reads_a_file(source):
            reads.setdefault(block, index)
    return reads


def _lost_quote(turn: Turn, sent: Prompt, index: int, quote: str) -> Violation:
    path, form = str(sent.places[index]), turn.form_of(index)
    message = f"no longer shows {quote[:60]!r}, which an edit quotes from a file that was read"
    return Violation(
        turn, "lost-quote", "lost a quote", message, path, sent.blocks[index].value, form and form.value
    )


def _reads_a_file(call: Block) -> bool:
    return bool(_READ_TOOL.match(call.name) or _READ_COMMAND.search(call.text))


CLAUSE = Clause(
    "p",
    "recoverability",
    "whatever was cut can be had back",
    check,
    promised=True,
    priced=False,
    outlasts_the_store=True,
    notes=notes,
)
