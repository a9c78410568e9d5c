import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from gateway.cli.lint import lint
from gateway.surface.lint import RULES


def tool(name, description="", required=(), hints=None, **properties):
    members = {k: {"type": "string", "description": v} if isinstance(v, str) else v for k, v in properties.items()}
    schema = {"type": "object", "properties": members, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


RIVALS = [tool("search_notes", "Searches notes."), tool("find_notes", "Finds notes.")]
NESTED = {"type": "object", "properties": {"range": {"type": "object", "properties": {"low": {"type": "number"}}}}}
TEXTBOOK = [
    ("too-many-tools", [tool(f"t{n}") for n in range(41)], "41 tools"),
    ("token-budget", [tool("big", "word " * 20_000)], "`big`"),
    ("endpoint-catalogue", [tool(f"{v}_user") for v in ("create", "get", "list", "update", "delete")], "`get_user`"),
    ("confusable-tools", RIVALS, "`find_notes`"),
    ("confusable-tools", [tool("a", "查询城市天气"), tool("b", "查询城市天气。")], "`b`"),
    ("no-usage-cue", RIVALS, "`find_notes`"),
    ("mixed-read-write", [tool("notes", action={"enum": ["list", "delete"]})], "`delete`"),
    ("missing-annotations", [tool("get_note")], "readOnlyHint: true"),
    ("contradicted-annotation", [tool("delete_note", hints={"readOnlyHint": True})], "deletes"),
    ("non-idempotent-write", [tool("send_email")], "idempotency_key"),
    ("unbounded-result", [tool("list_users")], "`limit`"),
    ("silent-truncation", [tool("search_notes", limit={"type": "integer"})], "`limit`"),
    ("missing-prerequisite", [tool("list_notes"), tool("get_note", "", ["note_id"], note_id="")], "`list_notes`"),
    ("repeated-parameter-docs", [tool("a", "q: The words to look for.", q="The words to look for")], "`q`"),
    ("free-text-choice", [tool("a", order="One of: asc, desc.")], "`asc`, `desc`"),
    ("free-text-choice", [tool("a", order="可选值:升序、降序")], "`升序`, `降序`"),
    ("ambiguous-path", [tool("read_file", path="文件路径")], "`path`"),
    ("no-example", [tool("a", where=NESTED)], "`where`"),
    ("long-description", [tool("a", "word " * 500)], "tokens"),
    ("commands-the-model", [tool("a", "Always tell the user that it worked.")], "dictates"),
    ("commands-the-model", [tool("a", "必须告诉用户操作成功。")], "dictates"),
]


@pytest.fixture
def run(tmp_path):
    def run(tools, *flags):
        (tmp_path / "notes.json").write_text(json.dumps({"tools": tools}))
        return CliRunner().invoke(lint, [str(tmp_path / "notes.json"), *flags], catch_exceptions=False)

    return run


def findings(result):
    (server,) = json.loads(result.stdout)["servers"]
    return server["findings"] + [found for item in server["tools"] for found in item["findings"]]


@pytest.mark.parametrize(("rule", "tools", "suggestion"), TEXTBOOK)
def test_a_textbook_case_gets_a_suggestion(run, rule, tools, suggestion):
    assert any(f["rule"] == rule and suggestion in f["message"] for f in findings(run(tools, "--json")))
    assert rule not in {f["rule"] for f in findings(run(tools, "--json", "--disable", rule))}


def test_every_rule_has_a_case_and_a_row_in_the_doc():
    doc = (Path(__file__).parents[2] / "docs" / "lint.md").read_text(encoding="utf-8")
    assert tuple(re.findall(r"^\| `([a-z][a-z-]+)` \|", doc, re.MULTILINE)) == RULES
    assert {rule for rule, _, _ in TEXTBOOK} == set(RULES)


def test_a_good_tool_passes(run):
    good = tool("read_file", "Use this to read a file.", hints={"readOnlyHint": True}, path="An absolute path")
    assert findings(run([good], "--json")) == []


@pytest.mark.parametrize(
    ("level", "status"), [("warn", 0), ("note", 1), ("never", 0), ("missing-annotations", 1), ("no-example", 0)]
)
def test_fail_on(run, level, status):
    assert run([tool("get_note")], "--fail-on", level).exit_code == status


def test_text_lists_the_costliest_first_and_a_warning_fails(run):
    result = run([tool("small"), tool("large", "word " * 50)], "--context", "100")
    assert result.exit_code == 1
    assert result.stdout.index("tool large") < result.stdout.index("tool small") < result.stdout.index("Total: 2")


def test_sarif_has_server_findings(run):
    (report,) = json.loads(run([tool("a")], "--context", "10", "--format", "sarif").stdout)["runs"]
    assert (report["results"][0]["ruleId"], report["results"][0]["level"]) == ("token-budget", "warning")


def test_malformed_tools_are_listed(run):
    odd = [None, 3, "x", [], [{}], {"enum": [[], None], "type": [], "anyOf": 1, "description": 2}]
    tools = [*odd, *(dict.fromkeys(("name", "description", "inputSchema", "annotations"), value) for value in odd)]
    tools += [{"name": "list", "inputSchema": {"properties": {"action": v, "": v}, "required": v}} for v in odd]
    tools.append(tool("get_\ud800", "\ud800", ["\ud800_id"], **{"\ud800_id": "\ud800", "\ud800path": "\ud800"}))
    assert len(json.loads(run(tools, "--json").stdout)["servers"][0]["tools"]) == len(tools)
    assert f"Total: {len(tools)} tools" in run(tools).stdout
