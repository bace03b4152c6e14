"""The options that choose a target and say what binds it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from distil.contract.clauses.registry import PROMISED, all_clauses
from distil.run.option import FILE, FLAG, NUMBER, SHELL_LINE, TEXT, WHOLE_NUMBER, Options, flag_of, option
from distil.support.errors import CannotJudge
from distil.wire.api import USUAL_APIS, Api
from distil.wire.routes import Platform, route_on
from distil.wire.secrets import is_secret

_SECONDS = replace(NUMBER, least=0, most=86400, excludes_least=True)
_PROXIES = ("cmd", "url")
_STARTED = ("cmd", "agent")


def promises_in(text: str) -> frozenset[str]:
    """The clauses in a list of letters, however it is punctuated."""
    letters = frozenset(re.findall(r"[^\s,()]+", text.lower()))
    if unknown := letters.difference(all_clauses()):
        known = ", ".join(clause.id for clause in all_clauses().values() if clause.promised)
        raise CannotJudge(f"--promise takes {known}, not {min(unknown)!a}")
    return letters


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except re.error as error:
        raise CannotJudge(f"--handle-pattern is not a regular expression: {error}") from None
    if groups > 1:
        raise CannotJudge("--handle-pattern may have one group, which is the handle, and no more")
    return text


def _pairs(help: str, metavar: str, needs: tuple[str, ...], joined_by: str = "=") -> Any:
    """A repeatable option of names and values, which a setting may give as a table."""
    return option(help, (), metavar=metavar, pairs_with=joined_by, needs=needs)


@dataclass(frozen=True, kw_only=True)
class TargetOptions(Options):
    target: str | None = option(
        "A Python function, factory or class; or FILE.py:NAME.", metavar="MODULE:NAME", names_target=True
    )
    cmd: str | None = option(
        "Start a proxy with this shell line. distil fills in its {port} and the mock's URL, {upstream}.",
        kind=SHELL_LINE,
        metavar="COMMAND",
        names_target=True,
    )
    url: str | None = option(
        "A proxy that is already running and points at --upstream-port.", metavar="URL", names_target=True
    )
    agent: str | None = option(
        "An agent's shell line, holding {prompt}; or claude, codex, gemini or opencode.",
        metavar="COMMAND",
        names_target=True,
    )
    resume: str | None = option(
        "The shell line that goes on with the agent's conversation.", metavar="COMMAND", needs=("agent",)
    )
    allow_tool: tuple[str, ...] = _pairs(
        "Let the model call this tool of the agent's, which really runs it.",
        "NAME[=JSON]",
        ("agent", "target"),
    )
    upstream_port: int | None = option(
        "The mock's port for --url.",
        kind=replace(WHOLE_NUMBER, least=1, most=65535),
        metavar="PORT",
        needs=("url",),
    )
    api: tuple[str, ...] = option(
        "Only this API. Repeatable. Converse is sent only when named.",
        (),
        replace(TEXT, choices=tuple(map(str, Api))),
    )
    route: str = option(
        "Send sessions on this cloud's routes, and not on the vendors' own.",
        Platform.DIRECT.value,
        replace(TEXT, choices=tuple(map(str, Platform))),
    )
    takes: str | None = option(
        "What the --target function is given: the raw body, the parsed body or its messages.",
        kind=replace(TEXT, choices=("bytes", "request", "messages")),
        needs=("target",),
    )
    keep_output: bool = option(
        "Give --target its own last output as the history.", False, FLAG, needs=("target",)
    )
    header: tuple[str, ...] = _pairs(
        "Send this to the proxy; VALUE may hold {upstream}, or be env:VARIABLE.",
        "'NAME: VALUE'",
        _PROXIES,
        joined_by=": ",
    )
    path_prefix: tuple[str, ...] = _pairs(
        "Put this before each path sent to the proxy.", "[API=]PREFIX", _PROXIES
    )
    model: tuple[str, ...] = _pairs(
        "Ask for this model in place of the scripts' own.", "[API=]NAME", ("target", *_PROXIES)
    )
    env: tuple[str, ...] = _pairs(
        "Set a variable for --cmd or --agent, or pass yours on.", "NAME[=VALUE]", _STARTED
    )
    template: tuple[Path, ...] = option(
        "Copy this file into the home folder of --cmd, with {port} and {upstream} filled in.",
        (),
        FILE,
        metavar="FILE",
        needs=("cmd",),
    )
    ready: str | None = option(
        "Wait for a 2xx from this path, not just for an open port.", metavar="PATH", needs=_PROXIES
    )
    start_timeout: float = option("Longest wait for the target to start.", 60, _SECONDS, metavar="S")
    timeout: float = option("Longest wait for one reply.", 30, _SECONDS, metavar="S")
    real_time: bool = option(
        "Sleep through idle gaps, for a proxy whose clock cannot be moved.", False, FLAG, needs=_PROXIES
    )
    no_faketime: bool = option("Do not load libfaketime into --cmd or --agent.", False, FLAG, needs=_STARTED)
    transform: str | None = option(
        "Add one transform to the reference compressor.", metavar="MODULE:NAME", names_target=True
    )
    lossy: bool = option("Check the reference compressor in its lossy mode alone.", False, FLAG)
    promise: tuple[frozenset[str], ...] = option(
        "Also check these clauses, which apply only to a target that promises them.",
        (),
        replace(TEXT, parse=promises_in),
        metavar=",".join(sorted(PROMISED)),
    )
    expand_tool: str | None = option("The target's tool that gets an original back, for (p).", metavar="NAME")
    handle_pattern: str | None = option(
        "What a handle in the target's stubs looks like, for (p).",
        kind=replace(TEXT, parse=_pattern),
        metavar="REGEX",
    )
    strict_bytes: bool = option(
        "Also fail where only the JSON's spelling changed.", False, FLAG, negatable=True
    )

    loaded_target: object = None
    """What `target` names, where a test handed over the object itself."""
    stateless: bool = False
    """The test declares that a function keeps nothing between calls."""

    @classmethod
    def overlaid(cls, below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
        """One target's headers and variables are not handed to another."""
        named = [{name: each[name] for name in NAMING if name in each} for each in (below, above)]
        replaced = all(named) and named[0] != named[1]
        kept = {key: value for key, value in below.items() if not (replaced and key in OF_ONE_TARGET)}
        return {**kept, **above}

    @property
    def kinds(self) -> list[str]:
        """The options among `NAMING` that are given."""
        return [name for name in NAMING if getattr(self, name) is not None]

    @property
    def is_reference(self) -> bool:
        """The target is the reference compressor, with or without a transform."""
        return self.kinds in ([], ["transform"])

    @property
    def apis(self) -> list[Api]:
        if unknown := set(self.api).difference(Api):
            raise CannotJudge(f"--api must be one of {', '.join(Api)}, not {min(unknown)!a}")
        if self.platform is Platform.DIRECT:
            return [api for api in Api if api in (self.api or self.unnamed_apis)]
        served = [api for api in Api if route_on(self.platform, api)]
        if lacking := set(self.api).difference(served):
            raise CannotJudge(f"--route {self.route} has {' and '.join(served)}, not {min(lacking)}")
        return [api for api in served if api in (self.api or served)]

    @property
    def unnamed_apis(self) -> Sequence[Api]:
        """Those that are sent where no option chooses."""
        return USUAL_APIS

    @property
    def platform(self) -> Platform:
        if self.route not in tuple(Platform):
            raise CannotJudge(f"--route must be one of {', '.join(Platform)}, not {self.route!a}")
        return Platform(self.route)

    @property
    def promises(self) -> frozenset[str]:
        return frozenset[str]().union(*self.promise)

    @property
    def sources(self) -> list[Path]:
        """Where the code of a Python target or transform may be."""
        names = [spec.rpartition(":")[0] for spec in (self.target, self.transform) if spec]
        files = (name if name.endswith(".py") else f"{name.replace('.', '/')}.py" for name in names)
        return [self.import_root / file for file in files]

    def check(self) -> None:
        """Refuses options that do not go together."""
        if len(others := set(self.kinds) - {"transform"}) > 1:
            *most, last = (flag_of(name) for name in NAMING if name != "transform")
            raise CannotJudge(f"choose one of {', '.join(most)} and {last}")
        if others and self.transform:
            raise CannotJudge("--transform runs inside the reference compressor, so it takes no other target")
        if others and self.lossy:
            raise CannotJudge("--lossy is a mode of the reference compressor, so it takes no other target")
        for name in self._given():
            if (needs := _DECLARED[name].needs) and others.isdisjoint(needs):
                raise CannotJudge(f"{flag_of(name)} needs {' or '.join(map(flag_of, needs))}")

    def arguments(self) -> tuple[str, ...]:
        """The command-line words that choose this target again. Secrets are left to the environment."""
        spelled: dict[str, Iterable[str]] = {
            "header": map(_public_header, self.header),
            "env": map(_public_variable, self.env),
            "promise": filter(None, [",".join(sorted(self.promises))]),
        }
        words: list[str] = []
        for name in self._given():
            value = getattr(self, name)
            for one in spelled.get(name, value if _DECLARED[name].repeatable else [value]):
                words += [flag_of(name)] if one is True else [flag_of(name), str(one)]
        return tuple(words)

    def _given(self) -> list[str]:
        return [name for name, one in _DECLARED.items() if getattr(self, name) not in (one.default, [])]


_DECLARED = TargetOptions.declared()
NAMING = tuple(name for name, one in _DECLARED.items() if one.names_target)
"""The options that each name a target."""
OF_ONE_TARGET = frozenset({*NAMING, *(name for name, one in _DECLARED.items() if one.needs), "name"})
"""The options that make sense only for the target that they were given with."""


def _public_header(text: str) -> str:
    """Any header may hold a secret, whatever its name."""
    name, _, value = text.partition(":")
    if value.strip().startswith("env:") or re.fullmatch(r"\{upstream\}(/v1\w*)?", value.strip()):
        return text
    return f"{name}: env:DISTIL_HEADER_{name.upper().replace('-', '_')}"


def _public_variable(text: str) -> str:
    name, _, value = text.partition("=")
    if value and not value.startswith("env:") and is_secret(name, value):
        # Not its own name, or a pasted command would pass on a real key in place of a dummy one.
        return f"{name}=env:DISTIL_ENV_{name}"
    return text
