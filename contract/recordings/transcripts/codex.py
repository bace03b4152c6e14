"""Codex rollouts: the items of one thread, in the order in which they joined its `input`.

A reply's usage follows its items. In older releases it comes before them, and each call is followed at once
by its output.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from distil.contract.recordings.recording import Contents
from distil.contract.recordings.rows import Rows
from distil.contract.recordings.transcripts.rebuild import (
    body_of,
    put_oldest_first,
    required_fields,
    usage_reply,
)
from distil.shapes.apis.pieces import Json, stated
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.exchange import Exchange, post, seconds_of

_NOTE = "Requests that failed, the instruction that asks for a compaction and most parameters are not in it."
_ROW_TYPES = ("session_meta", "response_item", "turn_context", "event_msg")
_USUAL_EFFORT = "medium"
_NEVER_SENT = ("ghost_snapshot", "other")


def recognises(row: Json) -> bool:
    return "payload" in row and row.get("type") in _ROW_TYPES


@dataclass(slots=True)
class _Call:
    """A request to the model. Its input is the first `count` of `items`."""

    line: int
    t: float
    items: list[bytes]
    """Shared with other calls, and only ever added to."""
    count: int
    context: Json
    reply: bytes | None = None
    usage: Json = field(default_factory=dict)


class _Rollout:
    def __init__(self) -> None:
        self.calls: list[_Call] = []
        self.meta: Json = {}
        self.kinds: set[str] = set()
        self._context: Json = {}
        self._items: list[bytes] = []
        self._turn_starts: list[int] = []
        self._last_input_at = 0.0
        self._answering = False
        self._usage_came_first = False
        """So all of the model's items, up to the next request, are one reply."""
        self._totals: object = None
        self._origin = ""
        """The thread that the latest `session_meta` names. A fork repeats its parent's after its own."""
        self._unanswered: dict[str, tuple[int, str]] = {}
        """Tool calls with no output yet: where one would go, and its type."""

    def take(self, line: int, row: Json) -> None:
        kind, payload = row["type"], row.get("payload", {})
        if kind == "event_msg":
            kind = payload["type"]
        match kind:
            case "session_meta":
                self._origin = str(payload["id"])
                self.meta = self.meta or {**payload, "id": self._origin}
            case "turn_context":
                self._usage_came_first = False
                self._context = stated(model=payload["model"], effort=payload.get("effort"))
            case "task_started":
                self._turn_starts.append(len(self._items))
                self._last_input_at, self._answering = seconds_of(row["timestamp"]), False
            case "response_item":
                self._take_item(line, payload, seconds_of(row["timestamp"]))
            case "token_usage_record":
                self._take_usage(line, payload.get("usage"), payload.get("response_id"))
            case "token_count" if "token_usage_record" not in self.kinds and payload.get("info"):
                if payload["info"].get("total_token_usage") != self._totals:  # Otherwise a repeat.
                    self._totals = payload["info"].get("total_token_usage")
                    reply_id = f"{self._origin} {self._totals}"  # The same in a fork's copy of the row.
                    self._take_usage(line, payload["info"].get("last_token_usage"), reply_id)
            case "compacted":
                summary = _message("user", payload.get("message"))
                self._restart([_spelled(item) for item in payload.get("replacement_history") or [summary]])
                self._turn_starts = []
            case "thread_rolled_back" if 0 < payload["num_turns"] <= len(self._turn_starts):
                self._restart(self._items[: self._turn_starts[-payload["num_turns"]]])
                del self._turn_starts[-payload["num_turns"] :]
        self.kinds.add(kind)

    def _restart(self, items: list[bytes]) -> None:
        self._items, self._unanswered = items, {}
        self._answering = self._usage_came_first = False

    def _open_call(self, line: int) -> None:
        self._abort_unanswered()
        self.calls.append(_Call(line, self._last_input_at, self._items, len(self._items), self._context))

    def _take_item(self, line: int, item: Json, t: float) -> None:
        kind = item["type"]
        if kind in _NEVER_SENT:
            return
        from_model = kind == "reasoning" or kind.endswith("_call") or item.get("role") == "assistant"
        if from_model and self._items and not (self._answering or self._usage_came_first):
            self._open_call(line)
        if not from_model:
            self._last_input_at = t
        self._answering = from_model
        self._usage_came_first &= item.get("role") != "user"
        self.kinds.add(kind)
        self._items.append(_spelled(item))
        if kind in ("function_call", "custom_tool_call"):
            self._unanswered[item["call_id"]] = (len(self._items), f"{kind}_output")
        elif kind.endswith("_output"):
            self._unanswered.pop(item.get("call_id", ""), None)

    def _abort_unanswered(self) -> None:
        """The client adds these as it sends, after a fork or an interrupt, and does not store them."""
        for call, (place, kind) in reversed(self._unanswered.items()):
            self._items.insert(place, jsonspans.dumps({"type": kind, "call_id": call, "output": "aborted"}))
        self._unanswered = {}

    def _take_usage(self, line: int, usage: Json | None, reply_id: str | None) -> None:
        self._answering = False
        if not (usage and self._items) or usage.get("input_tokens") == 0:
            return
        reply = usage_reply(Api.RESPONSES, _native(usage), reply_id)
        self._usage_came_first = not self.calls or self.calls[-1].reply is not None
        if self._usage_came_first:
            self._open_call(line)
        self.calls[-1].reply, self.calls[-1].usage = reply, usage


