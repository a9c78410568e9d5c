"""Opening the state folder for a command."""

import asyncio
import functools
import gc
import inspect
import os
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from gateway.audit import AuditLog
from gateway.errors import GatepostError
from gateway.home import state_folder
from gateway.store import Store, open_store
from gateway.store.moved import refuse_if_moved

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class State:
    home: Path
    store: Store
    audit: AuditLog


@asynccontextmanager
async def open_state(*, strict: bool = True) -> AsyncIterator[State]:
    """`strict` refuses a moved store or wrong keys at once. Without it, reading still works."""
    home = state_folder()
    with closing(open_store(home)) as store:
        if strict:
            await refuse_if_moved(store)
        audit = AuditLog(store, home)
        await audit.check_keys(strict=strict)
        try:
            yield State(home, store, audit)
        finally:
            await audit.close()


def run_async(job: Coroutine[Any, Any, T]) -> T:
    # One large message is a great many objects and no cycles; collecting after every 700 makes parsing quadratic.
    gc.set_threshold(50_000)
    try:
        if sys.platform == "win32":
            return asyncio.run(job)
        import uvloop

        return uvloop.run(job)
    finally:
        if inspect.getcoroutinestate(job) == inspect.CORO_CREATED:  # Ctrl-C came first, and Python would warn
            job.close()


def with_state(command: Callable[Concatenate[State, P], Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Make a click callback of an async function whose first parameter is the open `State`."""

    @functools.wraps(command)
    def callback(*args: P.args, **kwargs: P.kwargs) -> T:
        async def job() -> T:
            async with open_state(strict=False) as state:
                return await command(state, *args, **kwargs)

        return run_async(job())

    return callback


def confirm_or_stop(command: str, question: str) -> None:
    from gateway.cli.output import ask, require_terminal

    require_terminal(command, "In a script, pass --yes.")
    if ask(question) != "y":
        raise GatepostError("Nothing was changed.")


def os_user() -> str:
    """Who is acting, for the log. The account database comes first, since a client may set any environment."""
    if sys.platform == "win32":
        import win32api

        return str(win32api.GetUserName())
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid-{os.getuid()}"
