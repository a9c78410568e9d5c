"""A signal that arrives while the process is starting or ending."""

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


INTERRUPTED_WHILE_LOADING = """
import runpy, signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == sys.argv[-1]:
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
runpy.run_module("gateway")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uvloop is not used on Windows")
@pytest.mark.parametrize("module", ["click", "uvloop"])
def test_interrupt_while_modules_load_prints_no_traceback(module):
    command = [sys.executable, "-c", INTERRUPTED_WHILE_LOADING, "run", "--", module]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode
    assert done.stderr.strip() in ("", "Aborted!")
