"""Bubblewrap's command line, and whether it works on this machine."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from gateway.sandbox.view import View

_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent")
_ENTRY = (sys.executable, "-I", "-S", str(Path(__file__).with_name("entry.py")))
MOST_ARGUMENTS = 9_000


def command_line(view: View, network: bool, folder: Path, argv: Sequence[str]) -> list[str]:
    # If SIGTERM ended bubblewrap, the server would be killed before it could finish. So only the server hears it.
    return [
        *("/usr/bin/env", "--ignore-signal=TERM", *_ENTRY, shutil.which("bwrap") or "bwrap", *_ISOLATION),
        *(["--share-net"] if network else []),
        # In a namespace of its own the server could drop a mount, and then rename what it covered.
        *(["--disable-userns"] if view.guards_writable_folder() else []),
        *view.arguments(folder),
        *("--", "/usr/bin/env", "--default-signal=TERM", *argv),
    ]


def unavailable(*, without_namespaces: bool = False) -> str | None:
    """Why no server can be confined here, and the fix."""
    if not sys.platform.startswith("linux"):
        return "the sandbox needs Linux. Run Gatepost in WSL 2 or a Linux VM, or run this server without a sandbox."
    if not shutil.which("bwrap"):
        return "bubblewrap (`bwrap`) is not installed. Install the package `bubblewrap`."
    trial = command_line(View(), False, Path("/"), ["/bin/sh", "-c", ":"])
    if without_namespaces:
        trial.insert(trial.index("--unshare-user"), "--disable-userns")
    try:
        done = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, env={})
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap cannot be run ({error}). Reinstall the package `bubblewrap`."
    if done.returncode and without_namespaces:
        return (
            "bubblewrap cannot forbid user namespaces, which it must to protect a file inside a writable folder."
            " Install bubblewrap 0.8 or later, or keep policy, config, state and credentials outside such folders."
        )
    if done.returncode:
        return (
            f"bubblewrap cannot make a sandbox ({done.stderr.decode(errors='replace').strip()}). It needs GNU env 8.31"
            " or later, and user namespaces: check the sysctls user.max_user_namespaces and"
            " kernel.apparmor_restrict_unprivileged_userns, or the container's seccomp profile."
        )
    return None
