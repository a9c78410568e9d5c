from contextlib import ExitStack

import pytest

from tests.support.served import Served


@pytest.fixture
def serve(configure, tmp_path):
    with ExitStack() as stack, (tmp_path / "stderr").open("w") as stderr:
        yield lambda *servers, **settings: stack.enter_context(
            Served("--config", configure(*servers, **settings), stderr=stderr)
        )
