"""What a command line starts, seen through launchers, shells and interpreters.

A target is `npm:`, `pypi:`, `image:`, `module:`, `file:`, `project:`, `program:` or `inline:`, then what it names.
The server's own arguments are no part of it: they hold folders and secrets.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from gateway.pins.options import BUILD_TOOL, DOCKER_SWITCHES, ENV, INTERPRETER, NPM, SSH, UV, WSL
from gateway.pins.packages import bridged, package_target
from gateway.pins.urls import conceal, fingerprint, url_target
from gateway.pins.words import Words, absolute_path, first_value, path_target, read_options, split_line

_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".jar", ".dll", ".go", ".ps1")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def command_target(command: Sequence[str], cwd: Path) -> str:
    words = _spread(list(command), cwd)
    while words and _ASSIGNMENT.match(words[0]):
        words = words[1:]
    if not words:
        return "program:"
    program, arguments = _program(words[0]), words[1:]
    if launcher := _LAUNCHERS.get(program):
        return launcher(arguments, cwd) or f"program:{program}"
    if script := _first_script(arguments, cwd):
        return script
    local = "/" in words[0] or "\\" in words[0]
    return bridged(path_target(words[0], cwd) if local else f"program:{conceal(program)}", arguments)


def _program(word: str) -> str:
    name = PureWindowsPath(word).name.lower()
    name = re.sub(r"\.(exe|cmd|bat)$", "", name)
    return "python" if re.fullmatch(r"(pythonw?|pypy|py)[\d.]*t?", name) else name


def _spread(words: Words, cwd: Path) -> Words:
    """Split a first word that is really several. A path with spaces stays whole."""
    if not words or len(words[0].split()) < 2 or _ASSIGNMENT.match(words[0]) or os.path.exists(cwd / words[0]):
        return words
    parts = split_line(words[0])
    is_launcher_path = _program(words[0]) in _LAUNCHERS and _program(parts[0]) not in _LAUNCHERS
    return words if is_launcher_path else parts + words[1:]


def _first_script(arguments: Words, cwd: Path) -> str:
    """For a program that is not known: the script that it runs, as in `fastmcp run server.py:app`."""
    for word in arguments:
        path = re.sub(r"(?<=\.py):\w+$", "", word)
        if path.endswith(_SCRIPT_SUFFIXES) and os.path.isfile(cwd / path):
            return path_target(path, cwd)
    return ""


def _from_registry(registry: str, spec: str, words: Words, cwd: Path) -> str:
    """`words` start with the package, or with its program if `spec` names the package."""
    words = _spread(words, cwd)
    if not words:
        return ""
    target = package_target(registry, spec or words[0], cwd)
    program = re.split(r"[@=<>\[]", words[0])[0]
    if program in ("tsx", "ts-node", "node", "bun", "deno", "python", "python3"):
        inner = command_target([program, *words[1:]], cwd)
        return f"{target} {inner}" if spec and inner.startswith("module:") else inner
    if program in ("fastmcp", "mcp") and (script := _first_script(words[1:], cwd)):
        return script
    # One package can hold several servers.
    if spec and not target.startswith(("file:", "project:")):
        own = package_target(registry, words[0], cwd).partition(":")[2]
        target += "" if target.endswith(own.removeprefix("mcp-")) else f" {own}"
    return bridged(target, words[1:])


def _npx(words: Words, cwd: Path) -> str:
    options, rest = read_options(words, NPM.__contains__)
    call = split_line(first_value(options, "-c", "--call"))
    return _from_registry("npm", first_value(options, "-p", "--package"), call or rest, cwd)


def _npm(words: Words, cwd: Path) -> str:
    options, rest = read_options(words, NPM.__contains__)
    rest = _spread(rest, cwd)
    if rest and rest[0] in ("exec", "x", "dlx"):
        return _npx([f"{option}={value}" for option, value in options.items()] + rest[1:], cwd)
    for index, word in enumerate(rest[:-1]):
        if word in NPM:
            options[word] = rest[index + 1]
    return "project:" + absolute_path(first_value(options, "--prefix", "-C", "--dir", "--cwd"), cwd)


def _uvx(words: Words, cwd: Path) -> str:
    options, rest = read_options(words, UV.__contains__)
    return _from_registry("pypi", first_value(options, "--from", "--spec"), rest, cwd / options.get("--directory", ""))


def _uv(words: Words, cwd: Path) -> str:
    """Also pipx, whose `run` is `uv tool run`, and poetry and its kin, whose `run` is uv's."""
    options, rest = read_options(words, UV.__contains__)
    rest = _spread(rest, cwd)
    if rest[:2] == ["tool", "run"]:
        return _uvx(rest[2:], cwd / options.get("--directory", ""))
    more, rest = read_options(rest[1:], UV.__contains__, last=("-m", "--module"))
    options |= more
    cwd /= os.path.expanduser(options.get("--directory", ""))
    if not (rest := _spread(rest, cwd)):
        return ""
    if "-m" in options or "--module" in options:
        rest = ["python", "-m", *rest]
    target = command_target(["python", *rest] if rest[0].endswith(".py") else rest, cwd)
    brings_its_own = options.keys() & {"--with", "-w", "--no-project"}
    in_project = first_value(options, "--directory", "--project") or (
        not brings_its_own and (cwd / "pyproject.toml").exists()
    )
    if target.startswith(("program:", "module:")) and " " not in target and in_project:
        return "file:" + absolute_path(target.partition(":")[2], cwd / options.get("--project", ""))
    return target


