"""How many random sessions the fuzzer needs to find each mutant."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import median_high

from benchmarks.tables import Row, table
from distil.contract.clauses import CLAUSES
from distil.contract.clauses.violation import Blame
from distil.contract.engine.judging import fails, judge, whole_run
from distil.contract.engine.results import Tally
from distil.contract.engine.rig import Rig
from distil.contract.engine.triage import Triage
from distil.contract.mutants import MUTANTS, Mutant
from distil.contract.targets.subject import Subject
from distil.shapes.script import Script
from distil.strategies.choices import sweep
from distil.strategies.covering import covering
from distil.wire.api import Api

_APIS = list(Api)


@dataclass(frozen=True)
class Power:
    name: str
    sessions: list[float]
    """For each seed, to the first detection; infinite for a miss. Empty where only a whole run is judged."""
    fixed_set: bool
    shrunk: str


def _first(rig: Rig, mutant: Mutant, scripts: Iterable[Script]) -> tuple[float, Script | None]:
    """The first script that shows the mutant breaking its own clause, and its number from 1."""
    clauses = {mutant.clause}
    for number, script in enumerate(scripts, 1):
        # On another API the mutant is a plain relay: the session counts, but need not be played.
        if script.api not in mutant.apis:
            continue
        judgement = judge(rig.run(script, clauses), script.api, clauses)
        if any(fails(cause, False) for cause in judgement.violations):
            return number, script
    return math.inf, None


def _over_the_fixed_set(rig: Rig, clause: str) -> bool:
    total = Tally()
    for script in covering(_APIS):
        total += judge(rig.run(script, {clause}), script.api, {clause}).tally
    return any(whole_run(total, {clause}))


def _shrunk(rig: Rig, clause: str, script: Script) -> str:
    triage = Triage(rig, {clause}, lambda _: False)
    triage.add(script, judge(rig.run(script, {clause}), script.api, {clause}))
    findings = triage.work(math.inf) if triage.waiting else []
    return str(min((each.turns for each in findings if each.blame is Blame.TARGET), default="-"))


def power_of(name: str, seeds: Sequence[int], cap: int) -> Power:
    mutant = MUTANTS[name]
    with closing(Rig(Subject(name, mutant.start, promises=mutant.promises))) as rig:
        if CLAUSES[mutant.clause].check is None:
            return Power(name, [], _over_the_fixed_set(rig, mutant.clause), "-")
        runs = [_first(rig, mutant, islice(sweep(seed, _APIS), cap)) for seed in seeds]
        _, fixed = _first(rig, mutant, covering(_APIS))
        found = next((script for _, script in runs if script), fixed)
        shrunk = _shrunk(rig, mutant.clause, found) if found else "-"
    return Power(name, [number for number, _ in runs], fixed is not None, shrunk)


def _row(power: Power, cap: int) -> Row:
    counts: Row = ("-",) * 3
    if power.sessions:
        ends = median_high(power.sessions), max(power.sessions)
        counts = (*(f"over {cap}" if n > cap else n for n in ends), power.sessions.count(math.inf))
    fixed = "yes" if power.fixed_set else "**no**"
    return f"`{power.name}`", MUTANTS[power.name].clause, *counts, power.shrunk, fixed


def report(names: Sequence[str], seeds: Sequence[int], cap: int, jobs: int) -> Iterator[str]:
    with ProcessPoolExecutor(jobs) as pool:
        powers = list(pool.map(partial(power_of, seeds=seeds, cap=cap), names))
    powers.sort(key=lambda power: -sum(min(number, cap + 1) for number in power.sessions))
    head = ("Mutant", "Clause", "Median", "Worst", "Misses", "Shrunk to, requests", "Fixed set catches it")
    title = f"Random sessions to first detection, over {len(seeds)} seeds, rarest first"
    yield from table(title, head, (_row(power, cap) for power in powers))
    swept = [math.inf not in power.sessions for power in powers if power.sessions]
    yield (
        f"Of {len(powers)} mutants the fixed set catches {sum(power.fixed_set for power in powers)}, "
        f"and of the {len(swept)} that one session can show, "
        f"{cap} random sessions catch {sum(swept)} on every seed."
    )
