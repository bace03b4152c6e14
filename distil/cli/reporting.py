"""The options that say where a report goes, and the end of every command that judges."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import click

from distil.contract.engine.results import Report
from distil.contract.reports import as_json, terminal
from distil.wire.errors import InputError


@dataclass(frozen=True)
class Reporting:
    json: Path | None

    def finish(self, report: Report) -> NoReturn:
        to_stdout = str(self.json) == "-"
        click.echo(terminal.render(report), err=to_stdout)
        if report.unjudged:
            click.echo(f"distil: {report.unjudged}", err=True)
        if to_stdout:
            click.echo(as_json.render(report), nl=False)
        elif self.json:
            _write(self.json, as_json.render(report))
        sys.exit(report.exit_code)


def reporting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options as one argument, `reporting: Reporting`."""

    @click.option(
        "--json",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the report as JSON; - is standard output.",
    )
    @wraps(command)
    def gathered(json: Path | None, **options: Any) -> Any:
        return command(reporting=Reporting(json), **options)

    return gathered


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror}") from None
