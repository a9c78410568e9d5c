from contextlib import ExitStack, closing

import pytest

from tests.faults.rig import Replicas


@pytest.fixture
def replicas(postgres, server, home, configure, monkeypatch):
    """Start `serve` replicas of the scripted server, all on one PostgreSQL store."""
    with ExitStack() as stack:

        def start(count=2, policy="approvals: {wait: 15s}", url=None, **options):
            monkeypatch.setenv("GATEPOST_STORE", url or postgres.new_store())
            started = stack.enter_context(closing(Replicas(server, home)))
            started.start(count, configure(server, policy=policy), **options)
            return started

        yield start
