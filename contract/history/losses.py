"""What steers the model in a client's request, and is missing or overridden in the forwarded one.

Blocks read alike in every dialect, so they are compared as they are. Their fields and the request's settings
are compared as a `Wording` gives them, which is the one part that depends on the two dialects.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distil.contract.apis import dialect_of
from distil.contract.history.fields import changes, keeps_its_shape
from distil.contract.history.files import readable_files
from distil.contract.history.renaming import new_names, tools_by_name
from distil.contract.history.turn import Turn
from distil.contract.history.wording import Json, Wording, wording_for
from distil.contract.prompt.model import HAS_MEDIA, Block, Kind, Prompt, turn_start
from distil.contract.prompt.nouns import noun_for
from distil.contract.results.codes import Term, as_code
from distil.shapes.apis.reading import read_arguments

_EARLIER_TURNS = Term("earlier-turns", "earlier turns, with no summary in their place")
_CHOSEN_TOOL = Term("chosen-tool", "the tool that the model has to call")
ERROR_FLAG = Term("error-flag", "a result's error flag")
_ENOUGH_TO_RECOGNISE = 40
"""Characters at either end of a text."""
_TOO_SHORT_FOR_A_STUB = 200
_NEEDS_ITS_THINKING = re.compile("gpt-oss|deepseek|kimi")
"""These models' makers ask for it back, as plain text, until the user's next question."""
DROPPED, CHANGED = "dropped", "changed"


class Loss(NamedTuple):
    what: Term
    path: str
    before: object
    after: object = None
    removes_tokens: bool = True
    verb: str = DROPPED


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
            yield from _of_settings(wording, sent, forwarded)
        yield from _of_the_tool_choice(sent, forwarded)
        yield from self._of_tools(wording, sent, forwarded)
        forms, missing, recast = _forms(turn, sent, forwarded)
        for index in recast:
            block = sent.blocks[index]
            yield Loss(_part_of("role", block), str(sent.places[index]), block.value, None, False, CHANGED)
        missing = [index for index in missing if wording.can_say(sent.blocks[index])]
        newest = _newest_input(sent)
        for index, at in forms.items():
            block, form = sent.blocks[index], forwarded.blocks[at]
            if block.identity == form.identity:
                continue
            if (block, form) not in self._in_pairs:
                self._in_pairs[block, form] = _of_a_pair(wording, sent, index, forwarded, at)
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
        offered, renamed = tools_by_name(forwarded), new_names(sent, forwarded)
        for name, (tool, path) in tools_by_name(sent).items():
            if not wording.can_say(tool):
                continue
            form, _ = offered.get(renamed.get(name, name), (None, ""))
            if form is None:
                yield Loss(noun_for(tool), path, tool.value)
            elif tool.identity != form.identity:
                if (tool, form) not in self._in_pairs:
                    sides = wording.fields(sent, tool, None), wording.fields(forwarded, form, None)
                    self._in_pairs[tool, form] = list(_of_fields(wording, tool, *sides))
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
            is_new |= block.kind is Kind.THINKING
            if is_new or index < sent.head or block.identity in self._never_forwarded:
                self._never_forwarded.add(block.identity)
                yield Loss(noun_for(block), path, block.value)
            elif not summarised:
                yield Loss(_EARLIER_TURNS, path, block.value)


def _of_settings(wording: Wording, sent: Prompt, forwarded: Prompt) -> Iterator[Loss]:
    before, after = wording.settings(sent), wording.settings(forwarded)
    for path, is_gone in changes(before, after):
        name = path.partition(".")[0].removesuffix("[]")
        evidence = name, before.get(name), after.get(name), False
        if _is_rounded(before.get(name), after.get(name)):
            yield Loss(Term(as_code(f"digits-of-{name}"), f"the last digits of {name}"), *evidence)
        elif is_gone or wording.keeps_values:
            yield Loss(Term(as_code(path), path), *evidence, DROPPED if is_gone else CHANGED)
    # A gateway that keeps the history itself may tell the provider to store nothing.
    asked, told = sent.fields.get("store"), forwarded.fields.get("store")
    stores = "store" in dialect_of(forwarded.api).on_by_default if told is None else told
    if wording.keeps_values and asked not in (None, stores) and told is not False:
        yield Loss(Term("store", "store"), "store", asked, told, False, CHANGED if told else DROPPED)


def _of_the_tool_choice(sent: Prompt, forwarded: Prompt) -> Iterator[Loss]:
    """It has to name its tools as they went out."""
    before, after = (dialect_of(each.api).reply_options(each).tool_names for each in (sent, forwarded))
    if before and after and _are_tools_of(sent, before) and not _are_tools_of(forwarded, after):
        yield Loss(_CHOSEN_TOOL, "tool_choice", before, after, False, CHANGED)


def _are_tools_of(prompt: Prompt, names: object) -> bool:
    return all(str(name) in tools_by_name(prompt) for name in (names if isinstance(names, list) else [names]))


def _forms(turn: Turn, sent: Prompt, forwarded: Prompt) -> tuple[dict[int, int], list[int], list[int]]:
    """Where each changed block went, those that went nowhere, and the texts that went to another speaker.

    A block may be moved, merged or renamed.
    """
    forms, unplaced = {}, []
    for index in turn.replaced:
        block, at = sent.blocks[index], turn.aligned[index]
        if not _is_compared(turn, sent, index):
            continue
        if at is not None and (index >= sent.head or _shares_words(block, forwarded.blocks[at])):
            forms[index] = at
        elif block.kind is not Kind.TEXT or block.text.strip():
            unplaced.append(index)
    if not unplaced:
        return forms, [], []
    free: defaultdict[Kind, list[int]] = defaultdict(list)
    for at in sorted(set(range(len(forwarded.blocks))).difference(turn.aligned)):
        free[forwarded.blocks[at].kind].append(at)
    hosts = [forwarded.blocks[at] for at in (*free[Kind.TEXT], *forms.values())]
    ignored, missing, recast = set(dialect_of(sent.api).ignored_blocks(sent)), [], []
    for index in unplaced:
        block = sent.blocks[index]
        if block.kind is not Kind.TEXT and (places := free[block.kind]):
            same = (at for at in places if block.call_id == forwarded.blocks[at].call_id)
            places.remove(at := next(same, places[0]))
            forms[index] = at
        elif index in ignored:
            continue
        elif not (roles := {host.role for host in hosts if _is_merged(block, host.text)}):
            missing.append(index)
        # Another model may take no system text in the middle of a history.
        elif block.role not in roles and (index < sent.head or sent.model == forwarded.model):
            recast += [index] * (block.kind is Kind.TEXT and not turn.cloud)
    return forms, missing, recast


def _is_compared(turn: Turn, sent: Prompt, index: int) -> bool:
    """Tools are compared by name, and (g) judges whatever is sealed."""
    block = sent.blocks[index]
    if block.kind is not Kind.THINKING:
        return block.kind is not Kind.TOOL and not (block.kind is Kind.OTHER and block.seal)
    is_plain = dialect_of(sent.api).thinking_is_plain_text and not block.seal and not turn.is_translated
    return is_plain and bool(_NEEDS_ITS_THINKING.search(sent.model)) and index > turn_start(sent)


def _of_a_pair(wording: Wording, sent: Prompt, index: int, forwarded: Prompt, at: int) -> list[Loss]:
    block, form = sent.blocks[index], forwarded.blocks[at]
    if _has_lost_its_content(block, form, is_newest=index >= _newest_input(sent)):
        return [Loss(_part_of("content", block), "", block.value, form.value)]
    before = wording.fields(sent, block, _holder(sent, index))
    found = list(_of_fields(wording, block, before, wording.fields(forwarded, form, _holder(forwarded, at))))
    if wording.keeps_values:
        if block.kind is Kind.RESULT and len(block.media) == len(form.media):
            found += _of_fields(wording, block, *({"parts": list(each.media)} for each in (block, form)))
        for part in _changed_parts(block, form, forwarded):
            found.append(Loss(_part_of(part, block), "", block.value, form.value, False, CHANGED))
    return found


def _changed_parts(block: Block, form: Block, forwarded: Prompt) -> Iterator[str]:
    if block.name != form.name and form.name not in tools_by_name(forwarded):
        yield "name"
    if block.kind is Kind.RESULT and block.call_id and not form.call_id:
        yield "id"
    if block.kind is Kind.CALL and block.text != form.text:
        before, after = read_arguments(block.text), read_arguments(form.text)
        if isinstance(before, dict) and not (isinstance(after, dict) and keeps_its_shape(before, after)):
            yield "arguments"
    if sum(map(readable_files, form.media)) < sum(map(readable_files, block.media)) <= len(form.media):
        yield "data"


def _is_rounded(before: object, after: object) -> bool:
    """A whole number that has been through a 64-bit float."""
    if not (isinstance(before, int) and isinstance(after, int | float)) or before == after:
        return False
    return max(abs(before), abs(after)) < 2**64 and float(before) == float(after)


def _is_merged(block: Block, host: str) -> bool:
    text = block.text.strip()
    ends = text[:_ENOUGH_TO_RECOGNISE], text[-_ENOUGH_TO_RECOGNISE:]
    if block.kind is not Kind.TEXT:
        return bool(text) and text in host
    return any(end in host for end in ends)


def _shares_words(block: Block, form: Block) -> bool:
    """Tells system text that was shortened or added to from other text that stands in its place."""
    if block.text == form.text:
        return True
    own, theirs = set(block.text.split()), set(form.text.split())
    return _is_merged(block, form.text) or 3 * len(own & theirs) > 2 * min(len(own), len(theirs))


def _has_lost_its_content(block: Block, form: Block, *, is_newest: bool) -> bool:
    blank = ("", "{}") if block.kind in (Kind.CALL, Kind.RESULT) else ("",)
    if block.text.strip() in blank:
        return False
    is_a_question = is_newest and block.kind is Kind.TEXT and len(block.text) < _TOO_SHORT_FOR_A_STUB
    words = block.text.split() if is_a_question else ()
    return form.text.strip() in blank or (len(words) > 3 and set(form.text.split()).isdisjoint(words))


def _part_of(name: str, block: Block) -> Term:
    whole = noun_for(block)
    return Term(as_code(f"{name}-of-{whole.code}"), f"the {name} of {whole.words}")


def _of_fields(wording: Wording, block: Block, before: Json, after: Json) -> Iterator[Loss]:
    for path, is_gone in changes(before, after):
        # The names of a tool's parameters are the user's, and would make one fault many.
        name = "parameter" if path.rpartition(".")[0].endswith("properties") else path.rpartition(".")[2]
        name = name.removesuffix("[]")
        what = Term(_part_of(name, block).code, f"the field {name} of {noun_for(block).words}")
        if is_gone:
            yield Loss(ERROR_FLAG if name == "is_error" else what, "", before, after, block.kind is Kind.TOOL)
        elif wording.keeps_values:
            yield Loss(what, "", before, after, False, CHANGED)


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
