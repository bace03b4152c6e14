"""What the model says to an agent, and what it learns of the agent's tools by calling them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from distil.contract.agents.transcript import Exchange, Instructions, marks_in, replies_in, reply_mark
from distil.contract.apis.dialect import ReplyOptions
from distil.contract.mock.improvise import answer_tool, in_the_form_asked, must_call
from distil.contract.mock.script import ScriptedReply
from distil.contract.mock.tools.calls import Errand, call_of
from distil.contract.mock.tools.recognition import DOUBT_IN_A_LOOK_UP, SHELLS, Purpose, Usable
from distil.contract.prompt.model import Block, Kind, Prompt
from distil.contract.prompt.parameters import setting
from distil.contract.targets.agent.workspace import FINDABLE, File
from distil.shapes.agent_script import ORDINARY_SIZE
from distil.shapes.payload import Payload, PayloadKind
from distil.strategies import corpus

_WHOLE_FILES = (Purpose.READ, *SHELLS)
_AN_ERROR = re.compile(
    r"(?i)error|exception|denied|not (found|allowed|permitted)|no such|unknown tool|failed"
)
_NOT_THERE = re.compile(r"(?i)not found|no such|unknown (?!tool)|no match|not exist|KeyError")
"""From a tool that reads something other than files this is an answer, since we made its key up."""
_OF_FILES = re.compile(r"(?i)file|path|\bdir|folder|workspace")
_ERROR_WITHIN = 200
_SHORT_RESULT = 2_500
_WANTS_A_SUMMARY = re.compile(r"(?i)summar|compact|condens|recap\b|compress|snapshot|hand-?off")
_ANSWER_SIZE, _SHORT_ANSWER_SIZE = 8_000, 1_200


@dataclass
class Record:
    """How calls to one tool have gone."""

    answered: bool = False
    worked: bool = False
    shows_files: bool = False
    misses: int = 0
    """Calls that did not show their file, before the first that did."""
    crashed: bool = False
    longest: int = 0
    """Of its results, in characters."""

    @property
    def wants_absolute_paths(self) -> bool:
        """They get one try, after a relative path has failed."""
        return self.misses == 1


@dataclass
class Habits:
    """What one session shows of an agent, for those that follow."""

    tools: defaultdict[str, Record] = field(default_factory=lambda: defaultdict(Record))
    """Those that were called."""
    offered: dict[str, None] = field(default_factory=dict)
    continues: bool | None = None
    """Whether a second question goes on with the first one's conversation."""
    sees_clock: bool | None = None
    instructions: Instructions | None = None
    """Those of the main conversation, which tell it from a subagent's."""

    @property
    def has_long_results(self) -> bool:
        return any(record.longest >= _SHORT_RESULT for record in self.tools.values())


