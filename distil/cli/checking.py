"""What `validate`, `fuzz` and `replay` share: the subjects that their options choose, and a run over them."""

import gc
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from distil.cli.config import IMPORT_ROOT
from distil.cli.outputs import stdout_to_stderr
from distil.cli.progress import progress
from distil.cli.reporting import Reporting
from distil.cli.target_options import TargetChoice, open_subject, target_options
from distil.contract.baseline import nearby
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
_MOST_JOBS = 256


@dataclass(frozen=True)
class Checking:
    target: TargetChoice
    transform: str | None
    promises: frozenset[str]
    strict_bytes: bool
    import_root: Path = Path()
    """Where the target's or the transform's name is looked up."""

    @property
    def sources(self) -> list[Path]:
        """Where the code of a Python target or transform may be."""
        names = [spec.rpartition(":")[0] for spec in (self.target.target, self.transform) if spec]
        files = (name if name.endswith(".py") else f"{name.replace('.', '/')}.py" for name in names)
        return [self.import_root / file for file in files]

    def unserved(self, subject: Subject) -> str:
        """Why the run is no pass, if the target does not serve an API that was asked for by name."""
        named = [api for api in subject.skipped if api in self.target.api]
        return f"the target does not serve {', '.join(named)}, which was asked for" if named else ""

    @contextmanager
    def subjects(self) -> Iterator[list[Subject]]:
        if self.transform and (self.target.target or self.target.cmd or self.target.url):
            raise CannotJudge("--transform runs inside the reference compressor, so it takes no other target")
        with ExitStack() as stack:
            if self.sources:
                stack.enter_context(stdout_to_stderr())
            with chdir(self.import_root if self.target.target or self.transform else Path()):
                chosen = stack.enter_context(open_subject(self.target))
                subjects = [chosen] if chosen else self._reference()
            yield list(map(self.bound, subjects))

    def _reference(self) -> list[Subject]:
        from distil import reference
        from distil.compressor.settings import Settings
        from distil.contract.targets.loading import load_once

        settings, arguments = Settings(), self.target.arguments()
        if self.transform:
            settings = reference.with_transform(load_once(self.transform, self.target.start_timeout))
            arguments += ("--transform", self.transform)
        return [
            replace(each, apis=self.target.apis, arguments=arguments) for each in reference.subjects(settings)
        ]

    def bound(self, subject: Subject) -> Subject:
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
        "--promise",
        type=Promises(),
        multiple=True,
        metavar="e,f,p,q",
        help="Clauses that bind only a target that promises them.",
    )
    @click.option(
        "--strict-bytes/--no-strict-bytes", help="Also fail where only the JSON's spelling changed."
    )
    @wraps(command)
    def gathered(
        target: TargetChoice,
        transform: str | None,
        promise: tuple[frozenset[str], ...],
        strict_bytes: bool,
        **options: Any,
    ) -> Any:
        root = click.get_current_context().meta.get(IMPORT_ROOT, Path())
        checking = Checking(target, transform, frozenset().union(*promise), strict_bytes, root)
        return command(checking=checking, **options)

    return gathered


@dataclass(frozen=True)
class Search:
    seed: int
    jobs: int
    shard: tuple[int, int]
    failures: Path

    def run(
        self,
        subjects: list[Subject],
        work: Callable[[Plan], Work],
        reporting: Reporting,
        seconds: float | None = None,
    ) -> Collector:
        warm_up()
        collector = Collector(subjects, self.failures)
        # A proxy behind --url has one upstream port.
        jobs = 1 if subjects[0].remote and not subjects[0].renewable else self.jobs
        with progress(collector, seconds) as show:
            plan = Plan(subjects, self.seed, self.shard, jobs, reporting.tolerates)
            collector.take(spread(work(plan), jobs), show)
            if not collector.interrupted and (new := reporting.to_accept(collector.findings)):
                collector.take(spread(partial(nearby.explore, subject=subjects[0], findings=new), jobs), show)
        return collector


def search_options(default_seed: Callable[[], int]) -> Decorator:
    """Adds the options of a run over generated sessions, as one argument, `search: Search`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @click.option(
            "--seed", type=int, default=default_seed, metavar="N", help="Chooses the random sessions."
        )
        @click.option(
            "--jobs", type=Jobs(), default=1, metavar="N|auto", help="Worker processes; auto is one a core."
        )
        @click.option(
            "--shard",
            type=Shard(),
            default="1/1",
            metavar="I/N",
            help="Run the Ith of N parts, counted from 1.",
        )
        @click.option(
            "--failures",
            type=click.Path(file_okay=False, path_type=Path),
            default=".distil/failures",
            show_default=True,
            help="Where shrunk failures are saved.",
        )
        @wraps(command)
        def gathered(seed: int, jobs: int, shard: tuple[int, int], failures: Path, **options: Any) -> Any:
            return command(search=Search(seed, jobs, shard, failures), **options)

        return gathered

    return decorate


class Promises(click.ParamType[frozenset[str]]):
    name = "letters"

    def convert(self, value: str, param: object = None, ctx: object = None) -> frozenset[str]:
        letters = frozenset(re.findall(r"[^\s,()]+", value.lower()))
        if unknown := letters.difference(CLAUSES):
            raise CannotJudge(f"--promise takes {', '.join(_PROMISED)}, not {min(unknown)!a}")
        return letters


class Shard(click.ParamType[tuple[int, int]]):
    name = "shard"

    def convert(self, value: str, param: object, ctx: object) -> tuple[int, int]:
        match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise CannotJudge(f"--shard must be like 1/4, from 1 up to the number of parts, not {value!a}")
        return int(match[1]) - 1, int(match[2])


class Jobs(click.ParamType[int]):
    name = "jobs"
    in_toml = ('a whole number or "auto"', (int, str))

    def convert(self, value: int | str, param: object, ctx: object) -> int:
        if value == "auto":
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
            return min(cores or 1, _MOST_JOBS) if hasattr(os, "fork") else 1
        if not re.fullmatch(r"[0-9]{1,3}", str(value)) or not 1 <= int(value) <= _MOST_JOBS:
            raise CannotJudge(f"--jobs must be auto or a number from 1 to {_MOST_JOBS}, not {value!a}")
        return int(value)


def warm_up() -> None:
    """Load the vocabulary and the prices once, before workers fork, and keep the collector off them."""
    tokens.count("warm")
    for model in MODELS.values():
        facts_for(model.apis[0], model.name).rates()
    gc.freeze()
    gc.set_threshold(50_000)
