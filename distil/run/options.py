"""The options of each command that runs a target. A command's class inherits the groups that it takes."""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from distil.contract.engine.search import SWEEP_SESSIONS
from distil.run.option import FILE, FLAG, FOLDER, NUMBER, WHOLE_NUMBER, Kind, Options, option
from distil.run.report_options import AuditOptions, ReportOptions
from distil.run.target_options import TargetOptions
from distil.support.errors import CannotJudge
from distil.wire.api import Api

_MOST_JOBS, _MOST_JOBS_UNASKED = 256, 8
_SECONDS = replace(NUMBER, least=0, excludes_least=True)
_COUNT = replace(WHOLE_NUMBER, least=0)
_SEED = "Chooses the random sessions."
_SESSIONS = "Random sessions after the fixed ones."


def _jobs(value: int | str) -> int:
    if value == "auto":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_JOBS) if hasattr(os, "fork") else 1
    if not re.fullmatch(r"[0-9]{1,3}", str(value)) or not 1 <= int(value) <= _MOST_JOBS:
        raise CannotJudge(f"--jobs must be auto or a number from 1 to {_MOST_JOBS}, not {value!a}")
    return int(value)


def _shard(value: str) -> tuple[int, int]:
    """Which part, counted from 0, of how many."""
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CannotJudge(f"--shard must be like 1/4, from 1 up to the number of parts, not {value!a}")
    return int(match[1]) - 1, int(match[2])


_JOBS = Kind('a whole number or "auto"', (int, str), _jobs)
_SHARD = Kind("a string", (str,), _shard)


@dataclass(frozen=True, kw_only=True)
class SearchOptions(TargetOptions):
    """Of a run over generated sessions."""

    seed: int = option(_SEED, 0, WHOLE_NUMBER, metavar="N")
    jobs: int = option(
        f"Worker processes; auto is one a core, and so is the default, up to {_MOST_JOBS_UNASKED}.",
        lambda: min(_jobs("auto"), _MOST_JOBS_UNASKED),
        _JOBS,
        metavar="N|auto",
    )
    shard: tuple[int, int] = option("Run the Ith of N parts, counted from 1.", (0, 1), _SHARD, metavar="I/N")
    failures: Path = option("Where shrunk failures are saved.", Path(".distil/failures"), FOLDER)


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(ReportOptions, SearchOptions):
    sessions: int | None = option(
        f"{_SESSIONS} By default {SWEEP_SESSIONS}, and none for an agent.", kind=_COUNT, metavar="N"
    )
    time_limit: float | None = option(
        "Stop after this long. The run is then incomplete, and never passes.", kind=_SECONDS, metavar="S"
    )


@dataclass(frozen=True, kw_only=True)
class FuzzOptions(ReportOptions, SearchOptions):
    seed: int = option(_SEED, lambda: secrets.randbelow(1_000_000), WHOLE_NUMBER, metavar="N")
    time: float = option("Seconds to search for.", 60, _SECONDS, metavar="S")


@dataclass(frozen=True, kw_only=True)
class ReplayOptions(ReportOptions, TargetOptions):
    @property
    def unnamed_apis(self) -> Sequence[Api]:
        """The files decide what is sent."""
        return tuple(Api)


@dataclass(frozen=True, kw_only=True)
class CompareOptions(TargetOptions):
    name: str | None = option("What to call the target before it.")
    no_reference: bool = option("Leave the reference compressor out.", False, FLAG)
    seed: int = option(_SEED, 0, WHOLE_NUMBER, metavar="N")
    sessions: int = option(_SESSIONS, 20, _COUNT, metavar="N")
    json: Path | None = option("Write the figures as JSON; - is standard output.", kind=FILE)
    markdown: Path | None = option("Write the table as Markdown; - is standard output.", kind=FILE)
    chart: Path | None = option("Write the chart, as FILE.svg or FILE.html.", kind=FILE)


@dataclass(frozen=True, kw_only=True)
class SnapshotOptions(TargetOptions):
    dir: Path = option("Where the snapshots are kept.", Path("distil-snapshots"), FOLDER)


BY_COMMAND: dict[str, type[Options]] = {
    "validate": ValidateOptions,
    "fuzz": FuzzOptions,
    "replay": ReplayOptions,
    "compare": CompareOptions,
    "snapshot": SnapshotOptions,
    "audit": AuditOptions,
}
"""Each has a table of its name in `[tool.distil]`."""
