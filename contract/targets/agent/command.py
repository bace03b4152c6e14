"""An agent that we start from its command line, in the workspace, with a home folder of its own."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from distil.contract.targets import faketime
from distil.contract.targets.agent import Activity, Agent, Start
from distil.contract.targets.agent.shell_line import PROMPT, filled, rooted
from distil.contract.targets.loopback import HOST, serve
from distil.contract.targets.patience import Patience
from distil.contract.targets.process import ProcessGroup, clean_environment, kill_marked, last_words
from distil.support.errors import TargetError
from distil.wire.base_urls import BASE_URLS
from distil.wire.http import Upstream

_MARK = "DISTIL_SESSION"
"""This variable tells the agent's processes from all others, even those that leave its process group."""
_SURELY_IDLE = 4.0
"""Seconds of silence after which an agent on standard input is taken to be waiting for more."""
_SUCCESS = "exited with status 0"
# The same time of day, on two dates.
_ZONES = ("Etc/GMT+12", "Etc/GMT-12")


@dataclass(frozen=True)
class AgentCommand:
    command: str
    resume: str | None = None
    origin: Path = Path()
    """Where the relative paths in the two commands start."""
    environment: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """To be written in its home folder."""
    start_timeout: float = 60
    timeout: float = 30
    faketime: bool = True

    @contextmanager
    def launch(self, model: Upstream, workspace: Path, now: float) -> Iterator[Agent]:
        with serve(model) as port, closing(_Running(self, port, workspace, now)) as running:
            yield running


class _Running:
    def __init__(self, settings: AgentCommand, port: int, workspace: Path, now: float) -> None:
        self._settings, self._port, self._workspace = settings, port, workspace
        self._upstream, self._scratch = f"http://{HOST}:{port}", workspace.parent
        self._home = self._scratch / "home"
        (self._home / "tmp").mkdir(parents=True)
        for name, text in settings.files.items():
            (self._home / name).parent.mkdir(parents=True, exist_ok=True)
            (self._home / name).write_text(text.replace("{upstream}", self._upstream), "utf-8")
        library = faketime.installed() if settings.faketime else None
        self._clock = faketime.FakeClock(library, self._scratch, self._home) if library else None
        self._zone = "UTC"
        self._starts = 0
        self._group: ProcessGroup | None = None
        self._listens = False
        """The running process takes its questions on standard input, which is still open."""
        self._quiet = 0.0
        """For how many seconds it has then been idle."""
        self.set_clock(now)

    def take_turn(self, question: str, start: Start, activity: Activity) -> str:
        if self._group and self._listens and start is Start.NEXT and not self._group.ending():
            self._group.send(f"{question}\n".encode())
            ending = self._wait(self._group, activity, self._settings.timeout)
            if activity.requests or not self._group.ending():  # Otherwise it was already on its way out.
                return ending
        return self._wait(self._start(question, start), activity, self._settings.start_timeout)

    def set_clock(self, now: float) -> None:
        if self._clock:
            self._clock.advance(max(0, now - self._clock.now()))

    def sees_clock(self) -> bool:
        senders = self._group.clients(self._port) if self._group and self._clock else []
        if not senders or not all(map(faketime.reaches, senders)):
            self._clock = None
        return self._clock is not None

    def change_date(self) -> None:
        self._zone = _ZONES[self._zone == _ZONES[0]]

    def failure(self, what: str) -> TargetError:
        output = self._group.last_output if self._group else b""
        return TargetError(f"the agent {what}. {last_words(output, self._settings.environment.values())}")

    def close(self) -> None:
        try:
            if self._group:
                self._group.stop(grace=1)
        finally:
            kill_marked(f"{_MARK}={self._scratch}")

    def _start(self, question: str, start: Start) -> ProcessGroup:
        if self._group:
            self._group.end_input()  # It may save its conversation on the way out.
            self._group.ending(wait=_SURELY_IDLE)
            self._group.stop(grace=1)
        settings = self._settings
        self._starts += 1
        template = settings.resume if settings.resume and start is not Start.NEW else settings.command
        line, named = rooted(template, settings.origin)
        for name in (name for name in named if not os.path.exists(self._workspace / name)):
            (self._workspace / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(settings.origin / name, self._workspace / name)
        line = filled(line, "{workspace}", str(self._workspace)).replace("{upstream}", self._upstream)
        self._listens = PROMPT not in template
        line = filled(line, PROMPT, question)
        self._group = ProcessGroup(line, self._environment(line), self._scratch, self._workspace)
        if self._listens:
            self._group.send(f"{question}\n".encode())
        else:
            self._group.end_input()
        return self._group

    def _wait(self, group: ProcessGroup, activity: Activity, first_limit: float) -> str:
        """Time decides only that an agent hangs, or that one which shows no other sign wants more input."""
        while not (ending := group.ending()) and not activity.abandoned:
            seen = activity.requests
            limit = self._settings.timeout if seen else first_limit
            self._quiet = 0.0
            if not Patience(limit).wait_for(partial(self._has_moved, group, activity, seen)):
                raise self.failure(_hung(activity, limit))
            if self._quiet and seen:
                return ""
            if self._quiet:  # It reads all of its input as one question.
                group.end_input()
                self._listens = False
        return "" if ending == _SUCCESS else ending or ""

    def _has_moved(self, group: ProcessGroup, activity: Activity, seen: int, seconds: float) -> bool:
        if group.ending(seconds) or activity.abandoned or activity.requests > seen:
            self._quiet = 0.0
            return True
        self._quiet = (
            self._quiet + seconds if self._listens and group.took_input() and group.is_idle() else 0.0
        )
        return self._quiet > 0 and self._quiet > _longest_silence(group, activity)

    def _environment(self, line: str) -> dict[str, str]:
        own = {
            name: value.replace("{upstream}", self._upstream).replace("{workspace}", str(self._workspace))
            for name, value in self._settings.environment.items()
        }
        clock = self._clock.for_a_client() if self._clock else {}
        return {
            **clean_environment(self._home),
            **{name: self._upstream + suffix for name, suffix in BASE_URLS.items()},
            **({"PYTHONPATH": os.path.abspath(self._settings.origin)} if " -m " in line else {}),
            "PWD": str(self._workspace),
            "TZ": self._zone,
            "PYTHONHASHSEED": str(self._starts),  # So that each run sees a set in the same several orders.
            "DO_NOT_TRACK": "1",
            **clock,
            **own,
            _MARK: str(self._scratch),
        }


def _longest_silence(group: ProcessGroup, activity: Activity) -> float:
    """How long an idle agent must have been silent for us to give it more input."""
    if activity.answered:
        return 0.02 if group.awaits_input() else 0.2
    if group.awaits_input():
        return 1.0  # Another thread may be about to send a request.
    return _SURELY_IDLE if activity.may_be_over or not activity.requests else float("inf")


def _hung(activity: Activity, limit: float) -> str:
    if not activity.requests:
        return f"sent no request to the mock within {limit:g} s, and may be waiting for a login"
    if activity.answered:
        return f"hung: it did not exit within {limit:g} s of the model's answer (--timeout)"
    return f"hung: it sent no further request within {limit:g} s (--timeout)"
