"""Checks the tables of `[tool.distil]` against the commands' options, and parses their values."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.run.option import FOLDER, Option, flag_of
from distil.run.options import BY_COMMAND
from distil.run.provider_table import provider_settings
from distil.run.target_options import NAMING, TargetOptions
from distil.support.errors import CannotJudge
from distil.support.toml import TomlFile

_KEYS = ("tool", "distil")
_SHARING = ("validate", "fuzz", "replay")
"""The keys of `[tool.distil]` itself are these commands' options.

The others take only the target from there, since their sessions and files are of other kinds.
"""


def settings_in(
    file: TomlFile, tables: Mapping[tuple[str, ...], Any], command: str
) -> tuple[dict[str, Any] | None, Settings]:
    """The command's settings, and the provider model's. `tables` are those with a name like ours."""
    _refuse_near_misses(file, tables)
    if (ours := tables.get(_KEYS)) is None:
        return None, DEFAULT_SETTINGS
    shared = _table(file, _KEYS, ours, _SHARING, [*BY_COMMAND, "provider"])
    own = {
        name: _table(file, (*_KEYS, name), table, [name])
        for name, table in ours.items()
        if name in BY_COMMAND
    }
    provider = provider_settings(file, ours.get("provider", {}))
    if command not in BY_COMMAND:
        return {}, provider
    if command not in _SHARING:
        shared = {name: shared[name] for name in shared.keys() & TargetOptions.declared().keys()}
    declared = BY_COMMAND[command].declared().items()
    folders = {name: file.path.parent / option.default for name, option in declared if option.kind is FOLDER}
    return folders | TargetOptions.overlaid(shared, own.get(command, {})), provider


def _refuse_near_misses(file: TomlFile, tables: Mapping[tuple[str, ...], Any]) -> None:
    """Ignored, such a table would give a green run of the reference in place of the user's target."""
    ours = {"provider", *BY_COMMAND, *_options_of(BY_COMMAND)}
    for keys, table in tables.items():
        if keys != _KEYS and isinstance(table, dict) and any(key.replace("_", "-") in ours for key in table):
            raise file.error(keys, f"[{'.'.join(keys)}] is not read; did you mean [tool.distil]?")


def _options_of(commands: Collection[str]) -> dict[str, Option]:
    """By their names as settings, which have hyphens."""
    declared = (BY_COMMAND[command].declared() for command in commands)
    return {flag_of(name)[2:]: option for each in declared for name, option in each.items()}


def _table(
    file: TomlFile,
    keys: tuple[str, ...],
    table: object,
    commands: Collection[str],
    tables: Collection[str] = (),
) -> dict[str, Any]:
    """`tables` are the keys that hold tables of their own."""
    if not isinstance(table, dict):
        raise file.error(keys, f"[{'.'.join(keys)}] must be a table")
    values = {}
    for key in (key for key in table if key not in tables):
        try:
            name, value = parsed(key, table[key], commands, file.path.parent)
        except CannotJudge as error:
            raise file.error([*keys, key], f"[{'.'.join(keys)}] {error}") from None
        values[name] = value
    if len(named := [name for name in NAMING if name in values]) > 1 and "transform" not in named:
        raise file.error(
            [*keys, named[1]], f"[{'.'.join(keys)}] has both {named[0]} and {named[1]}: choose one"
        )
    return values


def parsed(key: str, value: object, commands: Collection[str], folder: Path) -> tuple[str, Any]:
    """The field that `key` names among the options of `commands`, and its value."""
    options = _options_of(commands)
    name = key.replace("_", "-")
    if name not in options:
        hints = [
            f"; it belongs in [tool.distil.{each}]" for each in BY_COMMAND if name in _options_of([each])
        ]
        hints += [f"; did you mean {near}?" for near in get_close_matches(name, options, 1)]
        hint = "".join(hints[:1])
        raise CannotJudge(f"unknown key {key!a}{hint}")
    if reason := options[name].by_hand_only:
        raise CannotJudge(f"{key} is for the command line alone: {reason}")
    try:
        return name.replace("-", "_"), options[name].parsed(value, folder)
    except (CannotJudge, ValueError) as error:
        raise CannotJudge(f"{key}: {str(error).removeprefix(f'--{name} ')}") from None
