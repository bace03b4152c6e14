"""Runs a framework's hook inside a small agent of that framework, which has one tool for reading files.

The framework itself hands the hook its own types and writes the requests, so nothing is converted here, and
the agent without the hook keeps the contract. A framework is imported only if a hook needs it.
"""

import inspect
import os
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from distil.contract.apis.frameworks import Client, Clients, clients_of
from distil.contract.targets import signature
from distil.contract.targets.agent import Ask
from distil.wire.api import Api
from distil.wire.http import Upstream

_INSTRUCTIONS = "You answer questions about the project in your workspace. Read its files before you answer."
_KEY, _MOST_STEPS = "dummy", 1000


class Framework(NamedTuple):
    name: str
    client: Callable[[Clients], Client | None]
    """Its own, of those for one API."""
    conversation: Callable[[list[Any], Client, str, Callable[..., str]], Ask]
    """Given the hooks, the client, the model's name and the tool."""
    base_class: str
    """Its hooks that are objects inherit from this class. Any other is a function."""
    annotations: str
    """A pattern for the types that such a function is annotated with."""

    def can_use(self, api: Api) -> bool:
        """With the packages that are installed."""
        client = self.client(clients_of(api))
        return bool(client and find_spec(client.package.partition(".")[0]) and find_spec(client.package))


def framework_of(target: object) -> Framework | None:
    """The framework whose hook this is, or makes. A list holds hooks of one framework."""
    hook = target[0] if isinstance(target, list | tuple) and target else target
    kinds = [f"{kind.__module__}.{kind.__name__}" for kind in inspect.getmro(_class_of(hook))]
    annotated = _annotations_of(hook) if callable(hook) else ""
    for framework in _FRAMEWORKS:
        if framework.base_class in kinds or re.search(framework.annotations, annotated):
            return framework
    return None


def conversation_with(
    target: Any, framework: Framework, api: Api, model: str | None, workspace: Path, _: Upstream
) -> Ask:
    """A class, or a function that needs no argument, is called anew for each conversation."""

    def read_file(path: str, limit: int = 2000) -> str:
        """Return the first lines of a file in the workspace."""
        file = workspace / path
        if not os.path.isfile(file):
            return f"Error: no such file: {path}"
        return "".join(file.read_text("utf-8").splitlines(keepends=True)[:limit])

    made = target() if _is_factory(target) else target
    hooks = [
        each() if inspect.isclass(each) else each
        for each in (made if isinstance(made, list | tuple) else [made])
    ]
    client = framework.client(clients_of(api))
    assert client
    return framework.conversation(hooks, client, model or client.model, read_file)


def _is_factory(target: object) -> bool:
    return inspect.isfunction(target) and not signature.parameters(target)


def _class_of(hook: object) -> type:
    return hook if inspect.isclass(hook) else type(hook)


def _annotations_of(hook: Callable[..., Any]) -> str:
    """Its signature with each type's full name, and if it has no annotations, the classes that it uses."""
    try:
        annotated = inspect.signature(hook, eval_str=True)
    except (NameError, AttributeError):  # Imported for the type checker alone.
        annotated = inspect.signature(hook)
    except (ValueError, TypeError, SyntaxError):
        return ""
    if not inspect.isfunction(hook) or hook.__annotations__ or not annotated.parameters:
        return str(annotated)
    used = filter(inspect.isclass, map(hook.__globals__.get, _names_in(hook.__code__)))
    return " ".join([str(annotated), *(f"{kind.__module__}.{kind.__name__}" for kind in used)])


def _names_in(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each))
    return [*code.co_names, *inner]


def _langchain(hooks: list[Any], client: Client, model: str, tool: Callable[..., str]) -> Ask:
    chat = getattr(import_module(client.package), client.name)(model=model, api_key=_KEY, **client.options)
    if client.middleware:
        caching = getattr(import_module(f"{client.package}.middleware"), client.middleware)
        hooks = hooks if any(isinstance(each, caching) for each in hooks) else [*hooks, caching()]
    memory = import_module("langgraph.checkpoint.memory").InMemorySaver()
    create = import_module("langchain.agents").create_agent
    agent = create(chat, [tool], system_prompt=_INSTRUCTIONS, middleware=hooks, checkpointer=memory)
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": _MOST_STEPS}
    invoke = agent.ainvoke if any(map(_is_async_only, hooks)) else agent.invoke
    return lambda question: invoke({"messages": [{"role": "user", "content": question}]}, config)


def _is_async_only(middleware: object) -> bool:
    own = {
        name for kind in type(middleware).__mro__ if kind.__name__ != "AgentMiddleware" for name in vars(kind)
    }
    hooks = (
        "before_agent",
        "before_model",
        "after_model",
        "after_agent",
        "wrap_model_call",
        "wrap_tool_call",
    )
    return any(f"a{name}" in own and name not in own for name in hooks)


def _pydantic_ai(hooks: list[Any], client: Client, model: str, tool: Callable[..., str]) -> Ask:
    package, capabilities = import_module("pydantic_ai"), import_module("pydantic_ai.capabilities")
    vendor = client.name.partition("-")[0]
    provider = import_module("pydantic_ai.providers").infer_provider_class(vendor)(api_key=_KEY)
    agent = package.Agent(
        import_module("pydantic_ai.models").infer_model(f"{client.name}:{model}", lambda _: provider),
        instructions=_INSTRUCTIONS,
        tools=[tool],
        model_settings=dict(client.options),
        capabilities=[
            each if isinstance(each, capabilities.AbstractCapability) else capabilities.ProcessHistory(each)
            for each in hooks
        ],
    )
    history: list[Any] = []

    async def ask(question: str) -> None:
        limits = package.UsageLimits(request_limit=_MOST_STEPS)
        history[:] = (await agent.run(question, message_history=history, usage_limits=limits)).all_messages()

    return ask


def _agents_sdk(hooks: list[Any], client: Client, model: str, tool: Callable[..., str]) -> Ask:
    sdk = import_module("agents")
    speaker = getattr(sdk, client.name)(model, import_module(client.package).AsyncOpenAI(api_key=_KEY))
    tools = [sdk.function_tool(tool)]
    agent = sdk.Agent("reader", instructions=_INSTRUCTIONS, tools=tools, model=speaker)
    # A filter takes the call's data, and a session's callback the history and the new input.
    settings = {
        "call_model_input_filter" if len(_needed(each)) == 1 else "session_input_callback": each
        for each in hooks
    }
    config = sdk.RunConfig(tracing_disabled=True, **settings)
    return partial(
        sdk.Runner.run, agent, session=sdk.SQLiteSession("1"), run_config=config, max_turns=_MOST_STEPS
    )


def _needed(hook: Callable[..., Any]) -> list[inspect.Parameter]:
    return [each for each in signature.parameters(hook) if each.default is each.empty]


_FRAMEWORKS = (
    Framework(
        "LangChain",
        attrgetter("langchain"),
        _langchain,
        "langchain.agents.middleware.types.AgentMiddleware",
        r"-> .*Middleware",
    ),
    Framework(
        "pydantic-ai",
        attrgetter("pydantic_ai"),
        _pydantic_ai,
        "pydantic_ai.capabilities.abstract.AbstractCapability",
        r"pydantic_ai\.|'list\[ModelMessage\]'",
    ),
    Framework(
        "the OpenAI Agents SDK",
        attrgetter("agents_sdk"),
        _agents_sdk,
        "",
        r"\b(CallModelData|ModelInputData)\b|^\(history\b.*\bnew_input\b",
    ),
)