def _pipx(words: Words, cwd: Path) -> str:
    return _uvx(_spread(read_options(words, UV.__contains__)[1], cwd)[1:], cwd)


def _python(words: Words, cwd: Path) -> str:
    words = [part for word in words for part in (("-m", word[2:]) if re.fullmatch(r"-m[\w.]+", word) else (word,))]
    options, rest = read_options(
        words, lambda option: option in ("-W", "-X") or option[-1] in "mc", last=("-m", "-um", "-c")
    )
    if module := first_value(options, "-m", "-um"):
        if module in ("uv", "pipx"):
            return _LAUNCHERS[module](rest, cwd)
        path = module.replace(".", "/")
        for candidate in (f"{path}.py", f"{path}/__main__.py"):
            if os.path.isfile(cwd / candidate):
                return "file:" + absolute_path(candidate.removesuffix("/__main__.py"), cwd)
        return (module in ("fastmcp", "mcp") and _first_script(rest, cwd)) or bridged(f"module:{module}", rest)
    return f"inline:{fingerprint(options['-c'])}" if "-c" in options else _script(rest, cwd)


def _script(words: Words, cwd: Path) -> str:
    if not words:
        return ""
    if (parts := split_line(words[0])) and (parts[0].endswith(_SCRIPT_SUFFIXES) or os.path.isfile(cwd / parts[0])):
        words = _spread(words, cwd)
    if words[0].startswith(("npm:", "jsr:")):
        return bridged(package_target(words[0][:3], words[0][4:], cwd), words[1:])
    if words[0].startswith(("http://", "https://")):
        return "module:" + url_target(re.sub(r"@v?\d[\w.-]*(?=/)", "", words[0]))
    return bridged(path_target(words[0], cwd), words[1:])


def _interpreter(words: Words, cwd: Path) -> str:
    """Node, Deno, Bun and others that take options, perhaps `run`, and a script."""
    options, rest = read_options(words, INTERPRETER.__contains__)
    if rest[:1] == ["x"]:
        return _npx(rest[1:], cwd)
    if rest[:1] in (["run"], ["watch"]):
        more, rest = read_options(rest[1:], INTERPRETER.__contains__)
        options |= more
    if code := first_value(options, "-e", "--eval"):
        return f"inline:{fingerprint(code)}"
    return _script(rest, cwd / options.get("--cwd", ""))


