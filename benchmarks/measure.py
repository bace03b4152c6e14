"""What one command uses, in a process, a home folder and an environment of its own."""

import os
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

DISTIL = (sys.executable, "-m", "distil")
Command = Sequence[object]

_HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Used:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    """Of the largest process."""
    output: str = ""


class Failed(click.ClickException):
    """The time of a command that did not do its job is no figure."""


def run(command: Command, environment: Mapping[str, str] | None = None, ok: Collection[int] = (0,)) -> Used:
    words = list(map(str, command))
    with TemporaryDirectory(prefix="distil-bench-") as home:
        result = Path(home, ".used")
        clean = {"PATH": os.environ["PATH"], "HOME": home}
        done = subprocess.run(
            [sys.executable, "-IS", _HERE / "launcher.py", result, *words],
            cwd=home,
            env={**clean, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode not in ok or not result.exists():
            said = (done.stdout + done.stderr)[-1500:]
            raise Failed(f"`{' '.join(words)}` exited with status {done.returncode}:\n{said}")
        seconds, cpu_seconds, peak_mib = map(float, result.read_text().split())
    return Used(seconds, cpu_seconds, peak_mib, done.stdout)


def median_run(times: int, command: Command, environment: Mapping[str, str] | None = None) -> Used:
    runs = sorted((run(command, environment) for _ in range(times)), key=lambda used: used.seconds)
    return runs[times // 2]
