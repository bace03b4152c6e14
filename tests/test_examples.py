import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
ROWS = re.findall(
    r"^\| `(.+?)` \|.*\| `(.+)` \| (\d) \|$", (EXAMPLES / "README.md").read_text(), re.MULTILINE
)


def test_every_example_has_a_command():
    assert {row[0] for row in ROWS} == {
        path.name for kind in ("*.py", "*.jsonl") for path in EXAMPLES.glob(kind)
    }


@pytest.mark.parametrize(("command", "exit_code"), [row[1:] for row in ROWS])
def test_it_runs_as_its_readme_says(command, exit_code, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "HOME": str(tmp_path)}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == int(exit_code), done.stdout + done.stderr
    assert "Stale" not in done.stdout
    if "--baseline" in command:
        assert "ACCEPTED" in done.stdout
