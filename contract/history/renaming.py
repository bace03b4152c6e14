"""A request's tools by name, and the names that a target gave them."""

from functools import lru_cache

from distil.contract.prompt.model import Block, Item, Kind, Prompt
from distil.contract.prompt.parameters import setting


def tools_by_name(prompt: Prompt) -> dict[str, tuple[Block, str]]:
    """Each with its path, deferred ones included. One with no name goes by its server or its type."""
    found = _declared(tuple(prompt.items.get("tools", ()))).copy()
    for at in prompt.where(_is_tool):
        block = prompt.blocks[at]
        if prompt.places[at].field != "tools":
            found.setdefault(block.name or block.type, (block, str(prompt.places[at])))
    return found


@lru_cache(maxsize=16)
def _declared(tools: tuple[Item, ...]) -> dict[str, tuple[Block, str]]:
    return {
        setting(block.value, "server_label") or block.name or str(setting(block.value, "type")): (
            block,
            f"tools[{at}]{inner}",
        )
        for at, item in enumerate(tools)
        for block, inner in zip(item.blocks, item.inners, strict=True)
    }


def new_names(sent: Prompt, forwarded: Prompt) -> dict[str, str]:
    """For each of the client's tools that went out under another name, that name."""
    if sent.spelling.get("tools") == forwarded.spelling.get("tools"):
        return {}
    own, offered = tools_by_name(sent), tools_by_name(forwarded)
    unclaimed = {name: form for name, (form, _) in offered.items() if name not in own}
    found = {}
    for name, (tool, _) in own.items():
        alike = [new for new, form in unclaimed.items() if name not in offered and _is_renamed(tool, form)]
        if alike:
            found[name] = next((new for new in alike if name.lower() in new.lower()), alike[0])
            del unclaimed[found[name]]
    return found


def _is_renamed(tool: Block, form: Block) -> bool:
    """The provider's own tools have fixed names."""
    is_the_clients = setting(tool.value, "type") in (None, "custom", "function", "namespace")
    rest = form.text.replace(form.name, "").replace(tool.name, "")
    return is_the_clients and tool.text.replace(tool.name, "") == rest


def _is_tool(block: Block) -> bool:
    return block.kind is Kind.TOOL
