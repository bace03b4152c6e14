"""The parts of a run. Each yields the lines of its tables."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from statistics import median

from benchmarks import formats, load, peers, servers
from benchmarks.inputs import SHAPES, Session, size_of
from benchmarks.library import FUNCTIONS
from benchmarks.measure import DISTIL, Command, Failed, Used, median_run, run
from benchmarks.peers import Peers, Server
from benchmarks.tables import SIZES, Row, amount, cell, duration, growth, growth_row, table
from benchmarks.turns import CASES
from distil.contract.recordings.recording import Format
from distil.shapes.payload import Payload, PayloadKind
from distil.strategies import corpus
from distil.wire.api import Api

_PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
_SUITE = "from distil.testing import contract_tests\n\ntest_cache = contract_tests({})\n"
_JUDGED = (0, 1)
_LATE_TURN = 200
_ROUNDS = 3


@dataclass(frozen=True)
class Bench:
    seed: int
    sizes: Sequence[str]
    sessions: Mapping[str, Sequence[Session]]
    """By shape, one for each of `sizes`."""
    recordings: Sequence[Path]
    peers: Peers
    scratch: Path

    @classmethod
    def of(
        cls,
        seed: int,
        sizes: Sequence[str],
        shapes: Sequence[str],
        recordings: Sequence[Path],
        others: Peers,
        scratch: Path,
    ) -> "Bench":
        sizes = [size for size in SIZES if size in sizes]
        sessions = {
            name: [Session(SHAPES[name][SIZES.index(size)], seed, scratch / name) for size in sizes]
            for name in shapes
        }
        return cls(seed, sizes, sessions, recordings, others, scratch)

    def sized(self, *values: int) -> list[int]:
        return [values[SIZES.index(size)] for size in self.sizes]

    def file(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path


def start(bench: Bench) -> Iterator[str]:
    test = bench.file("start/test_nothing.py", "def test_nothing():\n    pass\n")
    commands: dict[str, tuple[int, Command]] = {
        '`python -c "import click"`': (15, [sys.executable, "-c", "import click"]),
        "`distil --help`": (15, [*DISTIL, "--help"]),
        "`pytest`, one empty test, without the plugin": (3, [*_PYTEST, "-p", "no:distil", test]),
        "`pytest`, one empty test, with it": (3, [*_PYTEST, test]),
    }
    rows = ((name, cell(median_run(*how))) for name, how in commands.items())
    return table("Starting", ("Command", "Median time, peak memory"), rows)


def _judged(command: Command) -> tuple[Used, int, int]:
    """With the requests that it judged, and their bytes."""
    used = run([*DISTIL, *command, "--json", "-"])
    report = json.loads(used.output)
    return used, report["requests"], report["request_bytes"]


def validate(bench: Bench) -> Iterator[str]:
    commands: dict[str, Command] = {
        "`distil validate --jobs 1`": ["validate", "--jobs", 1],
        "`distil validate --jobs 2`": ["validate", "--jobs", 2],
        "`distil validate --cmd`, a bare relay": ["validate", "--cmd", servers.RELAY.command],
        "`distil fuzz --jobs 1 --time 5`": ["fuzz", "--jobs", 1, "--time", 5],
    }

    def one_round() -> Iterator[tuple[float, Row]]:
        for name, command in commands.items():
            used, requests, size = _judged([*command, "--seed", bench.seed])
            rate = f"{requests / used.seconds:,.0f}"
            yield used.seconds, (name, cell(used), f"{requests:,}", rate, amount(size / requests))
        if home := bench.peers.distil_llm:
            used = run([home / "bin/distil", "validate"], peers.DISTIL_LLM)
            if not (checks := re.search(r"/(\d+) checks", used.output)):
                raise Failed(f"{home.name} did not say how many checks it ran")
            rate = f"{int(checks[1]) / used.seconds:,.0f}"
            yield used.seconds, (f"`validate` of {home.name}", cell(used), f"{checks[1]} checks", rate, "-")

    # In turn, so that a slow minute slows them all.
    rounds = [list(one_round()) for _ in range(_ROUNDS)]
    rows = (sorted(runs, key=itemgetter(0))[_ROUNDS // 2][1] for runs in zip(*rounds, strict=True))
    head = ("Command", "Median time, peak memory", "Requests", "A second", "Mean size")
    return table("Checking", head, rows)


def turns(bench: Bench) -> Iterator[str]:
    lengths = bench.sized(10, 50, 500)

    def measured(case: str, length: int) -> str:
        judging, parsing, size = map(float, _module("turns", case, length, bench.seed).output.split())
        return f"{duration(judging)} ({duration(parsing)}, {amount(size)})"

    rows = ((case, *(measured(case, length) for length in lengths)) for case in CASES)
    head = ("Traffic", *(f"{length:,} turns" for length in lengths))
    return table(
        "Playing and judging one turn (beside `json.loads` of its request, and its size)", head, rows
    )


def sweeps(bench: Bench) -> Iterator[str]:
    """The commands whose work is a number of sessions or of files."""
    one_api = ("--api", "anthropic", "--seed", bench.seed)
    counts, files = bench.sized(0, 30, 300), bench.sized(1, 3, 30)
    suite = bench.file("sweeps/test_cache.py", _SUITE.format('api=["anthropic"]'))

    def validated(count: int) -> tuple[int, Used]:
        used, _, size = _judged(["validate", "--jobs", 1, "--sessions", count, *one_api])
        return size, used

    def snapshot(count: int) -> tuple[int, Used]:
        kinds = list(PayloadKind)
        outputs = (Payload(kinds[at % len(kinds)], 8_000, bench.seed + at) for at in range(count))
        paths = [bench.file(f"outputs/{each.seed}.txt", corpus.render(each, "")) for each in outputs]
        return count, run([*DISTIL, "snapshot", "update", "--api", "anthropic", *paths])

    def rows() -> Iterator[Row]:
        sessions = f"{', '.join(map(str, counts))} random sessions"
        validations = [validated(count) for count in counts]
        yield growth_row(f"`distil validate`, {sessions}", validations)
        plugin = (*_PYTEST, suite, "--distil-seed", bench.seed, "--distil-sessions")
        tests = [run([*plugin, count]) for count in counts]
        sizes = [size for size, _ in validations]
        yield growth_row(f"`contract_tests` in pytest, {sessions}", zip(sizes, tests, strict=True))
        yield growth_row(f"`distil snapshot`, {', '.join(map(str, files))} files", map(snapshot, files))

    return table("Sweeps, on one API", ("Command", *map(str.capitalize, bench.sizes), "Growth"), rows())


def _module(name: str, *arguments: object) -> Used:
    checkout = str(Path(__file__).resolve().parents[1])
    return run([sys.executable, "-m", f"benchmarks.{name}", *arguments], {"PYTHONPATH": checkout})


def _call(call: str, file: Path) -> Used:
    used = _module("library", call, file)
    seconds, cpu_seconds = map(float, used.output.split())
    return replace(used, seconds=seconds, cpu_seconds=cpu_seconds)


def _by_size(title: str, bench: Bench, cases: Mapping[str, Callable[[Session], Used]]) -> Iterator[str]:
    for shape, sessions in bench.sessions.items():
        rows = (
            growth_row(name, ((each.size, case(each)) for each in sessions)) for name, case in cases.items()
        )
        yield from table(f"{title}: {shape}", ("", *map(_heading, sessions), "Growth"), rows)


def _heading(session: Session) -> str:
    return f"{session.shape.turns:,} turns, {amount(session.size)}"


def library(bench: Bench) -> Iterator[str]:
    def case(call: str, api: Api = Api.ANTHROPIC) -> Callable[[Session], Used]:
        return lambda session: _call(call, session.script(api))

    cases = {
        **{f"`{name}`, bytes": case("bytes", api) for api, name in FUNCTIONS.items()},
        "`compress_messages`, a dict": case("dict"),
        "`compress_messages`, bytes, lossy": case("lossy"),
        "The Anthropic SDK alone": case("sdk"),
        "The Anthropic SDK in `wrap`": case("wrap"),
    }
    return _by_size("The library, time in its calls", bench, cases)


def _replay(*arguments: object) -> Used:
    return run([*DISTIL, "replay", *arguments], ok=_JUDGED)


def _audit(*arguments: object) -> Used:
    return run([*DISTIL, "audit", *arguments], ok=_JUDGED)


def readers(bench: Bench) -> Iterator[str]:
    counts = bench.sized(10, 300, 3_000)

    def audited(kind: Format, requests: int) -> tuple[int, Used]:
        path = formats.write(kind, requests, bench.seed, bench.scratch)
        return path.stat().st_size, _audit(path)

    rows = (growth_row(kind, (audited(kind, count) for count in counts)) for kind in Format)
    return table("`distil audit`", ("Format", *(f"{count:,} requests" for count in counts), "Growth"), rows)


def files(bench: Bench) -> Iterator[str]:
    relay = bench.file("files/relay.py", "def relay(body: bytes) -> bytes:\n    return body\n")
    compare = (*DISTIL, "compare", "--target", f"{relay}:relay")
    cases: dict[str, Callable[[Session], Used]] = {
        "`distil replay`, a script": lambda session: _replay(session.script()),
        "`distil replay`, a log": lambda session: _replay(session.log),
        "`distil replay --lossy`, a log": lambda session: _replay("--lossy", session.log),
        "`distil compare`, two targets": lambda session: run([*compare, session.script()], ok=_JUDGED),
        "`distil audit`": lambda session: _audit(session.log),
        "`distil audit --upstream`": lambda session: _audit(
            session.log, "--upstream", shutil.copy(session.log, bench.scratch / "upstream.jsonl")
        ),
    }
    if home := bench.peers.promptcachelint:

        def lint(session: Session) -> Used:
            used = peers.lint(home, session.log, bench.scratch)
            assert used
            return used

        cases[home.name] = lint
    return _by_size("Commands on files", bench, cases)


def _servers(bench: Bench) -> list[Server]:
    return [*servers.OURS, *bench.peers.proxies()]


def _latency(served: servers.Served) -> str:
    return f"{duration(median(served.added_seconds))}, {served.peak_mib:,.0f} MiB"


def _server_row(server: Server, sessions: Sequence[Session]) -> Row:
    runs = [servers.serve(server, session.log) for session in sessions]
    # The median of five, or one pause of the machine would be the figure.
    late = runs[-1].added_seconds[_LATE_TURN - 3 : _LATE_TURN + 2]
    totals = [(each.size, sum(served.added_seconds)) for each, served in zip(sessions, runs, strict=True)]
    return server.name, *map(_latency, runs), duration(median(late)) if late else "-", growth(totals)


def serving(bench: Bench) -> Iterator[str]:
    for shape, sessions in bench.sessions.items():
        head = ("", *map(_heading, sessions), f"At turn {_LATE_TURN}", "Growth")
        rows = (_server_row(server, sessions) for server in _servers(bench))
        yield from table(f"Servers, median added latency: {shape}", head, rows)


def recordings(bench: Bench) -> Iterator[str]:
    def rows(path: Path) -> Iterator[Row]:
        yield "`compress_*`, time in its calls", cell(_call("bytes", path))
        yield "`distil replay`", cell(_replay(path))
        yield "`distil audit`", cell(_audit(path))
        if (home := bench.peers.promptcachelint) and (used := peers.lint(home, path, bench.scratch)):
            yield home.name, cell(used)
        # The mock is left out: it would refuse the signatures of another provider.
        for server in _servers(bench):
            if server is not servers.MOCK:
                yield f"{server.name}, median added latency", _latency(servers.serve(server, path))

    for path in bench.recordings:
        yield from table(f"{path.name}, {amount(size_of(path))}", ("", "Time, peak memory"), rows(path))


def crowd(bench: Bench) -> Iterator[str]:
    return load.crowd_table()


def marathon(bench: Bench) -> Iterator[str]:
    return load.marathon_table()


PARTS = {
    part.__name__: part
    for part in (
        start,
        validate,
        turns,
        sweeps,
        library,
        files,
        readers,
        serving,
        crowd,
        marathon,
        recordings,
    )
}
