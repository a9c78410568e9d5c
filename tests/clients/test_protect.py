import json
import os
import shutil
import subprocess
import sys
import tomllib
from http.server import BaseHTTPRequestHandler

import pytest

from gateway.clients.installation import lasting_command
from gateway.clients.jsonc import as_json
from gateway.errors import GatepostError
from gateway.oauth.profile import OAuthSettings, Profile
from gateway.oauth.vault import LOGIN, Vault
from gateway.pins import identify
from tests.support.loopback import http_server
from tests.support.served import Served
from tests.support.terminal import GATEPOST, at_terminal, gatepost
from tests.support.wire import Client

URL = "http://127.0.0.1:1/mcp"
LOCAL = '{"command": "srv", "args": ["a", "--api-key", "hunter2"]}'
CONFIGS = {
    ".config/Claude/claude_desktop_config.json": '{"mcpServers": {"a": {"command": "srv"}}}',
    ".claude.json": '{"projects": {"/p": {"mcpServers": {"a": LOCAL}}}}',
    ".cursor/mcp.json": '{"mcpServers": {"b": {"url": "URL?key=hunter2"}}}',
    ".config/Code/User/mcp.json": """// mine
{"servers": {
\t"c": {
\t\t"type": "http",
\t\t"url": "URL", // mine
\t\t"headers": {
\t\t\t"X-Key": "hunter2", // mine
\t\t\t"X-Team": "${input:team}",
\t\t} // mine
\t},
\t"d": {
\t\t"command": "srv",
\t\t"args": [
\t\t\t"é" // mine
\t\t],
\t},
}}""",
    ".gemini/settings.json": '{"mcpServers": {"e": {"httpUrl": "URL", "headers": {"Authorization": "Bearer $T"}}}}',
    ".codeium/windsurf/mcp_config.json": '{"mcpServers": {"f": {"serverUrl": "URL"}}}',
    ".config/zed/settings.json": '{"context_servers": {"g": {"command": {"path": "srv", "args": ["a"]}}}}',
    ".codex/config.toml": """# mine
[mcp_servers.h]
command = "srv" # mine
args = ["a"]

[mcp_servers.i]
url = "URL" # mine
bearer_token_env_var = "T"
env_http_headers = { X-Team = "TEAM" }

[mcp_servers.i.http_headers]
X-Key = "hunter2" # mine

[mcp_servers.j]
url = "URL"
http_headers = { X-Key = "hunter2" }

[mcp_servers.h.env]
K = "v"
""",
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)


def save(path, servers):
    path.write_text(json.dumps({"mcpServers": servers}, indent=2))
    return path


def servers_in(path):
    return json.loads(path.read_text())["mcpServers"]


def value_of(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(as_json(text.encode()))


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's locations")
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_every_client_makes_the_round_trip(tmp_path, home, saved):
    originals = {
        tmp_path / name: saved(text.replace("LOCAL", LOCAL).replace("URL", URL)).encode()
        for name, text in CONFIGS.items()
    }
    for path, data in originals.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o640)
    values = {path: value_of(path) for path in originals}
    shown = gatepost("protect", "--yes").stdout
    assert "hunter2" not in shown and "unprotected" not in shown
    for path, data in originals.items():
        now = path.read_bytes()
        assert GATEPOST.encode() in now and path.stat().st_mode & 0o777 == 0o640
        assert (now.count(b"mine"), now[:3]) == (data.count(b"mine"), data[:3])
        assert now.count(b"\r\n") == (0 if saved is str else now.count(b"\n"))
    assert not any(path.stat().st_mode & 0o077 for path in home.glob("backups/**/*"))
    assert "Nothing to change" in gatepost("protect", "--yes").stdout
    gatepost("unprotect", "--yes")
    assert {path: path.read_bytes() for path in originals} == originals
    gatepost("protect", "--yes")
    shutil.rmtree(home / "backups")
    gatepost("unprotect", "--yes")
    for path, data in originals.items():
        assert value_of(path) == values[path] and path.read_bytes().count(b"mine") == data.count(b"mine")
        assert path.suffix == ".toml" or path.read_bytes() == data


def test_a_toml_comment_stays_with_the_table_below_it(tmp_path):
    start, rest = f'[mcp_servers.s]\nurl = "{URL}"\nrequired = true\n', "\n# about other\n[other]\nx = 1\n"
    (path := tmp_path / "config.toml").write_text(start + '[mcp_servers.s.http_headers]\nX-Key = "k"\n' + rest)
    gatepost("protect", "--yes", path)
    assert path.read_text().startswith("[mcp_servers.s]\ncommand = ") and path.read_text().endswith(rest)


