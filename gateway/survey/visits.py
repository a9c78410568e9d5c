"""Asking live servers what they offer."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from gateway.errors import GatepostError
from gateway.home import state_folder
from gateway.policy import Limits
from gateway.protocol.revisions import LEGACY, Client
from gateway.relay.probe import visit
from gateway.relay.servers import ServerEntry, make_server
from gateway.store import Store, open_store
from gateway.survey.failures import catching_stderr, keep_stderr, last_lines, without_retry_advice
from gateway.survey.targets import Target

_AT_ONCE = 8
# Servers keep some tools from a client that lacks these.
_CLIENT = Client(LEGACY[0]).with_features(frozenset({"roots", "sampling", "elicitation", "elicitation.url"}))


async def visit_all(
    targets: Sequence[Target],
    limits: Limits,
    seconds: float,
    done: Callable[[], None],
    redactor: Callable[[ServerEntry], Callable[[str], str]],
) -> None:
    """Give each target its listing or an error. The store is opened for logins alone."""
    home, turns = state_folder(), asyncio.Semaphore(_AT_ONCE)

    async def one(target: Target, store: Store) -> None:
        assert target.entry is not None
        async with turns:
            written = keep_stderr()
            try:
                async with asyncio.timeout(seconds):
                    await _visit(target, limits, store, home)
            except TimeoutError:
                target.error = f"it did not answer within {seconds:g} s. Check the server, or raise --timeout."
            except GatepostError as error:
                target.error = without_retry_advice(str(error))
            except ValueError as error:  # such as a null byte in a command, or a placeholder that left it empty
                target.error = f"its entry cannot be used ({error}). Correct it."
            if target.error and written:
                target.stderr = last_lines(written, redactor(target.entry()))
            done()

    with closing(open_store(home)) as store, catching_stderr():
        async with asyncio.TaskGroup() as group:
            for target in targets:
                group.create_task(one(target, store))


async def _visit(target: Target, limits: Limits, store: Store, home: Path) -> None:
    assert target.entry is not None
    entry, folder = target.entry(), target.launch.configured.folder if target.launch else Path.cwd()
    if entry.command and not os.path.isdir(start := folder / (entry.cwd or "")):  # noqa: ASYNC240
        raise GatepostError(f"its folder {start} does not exist. Correct or remove the entry.")
    if entry.command:
        target.folder = str(start)
    server = await make_server(
        target.gateway_name, entry, folder=folder, environment=os.environ, limits=limits, store=store, home=home
    )
    async with visit(server, limits, _CLIENT) as visitor:
        # Kept as it arrives, so that a server cannot hide its tools by failing a later listing.
        async for key, offered in visitor.everything():
            target.listing[key] = offered
