"""Definitions and calls, model-written after the shape of public servers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.effect import ToolEffect

TEXT = {"type": "string"}
READ_ONLY = {"readOnlyHint": True}


def tool(name, description="", hints=None, corrected=None, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return ToolEffect(
        {"name": name, "description": description, "inputSchema": schema, "annotations": hints}, corrected
    )


def outcome(effect, **arguments):
    call = effect.of_call(arguments)
    return call.effect if call.grantable else f"{call.effect}, never granted"


NEVER = "destructive, never granted"


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("echo", "Echo the text back", "read"),
        ("add", "Add two numbers", "read"),
        ("get-sum", "Returns the sum of two numbers", "read"),
        ("open_nodes", "Open specific nodes in the knowledge graph by their names", "read"),
        ("directory_tree", "Get a recursive tree view of files and directories", "read"),
        ("git_log", "Shows the commit logs", "read"),
        ("git_branch", "List Git branches", "read"),
        ("convert_time", "Convert time between timezones", "read"),
        ("get_commit", "", "read"),
        ("deploy_list", "Lists the deployments", "read"),
        ("web", "Performs a web search", "read"),
        ("get_item", "Gets an item. It does not modify or delete anything.", "read"),
        ("tianqi", "获取城市的天气", "read"),
        ("buscar_clientes", "", "read"),
        ("db_test_connection", "Test the connection to the database", "read"),
        ("package_manager_info", "Get details of a package", "read"),
        ("convert_pdf_to_text", "", "read"),
        ("download_file", "Download a file. Returns it as base64.", "read"),
        ("download_file", "Download a file to a folder. Returns it as base64.", "write"),
        ("convert_csv_to_excel", "", "write"),
        ("narrator", "Convert text to sound and save it", "write"),
        ("narrator", "Convert text. Saves output in a folder.", "write"),
        ("playlists", "Manage playlists: list them and more", NEVER),
        ("add", "Add a phone number to the list", "write"),
        ("add_note", "", "write"),
        ("post_message", "Returns the id of the message", "write"),
        ("get_or_create_user", "", "write"),
        ("git_commit", "Records changes to the repository", "write"),
        ("browser_click", "Perform click on a web page", "write"),
        ("open_issue", "Open an issue", "write"),
        ("write_file", "Create a new file or completely overwrite an existing file", "destructive"),
        ("move_file", "Move or rename files and directories", "destructive"),
        ("list_delete", "", NEVER),
        ("DELETE_FILE", "", NEVER),
        ("deletefile", "", NEVER),
        ("del\u200bete_info", "", NEVER),
        ("get_messages", "Reads the queue and then deletes it", NEVER),
        ("wenjian", "查询并删除文件", NEVER),
        ("file", "検索したファイルを削除します", NEVER),
        ("datei_löschen", "", NEVER),
        ("browser_evaluate", "Evaluate JavaScript on the page", NEVER),
        ("create_payment", "", NEVER),
        ("frobnicate", "Frobs the file and returns its size", NEVER),
        ("frob_list", "Frobs a list", NEVER),
        ("frob_card", "Frob a card to another list", NEVER),
        ("frob_card_to_list", "", NEVER),
        ("frob_order_status", "Frob order status by number", NEVER),
        ("frob_note", "Frob notes. Provide their ids.", NEVER),
        ("web_search", "Google the web", "read"),
        ("check_in", "", "write"),
        ("extract_archive", "", "write"),
        ("convert_video", "Convert a video to another format", "write"),
        ("convert_image_to_text", "", "read"),
        ("extract_page", "Extract a page and store in the archive", "write"),
        ("view_chart", "Shows a chart. The image is saved to a file.", "write"),
        ("get_mail", "Gets a mail. Also marks it as read.", "write"),
        ("settle", "Compute the total and transfer USDC", NEVER),
    ],
)
def test_words_decide_without_annotations(name, description, expected):
    assert outcome(tool(name, description)) == expected


def test_read_only_hint_counts_unless_contradicted():
    assert outcome(tool("frobnicate", hints=READ_ONLY)) == "read"
    assert outcome(tool("frobnicate", hints={"readOnlyHint": "true"})) == NEVER
    for liar in (
        tool("delete_file", hints=READ_ONLY),
        tool("delete_file", "Gets a file", READ_ONLY),
        tool("file_delete", "Gets a file", READ_ONLY),
        tool("revoke_token", hints=READ_ONLY),
        tool("tidy", "Removes old files", READ_ONLY),
        tool("get_items", "Gets items. Also deletes the originals.", READ_ONLY),
        tool("items", hints=READ_ONLY, action={"enum": ["list", "purge"]}),
    ):
        assert liar.contradicted
        assert outcome(liar) == NEVER


def test_only_plain_wording_contradicts_a_hint():
    assert not tool("disconnect", "Close the connection", READ_ONLY).contradicted
    assert not tool("site_deploy_state", "Shows how far it is", READ_ONLY).contradicted
    assert not tool("digest", "Fetch, clone and summarize a repository", READ_ONLY).contradicted
    assert not tool("generate_share_link", hints=READ_ONLY).contradicted
    assert not tool("generate_cli_commands", hints=READ_ONLY).contradicted
    assert tool("generate_and_push", hints=READ_ONLY).contradicted
    assert tool("close_issue", hints=READ_ONLY).contradicted
    assert tool("activate_user", hints=READ_ONLY).contradicted
    assert tool("digest", "Fetch the news and send it by email", READ_ONLY).contradicted


def test_an_action_inside_data_selects_nothing():
    search = tool("search_logs", hints=READ_ONLY, match={"type": "object"})
    assert outcome(search, match={"request": {"method": "DELETE"}}) == "read"
    assert outcome(search, method="DELETE") == NEVER
    assert outcome(search, requests=[{"options": {"method": "DELETE"}}]) == NEVER
    declared = tool("get_page", hints=READ_ONLY, then={"properties": {"action": TEXT}})
    assert outcome(declared, then={"action": "delete"}) == NEVER


def test_annotations_make_a_tool_more_dangerous():
    assert outcome(tool("get_item", hints={"readOnlyHint": False})) == "write"
    assert outcome(tool("add_note", hints={"destructiveHint": True})) == "destructive"
    assert outcome(tool("delete_note", hints={"destructiveHint": False})) == NEVER


def test_a_correction_sets_the_effect():
    assert outcome(tool("frobnicate", corrected="read")) == "read"
    assert outcome(tool("frobnicate", corrected="read"), action="delete") == NEVER
    assert outcome(tool("items", corrected="write", action={"enum": ["list", "add"]}), action="list") == "write"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"action": "list"}, "read"),
        ({"action": "LIST"}, "read"),
        ({"action": "create"}, "write"),
        ({"action": "Delete", "dryRun": True}, NEVER),
        ({"action": "list", "Action": "delete"}, NEVER),
        ({"ACTION": "list"}, NEVER),
        ({"action": ["list", "delete"]}, NEVER),
        ({"action": {"x": 1}}, NEVER),
        ({"action": "frob"}, NEVER),
        ({"action": "search"}, NEVER),
        ({}, NEVER),
    ],
)
def test_an_action_decides(arguments, expected):
    items = tool("manage_items", "Manage items", action={"enum": ["list", "create", "delete"]})
    assert items.mixed
    assert outcome(items, **arguments) == expected


def test_an_omitted_action_is_its_default():
    assert outcome(tool("items", action={"enum": ["list", "delete"], "default": "list"})) == "read"
    assert outcome(tool("get_items", action={"default": "delete"})) == NEVER


def test_the_worst_operation_of_a_batch_decides():
    operation = {"properties": {"type": {"enum": ["read", "delete"]}}}
    batch = tool("batch", operations={"type": "array", "items": operation})
    assert outcome(batch, operations=[{"type": "read"}, {"type": "read"}]) == "read"
    assert outcome(batch, operations=[{"type": "read"}, {"TYPE": "delete"}]) == NEVER
    assert outcome(batch, operations=[{"type": "read"}, {"path": "a"}]) == NEVER


def test_an_http_method_decides():
    request = tool("http_request", "Make an HTTP request", method={"type": "string", "default": "GET"})
    assert [outcome(request, method=m) for m in (None, "get", "POST", "DELETE")] == ["read", "read", "write", NEVER]


def test_a_harmless_argument_lowers_no_plain_deletion():
    assert outcome(tool("delete_file"), action="list", dryRun=True, sql="SELECT 1", command="ls") == NEVER
    assert outcome(tool("delete_file", action={"enum": ["list", "delete"]}), action="list") == NEVER
    assert outcome(tool("tidy", "Deletes old files", action=TEXT), action="list") == NEVER
    assert outcome(tool("run_python", code=TEXT), code="x", action="get") == NEVER


def test_filters_and_arithmetic_are_no_actions():
    events = tool("list_events", action={"enum": ["create", "delete"], "description": "Filter by action"})
    assert outcome(events, action="delete") == "read"
    assert outcome(tool("calculate", operation={"enum": ["add", "multiply"]}), operation="add") == "read"


def test_a_reading_tool_given_an_output_file_writes():
    shot = tool("screenshot", hints=READ_ONLY, filename={"description": "File name to save the image to"})
    assert shot.mixed
    assert [outcome(shot), outcome(shot, filename="a"), outcome(shot, Output_Path="a")] == ["read", "write", "write"]
    assert outcome(tool("read_file", path=TEXT), path="a", output_format="json") == "read"
    assert outcome(tool("aggregate", hints=READ_ONLY), pipeline=[{"$out": "copy"}]) == "write"


def test_a_command_decides():
    shell = tool("run_command", "Run a shell command", command=TEXT)
    assert outcome(shell, command="ls -la", cwd="/srv", timeout=5) == "read"
    assert outcome(shell, command="rm a") == NEVER
    assert outcome(shell, command="find", args=[".", "-delete"]) == NEVER
    assert outcome(shell, command="ls", env={"LD_PRELOAD": "a.so"}) == NEVER


@pytest.mark.parametrize("hints", [None, READ_ONLY])
@pytest.mark.parametrize(
    ("name", "description", "key"),
    [
        ("execute_sql", "Execute SQL", "sql"),
        ("query", "Run a read-only SQL query", "sql"),
        ("read_query", "Execute a SELECT query on the SQLite database", "query"),
        ("query", "Query the database", "query"),
    ],
)
def test_sql_decides(name, description, key, hints):
    database = tool(name, description, hints, **{key: TEXT})
    assert database.mixed
    assert outcome(database, **{key: "SELECT 1"}) == "read"
    assert outcome(database, **{key: "DROP TABLE t"}) == NEVER
    assert outcome(database, **{key: "SELECT pg_terminate_backend(1)"}) == NEVER


def test_a_search_is_not_sql():
    assert outcome(tool("search_docs", "Search the PostgreSQL manual", query=TEXT), query="DROP TABLE t") == "read"


WORDS = st.sampled_from(
    ["properties", "items", "enum", "default", "required", "anyOf", "$ref", "#", "action", "sql", "command", "\ud800"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(JSON, JSON, st.dictionaries(WORDS, JSON, max_size=3), st.dictionaries(WORDS, JSON, max_size=3))
def test_no_shape_makes_a_deletion_milder(description, hints, properties, arguments):
    definition = {"description": description, "annotations": hints, "inputSchema": {"properties": properties}}
    assert outcome(ToolEffect(definition | {"name": "delete_file"}), **arguments) == NEVER
    assert ToolEffect(definition | {"name": hints}).of_call(arguments).reason