def _docker(words: Words, cwd: Path) -> str:
    def takes_value(option: str) -> bool:
        return option not in DOCKER_SWITCHES and (option[:2] == "--" or len(option[1:].lstrip("itdqPTD")) == 1)

    verbs: Words = []
    rest = _spread(read_options(words, takes_value)[1], cwd)
    while rest and rest[0] in ("container", "compose", "run", "exec") and not {"run", "exec"} & set(verbs):
        verbs.append(rest[0])
        rest = _spread(read_options(rest[1:], takes_value)[1], cwd)
    if not rest:
        return ""
    if "run" not in verbs or "compose" in verbs:
        return f"program:docker {' '.join([*verbs, conceal(rest[0])])}"
    image = re.sub(r":[^/]*$", "", rest[0].partition("@")[0])
    return bridged("image:" + image.removeprefix("docker.io/").removeprefix("library/"), rest[1:])


def _env(words: Words, cwd: Path) -> str:
    options, rest = read_options(words, ENV.__contains__)
    line = split_line(first_value(options, "-S", "--split-string"))
    return command_target(line + rest, cwd / first_value(options, "-C", "--chdir"))


def _shell_line(words: Words, cwd: Path) -> str:
    """The server is the last command of the line, or the first stage of its pipeline that is no `tee`."""
    commands: list[Words] = [[]]
    for word in words:
        if word in ("&&", ";", "&") or (word == "|" and commands[-1][:1] in (["tee"], ["cat"])):
            commands.append([])
        else:
            commands[-1].append(word)
    # `2>&1` comes apart at its ampersand.
    *before, last = [command for command in commands if command and not command[0].isdigit()] or [[]]
    for command in before:
        if command[0] == "cd":
            cwd /= os.path.expanduser(command[-1])
    return command_target(last, cwd)


def _sh(words: Words, cwd: Path) -> str:
    options, rest = read_options(words, lambda option: option[:2] != "--" and option[-1] == "o")
    if rest and any(option[:2] != "--" and "c" in option for option in options):
        line = split_line(rest[0])
        return _shell_line([part for word in line for part in (rest[2:] if word == "$@" else [word])], cwd)
    return _script(rest, cwd)


def _cmd(words: Words, cwd: Path) -> str:
    words = _spread(words, cwd)
    while words and re.fullmatch(r"/[A-Za-z](:\w+)?", words[0]):
        words = words[1:]
    return _shell_line(_spread(words, cwd), cwd)


def _ssh(words: Words, cwd: Path) -> str:
    rest = read_options(words, SSH.__contains__)[1]
    return f"program:ssh {rest[0]} {command_target(rest[1:], Path('/'))}" if rest else ""


def _wsl(words: Words, cwd: Path) -> str:
    return command_target(read_options(words, WSL.__contains__)[1], cwd)


def _build_tool(words: Words, cwd: Path) -> str:
    """`go run`, `cargo run` and `dotnet`, which start a script, a remote module or a project."""
    for index, word in enumerate(words[:-1]):
        if word in ("--project", "--manifest-path"):
            return path_target(words[index + 1], cwd)
    rest = read_options(words[1:], BUILD_TOOL.__contains__)[1]
    if words[:1] == ["run"] and rest and "--" not in words[: -len(rest)]:
        return package_target("module", rest[0], cwd) if not rest[0].endswith(".go") else path_target(rest[0], cwd)
    return _first_script(words, cwd) or f"project:{absolute_path('', cwd)}"


_LAUNCHERS: dict[str, Callable[[Words, Path], str]] = {
    **dict.fromkeys(("npx", "pnpx", "bunx"), _npx),
    **dict.fromkeys(("npm", "pnpm", "yarn"), _npm),
    **dict.fromkeys(("uv", "poetry", "pdm", "pipenv"), _uv),
    **dict.fromkeys(("node", "nodejs", "deno", "bun", "tsx", "ts-node", "ruby", "php", "perl"), _interpreter),
    **dict.fromkeys(("docker", "podman", "nerdctl"), _docker),
    **dict.fromkeys(("sh", "bash", "zsh", "dash"), _sh),
    **dict.fromkeys(("go", "cargo", "dotnet"), _build_tool),
    "uvx": _uvx,
    "pipx": _pipx,
    "python": _python,
    "env": _env,
    "exec": command_target,
    "cmd": _cmd,
    "ssh": _ssh,
    "wsl": _wsl,
}
