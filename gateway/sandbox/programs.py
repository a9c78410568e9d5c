"""What a program needs to read in order to start: itself, its interpreter, its libraries and its script."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from gateway.sandbox.places import SYSTEM, real, too_much, within
from gateway.sandbox.view import View, links_on_the_way

_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php")
_PROJECT_FILES = ("package.json", "pyproject.toml")
_PRIVATE_IN_PROJECT = (".env", ".env.*", ".envrc", ".git", ".npmrc", ".mcp.json")
_INSTALLATION = ("bin", "lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg")
_VERSION_MANAGER = ("shims", "bin", "libexec", "versions", "version", "installs", "plugins", "pyenv.d")
# The program that each of these starts in turn.
_COMPANIONS = {"uvx": ("uv", "python3"), "uv": ("python3",), "npx": ("node",), "npm": ("node",)}


class Programs:
    def __init__(self, view: View, search_path: str | None, folder: Path) -> None:
        self._view, self._search_path, self._folder = view, search_path, folder
        self._seen: set[Path] = set()

    def find(self, word: str) -> Path | None:
        found = shutil.which(self._folder / word if os.sep in word else word, path=self._search_path)
        return self._folder / found if found else None

    def show_command(self, argv: Sequence[str]) -> None:
        if program := self.find(argv[0]):
            self._show_program(program)
        name = os.path.basename(argv[0])
        for companion in _COMPANIONS.get(name, ()):
            self.show_command([companion])
        if name == "env" and (rest := [word for word in argv[1:] if word[:1] != "-" and "=" not in word]):
            self.show_command(argv[argv.index(rest[0], 1) :])
        if name.startswith("python"):
            for site in Path.home().glob(".local/lib/python3*"):
                self._show(site)
            for option, value in pairwise(argv):
                if option == "-m" and (module := value.partition(".")[0]).isidentifier():
                    self._show(self._folder / module)
                    self.show_file(self._folder / f"{module}.py")

    def show_file(self, file: Path) -> None:
        if self._show(file) and real(file).suffix in _CODE:
            self._show_imports(real(file))

    def _show(self, path: Path) -> bool:
        if not os.path.exists(path) or too_much(path) or self._may_be_planted(path):
            return False
        self._view.show(path)
        return True

    def _may_be_planted(self, path: Path) -> bool:
        """The server could have made this link in an earlier run. Only a virtualenv's interpreter is followed."""
        if real(path).parent.name == "bin" and os.access(path, os.X_OK) and os.path.isfile(path):
            return False
        return any(self._view.writable(link.parent) for link in links_on_the_way(path))

    def _show_program(self, program: Path) -> None:
        if program in self._seen:
            return
        self._seen.add(program)
        self.show_file(program)
        for place in {real(program), *(link for link in links_on_the_way(program) if os.path.isfile(link))}:
            prefix = place.parent.parent
            if place.parent.name == "shims":
                for name in _VERSION_MANAGER:
                    self._show(prefix / name)
            elif place.parent.name == "bin" and not too_much(prefix):
                for name in _INSTALLATION:
                    self._show(prefix / name)
                self._show_virtualenv(prefix)
        with suppress(OSError), program.open("rb") as file:
            if (line := file.readline(512)).startswith(b"#!") and (words := os.fsdecode(line[2:]).split()):
                self.show_command(words)

    def _show_virtualenv(self, prefix: Path) -> None:
        if not (prefix / "pyvenv.cfg").is_file():
            return
        self._show_program(prefix / "bin/python")
        for file in prefix.glob("lib/*/site-packages/*.pth"):
            if not self._view.writable(real(file)):
                for line in os.fsdecode(file.read_bytes()).splitlines():
                    if line.startswith("/"):  # an editable install
                        self._show_project(Path(line))

    def _show_project(self, project: Path) -> None:
        if self._show(project) and not self._view.granted(real(project)):
            for private in (path for pattern in _PRIVATE_IN_PROJECT for path in project.glob(pattern)):
                if not private.is_symlink():
                    self._view.hide(private)

    def _show_imports(self, script: Path) -> None:
        if within(script, SYSTEM) or self._view.writable(script):
            return
        if script.suffix != ".py":
            for folder in script.parents:
                self._show(folder / "node_modules")
        for folder in script.parents:
            if too_much(folder):
                break
            if any(os.path.isfile(folder / name) for name in _PROJECT_FILES):
                self._show_project(folder)
                return
        if not too_much(script.parent):
            for neighbour in _code_beside(script):
                self._show(neighbour)


def _code_beside(script: Path) -> Iterator[Path]:
    """A loose script may lie among documents, which stay hidden."""
    yield from script.parent.glob(f"*{script.suffix}")
    if script.suffix == ".py":
        yield from (file.parent for file in script.parent.glob("*/__init__.py"))
