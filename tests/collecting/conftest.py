import pytest

from tests.collecting.collecting import echo
from tests.support.llm_server import LlmServer


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr("judges.client.endpoint.FIRST_WAIT_SECONDS", 0.01)
    with LlmServer(echo) as server:
        yield server
