"""What steers the model in a client's request, and is missing from the request that the target forwarded.

Blocks read alike in every dialect, so they are compared as they are. Their fields and the request's settings
are compared as a `Wording` gives them, which is the one part that depends on the two dialects.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distil.contract.apis import dialect_of
from distil.contract.history.fields import vanished
from distil.contract.history.turn import Turn
from distil.contract.history.wording import Json, Wording, wording_for
from distil.contract.prompt.model import HAS_MEDIA, Block, Kind, Prompt
from distil.contract.prompt.nouns import noun_for
from distil.contract.prompt.parameters import setting
from distil.contract.results.codes import Term, as_code

_EARLIER_TURNS = Term("earlier-turns", "earlier turns, with no summary in their place")
ERROR_FLAG = Term("error-flag", "a result's error flag")
_ENOUGH_TO_RECOGNISE = 40
"""Characters at either end of a text."""


class Loss(NamedTuple):
    what: Term
    path: str
    before: object
    after: object = None
    removes_tokens: bool = True


def losses_in(turns: Sequence[Turn]) -> dict[Turn, list[Loss]]:
    """For each turn that reached the provider, its losses."""
    session = _Session()
    return {
        turn: [] if sent is forwarded else list(session.losses(turn, sent, forwarded))
        for turn in turns
        if (sent := turn.sent) and (forwarded := turn.forwarded)
    }


class _Session:
    """Remembers what earlier turns showed, so that each pair of blocks is compared once."""

    def __init__(self) -> None:
        self._in_pairs: dict[tuple[Block, Block], list[Loss]] = {}
        self._usual_texts: set[int] = set()
        """Those forwarded while nothing was dropped. A preamble is among them, and a summary is not."""
        self._never_forwarded: set[int] = set()

    def losses(self, turn: Turn, sent: Prompt, forwarded: Prompt) -> Iterator[Loss]:
        wording = wording_for(sent, forwarded)
        if sent.fields != forwarded.fields or sent.api is not forwarded.api:
            before, after = wording.settings(sent), wording.settings(forwarded)
            for path in vanished(before, after):
                name = path.partition(".")[0].removesuffix("[]")
                yield Loss(Term(as_code(path), path), name, before.get(name), after.get(name), False)
            for name in (name for name, value in before.items() if _is_rounded(value, after.get(name))):
                what = Term(as_code(f"digits-of-{name}"), f"the last digits of {name}")
                yield Loss(what, name, before[name], after[name], False)
        yield from self._of_tools(wording, sent, forwarded)
        forms, missing = _forms(turn, sent, forwarded)
        missing = [index for index in missing if wording.can_say(sent.blocks[index])]
        newest = _newest_input(sent)
        for index, at in forms.items():
            block, form = sent.blocks[index], forwarded.blocks[at]
            if block.identity == form.identity:
                continue
            if (block, form) not in self._in_pairs:
                found = [*_of_content(block, form)] or [
                    *_of_fields(
                        block,
                        wording.fields(sent, block, _holder(sent, index)),
                        wording.fields(forwarded, form, _holder(forwarded, at)),
                    )
                ]
                if (
                    block.kind is Kind.RESULT
                    and sent.api is forwarded.api
                    and len(block.media) == len(form.media)
                ):
                    found += _of_fields(block, *({"parts": list(each.media)} for each in (block, form)))
                self._in_pairs[block, form] = found
            yield from (loss._replace(path=str(sent.places[index])) for loss in self._in_pairs[block, form])
            lost_media = block.kind is Kind.RESULT and len(form.media) < len(block.media)
            if (
                lost_media
                and wording.results_hold_media
                and (index >= newest or form.text == block.text)
                and _media(forwarded) < _media(sent)
            ):
                what = Term("part-of-tool-result", "an image or another part of a tool result")
                yield Loss(what, str(sent.places[index]), block.value, form.value)
        yield from self._of_blocks(sent, forwarded, missing, newest)

    def _of_tools(self, wording: Wording, sent: Prompt, forwarded: Prompt) -> Iterator[Loss]:
        """By name, deferred ones included."""
        own, offered = _tools(sent), _tools(forwarded)
        renamed = [form for name, (form, _) in offered.items() if name not in own]
        for name, (tool, path) in own.items():
            if not wording.can_say(tool):
                continue
            candidates = (
                [offered[name][0]]
                if name in offered
                else [each for each in renamed if _is_renamed(tool, each)]
            )
            if not candidates:
                yield Loss(noun_for(tool), path, tool.value)
            elif tool.identity != (form := candidates[0]).identity:
                if (tool, form) not in self._in_pairs:
                    sides = wording.fields(sent, tool, None), wording.fields(forwarded, form, None)
                    self._in_pairs[tool, form] = list(_of_fields(tool, *sides))
                yield from (loss._replace(path=path) for loss in self._in_pairs[tool, form])

    def _of_blocks(self, sent: Prompt, forwarded: Prompt, missing: list[int], newest: int) -> Iterator[Loss]:
        texts = {forwarded.blocks[at].identity for at in forwarded.where(_is_text)}
        if not missing:
            self._usual_texts |= texts
            return
        summarised = bool(texts - self._usual_texts - {block.identity for block in sent.blocks})
        for index in missing:
            block, path = sent.blocks[index], str(sent.places[index])
            is_new = index >= newest and not (summarised and block.kind is Kind.RESULT)
            if is_new or index < sent.head or block.identity in self._never_forwarded:
                self._never_forwarded.add(block.identity)
                yield Loss(noun_for(block), path, block.value)
            elif not summarised:
                yield Loss(_EARLIER_TURNS, path, block.value)


def _forms(turn: Turn, sent: Prompt, forwarded: Prompt) -> tuple[dict[int, int], list[int]]:
    """Where each changed block went, and those that went nowhere. A block may be moved, merged or renamed."""
    forms, unplaced = {}, []
    for index in turn.replaced:
        block, at = sent.blocks[index], turn.aligned[index]
        # Tools are compared by name, and (g) judges thinking and whatever else is sealed.
        if block.kind in (Kind.TOOL, Kind.THINKING) or (block.kind is Kind.OTHER and block.seal):
            continue
        if at is not None and (index >= sent.head or _shares_words(block, forwarded.blocks[at])):
            forms[index] = at
        elif block.kind is not Kind.TEXT or block.text.strip():
            unplaced.append(index)
    if not unplaced:
        return forms, []
    free: defaultdict[Kind, list[int]] = defaultdict(list)
    for at in sorted(set(range(len(forwarded.blocks))).difference(turn.aligned)):
        free[forwarded.blocks[at].kind].append(at)
    hosts = [forwarded.blocks[at].text for at in (*free[Kind.TEXT], *forms.values())]
    ignored, missing = set(dialect_of(sent.api).ignored_blocks(sent)), []
    for index in unplaced:
        block = sent.blocks[index]
        if block.kind is not Kind.TEXT and (places := free[block.kind]):
            same = (at for at in places if block.call_id == forwarded.blocks[at].call_id)
            places.remove(at := next(same, places[0]))
            forms[index] = at
        elif index not in ignored and not _is_merged(block, hosts):
            missing.append(index)
    return forms, missing


def _is_rounded(before: object, after: object) -> bool:
    """A whole number that has been through a 64-bit float."""
    if not (isinstance(before, int) and isinstance(after, int | float)) or before == after:
        return False
    return max(abs(before), abs(after)) < 2**64 and float(before) == float(after)


def _is_merged(block: Block, hosts: list[str]) -> bool:
    text = block.text.strip()
    ends = text[:_ENOUGH_TO_RECOGNISE], text[-_ENOUGH_TO_RECOGNISE:]
    if block.kind is not Kind.TEXT:
        return bool(text) and any(text in host for host in hosts)
    return any(end in host for end in ends for host in hosts)


def _shares_words(block: Block, form: Block) -> bool:
    """Tells system text that was shortened or added to from other text that stands in its place."""
    if block.text == form.text:
        return True
    own, theirs = set(block.text.split()), set(form.text.split())
    return _is_merged(block, [form.text]) or 3 * len(own & theirs) > 2 * min(len(own), len(theirs))


def _of_content(block: Block, form: Block) -> Iterator[Loss]:
    blank = ("", "{}") if block.kind in (Kind.CALL, Kind.RESULT) else ("",)
    if form.text.strip() in blank and block.text.strip() not in blank:
        part = noun_for(block)
        yield Loss(
            Term(f"content-of-{part.code}", f"the content of {part.words}"), "", block.value, form.value
        )


def _of_fields(block: Block, before: Json, after: Json) -> Iterator[Loss]:
    part = noun_for(block)
    for path in vanished(before, after):
        # The names of a tool's parameters are the user's, and would make one fault many.
        name = "parameter" if path.rpartition(".")[0].endswith("properties") else path.rpartition(".")[2]
        name = name.removesuffix("[]")
        what = Term(as_code(f"{name}-of-{part.code}"), f"the field {name} of {part.words}")
        yield Loss(ERROR_FLAG if name == "is_error" else what, "", before, after, block.kind is Kind.TOOL)


def _tools(prompt: Prompt) -> dict[str, tuple[Block, str]]:
    """Each with its path, by name. One that has no name goes by its type."""
    found = {
        block.name or str(setting(block.value, "type")): (block, f"tools[{at}]{inner}")
        for at, item in enumerate(prompt.items.get("tools", ()))
        for block, inner in zip(item.blocks, item.inners, strict=True)
    }
    for at in prompt.where(_is_tool):
        block = prompt.blocks[at]
        if prompt.places[at].field != "tools":
            found.setdefault(block.name or block.type, (block, str(prompt.places[at])))
    return found


def _is_renamed(tool: Block, form: Block) -> bool:
    return tool.text.replace(tool.name, "") == form.text.replace(form.name, "").replace(tool.name, "")


def _newest_input(prompt: Prompt) -> int:
    """The first block after the model's last turn. From there on, the model has seen nothing yet."""
    at = len(prompt.blocks)
    while at and prompt.blocks[at - 1].role != "assistant":
        at -= 1
    return at


def _holder(prompt: Prompt, index: int) -> object:
    """A message's own fields count for its first block."""
    item = prompt.items_before(index + 1) - 1
    return prompt.history[item].value if item >= 0 and prompt.items_before(index) <= item else None


def _media(prompt: Prompt) -> int:
    return sum(len(prompt.blocks[at].media) for at in prompt.where(HAS_MEDIA))


def _is_text(block: Block) -> bool:
    return block.kind is Kind.TEXT


def _is_tool(block: Block) -> bool:
    return block.kind is Kind.TOOL
