"""Calls, results and questions, wherever each API keeps them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from distil.contract.mutants.kit.proxy import Json, Turn
from distil.wire.api import Api
from distil.wire.http import credential_of

LARGE = 2000
"""Characters in a tool result worth compressing."""
LONG = 10
"""Items in a history worth compressing."""

_ARGUMENT_FIELDS = ("input", "args", "arguments")
_PRINTS_A_FILE = re.compile(r"\b(?:cat|sed|nl) ")
_REMOVED_LINE = re.compile(r"^-(.+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    holder: Json
    field: str

    @property
    def arguments(self) -> Json:
        """Free-form input is given as `input`."""
        value = self.holder.get(self.field) or {}
        if self.field == "arguments" and isinstance(value, str) and value.startswith("{"):
            value = json.loads(value)
        return value if isinstance(value, dict) else {"input": value}

    @property
    def file_read(self) -> str | None:
        """The path that it reads, or the shell command that prints one."""
        arguments = self.arguments
        if self.name.lower() in ("read", "read_file"):
            return str(arguments.get("file_path") or arguments.get("filePath") or arguments.get("path"))
        command = str(arguments.get("command") or arguments.get("cmd") or arguments.get("input"))
        return command if _PRINTS_A_FILE.search(command) else None

    @property
    def quotes(self) -> list[str]:
        """What an edit expects to find in its file."""
        arguments = self.arguments
        if quote := arguments.get("old_string") or arguments.get("oldString"):
            return [quote]
        patch = str(arguments.get("patchText") or arguments.get("input"))
        if "\n" not in patch:  # A string literal in a script.
            patch = patch.replace("\\n", "\n").replace('\\"', '"')
        return _REMOVED_LINE.findall(patch) if "*** Begin Patch" in patch else []


@dataclass(frozen=True, slots=True)
class Result:
    """One string of a tool result."""

    position: int
    call: ToolCall | None
    holder: Json
    field: str
    text: str
    """As it was when found."""

    def put(self, text: str) -> None:
        self.holder[self.field] = text

    @property
    def is_read(self) -> bool:
        return bool(self.call and self.call.file_read)


def fingerprint(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:8]


def walk(value: Any) -> Iterator[Json]:
    """Every object in `value`, outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for entry in value:
            if isinstance(entry, dict | list):
                yield from walk(entry)


def blocks(item: Json) -> list[Json]:
    found = item.get("content") or item.get("parts")
    return found if isinstance(found, list) else []


def text_of(item: Json) -> str:
    if isinstance(item.get("content"), str):
        return str(item["content"])
    return "".join(block.get("text") or "" for block in blocks(item))


def append_text(api: Api, item: Json, text: str) -> None:
    if isinstance(item.get("content"), str):
        item["content"] = [text_block(api, item["content"])]
    blocks(item).append(text_block(api, text))


def text_block(api: Api, text: str) -> Json:
    if api is Api.GEMINI:
        return {"text": text}
    return {"type": "input_text" if api is Api.RESPONSES else "text", "text": text}


def questions(turn: Turn) -> list[Json]:
    return [item for item in turn.history if item.get("role") == "user" and text_of(item)]


def question(turn: Turn) -> str:
    return "".join(map(text_of, questions(turn)[-1:]))


def conversation(turn: Turn) -> str:
    return fingerprint([credential_of(turn.request), turn.model, *map(text_of, questions(turn)[:1])])


def last_reply(turn: Turn) -> int:
    """The position of the newest item that the model wrote, or -1."""
    positions = [
        position
        for position, item in enumerate(turn.history)
        if item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call")
    ]
    return max(positions, default=-1)


def calls(turn: Turn) -> list[ToolCall]:
    return [call for item in turn.history for call in _calls_in(item)]


def _calls_in(item: Json) -> Iterator[ToolCall]:
    for entry in (item, *blocks(item), *(item.get("tool_calls") or ())):
        holder = entry.get("functionCall") or entry.get("function")
        if holder or entry.get("type") in ("tool_use", "function_call", "custom_tool_call"):
            holder = holder or entry
            call_id = entry.get("call_id") or entry.get("id") or holder.get("id") or holder["name"]
            field = next((name for name in _ARGUMENT_FIELDS if name in holder), "args")
            yield ToolCall(call_id, holder["name"], holder, field)


def results(turn: Turn, over: int = LARGE) -> list[Result]:
    found = []
    known: dict[str, ToolCall] = {}
    for position, item in enumerate(turn.history):
        known.update((call.id, call) for call in _calls_in(item))
        for call_id, holder, field in _outputs_in(item):
            value = holder.get(field)
            for owner, name in (
                [(part, "text") for part in value] if isinstance(value, list) else [(holder, field)]
            ):
                if isinstance(text := owner.get(name), str) and len(text) > over:
                    found.append(Result(position, known.get(call_id), owner, name, text))
    return found


def _outputs_in(item: Json) -> Iterator[tuple[str, Json, str]]:
    if item.get("role") == "tool":
        yield item["tool_call_id"], item, "content"
    elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
        yield item["call_id"], item, "output"
    for block in blocks(item):
        if block.get("type") == "tool_result":
            yield block["tool_use_id"], block, "content"
        elif answer := block.get("functionResponse"):
            for field, value in (answer.get("response") or {}).items():
                if isinstance(value, str):
                    yield answer.get("id") or answer["name"], answer["response"], field
