import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from gateway.policy import CallFacts, load_policy
from gateway.policy.replay import LoggedCall, Replay
from gateway.policy.review import unreachable
from tests.support.terminal import gatepost, gatepost_json

POLICIES = Path(__file__).parents[2] / "policies"
TEAM = """rules:
- {match: {tool: "delete_*"}, action: deny}
- {match: {tool: write_file}, when: 'args.path == "a"', action: allow}
- {match: {tool: read_note}, when: 'has(args.password) && args.password.startsWith("x")', action: deny}
"""


@pytest.fixture
def team(tmp_path):
    path = tmp_path / "team.yaml"
    path.write_text(TEAM)
    return path


def test_check_names_the_line(team):
    assert "is valid" in gatepost("policy", "check", team).stdout
    team.write_text(TEAM + "- {action: alow}")
    assert "team.yaml:5" in gatepost("policy", "check", team, status=2).stderr


@pytest.mark.parametrize(
    ("first", "second", "hidden"),
    [
        ("match: {tool: 'a*'}", "match: {tool: [ab, 'ac*'], server: s}", True),
        ("match: {effect: [read, write, destructive]}", "when: args.a", True),
        ("match: {tool: 'a?'}", "match: {tool: 'a*'}", False),
        ("match: {group: '*'}", "match: {tool: a}", False),
        ("when: args.a", "match: {tool: a}", False),
    ],
)
def test_unreachable_rules(load, first, second, hidden):
    policy = load(f"rules:\n- action: deny\n  {first}\n- action: allow\n  {second}")
    assert [warning.partition(": ")[0] for warning in unreachable(policy)] == ["team.yaml:4"] * hidden


def test_replay_and_explain_after_monitoring(wrap, server, team):
    client = wrap(server, policy="monitor")
    client.call("write_file", {"path": "a"})
    client.call("write_file", {"path": "b"})
    client.call("delete_note")
    client.call("read_note", {"password": "hunter2"})
    client.call("absent")
    client.close()
    report = gatepost_json("policy", "check", team, "--replay", "--since", "1h")["replay"]
    changes = {(tool["tool"], one["was"], one["now"]) for tool in report["tools"] for one in tool["changes"]}
    assert changes - {("read_note", "confirm", "unknown"), ("read_note", "allow", "unknown")} == {
        ("write_file", "confirm", "allow"),
        ("delete_note", "confirm", "deny"),
    }
    assert [report[key] for key in ("calls", "changed", "unchanged", "unknown")] == [5, 2, 1, 1]
    assert report["decided_by_other_checks"] == {"unknown-tool": 1}
    assert "1 of 2" in gatepost("policy", "check", team, "--replay").stdout

    call = ("--server", server.name, "--tool", "write_file", "--args")
    explained = gatepost_json("policy", "explain", "--policy", team, *call, '{"path": "a"}')
    assert (explained["outcome"], explained["rule"]) == ("allow", "team.yaml:3")
    assert explained["effect_source"] == "from the pinned definition"
    assert [step["why"] for step in explained["steps"]] == ["tool is not delete_*", "it matches"]
    secret = json.dumps({"path": "a", "text": "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"})
    text = gatepost("policy", "explain", team, *call, secret).stdout
    assert "Guard secret-argument" in text
    assert "Outcome: confirm" in text
    assert "--args" in gatepost("policy", "explain", *call, "[", status=2).stderr


def test_the_shipped_schema_is_current_and_accepts_every_example(load):
    schema = json.loads(gatepost("policy", "schema").stdout)
    assert schema == json.loads((POLICIES / "schema.json").read_text())
    manual = (POLICIES.parent / "docs/policy.md").read_text(encoding="utf-8")
    examples = [part.partition("```")[0] for part in manual.split("```yaml")[1:]]
    for text in examples + [path.read_text() for path in POLICIES.glob("*.yaml")]:
        jsonschema.validate(yaml.safe_load(text), schema)
        assert not list(unreachable(load(text)))
    for wrong in ({"rule": []}, {"rules": [{}]}, {"guards": {"refuse": ["shema"]}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


BRANCH = {"owner": "example-org", "repo": "internal-tools"}


@pytest.mark.parametrize(
    ("example", "tool", "effect", "arguments", "expected"),
    [
        ("filesystem", "write_file", "destructive", {"path": "/srv/project/scratch/a"}, "allow"),
        ("filesystem", "write_file", "destructive", {"path": "/srv/project/scratch/../a"}, "confirm"),
        ("filesystem", "move_file", "write", {"source": "/a", "destination": "/srv/project/scratch/a"}, "confirm"),
        ("filesystem", "read_multiple_files", "read", {"paths": ["/a", "/srv/project/private/a"]}, "deny"),
        ("filesystem", "list_allowed_directories", "read", {}, "allow"),
        ("git", "git_commit", "write", {"repo_path": "/srv/project"}, "allow"),
        ("git", "git_log", "read", {"repo_path": "/srv/project2"}, "deny"),
        ("git", "git_checkout", "write", {"repo_path": "/srv/project", "branch_name": "main"}, "confirm"),
        ("github", "push_files", "write", {**BRANCH, "branch": "agent/a"}, "allow"),
        ("github", "push_files", "write", {**BRANCH, "branch": "main"}, "confirm"),
        ("github", "create_gist", "write", {}, "deny"),
        ("github", "merge_pull_request", "write", BRANCH, "deny"),
        ("database", "query", "read", {}, "allow"),
        ("database", "query", "write", {}, "confirm"),
        ("database", "query", "destructive", {}, "deny"),
    ],
)
def test_examples(example, tool, effect, arguments, expected):
    server = {"filesystem": "files", "database": "db"}.get(example, example)
    facts = CallFacts(server, tool, effect, "user", frozenset(), True, arguments)
    decision = load_policy(str(POLICIES / f"{example}.yaml")).decide(facts)
    assert decision.action == expected
    assert "could not be checked" not in decision.reason


def test_replay_knows_groups_guards_and_which_values_a_condition_reads(load):
    policy = load("rules: [{match: {group: ops}, when: 'args.to[\"a\"] == 1', action: deny}]")
    replay = Replay(policy, ())
    masked = {"to": {"a": 1, "b": "[masked:password]"}}
    for rule, groups in [("default:write", ["ops"]), ("default:write", []), ("schema", []), ("rate:a.yaml:2", [])]:
        details = {"rule": rule, "groups": groups, "effect": "write", "pin": "", "arguments": masked}
        replay.add(LoggedCall("1", "mail", "send", "user", "confirm", details))
    report = replay.report()
    assert [report[key] for key in ("changed", "unchanged", "unknown")] == [1, 1, 0]
    assert report["decided_by_other_checks"] == {"schema": 1, "rate:a.yaml:2": 1}
