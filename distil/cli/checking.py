"""What `validate`, `fuzz` and `replay` share: the subjects that their options choose, and a run over them."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from distil.cli.progress import progress
from distil.cli.target_options import TargetChoice, open_subject, target_options
from distil.contract.clauses import CLAUSES
from distil.contract.engine.collect import Collector
from distil.contract.engine.plans import Plan
from distil.contract.engine.workers import Work, spread
from distil.contract.provider.facts import facts_for
from distil.contract.targets.subject import Subject
from distil.shapes.models import MODELS
from distil.wire import tokens
from distil.wire.errors import CannotJudge

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_PROMISED = [letter for letter, clause in CLAUSES.items() if clause.promised]


@dataclass(frozen=True)
class Checking:
    target: TargetChoice
    transform: str | None
    promises: frozenset[str]
    strict_bytes: bool

    @contextmanager
    def subjects(self) -> Iterator[list[Subject]]:
        if self.transform and (self.target.target or self.target.cmd or self.target.url):
            raise CannotJudge("--transform runs inside the reference compressor, so it takes no other target")
        with open_subject(self.target) as chosen:
            yield [self._bound(subject) for subject in ([chosen] if chosen else self._reference())]

    def _reference(self) -> list[Subject]:
        from distil import reference
        from distil.compressor.settings import Settings
        from distil.contract.targets.loading import load

        settings, arguments = Settings(), self.target.arguments()
        if self.transform:
            settings = reference.with_transform(load(self.transform, self.target.start_timeout))
            arguments += ("--transform", self.transform)
        return [
            replace(each, apis=self.target.apis, arguments=arguments) for each in reference.subjects(settings)
        ]

    def _bound(self, subject: Subject) -> Subject:
        arguments = ("--promise", ",".join(sorted(self.promises))) if self.promises else ()
        return replace(
            subject,
            promises=subject.promises | self.promises,
            strict_bytes=subject.strict_bytes or self.strict_bytes,
            arguments=(*subject.arguments, *arguments, *["--strict-bytes"] * self.strict_bytes),
        )


def checking_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that choose a target and what binds it, as one argument, `checking: Checking`."""

    @target_options
    @click.option("--transform", metavar="MODULE:NAME", help="Add one transform to the reference compressor.")
    @click.option(
        "--promise", multiple=True, metavar="e,f,p,q", help="Promised clauses that bind the target."
    )
    @click.option("--strict-bytes", is_flag=True, help="Also fail where only the JSON's spelling changed.")
    @wraps(command)
    def gathered(
        target: TargetChoice,
        transform: str | None,
        promise: tuple[str, ...],
        strict_bytes: bool,
        **options: Any,
    ) -> Any:
        return command(checking=Checking(target, transform, _promises(promise), strict_bytes), **options)

    return gathered


@dataclass(frozen=True)
class Search:
    seed: int
    jobs: int
    shard: tuple[int, int]
    failures: Path

    def run(
        self, subjects: list[Subject], work: Callable[[Plan], Work], seconds: float | None = None
    ) -> Collector:
        _warm_up()
        collector = Collector(subjects, self.failures)
        # A proxy behind --url has one upstream port.
        jobs = 1 if subjects[0].remote and not subjects[0].renewable else self.jobs
        with progress(collector, seconds) as show:
            collector.take(spread(work(Plan(subjects, self.seed, self.shard, jobs)), jobs), show)
        return collector


def search_options(default_seed: Callable[[], int]) -> Decorator:
    """Adds the options of a run over generated sessions, as one argument, `search: Search`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @click.option(
            "--seed", type=int, default=default_seed, metavar="N", help="Chooses the random sessions."
        )
        @click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Worker processes.")
        @click.option("--shard", default="1/1", metavar="I/N", help="Run the Ith of N parts, counted from 1.")
        @click.option(
            "--failures",
            type=click.Path(file_okay=False, path_type=Path),
            default=".distil/failures",
            show_default=True,
            help="Where shrunk failures are saved.",
        )
        @wraps(command)
        def gathered(seed: int, jobs: int, shard: str, failures: Path, **options: Any) -> Any:
            return command(search=Search(seed, jobs, _shard(shard), failures), **options)

        return gathered

    return decorate


def _promises(given: tuple[str, ...]) -> frozenset[str]:
    letters = frozenset(re.findall(r"[^\s,()]+", ",".join(given).lower()))
    if unknown := letters.difference(CLAUSES):
        raise CannotJudge(f"--promise takes {', '.join(_PROMISED)}, not {min(unknown)!a}")
    return letters


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CannotJudge(f"--shard must be like 1/4, from 1 up to the number of parts, not {text!a}")
    return int(match[1]) - 1, int(match[2])


def _warm_up() -> None:
    """Load the vocabulary and the prices once, before workers fork, and keep the collector off them."""
    tokens.count("warm")
    for model in MODELS.values():
        facts_for(model.apis[0], model.name).rates()
    gc.freeze()
    gc.set_threshold(50_000)
