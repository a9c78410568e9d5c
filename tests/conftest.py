import os
from contextlib import closing

import pytest

from gateway.store import open_store
from tests.support.wire import Client, ScriptedServer

# Set here, and not in a fixture, so that it also holds for fixtures of a wider scope.
os.environ["GATEPOST_DESKTOP"] = "off"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("GATEPOST_HOME", str(folder))
    return folder


@pytest.fixture
def store(home):
    with closing(open_store(home)) as opened:
        yield opened


@pytest.fixture
def server(tmp_path):
    return ScriptedServer(tmp_path)


@pytest.fixture
def wrap(tmp_path):
    """Start `gatepost run` before a scripted server and greet it. `policy` is a preset's name or a file's text."""
    clients = []

    def start(server, *flags, policy="default", greet=True, **options):
        if ":" in policy:
            file = tmp_path / f"policy{len(clients)}.yaml"
            file.write_text(policy)
            policy = file
        clients.append(Client(["--name", server.name, "--policy", policy, *flags, "--", *server.command], **options))
        return clients[-1].greet() if greet else clients[-1]

    yield start
    for client in clients:
        client.close()
