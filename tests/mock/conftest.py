import httpx2
import pytest

from distil.contract.mock.service import Mock
from distil.contract.targets import loopback


@pytest.fixture
def url():
    mock = Mock(lambda: 1_800_000_000)
    with loopback.serve(mock.handle, limit=40 << 20, too_large=mock.refuse_unread) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def http(url):
    with httpx2.Client(base_url=url, trust_env=False) as client:
        yield client
