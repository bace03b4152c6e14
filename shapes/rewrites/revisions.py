"""Edits by which a client changes what its history says. The cache must miss, and no target is to blame."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import structs

from distil.shapes.apis.pieces import Json
from distil.shapes.client.conversation import Conversation
from distil.shapes.client.platforms import name_on
from distil.shapes.client.toolkits import ADDED
from distil.shapes.models import MODELS
from distil.shapes.script import Revision
from distil.wire.jsonspans import dumps, loads


def _amended(text: str) -> str:
    cut = text.find(" ", len(text) // 2)
    return f"{text} amended" if cut < 0 else f"{text[:cut]} amended{text[cut:]}"


_RESULT_EDITS: dict[Revision, Callable[[str], str]] = {
    Revision.RESULT: _amended,
    Revision.INDEX_IN_RESULT: lambda text: re.sub(r'("index": ?)\d+', r"\g<1>9999", text, count=1),
    Revision.WHITESPACE: lambda text: text + "\n",
    Revision.CLEARED: lambda text: "[cleared]",
}
_ARGUMENT_EDITS: dict[Revision, Callable[[Json], Json]] = {
    Revision.ARGUMENT_ORDER: lambda arguments: dict(reversed(arguments.items())),
    Revision.INDEX_ARGUMENT: lambda arguments: arguments | ({"index": 9999} if "index" in arguments else {}),
}


def revise(conversation: Conversation, revision: Revision) -> None:
    """Edit the oldest place that `revision` applies to, if there is one."""
    setup = conversation.setup
    if revision is Revision.OLD_THINKING:
        if setup.model.binds:
            _drop_oldest_thinking(conversation)
        return
    if revision is Revision.BOOKKEEPING:
        conversation.items = [
            conversation.item(_as_saved(item.value), item.by_client, item.question, item.results)
            for item in conversation.items
        ]
        drop_thinking(conversation)  # It belongs to the ids.
        return
    if revision is Revision.SYSTEM:
        conversation.change(system=setup.system.replace("Monday", "Tuesday"))
    elif revision is Revision.TOOLS:
        conversation.change(tools=(*(tool for tool in setup.tools if tool is not ADDED), ADDED))
    else:
        _revise_item(conversation, revision)
    conversation.stored = None
    if setup.model.binds:
        drop_thinking(conversation)


def _revise_item(conversation: Conversation, revision: Revision) -> None:
    for index, item in enumerate(conversation.items):
        value = item.value
        if revision in _ARGUMENT_EDITS:
            value = _edit_arguments(value, _ARGUMENT_EDITS[revision])
        elif revision is Revision.QUESTION and item.question:
            value = _swap(value, item.question, f"{item.question} Be brief.")
        elif revision in _RESULT_EDITS and item.results and item.results[0]:
            value = _swap(value, item.results[0], _RESULT_EDITS[revision](item.results[0]))
        if dumps(value) != dumps(item.value):
            conversation.items[index] = conversation.item(value, item.by_client, item.question, item.results)
            return


def _as_saved(item: Json) -> Json:
    if item.get("type") in ("message", "function_call"):
        item = {name: value for name, value in item.items() if name not in ("id", "status")}
    if not isinstance(blocks := item.get("content"), list):
        return item
    return item | {
        "content": [{name: block[name] for name in block if block[name] != []} for block in blocks]
    }


def _drop_oldest_thinking(conversation: Conversation) -> None:
    for index, item in enumerate(conversation.items):
        if (value := conversation.dialect.without_thinking(item.value)) != item.value:
            if value:  # Without a whole message, all after it would stand in another place.
                conversation.items[index] = conversation.item(value, item.by_client)
            return


def drop_thinking(conversation: Conversation) -> None:
    conversation.stored = None
    conversation.items = [
        conversation.item(value, item.by_client, item.question, item.results)
        for item in conversation.items
        if (value := conversation.dialect.without_thinking(item.value)) is not None
    ]


def summarise(conversation: Conversation, summary: str) -> None:
    """Replace all but the newest round with `summary`, as agents do when the context fills."""
    drop_thinking(conversation)
    items = conversation.items
    starts = [
        index for index in range(1, len(items)) if items[index - 1].by_client and not items[index].by_client
    ]
    conversation.items = []
    conversation.ask(summary)
    conversation.items += items[starts[-2:][0] :] if starts else []


def change_parameters(conversation: Conversation, which: int) -> None:
    setup = conversation.setup
    match which % 5:
        case 0:
            conversation.change(max_tokens=setup.max_tokens + 1_000)
        case 1:
            conversation.change(tools_forbidden=True)
        case 2:
            conversation.change(more_effort=not setup.more_effort)
        case 4:
            conversation.change(streamed=not setup.streamed)
        case _:
            alike = [
                structs.replace(model, name=name)
                for model in MODELS.values()
                if model.family is setup.model.family
                and (name := name_on(conversation.route, model.name)) != setup.model.name
                and setup.thinking in model.thinking
                and all(map(model.can_take, conversation.script.steps))
                and (model.breakpoints, model.system_messages)
                == (setup.model.breakpoints, setup.model.system_messages)
            ]
            if alike:
                conversation.change(model=alike[0])
                drop_thinking(conversation)


def _swap(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _swap(inner, old, new) for key, inner in value.items()}
    if isinstance(value, list):
        return [_swap(inner, old, new) for inner in value]
    return new if value == old else value


def _edit_arguments(value: Any, edit: Callable[[Json], Json], key: str = "") -> Any:
    if key == "arguments" and isinstance(value, str):
        edited = dumps(edit(loads(value.encode("utf-8", "surrogatepass"))))
        return value if edited == dumps(loads(value.encode("utf-8", "surrogatepass"))) else edited.decode()
    if isinstance(value, dict):
        if key in ("input", "args"):
            return edit(value)
        return {name: _edit_arguments(inner, edit, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_edit_arguments(inner, edit) for inner in value]
    return value
