"""Markdown, a row at a time."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks.measure import Used

Row = Sequence[object]
SIZES = ("small", "large", "tenfold")

_NOISE_SECONDS = 0.02
_NOISE_SHARE = 0.15


def table(title: str, head: Row, rows: Iterable[Row]) -> Iterator[str]:
    yield from (f"### {title}", "", _line(head), "|---" * len(head) + "|")
    yield from map(_line, rows)
    yield ""


def _line(row: Row) -> str:
    return f"| {' | '.join(map(str, row))} |"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def amount(size: float) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} KB"


def cell(used: Used) -> str:
    return f"{duration(used.seconds)}, {used.peak_mib:,.0f} MiB"


def growth(points: Sequence[tuple[int, float]]) -> str:
    """Of three (bytes, seconds): what a byte costs in the third against the second, so 1 is linear.

    The first is taken off both, or the time to start would hide a steep rise. A dash means that the
    second took too little longer than the first to tell.
    """
    if len(points) < len(SIZES):
        return "-"
    large, tenfold = ((size - points[0][0], seconds - points[0][1]) for size, seconds in points[1:])
    noise = _NOISE_SECONDS + _NOISE_SHARE * points[0][1]
    if min(large[1], tenfold[1]) < noise or min(large[0], tenfold[0]) <= 0:
        return "-"
    return f"{(tenfold[1] / tenfold[0]) / (large[1] / large[0]):.2f}"


def growth_row(name: str, measured: Iterable[tuple[int, Used]]) -> Row:
    points = list(measured)
    cells = (cell(used) for _, used in points)
    return name, *cells, growth([(size, used.cpu_seconds) for size, used in points])
