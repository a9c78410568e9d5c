"""A real server changes a real file only after a yes."""

import pytest

from tests.real import servers
from tests.real.visits import make, wrapped
from tests.support.terminal import answer_at_terminal, gatepost_json


@pytest.fixture
def short_wait(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("extends: default\napprovals: {wait: 1s}\n", encoding="utf-8")
    return ["--policy", str(policy)]


@pytest.fixture
def folder(tmp_path):
    return servers.project(tmp_path / "project")


def write_file(path):
    return [servers.write("write_file", "", path=str(path), content="written")]


def assert_refused(step):
    assert step["result"]["isError"]
    assert "gatepost/decision" in step["result"]["_meta"]


@pytest.mark.parametrize("client", ["1.x", "2.x-handshake"])
def test_write_file_runs_only_after_a_yes_in_the_dialog(client, folder, short_wait):
    server = servers.filesystem(folder)
    targets = {answer: folder / f"{answer}.txt" for answer in (True, False, "decline", "cancel")}
    visits = (wrapped(server, write_file(path), short_wait, answer=answer) for answer, path in targets.items())

    for (answer, path), seen in zip(targets.items(), make(client, *visits), strict=True):
        [step] = seen["steps"]
        [question] = step["confirmations"]
        assert "write_file" in question
        assert path.name in question
        if answer is True:
            assert path.read_text() == "written"
        else:
            assert_refused(step)
            assert not path.exists()


def test_without_a_dialog_write_file_waits_for_a_yes_at_the_terminal(folder, short_wait):
    target = folder / "new.txt"
    visit = wrapped(servers.filesystem(folder), write_file(target), short_wait, capabilities=[])
    [seen] = make("1.x", visit)
    assert_refused(seen["steps"][0])

    [waiting] = gatepost_json("approvals")
    assert (waiting["tool"], waiting["arguments"]["path"]) == ("write_file", str(target))
    answer_at_terminal("approve", waiting["id"])
    assert not target.exists()

    make("1.x", visit)
    assert target.read_text() == "written"


def test_stateless_client_says_no_and_nothing_is_deleted(folder, short_wait):
    deletion = [servers.write("delete_note", "", name="hello.txt")]
    [seen] = make("2.x-stateless", wrapped(servers.notes(folder), deletion, short_wait, answer=False))
    [step] = seen["steps"]
    assert len(step["confirmations"]) == 1
    assert_refused(step)
    assert (folder / "hello.txt").exists()