def _message(role: str, text: object) -> Json:
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def _spelled(item: Json) -> bytes:
    item.pop("internal_chat_message_metadata_passthrough", None)
    return jsonspans.dumps(item)


def _native(usage: Json) -> Json:
    """`Usage` has no count of reasoning, so going through it would lose that."""
    return stated(
        input_tokens=usage.get("input_tokens"),
        input_tokens_details=stated(
            cached_tokens=usage.get("cached_input_tokens"),
            cache_write_tokens=usage.get("cache_write_input_tokens"),
        ),
        output_tokens=usage.get("output_tokens"),
        output_tokens_details=stated(reasoning_tokens=usage.get("reasoning_output_tokens")),
        total_tokens=usage.get("total_tokens"),
    )


def read(name: str, records: Rows) -> Contents:
    rollout = _Rollout()
    put_oldest_first(records, lambda row: row.get("type") == "session_meta")
    records.give_to(rollout.take)
    has_head = "additional_tools" in rollout.kinds
    exchanges = _exchanges(rollout, has_head)
    project = str(rollout.meta.get("cwd") or "")
    return Contents(exchanges, exact_bytes=False, has_head=has_head, notes=(_NOTE,), project=project)


def _default_effort(calls: list[_Call]) -> str | None:
    """What the client sends while no effort is set, where the file shows it to equal one that is set.

    It does if the cache held from the one to the other or, with no usage to tell, if that is the usual one.
    """
    for before, after in pairwise(calls):
        if ("effort" in before.context) != ("effort" in after.context):
            effort: str = before.context.get("effort") or after.context["effort"]
            sent, read = before.usage.get("input_tokens"), after.usage.get("cached_input_tokens")
            held = isinstance(sent, int) and isinstance(read, int) and read > sent / 2
            if held or (effort == _USUAL_EFFORT and read is None):
                return effort
    return None


def _exchanges(rollout: _Rollout, has_head: bool) -> Iterator[Exchange]:
    meta, calls = rollout.meta, rollout.calls
    if meta.get("forked_from_id"):  # The history that it inherits was paid for in the parent's file.
        calls = [call for call in calls if call.reply]
    instructions, head = meta.get("base_instructions"), []
    if isinstance(instructions, dict) and not has_head:  # Otherwise they are among the items.
        head.append(jsonspans.dumps(_message("developer", instructions.get("text"))))
    fixed = stated(prompt_cache_key=meta.get("session_id") or meta.get("id"), store=False)
    if not has_head:
        fixed |= required_fields(Api.RESPONSES, None)
    with_effort = "configuration_update" not in rollout.kinds  # An item changes it, and not the parameter.
    default_effort = _default_effort(calls)
    headers = {"thread-id": meta["id"]} if meta else {}
    for call in calls:
        reasoning = stated(effort=call.context.get("effort", default_effort)) if with_effort else None
        fields = stated(model=call.context.get("model"), **fixed, reasoning=reasoning)
        request = post(Api.RESPONSES, body_of(fields, input=head + call.items[: call.count]), headers=headers)
        yield Exchange(call.t, request, 200, call.reply, call.line)
