"""Reading the words of a command line."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

Words = list[str]


def split_line(line: str) -> Words:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.commenters = True, ""
    if re.search(r"[A-Za-z]:\\", line):
        lexer.escape = ""
    with suppress(ValueError):
        return list(lexer)
    return line.split()


def read_options(
    words: Words, takes_value: Callable[[str], bool], last: Sequence[str] = ()
) -> tuple[dict[str, str], Words]:
    """The leading options, and the words after them. An option in `last` ends them."""
    options: dict[str, str] = {}
    rest = words[::-1]
    while rest and rest[-1].startswith("-") and not options.keys() & {"--", *last}:
        option, equals, value = (word := rest.pop()).partition("=")
        if " " in option:
            rest += split_line(word)[::-1]
        else:
            options[option] = rest.pop() if not equals and rest and option != "--" and takes_value(option) else value
    return options, rest[::-1]


def first_value(options: dict[str, str], *names: str) -> str:
    return next((options[name] for name in names if options.get(name)), "")


def absolute_path(path: str, cwd: Path) -> str:
    if PureWindowsPath(path).drive:
        return path
    with suppress(ValueError):  # no user's name has a NUL or a lone surrogate
        path = os.path.expanduser(path)
    return os.path.abspath(cwd / path)


def path_target(path: str, cwd: Path) -> str:
    absolute = absolute_path(path, cwd)
    return f"{'project' if os.path.isdir(absolute) else 'file'}:{absolute}"
