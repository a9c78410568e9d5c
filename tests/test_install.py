"""Gatepost works when installed away from the checkout, from a wheel or from a git URL."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.third_party import ROOT, install_python, run, script_in, system_program

# Has no tools, and answers every request as it would `initialize`.
SERVER = """
import json, sys
for message in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "empty", "version": "1"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def wheel(folder):
    run(system_program("uv"), "build", "--wheel", "--out-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """A repository of what a commit of the working tree would hold."""
    git = system_program("git")
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".cache", ".*_cache", "__pycache__"))
    settings = ["-c", "user.name=Example", "-c", "user.email=example@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(git, *settings, *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_command_runs_the_demo_and_has_its_presets(source, tmp_path):
    environment = tmp_path / "environment"
    install_python(environment, [source(tmp_path / "source")])
    gatepost = script_in(environment, "gatepost")

    location = run(script_in(environment, "python"), "-c", "import gateway; print(gateway.__file__)", cwd=tmp_path)
    assert location.startswith(str(environment))
    assert "verif" in run(gatepost, "demo", cwd=tmp_path).lower()

    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}) + "\n"
    for preset in ("default", "strict", "monitor"):
        wrapper = [gatepost, "run", "--name", preset, "--policy", preset, "--", sys.executable, "-c", SERVER]
        with subprocess.Popen(wrapper, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as child:
            print(request, end="", file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline())["result"]["serverInfo"]["name"] == "empty"
