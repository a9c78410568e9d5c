import pytest

from gateway.policy import load_policy


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="team.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_policy(str(path))

    return write_and_load
