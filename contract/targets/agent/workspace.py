"""A small project of generated files for the agent to read, and the changes that others make to it."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from distil.contract.targets.process import clean_environment
from distil.shapes.payload import Payload, PayloadKind
from distil.strategies import corpus

FINDABLE = "checkpoint"
"""Each file has one line with this word."""

_KINDS = (
    (PayloadKind.SOURCE, "src/module_{:02}.py"),
    (PayloadKind.LOG, "logs/run_{:02}.txt"),
    (PayloadKind.TESTS, "logs/tests_{:02}.txt"),
    (PayloadKind.SOURCE, "src/helper_{:02}.py"),
    (PayloadKind.TABLE, "data/table_{:02}.txt"),
)
_FRAGILE = "(naïve café ✓) \x1b[1m<b>bold</b>\x1b[0m\tada@example.com api_key=sk-example0example0example0  "
"""What an agent may escape, strip or redact when it saves a result, though it first sent it whole."""
_GUIDES = ("README.md", "AGENTS.md", "CLAUDE.md")
"""Agents put these in their prompts."""
_GUIDE = "# Sample project\n\nGenerated files, to be read.\n"
# With these, a commit has the same hash in every run.
_COMMITTER = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "distil"), ("EMAIL", "distil@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}


class File(NamedTuple):
    path: str
    stamp: str
    """Its first line holds this text, and no other file does."""


def has_git() -> bool:
    return shutil.which("git") is not None


class Workspace:
    def __init__(self, root: Path, sizes: Sequence[int]) -> None:
        """It holds a file of each size, in characters."""
        self.root, self._sizes = root, sizes
        self.files = [
            File(_KINDS[at % len(_KINDS)][1].format(at), f"file-{at:04}") for at in range(len(sizes))
        ]
        self._changes = 0
        self.restore()

    def restore(self) -> None:
        """Makes it as it first was."""
        shutil.rmtree(self.root, ignore_errors=True)
        for name in _GUIDES:
            self._write(name, _GUIDE)
        for at, (file, size) in enumerate(zip(self.files, self._sizes, strict=True)):
            kind, _ = _KINDS[at % len(_KINDS)]
            text = corpus.render(Payload(kind, size, at), "sample")
            self._write(file.path, f"# {FINDABLE} {file.stamp} {_FRAGILE}\n{text}")
        self._git("init", "--quiet", "--template=", "--initial-branch=main")
        self._commit_all("Start the project")

    def edit(self) -> None:
        self._changes += 1
        first = self.root / self.files[0].path
        self._write(self.files[0].path, f"{first.read_text('utf-8')}\nREVISION = {self._changes}\n")
        for name in _GUIDES:
            self._write(name, f"{_GUIDE}\nThis is revision {self._changes}.\n")
        for folder in ("", "src/"):
            self._write(f"{folder}added_{self._changes}.py", f"ADDED = {self._changes}\n")

    def commit(self) -> None:
        self._changes += 1
        self._write("logs/history.txt", f"Change {self._changes}.\n")
        self._git("checkout", "--quiet", "-b", f"change-{self._changes}")
        self._commit_all(f"Make change {self._changes}")

    def _write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, "utf-8")

    def _commit_all(self, message: str) -> None:
        self._git("add", "--all")
        self._git("commit", "--quiet", "--message", message)

    def _git(self, *arguments: str) -> None:
        """A failure is let pass, since the agent may hold git's lock. Git never looks above the workspace."""
        if has_git():
            confined = {"GIT_DIR": str(self.root / ".git"), "GIT_CONFIG_NOSYSTEM": "1"}
            environment = clean_environment(self.root.parent) | _COMMITTER | confined
            subprocess.run(["git", *arguments], cwd=self.root, env=environment, capture_output=True)
