"""Why a visited server failed: where it ran, and what it last wrote to stderr."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gateway.diagnostics import log
from gateway.text import shorten
from gateway.transport.channel import NOT_RESENT, NOT_RESENT_CHECK_FIRST, NOT_RESENT_TRY_LATER

_RECORDS_KEPT = 64
_LINES_SHOWN = 8
# By task and not by name, since two configs may give different servers one name.
_written: ContextVar[deque[str]] = ContextVar("written")


@contextmanager
def catching_stderr() -> Iterator[None]:
    """What servers print goes to the task that started them. Only warnings and errors are still logged."""

    def catch(record: logging.LogRecord) -> bool:
        if hasattr(record, "server") and (written := _written.get(None)) is not None:
            written.append(record.getMessage())
        return record.levelno >= logging.WARNING

    log.addFilter(catch)
    try:
        yield
    finally:
        log.removeFilter(catch)


def keep_stderr() -> deque[str]:
    """Fills with the stderr of the servers that this task starts."""
    written: deque[str] = deque(maxlen=_RECORDS_KEPT)
    _written.set(written)
    return written


def last_lines(written: deque[str], redact: Callable[[str], str]) -> list[str]:
    """Masked before it is cut, since part of a secret is no longer recognised."""
    lines = [line for line in redact("\n".join(written)).split("\n") if line.strip()]
    return [shorten(line, 300) for line in lines[-_LINES_SHOWN:]]


def without_retry_advice(error: str) -> str:
    """A visit only lists, so nothing can have taken effect."""
    return (
        error.replace(f" {NOT_RESENT}", "")
        .replace(f" {NOT_RESENT_CHECK_FIRST}", "")
        .replace(NOT_RESENT_TRY_LATER, "Try later")
    )


def explanation(folder: str | None, stderr: list[str]) -> list[str]:
    """Lines to show under the error. Pass each through `visible`."""
    lines = [f"Working folder: {folder}"] if folder else []
    return [*lines, "Its stderr ended with:", *(f"| {line}" for line in stderr)] if stderr else lines
