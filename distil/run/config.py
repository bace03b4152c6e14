"""`[tool.distil]` in pyproject.toml: defaults for the options of the commands that judge."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import Struct

from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.run.option import SHELL_LINE, Options

_O = TypeVar("_O", bound=Options)


class Config(Struct, frozen=True):
    folder: Path = Path()
    """Where relative paths start."""
    values: Mapping[str, Any] | None = None
    """Parsed, by the names of the options' fields. None where there is no `[tool.distil]`."""
    path: Path | None = None
    provider: Settings = DEFAULT_SETTINGS

    @classmethod
    def find(cls, start: Path, command: str) -> Self:
        """From the nearest pyproject.toml at or above `start`. Paths are relative if `start` is."""
        found = (each / "pyproject.toml" for each in (start.resolve(), *start.resolve().parents))
        if path := next(filter(os.path.isfile, found), None):
            return cls.read(path if start.is_absolute() else Path(os.path.relpath(path)), command)
        return cls()

    @classmethod
    def read(cls, path: Path, command: str) -> Self:
        from distil.support.toml import TomlFile

        file = TomlFile.read(path)
        if not (tables := _named_like_ours(file.document)):
            return cls(path=path)
        from distil.run.config_tables import settings_in  # It needs the options of every command.

        values, provider = settings_in(file, tables, command)
        return cls(path.parent if values is not None else Path(), values, path, provider)

    def options(self, of: type[_O], given: Mapping[str, Any], here: Path = Path()) -> _O:
        """The `given` options, and settings for the rest. A target in `given` is imported from `here`."""
        declared, settings = of.declared(), self.values or {}
        values = {name: value for name, value in of.overlaid(settings, given).items() if name in declared}
        for name in values.keys() - given.keys():
            if declared[name].kind is SHELL_LINE and self.folder.resolve() != Path.cwd():
                values[name] = f"cd {shlex.quote(str(self.folder))} || exit; {values[name]}"
        # A pasted command names the configured target again, and must find it in the same place.
        is_configured = all(
            values.get(name) == settings.get(name) for name in ("target", "transform", "agent")
        )
        return of(
            config_file=self.path,
            provider=self.provider,
            import_root=self.folder if is_configured else here,
            **values,
        )


def _named_like_ours(document: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    """The tables that are, or may be meant as, `[tool.distil]`, by their keys."""
    from difflib import get_close_matches

    tables: dict[tuple[str, ...], Any] = {(name,): table for name, table in document.items()}
    for outer, inner in document.items():
        if isinstance(inner, dict) and get_close_matches(outer.lower(), ["tool"]):
            tables |= {(outer, name): table for name, table in inner.items()}
    return {
        keys: table
        for keys, table in tables.items()
        if get_close_matches(keys[-1].lower(), ["distil", "distil-contract"], cutoff=0.82)
    }
