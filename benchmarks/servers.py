"""The latency that a server adds to each request of a recording, timed as `distil compare` does."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from shlex import join

from benchmarks.inputs import exchanges_in
from benchmarks.measure import DISTIL, Failed
from benchmarks.peers import Server
from distil.contract.compare.stopwatch import Stopwatch
from distil.contract.engine.replay.recorded import by_api, moves_of
from distil.contract.engine.session import loop
from distil.contract.engine.session.running_target import RunningTarget
from distil.contract.prompt.reader import PromptReader
from distil.contract.targets.command import CommandProxy
from distil.contract.targets.proxy import ProxySettings
from distil.contract.targets.subject import Subject

_ADDRESSES = "--port {port} --upstream {upstream}"
RELAY = Server("A bare relay", f"{join(DISTIL[:2])} distil.contract.mutants relay {_ADDRESSES}", {})
MOCK = Server("`distil mock`", f"{join(DISTIL)} mock --port {{port}}", {})
OURS = (
    RELAY,
    Server("`distil proxy`", f"{join(DISTIL)} proxy {_ADDRESSES}", {}),
    Server("`distil proxy --lossy`", f"{join(DISTIL)} proxy --lossy {_ADDRESSES}", {}),
    Server("`distil record`", f'{join(DISTIL)} record "$HOME/log.jsonl" {_ADDRESSES}', {}),
    MOCK,
)


@dataclass(frozen=True)
class Served:
    added_seconds: list[float]
    peak_mib: float


class _Weighed(CommandProxy):
    def peak_mib(self) -> float:
        statuses = "".join((member / "status").read_text() for member in self._group.members())
        return max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024


def serve(server: Server, log: Path) -> Served:
    settings = ProxySettings(environment=server.environment, timeout=120)
    with closing(_Weighed(server.command, settings, libfaketime=None)) as proxy:
        stopwatch = Stopwatch()
        subject = Subject(server.name, stopwatch.around(lambda: proxy), remote=True, sees_clock=False)
        added = list(_added(RunningTarget(subject), stopwatch, log))
        return Served(added, proxy.peak_mib())


def _added(instance: RunningTarget, stopwatch: Stopwatch, log: Path) -> Iterator[float]:
    for api, exchanges in by_api(log.name, exchanges_in(log)).items():
        turns = loop.run(moves_of(api, exchanges), instance, PromptReader())
        due = [turn for turn in turns if turn.direct.accepted]
        if not due:
            raise Failed(f"the provider model refuses every {api} request of {log.name}")
        if lost := next((turn for turn in due if turn.received.answer is None), None):
            raise Failed(f"{instance.subject.name} failed request {lost.number}: {lost.received.error}")
        yield from stopwatch.take(turn.direct.request for turn in due)
