"""The part of (p) about an expand call: the target has to answer it with the original, in the right place."""

from contextlib import suppress

from distil.contract.apis import dialect_of
from distil.contract.clauses import Comparisons, History, Violation
from distil.contract.history.links import Link
from distil.contract.history.turn import Expansion, Turn
from distil.contract.prompt.model import Block, Kind
from distil.contract.prompt.parameters import setting
from distil.contract.prompt.reader import PromptReader
from distil.shapes.replies import items_of
from distil.wire.jsonspans import loads

_UNANSWERED = "left-expand-call-unanswered", "left an expand call unanswered"
_OUT_OF_ORDER = "answered-expand-call-out-of-order", "answered an expand call out of order"
_READER = PromptReader()
_REWORDED = "altered-words-around-expand-call", "altered the words around an expand call"
_OTHER_CONTAINER = "lost-container-on-expanding", "lost the container on expanding"


def check_answers(history: History) -> Comparisons:
    for link in history.links:
        yield from _in_the_next_request(link, history.seamless)
    for turn in history.turns:
        if turn.expansion and turn.expansion.original and not turn.expansion.beside_a_call:
            yield from _expanded(turn, turn.expansion, turn.expansion.original)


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
        yield _in_another_container(turn, expansion)
    else:
        message = f"had the model expand {expansion.handle}, and what came back is not the original"
        named = "expanded-to-other-text", "expanded to other text"
        yield Violation(turn, *named, message, before=original.text, after=results[-1].text)


def _in_another_container(turn: Turn, expansion: Expansion) -> Violation | None:
    """The model's code ran in a container before its call. A request that does not name it gets a new one."""
    calling, answering = turn.upstream[expansion.asked], turn.upstream[-1]
    if not (used := setting(calling.answer, "container.id")) or not (calling.prompt and answering.prompt):
        return None
    asked, named = (prompt.fields.get("container") for prompt in (calling.prompt, answering.prompt))
    wanted = asked | {"id": used} if isinstance(asked, dict) else {"id": used}
    if wanted == ({"id": named} if isinstance(named, str) else named):
        return None
    message = f"had the model call {expansion.tool}, and the answer did not go to the model's container"
    return Violation(turn, *_OTHER_CONTAINER, message, "container", wanted, named)


def _in_the_next_request(link: Link, seamless: bool) -> Comparisons:
    """A call beside the client's is answered there. A seamless target also keeps any other answer in view."""
    old, expansion = link.old.turn, link.old.turn.expansion
    if not (expansion and expansion.original and old.received.answer and old.upsets == link.turn.upsets):
        return
    sent, is_next = link.new.sent, link.turn.number == old.number + 1
    continued = sent.fields.get(dialect_of(sent.api).previous_reply_field)
    is_held = expansion.beside_a_call and continued is not None and continued == old.received.answer.get("id")
    goes_on = len(link.old.sent.blocks) == link.shared < len(sent.blocks)
    if not (goes_on or is_held) or old.upsets.after_a_loss or not (seamless or expansion.beside_a_call):
        return
    new = link.new.forwarded.blocks[link.new.forwarded.head if is_held else link.resent :]
    if any(_recovers(expansion.original, block) for block in new if block.kind is Kind.RESULT):
        holds_the_reply = seamless and is_next and not is_held
        yield _out_of_order(link.turn, new) or (_reworded(link, new) if holds_the_reply else None)
    elif len(old.upstream) == expansion.asked + 1 or seamless:  # Another target may have asked again at once.
        message = f"lacks the answer to the model's call of {expansion.tool} in turn {old.number}"
        yield Violation(link.turn, *_UNANSWERED, message)


def _out_of_order(turn: Turn, new: list[Block]) -> Violation | None:
    """Results that are known by their tool's name have to come in the order of the calls."""
    calls, results = (
        [block.name for block in new if block.kind is kind] for kind in (Kind.CALL, Kind.RESULT)
    )
    if calls == results or sorted(calls) != sorted(results):
        return None
    message = "has the answer to the model's expand call in the place of another call's"
    return Violation(turn, *_OUT_OF_ORDER, message, before=calls, after=results)


def _reworded(link: Link, new: list[Block]) -> Violation | None:
    """The client holds the rounds as one reply. Parted again, they must say what they said."""
    api = link.new.sent.api
    items = (item for hop in link.old.turn.upstream if hop.answer for item in items_of(api, hop.answer))
    said = [block for item in items for block in _READER.history_item(api, item).blocks]
    for kind in (Kind.TEXT, Kind.THINKING):
        before, after = (
            "".join("".join(b.text for b in each if b.kind is kind and b.role == "assistant").split())
            for each in (said, new)
        )
        # A client may leave the thinking out.
        if before != after and (kind is Kind.TEXT or len(after) > len(before)):
            message = "does not hold what the model said around its expand call as the model said it"
            return Violation(link.turn, *_REWORDED, message, before=before, after=after)
    return None


def _recovers(original: Block, result: Block) -> bool:
    """A result in several parts has a stub for each, and an answer may wrap the original in JSON."""
    texts = [result.text]
    with suppress(ValueError):
        texts += strings_in(loads(result.text.encode("utf-8", "backslashreplace")))
    parts = [text for text in strings_in(original.value) if len(text) * 2 > len(original.text)]
    return any(part in text for part in (original.text, *parts) for text in texts)


def strings_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in strings_in(each)]
    return [value] if isinstance(value, str) else []
