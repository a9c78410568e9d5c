"""Run as a script that becomes bubblewrap, to close two ways out that its namespaces leave open.

The kernel's keyrings hold Kerberos tickets and the like. With the host's network come its abstract sockets, through
which X11 and some D-Bus daemons would run any command.
"""

import ctypes
import errno
import os
import signal
import struct
import sys

# By seccomp's name for an architecture, the number of add_key. Those of request_key and keyctl follow it.
_KEY_CALLS = {
    0xC000003E: 248,  # x86-64
    0x40000003: 286,  # i386
    0xC00000B7: 217,  # AArch64
    0x40000028: 309,  # ARM
    0xC00000F3: 217,  # RISC-V 64
    0xC0000015: 269,  # PowerPC 64 LE
    0x80000016: 278,  # s390x
}
_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _WITHOUT_X32 = 0, 4, 0xBFFFFFFF
_FAIL, _ALLOW = 0x00050000, 0x7FFF0000
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 444, 446
_ASK_FOR_VERSION, _FIRST_VERSION_WITH_SCOPES, _SCOPE_ABSTRACT_UNIX_SOCKET = 1, 6, 1
_SET_NO_NEW_PRIVS = 38


def _call(function: str, *arguments: int | bytes | None) -> int:
    wide = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    return int(getattr(ctypes.CDLL(None, use_errno=True), function)(*wide))


def scopes_sockets() -> bool:
    return _call("syscall", _LANDLOCK_CREATE_RULESET, None, 0, _ASK_FOR_VERSION) >= _FIRST_VERSION_WITH_SCOPES


def _leave_abstract_sockets() -> None:
    wanted = struct.pack("QQQ", 0, 0, _SCOPE_ABSTRACT_UNIX_SOCKET)
    ruleset = _call("syscall", _LANDLOCK_CREATE_RULESET, wanted, len(wanted), 0)
    if _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0) or _call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0):
        sys.exit(f"cannot close the abstract sockets: {os.strerror(ctypes.get_errno())}")


def _filter_of_key_calls() -> bytes:
    """Classic BPF: an operation, how far to jump if true and if false, and an operand."""
    program = []
    for architecture, first in _KEY_CALLS.items():
        program += [
            (_LOAD, 0, 0, _ARCHITECTURE),
            (_IF_EQUAL, 0, 5, architecture),
            (_LOAD, 0, 0, _NUMBER),
            (_AND, 0, 0, _WITHOUT_X32),
            (_IF_AT_LEAST, 0, 2, first),
            (_IF_ABOVE, 1, 0, first + 2),
            (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
        ]
    return b"".join(struct.pack("HBBI", *step) for step in (*program, (_RETURN, 0, 0, _ALLOW)))


def main(bwrap: str, *arguments: str) -> None:
    if "--share-net" in arguments and scopes_sockets():
        _leave_abstract_sockets()
    reading, writing = os.pipe()
    os.write(writing, _filter_of_key_calls())
    os.set_inheritable(reading, True)
    for name in ("SIGPIPE", "SIGXFSZ"):  # Python ignores these, which the server would inherit
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    os.execv(bwrap, [bwrap, "--seccomp", str(reading), *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
