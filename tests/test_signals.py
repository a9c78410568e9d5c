"""A signal that arrives while the process is ending."""

import subprocess
import sys

import pytest

from tests.support.wire import PATIENCE

# uvloop warns of an open pipe in the middle of closing, which is the moment to send the signal.
SIGNALLED_WHILE_CLOSING = """
import asyncio, signal, sys, warnings
from gateway.cli.state import run_async
from gateway.waiting import on_stop_signal

def send(*_):
    print("signalled", flush=True)
    signal.raise_signal(signal.Signals[sys.argv[1]])

async def leave_a_pipe_open():
    on_stop_signal(lambda: None)
    return await asyncio.get_running_loop().connect_read_pipe(asyncio.Protocol, sys.stdin)

warnings.simplefilter("always", ResourceWarning)
warnings.showwarning = send
run_async(leave_a_pipe_open())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uvloop is not used on Windows")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_signal_while_the_event_loop_closes_does_not_hang_the_process(name):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", SIGNALLED_WHILE_CLOSING, name], text=True, **pipes) as process:
        assert process.wait(PATIENCE) == 0
        assert "signalled" in process.stdout.read()
        assert process.stderr.read() == ""
