"""The pytest plugin. It is loaded into every run of pytest, so the harness is imported only on use."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from distil.testing.traffic import Traffic


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("distil", "the prompt-cache contract")
    group.addoption("--distil-seed", type=int, metavar="N", help="Chooses the random sessions.")
    group.addoption("--distil-sessions", type=int, metavar="N", help="Random sessions, over all APIs.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "distil: a test of one clause of the prompt-cache contract")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if suite := getattr(metafunc.function, "distil_suite", None):
        suite.parametrize(metafunc)


@pytest.fixture
def distil_traffic() -> Iterator["Traffic"]:
    """Captures the test's calls through the Anthropic, OpenAI and Google Gen AI SDKs.

    A call that would leave this machine is answered by the provider model.
    """
    from distil.testing.traffic import capture

    with capture() as traffic:
        yield traffic
