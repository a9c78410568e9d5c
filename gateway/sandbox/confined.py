"""A server's command, started inside a sandbox."""

import asyncio
import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE

from gateway.diagnostics import log
from gateway.errors import GatepostError
from gateway.protocol.messages import UPSTREAM_FAILED, ProtocolError
from gateway.sandbox import packages
from gateway.sandbox.bubblewrap import MOST_ARGUMENTS, command_line, unavailable
from gateway.sandbox.packages import CACHE, Package
from gateway.sandbox.places import CORE, real, too_much, within
from gateway.sandbox.programs import Programs
from gateway.sandbox.request import Sandbox, named_paths
from gateway.sandbox.view import View, links_on_the_way
from gateway.transport.channel import Channel, Receiver
from gateway.transport.child import Command, without_own_variables

_BASICS = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "PYENV_VERSION")
_TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
_FETCH_SECONDS = 300


class Confined:
    def __init__(
        self, command: Command, sandbox: Sandbox, own_variables: Collection[str], state: Path, own_files: Sequence[Path]
    ) -> None:
        """Raises if the server cannot be confined as asked."""
        self._command, self._sandbox, self._state = command, sandbox, state
        self._own_files = (*own_files, *sandbox.policy_files)
        if reason := unavailable():
            raise self._refusal(reason)
        available = without_own_variables({**os.environ, **command.environment})
        self._basics = {name: available[name] for name in (*_BASICS, *_TRUST) if name in available}
        self._named = {name: available[name] for name in (*sandbox.env, *own_variables) if name in available}
        if self._view().guards_writable_folder() and (reason := unavailable(without_namespaces=True)):
            raise self._refusal(reason)

    def _refusal(self, reason: str) -> GatepostError:
        return GatepostError(f"`{self._command.name}` was not started, because it must be confined and {reason}")

    async def connect(self, receiver: Receiver) -> Channel:
        command, network = self._command, self._sandbox.network
        environment = self._basics | self._named
        try:
            view = self._view()
            if package := packages.package_of(command.argv):
                view.extra = await self._cache(package)
                environment |= packages.CACHE_VARIABLES | ({} if network else packages.OFFLINE)
        except (GatepostError, OSError) as error:
            raise ProtocolError(UPSTREAM_FAILED, str(error)) from error
        argv = command_line(view, network, command.folder, command.argv)
        return await replace(command, argv=argv, environment=environment).connect(receiver)

    def _view(self) -> View:
        view, folder, sandbox = View(), self._command.folder, self._sandbox
        grants = {folder / os.path.expanduser(name): False for name in sandbox.read}
        grants |= {folder / os.path.expanduser(name): True for name in sandbox.write}
        for path, writable in grants.items():
            if not os.path.exists(path):
                raise self._refusal(f"{path}, which its sandbox names, does not exist. Create it, or correct the name.")
            view.grant(path, writable)
        named = named_paths(self._command.argv[1:], folder)
        roots = [path for path in named if path.is_dir() and not view.granted(real(path))]
        for path in roots:
            if reason := too_much(path):
                raise self._refusal(
                    f"{real(path)}, which its command names, {reason}. Name a narrower folder, or grant this one"
                    " with --sandbox-read, --sandbox-write or the policy's `sandbox` entry."
                )
            view.grant(path, not within(real(path), CORE))
        for path in (*grants, *roots):
            self._check_grant(view, path)
        self._show_program(view, self._command.argv)
        for file in self._own_files:
            view.protect(file)
        if len(command_line(view, True, folder, self._command.argv)) > MOST_ARGUMENTS:
            raise self._refusal(
                "it needs more mounts than bubblewrap takes. Put its script, or the policy, config or lock file"
                " that lies among its files, in a folder of its own."
            )
        return view

    def _check_grant(self, view: View, path: Path) -> None:
        if real(path).is_relative_to(real(self._state)):
            raise self._refusal(f"{path} is in Gatepost's state folder, which no server may see. Name another folder.")
        for link in links_on_the_way(path):
            if view.writable(link.parent):
                raise self._refusal(f"{link} is a symlink that the server could change. Name the folder it leads to.")

    def _show_program(self, view: View, argv: Sequence[str]) -> None:
        folder = self._command.folder
        programs = Programs(view, (self._basics | self._named).get("PATH"), folder)
        if not programs.find(argv[0]):
            raise self._refusal(f"`{argv[0]}` was not found. Check the command, or give its full path.")
        programs.show_command(argv)
        for path in named_paths(argv[1:], folder):
            programs.show_file(path)
        for name in _TRUST:
            if self._basics.get(name):
                programs.show_file(folder / self._basics[name])
        if os.path.basename(argv[0]) in ("uv", "uvx"):
            programs.show_file(Path.home() / ".local/share/uv/python")
        view.hide_private(self._state)

    async def _cache(self, package: Package) -> list[str]:
        """The mounts of this server's own package cache.

        A server without network could leave data and code in it, so nothing with network ever opens it again.
        """
        network, settings = self._sandbox.network, packages.installer_settings(self._named)
        key = repr((self._command.name, package.fetch, network, sorted(settings.items())))
        cache = self._state / "sandbox" / hashlib.sha256(key.encode()).hexdigest()[:24]
        (cache if network else cache.parent).mkdir(parents=True, exist_ok=True)
        if not cache.exists() and (failure := await self._fetch(package, settings, cache)):
            own = {place: path for place, path in package.own_caches.items() if path.is_dir()}
            if not own:
                raise self._refusal(f"its package could not be fetched: {failure} Check its name and the network.")
            log.warning("the package could not be fetched, so a throwaway layer over your cache is tried: %s", failure)
            return [
                word
                for place, path in own.items()
                for word in ("--overlay-src", str(path), "--tmp-overlay", f"{CACHE}/{place}")
            ]
        return ["--bind", str(cache), CACHE]

    async def _fetch(self, package: Package, settings: dict[str, str], cache: Path) -> str | None:
        """Fill the cache, with network but no granted folder. Returns what went wrong."""
        view = View()
        self._show_program(view, package.fetch)
        draft = tempfile.mkdtemp(dir=cache.parent, prefix="fetching-")
        view.extra = ["--bind", draft, CACHE]
        process = await asyncio.create_subprocess_exec(
            *command_line(view, True, self._command.folder, package.fetch),
            env=self._basics | packages.FETCHING | settings | packages.CACHE_VARIABLES,
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
        )
        try:
            _, errors = await asyncio.wait_for(process.communicate(), _FETCH_SECONDS)
            if process.returncode:
                return errors[-600:].decode(errors="replace").strip() or "the installer failed."
            with suppress(OSError):  # another wrapper was first
                os.rename(draft, cache)
        except TimeoutError:
            return f"it took more than {_FETCH_SECONDS} s."
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            shutil.rmtree(draft, ignore_errors=True)
        return None
