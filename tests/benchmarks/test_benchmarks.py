import asyncio
import math
import sys

import pytest
from click.testing import CliRunner

from benchmarks import formats, load, power, servers, turns
from benchmarks.__main__ import main
from benchmarks.inputs import SHAPES, Session, Shape, exchanges_in
from benchmarks.measure import Failed, run
from benchmarks.peers import Peers
from benchmarks.tables import growth
from distil.contract.recordings import open_recording
from distil.contract.recordings.recording import Format
from distil.wire.api import Api

linux = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


@pytest.mark.parametrize(("exponent", "expected"), [(1, "1.00"), (2, "10.00")])
def test_growth_sees_through_the_time_to_start(exponent, expected):
    assert growth([(size, 5 + (size / 10) ** exponent) for size in (0, 10, 100)]) == expected


def test_growth_is_not_told_from_noise():
    assert growth([(0, 1.0), (10, 1.001), (100, 1.5)]) == "-"


@linux
def test_peak_memory_is_the_commands_own():
    bare, large = (run([sys.executable, "-S", "-c", f"b'x' * ({mib} << 20)"]).peak_mib for mib in (0, 100))
    assert bare < 25 and 100 < large < 125


@linux
def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(Failed, match="status 1:\nbroken"):
        run([sys.executable, "-c", "raise SystemExit('broken')"])


def test_the_seed_chooses_the_inputs():
    first, again, other = (Shape(9).script(Api.CHAT, seed) for seed in (1, 1, 2))
    assert first == again != other


@linux
def test_a_server_is_timed_on_every_request(tmp_path):
    log = Session(SHAPES["session"][0], 0, tmp_path).log
    served = servers.serve(servers.RELAY, log)
    assert len(served.added_seconds) == len(list(exchanges_in(log))) == 5
    assert served.peak_mib > 10


@pytest.mark.parametrize("case", ["chat, azure", "chat, translated to anthropic", "an agent in this process"])
def test_turns_are_timed_on_a_growing_session(case):
    (judging, parsing, short), (*_, long) = (turns.per_turn(case, count, 0) for count in (10, 20))
    assert judging > 0 and parsing > 0
    assert long - short > 4 * 700


@pytest.mark.parametrize("kind", Format)
def test_each_format_is_written_as_its_reader_expects(kind, tmp_path):
    with open_recording(formats.write(kind, 12, 0, tmp_path)) as recording:
        assert (recording.format, len(list(recording.exchanges))) == (kind, 12)


def test_the_newest_release_of_a_peer_is_taken(tmp_path):
    for version in ("1.9.0", "1.53.0rc1", "1.58.0"):
        (tmp_path / f"distil-llm-{version}").mkdir()
    assert Peers.under(tmp_path) == Peers(distil_llm=tmp_path / "distil-llm-1.58.0")


def test_peers_do_not_run_without_a_network_namespace(tmp_path):
    (tmp_path / "distil-llm-1.58.0").mkdir()
    result = CliRunner().invoke(main, ["validate", "--peers", str(tmp_path)], env={"PATH": str(tmp_path)})
    assert result.exit_code == 1 and "only inside a network namespace" in result.output


def test_power_counts_detections_and_misses():
    found = power.power_of("clock-in-system-prompt", seeds=[0], cap=40)
    assert found.fixed_set and found.sessions[0] <= 40 and found.shrunk <= 3
    assert power.power_of("sliding-window", seeds=[0], cap=0).sessions == [math.inf]


def test_the_power_summary_forgives_one_seed_in_twenty_and_no_more():
    powers = [
        power.Power("markers-merged", [5] * 18 + [40, math.inf], False, 3),
        power.Power("sliding-window", [5] * 19 + [20], True, 3),
    ]
    lines = list(power.summary(powers, cap=50))
    assert {"| 10 | 2 | 1 | 0 |", "| 30 | 2 | 1 | 1 |", "| 50 | 2 | 2 | 1 |", "| Mutants | 2 |"} < set(lines)
    assert "| `markers-merged` | k | 5 | 40 | over 50 | 3 | **missed** |" in lines


@linux
def test_the_load_benchmarks_run_at_a_small_size():
    assert asyncio.run(load.crowd((), 5, 5000, 50_000))[0] == 6
    assert len(asyncio.run(load.marathon(["--lossy"], (10, 30)))) == 2
