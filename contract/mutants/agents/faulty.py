"""Each agent here has the one fault that a public report describes in a real agent."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from distil.contract.mutants.agents.kit import INSTRUCTIONS, Json, ResponsesAgent, SmallAgent, blocks_of


class FaultyAgent(NamedTuple):
    start: type[SmallAgent]
    clause: str
    """The clause that must catch it."""
    report: str


FAULTY_AGENTS: dict[str, FaultyAgent] = {}


def _faulty(clause: str, report: str) -> Callable[[type[SmallAgent]], type[SmallAgent]]:
    def register(agent: type[SmallAgent]) -> type[SmallAgent]:
        name = "-".join(re.findall("[A-Z][a-z]*", agent.__name__)).lower()
        FAULTY_AGENTS[name] = FaultyAgent(agent, clause, f"https://github.com/{report}")
        return agent

    return register


@_faulty("j", "goruck/home-generative-agent/issues/617")
class ClockInSystemText(SmallAgent):
    def system(self) -> str:
        return f"Current time is {datetime.now():%H:%M:%S}. {INSTRUCTIONS}"


@_faulty("j", "anomalyco/opencode/issues/29672")
class DateInSystemText(SmallAgent):
    def system(self) -> str:
        return f"{INSTRUCTIONS} Today is {datetime.now():%Y-%m-%d}."


@_faulty("j", "microsoft/vscode/issues/316182")
class ModeInSystemText(SmallAgent):
    def system(self) -> str:
        return f"{INSTRUCTIONS} The other agent is {'Plan' if self.questions % 2 else 'Ask'}."


@_faulty("j", "joshuadavidthomas/opencode-agent-memory/pull/26")
class MemoryInSystemText(SmallAgent):
    def system(self) -> str:
        return INSTRUCTIONS + (self.workspace / "AGENTS.md").read_text("utf-8")


@_faulty("j", "anthropics/claude-code/issues/87137")
class SessionInToolDescription(SmallAgent):
    def tools(self) -> list[Json]:
        first, *rest = super().tools()
        return [first | {"description": f"{first['description']} Session {self.questions}."}, *rest]


@_faulty("j", "openai/codex/pull/2611")
class ToolsInAnyOrder(SmallAgent):
    def tools(self) -> list[Json]:
        return super().tools()[:: -1 if self.requests % 3 else 1]


@_faulty("j", "jaseci-labs/jac/pull/8386")
class ToolsSwappedAtTheLimit(SmallAgent):
    def tools(self) -> list[Json]:
        return super().tools()[-1:] if len(self.history) > 24 else super().tools()


@_faulty("a", "anthropics/claude-code/issues/86299")
class DateRewrittenOnResume(SmallAgent):
    def asking(self, question: str) -> Json:
        message = super().asking(question)
        message["content"][:0] = [] if self.history else [self._date()]
        return message

    def resume(self) -> None:
        self.history[0]["content"][0] = self._date()

    @staticmethod
    def _date() -> Json:
        return {"type": "text", "text": f"Today is {datetime.now():%Y-%m-%d}."}


@_faulty("a", "anthropics/claude-code/issues/43657")
class RemindersMovedOnResume(SmallAgent):
    def asking(self, question: str) -> Json:
        message = super().asking(question)
        message["content"][:0] = (
            [] if self.history else [{"type": "text", "text": name} for name in ("Hooks", "Skills")]
        )
        return message

    def resume(self) -> None:
        self.history[0]["content"][:2] = self.history[0]["content"][1::-1]


@_faulty("a", "anthropics/claude-code/issues/88444")
class ThinkingLostOnResume(SmallAgent):
    def resume(self) -> None:
        for message in self.history:
            message["content"] = [block for block in message["content"] if block["type"] != "thinking"]


@_faulty("a", "OpenRouterTeam/ai-sdk-provider/issues/171")
class ArgumentsSortedOnResume(SmallAgent):
    def resume(self) -> None:
        self.history = json.loads(json.dumps(self.history, sort_keys=True))


@_faulty("a", "cline/cline/pull/11471")
class EarlierReadStubbed(SmallAgent):
    def make_room(self) -> None:
        calls, results = blocks_of(self.history, "tool_use"), blocks_of(self.history, "tool_result")
        for call, result in zip(calls[:-1], results, strict=False):
            if call["name"] == "open_text" and call["input"] == calls[-1]["input"]:
                result["content"] = "[outdated: the file was read again]"


@_faulty("a", "anomalyco/opencode/issues/23595")
class ReminderOnNewestQuestion(SmallAgent):
    def shown(self) -> list[Json]:
        messages = super().shown()
        questions = blocks_of([each for each in messages if each["role"] == "user"], "text")
        questions[-1]["text"] += " Remember to plan first."
        return messages


@_faulty("a", "Tarquinen/opencode-dynamic-context-pruning/issues/410")
class ListInMarkedMessage(SmallAgent):
    def shown(self) -> list[Json]:
        messages = super().shown()
        last = messages[-1]["content"][-1]
        last["text" if "text" in last else "content"] += f"\nPrunable results: {len(messages) // 2}."
        return messages


@_faulty("a", "diillson/chatcli/pull/1569")
class CounterInPreview(SmallAgent):
    def shown(self) -> list[Json]:
        messages = super().shown()
        for block in blocks_of(messages, "tool_result"):
            if len(block["content"]) > 16_000:
                block["content"] = f"{block['content'][:2000]}\nThe rest is in spill-{self.requests}.txt."
        return messages


@_faulty("a", "dust-tt/dust/pull/29267")
class PrunesToFitEachTime(SmallAgent):
    def make_room(self) -> None:
        results = blocks_of(self.history, "tool_result")
        for block in results:
            if sum(len(each["content"]) for each in results) > 200_000:
                block["content"] = "[pruned]"


@_faulty("a", "danny-avila/LibreChat/issues/15499")
class FadesUnderPressure(SmallAgent):
    def shown(self) -> list[Json]:
        messages = super().shown()
        results = blocks_of(messages, "tool_result")
        for at, block in enumerate(results[:-1] if self.usage.get("input_tokens", 0) > 100_000 else ()):
            block["content"] = block["content"][: 500 + 2000 * at // len(results)]
        return messages


@_faulty("s", "lastmile-ai/mcp-agent/issues/46")
class NeverMarks(SmallAgent):
    def body(self) -> Json:
        return super().body() | {"system": self.system(), "messages": self.shown()}


@_faulty("s", "jsmestad/minga/pull/2719")
class MarksOnlyItsHead(SmallAgent):
    def marked(self, messages: list[Json]) -> list[Json]:
        return messages


@_faulty("l", "openclaw/openclaw/issues/28377")
class CutsBetweenCallAndResult(SmallAgent):
    def make_room(self) -> None:
        if self.usage["input_tokens"] > 100_000:
            self.history[:-5] = [self.asking("The earlier turns were dropped.")]


@_faulty("g", "langgenius/dify/issues/41092")
class ThinkingNeverSentBack(SmallAgent):
    def hear(self, answer: Json) -> list[Json]:
        return super().hear(answer | {"content": [b for b in answer["content"] if b["type"] != "thinking"]})


@_faulty("g", "code-yeongyu/oh-my-openagent/issues/2775")
class ThinkingWithoutSignature(SmallAgent):
    def resume(self) -> None:
        self.history[-1]["content"][0] = {"type": "thinking", "thinking": "Going on."}


@_faulty("n", "sernote/audit-prompt-caching/pull/14")
class CacheKeyForEachRun(ResponsesAgent):
    def body(self) -> Json:
        return super().body() | {"prompt_cache_key": f"run-{self.questions}"}
