"""Forms that drop no fact. `reformat` and `references.refer` make them, and `restore` undoes both.

What comes back differs from the original only in terminal colours and in the spacing of JSON.
"""

import re

from distil.compressor.calls import Call
from distil.compressor.lossless import cost, documents, failures, lines, notes, numbering, references, strings

_SMALLEST = 60
_DEEPEST = 4
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}m")
_PYTHON_VALUE = re.compile(r"""(?:\w+[=(]|\[?\{'|\[\w+\(|")[^\n]*+\n?\Z""")
_SHELL_ENVELOPE = re.compile(r'(?m)^\{"(?:chunk_id|output|stdout)":')


def reformat(text: str, call: Call | None = None, *, is_file: bool = False) -> str:
    """The text of a file is only ever taken out of a wrapper, or rid of a tool's line numbers."""
    if not _SMALLEST <= len(text) <= cost.LARGEST or notes.has_notes(text):
        return text
    if call and is_file:
        is_wrapped = not call.reads_json or _SHELL_ENVELOPE.search(text, 0, 200)
        form = _unwrapped_file(text) if is_wrapped else text
        return numbering.thin(form) if call.numbers_lines else numbering.unpad(form)
    if call and call.numbers_lines:
        form = numbering.thin(text, None if call.is_edit and not call.is_read_tool else lines.fold)
    else:
        form = numbering.unpad(text)
    return form if form != text else _output(text, failures.failure_lines(text) if "\\" in text else set())


def without_own_path(form: str, call: Call | None) -> str:
    """The sentence that confirms an edit often repeats the whole path of its call."""
    if not (call and len(form) <= cost.LARGEST and call.is_edit and call.path):
        return form
    first, gap, rest = form.partition("\n")
    found = re.search(rf"(?<= ){re.escape(call.path)}(?=[.,:]?(?: |$))", first)
    if not found or notes.has_notes(first) or failures.is_failure(first) or not first[0].isalpha():
        return form
    short = first[: found.start()] + notes.OWN_PATH.write() + first[found.end() :]
    return short + gap + rest if cost.saves(first, short) else form


def restore(form: str, sources: references.Sources, call: Call | None = None) -> str:
    """The original of a form that has been unsealed."""
    form = form.replace(notes.OWN_PATH.write(), call.path, 1) if call else form
    return strings.escape(numbering.number_output(lines.unfold(references.resolve(form, sources))))


def _unwrapped_file(text: str) -> str:
    """A wrapper is one line of JSON, which is all of the text apart from a client's warning."""
    head, gap, last = text.rpartition("\n")
    if not last.startswith('{"') or len(head) > 200:
        return text
    return (
        head + gap + strings.unescape(last, strings.JSON_STRING, failures.failure_lines(last), lambda x, _: x)
    )


def _output(text: str, kept: set[str], depth: int = 0) -> str:
    """`kept` are the failure lines as the outermost text spells them."""
    if "\x1b" in text:
        plain = "\n".join([x if failures.is_failure(x) else _COLOUR.sub("", x) for x in text.split("\n")])
        text = text if notes.has_notes(plain) else plain

    def inside(inner: str, is_plain: bool) -> str:
        return _output(inner, kept, depth + 1) if is_plain and depth < _DEEPEST else lines.fold(inner)

    if _PYTHON_VALUE.match(text):
        return strings.unescape(text, strings.PYTHON_STRING, kept, inside)
    pieces, cursor = [], 0
    for run in _runs(text):
        compact = [documents.compact(text[start:end]) for start, end in run]
        pieces.append(_between(text, cursor, run[0][0]))
        cursor = run[-1][1]
        is_whole_lines = text[run[0][0] - 1 : run[0][0]] in "\n" and text[cursor : cursor + 1] in "\n"
        if is_whole_lines and (table := documents.table_of(compact, notes.LINES)):
            pieces.append(table)
            continue
        for at, document in enumerate(compact):
            pieces += ["\n"] * bool(at)
            for piece, is_table in documents.with_tables(document):
                pieces.append(
                    piece if is_table else strings.unescape(piece, strings.JSON_STRING, kept, inside)
                )
    return "".join([*pieces, _between(text, cursor, len(text))])


def _runs(text: str) -> list[list[tuple[int, int]]]:
    """The JSON documents, with those on consecutive lines together."""
    runs: list[list[tuple[int, int]]] = []
    for start, end in documents.spans(text):
        if runs and text[runs[-1][-1][1] : start] == "\n":
            runs[-1].append((start, end))
        else:
            runs.append([(start, end)])
    return runs


def _between(text: str, start: int, end: int) -> str:
    """Folds the whole lines between two documents."""
    first = text.find("\n", start, end) + 1 if start else 0
    last = end if end == len(text) else text.rfind("\n", start, end)
    if not start <= first < last:
        return text[start:end]
    return text[start:first] + lines.fold(text[first:last]) + text[last:end]
