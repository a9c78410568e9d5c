from contextlib import closing

import pytest

from tests.support.served import new_token
from tests.support.terminal import answer_at_terminal, gatepost, gatepost_json
from tests.support.wire import POISONED


@pytest.mark.parametrize("met_before_the_backup", [True, False])
def test_a_restore_revives_nothing_that_was_revoked(server, wrap, tmp_path, met_before_the_backup):
    for name in ("kept", "stolen"):
        new_token(name)
    if met_before_the_backup:
        wrap(server).tools()
    gatepost("store", "backup", tmp_path / "b.db")
    assert "read_note" in wrap(server).tool_names()
    gatepost("token", "revoke", "stolen")
    gatepost("pins", "revoke", server.name, "read_note")

    gatepost("store", "restore", tmp_path / "b.db", "--replace", "--yes")
    assert [token["name"] for token in gatepost_json("token", "list")] == ["kept"]
    assert wrap(server).tool_names() == ["write_file", "delete_note", "gatepost_status"]
    assert len(gatepost_json("log", "--decision", "revoked")) == 1 + met_before_the_backup
    gatepost("log", "verify")


def test_revocations_outlast_a_backup_that_never_knew_their_subjects(server, wrap, tmp_path):
    def listed(kind):
        with closing(wrap(server)) as client:
            return client.request(f"{kind}/list")["result"][kind]

    server.change(prompts=[{"name": "greet"}])
    listed("tools")
    gatepost("store", "backup", tmp_path / "monday.db")
    assert listed("prompts")
    new_token("stolen")
    gatepost("store", "backup", tmp_path / "tuesday.db")
    gatepost("token", "revoke", "stolen")
    gatepost("pins", "revoke", server.name, "greet")
    for backup in ("monday.db", "tuesday.db"):
        gatepost("store", "restore", tmp_path / backup, "--replace", "--yes")
        assert not listed("prompts")
        assert not gatepost_json("token", "list")


def test_what_only_waits_for_review_does_not_undo_the_backups_acceptance(server, wrap, tmp_path):
    server.change(tools=[POISONED])
    assert "add" not in wrap(server).tool_names()
    gatepost("store", "backup", tmp_path / "waiting.db")
    answer_at_terminal("review")
    gatepost("store", "backup", tmp_path / "accepted.db")
    for backup in ("waiting.db", "accepted.db"):
        gatepost("store", "restore", tmp_path / backup, "--replace", "--yes")
    assert wrap(server).tool_names() == ["add"]


async def test_damaged_pins_stop_a_restore_with_advice(server, wrap, store, tmp_path):
    with closing(wrap(server)) as client:
        client.tools()
    gatepost("store", "backup", tmp_path / "b.db")
    await store.write(lambda tx: tx.execute("UPDATE pins SET findings = '{'"))
    assert (
        "into an empty store" in gatepost("store", "restore", tmp_path / "b.db", "--replace", "--yes", status=2).stderr
    )
