"""The options of every command that ends in a report, and those of `audit`, which has no target."""

import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from distil.run.option import FILE, FILE_OR_FOLDER, FLAG, NUMBER, WHOLE_NUMBER, Kind, Options, option
from distil.support.errors import CannotJudge

_SECONDS_IN = {"h": 3600, "d": 86400, "w": 7 * 86400}
_ACCEPTS_ALL = "as a setting it would accept every finding"


def _since(value: str | date) -> float:
    text = str(value).strip()
    if age := re.fullmatch(r"(\d{1,5}) ?([hdw])", text):
        return time.time() - int(age[1]) * _SECONDS_IN[age[2]]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise CannotJudge(f"--since must be like 2027-01-31, 12h, 7d or 2w, not {text!a:.60}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


_SINCE = Kind("a date or a string", (str, date), _since)


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Options):
    json: Path | None = option("Write the report as JSON; - is standard output.", kind=FILE)
    junit: Path | None = option("Write JUnit XML: a case for each clause and API.", kind=FILE)
    html: Path | None = option("Write one self-contained page, with pictures.", kind=FILE)
    baseline: Path | None = option("Pass the known findings that this file accepts.", kind=FILE)
    accept: str | None = option(
        "Write this run's new findings into the --baseline.", metavar="REASON", by_hand_only=_ACCEPTS_ALL
    )
    up_to: float | None = option(
        "With --accept: the most that each may cost.",
        kind=replace(NUMBER, least=0),
        metavar="USD",
        by_hand_only=_ACCEPTS_ALL,
    )
    no_step_summary: bool = option("Leave the file at $GITHUB_STEP_SUMMARY alone.", False, FLAG)
    quote_in_summary: bool = option("Let the step summary quote recorded prompts.", False, FLAG)

    @property
    def concern_a_baseline(self) -> bool:
        return any(each is not None for each in (self.baseline, self.accept, self.up_to))


@dataclass(frozen=True, kw_only=True)
class AuditOptions(ReportOptions):
    upstream: tuple[Path, ...] = option(
        "The same traffic as it left a proxy, to tell the proxy's breaks from the client's. Repeatable.",
        (),
        FILE_OR_FOLDER,
        metavar="FILE",
    )
    since: float = option(
        "Count only requests from then on: a date or time (UTC by default), or an age such as 7d.",
        0,
        _SINCE,
        metavar="WHEN",
    )
    top: int = option("Rows in each list.", 3, replace(WHOLE_NUMBER, least=1), metavar="N")
    min_read_share: float | None = option(
        "Fail if less than this share of the input, from 0 to 1, was read from the cache.",
        kind=replace(NUMBER, least=0, most=1),
        metavar="SHARE",
    )
    max_lost_usd: float | None = option(
        "Fail if misses cost more than this.", kind=replace(NUMBER, least=0), metavar="USD"
    )
