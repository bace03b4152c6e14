"""How an option is declared: once, as a dataclass field.

The command line, `[tool.distil]` and the keyword arguments of `contract_tests` are all read from that field.
"""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from msgspec import Struct

from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.support.errors import CannotJudge


@dataclass(frozen=True, eq=False)
class Kind:
    """The values that an option takes."""

    described: str
    types: tuple[type, ...]
    """Those that a value from TOML or Python may have."""
    parse: Callable[[Any], Any] | None = None
    choices: tuple[str, ...] = ()
    least: float | None = None
    most: float | None = None
    excludes_least: bool = False


TEXT = Kind("a string", (str,))
SHELL_LINE = Kind("a string", (str,))
"""One that comes from a settings file runs in that file's folder."""
FLAG = Kind("true or false", (bool,))
WHOLE_NUMBER = Kind("a whole number", (int,))
NUMBER = Kind("a number", (int, float), float)
FILE = Kind("a path", (str, os.PathLike))
FOLDER = Kind("a path", (str, os.PathLike))
FILE_OR_FOLDER = Kind("a path", (str, os.PathLike))


class Option(Struct, frozen=True):
    help: str
    default: Any = None
    """A function is called anew for each run. An empty tuple makes the option repeatable."""
    kind: Kind = TEXT
    metavar: str | None = None
    pairs_with: str = ""
    """If set, a TOML table may stand for the list: this joins each key to its value."""
    negatable: bool = False
    """The flag has a `--no-` form."""
    by_hand_only: str = ""
    """Why it cannot be a setting."""
    names_target: bool = False
    needs: tuple[str, ...] = ()
    """It means nothing without one of these options."""

    @property
    def repeatable(self) -> bool:
        return bool(self.default == ())

    def parsed(self, value: object, folder: Path) -> Any:
        """A value from TOML or Python, as the command line would give it. Paths start at `folder`."""
        if self.pairs_with and isinstance(value, dict) and all(isinstance(v, str) for v in value.values()):
            value = [f"{key}{self.pairs_with}{each}" for key, each in value.items()]
        if not self.repeatable:
            return self._parsed_item(value, folder)
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(self._parsed_item(item, folder) for item in items)

    def _parsed_item(self, item: Any, folder: Path) -> Any:
        kind = self.kind
        if not isinstance(item, kind.types) or (isinstance(item, bool) and kind is not FLAG):
            lists = " or a list of them" if self.repeatable else ""
            raise CannotJudge(f"must be {kind.described}{lists}, not {item!a:.60}")
        value: Any = item
        if os.PathLike in kind.types:
            return _path(kind, Path("-") if value == "-" else folder / os.path.expanduser(value))
        if kind.choices and value not in kind.choices:
            raise CannotJudge(f"{value!a} is not one of {', '.join(map(ascii, kind.choices))}")
        if kind.least is not None:
            is_too_small = value <= kind.least if kind.excludes_least else value < kind.least
            if is_too_small or value > (kind.most or math.inf):
                bound = "more than" if kind.excludes_least else "at least"
                most = f" and at most {kind.most}" if kind.most else ""
                raise CannotJudge(f"must be {bound} {kind.least}{most}, not {value}")
        return kind.parse(value) if kind.parse else value


def _path(kind: Kind, path: Path) -> Path:
    if (kind is FILE and os.path.isdir(path)) or (kind is FOLDER and os.path.isfile(path)):
        raise CannotJudge(f"{path} is a {'folder, not a file' if kind is FILE else 'file, not a folder'}")
    return path


@dataclass(frozen=True, kw_only=True)
class Options:
    """A set of options, and where they came from."""

    config_file: Path | None = None
    import_root: Path = Path()
    """Where the name of a Python target or transform is looked up."""
    provider: Settings = DEFAULT_SETTINGS
    """From `[tool.distil.provider]`."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {one.name: one.metadata["option"] for one in fields(cls) if one.metadata}

    @classmethod
    def overlaid(cls, below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
        """Values of options from two sources, of which `above` wins."""
        return {**below, **above}


def option(help: str, default: Any = None, kind: Kind = TEXT, **details: Any) -> Any:
    """A field of `Options`. The arguments are those of `Option`."""
    metadata = {"option": Option(help, default, kind, **details)}
    if callable(default):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
