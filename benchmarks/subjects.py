"""What the suites share: the upstream, an installed Gatepost, and a clean environment for each subject."""

import json
import os
import sys
from functools import cache
from pathlib import Path

import psutil

from benchmarks.timing import milliseconds
from tests.support.third_party import CACHE, ROOT, install_python, pypi_program, run, script_in

UPSTREAM = [sys.executable, "-I", "-S", str(Path(__file__).with_name("upstream.py"))]
_INSTALLATION = CACHE / "benchmarked-gatepost"
GATEPOST_COMMAND = script_in(_INSTALLATION, "gatepost")


@cache
def install_gatepost() -> None:
    """Install the working tree in the way that the peers are installed."""
    install_python(_INSTALLATION, ["--reinstall-package", "gatepost", ROOT])


def fastmcp_proxy(where: str, *target: str) -> list[str]:
    """The command for FastMCP's proxy, on "stdio" or on a port."""
    return [pypi_program("fastmcp"), "-I", str(Path(__file__).with_name("fastmcp_proxy.py")), where, *target]


def write_json(path: Path, value: object) -> str:
    path.write_text(json.dumps(value), encoding="utf-8")
    return str(path)


def time_command(home: Path, *arguments: object, statuses: tuple[int, ...] = (0,)) -> float:
    return milliseconds(lambda: run(GATEPOST_COMMAND, *arguments, statuses=statuses, env=environment(home)))


def environment(home: Path) -> dict[str, str]:
    """No settings or keys of the person who runs this, and all state under `home`."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "GATEPOST_HOME": str(home / "state")}


def resident_megabytes(pid: int) -> float:
    """Of a proxy and all its processes but the upstream."""
    proxy = psutil.Process(pid)
    processes = [proxy, *(child for child in proxy.children(recursive=True) if child.cmdline()[1:] != UPSTREAM[1:])]
    return sum(process.memory_info().rss for process in processes) / 1e6