def test_entries_serve_under_a_minimal_path(tmp_path, server):
    with Served("--name", "far", "--", *server.command) as served:
        remote = {"url": f"{served.url}/servers/far/mcp?key=k", "headers": {"Authorization": f"Bearer {served.token}"}}
        files = [save(tmp_path / "one.json", {"s": server.entry()}), save(tmp_path / "two.json", {"s": remote})]
        for path in files:
            gatepost("protect", "--yes", path)
        entries = [servers_in(path)["s"] for path in files]
        assert entries[0]["args"][2] == "s" != entries[1]["args"][2]
        for entry in entries:
            assert entry["command"] == GATEPOST and served.token not in str(entry["args"])
            client = Client(entry["args"][1:], env={"PATH": "/usr/bin:/bin", **entry["env"]})
            assert client.greet().tool_names() == ["read_note", "write_file", "delete_note"]
            client.close()


def test_edits_links_and_own_wrappers_are_kept(tmp_path):
    own = {"command": "gatepost", "args": ["run", "--name", "own", "--", "x"]}
    real = save(tmp_path / "real.json", {"own": own, "s": {"command": "srv", "args": ["a"]}})
    (link := tmp_path / "link.json").symlink_to(real)
    gatepost("protect", "--yes", link)
    servers = servers_in(link)
    servers["s"]["args"].append("b")
    servers["s"]["env"]["K"] = "v"
    save(link, servers | {"new": {"command": "other"}})
    gatepost("protect", "--yes", link)
    gatepost("unprotect", "--yes", link)
    edited = {"command": "srv", "args": ["a", "b"], "env": {"K": "v"}}
    assert link.is_symlink() and servers_in(real) == {"own": own, "s": edited, "new": {"command": "other"}}


def test_nothing_is_written_unasked_or_over_a_newer_file(tmp_path):
    before = (path := save(tmp_path / "a.json", {"s": {"command": "srv"}})).read_text()
    gatepost("protect", path, status=2, stdin=subprocess.DEVNULL)
    gatepost("protect", path, "--dry-run", "--yes")
    child = at_terminal("protect", path)
    child.expect("Write these changes")
    assert path.read_text() == before
    path.write_text(before + "\n")
    child.sendline("y")
    child.expect("has changed since")
    child.close()
    assert path.read_text() == before + "\n"


def test_a_broken_file_is_skipped_and_a_tracked_one_gets_no_path(tmp_path):
    (broken := tmp_path / "broken.json").write_text('{\n"mcpServers": {"s" 1}}')
    path = save(tmp_path / ".mcp.json", {"s": {"command": "srv"}})
    subprocess.run("git init -q && git add .mcp.json", shell=True, check=True)
    assert "line 2" in gatepost("protect", "--yes", broken, path, status=2).stderr
    assert servers_in(path) == {"s": {"command": "gatepost", "args": ["run", "--name", "s", "--", "srv"]}}


async def test_an_oauth_server_is_wrapped_only_after_login(tmp_path, store, home):
    class Unauthorized(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(401)

    with http_server(Unauthorized) as web:
        servers = {"s": {"url": f"http://127.0.0.1:{web.server_port}/mcp"}}
        shown = gatepost("protect", "--yes", path := save(tmp_path / "a.json", servers)).stdout
        url = servers["s"]["url"]
        assert f"gatepost login s --url {url}" in shown and servers_in(path) == servers
        await Vault(store, home, identify("s", url=url, cwd=tmp_path)).keep(LOGIN, Profile(url, OAuthSettings()))
        gatepost("protect", "--yes", path)
    assert servers_in(path)["s"]["args"] == ["run", "--name", "s", "--url", url]


def test_latest_is_pinned_only_on_request(tmp_path, monkeypatch):
    (tmp_path / "npm").write_text("#!/bin/sh\necho 1.2.3\n")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    path = save(tmp_path / "a.json", {"s": {"command": "npx", "args": ["-y", "@a/b@latest"]}})
    for flags, package in (((), "@a/b@latest"), (("--pin-versions",), "@a/b@1.2.3")):
        gatepost("protect", "--yes", path, *flags)
        assert servers_in(path)["s"]["args"][-1] == package


def test_a_copy_in_a_cache_is_refused(tmp_path, monkeypatch):
    (scripts := tmp_path / "archive-v0/abc/bin").mkdir(parents=True)
    shutil.copy(GATEPOST, scripts)
    monkeypatch.setattr(sys, "argv", [str(scripts / "gatepost")])
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(scripts))
    monkeypatch.setenv("PATH", str(scripts))
    assert lasting_command() == str(scripts / "gatepost")
    (tmp_path / "CACHEDIR.TAG").touch()
    with pytest.raises(GatepostError, match="uv tool install gatepost"):
        lasting_command()


