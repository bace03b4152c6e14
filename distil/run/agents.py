"""`validate`, `fuzz` and `replay` for an agent: a command line, or a framework's hook."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile

from distil.contract.agents import faults
from distil.contract.agents.search import AgentSearch
from distil.contract.baseline import Entry
from distil.contract.engine.collect import Collector, Progress
from distil.contract.engine.replay.replaying import Inputs
from distil.contract.engine.search.campaign import Event
from distil.contract.mock.tools.recognition import allowed_from
from distil.contract.results.report import Finding, Report
from distil.contract.targets.agent import AgentSubject
from distil.contract.targets.agent.command import AgentCommand
from distil.contract.targets.agent.frameworks import conversation_with, framework_of
from distil.contract.targets.agent.in_process import AgentFunction
from distil.contract.targets.agent.presets import PRESETS, Preset
from distil.run.acceptance import Acceptance
from distil.run.options import FuzzOptions, ReplayOptions, SearchOptions, ValidateOptions
from distil.run.target_options import TargetOptions
from distil.run.targets import NotServed, by_api, variable
from distil.shapes.script import Script
from distil.strategies.agents import fixed_sessions, random_sessions
from distil.support.errors import CannotJudge, InputError, TargetError
from distil.wire.api import Api

_ROUNDS_OF_TIMEOUT = 10
"""`--timeout` is for one reply, and a hook's whole turn gets this many times as long."""
_NOTHING_CACHED = "no request read anything that an earlier one had cached, so there is no prefix to judge"


def subjects_of(options: TargetOptions, target: object, asked: Sequence[Api]) -> list[AgentSubject]:
    """One for a command line. For a framework's hook, `target`, one for each API that it can be used on."""
    if not (framework := framework_of(target)):
        return [_command(options.agent or "", options)]
    apis = list(filter(framework.can_use, asked))
    if not apis or (options.api and apis != list(asked)):
        missing = ", ".join(api for api in asked if api not in apis)
        raise NotServed(f"{framework.name} cannot use {missing} with what is installed")
    models, timeout = by_api("--model", options.model), options.timeout * _ROUNDS_OF_TIMEOUT
    agents = (partial(conversation_with, target, framework, api, models.get(api)) for api in apis)
    name, allowed = f"{options.target} in {framework.name}", allowed_from(options.allow_tool)
    return [AgentSubject(name, AgentFunction(each, timeout).launch, allowed) for each in agents]


def validate(
    options: ValidateOptions, progress: Progress, scripts: Sequence[Script], subjects: Sequence[AgentSubject]
) -> Report:
    """`scripts` are the saved failures."""
    # Each session starts the agent several times, so it draws none unasked.
    drawn = list(islice(random_sessions(str(options.seed)), options.sessions or 0))
    planned = [*fixed_sessions(few_turns=subjects[0].slow_to_start), *drawn]
    part, parts = options.shard
    sessions = [*(each.agent for each in scripts if each.agent is not None), *planned[part::parts]]
    return _run("validate", options, subjects, progress, lambda search: search.run(sessions))


def fuzz(options: FuzzOptions, progress: Progress, subjects: Sequence[AgentSubject]) -> Report:
    def work(search: AgentSearch) -> Iterator[Event]:
        until = time.monotonic() + options.time / len(subjects)
        drawn = random_sessions(f"{options.seed}/{options.shard[0]}")
        mixed = chain.from_iterable(zip(fixed_sessions(few_turns=False), drawn, strict=False))
        return search.run(takewhile(lambda _: time.monotonic() < until, chain(mixed, drawn)))

    return _run("fuzz", options, subjects, progress, work)


def replay(
    options: ReplayOptions, progress: Progress, inputs: Inputs, subjects: Sequence[AgentSubject]
) -> Report:
    sessions = {
        each.script.agent: file for file, each in inputs.saved.items() if each.script.agent is not None
    }
    for file in (*inputs.recordings, *inputs.saved):
        if file not in inputs.saved or inputs.saved[file].script.agent is None:
            raise InputError(file, "an agent can replay only the failures that were saved for an agent")

    def work(search: AgentSearch) -> Iterator[Event]:
        for event in search.run(sessions, shrink=False):
            if isinstance(event, Finding):
                file = next(
                    (file for steps, file in sessions.items() if search.shows(steps, event.cause)), None
                )
                event = replace(event, shrunk=file is not None, file=str(file) if file else None)
            yield event

    return _run("replay", options, subjects, progress, work)


def _run(
    command: str,
    options: ValidateOptions | FuzzOptions | ReplayOptions,
    subjects: Sequence[AgentSubject],
    progress: Progress,
    work: Callable[[AgentSearch], Iterable[Event]],
) -> Report:
    acceptance, began = Acceptance.of(options), time.monotonic()
    searching = options if isinstance(options, SearchOptions) else None
    # Another agent may keep state outside its home folder, which sessions that overlap would mix up.
    jobs = searching.jobs if searching and options.agent in PRESETS else 1
    searches = [AgentSearch(subject, options.provider, jobs) for subject in subjects]
    collector = Collector((), searching.failures if searching else None)

    def events() -> Iterator[Event]:
        for search in searches:
            yield from work(search)
        for entry in acceptance.baseline.unconfirmed(collector.findings) if searching else ():
            if entry.session and (steps := entry.session.agent) is not None:
                played = (each for search in searches for each in search.play(steps).findings)
                fixed.update(() if any(map(entry.has_cause, played)) else [entry])

    fixed: set[Entry] = set()
    with progress(collector) as show:
        collector.take(events(), show)
    tally, undriven = collector.tally, next(filter(None, (search.undriven for search in searches)), "")
    if undriven:
        tally.checks = Counter()
    compared = any(tally.checks[faults.PREFIX, api] for api in tally.bills)
    report = Report(
        command,
        subjects[0].name,
        tally,
        collector.findings,
        time.monotonic() - began,
        faults.CLAUSES,
        arguments=options.arguments(),
        seed=searching.seed if searching else None,
        notes=(*dict.fromkeys(note for search in searches for note in search.notes()), *sorted(tally.notes)),
        unjudged=collector.unjudged or undriven or ("" if compared else _NOTHING_CACHED),
        cut_short=bool(collector.unjudged),
        unfinished=frozenset(tally.bills if collector.unjudged else ()),
        of_an_agent=True,
    )
    return acceptance.apply(report, thorough=command == "validate", fixed=frozenset(fixed))


def _command(line: str, options: TargetOptions) -> AgentSubject:
    preset = PRESETS.get(line) or Preset(line, "")
    if line in PRESETS and not shutil.which(line):
        raise TargetError(f"{line} is not installed, or is not on the PATH")
    if not line.strip():
        raise CannotJudge(f"--agent takes a shell line, or one of {', '.join(PRESETS)}")
    command = AgentCommand(
        preset.command,
        options.resume or preset.resume,
        options.import_root,
        {**preset.environment, **dict(map(variable, options.env))},
        preset.files,
        options.start_timeout,
        options.timeout,
        preset.faketime and not options.no_faketime,
    )
    allowed = {**dict.fromkeys(preset.readers), **allowed_from(options.allow_tool)}
    return AgentSubject(line, command.launch, allowed, bool(command.resume), slow_to_start=line in PRESETS)
