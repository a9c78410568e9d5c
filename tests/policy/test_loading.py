import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from gateway.errors import GatepostError
from gateway.policy import CallFacts, load_policy
from gateway.policy.schema import PolicyFile
from gateway.settings import Document

ROOT = Path(__file__).parents[2]
CLEAN = "approvals:\n  wait: 90s\nrules:\n  - match: {tool: [a, b]}\n    action: deny\n    reason: no 😀\n"
AS_DATA = {"rules": [{"action": "deny", "match": {"tool": ["b", "a"]}, "reason": "no 😀"}], "approvals": {"wait": 90}}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


def rule_for(policy, server):
    return policy.decide(CallFacts(server, "edit", "write", "ci", frozenset(), True, {})).rule


def test_preset_settings():
    default, strict, monitor = map(load_policy, ["default", "Strict", "monitor"])
    assert (default.enforce, strict.enforce, monitor.enforce) == (True, True, False)
    assert (default.unknown_methods, strict.unknown_methods) == ("allow", "deny")
    assert (default.approvals.wait, default.approvals.valid_for) == (None, 600)
    assert default.approvals.channels - strict.approvals.channels == {"dialog"}
    assert (strict.name, strict.pins.first_contact, strict.pins.on_change) == ("strict", "review", "server")
    assert strict.limits.message_bytes == 64 * 2**20
    assert len({default.digest, strict.digest, monitor.digest}) == 3


def test_presets_are_found_inside_an_installed_package(tmp_path):
    shutil.copytree(ROOT / "gateway", tmp_path / "gateway")
    shutil.copytree(ROOT / "policies", tmp_path / "gateway/presets")
    script = "from gateway.policy import load_policy; print(load_policy('strict').files[0])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert Path(printed.strip()) == (tmp_path / "gateway/presets/strict.yaml").resolve()


def test_extends_merges_settings_and_puts_the_childs_rules_first(load):
    load("extends: strict\napprovals: {wait: 2m, max_waiting: 5}\nrules: [{action: deny}]", "base.yaml")
    policy = load(
        "extends: ../base.yaml\napprovals: {wait: 0, channels: []}\nrules: [{match: {server: a}, action: allow}]",
        "sub/team.yaml",
    )
    assert (policy.approvals.wait, policy.approvals.max_waiting, policy.approvals.channels) == (0, 5, set())
    assert [rule_for(policy, server) for server in "ab"] == ["team.yaml:3", "base.yaml:3"]
    assert [path.name for path in policy.files] == ["team.yaml", "base.yaml", "strict.yaml", "default.yaml"]


def test_a_file_named_like_a_preset_is_not_taken_for_it(load):
    assert rule_for(load("rules: [{action: allow}]", "default"), "a") != "default:1"


@pytest.mark.parametrize("text", ["", "\ufeff", "# nothing\n", "---\n", "{}", "rules:\n# - action: deny\napprovals:\n"])
def test_an_empty_file_is_the_default(load, text):
    assert load(text).digest == load_policy("default").digest


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "\ufeff# Team\r\n\r\n" + CLEAN.replace("\n", "  # note\r\n")),
        ("a.yml", "---\n" + CLEAN.replace("deny", "DENY").replace("90s", "1.5 min") + "---\n"),
        ("a.yaml", CLEAN.replace("action: deny", "<<: {action: deny, reason: overridden}")),
        ("a.yaml", json.dumps(AS_DATA, indent="\t", ensure_ascii=False)),
        ("a.json", "\ufeff\t" + json.dumps(AS_DATA, indent="\t")),
    ],
)
def test_spelling_does_not_change_the_digest(load, name, text):
    assert load(text, name).digest == load(CLEAN).digest


@pytest.mark.parametrize("change", [("90s", "91s"), ("deny", "allow"), ("[a,", "[c,"), ("tool", "server"), ("😀", "")])
def test_meaning_changes_the_digest(load, change):
    assert load(CLEAN.replace(*change)).digest != load(CLEAN).digest


