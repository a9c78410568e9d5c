import asyncio
import json
import os
import sys

import pytest

from gateway.attention.desktop import Desktop, attempts
from gateway.attention.notice import Withheld
from gateway.waiting import Tasks
from tests.support.wire import MODERN, POISONED, READ, eventually, tool, waiting_calls

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stands in for notify-send")


def recorder(path, then=""):
    """A program that notes its arguments and its bus. Returns a function that reads the notes."""
    notes = path.with_suffix(".notes")
    notes.touch()
    path.write_text(
        f"#!{sys.executable} -S\nimport json, os, sys\n"
        f"with open({str(notes)!r}, 'a') as notes:\n"
        "    print(json.dumps([os.environ['DBUS_SESSION_BUS_ADDRESS'], *sys.argv[1:]]), file=notes)\n" + then
    )
    path.chmod(0o755)
    return lambda: [json.loads(line) for line in notes.read_text().split("\n")[:-1]]


@pytest.fixture
def shown(tmp_path, monkeypatch):
    monkeypatch.delenv("GATEPOST_DESKTOP")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/bus")
    return recorder(tmp_path / "notify-send", "print('noise')")


def test_waiting_call_is_named_without_arguments_or_markup(server, wrap, shown):
    name = r"delete_<b>\074&"
    server.change(tools=[tool(name, "Delete a note.")])
    client = wrap(server)
    client.start_call(name, {"name": "private-thesis"})
    (request,) = waiting_calls()
    ((*_, body),) = eventually(shown)
    assert r"delete_&lt;b&gt;\\074&amp; on notes" in body
    assert f"gatepost approve {request['id']}" in body
    assert "private-thesis" not in str(shown())
    assert "result" in client.request("ping")
    assert not any(b"noise" in line for line in client.raw)


def test_withheld_batch_is_announced_once_across_wrappers(server, wrap, shown):
    server.change(tools=[READ, POISONED, {**POISONED, "name": "hidden_name"}])
    wrap(server).tools()
    eventually(shown)
    second = wrap(server)
    second.tools()
    server.change(tools=[READ, POISONED, {**POISONED, "name": "hidden_name"}, tool("later", "Count.")])
    second.tools()
    eventually(lambda: shown()[1:])
    assert [line[-1].split(": ")[1].split(" of")[0] for line in shown()] == ["2 tools", "1 tool"]
    assert "hidden_name" not in str(shown())


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
def test_only_a_dismissed_dialog_is_followed_by_a_notification(server, wrap, shown, version):
    client = wrap(server, version=version, capabilities={"elicitation": {}})
    client.start_call("write_file")
    if version == MODERN:
        state = client.call("delete_note")["result"]["requestState"]
        client.start_call("delete_note", requestState=state, inputResponses={"gatepost/approval": {"action": "cancel"}})
    else:
        client.incoming("elicitation/create")
        client.start_call("delete_note")
        client.answer_dialog({"action": "cancel"})
    ((*_, body),) = eventually(shown)
    assert "delete_note on notes.\n" in body


async def test_rate_is_shared_and_a_click_opens_the_console(store, home, tmp_path, shown, monkeypatch):
    # It refuses actions at first, as an old version would, and then is clicked.
    recorder(tmp_path / "notify-send", "sys.exit(1) if '--action' in sys.argv[1] else print('default')")
    opened = recorder(tmp_path / "python")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    tasks, results = Tasks(), []
    for number in range(6):
        results.append(await Desktop(store, home, tasks).show(Withheld("notes", [("tool", str(number))])))
    await asyncio.gather(*tasks.running)
    assert results == [True] * 5 + [False]
    assert eventually(opened)[0][1:] == ["-P", "-m", "gateway", "console", "--open", "/console/reviews"]


def test_text_is_never_part_of_a_script():
    (mac,), (windows,) = (attempts(platform, "Title", '" & quit') for platform in ("darwin", "win32"))
    assert mac[-3:] == ["--", "Title", '" & quit']
    assert "quit" not in " ".join(mac[:-1] + windows)