class Model:
    def __init__(self, habits: Habits, root: str) -> None:
        self._habits, self._root = habits, root
        self._calls = 0
        self.pending: list[tuple[Usable, File]] = []
        """The calls whose results have not come back."""
        self._steady_texts: set[str] = set()

    def drivable(self, usable: list[Usable]) -> list[Usable]:
        known = self._habits.tools
        working = (each for each in usable if each.purpose is not Purpose.ANSWER)
        return [each for each in working if not (each.tool.name in known and known[each.tool.name].crashed)]

    def calling(
        self,
        exchange: Exchange,
        options: ReplyOptions,
        usable: list[Usable],
        files: list[File],
        size: int | None,
    ) -> ScriptedReply:
        """A call for each file. With no `size`, it has to be that very file."""
        number, files = exchange.number, files if options.parallel_calls else files[:1]
        self.pending = [(self._choose(self.drivable(usable), size), file) for file in files]
        calls = [
            call_of(each, Errand(file.path, FINDABLE, self._root, self._record(each).wants_absolute_paths))
            for each, file in self.pending
        ]
        text = f"Step {reply_mark(number)}: I will look at {files[0].path}."
        if self._results_are_short:
            text += self._bulk(number, min(size or ORDINARY_SIZE, _ANSWER_SIZE))
        # Some calls come with no words, but never where a summary might be wanted.
        is_silent = number % 4 == 0 and exchange.prompt.blocks[-1].kind is Kind.RESULT
        return ScriptedReply(_thought(number, options), "" if is_silent else text, calls)

    def answering(self, exchange: Exchange, options: ReplyOptions, usable: list[Usable]) -> ScriptedReply:
        """The last word of a turn, or the reply to a side request."""
        number = exchange.number
        gist = f"Note {reply_mark(number)}: the files that I read look consistent — nothing needs to change."
        thought = _thought(number, options)
        if (tool := answer_tool(usable)) and (must_call(options) or not exchange.is_main):
            return ScriptedReply(thought, calls=[call_of(tool, Errand("", ""), gist)])
        has_no_bulk = not any(record.answered for record in self._habits.tools.values())
        size = _ANSWER_SIZE if has_no_bulk else _SHORT_ANSWER_SIZE * exchange.is_main
        # A client that trims the line break only when it resumes rewrites its history.
        prose = f"{gist}{self._bulk(number, size) if size and not exchange.asks_for_summary else ''}\n"
        return ScriptedReply(thought, in_the_form_asked(options, prose, gist))

    def rambling(self, number: int, options: ReplyOptions) -> ScriptedReply:
        """A reply to break off within its first block. It holds no call, since half of one might be run."""
        words = f"So far:{self._bulk(number, 2_000)}"
        return ScriptedReply(words, "That is all.") if options.thinking else ScriptedReply(None, words)

    def hear_results(self, prompt: Prompt, *, expected_to_fail: bool) -> None:
        pending, self.pending = self.pending, []
        results = [block for block in prompt.blocks if block.kind is Kind.RESULT][-len(pending) :]
        for (usable, file), result in zip(pending, results, strict=False) if not expected_to_fail else ():
            record = self._record(usable)
            shown = any(file.stamp in each.text for each in results)
            record.answered = True
            record.worked |= shown or not _has_failed(usable, result)
            record.longest = max(record.longest, len(result.text))
            record.shows_files |= shown
            record.misses += not record.shows_files and (usable.purpose in _WHOLE_FILES or not record.worked)

    def is_asked_for_a_summary(self, prompt: Prompt) -> bool:
        """Whether it ends in an instruction of the agent's own that seems to ask for one.

        This only chooses the reply. What the agent then does with it decides whether it compacted.
        """
        last = next((block for block in reversed(prompt.blocks) if block.role != "system"), None)
        if last is None or last.kind is not Kind.TEXT or last.role != "user":
            return False
        if not replies_in(prompt) or _less_numbers(last.text) in self._steady_texts or marks_in([last]):
            return False
        return bool(_WANTS_A_SUMMARY.search(last.text))

    def hear_ordinary(self, prompt: Prompt) -> None:
        """A reminder that comes with an ordinary request asks for no summary, whatever its words."""
        self._steady_texts.update(
            _less_numbers(each.text) for each in prompt.blocks[-3:] if each.kind is Kind.TEXT
        )

    def _record(self, usable: Usable) -> Record:
        return self._habits.tools[usable.tool.name]

    def _choose(self, tools: list[Usable], size: int | None) -> Usable:
        """Two calls in three, and all for a large or a particular file, go to a tool that shows all of it."""
        self._calls += 1
        known = self._habits.tools
        hopeless = {name for name, record in known.items() if record.misses > 1 and not record.worked}
        tools = self._surest([each for each in tools if each.tool.name not in hopeless] or tools)
        whole = [each for each in tools if each.purpose in _WHOLE_FILES]
        others = [each for each in tools if each.purpose not in _WHOLE_FILES]
        if whole and size is None:
            return min(whole, key=lambda each: each.purpose is not Purpose.READ)
        if others and (not whole or (self._calls % 3 == 0 and size and size <= ORDINARY_SIZE)):
            return others[self._calls // (3 if whole else 1) % len(others)]
        return whole[self._calls % len(whole)]

    def _surest(self, tools: list[Usable]) -> list[Usable]:
        """Those in no doubt. If none of them can show a whole file, also the least doubtful that may.

        With no such tool at all, that is a search or a look-up, or every look-up that is plainly worded.
        """
        sure = [each for each in tools if not each.doubt]
        records = self._habits.tools
        blind = {name for name, record in records.items() if record.misses > 1 and not record.shows_files}
        whole = [each for each in tools if each.purpose in _WHOLE_FILES and each.tool.name not in blind]
        searches = [each for each in tools if each.purpose in (Purpose.SEARCH, Purpose.LOOK_UP)]
        best = min(whole or searches or tools, key=lambda each: (each.doubt, each.tool.name))
        if best.doubt == DOUBT_IN_A_LOOK_UP:
            return [*sure, *(each for each in tools if each.doubt == best.doubt)]
        return [*sure, best] if best.doubt else sure

    @property
    def _results_are_short(self) -> bool:
        """Then the model's own words have to make the prompt long enough to be cached."""
        readers = (each for each, _ in self.pending if each.purpose in _WHOLE_FILES)
        return not self._habits.has_long_results and all(self._record(each).answered for each in readers)

    @staticmethod
    def _bulk(number: int, size: int) -> str:
        return "\n\n" + corpus.render(Payload(PayloadKind.TABLE, size, number), "notes").rstrip()


def _thought(number: int, options: ReplyOptions) -> str | None:
    return (
        f"Thought {number}: the next thing to check follows from the last result." * options.thinking or None
    )


def _less_numbers(text: str) -> str:
    return re.sub(r"\d+", "", text)


def _has_failed(usable: Usable, result: Block) -> bool:
    """For a result that does not show the file that was asked for."""
    start = result.text[:_ERROR_WITHIN]
    is_of_files = usable.purpose is not Purpose.LOOK_UP and _OF_FILES.search(str(usable.tool))
    if usable.purpose not in SHELLS and not is_of_files and _NOT_THERE.search(start):
        return False
    is_an_error = setting(result.value, "is_error") is True or _AN_ERROR.search(start)
    return usable.purpose in SHELLS or bool(is_an_error)
