"""While the store is away no call runs, and afterwards the same process serves again."""

import secrets
import shlex
import shutil
import subprocess
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest

from tests.faults.rig import StallingProxy, assert_accounted_for, fill, ran, small_disk
from tests.support import wire
from tests.support.postgres import Postgres, server_user
from tests.support.terminal import gatepost
from tests.support.wire import decision_of, eventually


def test_postgres_restarts_under_a_held_call(replicas, server, home):
    with closing(Postgres("fsync=off")) as database:
        pair = replicas(url=database.new_store())
        clients = [pair.client(0), pair.client(1)]
        for mode in ("fast", "immediate"):
            response, held = pair.hold(0, {"note": mode})
            database.stop(mode)
            for index, client in enumerate(clients):
                assert pair.get(index, "/healthz").status_code == 200
                assert pair.get(index, "/readyz").status_code == 503
                assert "store" in client.call("read_note", {"while": "down"})["message"]
            assert pair.post(1, f"{held}/approve").status_code == 503
            database.start()
            assert pair.post(1, f"{held}/approve").status_code == 200
            assert ran(response.result())
            assert all(ran(client.call("read_note")) for client in clients)
        assert [call["arguments"] for call in server.calls()] == [
            {"note": "fast"},
            {},
            {},
            {"note": "immediate"},
            {},
            {},
        ]
        assert_accounted_for(server, home)
        pair.close()


def test_postgres_goes_silent_and_its_old_connections_never_answer(replicas, postgres, server, wrap, home):
    with closing(StallingProxy(postgres.port)) as proxy:
        one = replicas(1, url=postgres.new_store().replace(f":{postgres.port}/", f":{proxy.port}/"))
        remote, session, local, leaving = one.client(0), one.client(0, "2025-11-25"), wrap(server), wrap(server)
        assert all(ran(client.call("read_note")) for client in (remote, local, leaving))

        proxy.stalled = True
        refused = one.background.submit(remote.call, "read_note", {"while": "silent"})
        ready = one.background.submit(one.get, 0, "/readyz")
        blocked = local.start_call("read_note", {"while": "silent"})
        leaving.start_call("read_note", {"while": "silent"})
        assert one.get(0, "/healthz").status_code == 200
        assert "result" in local.request("ping")
        assert "result" in leaving.request("ping")
        assert not refused.done()
        leaving.close()
        assert ready.result().status_code == 503
        assert "store" in refused.result()["message"]
        assert decision_of(local.response(blocked))["rule"] == "store-failed"

        proxy.stalled = False
        eventually(lambda: ran(remote.call("read_note")))
        eventually(lambda: ran(local.call("read_note")))
        with session.stream() as standing:  # only the gateway's tick ends a stream that is already open
            gatepost("token", "revoke", "agent")
            assert not list(standing)
        assert not any(call["arguments"] for call in server.calls())
        assert_accounted_for(server, home)
        one.close()


def test_full_disk(server, wrap, home, tmp_path, monkeypatch):
    mount = f"mount -t tmpfs -o size=4m,mode=700 tmpfs {shlex.quote(str(home))}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount]).returncode:
        pytest.skip("this system gives no mount namespace for a small disk")
    inside = shlex.quote(f'{mount} && exec "$0" "$@"')
    launcher = tmp_path / "on-small-disk"
    launcher.write_text(f'#!/bin/sh\nexec unshare -rm sh -c {inside} {shlex.quote(wire.GATEPOST)} "$@"\n')
    launcher.chmod(0o700)
    monkeypatch.setattr(wire, "GATEPOST", str(launcher))
    client = wrap(server)
    assert ran(client.call("read_note"))
    disk = Path(f"/proc/{client.process.pid}/root{home}")
    filler = fill(disk)

    for tool in ("read_note", "delete_note"):
        assert "full" in decision_of(client.call(tool, {"while": "full" * 5000}))["reason"]
    assert "result" in client.request("ping")
    filler.unlink()
    assert ran(client.call("read_note"))
    assert [call["arguments"] for call in server.calls()] == [{}, {}]
    shutil.copytree(disk, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*-shm"))
    assert_accounted_for(server, home)


def test_full_disk_under_postgres(replicas, server, wrap, home):
    with small_disk(96, **server_user()) as disk, closing(Postgres("fsync=off", disk=disk)) as database:
        one = replicas(1, url=database.new_store())
        clients = [one.client(0), wrap(server)]
        assert all(ran(client.call("read_note")) for client in clients)
        filler = fill(disk)
        too_long_for_a_page = " ".join(secrets.token_hex(2) for _ in range(10_000))
        for client, tool in product(clients, ("read_note", "delete_note")):
            assert "disk is full" in decision_of(client.call(tool, {"while": too_long_for_a_page}))["reason"]
        filler.unlink()
        assert all(ran(client.call("read_note")) for client in clients)
        assert [call["arguments"] for call in server.calls()] == [{}] * 4
        assert_accounted_for(server, home)
        one.close()
        clients[1].close()
