"""The end of every command that judges: its report on the terminal and in files, and its exit code."""

import io
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from distil.cli import complain
from distil.contract.reports import terminal
from distil.contract.reports.privacy import is_private, without_quotes
from distil.contract.results.report import Report
from distil.run.report_files import STDOUT, check_replaceable, check_writable
from distil.run.report_options import ReportOptions
from distil.support.errors import CannotJudge, InputError
from distil.support.files import open_private, writing


class ReportOutput:
    def __init__(self, options: ReportOptions, inputs: Iterable[Path]) -> None:
        """Made before the run, so that a file that cannot be written is refused at once."""
        asked = {"as_json": options.json, "junit": options.junit, "page": options.html}
        self._files = {module: path for module, path in asked.items() if path}
        """By the module in `reports` that renders each."""
        self._quotes_in_summary = options.quote_in_summary
        paths = [*self._files.values(), *filter(None, [options.baseline])]
        if len(set(map(os.path.realpath, paths))) < len(paths):
            raise CannotJudge("--json, --junit, --html and --baseline each need a file of their own")
        check_replaceable(self._files.values(), [*inputs, options.config_file])
        if not options.no_step_summary and (summary := _step_summary()):
            self._files["summary"] = summary

    def finish(self, report: Report) -> NoReturn:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        click.echo(terminal.render(report), err=STDOUT in self._files.values())
        if report.unjudged:
            complain(report.unjudged)
        exit_code = report.exit_code
        for module, path in self._files.items():
            shown = without_quotes(report) if module == "summary" and not self._quotes_in_summary else report
            text = import_module(f"distil.contract.reports.{module}").render(shown)
            try:
                write(
                    path,
                    text,
                    "a" if module == "summary" else "w",
                    private=module != "summary" and is_private(report),
                )
            except InputError as error:  # One file that fails does not cost the others.
                complain(str(error))
                exit_code = exit_code or 2
        sys.exit(exit_code)


def write(path: Path, text: str, mode: str = "w", *, private: bool = False) -> None:
    if path == STDOUT:
        click.echo(text.encode(), nl=False)
    else:
        with (
            writing(path),
            open(path, mode, encoding="utf-8", opener=open_private if private else None) as file,
        ):
            if private and path.is_file():  # An older report may have been readable by others.
                path.chmod(0o600)
            file.write(text)


def _step_summary() -> Path | None:
    """Nobody asked for it, so a container that cannot reach the file still gets its verdict."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return None
    try:
        check_writable(Path(name))
    except InputError as error:
        complain(f"no step summary: {error}")
        return None
    return Path(name)
