"""(p) Recoverability: the model can get back whatever the target cut.

A stub is a shortened result with a handle, which the model passes to a tool of the target's. That call has to
return the exact original. And text that an edit quotes from a file that was read has to stay in view.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from distil.contract.apis import dialect_of
from distil.contract.clauses import Clause, Comparisons, History, Violation
from distil.contract.clauses.expand_answers import check_answers, strings_in
from distil.contract.history.quotes import QuoteIndex, quotes_in, quotes_of
from distil.contract.history.stubs import Stubs
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.wire.jsonspans import loads

_FOR_A_PROGRAM = "changed-result-for-program", "changed a result that a program reads"
_FORBIDDEN = "made-stub-under-forced-tool-choice", "made a stub that the model may not expand"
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
    return not stubs.recovery_tool(sent, forwarded) or _lost_words(original, form, forwarded)


def _lost_words(original: Block, form: Block, forwarded: Prompt) -> bool:
    """A word is kept if it stands in the form, or in another block that the model is sure to be shown."""
    if not (lost := _words(original) - _words(form)):
        return False
    dialect = dialect_of(forwarded.api)
    ignored, may_clear = set(dialect.ignored_blocks(forwarded)), dialect.may_clear_results(forwarded.fields)
    if any(forwarded.blocks[at] is form for at in ignored):
        return False
    for_programs = _calls_by_programs(forwarded)
    for at, block in reversed(list(enumerate(forwarded.blocks))):
        may_be_unseen = block.kind is Kind.RESULT and (may_clear or block.call_id in for_programs)
        if not (at in ignored or may_be_unseen or (lost := lost - _words(block))):
            return False
    return True


def _compare(history: History) -> Comparisons:
    judged: set[tuple[int, int]] = set()
    seen: set[int] = set()
    quote_index = QuoteIndex()
    yield from check_answers(history)
    for turn in history.turns:
        sent, forwarded = turn.sent, turn.forwarded
        if not sent or not forwarded:
            continue
        for index, form in turn.digests.items():
            # A form is judged again if the tools change, since that may take the way back away.
            if (form.identity, forwarded.head) not in judged and form.kind is Kind.RESULT:
                judged.add((form.identity, forwarded.head))
                if found := _for_a_program(turn, sent, index):
                    yield found
                elif history.answers_calls and not _is_unknown(history.stubs, sent, forwarded, index, form):
                    yield _no_way_back(history.stubs, turn, sent, forwarded, index, form.identity not in seen)
                seen.add(form.identity)
        if turn.digests or None in turn.aligned:
            yield from _quoted(turn, sent, forwarded, quote_index)


def _for_a_program(turn: Turn, sent: Prompt, index: int) -> Violation | None:
    """Code that the provider runs parses the result. It can neither read a form nor expand one."""
    original = sent.blocks[index]
    if original.call_id not in _calls_by_programs(sent):
        return None
    message, path = "changed the result of a call that a program made", str(sent.places[index])
    return Violation(turn, *_FOR_A_PROGRAM, message, path, original.value, turn.digests[index].value)


def _calls_by_programs(prompt: Prompt) -> set[str]:
    return {prompt.blocks[at].call_id for at in prompt.where(_is_a_programs_call)}


def _is_a_programs_call(block: Block) -> bool:
    return block.kind is Kind.CALL and setting(block.value, "caller.type") not in (None, "direct")


def _no_way_back(
    stubs: Stubs, turn: Turn, sent: Prompt, forwarded: Prompt, index: int, is_new: bool
) -> Violation | None:
    original, form = sent.blocks[index], turn.digests[index]
    # A form may name an earlier call by its path, and an id in that path is no handle.
    handle = stubs.handle_in(original, form)
    if handle and not any(handle in block.text for block in sent.blocks if block.kind is Kind.CALL):
        if not (tool := stubs.recovery_tool(sent, forwarded)):
            code, symptom = "offered-no-recovery-tool", "offered no recovery tool"
            message = "holds a stub, but no tool that expands it"
        elif is_new and not _may_call(tool.name, forwarded):  # An old stub has to stay, for the cache.
            code, symptom = _FORBIDDEN
            message = f"holds a new stub, though its choice of tools rules out {tool.name}"
        else:
            return None
    elif _lost_words(original, form, forwarded):
        code, symptom = "dropped-text-with-no-handle", "dropped text with no handle"
        message = "lost text from a result, and has no handle to get it back"
    else:
        return None
    return Violation(turn, code, symptom, message, str(sent.places[index]), original.value, form.value)


def _may_call(name: str, prompt: Prompt) -> bool:
    options = dialect_of(prompt.api).reply_options(prompt)
    listed = prompt.fields["tool_choice"] if options.tool_mode == "allowed_tools" else options.tool_names
    return options.tool_mode not in ("none", "NONE") and name in strings_in(listed or name)


@lru_cache(maxsize=512)
def _words(block: Block) -> frozenset[bytes]:
    """Runs of ASCII letters. This is several times quicker than a pattern."""
    text = _ESCAPES.sub(" ", block.text) if "\\" in block.text or "\x1b" in block.text else block.text
    runs = set(text.encode("ascii", "replace").translate(_LETTERS_ONLY).split())
    return frozenset([run for run in runs if len(run) >= _SHORTEST_WORD])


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
    texts = strings_in(block.value)
    for text in list(texts):  # Some APIs carry the arguments as JSON in a string.
        with suppress(ValueError):
            texts += strings_in(loads(text.encode("utf-8", "backslashreplace")))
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
