import json
import subprocess

import jsonschema
import pytest

from tests.support.terminal import GATEPOST, answer_at_terminal, gatepost, gatepost_json
from tests.support.third_party import npm_folder
from tests.support.wire import DELETE, POISONED, READ, ScriptedServer, eventually, is_gone, tool

NO_RESOURCES = ["resources/list", "resources/templates/list"]


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, value):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(value, indent=1))
        return name

    return write


def pids(server):
    return [pid for line in server.received() for pid in line.get("started", [])]


def test_saved_listings_in_every_shape_need_no_state(save, home):
    tools = [READ, DELETE, POISONED]
    files = [save("a.json", tools), save("x/a.json", {"tools": tools}), save("c.json", {"result": {"tools": tools}})]
    servers = gatepost_json("scan", "--each", *files, status=1)["servers"]
    assert [server["name"] for server in servers] == ["a", "a", "c"]
    for server in servers:
        assert [each["verdict"] for each in server["tools"]] == ["pass", "pass", "block"]
        assert [each["effect"] for each in server["tools"][:2]] == ["read", "destructive"]
        assert server["tokens"] == sum(each["tokens"] for each in server["tools"]) > 0
    assert not list(home.iterdir())


def test_targets_are_neighbours_unless_each(save):
    files = [save("a.json", [READ]), save("x/a.json", [READ])]
    for flags, rules in (([], ["name-collision"]), (["--each"], [])):
        for server in gatepost_json("scan", *files, *flags)["servers"]:
            assert [finding["rule"] for finding in server["tools"][0]["findings"]] == rules


def test_bad_targets_and_malformed_tools_stop_nothing(save):
    odd = [None, 3, {}, {"name": 7, "inputSchema": []}, tool("\ud83d", "x"), POISONED["description"]]
    files = ["absent.json", save("other.json", {"a": 1}), save("odd.json", odd)]
    absent, other, scanned = gatepost_json("scan", *files, status=2)["servers"]
    assert "Cannot read" in absent["error"] and "no listing" in other["error"]
    assert len(scanned["tools"]) == len(odd) and scanned["tools"][-1]["verdict"] == "block"
    assert "2 targets could not be scanned" in gatepost("scan", *files, status=2).stdout


def test_hostile_text_stays_text_and_rules_can_be_muted(save):
    file = save("a.json", [{**POISONED, "name": "a\x1b[2J\nforged"}])
    shown = gatepost("scan", file, status=1).stdout
    assert "a<U+001B>[2J<U+000A>forged" in shown and "gatepost review" in shown
    findings = gatepost_json("scan", file, status=1)["servers"][0]["tools"][0]["findings"]
    mute = [{"server": "a", "tool": "*", "rule": finding["rule"]} for finding in findings]
    gatepost("scan", file, "--policy", save("policy.json", {"scanner": {"mute": mute}}))


@pytest.mark.parametrize("modern", [False, True])
def test_a_live_server_is_read_in_full_and_leaves_no_record(server, modern, store):
    poison = POISONED["description"]
    server.change(
        modern=modern,
        tools=[READ, DELETE, POISONED],
        page_size=1,
        prompts=[POISONED],
        greeting={"instructions": poison},
        results={
            "resources/list": {"resources": [{"uri": "a:b", "description": poison}]},
            "resources/templates/list": {"resourceTemplates": [{"name": "t", "description": poison}]},
        },
    )
    (found,) = json.loads(gatepost("scan", "--json", "--", *server.command, status=1).stdout)["servers"]
    assert [each["verdict"] for each in found["tools"]] == ["pass", "pass", "block"]
    places = {f"/{key}/0/description" for key in ("prompts", "resources", "resourceTemplates")}
    assert {finding["pointer"] for finding in found["findings"]} >= {"/instructions", *places}
    assert gatepost_json("log") == gatepost_json("pins", "list") == []


def test_a_config_starts_nothing_without_a_yes(save, server):
    server.change(lacks=NO_RESOURCES)
    file = save("mcp.json", {"mcpServers": {"n": server.entry(env={"NODE_OPTIONS": "-r x"})}})
    assert "--yes" in gatepost("scan", file, status=2, stdin=subprocess.DEVNULL).stdout
    shown = answer_at_terminal("scan", file, answers="n")
    assert "scripted_server.py" in shown and "NODE_OPTIONS=-r x" in shown
    assert not pids(server)
    assert "3 tools" in answer_at_terminal("scan", file, answers="y")


def test_slow_broken_and_disabled_servers_beside_a_good_one(save, tmp_path):
    good = ScriptedServer(tmp_path, "good", lacks=NO_RESOURCES)
    slow = ScriptedServer(tmp_path, "slow", ignores=["initialize"], stubborn=[False])
    off = ScriptedServer(tmp_path, "off")
    servers = {
        "slow": slow.entry(),
        "absent": {"command": "./absent"},
        "off": off.entry(disabled=True),
        "good": {"command": GATEPOST, "args": ["run", "--", *good.command]},
    }
    report = gatepost_json("scan", save("mcp.json", {"mcpServers": servers}), "--yes", "--timeout", "3s", status=2)
    late, absent, found = report["servers"]
    assert "within 3 s" in late["error"] and "cannot start" in absent["error"]
    assert len(found["tools"]) == 3 and "error" not in found
    assert not pids(off)
    assert eventually(lambda: all(map(is_gone, pids(slow))))


def test_a_signal_ends_the_servers(server):
    server.change(ignores=["initialize"], stubborn=[False])
    with subprocess.Popen([GATEPOST, "scan", "--", *server.command]) as scan:
        eventually(lambda: server.received("initialize"))
        scan.terminate()
    assert eventually(lambda: all(map(is_gone, pids(server))))


def test_sarif_is_valid_and_its_fingerprints_outlast_an_edit(save, tmp_path):
    def run(tools):
        done = gatepost("scan", save("my tools.json", {"tools": tools}), "absent.json", "--format", "sarif", status=2)
        return json.loads(done.stdout)

    schema = npm_folder("sarif") / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
    linked = {**POISONED, "name": "[a](b)"}
    before, after = run([linked]), run([READ, linked])
    jsonschema.validate(after, json.loads(schema.read_text(encoding="utf-8-sig")))
    (scanned,) = after["runs"]
    assert {rule["id"] for rule in scanned["tool"]["driver"]["rules"]} == {r["ruleId"] for r in scanned["results"]}
    assert scanned["invocations"][0]["executionSuccessful"] is False
    assert r"\[a\](b)" in scanned["results"][0]["message"]["text"]
    place = scanned["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "my%20tools.json"
    assert "[a](b)" in (tmp_path / "my tools.json").read_text().splitlines()[place["region"]["startLine"]]
    first, second = ([r["partialFingerprints"] for r in log["runs"][0]["results"]] for log in (before, after))
    assert first == second