@pytest.mark.parametrize("name", ["no", "on", "1.10", "007", "1e3", "12:30", "2026-01-01"])
def test_names_stay_as_typed(load, name):
    policy = load(f"rules:\n- action: deny\n  match:\n    server: {name}\npins:\n  keep_accepted_text: {name}")
    assert rule_for(policy, name) == "team.yaml:2"
    assert policy.pins.keeps_text(name)
    assert not policy.pins.keeps_text(name + "x")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("\naprovals: {}", 2, 'Did you mean "approvals"'),
        ("rules:\n- action: deny\n  match:\n    tol: a", 4, 'Did you mean "tool"'),
        ("rules:\n- action: allow\n  when: x", 3, "undeclared reference to 'x'"),
        ("rules:\n- action: alow", 2, 'Did you mean "allow"'),
        ("rules:\n- match: {tool: a}\n- action: allow", 2, '"action" is missing'),
        ("rules:\n- action: deny\n  action: allow", 3, "first given on line 2"),
        ("rules:\n- action: allow\n  match:\n  # tool: a", 3, "it is empty"),
        ("rules:\n- action: allow\n  match: {tool: []}", 3, "empty list"),
        ("rules:\n- action: allow\n  match: {server: a, tool: }", 3, "value is missing"),
        ("rules:\n- action: deny\n  match: {effect: destrutive}", 3, 'Did you mean "destructive"'),
        ("rules:\n- action: deny\n  match:\n    tool: a*, b*", 4, "as a list"),
        ("rules:\n- action: deny\n  match: {tool: a\u200b}", 3, "<U+200B>"),
        ("rules:\n- action: deny\n  match: {tool: *_file}", 3, "in quotes"),
        ("rules:\n- action: deny\n  match:\n    tool: *", 4, "in quotes"),
        ("rules:\n- action: allow\n  approvers: ops", 2, "Use confirm"),
        ("rules:\n  action: deny", 1, "must be a list"),
        ("approvals:\n  wait: -1s", 2, "not a duration"),
        ("approvals:\n  channels:", 2, "value is missing"),
        ("approvals:\n\twait: 1", 2, "not tabs"),
        ("limits: {message_bytes: 64M}", 1, "not a size"),
        ("limits: {tools: 0}", 1, "larger value"),
        ("extends: strict\napprovals: {grants: true}", 2, "no grants"),
        ("\nextends: strcit", 2, 'Did you mean "strict"'),
        ("extends: ./team.yaml", 1, "team.yaml -> team.yaml"),
        ("enforce: !!python/name:os.system x", 1, "YAML tag"),
        ("enforce: true\n---\nenforce: false", 3, "second YAML document"),
        ("- action: deny", 1, "not a list"),
        ("a: &a [*a]", 1, "no anchor"),
        ("# é\n\x1b", 2, "control character"),
        (b"\n# caf\xe9", 2, "UTF-8"),
        pytest.param("[" * 100_000, 1, "nest", id="deep"),
        pytest.param("- " * 1000, 1, "nested more than 32", id="deep block"),
        pytest.param("#" * 2_000_000, 1, "1 MiB", id="large"),
        pytest.param(BOMB, 17, "aliases expanded", id="aliases"),
    ],
)
def test_errors_give_file_line_and_cause(load, text, line, message):
    with pytest.raises(GatepostError, match=rf"team\.yaml:{line}: .*{re.escape(message)}"):
        load(text)


@pytest.mark.parametrize("text", ['{\n// note\n"enforce": true}', '{"enforce": true,\n"enforce": false}'])
def test_json_errors_give_the_line(load, text):
    with pytest.raises(GatepostError, match=r"team\.json:2: "):
        load(text, "team.json")


def test_the_loader_reads_mappings_of_named_structs(tmp_path):
    class Server(msgspec.Struct):
        args: tuple[str, ...] = ()

    class Config(msgspec.Struct, rename="camel"):
        mcp_servers: dict[str, Server]

    path = tmp_path / "config.yaml"
    path.write_text("mcpServers: {no: {args: [--port, 080]}, 1.10: {}}")
    assert Document(path).build(Config) == Config({"no": Server(("--port", "080")), "1.10": Server()})


def test_the_manual_has_a_valid_example_and_every_default(load):
    manual = (ROOT / "docs/policy.md").read_text(encoding="utf-8")
    assert load(manual.split("```yaml")[1].split("```")[0]).approvals.wait == 45
    rows = dict(re.findall(r"^\| `([\w.]+)` \| (\S.*?) \|", manual.split("## Settings")[1], re.MULTILINE))
    keys = set()
    for field in msgspec.structs.fields(PolicyFile):
        keys |= {f"{field.name}.{key}" for key in getattr(field.type, "__struct_fields__", ())} or {field.name}
    assert set(rows) == keys - {"extends", "rules", "rates", "servers", "visibility", "profiles", "overrides"}
    for key, value in rows.items():
        if value != "unset":
            text = key.replace(".", ":\n  ") + ": " + value.strip("`")
            assert load(text).digest == load_policy("default").digest, key
