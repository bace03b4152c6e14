"""A shell command in a process group of its own, which does not outlive us."""

import fcntl
import os
import signal
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from distil.contract.targets.faketime import leftovers
from distil.contract.targets.patience import Patience
from distil.support.text import printable

# Waits for the end of a pipe that only we hold, so it acts however we die, SIGKILL included.
_WATCHDOG = 'read _ || { kill -TERM "-$1"; sleep 0.2; kill -KILL "-$1"; shift; rm -rf -- "$@"; }'
_OUTPUT_KEPT = 16384
_SETTLING_STEP = 0.0003
_CATCHING_UP_STEP = 0.0001
_SECONDS_TO_CATCH_UP = 0.1

_INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")
_LINES_SHOWN = 20
_LINE_WIDTH = 300
_SHORTEST_SECRET = 8
# Columns and states in /proc/net/tcp.
_LOCAL, _REMOTE, _LISTENING, _CONNECTED = 1, 2, "0A", "01"

_running: set["ProcessGroup"] = set()


def clean_environment(home: Path) -> dict[str, str]:
    """Dummy keys, and of our own variables only those that a program needs to start."""
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(_KEYS, "dummy"),
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PYTHONUNBUFFERED": "1",
    }


def last_words(printed: bytes, secrets: Iterable[str]) -> str:
    """The end of a process's output, as the last sentence of an error."""
    output = printed.decode(errors="replace")
    for value in secrets:
        if len(secret := value.removeprefix("Bearer ")) >= _SHORTEST_SECRET:
            output = output.replace(secret, "***")
    lines = [f"\n  | {printable(line[:_LINE_WIDTH])}" for line in output.splitlines()[-_LINES_SHOWN:]]
    return f"Its last output:{''.join(lines)}" if lines else "It printed nothing."


def kill_marked(variable: str) -> None:
    """Kills the processes that inherited this `NAME=VALUE` from one of ours, in whatever group they are."""
    for folder, _ in _statuses(Path("/proc")):
        with suppress(OSError):
            if os.fsencode(variable) in (folder / "environ").read_bytes().split(b"\0"):
                os.kill(int(folder.name), signal.SIGKILL)


