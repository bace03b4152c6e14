import pytest


@pytest.fixture
def file(tmp_path):
    """Named so that only its content can tell its format."""
    return tmp_path / "traffic"
