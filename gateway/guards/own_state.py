"""The gateway's state folder, and its policy, config and lock files."""

import os
from functools import lru_cache
from pathlib import Path

from gateway.guards.paths import MOVERS, Named, paths_in
from gateway.guards.spelling import canonical, glob_matches, is_glob
from gateway.guards.subject import Subject
from gateway.home import keys_folder

_REMOVERS = frozenset((*MOVERS, "rm", "rmdir", "rd", "del", "remove-item", "trash", "git rm", "git mv"))
_REMOVING = ("move", "rename", "delete", "trash", "unlink", "rmdir")
_VERB_KEYS = ("action", "operation", "method", "op")
# These say where a call happens, or where something goes.
_LEFT_IN_PLACE = ("dest", "dst", "to", "new", "repo", "cwd", "work", "project")
# A lock file is meant to be committed, and that leaves it as it is.
_COMMITTING = ("git add", "git commit", "git diff", "git_add", "git_commit")


def own_state(subject: Subject) -> str | None:
    paths = paths_in(subject)
    if not paths:
        return None
    state = _forms(subject.state_folder) + _forms(keys_folder(subject.state_folder))
    if any(_is_inside(named.path, folder) for named in paths for folder in state):
        return "the arguments name the gateway's own state folder"
    if subject.effect == "read":
        return None
    files = [form for file in subject.own_files for form in _forms(file)]
    tool = str((subject.definition or {}).get("name", "")).lower()
    verbs = " ".join([tool, *(text.lower() for key, text in subject.texts if key in _VERB_KEYS)])
    removes = tool == "rm" or tool in MOVERS or any(verb in verbs for verb in _REMOVING)
    for named in paths:
        if (named.program or tool) not in _COMMITTING and any(_is_inside(named.path, file) for file in files):
            return "the call could change the gateway's own policy, config or lock file"
        if _is_removed(named, removes) and any(_leads_to(named.path, own) for own in (*state, *files)):
            return "the call would move or delete the gateway's own files"
    return None


@lru_cache(maxsize=64)
def _forms(path: Path) -> tuple[str, ...]:
    return tuple({canonical(os.path.abspath(path)), canonical(os.path.realpath(path))})


def _is_inside(path: str, own: str) -> bool:
    if path == own or path.startswith(own + "/"):
        return True
    if not is_glob(path):
        return False
    patterns, names = path.split("/"), own.split("/")
    if len(patterns) < len(names) or not all(map(glob_matches, patterns, names)):
        return False
    # `*` or `*.yaml` in the folder above is a sweep, and aims at nothing of ours.
    return not patterns[len(names) - 1].startswith("*") or "gatepost" in patterns[-1]


def _is_removed(named: Named, tool_removes: bool) -> bool:
    return named.program in _REMOVERS or (tool_removes and not named.key.lower().startswith(_LEFT_IN_PLACE))


def _leads_to(path: str, own: str) -> bool:
    patterns, names = path.rstrip("/").split("/"), own.split("/")
    return len(patterns) <= len(names) and all(map(glob_matches, patterns, names))
