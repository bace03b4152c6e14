"""The report for a terminal: each finding like a compiler error, then the clauses by API."""

from collections.abc import Iterator

from click import style

from distil.contract.clauses import CLAUSES
from distil.contract.engine.results import Finding, Report, Verdict
from distil.contract.reports import wording
from distil.contract.reports.evidence import printable

_COLOURS = {Verdict.HELD: "green", Verdict.VIOLATED: "red", Verdict.NOT_EXERCISED: "yellow"}
_EXIT_COLOURS = ("green", "red", "yellow")


def render(report: Report) -> str:
    """With colour codes, which `click.echo` takes out where there is no terminal."""
    seed = "" if report.seed is None else f", seed {report.seed}"
    sections = [
        [style(f"distil {report.command}: {printable(report.target)}{seed}", bold=True)],
        *(list(_finding(report, group)) for group in wording.grouped(report.findings)),
        list(_grid(report)),
        wording.bill(report),
        [f"Note: {printable(note)}" for note in report.notes],
        [style(wording.outcome(report), fg=_EXIT_COLOURS[report.exit_code], bold=True)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _finding(report: Report, group: list[Finding]) -> Iterator[str]:
    first, *others = group
    status = style(wording.status(first), fg="red" if first.blocks else "yellow", bold=True)
    yield f"{style(wording.title(first.clause), bold=True)}: {status}   {wording.circumstances(first)}"
    summary, *rest = wording.details(report, first)
    yield f"  {summary}"
    yield from (f"  also {wording.title(other.clause)}: {printable(other.symptom)}" for other in others)
    yield from (f"  {line}" for line in rest)


def _grid(report: Report) -> Iterator[str]:
    yield f"{'comparisons':>40}" + "".join(f"{api:>11}" for api in report.apis)
    for letter in CLAUSES:
        if letter not in report.clauses:
            continue
        verdict = report.verdict(letter)
        cells = [
            style(f"{report.checks(letter, api) or '-':>11}", fg=_COLOURS[report.verdict(letter, api)])
            for api in report.apis
        ]
        name = verdict.upper() if verdict is Verdict.VIOLATED else verdict.replace("_", " ")
        yield f"{wording.title(letter):<26}{style(f'{name:<14}', fg=_COLOURS[verdict])}{''.join(cells)}"
