"""Servers on loopback ports, and a way to run them and their clients in one network namespace."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.network import isolated
from tests.support.terminal import GATEPOST
from tests.support.third_party import ROOT, run

_CALL = """
import importlib, json, sys
print(json.dumps(getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(*json.loads(sys.argv[3]))))
"""


def call_isolated(function, *arguments):
    """Call a module's function in a process that has loopback only. Arguments and result travel as JSON."""
    command = isolated(sys.executable, "-c", _CALL, function.__module__, function.__name__)
    return json.loads(run(*command, json.dumps(arguments, default=str), cwd=ROOT))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command, port, folder, **options):
    """Run the command from when it accepts on the port to the end of the block. Its output goes to the folder."""
    log = folder / f"{port}.log"
    with log.open("wb") as output:
        process = psutil.Popen(
            [*map(str, command)], stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=folder, **options
        )
    try:
        deadline = time.monotonic() + 60
        while not _accepts(port):
            assert process.poll() is None and time.monotonic() < deadline, f"{command}:\n{log.read_text('utf-8')}"
            time.sleep(0.05)
        yield process
    finally:
        _end(process)


@contextmanager
def serving(folder, *options, program=GATEPOST, env=None):
    """Run `gatepost serve`. Gives its process, its port and a client's token."""
    port = free_port()
    token = run(program, "token", "create", f"client-{port}", env=env).strip()
    with listening([program, "serve", "--port", port, *options], port, folder, env=env) as process:
        yield process, port, token


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _end(process):
    if process.poll() is not None:
        return
    family = [process, *process.children(recursive=True)]
    process.terminate()
    with suppress(psutil.TimeoutExpired):
        process.wait(3)
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
