"""What `validate` and `fuzz` each run.

What `validate` runs follows from the target, the seed and the options alone. Only `fuzz` reads a clock.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from distil.contract.clauses.registry import all_clauses
from distil.contract.engine.search import SWEEP_SESSIONS
from distil.contract.engine.search.campaign import Campaign, Event, Outlook
from distil.contract.engine.search.explore import Explorer
from distil.contract.engine.search.sweep import Sweep
from distil.contract.engine.search.workers import Workers
from distil.contract.results.report import Finding
from distil.contract.targets.subject import Subject
from distil.shapes.script import Rewrite, Script
from distil.strategies.covering import covering, for_pairs
from distil.strategies.search.choices import sweep
from distil.wire.api import Api

_SHRINKING_RUNS_IN_PROCESS, _SHRINKING_RUNS_FOR_A_PROXY = 2_000, 800

_SESSIONS_A_JOB = 8
"""How many a search plays before it looks at what they did."""
_SHARE_FOR_SHRINKING = 0.4
_SHARE_AT_THE_END, _MOST_SECONDS_AT_THE_END = 0.15, 45


@dataclass(frozen=True)
class Plan:
    subjects: Sequence[Subject]
    """The first and its other modes get the fixed scripts, and share the pairs and the drawn ones.

    The rest get a few.
    """
    seed: int = 0
    shard: tuple[int, int] = (0, 1)
    """Which of how many, from 0."""
    jobs: int = 1
    tolerated: Callable[[Finding], bool] = lambda finding: False

    @property
    def apis(self) -> list[Api]:
        return [api for api in Api if api in self.subjects[0].apis]

    @property
    def _fixed(self) -> list[Script]:
        return covering(self.apis, promising=bool(self.subjects[0].promises))

    def validate(self, saved: Sequence[Script] = (), sessions: int = SWEEP_SESSIONS) -> Iterator[Event]:
        saved = [script for script in saved if script.api in self.apis]

        def events(campaign: Campaign) -> Iterator[Event]:
            # A script's sessions come one after another, while what was read of its requests is remembered.
            by_script = defaultdict(list)
            for at, (fixed, drawn) in enumerate(self.scripts(sessions)):
                own = filter(self.subjects[at].concerns, saved)
                for each in campaign.sweeps(at, [*own, *fixed], drawn):
                    by_script[each.scripts].append(each)
            return self._play_and_shrink(campaign, list(chain.from_iterable(by_script.values())))

        return self._run(events)

    def scripts(self, sessions: int) -> Iterator[tuple[Sequence[Script], Sequence[Script]]]:
        """For each subject, the fixed scripts that `validate` plays and its share of the drawn ones."""
        drawn = self._own(list(islice(sweep(self.seed, self.apis), sessions)))
        modes = [at for at, subject in enumerate(self.subjects) if subject.mode or not at]
        for at, subject in enumerate(self.subjects):
            if at in modes:
                share, paired = (
                    (modes.index(at), len(modes)),
                    [each for api in self.apis for each in for_pairs(api)],
                )
                for_others = set(paired).difference(self._part(paired, *share))
                own = [script for script in self._own(self._fixed) if script not in for_others]
                yield own, self._part(drawn, *share)
            else:
                fixed = self._fixed if subject.concerns else covering(self.apis, essential=True)
                yield self._own(list(filter(subject.concerns, fixed))), ()

    def fuzz(self, seconds: float) -> Iterator[Event]:
        return self._run(lambda campaign: self._search(campaign, seconds))

    def _run(self, events: Callable[[Campaign], Iterator[Event]]) -> Iterator[Event]:
        with Workers(self.subjects, self.jobs) as workers:
            campaign = Campaign(self.subjects, workers, self.tolerated)
            yield from campaign.with_leftovers(events(campaign))

    def _play_and_shrink(self, campaign: Campaign, sweeps: Sequence[Sweep]) -> Iterator[Event]:
        scripts = [script for each in sweeps for script in each.scripts]
        left, steps, done = Counter(script.api for script in scripts), sum(map(_steps_of, scripts)), 0
        for played in campaign.play(sweeps):
            left[played.script.api] -= 1
            done += _steps_of(played.script)
            yield played.tally
            yield Outlook(frozenset(+left), campaign.suspects, len(scripts), done / steps)
        most = _SHRINKING_RUNS_FOR_A_PROXY if self.subjects[0].remote else _SHRINKING_RUNS_IN_PROCESS
        while campaign.suspects and campaign.shrinking_runs < most:
            yield Outlook(frozenset(), campaign.suspects, len(scripts), campaign.shrinking_runs / most)
            yield from campaign.shrink_a_round()

    def _search(self, campaign: Campaign, seconds: float) -> Iterator[Event]:
        """Shrinks findings as they come, and gives the sessions whatever time that leaves."""
        openers = self._own(self._fixed)
        explorer, fixed = Explorer(f"{self.seed}/{self.shard[0]}", self.apis, openers), set(openers)
        scripts, began, shrinking = iter(explorer), time.monotonic(), 0.0
        end, kept_back = began + seconds, min(seconds * _SHARE_AT_THE_END, _MOST_SECONDS_AT_THE_END)
        while (now := time.monotonic()) < end:
            until = end - kept_back * bool(campaign.suspects)
            if campaign.suspects and (now > until or shrinking < _SHARE_FOR_SHRINKING * (now - began)):
                yield from campaign.shrink_a_round(end)
                shrinking += time.monotonic() - now
                continue
            batch = list(islice(scripts, _SESSIONS_A_JOB * self.jobs))
            parts = ([script for script in batch if (script in fixed) is each] for each in (True, False))
            for played in campaign.play(campaign.sweeps(0, next(parts), next(parts), until)):
                if played.observation:
                    explorer.learn(played.script, played.observation)
                yield played.tally
                yield Outlook(frozenset(self.apis), campaign.suspects)

    def _own(self, scripts: Sequence[Script]) -> Sequence[Script]:
        part = self._part(scripts, *self.shard)
        # No provider is known to accept `index` stamps, so only a target that promises to undo them gets any.
        if any(all_clauses()[clause].about_bytes for clause in self.subjects[0].promises):
            return part
        return [script for script in part if Rewrite.INDEX not in script.rewrites]

    def _part(self, scripts: Sequence[Script], index: int, count: int) -> Sequence[Script]:
        """By runs of one script for each API, since a plain stride could give a part one API alone."""
        return [script for at, script in enumerate(scripts) if at // len(self.apis) % count == index]


def _steps_of(script: Script) -> int:
    return 1 + sum(step.repeat + 1 for step in script.steps)
