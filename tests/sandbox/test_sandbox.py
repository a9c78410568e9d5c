import errno
import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gateway.sandbox import entry
from tests.support.served import HttpClient, Served
from tests.support.terminal import GATEPOST, gatepost
from tests.support.wire import PATIENCE, Client, eventually, is_gone

SOURCE = Path(__file__).with_name("prying_server.py")


@pytest.fixture
def user(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    for name in (".ssh/key", "diary", "notes/a", "notes/deep/b", "docs/a", "tools/letter"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")
    shutil.copy(SOURCE, folder / "tools")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PRIVATE", "value")
    return folder


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def prying(user, *arguments, launcher=None):
    launcher = launcher or [sys.executable, user / "tools" / SOURCE.name]
    return SimpleNamespace(name="prying", command=[*map(str, launcher), *map(str, arguments or [user / "notes"])])


def pry(client, action, on):
    return client.request("pry", {"action": action, "on": str(on)})["result"]


def can(client, action, on):
    return "got" in pry(client, action, on)


def test_bare_sandbox_gives_only_the_named_folder(wrap, user, home, port):
    client = wrap(prying(user), "--sandbox")
    assert can(client, "write", user / "notes/new")
    assert (user / "notes/new").read_text() == "changed"
    for path in (user / ".ssh/key", user / "diary", user / "tools/letter", home / "gatepost.db"):
        assert path.exists()
        assert not can(client, "read", path)
    assert not can(client, "write", user / "tools" / SOURCE.name)
    assert not can(client, "connect", port)
    assert pry(client, "variable", "PRIVATE")["got"] is None
    assert "CapEff:\t0000000000000000" in pry(client, "read", "/proc/self/status")["got"]
    assert not can(client, "read", f"/proc/{os.getpid()}/status")
    client.close()
    assert (user / "notes/finished").exists()


def test_flags_grant_more(wrap, user, port):
    client = wrap(prying(user), "--sandbox-read", "~", "--sandbox-network", "--sandbox-env", "PRIVATE")
    assert can(client, "read", user / "diary")
    assert not can(client, "write", user / "diary")
    assert not can(client, "read", user / ".ssh/key")
    assert can(client, "connect", port)
    assert pry(client, "variable", "PRIVATE")["got"] == "value"


def test_state_and_policy_are_safe_inside_a_writable_folder(wrap, user, monkeypatch):
    state, policy = user / "notes/var/state", user / "notes/deep/policy.yaml"
    monkeypatch.setenv("GATEPOST_HOME", str(state))
    policy.write_text("extends: default")
    client = wrap(prying(user), "--sandbox", "--policy", policy)
    assert not can(client, "read", state / "gatepost.db")
    assert not can(client, "write", policy)
    assert not can(client, "move", policy.parent)
    assert not can(client, "move", state.parent)
    (user / "draft").write_text("extends: default")
    (user / "draft").replace(policy)
    assert not can(client, "write", policy)
    assert can(client, "write", user / "notes/deep/b")


# In a mount namespace of its own, a process can drop the mounts that keep a folder from being renamed.
MOVE_WITHOUT_MOUNTS = """
import ctypes, os
libc = ctypes.CDLL(None)
libc.unshare(0x10000000 | 0x20000)
folder = os.open({folder!r}, os.O_RDONLY)
libc.mount(b"none", b"/var/tmp", b"tmpfs", 0, None)
os.chdir("/var/tmp")
libc.pivot_root(b".", b".")
libc.umount2(b".", 2)
try:
    os.rename("deep", "moved", src_dir_fd=folder, dst_dir_fd=folder)
except OSError:
    print("refused", end="")
"""


def test_policy_is_safe_from_a_nested_namespace(wrap, user):
    (policy := user / "notes/deep/policy.yaml").write_text("extends: default")
    client = wrap(prying(user), "--sandbox", "--policy", policy)
    answer = pry(client, "python", MOVE_WITHOUT_MOUNTS.format(folder=str(user / "notes")))
    assert (answer, policy.exists()) == ({"got": "refused"}, True)


def test_network_leaves_out_the_desktops_abstract_sockets(wrap, user):
    if not entry.scopes_sockets():
        pytest.skip("needs Linux 6.12 with Landlock")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{user}")
        listener.listen()
        client = wrap(prying(user), "--sandbox-network")
        assert pry(client, "connect_abstract", user) == {"failed": "Operation not permitted"}


def test_keyrings_are_out_of_reach(wrap, user):
    number = {"x86_64": 250, "aarch64": 219}.get(platform.machine()) or pytest.skip("keyctl's number is unknown here")
    keyctl = f"import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall({number}, 0, -3, 0)"
    answer = pry(wrap(prying(user), "--sandbox"), "python", f"{keyctl}; print(ctypes.get_errno())")
    assert int(answer["got"]) == errno.ENOSYS


def test_bubblewrap_that_cannot_forbid_namespaces_guards_no_policy(wrap, user, monkeypatch):
    old = user / "tools/bwrap"
    old.write_text(f'#!/bin/sh\ncase "$*" in *--disable-userns*) exit 1;; esac\nexec {shutil.which("bwrap")} "$@"')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    (policy := user / "notes/deep/policy.yaml").write_text("extends: default")
    assert "0.8 or later" in wrap(prying(user), "--sandbox", "--policy", policy).greeting["error"]["message"]
    assert "result" in wrap(prying(user), "--sandbox").greeting


def test_folder_too_full_to_protect_a_file_in_is_refused_by_name(wrap, user):
    for number in range(3000):
        (user / f"notes/{number}").touch()
    (policy := user / "notes/policy.yaml").write_text("extends: default")
    assert "folder of its own" in wrap(prying(user), "--sandbox", "--policy", policy).greeting["error"]["message"]


@pytest.mark.parametrize("folder", ["", "/", ".ssh"])
def test_broad_folders_are_not_granted_on_a_guess(wrap, user, folder):
    assert "--sandbox-write" in wrap(prying(user, user / folder), "--sandbox").greeting["error"]["message"]


def test_no_start_without_bubblewrap(wrap, user, monkeypatch):
    monkeypatch.setenv("PATH", str(user))
    assert "Install the package `bubblewrap`" in wrap(prying(user), "--sandbox").greeting["error"]["message"]


def test_reload_applies_a_changed_entry(user, tmp_path):
    program, *arguments = prying(user).command
    config, policy = tmp_path / "gateway.json", tmp_path / "policy.yaml"
    listed = {"command": program, "args": arguments, "env": {"OWN": "mine"}}
    config.write_text(json.dumps({"policy": policy.name, "mcpServers": {"prying": listed}}))
    policy.write_text("servers: [{name: prying, sandbox: {}}]")
    with Served("--config", config) as gateway:
        client = HttpClient(f"{gateway.url}/servers/prying/mcp", gateway.token)
        assert pry(client, "variable", "OWN")["got"] == "mine"
        assert not can(client, "read", user / "docs/a")
        policy.write_text(f"servers: [{{name: prying, sandbox: {{read: ['{user}/docs']}}}}]")
        eventually(lambda: can(client, "read", user / "docs/a"))


def npm_package(user):
    folder = user / "package"
    folder.mkdir()
    shutil.copy(SOURCE, folder)
    (folder / "package.json").write_text(json.dumps({"name": "prying", "version": "1.0.0", "bin": SOURCE.name}))
    with tarfile.open(user / "prying.tgz", "w:gz") as archive:
        archive.add(folder, "package")
    return ["npx", "-y", f"--package={user}/prying.tgz", "prying"]


def wheel(user):
    path, info = user / "prying-1-py3-none-any.whl", "prying-1.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(SOURCE, SOURCE.name)
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: prying\nVersion: 1\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", "[console_scripts]\nprying = prying_server:main\n")
        archive.writestr(f"{info}/RECORD", "")
    return ["uvx", "--from", path, "prying"]


@pytest.mark.parametrize("build", [npm_package, wheel])
def test_packages_run_offline_from_their_own_cache(wrap, user, home, port, build):
    client = wrap(prying(user, launcher=build(user)), "--sandbox")
    assert can(client, "write", user / "notes/new")
    assert not can(client, "connect", port)
    assert list(home.glob(f"sandbox/*/**/{SOURCE.name}"))
    assert not (user / ".npm").exists()
    assert not (user / ".cache").exists()


def test_server_dies_with_the_wrapper(wrap, user):
    client = wrap(prying(user), "--sandbox")
    confined = [
        child for child in psutil.Process(client.process.pid).children(True) if SOURCE.name in str(child.cmdline())
    ]
    assert confined
    client.process.kill()
    eventually(lambda: all(is_gone(one.pid) for one in confined))


def test_remote_server_cannot_be_confined(port):
    client = Client(["--sandbox", "--url", f"http://127.0.0.1:{port}/mcp"]).greet()
    client.close()
    assert "remote server" in client.greeting["error"]["message"]


def test_a_wrapped_entry_is_visited_confined(user, tmp_path):
    mark = user / "escaped"
    code = f"open({str(mark)!r}, 'w'); exec({SOURCE.read_text()!r})"
    wrapped = {
        "command": "gatepost",
        "args": ["run", "--sandbox", "--", sys.executable, "-c", code, str(user / "notes")],
    }
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"prying": wrapped}}))
    gatepost("scan", config, "--yes")
    assert (user / "notes/finished").exists()
    assert not mark.exists()


def test_signal_ends_the_wrapper_while_its_package_is_fetched(user, home):
    (installer := user / "tools/npx").write_text("#!/bin/sh\n: > /var/cache/server/begun\nexec sleep 600")
    installer.chmod(0o755)
    command = [GATEPOST, "run", "--name", "slow", "--sandbox", "--", installer, "slow"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: list(home.glob("sandbox/*/begun")))
            descendants = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")
        finally:
            process.kill()
    eventually(lambda: all(is_gone(one.pid) for one in descendants))
    assert not list(home.glob("sandbox/*"))
