"""A proxy that we start from its command line, with a home folder and an environment of its own."""

import os
import shutil
import socket
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from distil.contract.targets import cures, faketime, store_faults
from distil.contract.targets.loopback import HOST, serve
from distil.contract.targets.mock import Call, Mock
from distil.contract.targets.patience import Patience
from distil.contract.targets.process import ProcessGroup, clean_environment, last_words
from distil.contract.targets.proxy import Proxy, ProxySettings
from distil.shapes.script import Act
from distil.support.errors import TargetError
from distil.support.files import writing

_MOST_SECONDS_SKIPPED = 2
"""For each upstream error. A proxy that sleeps in a thread is not woken, and only sees its clock jump."""
_SECONDS_TO_WAKE = 0.01


class CommandProxy(Proxy):
    _group: ProcessGroup
    _restarted = False

    def __init__(self, command: str, settings: ProxySettings, libfaketime: str | None) -> None:
        """Start `command` and wait until it is ready."""
        super().__init__(settings, Mock(settings.headers), HOST, 0)
        self._command, self._owner = command, os.getpid()
        self._cleanup, self._store_fault = ExitStack(), ExitStack()
        try:
            self._upstream = f"http://{HOST}:{self._cleanup.enter_context(serve(self.mock))}"
            self.settings = settings.pointing_at(self._upstream)
            self.mock.added_headers = self.settings.headers
            self._scratch = Path(tempfile.mkdtemp(prefix="distil-target-"))
            self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            self._home = self._scratch / "home"
            (self._home / "tmp").mkdir(parents=True)
            self._clock = faketime.FakeClock(libfaketime, self._scratch, self._home) if libfaketime else None
            self._launch()
        except BaseException:
            self.close()
            raise

    def restart(self) -> None:
        self._group.settle()
        self.check_alive()
        self._group.stop(grace=5)
        if self._clock:
            self._clock.advance(0)
        self._restarted = True
        self._launch()

    def close(self) -> None:
        if os.getpid() == self._owner:
            self._store_fault.close()
            self._cleanup.close()

    def impair_store(self, fault: Act | None) -> bool:
        """Its store is taken to be the files that it has made in its home folder, temporary ones aside."""
        if fault not in (None, Act.FULL_STORE, Act.LOCKED_STORE):
            return False
        self._group.settle()
        self._store_fault.close()
        if not (fault and (files := self._own_files())):
            return fault is None
        members = [int(member.name) for member in self._group.members()]
        self._store_fault.enter_context(
            store_faults.disk_full(members) if fault is Act.FULL_STORE else store_faults.locked(files)
        )
        return True

    def _own_files(self) -> list[Path]:
        files = map(Path, faketime.files_under(str(self._home)))
        given = {self._home / name for name in self.settings.templates}
        return [each for each in files if each not in given and not each.is_relative_to(self._home / "tmp")]

    def confirm_clock(self) -> bool:
        """Whether the fake clock reaches the process that serves. If not, it is left alone from now on."""
        servers = self._group.listeners(self.port) if self._clock else []
        if not servers or not all(map(faketime.reaches, servers)):
            self._clock = None
        return self._clock is not None

    def writes_files(self) -> bool:
        """Whether it has been seen to write any since it started to serve."""
        if not self._clock:
            return False
        ours = {str(self._home / name) for name in self.settings.templates}
        return bool(self._clock.redated - ours) or self._group.bytes_written() > self._written_at_first

    def check_alive(self, wait: float = 0) -> None:
        if ending := self._group.ending(wait):
            raise self.failure(f"died: it {ending}")

    def failure(self, what: str) -> TargetError:
        secrets = (*self.settings.headers.values(), *self.settings.environment.values())
        return TargetError(f"the target {what}. {last_words(self._group.last_output, secrets)}")

    def let_pass(self, seconds: float, *, is_gap: bool) -> None:
        if self._clock is None:
            super().let_pass(seconds, is_gap=is_gap)
            return
        if is_gap:  # Or it may note the end of the last reply as having come after the gap.
            self._group.settle()
        self._clock.advance(seconds)

    def skip_back_off(self, call: Call) -> None:
        """A second at a time, while it sleeps after an upstream error."""
        may_skip = call.skipped_seconds < _MOST_SECONDS_SKIPPED * call.errors and not call.open_replies
        if self._clock and may_skip and self._group.is_idle():
            with self._timing:
                self._clock.advance(1)
                self._skipped += 1
            call.skipped_seconds += 1
            # An event loop looks at its timers only when something wakes it.
            with suppress(OSError):
                socket.create_connection((self.host, self.port), _SECONDS_TO_WAKE).close()

    def _launch(self) -> None:
        with socket.socket() as holder:  # The system picks a free port.
            holder.bind((HOST, 0))
            self.port = holder.getsockname()[1]
        for name, text in self.settings.templates.items():
            with writing(self._home / name):
                (self._home / name).write_text(self._filled(text), encoding="utf-8")
        command = store_faults.SURVIVING_A_FULL_DISK + self._filled(self._command)
        self._group = ProcessGroup(command, self._environment(), self._scratch)
        self._cleanup.callback(self._group.stop, grace=1)
        limit = self.settings.start_timeout
        patience = Patience(limit)
        if not patience.poll(lambda: self._answers(patience)):
            awaited = f"2xx from {self.settings.ready}" if self.settings.ready else "open port"
            raise self.failure(f"did not start: no {awaited} within {limit:g} s (--start-timeout)")
        self._written_at_first = self._group.bytes_written()
        if self._group.listeners(self.port):  # Otherwise it serves out of sight, as in a container.
            self.mock.wait_for_the_proxy = self._group.catching_up()

    def _answers(self, patience: Patience) -> bool:
        if ending := self._group.ending():
            output, again = self._group.last_output.decode(errors="replace"), self._restarted
            cure = cures.for_an_exit(self._command, ending, output, self._environment(), restarted=again)
            raise self.failure(f"did not start{' again' * again}: it {ending}{cure}")
        # A server that binds "localhost" may get either address.
        for host in (HOST, "::1"):
            self.host = host
            if self.is_ready(patience):
                return True
        return False

    def _environment(self) -> Mapping[str, str]:
        return {
            **clean_environment(self._home),
            **(self._clock.environment if self._clock else {}),
            **{name: self._filled(value) for name, value in self.settings.environment.items()},
        }

    def _filled(self, template: str) -> str:
        return template.replace("{port}", str(self.port)).replace("{upstream}", self._upstream)
