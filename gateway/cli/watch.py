"""`gatepost approvals --watch`: the inbox, live."""

import asyncio
import os
import sys
from contextlib import suppress

import click

from gateway.approvals import Approver, NotOpen, Queue, Request
from gateway.errors import GatepostError
from gateway.protocol.codec import Object, dumps
from gateway.settings import parse_duration
from gateway.text import escape_hidden, visible
from gateway.waiting import first

# A key pressed this soon after a call appears was meant for the one before.
_READING_TIME = 0.7
_KEY_POLL = 0.03
_EXPIRY_POLL = 1.0  # no process announces that a request has expired


async def stream(queue: Queue) -> None:
    """Each request when it arrives, and again, as `closed`, when it no longer waits."""
    known: dict[str, Object] = {}
    while True:
        revision = await queue.watcher.revision()
        waiting = {request.id: request.summary() for request in await queue.open_requests()}
        closed = [{**summary, "state": "closed"} for key, summary in known.items() if key not in waiting]
        for summary in closed + [summary for key, summary in waiting.items() if key not in known]:
            click.echo(escape_hidden(dumps(summary).decode()))
        known = waiting
        await first(queue.watcher.changed(revision), seconds=_EXPIRY_POLL)


class Inbox:
    def __init__(self, queue: Queue, approver: Approver) -> None:
        self._queue, self._approver = queue, approver
        self._skipped: set[str] = set()

    async def run(self) -> None:
        last = "Watching for calls. Ctrl-C ends."
        with suppress(EOFError):
            while True:
                click.clear()
                click.echo(f"{last}\n")
                waiting = await self._unseen()
                if not waiting:
                    await self._idle()
                    continue
                if len(waiting) > 1:
                    click.echo(f"{len(waiting)} calls are waiting. This is the oldest.")
                last = await self._present(waiting[0])

    async def _unseen(self) -> list[Request]:
        waiting = await self._queue.open_requests()
        self._skipped &= {request.id for request in waiting}
        return [request for request in waiting if request.id not in self._skipped]

    async def _idle(self) -> None:
        click.echo("No other call is waiting. Enter shows skipped ones." if self._skipped else "No call is waiting.")
        typing = asyncio.ensure_future(_read_line())
        await first(typing, self._until(None))
        if typing.done() and not typing.cancelled():
            typing.result()
            self._skipped.clear()

    async def _until(self, gone: str | None) -> None:
        """Until that request no longer waits or, given none, until there is one to show."""
        while True:
            revision = await self._queue.watcher.revision()
            if await self._queue.state(gone) != "waiting" if gone else await self._unseen():
                return
            await first(self._queue.watcher.changed(revision), seconds=_EXPIRY_POLL)

    async def _present(self, request: Request) -> str:
        """Returns what became of it."""
        shown = request.question.text(request.id)
        click.echo(shown)
        choosing = asyncio.ensure_future(self._choose(request, shown))
        await first(choosing, self._until(request.id))
        if choosing.done() and not choosing.cancelled():
            if (choice := choosing.result()) is None:
                self._skipped.add(request.id)
                return f"Skipped {request.id}."
            yes, shown, note, grant_for = choice
            with suppress(NotOpen):
                await self._queue.answer(
                    request.id, self._approver, yes=yes, shown=shown, note=note, grant_for=grant_for
                )
                return f"{'Approved' if yes else 'Denied'} {request.id}."
        return f"Request {request.id} no longer waits: it was answered elsewhere, cancelled or has expired."

    async def _choose(self, request: Request, shown: str) -> tuple[bool, str, str, float | None] | None:
        """Yes or no, the text that was shown, a note and a grant's length; none to skip."""
        await asyncio.sleep(_READING_TIME)
        _discard_typed()
        grantable = bool(request.question.longest_grant)
        options = "g = grant for a while, s = skip [y/n/g/s]" if grantable else "s = skip [y/n/s]"
        while True:
            answer = (await _prompt(f"Allow it? y = once, n = deny, {options}")).lower()
            try:
                if answer in ("s", "skip"):
                    return None
                if answer in ("n", "no"):
                    return False, shown, await _prompt("A note for the model (Enter for none)"), None
                if answer in ("y", "yes"):
                    request.require_approvable(self._approver, None)
                    return True, shown, "", None
                if answer in ("g", "grant") and grantable:
                    seconds = parse_duration(await _prompt("For how long? [30m]") or "30m")
                    request.require_approvable(self._approver, seconds)
                    grant = request.question.grant_text(seconds)
                    if (await _prompt(f"{grant}\nGrant it? [y/N]")).lower() in ("y", "yes"):
                        return True, f"{shown}\n{grant}", "", seconds
            except (GatepostError, ValueError) as error:
                click.echo(visible(str(error)))


async def _prompt(question: str) -> str:
    click.echo(f"{question}: ", nl=False)
    return (await _read_line()).strip()


if sys.platform == "win32":
    import msvcrt

    def _discard_typed() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    async def _read_line() -> str:
        line = ""
        while True:
            if not msvcrt.kbhit():
                await asyncio.sleep(_KEY_POLL)
            elif (key := msvcrt.getwche()) == "\r":
                click.echo()
                return line
            else:
                line = line[:-1] if key == "\b" else line + key

else:
    import select
    import termios

    def _discard_typed() -> None:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)

    async def _read_line() -> str:
        # Polled, since a loop's reader would make the terminal non-blocking for output too.
        while not select.select([sys.stdin], [], [], 0)[0]:  # noqa: ASYNC110
            await asyncio.sleep(_KEY_POLL)
        if not (line := os.read(sys.stdin.fileno(), 4096)):
            raise EOFError
        return line.decode(errors="replace")
