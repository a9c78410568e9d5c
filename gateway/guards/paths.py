"""The paths that a call names, as opposed to those that its prose mentions."""

import os
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from gateway.approvals.places import PATH_WORDS, PROSE_KEYS
from gateway.guards.spelling import canonical, followed, readings
from gateway.guards.subject import Subject
from gateway.scan.pattern import Pattern


class Role(Enum):
    """What a parameter holds, going by its name."""

    PATH = auto()
    COMMAND = auto()
    CODE = auto()
    PROSE = auto()
    LABEL = auto()
    OTHER = auto()


class Named(NamedTuple):
    path: str
    """In canonical form."""
    key: str
    program: str
    """The shell command that acts on it, if any."""


_COMMANDS = ("command", "commands", "commandline", "cmd", "cmdline", "args", "argv", "shell", "script", "bash")
_CODE = ("code", "sql", "expression", "function", "statement")
_PROSE = (*PROSE_KEYS, "observations", "string", "str", "title", "summary", "thought", "prompt", "note", "notes")
_LABELS = ("name", "names", "from", "to", "query", "pattern", "type", "tags", "labels", "subject")
_START_KEYS = frozenset(("cwd", "workdir", "working_directory", "workingDirectory", "directory", "repo_path"))
_MOST_STARTS = 8
_ANCHORS = ("/", "~", "\\", "$", "%", "../", "..\\", "file:")
_WEB = ("http://", "https://", "ws://", "wss://")

# Text that a command only stores: a commit message, or what `echo` sends to a file.
_MENTION = Pattern(
    r"""\s(?:-a?m|--message|--body|--title|--exclude(?:-dir)?)[ =](?:"[^"$`]*"|'[^']*'|[\w.*-]+(?:\s|$))"""
    r"""|\b(?:echo|printf) [^;|&<>$`\n]*>"""
)
_SEPARATE_COMMANDS = str.maketrans(dict.fromkeys(";|&()`", "\n"))
_SEPARATE_WORDS = str.maketrans(dict.fromkeys("<>=@", " ") | dict.fromkeys("\"'"))
_SEPARATE_CODE = str.maketrans(dict.fromkeys("\"'`(),;=", " "))
_LAUNCHERS = ("sudo", "env", "command", "sh", "bash", "zsh", "cmd", "/c", "powershell", "pwsh")
MOVERS = ("mv", "move", "move-item", "ren", "rename")
COPIERS = ("cp", "scp", "rsync", "copy-item")


@lru_cache(maxsize=1024)
def role_of(key: str) -> Role:
    key = key.lower().replace("_", "").replace("-", "")
    if key.endswith(_COMMANDS) and not key.endswith("transcript"):
        return Role.COMMAND
    if key.endswith(_CODE):
        return Role.CODE
    if key.endswith(_PROSE) or key.startswith(("exclude", "ignore")):
        return Role.PROSE
    if any(word in key for word in (*PATH_WORDS, "uri", "url", "src", "attachment")):
        return Role.PATH
    return Role.LABEL if not key or key.endswith(_LABELS) else Role.OTHER


def paths_in(subject: Subject) -> list[Named]:
    if subject.paths is None:
        written = dict.fromkeys(_written(subject))
        subject.paths = list(_located(subject, written)) if written else []
    return subject.paths


def _written(subject: Subject) -> Iterator[tuple[str, str, str]]:
    """Text, key and program of all that may be a path."""
    for key, text in subject.texts:
        if not key and "/" not in text and "\\" not in text:
            continue
        role = role_of(key[-100:])
        if role is Role.COMMAND:
            yield from ((word, key, program) for word, program in _shell_words(text))
        elif role is Role.CODE:
            yield from ((word, key, "") for word in text.translate(_SEPARATE_CODE).split() if _is_far(word))
        elif role is Role.PATH:
            if "\n" not in (text := text.strip()):
                yield text.strip("\"'"), key, ""
            if "," in text or "\n" in text:
                parts = (part.strip(" \r[]\"'") for part in text.replace(",", "\n").split("\n"))
                yield from ((part, key, "") for part in parts if " " not in part)
        elif role is Role.PROSE:
            if text.startswith(("~/", "file:")) and len(text.split(maxsplit=1)) == 1:
                yield text, key, ""
        elif "\n" not in (text := text.strip()) and (_is_anchored(text) or _is_relative(text, role)):
            yield text, key, ""


def _is_anchored(text: str) -> bool:
    return text[:5].lower().startswith(_ANCHORS) or text[1:3] in (":\\", ":/")


def _is_far(word: str) -> bool:
    """Whether a word of a program is a path into some folder, and not just a file's name."""
    return ("/" in word or "\\" in word) and (_is_anchored(word) or word[0] == ".")


def _is_relative(text: str, role: Role) -> bool:
    if " " in text:
        return False
    return "/" in text or "\\" in text or (role is Role.OTHER and ("." in text or text.startswith("id_")))


def _shell_words(command: str) -> Iterator[tuple[str, str]]:
    """Shells disagree about quoting, so this gives the words both with and without it."""
    command = _MENTION.replace(command, lambda _: " ")
    for simple in command.translate(_SEPARATE_COMMANDS).split("\n"):
        words = [word.replace("\0", " ") for word in simple.replace("\\ ", "\0").translate(_SEPARATE_WORDS).split()]
        leading = [word.lower() for word in words[:8] if word.lower() not in _LAUNCHERS and word[0] != "-"] or [""]
        program = " ".join(leading[:2]) if leading[0] == "git" else leading[0].rpartition("/")[2]
        if ">" in simple:
            yield from ((word, "") for word in simple.rpartition(">")[2].translate(_SEPARATE_WORDS).split()[:1])
        for index, word in enumerate(words, 1):
            # What is moved or copied into a folder leaves that folder in place.
            acting = "" if program in (*MOVERS, *COPIERS) and index == len(words) else program
            yield word, acting
            if "\\" in word:
                yield word.replace("\\", ""), acting
            if ":" in word[2:] and "://" not in word:
                yield word.rpartition(":")[2], acting
        for quote in "\"'":
            yield from ((quoted, "") for quoted in simple.split(quote)[1::2] if " " in quoted and _is_anchored(quoted))


def _located(subject: Subject, written: dict[tuple[str, str, str], None]) -> Iterator[Named]:
    state = str(subject.state_folder)
    starts = [subject.folder, *subject.roots] if subject.local else []
    moved = [text for text, key, program in written if key in _START_KEYS or (program == "cd" and text != "cd")]
    for text in moved[:_MOST_STARTS]:
        starts.append(os.path.join(starts[-1] if starts else "", readings(text, state)[0]))
    for text, key, program in written:
        if not text or text[:8].lower().startswith(_WEB):
            continue
        forms = set()
        for path in readings(text, state):
            forms.add(path)
            for full in (path,) if os.path.isabs(path) else {os.path.join(start, path) for start in starts}:
                forms.add(full)
                if subject.local:
                    forms |= followed(full)
        for form in forms:
            yield Named(canonical(form), key, program)
