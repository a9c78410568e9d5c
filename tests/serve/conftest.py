import json
from contextlib import ExitStack

import pytest

from tests.support.served import Served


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
def serve(configure, tmp_path):
    with ExitStack() as stack, (tmp_path / "stderr").open("w") as stderr:
        yield lambda *servers, **settings: stack.enter_context(
            Served("--config", configure(*servers, **settings), stderr=stderr)
        )
