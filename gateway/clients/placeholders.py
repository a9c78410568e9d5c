"""The placeholders that clients fill in a server's entry."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import re2

from gateway.errors import GatepostError
from gateway.settings import expand

Syntax = Literal["none", "braces", "shell"]

_BRACES = r"\$\{([^}]*)\}"
_SHELL = _BRACES + r"|\$([A-Za-z_]\w*)" + (r"|%([A-Za-z_]\w*)%" if os.name == "nt" else "")


def fill(text: str, syntax: Syntax, folder: Path, variables: Mapping[str, str]) -> str:
    """`variables` come before this process's environment."""
    known = {
        "userHome": os.path.expanduser("~"),
        "workspaceFolder": str(folder),
        "workspaceFolderBasename": folder.name,
        "pathSeparator": os.sep,
        "/": os.sep,
    }

    def value(found: "re2._Match") -> str:
        inside: str = next(filter(None, found.groups()), "")
        kind, _, rest = inside.partition(":")
        if inside in known:
            return known[inside]
        if kind in ("input", "command", "config"):
            raise GatepostError(
                f"only the client knows ${{{inside}}}. Give this server with `-- COMMAND` or --url and the real value."
            )
        if kind == "file":
            return read_text(folder / os.path.expanduser(rest)).strip()
        return variables.get(inside.removeprefix("env:").partition(":-")[0]) or expand(f"${{{inside}}}")

    return text if syntax == "none" else str(re2.sub(_SHELL if syntax == "shell" else _BRACES, value, text))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise GatepostError(f"cannot read {path}, which the entry names. Check that it is a UTF-8 file.") from error
