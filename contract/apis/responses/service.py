"""The side endpoints of Responses, and what it stores: responses, conversations and the items it issued.

An id that this provider did not issue is adopted, and stands for history that it cannot see.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from distil.contract.apis.openai_rules import is_openais_own, too_long
from distil.contract.apis.refusal import Refusal
from distil.contract.apis.service import Earlier, Host, Json, Service
from distil.contract.prompt.model import Item, Key, Kind, Prompt, is_thinking
from distil.contract.prompt.parameters import setting
from distil.shapes.replies import render
from distil.shapes.reply import Reply, Sealed
from distil.support.memo import Memo
from distil.wire.api import Api
from distil.wire.http import Request
from distil.wire.routes import SideRoute, api_of
from distil.wire.usage import Usage

_BUDGET = 256 << 20
_BYTES_PER_TOKEN = 4
_ID_FIELDS, _LONGEST_ID = ("id", "call_id"), 64
_ID_PREFIXES = {"function_call": "fc", "custom_tool_call": "ctc", "message": "msg", "reasoning": "rs"}
_NEED_REASONING = (Kind.TEXT, Kind.CALL)


class _Issued(Struct, frozen=True):
    stored: bool
    reasoning: str = ""
    """The id of the reasoning item that it came after."""
    followed: bool = False


class ResponsesService(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._passed = Key[bool]()
        self._histories: Memo[str, Earlier] = Memo(_BUDGET)
        self._items: Memo[str, _Issued] = Memo(500_000)
        self._other_names: Memo[str, bool] = Memo(500_000)
        """Ids that a target gave the client in place of ours, and may swap back."""

    def answer(self, request: Request, path: str, now: float) -> Json | Refusal | None:
        if request.method == "POST" and path.endswith(SideRoute.COUNT_RESPONSES):
            tokens = self._tokens_in(Api.RESPONSES, request)
            return {"object": "response.input_tokens", "input_tokens": tokens}
        if request.method == "POST" and path.endswith(SideRoute.COMPACT):
            return self._compact(request)
        if request.method == "GET" and api_of(path) is Api.RESPONSES:
            # On this status Codex gives up its WebSocket at once.
            return Refusal(426, "websocket", "WebSockets are not served: use POST")
        return None

    def _compact(self, request: Request) -> Json:
        prompt = self._host.read(Api.RESPONSES, request)
        reply = Reply((Sealed("compaction", ""),), str(prompt.keys[-1:]))
        usage = Usage(self._host.count_tokens(prompt), read=0, written=0, output=0)
        answer = render(Api.RESPONSES, reply, prompt.model, usage)
        asked = [item.value for item in prompt.history if setting(item.value, "role") == "user"]
        kept = {key: answer[key] for key in ("id", "created_at", "usage")}
        return {**kept, "object": "response.compaction", "output": [*asked, *answer["output"]]}

    def earlier(self, prompt: Prompt) -> Earlier:
        name = prompt.fields.get("previous_response_id") or _conversation(prompt)
        return (self._histories.get(str(name)) or Earlier(whole=False)) if name else Earlier()

    def record(self, prompt: Prompt, whole: bool, tokens: int, answer: Json, reply: Sequence[Item]) -> None:
        stored = prompt.fields.get("store") is not False
        history = Earlier([*prompt.history, *reply], whole)
        for name in filter(None, (answer.get("id") if stored else "", _conversation(prompt))):
            self._histories.put(name, history, 1000 + tokens * _BYTES_PER_TOKEN)
        reasoning = ""
        for item in reply:
            needed = reasoning if item.blocks[0].kind in _NEED_REASONING else ""
            self._items.put(_id(item), _Issued(stored, needed, item is not reply[-1]))
            reasoning = _id(item) if _is_reasoning(item) else ""

    def rename(self, answer: Json, received: Json) -> None:
        for item in received.get("output") or ():
            for name, _ in _bad_ids(item, ""):
                self._other_names.put(name, True)
        if answer.get("id") != received.get("id") and (history := self._histories.get(answer.get("id", ""))):
            self._histories.put(str(received.get("id")), history, 1000)

    def fault(self, prompt: Prompt) -> Refusal | None:
        """Items that are sent back under their ids must come as they were issued."""
        passed = prompt.inherited.blocks if prompt.inherited.derived.get(self._passed) else 0
        # What follows the last item that passed may have changed.
        first = max(0, prompt.items_before(passed) - 1)
        fault = next(self._faults(prompt.history, first), None) or next(self._id_faults(prompt, first), None)
        if fault is None:
            prompt.derived[self._passed] = True
        return fault

    def _id_faults(self, prompt: Prompt, first: int) -> Iterator[Refusal]:
        for at, item in enumerate(prompt.history[first:], first):
            for name, refusal in _bad_ids(item.value, f"input[{at}]"):
                if is_openais_own(prompt.model) and not self._other_names.get(name):
                    yield refusal

    def _faults(self, history: Sequence[Item], first: int) -> Iterator[Refusal]:
        for at, item in enumerate(history[first:], first):
            if item.role != "assistant" or not (issued := self._items.get(_id(item))):
                continue
            block = item.blocks[0]
            is_followed = at + 1 < len(history) and history[at + 1].role == "assistant"
            if not issued.stored and not block.seal and block.type in ("reasoning", "item_reference"):
                message = (
                    f"Item with id '{_id(item)}' not found. "
                    "Items are not persisted when `store` is set to false."
                )
                yield Refusal(self._host.unstored_item_status, "unstored_item", message, f"input[{at}]", True)
            elif issued.reasoning and not (at and _stands_for(history[at - 1], issued.reasoning)):
                message = _without(item, f"'reasoning' item: '{issued.reasoning}'")
                yield Refusal(400, "reasoning_dropped", message, f"input[{at}]", signature=True)
            elif issued.followed and _is_reasoning(item) and not is_followed:
                message = _without(item, "following item")
                yield Refusal(400, "follower_dropped", message, f"input[{at}]", signature=True)


def _bad_ids(item: object, path: str) -> Iterator[tuple[str, Refusal]]:
    for field in _ID_FIELDS:
        if isinstance(name := setting(item, field), str) and len(name) > _LONGEST_ID:
            yield name, too_long(f"{path}.{field}", _LONGEST_ID)
    prefix, name = _ID_PREFIXES.get(str(setting(item, "type"))), setting(item, "id")
    if prefix and isinstance(name, str) and not name.startswith(prefix):
        message = f"Invalid '{path}.id': '{name}'. Expected an ID that begins with '{prefix}'."
        yield name, Refusal(400, "item_id", message, f"{path}.id", code="invalid_value")


def _without(item: Item, required: str) -> str:
    kind = item.value.get("type", "message")
    return f"Item '{_id(item)}' of type '{kind}' was provided without its required {required}."


def _conversation(prompt: Prompt) -> str:
    conversation = prompt.fields.get("conversation")
    return str((conversation.get("id") if isinstance(conversation, dict) else conversation) or "")


def _id(item: Item) -> str:
    return str(item.value.get("id") or "")


def _is_reasoning(item: Item) -> bool:
    return is_thinking(item.blocks[0])


def _stands_for(item: Item, reasoning_id: str) -> bool:
    return _id(item) == reasoning_id or (_is_reasoning(item) and not _id(item))
