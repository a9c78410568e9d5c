import pytest

from tests.support.served import new_token
from tests.support.terminal import gatepost, gatepost_json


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
    names = wrap(server).tool_names()
    assert "read_note" not in names
    assert ("delete_note" in names) == met_before_the_backup
    assert len(gatepost_json("log", "--decision", "revoked")) == 1 + met_before_the_backup
    gatepost("log", "verify")
