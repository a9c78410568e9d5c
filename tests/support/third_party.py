"""Other people's programs, for tests and benchmarks: pinned, installed into .cache/ on first use.

Start them through `isolated` in network.py. `python -m tests.support.third_party` installs all of them ahead of time.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache"

# One environment a line. The SDK is pinned too, because its major releases break the programs that use it.
PYPI = {
    "servers": ["mcp-server-git==2026.10.19", "mcp-server-time==2026.10.19", "mcp==2.4.1"],
    "sdk-1": ["mcp==1.30.0"],
    "lasso": ["mcp-gateway==1.2.1", "mcp==1.30.0"],
    "fastmcp": ["fastmcp==4.2.12", "mcp==2.4.1"],
    "mcp-proxy": ["mcp-proxy==0.13.0", "mcp==1.30.0"],
}
NPM = {
    "servers": [
        "@modelcontextprotocol/server-everything@2026.8.31",
        "@modelcontextprotocol/server-filesystem@2026.8.31",
        "@modelcontextprotocol/server-memory@2026.8.31",
        "@modelcontextprotocol/sdk@1.32.3",
    ],
    "conformance": ["@modelcontextprotocol/conformance@0.2.0-alpha.12"],
    "sarif": ["@microsoft/jest-sarif@1.0.0-beta.0"],
    "supergateway": ["supergateway@4.0.0"],
}


def system_program(name):
    """The program's path. Without it the test is skipped, except in CI, where that would hide a missing install."""
    if path := shutil.which(name):
        return path
    return _unavailable(f"{name} is not installed, or not on PATH")


def recent_node():
    """Node.js 22 or later: the one that .ci/run fetched, or else the system's."""
    node = shutil.which("node", path=CACHE / "tools" / "node" / "bin") or system_program("node")
    version = run(node, "--version").strip()
    if int(version.removeprefix("v").partition(".")[0]) < 22:
        _unavailable(f"This needs Node.js 22 or later, and {node} is {version}. .ci/run fetches a newer one")
    return node


def _unavailable(reason):
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(reason)


def pypi_program(environment, name="python"):
    return script_in(_installed("pypi", environment, PYPI[environment], install_python), name)


def npm_folder(environment):
    """The folder that holds the environment's node_modules."""
    system_program("node")
    return _installed("npm", environment, NPM[environment], _install_node)


def npm_program(environment, name):
    return shutil.which(name, path=npm_folder(environment) / "node_modules" / ".bin")


def script_in(virtual_environment, name):
    return str(virtual_environment / ("Scripts" if os.name == "nt" else "bin") / name)


def install_python(folder, requirements):
    """Make a virtual environment as a user's would be: nothing editable, bytecode compiled."""
    uv = system_program("uv")
    run(uv, "venv", "--clear", "--python", sys.executable, folder)
    run(uv, "pip", "install", "--compile-bytecode", "--python", script_in(folder, "python"), *requirements)


def run(*command, statuses=(0,), **options):
    """Run a command to its end and return its output; a failure shows all that it printed."""
    done = subprocess.run([*map(str, command)], capture_output=True, encoding="utf-8", **options)
    assert done.returncode in statuses, f"{done.args} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def _install_node(folder, packages):
    run(system_program("npm"), "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *packages)


def _installed(registry, environment, packages, install):
    digest = hashlib.sha256(repr((packages, sys.version)).encode()).hexdigest()[:8]
    folder = CACHE / f"{registry}-{environment}-{digest}"
    complete = folder / ".complete"
    CACHE.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder, packages)
            complete.touch()
    return folder


if __name__ == "__main__":
    for name in PYPI:
        print(pypi_program(name))
    for name in NPM:
        print(npm_folder(name))
