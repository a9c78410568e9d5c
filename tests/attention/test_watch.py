import json
import subprocess
from contextlib import closing

from tests.support.terminal import GATEPOST, at_terminal, gatepost, gatepost_json
from tests.support.wire import text_of, waiting_calls


def test_inbox_ignores_early_keys_and_takes_each_answer(server, wrap):
    client = wrap(server)
    with closing(at_terminal("approvals", "--watch")) as watch:
        watch.expect("No call is waiting")
        watch.send("y")
        call = client.start_call("delete_note")
        watch.expect("Tool: delete_note")
        watch.sendline("")
        watch.expect_exact("[y/n/s]")
        watch.sendline("n\nKeep it.")
        assert "Keep it." in text_of(client.response(call))
        assert not server.calls()

        client.start_call("delete_note", {"n": 2})
        watch.expect_exact("[y/n/s]")
        watch.sendline("s")
        watch.expect("Enter shows skipped")
        watch.sendline("")
        watch.expect("Tool: delete_note")
        gatepost("deny", waiting_calls()[0]["id"])
        watch.expect("no longer waits")

        for name, keys in (("delete_note", "y"), ("write_file", "g\n5m\ny")):
            call = client.start_call(name, {"n": 3})
            watch.expect("Allow it")
            watch.sendline(keys)
            assert not client.response(call)["result"].get("isError")
        assert [grant["tool"] for grant in gatepost_json("grants")] == ["write_file"]
        watch.sendintr()
        assert watch.wait() == 0


def test_without_a_terminal_it_only_streams(server, wrap):
    assert "--json" in gatepost("approvals", "--watch", status=2).stderr
    command = [GATEPOST, "approvals", "--watch", "--json"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as watch:
        try:
            wrap(server).start_call("delete_note")
            request = json.loads(watch.stdout.readline())
            assert (request["tool"], request["state"]) == ("delete_note", "waiting")
            gatepost("deny", request["id"])
            assert json.loads(watch.stdout.readline()) == {**request, "state": "closed"}
        finally:
            watch.terminate()