class ProcessGroup:
    def __init__(
        self, command: str, environment: Mapping[str, str], scratch: Path, folder: Path | None = None
    ) -> None:
        """Run `command` in `folder` or the working one. `scratch` is removed if we die before `stop`."""
        self.last_output = b""
        self._leader = subprocess.Popen(
            command,
            shell=True,
            env=environment,
            cwd=folder,
            bufsize=0,
            stdin=subprocess.PIPE,  # Left open: some servers quit at the end of their input.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.id = self._leader.pid
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "distil-watchdog", str(self.id), scratch, *leftovers(self.id)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        _running.add(self)
        self._reader = threading.Thread(target=self._keep_output, daemon=True)
        self._reader.start()

    def ending(self, wait: float = 0) -> str | None:
        """How the command ended, or None if it is still running after `wait` seconds."""
        try:
            status = self._leader.wait(wait)
        except subprocess.TimeoutExpired:
            return None
        self._reader.join(0.2)
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def members(self) -> list[Path]:
        """The /proc folder of each live process in the group; none on a system without /proc."""
        return [folder for folder, (state, *_) in _statuses(Path("/proc"), self._is_member) if state != b"Z"]

    def _is_member(self, process_id: int) -> bool:
        return os.getpgid(process_id) == self.id

    def bytes_written(self) -> int:
        """To disks, by the members that are alive."""
        total = 0
        for member in self.members():
            with suppress(OSError, IndexError):
                total += int((member / "io").read_text().split("write_bytes:")[1].split()[0])
        return total

    def listeners(self, port: int) -> list[Path]:
        """The members that listen on `port`."""
        return self._with_socket(_LOCAL, port, _LISTENING)

    def clients(self, port: int) -> list[Path]:
        """The members that are connected to `port`."""
        return self._with_socket(_REMOTE, port, _CONNECTED)

    def _with_socket(self, end: int, port: int, state: str) -> list[Path]:
        sockets = set()
        for table in Path("/proc/net").glob("tcp*"):
            for row in map(str.split, table.read_text().splitlines()):
                if row[end].endswith(f":{port:04X}") and row[3] == state:
                    sockets.add(f"socket:[{row[9]}]")
        return [member for member in self.members() if sockets.intersection(_open_files(member))]

    def settle(self) -> None:
        """Give work that follows a reply, such as writing the store, a moment to finish."""
        members = self.members()

        def idle() -> bool:
            time.sleep(_SETTLING_STEP)
            return _all_asleep(members)

        Patience(1).wait_for(lambda _: idle() and idle())

    def catching_up(self) -> Callable[[], object]:
        """A quicker `settle`, for the present members: data that reaches one wakes it at once."""
        members = self.members()

        def has_read(_: float) -> bool:
            time.sleep(_CATCHING_UP_STEP)
            return _all_asleep(members)

        return lambda: Patience(_SECONDS_TO_CATCH_UP).wait_for(has_read)

    def is_idle(self) -> bool:
        return _all_asleep(self.members())

    def send(self, data: bytes) -> None:
        """Writes to its standard input, if it still has one."""
        assert self._leader.stdin
        with suppress(BrokenPipeError):
            self._leader.stdin.write(data)

    def end_input(self) -> None:
        assert self._leader.stdin
        self._leader.stdin.close()

    def took_input(self) -> bool:
        """Whether it has read all that was sent."""
        assert self._leader.stdin
        return not any(fcntl.ioctl(self._leader.stdin, termios.FIONREAD, bytes(4)))

    def awaits_input(self) -> bool:
        """Whether a member is seen to be blocked reading standard input. An event loop never is."""
        for thread in (thread for member in self.members() for thread in member.glob("task/*")):
            with suppress(OSError):
                reads_a_pipe = (thread / "wchan").read_text().endswith("pipe_read")
                if reads_a_pipe and (thread / "syscall").read_text().split()[1:2] == ["0x0"]:
                    return True
        return False

    def stop(self, grace: float) -> None:
        """SIGTERM, then SIGKILL for whatever is left after `grace` seconds."""
        if self not in _running:
            return
        try:
            self._signal(signal.SIGTERM)
            Patience(grace).poll(lambda: self._leader.poll() is not None and not self.members())
        finally:
            self._signal(signal.SIGKILL)
            self._leader.wait()
            for file in leftovers(self.id):
                with suppress(OSError):
                    file.unlink()
            self._watchdog.kill()
            self._watchdog.wait()
            self._let_go()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.id, number)

    def _let_go(self) -> None:
        _running.discard(self)
        for process in (self._leader, self._watchdog):
            assert process.stdin
            process.stdin.close()

    def _keep_output(self) -> None:
        assert self._leader.stdout
        with self._leader.stdout as pipe:
            while data := pipe.read(65536):
                self.last_output = (self.last_output + data)[-_OUTPUT_KEPT:]


def _disown() -> None:
    """A forked child must neither stop its parent's groups nor keep their watchdogs waiting."""
    for group in list(_running):
        group._let_go()


os.register_at_fork(after_in_child=_disown)


def _statuses(parent: Path, is_wanted: Callable[[int], bool] = bool) -> Iterator[tuple[Path, list[bytes]]]:
    """Each process or thread under `parent`, with its state, parent id, group id and so on."""
    with suppress(OSError):
        for name in filter(str.isdigit, os.listdir(parent)):
            with suppress(OSError):
                if not is_wanted(int(name)):
                    continue
                if fields := (parent / name / "stat").read_bytes().rpartition(b")")[2].split():
                    yield parent / name, fields


def _all_asleep(processes: Iterable[Path]) -> bool:
    threads = (status for process in processes for _, status in _statuses(process / "task"))
    return all(state not in b"RDT" for state, *_ in threads)


def _open_files(process: Path) -> Iterator[str]:
    for link in process.glob("fd/*"):
        with suppress(OSError):
            yield os.readlink(link)
