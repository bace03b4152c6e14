"""An audit's account of the bill: its sentences, its tables, and its JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from distil.contract.results.account import Account, Change, Lifetimes, Spend, Totals
from distil.support.text import abridged, columns, counted, dollars, printable

NOT_CAPTURED = "not captured"
MOST_CHANGES = 3
GROUP_COLUMNS = ("requests", "read", "input cost", "misses", "tokens lost", "lost")
CAUSE_COLUMNS = ("not read, by cause", "requests", "tokens", "extra cost")
_LONGEST_NAME = 48

Table = list[Sequence[str]]
"""Its first row is the heading."""


def lines(account: Account) -> Iterator[str]:
    """All but the tables by project, day, model and session."""
    if account.totals.requests:
        yield from (*overview(account), "", *change_lines(account))
        yield from (*padded(causes(account)), *places(account), "", *padded(usage(account)))
        yield hour(account.lifetimes)


def overview(account: Account) -> list[str]:
    totals = account.totals
    return [
        f"Input cost {dollars(totals.usd)} at list prices for {counted(totals.requests, 'request')}, "
        f"{basis(account)}.",
        f"{totals.read_share:.1%} of the tokens were read from the cache. {_misses(totals)}",
    ]


def basis(account: Account) -> str:
    if not account.unreported:
        return "by the usage that the provider reported"
    if account.unreported == account.totals.requests:
        return "modelled"
    return f"by reported usage, and modelled for {account.unreported:,} of them"


def _misses(totals: Totals) -> str:
    if not totals.misses:
        return "No request missed."
    share = f", or {totals.lost_usd / totals.usd:.0%} of the cost" if totals.usd else ""
    lost = f"{counted(totals.lost_tokens, 'token')} and {dollars(totals.lost_usd)}"
    return f"{counted(totals.misses, 'request')} missed, and lost {lost}{share}."


def change_lines(account: Account) -> list[str]:
    listed = [f"  {at}. {saving(each)}" for at, each in enumerate(account.changes[:MOST_CHANGES], 1)]
    return ["What would save most:", *listed, ""] if listed else []


def saving(change: Change) -> str:
    return f"Up to {dollars(change.usd)} ({', '.join(change.causes)}). {change.advice}"


def causes(account: Account) -> Table:
    rows = [
        (why, f"{loss.requests:,}", f"{loss.tokens:,}", dollars(loss.usd)) for why, loss in account.ranked
    ]
    return [CAUSE_COLUMNS, *rows]


def places(account: Account) -> Iterator[str]:
    """For the causes whose dearest miss is no finding."""
    for reason, loss in account.ranked:
        if (where := loss.dearest) and where.path:
            yield printable(
                f"  {reason}: most at {where.recording}:{where.line}, {where.path}. {loss.advice}"
            )


def groups(account: Account, top: int) -> Iterator[Table]:
    """A table for each way to group the requests that gives more than one group."""
    for by in account.groups:
        if len(ranked := account.grouped(by)) > 1:
            some = f", {top:,} of {len(ranked):,}" * (len(ranked) > top)
            rows = [(abridged(printable(name), _LONGEST_NAME), *_cells(each)) for name, each in ranked[:top]]
            yield [(f"by {by}{some}", *GROUP_COLUMNS), *rows]


def _cells(totals: Totals) -> tuple[str, ...]:
    sent = (f"{totals.requests:,}", f"{totals.read_share:.1%}", dollars(totals.usd))
    return *sent, f"{totals.misses:,}", f"{totals.lost_tokens:,}", dollars(totals.lost_usd)


def usage(account: Account) -> Table:
    rows: Table = [("input tokens", "requests", "all", "read", "written", "list price")]
    if account.modelled.requests:
        rows.append(_row("modelled", account.modelled, "-"))
    if 0 < account.modelled_where_reported.requests < account.modelled.requests:
        rows.append(_row("modelled, where reported", account.modelled_where_reported, "-"))
    return [*rows, _row("reported by the provider", account.reported, NOT_CAPTURED)]


def _row(label: str, spend: Spend, missing: str) -> Sequence[str]:
    counts = (spend.requests, spend.prompt, spend.read, spend.written)
    price = missing if spend.usd is None else dollars(spend.usd)
    return label, *(missing if count is None else f"{count:,}" for count in counts), price


def padded(table: Table) -> Iterator[str]:
    return columns(table, left=[0])


def hour(lifetimes: Lifetimes) -> str:
    if not lifetimes.requests:
        return "A 1-hour lifetime cannot be weighed: that takes timed requests with Anthropic's markers."
    if lifetimes.latest[1]:
        verdict = f"The 1-hour lifetime in force {'paid' if lifetimes.hour_pays else 'did not pay'}"
    else:
        verdict = f"A 1-hour lifetime would {'' if lifetimes.hour_pays else 'not '}have paid"
    return (
        f"{verdict}: modelled {dollars(lifetimes.one_hour_usd)} against "
        f"{dollars(lifetimes.five_minutes_usd)} with 5 minutes, "
        f"for {counted(lifetimes.requests, 'request')} that cost {dollars(lifetimes.as_sent_usd)} as sent."
    )


def as_json(account: Account) -> dict[str, Any]:
    lifetimes, where_reported = account.lifetimes, account.modelled_where_reported
    weighed = {name: each for name, each in _rounded(asdict(lifetimes)).items() if name != "latest"}
    return {
        "dollars": f"for input tokens at list prices, {basis(account)}",
        "summary": _totals(account.totals) | {"modelled_requests": account.unreported},
        "changes": [_rounded(asdict(each)) for each in account.changes],
        "usage": {
            "modelled": _rounded(asdict(account.modelled)),
            "reported": _rounded(asdict(account.reported)) if account.reported.requests else None,
            "modelled_where_reported": _rounded(asdict(where_reported)) if where_reported.requests else None,
        },
        "misses": [
            {"cause": reason, "requests": loss.requests, "tokens": loss.tokens, "usd": round(loss.usd, 6)}
            | {"dearest": loss.dearest and asdict(loss.dearest), "advice": loss.advice}
            for reason, loss in account.ranked
        ],
        "one_hour": {"pays": lifetimes.hour_pays, **weighed} if lifetimes.requests else None,
        **{
            f"by_{by}": [{by: name, **_totals(each)} for name, each in account.grouped(by)]
            for by in account.groups
        },
    }


def _totals(totals: Totals) -> dict[str, Any]:
    return _rounded(asdict(totals) | {"read_share": totals.read_share})


def _rounded(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: round(each, 6) if isinstance(each, float) else each for name, each in figures.items()}
