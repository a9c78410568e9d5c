"""Keeps other people's programs off the network: a Linux network namespace that has only loopback.

As a script, `python tests/support/network.py COMMAND...` runs the command in one, or fails.
"""

import os
import socket
import struct
import subprocess
import sys
import warnings
from functools import cache

INSIDE = "LOOPBACK_ONLY"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def isolated(*command):
    """The command, made to run with loopback only. Processes that must reach each other go under one command."""
    return [*_prefix(), *map(str, command)]


@cache
def _prefix():
    if INSIDE in os.environ:
        return []
    prefix = [sys.executable, "-I", __file__]
    if sys.platform == "linux" and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
        return prefix
    warnings.warn("This system gives no network namespace, so third-party programs can reach the network", stacklevel=1)
    return []


def _enter(command):
    flags = "-n" if os.geteuid() == 0 else "-rn"
    os.execvp("unshare", ["unshare", flags, sys.executable, "-I", __file__, "--entered", *command])


def _start_loopback_and_run(command):
    import fcntl

    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    os.execvpe(command[0], command, {**os.environ, INSIDE: "1"})


if __name__ == "__main__":
    if sys.argv[1] == "--entered":
        _start_loopback_and_run(sys.argv[2:])
    else:
        _enter(sys.argv[1:])
