"""Finding an installed program. Windows' own search starts in the current folder, which may be a stranger's project."""

import os
import sys
from collections.abc import Iterator, Sequence

_SUFFIXES = (".exe", ".cmd", ".bat") if sys.platform == "win32" else ("",)


def programs_named(name: str, first_folders: Sequence[str] = ()) -> Iterator[str]:
    for folder in filter(os.path.isabs, (*first_folders, *os.get_exec_path())):
        for suffix in _SUFFIXES:
            if os.path.isfile(path := os.path.join(folder, name + suffix)) and os.access(path, os.X_OK):
                yield os.path.normpath(path)
