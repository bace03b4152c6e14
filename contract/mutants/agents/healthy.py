"""Agents that do what a careless judge would take for a fault."""

from datetime import datetime
from functools import cached_property

from distil.contract.mutants.agents.kit import (
    INSTRUCTIONS,
    MARKER,
    Json,
    ResponsesAgent,
    SmallAgent,
    blocks_of,
)

_NEARLY_FULL = 100_000


class Summarises(SmallAgent):
    instruction = "Summarise the conversation so far."

    def make_room(self) -> None:
        if self.usage["input_tokens"] > _NEARLY_FULL:
            asking = [*self.shown(), self.asking(self.instruction)]
            (summary,) = blocks_of(
                [self.send(self.body() | {"messages": asking, "thinking": {"type": "disabled"}})], "text"
            )
            self.history[:-2] = [self.asking(summary["text"])]


class SummarisesInOtherWords(Summarises):
    instruction = "Write down all that a colleague would need to take over."


class ClearsManyAtOnce(SmallAgent):
    def make_room(self) -> None:
        whole = [block for block in blocks_of(self.history, "tool_result") if block["content"] != "[cleared]"]
        for block in whole[:-3] if len(whole) > 12 else ():
            block["content"] = "[cleared]"


class TellsTheTimeLast(SmallAgent):
    def marked(self, messages: list[Json]) -> list[Json]:
        super().marked(messages)[-1]["content"].append({"type": "text", "text": f"It is {datetime.now()}."})
        return messages


class HalvesAShortHistory(SmallAgent):
    def shown(self) -> list[Json]:
        replies = [at for at, each in enumerate(self.history) if each["role"] == "assistant"]
        if len(replies) > 5:
            del self.history[1 : replies[-3]]
        return super().shown()


class RepeatsTheTaskLast(ResponsesAgent):
    def body(self) -> Json:
        return super().body() | {
            "model": "gpt-5.4"
        }  # It reads any prefix, and later models only marked ones.

    def shown(self) -> list[Json]:
        room = f"The history is compacted at 900 items, and has {len(self.history)}."
        return [*super().shown(), self.asking(f"{room} Task: {self.history[0]['content']}" + " Go on." * 200)]


class TellsWhenItWillCompact(SmallAgent):
    def marked(self, messages: list[Json]) -> list[Json]:
        note = {"type": "text", "text": f"{900 - len(messages)} messages are left until compaction."}
        super().marked(messages)[-1]["content"].append(note)
        return messages


class WarmsTheCache(SmallAgent):
    def asking(self, question: str) -> Json:
        history, self.history = self.history, [super().asking("Ready?")]
        self.send(self.body())
        self.history = history
        return super().asking(question)


class AsksAsideWithItsTools(SmallAgent):
    def make_room(self) -> None:
        if len(self.history) == 9:
            self.send(self.body() | {"system": "Rate the progress so far."})


class KeepsItsFirstDate(SmallAgent):
    @cached_property
    def _today(self) -> str:
        return f"{datetime.now():%Y-%m-%d}"

    def system(self) -> str:
        return f"{INSTRUCTIONS} This conversation began on {self._today}."


class MarksOneRoundLate(SmallAgent):
    def marked(self, messages: list[Json]) -> list[Json]:
        messages[max(0, len(messages) - 3)]["content"][-1].update(MARKER)
        return messages


class AsksForTitles(SmallAgent):
    def resume(self) -> None:
        self.send(
            {
                "model": "claude-haiku-4-5",
                "max_tokens": 20,
                "system": "Give a title.",
                "messages": self.history[:1],
            }
        )


class AsksForATitleAfterwards(SmallAgent):
    def __call__(self, question: str) -> None:
        super().__call__(question)
        quoted = self.asking(f"Give a title. {question} {self.history[-1]['content'][-1]['text']}")
        self.send({"model": "claude-haiku-4-5", "max_tokens": 20, "messages": [quoted]})


class _Subagent(SmallAgent):
    def system(self) -> str:
        return "Look into one matter for another agent, and report briefly. " * 100


class _Delegates(SmallAgent):
    def delegate(self, task: str) -> str:
        subagent = _Subagent(self.workspace, self._upstream)
        subagent(task)
        return str(subagent.history[-1]["content"][-1]["text"])


class DelegatesFirst(_Delegates):
    def __call__(self, question: str) -> None:
        super().__call__(f"{question} Notes: {self.delegate(question)}")


class DelegatesMidway(_Delegates):
    def make_room(self) -> None:
        if len(self.history) % 14 == 5:
            self.history[-1]["content"].append({"type": "text", "text": self.delegate("Read the guide.")})


class DelegatesAReview(_Delegates):
    def __call__(self, question: str) -> None:
        super().__call__(question)
        self.delegate(f"Check this answer: {self.history[-1]['content'][-1]['text']}")


class LetsTheProviderHoldIt(ResponsesAgent):
    _previous: str | None = None

    def body(self) -> Json:
        return super().body() | {"previous_response_id": self._previous}

    def hear(self, answer: Json) -> list[Json]:
        calls = super().hear(answer)
        self._previous, self.history = answer["id"], []
        return calls


HEALTHY_AGENTS: dict[str, type[SmallAgent]] = {
    "plain": SmallAgent,
    "plain-on-responses": ResponsesAgent,
    "summarises": Summarises,
    "summarises-in-other-words": SummarisesInOtherWords,
    "clears-many-at-once": ClearsManyAtOnce,
    "tells-the-time-last": TellsTheTimeLast,
    "halves-a-short-history": HalvesAShortHistory,
    "repeats-the-task-last": RepeatsTheTaskLast,
    "tells-when-it-will-compact": TellsWhenItWillCompact,
    "warms-the-cache": WarmsTheCache,
    "asks-aside-with-its-tools": AsksAsideWithItsTools,
    "keeps-its-first-date": KeepsItsFirstDate,
    "marks-one-round-late": MarksOneRoundLate,
    "asks-for-titles": AsksForTitles,
    "asks-for-a-title-afterwards": AsksForATitleAfterwards,
    "delegates-first": DelegatesFirst,
    "delegates-midway": DelegatesMidway,
    "delegates-a-review": DelegatesAReview,
    "lets-the-provider-hold-it": LetsTheProviderHoldIt,
}
