"""How a config file can name this installation of Gatepost."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from gateway.clients.config import Configured
from gateway.clients.programs import programs_named
from gateway.clients.wrapping import Wrapper
from gateway.errors import GatepostError
from gateway.home import default_folder, shared_variables
from gateway.policy import PRESETS


def lasting_command() -> str:
    """An absolute path, since desktop apps start servers with a minimal PATH."""
    own_folders = (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"))
    for found in programs_named("gatepost", own_folders):
        if not _is_temporary(Path(found).resolve()):
            return found
    raise GatepostError(
        "This copy of Gatepost is temporary, so servers would stop working when it is cleared away. "
        "Run `uv tool install gatepost` (or `pipx install gatepost`), then `gatepost protect` again."
    )


def _is_temporary(script: Path) -> bool:
    """uv and pipx tag their caches. uv also tags each environment, which is the script's grandparent."""
    return any(
        (folder / "CACHEDIR.TAG").exists() or folder.parts[-2:] in (("pipx", ".cache"), (".cache", "pipx"))
        for folder in list(script.parents)[2:]
    )


def is_tracked(path: Path) -> bool:
    real, git = path.resolve(), next(programs_named("git"), None)
    if git is None:
        return False
    # A repository's own settings could name a program for git to run.
    command = [git, "-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", real.name]
    try:
        return subprocess.run(command, cwd=real.parent, capture_output=True, check=False).returncode == 0
    except FileNotFoundError:
        return False


def wrapper_for(configured: Configured, policy: str | None, home: Path, *, tracked: bool) -> Wrapper:
    if policy and policy not in PRESETS:
        path, project = Path(policy).expanduser().resolve(), configured.folder.resolve()
        if tracked and not path.is_relative_to(project):
            raise GatepostError("git tracks its file, and the policy is outside the project. Move the policy into it.")
        policy = f"./{path.relative_to(project).as_posix()}" if tracked else str(path)
    options, command = ("--policy", policy) if policy else (), lasting_command()
    if tracked:
        return Wrapper("gatepost", options, {})
    # A desktop app may not have the shell's XDG_DATA_HOME either.
    is_default = home == default_folder() and not os.environ.get("XDG_DATA_HOME")
    return Wrapper(command, options, ({} if is_default else {"GATEPOST_HOME": str(home)}) | shared_variables(home))
