"""A result's form is chosen once, from it and what precedes it, and read from the store ever after."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from msgspec import Struct

from distil.compressor import exact
from distil.compressor.apis.blocks import Role
from distil.compressor.calls import EXPAND
from distil.compressor.forms import handles
from distil.compressor.lossless import cost, notes, restore
from distil.compressor.lossless.sources import Source
from distil.compressor.prefix.head import Head
from distil.compressor.report import Report
from distil.compressor.request.body import Body
from distil.compressor.request.history import History, Slot
from distil.compressor.store import keys
from distil.compressor.store.records import Records
from distil.compressor.transforms import DEFAULT, Earlier, Result, Transform

_VERBATIM = b""


class Forms(Struct):
    history: History
    records: Records
    report: Report
    results_stay: bool
    """No result that was sent will be evicted or rewritten."""
    provider_may_clear: bool
    """The provider may take old results out of the prompt, so nothing can refer to them."""

    def load(self, slot: Slot) -> bool:
        """Gives the slot its stored form, and says whether there was one."""
        record = self.records.use(keys.form(slot.key))
        if record:
            handle, _, shown = exact.decode(record).partition(" ")
            slot.handle, slot.text = handle, shown
            self.records.touched.add(keys.original(handle, self.records.credential))
        return record is not None

    def hold_a_stub(self) -> bool:
        slots = (slot for _, slot in self.history.slots() if slot.handle or self.load(slot))
        return any(handles.named_in(slot.text or "") for slot in slots)

    def choose(self, index: int, slot: Slot, transforms: tuple[Transform, ...], *, may_drop: bool) -> None:
        original = self.history.original(index, slot)
        # A caller may keep our output as its history, so what looks like a form is never shortened again.
        if notes.has_notes(original):
            is_changed = self._mend_references(index, slot, original)
        else:
            is_free = transforms and original and not (slot.fixed or handles.named_in(original))
            is_changed = bool(is_free) and self._shorten(index, slot, original, transforms, may_drop)
        if not is_changed:
            self.records.put(keys.form(slot.key), _VERBATIM)

    def _shorten(
        self, index: int, slot: Slot, original: str, transforms: tuple[Transform, ...], may_drop: bool
    ) -> bool:
        data = exact.encode(original)
        handle = handles.handle_for(data, self.records) if may_drop else handles.unchecked_handle_for(data)
        question = self.history.before(index).question
        earlier, sources = partial(self._earlier, index, slot), partial(self._sources, index, slot)
        result = Result(original, handle, slot.call, question, earlier, not may_drop, sources)
        text, acted = _run(transforms, result)
        if not acted:
            return False
        is_ours = all(transform in DEFAULT for transform in acted)
        drops = may_drop and (not is_ours or handle in handles.named_in(text))
        if notes.has_notes(text) and not drops:
            text = notes.sealed(text, slot.sealed_for)
        elif not drops and not (slot.is_text and (is_ours or _is_settled(transforms, result, text))):
            return False
        if is_ours and not cost.saves(original, text):
            return False
        if not drops and notes.has_references(text):
            self.records.first(keys.referring(text, self.records.scope), data)
        for transform in acted:
            self.report.done[getattr(transform, "__name__", type(transform).__name__)] += 1
        self.change(slot, data, handle, text, drops=drops)
        return True

    def _mend_references(self, index: int, slot: Slot, text: str) -> bool:
        """A caller that keeps our output may trim away what a form refers to. Its original then goes out."""
        form = notes.unsealed(text, slot.sealed_for) if notes.has_references(text) else None
        if form is None or not (data := self.records.use(keys.referring(text, self.records.scope))):
            return False
        try:
            restore(form, partial(self.history.sources, index, slot), slot.call)
        except LookupError:
            handle = handles.handle_for(data, self.records)
            self.change(slot, exact.encode(text), handle, exact.decode(data), drops=False)
            return True
        return False

    def change(self, slot: Slot, original: bytes, handle: str, text: str, *, drops: bool = True) -> None:
        """Makes `text` the slot's form. A lossy one names the handle, under which the original is kept."""
        if drops:
            handles.keep(original, handle, self.records)
            self.report.handles.append(handle)
            if f"handle={handle}" not in text:
                text = f"{text}\n{handles.recovery_note(handle)}"
        shown = exact.encode(text)
        self.report.bytes_shed += len(exact.encode(slot.text or "") if slot.handle else original) - len(shown)
        slot.handle, slot.text = handle, text
        self.records.put(keys.form(slot.key), b"%b %b" % (handle.encode(), shown))

    def _sources(self, index: int, slot: Slot) -> Iterator[Source]:
        """Calls and reads always stay as they are."""
        for source in () if self.provider_may_clear else self.history.sources(index, slot):
            if self.results_stay or source.is_argument or source.call.reads:
                yield source

    def _earlier(self, index: int, slot: Slot) -> Iterator[Earlier]:
        for place, earlier in self.history.slots_before(index, slot):
            if not earlier.handle:
                yield Earlier(earlier.call, partial(self.history.original, place, earlier))


def uncached_and_fresh(body: Body, head: Head, history: History) -> int:
    """The first item after both the last marker and the model's last turn.

    From there on results go out whole, since no cache entry can hold them.
    A result that any request has had cached has a form already, so only this request's markers matter.
    """
    start = len(history.nodes)
    # Tools that the provider runs write entries of their own.
    if body.value("cache_control") or head.tools.total > head.tools.run_by_client:
        return start
    while start:
        node, item = history.nodes[start - 1], history.items[start - 1]
        only_expands = node.open_calls and all(call.name == EXPAND for call in node.open_calls)
        if (node.role is Role.MODEL and not only_expands) or any(not m.is_null for m in item.spelling.marks):
            break
        start -= 1
    return start


def takes_effect(text: str | None, shown: str) -> bool:
    """Providers refuse blank text."""
    return bool(text and not text.isspace() and text != shown)


def _is_settled(transforms: tuple[Transform, ...], result: Result, text: str) -> bool:
    """Whether `text`, which bears no mark of ours, would stay as it is if a caller sent it back."""
    return not _run(transforms, replace(result, text=text))[1]


def _run(transforms: tuple[Transform, ...], result: Result) -> tuple[str, list[Transform]]:
    shown, acted = result.text, []
    for transform in transforms:
        text = transform(result if shown is result.text else replace(result, text=shown))
        if text and takes_effect(text, shown):
            acted.append(transform)
            shown = text
    return shown, acted
