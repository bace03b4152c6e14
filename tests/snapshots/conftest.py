from difflib import unified_diff
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension

ROOT = Path(__file__).resolve().parents[2] / "snapshots"


class InTopFolder(SingleFileSnapshotExtension):
    """test_x.py keeps its files in snapshots/test_x. They are compared as bytes, and shown as text."""

    file_extension = "txt"

    @classmethod
    def dirname(cls, *, test_location):
        return str(ROOT / test_location.basename)

    def diff_lines(self, serialized_data, snapshot_data):
        stored, now = ((data or b"").decode().split("\n") for data in (snapshot_data, serialized_data))
        return unified_diff(stored, now, "stored", "now", n=1, lineterm="")


@pytest.fixture
def snapshot(snapshot):
    return snapshot.use_extension(InTopFolder)
