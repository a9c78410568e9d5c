import json
import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

from gateway.store import open_store
from tests.support.postgres import Postgres
from tests.support.wire import Client, ScriptedServer

# Set here, and not in a fixture, so that it also holds for fixtures of a wider scope.
os.environ["GATEPOST_DESKTOP"] = "off"


# These are about other things than the store, or choose their own, so a second run would tell little.
RUN_ONCE = (
    "clients",
    "survey",
    "conformance",
    "real",
    "scan",
    "effect",
    "guards",
    "protocol",
    "transport",
    "sandbox",
    "faults",
    "test_install.py",
    "test_commands.py",
)


# These need bubblewrap, network namespaces, or programs that only .ci/run installs.
LINUX_ONLY = ("sandbox", "real", "conformance", "faults", "test_docker_files.py", "test_install.py")


def pytest_runtest_setup(item):
    if sys.platform != "linux" and item.path.relative_to(Path(__file__).parent).parts[0] in LINUX_ONLY:
        pytest.skip("needs Linux")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Run on a PostgreSQL server that the tests start.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--postgres"):
        tests = Path(__file__).parent
        skipped = [
            item
            for item in items
            if item.get_closest_marker("sqlite_only") or item.path.relative_to(tests).parts[0] in RUN_ONCE
        ]
        config.hook.pytest_deselected(items=skipped)
        items[:] = [item for item in items if item not in skipped]


@pytest.fixture(scope="session")
def postgres():
    if sys.platform != "linux":
        pytest.skip("the tests start PostgreSQL on Linux only")
    with closing(Postgres("fsync=off", "max_connections=300")) as running:
        yield running


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch):
    monkeypatch.delenv("GATEPOST_STORE", raising=False)
    if request.config.getoption("--postgres"):
        monkeypatch.setenv("GATEPOST_STORE", request.getfixturevalue("postgres").new_store())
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
def configure(tmp_path):
    """Write the config file for some scripted servers, and the policy beside it."""

    def write(*servers, policy="approvals: {wait: 0s}", entries=None, **settings):
        listed = {server.name: server.entry() for server in servers}
        (tmp_path / "policy.yaml").write_text(policy)
        config = {"mcpServers": listed | (entries or {}), "policy": "policy.yaml", **settings}
        (tmp_path / "config.json").write_text(json.dumps(config))
        return tmp_path / "config.json"

    return write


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
