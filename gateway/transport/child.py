"""An upstream that is a child process, spoken to over its stdin and stdout."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from gateway.diagnostics import log
from gateway.protocol.codec import Object, dumps
from gateway.protocol.framing import LineReader
from gateway.protocol.messages import OVER_LIMIT, UPSTREAM_FAILED, ProtocolError
from gateway.transport.channel import Channel, Receiver
from gateway.transport.coalescing import Coalescing
from gateway.transport.process_tree import ProcessTree
from gateway.waiting import first

# Clients give a wrapper about two seconds to end, so both steps must fit in that.
_GRACE = 0.8
_TRACE_PAUSES = (0.5, 4.0)
_LONGEST_STDERR_LINE = 16_384


def without_own_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not name.upper().startswith("GATEPOST_")}


def batch_line(argv: Sequence[str]) -> str:
    """Windows hands a batch file to cmd.exe, for which Python's own quoting leaves the `&` of a URL a separator."""
    if any("\n" in word or "\r" in word for word in argv):
        raise ProtocolError(UPSTREAM_FAILED, f"`{argv[0]}` is a batch file, so no argument may hold a line break.")

    def quoted(word: str) -> str:
        if word and set(word).isdisjoint(' \t"&|<>^(),;=%'):
            return word
        # Backslashes before a quote are doubled, and so is a quote: cmd.exe would take \" for the end.
        return "".join('"' + part + "\\" * (len(part) - len(part.rstrip("\\"))) + '"' for part in word.split('"'))

    return " ".join(map(quoted, argv))


@dataclass(frozen=True)
class Command:
    name: str
    argv: Sequence[str]
    environment: Mapping[str, str]
    folder: Path
    message_bytes: int
    nesting: int

    async def connect(self, receiver: Receiver) -> Channel:
        program, *arguments = self.argv
        environment = without_own_variables(self.environment)
        if not os.path.dirname(program):
            # On Windows this is also what finds `npx.cmd`.
            program = shutil.which(program, path=environment.get("PATH")) or program
        loop = asyncio.get_running_loop()
        options: dict[str, Any] = {"env": environment, "cwd": self.folder, "start_new_session": True}
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP  # or Ctrl-C ends it before the drain
        try:
            if sys.platform == "win32" and program.lower().endswith((".cmd", ".bat")):
                line = batch_line([program, *arguments])
                _, child = await loop.subprocess_shell(lambda: _Child(self, receiver), line, **options)
            else:
                _, child = await loop.subprocess_exec(lambda: _Child(self, receiver), program, *arguments, **options)
        except OSError as error:
            cause = "command not found" if isinstance(error, FileNotFoundError) else error.strerror
            raise ProtocolError(
                UPSTREAM_FAILED, f"cannot start `{self.argv[0]}`: {cause}. Check the command, or give its full path."
            ) from error
        return child


def _end_of_record(stderr: bytes) -> int:
    """The backlog of an unread stderr is counted in records, so each is small. Half a credential would go unmasked."""
    start = stderr[:_LONGEST_STDERR_LINE]
    if (end := start.rfind(b"\n") + 1) or len(stderr) <= _LONGEST_STDERR_LINE:
        return end
    return start.rfind(b",") + 1 or start.rfind(b" ") + 1 or len(start)


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, command: Command, receiver: Receiver) -> None:
        self._command = command
        self._receiver = receiver
        self._lines = LineReader(command.message_bytes, command.nesting)
        self._stderr = b""
        self._exited = asyncio.Event()
        self._silent = asyncio.Event()
        self._ending: asyncio.Task[None] | None = None
        self._tracing: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = Coalescing(cast(asyncio.WriteTransport, self._process.get_pipe_transport(0)))
        self._tree = ProcessTree(self._process.get_pid())

    def send(self, message: Object) -> None:
        if self._stdin.is_closing():
            raise ProtocolError(UPSTREAM_FAILED, "the server has stopped. Try again; it will be restarted.")
        if self._stdin.get_write_buffer_size() > self._command.message_bytes:
            raise ProtocolError(OVER_LIMIT, "the server is not reading its input, so this was not sent.")
        self._stdin.write(dumps(message) + b"\n")
        if self._tracing is None:
            self._tracing = asyncio.create_task(self._trace())

    async def _trace(self) -> None:
        """A server starts processes when it is asked for something, so an idle one costs no tracing."""
        for pause in _TRACE_PAUSES:
            await first(self._exited.wait(), seconds=pause)
            if self._exited.is_set():
                return
            await self._tree.note_descendants()
        self._tracing = None

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            for value in self._lines.feed(data):
                self._receiver.receive(value)
            return
        self._stderr += data
        while end := _end_of_record(self._stderr):
            text, self._stderr = self._stderr[:end].replace(b"\r", b"").removesuffix(b"\n"), self._stderr[end:]
            if text:
                log.info("%s", text.decode(errors="replace"), extra={"server": self._command.name})

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd:
            self.pipe_data_received(fd, b"\n")
        if fd == 1:
            self._silent.set()
        if fd != 2:
            self._end()

    def process_exited(self) -> None:
        self._exited.set()
        self._end()

    async def close(self) -> None:
        await asyncio.shield(self._end())

    def _end(self) -> asyncio.Task[None]:
        self._ending = self._ending or asyncio.create_task(self._shut_down())
        return self._ending

    async def _shut_down(self) -> None:
        if not self._exited.is_set():
            await self._tree.note_descendants()
        self._stdin.close()
        await first(self._exited.wait(), seconds=_GRACE)
        self._tree.terminate()
        await first(self._exited.wait(), seconds=_GRACE)
        # Its last answers may still be in the pipe, which a surviving descendant could hold open.
        await first(self._silent.wait(), seconds=0.2)
        self._tree.kill()
        await first(self._exited.wait(), seconds=_GRACE)
        self._receiver.closed(f"exited with status {self._process.get_returncode()}")
        self._process.close()
