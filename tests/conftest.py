from contextlib import closing

import pytest

from gateway.store import open_store


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("GATEPOST_HOME", str(folder))
    return folder


@pytest.fixture
def store(home):
    with closing(open_store(home)) as opened:
        yield opened
