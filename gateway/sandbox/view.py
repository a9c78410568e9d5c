"""The file system that a confined server sees. It starts empty, so what is not added is hidden."""

import os
from pathlib import Path

from gateway.diagnostics import log
from gateway.home import keys_folder
from gateway.sandbox.places import SYSTEM, credentials, real, within

_MOST_LINKS = 40


def links_on_the_way(path: Path) -> dict[Path, str]:
    """Each symlink that opening `path` passes through, and its text."""
    links: dict[Path, str] = {}
    pending = [path]
    while pending and len(links) < _MOST_LINKS:
        whole = pending.pop()
        for part in (whole, *whole.parents):
            if os.path.islink(part) and (link := real(part.parent) / part.name) not in links:
                links[link] = os.readlink(link)
                pending.append(link.parent / links[link])
    return links


class View:
    def __init__(self) -> None:
        self._writable: dict[Path, bool] = {}
        self._hidden: set[Path] = set()
        self._links: dict[Path, str] = {}
        self._granted: list[Path] = []
        self.extra: list[str] = []
        for path in (*SYSTEM, Path("/etc/resolv.conf"), Path("/sys/devices/system/cpu")):
            self.show(path)

    def show(self, path: Path) -> None:
        """Make it readable, unless it is visible already."""
        if os.path.exists(path):
            self._links |= links_on_the_way(path)
            if self._mount_over(real(path)) is None:
                self._writable[real(path)] = False

    def grant(self, path: Path, writable: bool) -> None:
        self._links |= links_on_the_way(path)
        self._writable[real(path)] = writable
        self._granted.append(real(path))

    def granted(self, path: Path) -> bool:
        return within(path, self._granted)

    def writable(self, path: Path) -> bool:
        mount = self._mount_over(path)
        return mount is not None and self._writable.get(mount, False)

    def hide(self, path: Path) -> None:
        path = real(path)
        if os.path.exists(path) and self._mount_over(path) is not None:
            self._pin(path.parent)
            self._writable.pop(path, None)
            self._hidden.add(path)

    def hide_private(self, state: Path) -> None:
        """The state folder always; the home folder and credentials unless they are granted by name."""
        home = real(Path.home())
        if home.parent != home and not self.granted(home):
            self.hide(home)
        for place in credentials():
            if place not in self._granted:
                self.hide(place)
        for own in {real(state), real(keys_folder(state))}:
            self._writable = {path: can for path, can in self._writable.items() if not path.is_relative_to(own)}
            self.hide(own)

    def protect(self, file: Path) -> None:
        """A mount on the file alone would vanish when an editor replaces it, so its folder is made read-only."""
        file = file.absolute()
        if self._writable.get(real(file)):
            del self._writable[real(file)]
        for folder in {path.parent for path in (real(file), *links_on_the_way(file))}:
            if self.writable(folder):
                log.warning(
                    "%s leads to %s, so the server cannot add or remove entries directly in that folder."
                    " Keep the file elsewhere to lift this.",
                    folder,
                    file.name,
                )
                self._pin(folder)
                for entry in folder.iterdir():
                    if not entry.is_symlink() and entry != real(file) and entry not in self._hidden:
                        self._writable.setdefault(entry, True)
                self._writable[folder] = False

    def guards_writable_folder(self) -> bool:
        """Whether only a mount keeps the server from something inside a folder that it may write."""
        guarded = (*self._hidden, *(path for path, can in self._writable.items() if not can))
        return any(self.writable(path.parent) for path in guarded)

    def _pin(self, folder: Path) -> None:
        """A mount point cannot be renamed, so nothing can be put in the place of what lies below it."""
        for part in (folder, *folder.parents):
            if self.writable(part):
                self._writable[part] = True

    def _mount_over(self, path: Path) -> Path | None:
        for part in (path, *path.parents):
            if part in self._hidden:
                return None
            if part in self._writable:
                return part
        return None

    def arguments(self, folder: Path) -> list[str]:
        words = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/var/tmp"]
        for path in sorted({*self._writable, *self._hidden}):
            if path not in self._hidden:
                words += ["--bind" if self._writable[path] else "--ro-bind", str(path), str(path)]
            else:
                words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
            if path.parent == path:
                words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/run"]
        home = Path.home()
        for link, text in (self._links | links_on_the_way(home)).items():
            if self._mount_over(link) is None:
                words += ["--symlink", text, str(link)]
        return [*words, *self.extra, "--dir", str(real(home)), "--dir", str(real(folder)), "--chdir", str(real(folder))]
