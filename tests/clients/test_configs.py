import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.clients import Launch, SavedFile, configured_servers
from gateway.clients.jsonc import as_json
from gateway.errors import GatepostError
from gateway.policy import load_policy
from gateway.relay.servers import ServerEntry

LOCAL = '{"command": "srv", "args": ["a", 1], "env": {"K": "v"}}'
URL = "https://mcp.example.com/mcp"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "t0")

    def servers(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return configured_servers(SavedFile(path, load_policy("default").limits))

    return servers


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("claude_desktop_config.json", '{"mcpServers": {"s": LOCAL}}', 1),
        (".claude.json", '{"projects": {"/p": {"mcpServers": {\n"s": LOCAL}}}}', 2),
        (".vscode/mcp.json", '// mine\n{"servers": { /* a, } */\n"s": LOCAL, // b\n},\n"inputs": [1,],}', 3),
        ("settings.json", '{"mcp": {"servers": {"s": LOCAL}}}', 1),
        ("settings.json", '{"mcp.servers": {"s": LOCAL}}', 1),
        ("settings.json", '{"tools": {}, "context_servers": {"s": LOCAL}}', 1),
        ("zed.json", '{"context_servers": {"s": {"command": {"path": "srv", "args": ["a",1], "env": {"K":"v"}}}}}', 1),
        ("config.toml", '# c\n[mcp_servers.s]\ncommand = "srv"\nargs = ["a", "1"]\n[mcp_servers.s.env]\nK = "v"', 2),
        ("serve.yaml", "port: 1\nmcpServers:\n  s: {command: srv, args: [a, 1], env: {K: v}}", 2),
        (
            "mcp.json",
            '{"mcpServers": {"s": {"type": "odd", "command": "C:\\\\bin\\\\gatepost.exe", "env": {"K": "v"},'
            ' "args": ["run", "--name=n", "--policy", "strict", "--", "srv", "a", "1"]}}}',
            1,
        ),
    ],
)
def test_every_form_gives_the_same_server(read, name, text, line, saved):
    (server,) = read(name, saved(text.replace("LOCAL", LOCAL)))
    assert (server.name, server.file.line(server.keys)) == ("s", line)
    assert Launch.of(server).entry() == ServerEntry(command="srv", args=("a", "1"), env={"K": "v"}, cwd="")


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        (".mcp.json", {"url": URL, "headers": {"Authorization": "${UNSET:-Bearer} ${TOKEN}"}}),
        ("mcp_config.json", {"serverUrl": URL, "headers": {"Authorization": "Bearer ${env:TOKEN}"}}),
        (".gemini/settings.json", {"httpUrl": URL, "headers": {"Authorization": "Bearer $TOKEN"}}),
        ("codex.json", {"url": URL, "bearer_token_env_var": "TOKEN"}),
        (
            "claude_desktop_config.json",
            {
                "command": "gatepost",
                "args": ["run", "--url", URL, "--header", "Authorization: Bearer ${OWN}"],
                "env": {"OWN": "t0"},
            },
        ),
    ],
)
def test_remote_entries(read, name, entry):
    (server,) = read(name, json.dumps({"mcpServers": {"s": entry}}))
    assert Launch.of(server).entry() == ServerEntry(url=URL, headers={"Authorization": "Bearer t0"})


def test_files_and_folders_in_placeholders(read, tmp_path):
    (tmp_path / ".env").write_text('A="one two"\n')
    (tmp_path / "key").write_text("k\n")
    entry = {"command": "${workspaceFolder}", "args": ["${file:key}"], "envFile": "${workspaceFolder}/.env"}
    (server,) = read(".vscode/mcp.json", json.dumps({"servers": {"s": entry}}))
    assert Launch.of(server).entry() == ServerEntry(command=str(tmp_path), args=("k",), env={"A": "one two"}, cwd="")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "x", "args": ["${input:key}"]}, "only the client knows"),
        ({"command": "${GATEPOST_HOME}"}, "never reaches a server"),
        ({"command": "x", "args": "a b"}, "args"),
        ({"settings": {}}, "neither a command nor a URL"),
        (3, "cannot be read"),
    ],
)
def test_an_unusable_entry_names_its_cause(read, entry, cause):
    (server,) = read("mcp.json", json.dumps({"servers": {"s": entry}}))
    with pytest.raises(GatepostError, match=cause):
        Launch.of(server).entry()


def test_a_syntax_error_names_its_line(read):
    with pytest.raises(GatepostError, match="line 3"):
        read("mcp.json", '/* one\ntwo */ {"servers": {}\n"inputs": []}')


_TEXT = st.lists(st.sampled_from(["//", "/*", "*/", ",", "}", "]", '"', "\\", " ", "é", "a"]), max_size=4).map("".join)
_VALUES = st.recursive(_TEXT | st.integers() | st.none(), lambda v: st.lists(v) | st.dictionaries(_TEXT, v))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(_VALUES, st.sampled_from(["", ' // "c", ]', " /* , } */"]))
def test_comments_and_trailing_commas_change_no_value_and_no_offset(value, comment):
    lines = json.dumps([value], indent=1, ensure_ascii=False).split("\n")
    typed = [line + "," * (not line.endswith((",", "[", "{"))) + comment for line in lines[:-1]]
    data = "\n".join([*typed, "]"]).encode()
    assert json.loads(as_json(data)) == [value]
    assert len(as_json(data)) == len(data)