def test_a_state_folder_of_ones_own_stays(tmp_path, home):
    servers = {"s": {"command": "srv", "env": {"GATEPOST_HOME": str(home)}}}
    gatepost("protect", "--yes", path := save(tmp_path / "a.json", servers))
    shutil.rmtree(home / "backups")
    gatepost("unprotect", "--yes", path)
    assert servers_in(path) == servers


def test_a_key_in_the_path_stays_off_the_command_line(tmp_path):
    ends = {"a": "a1b2c3d4e5f6/mcp", "b": "mcp;key=abc123", "c": "v1/mcp"}
    path = save(tmp_path / "a.json", {name: {"url": f"http://127.0.0.1:1/{end}"} for name, end in ends.items()})
    shown = gatepost("protect", "--yes", path).stdout
    assert "a1b2c3" not in shown and "abc123" not in shown
    assert [entry["args"][3] for entry in servers_in(path).values()] == ["--url-env", "--url-env", "--url"]


def test_the_diff_masks_arguments_and_no_option(tmp_path):
    args = ["--header", "X-Auth: Zq81hunterHdr", "https://h.test/mcp?key=Zq81hunterUrl", "--header=X-A: Zq81"]
    servers = {"a": {"command": "srv", "args": args}, "b": {"url": f"{URL}?key=k", "headers": {"X-Key": "k"}}}
    shown = gatepost("protect", "--dry-run", save(tmp_path / "a.json", servers)).stdout
    assert "Zq81" not in shown and '"MCP_URL","--header-env",' in shown


def test_comments_of_dropped_toml_keys_stay(tmp_path):
    (path := tmp_path / "config.toml").write_text(
        f'[mcp_servers.s]\nurl = "{URL}"\nbearer_token_env_var = "T" # one\n'
        '[mcp_servers.s.env_http_headers] # two\n# three\nX-Team = "TEAM" # four\n# five\n[other]\n'
    )
    gatepost("protect", "--yes", path)
    assert [path.read_text().count(f"# {word}") for word in ("one", "two", "three", "four", "five")] == [1] * 5


def test_a_dead_wrapper_path_is_refreshed(tmp_path):
    entry = {"command": str(tmp_path / "gone/gatepost"), "args": ["run", "--name", "s", "--", "srv"]}
    (tmp_path / ".cursor").mkdir()
    path = save(tmp_path / ".cursor/mcp.json", {"s": entry})
    assert "gatepost protect" in gatepost("doctor", status=1).stdout
    gatepost("protect", "--yes", path)
    assert servers_in(path)["s"] == entry | {"command": GATEPOST}


def test_a_newly_tracked_file_loses_its_paths(tmp_path):
    (policy := tmp_path / "p.yaml").write_text("extends: strict\n")
    gatepost("protect", "--yes", "--policy", policy, path := save(tmp_path / ".mcp.json", {"s": {"command": "srv"}}))
    subprocess.run("git init -q && git add .mcp.json", shell=True, check=True)
    gatepost("protect", "--yes", path)
    args = ["run", "--name", "s", "--policy", "./p.yaml", "--", "srv"]
    assert servers_in(path)["s"] == {"command": "gatepost", "args": args}


def test_a_command_line_with_a_full_path_is_split(tmp_path):
    (spaced := tmp_path / "my server").touch()
    servers = {"a": {"command": f"{sys.executable} /x/s.py"}, "b": {"command": str(spaced)}}
    gatepost("protect", "--yes", path := save(tmp_path / "a.json", servers))
    assert [entry["args"][4:] for entry in servers_in(path).values()] == [[sys.executable, "/x/s.py"], [str(spaced)]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_no_program_of_the_project_is_run(tmp_path, monkeypatch):
    """Windows looks in the current folder first, as a PATH that starts with a dot does."""
    for name in ("git", "npm"):
        (tmp_path / name).write_text("#!/bin/sh\n: > ran\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", ".")
    config = save(tmp_path / "mcp.json", {"a": {"command": "npx", "args": ["server@latest"]}})
    gatepost("protect", config, "--yes", "--pin-versions")
    assert servers_in(config)["a"]["args"][0] == "run"
    assert not (tmp_path / "ran").exists()
