"""Puts requests together from parts that are each serialised once, and replies from reported usage."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from distil.contract.recordings.rows import Rows, put_back
from distil.shapes.apis.pieces import Json, as_blocks, stated
from distil.support.errors import InputError
from distil.wire import jsonspans
from distil.wire.api import Api
from distil.wire.apis import direct_route, function_tool, history_field, spelling_of
from distil.wire.exchange import post
from distil.wire.http import Request

_UNMARKABLE = ("thinking", "redacted_thinking")


class Message:
    """A message, or any other element of a request, with its JSON."""

    __slots__ = ("_raw", "value")

    def __init__(self, value: Json) -> None:
        self.value, self._raw = value, b""

    @property
    def raw(self) -> bytes:
        self._raw = self._raw or jsonspans.dumps(self.value)
        return self._raw

    def marked(self, marker: object, path: Sequence[str | int] | None = None) -> "Message":
        """A copy with a marker on the block at `path`, or else on the last block that can bear one."""
        value = {**self.value, "content": blocks_of(self.value)} if "role" in self.value else self.value
        if path is not None:
            try:
                return Message(_with_marker(value, path, marker))
            except (LookupError, TypeError):
                pass  # The block is one that the transcript does not hold.
        for index, block in reversed(list(enumerate(value.get("content", ())))):
            if block.get("type") not in _UNMARKABLE:
                return Message(_with_marker(value, ("content", index), marker))
        return self


def blocks_of(message: Json) -> list[Json]:
    return list(as_blocks(message["content"], "text"))


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _with_marker(value: Any, path: Sequence[str | int], marker: object) -> Any:
    if not path:
        return {**value, "cache_control": marker}
    copy = value.copy() if isinstance(value, dict) else [*value]
    copy[path[0]] = _with_marker(value[path[0]], path[1:], marker)  # type: ignore[index]
    return copy


def required_fields(api: Api, model: str | None) -> Json:
    """For a transcript that holds no parameters or tools. They are the same in every request.

    Without a tool, a target would take an agent's request for a chat, and might leave it alone.
    """
    return stated(
        model=None if direct_route(api).names_model_in_path else model,
        **spelling_of(api).REQUIRED_FIELDS,
        tools=[function_tool(api, {"type": "object"}, name="unrecorded")],
    )


def request_for(api: Api, model: str, history: Iterable[bytes]) -> Request:
    """For a transcript that holds the model and the history alone."""
    return post(api, body_of(required_fields(api, model), **{history_field(api): history}), model=model)


def body_of(fields: Json, **arrays: Iterable[bytes]) -> bytes:
    """An object of `fields`, then of arrays whose elements are JSON already."""
    pieces = [jsonspans.dumps(fields)[:-1]]
    for key, elements in arrays.items():
        comma = b"," if fields or len(pieces) > 1 else b""
        pieces += (b'%b"%b":[' % (comma, key.encode()), b",".join(elements), b"]")
    return b"".join([*pieces, b"}"])


def usage_reply(api: Api, usage: Json | None, reply_id: str | None = None) -> bytes | None:
    """A reply in the API's own form that holds its id, the reported usage and nothing else."""
    if not usage:
        return None
    if any(isinstance(count, str) for name, count in usage.items() if name.endswith(("tokens", "Count"))):
        raise ValueError("a token count is not a number")
    spelling = spelling_of(api)
    return jsonspans.dumps({**stated(id=reply_id), **spelling.EMPTY_REPLY, spelling.USAGE_FIELD: usage})


def put_oldest_first(rows: Rows, is_header: Callable[[Json], bool]) -> None:
    """For a transcript whose rows are edits, so that their order matters. Raises InputError if it is lost."""
    held = list(rows)
    ordinals = [row.get("ordinal") for _, row in held]
    headers = [at for at, (_, row) in enumerate(held) if is_header(row)]
    if all(type(each) is int for each in ordinals) and len(set(ordinals)) == len(held):
        held.sort(key=lambda record: record[1]["ordinal"])
    elif headers and headers[0] > 0:
        if headers[-1] == len(held) - 1:
            held.reverse()
        elif any("timestamp" in row for _, row in held[: headers[0]]):
            cause = "its rows are out of order: they are edits, so they must stand as the client wrote them"
            raise InputError(rows.name, cause, held[headers[0]][0])
    rows.records, rows.count = put_back(held, iter(())), 0
