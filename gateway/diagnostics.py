"""The gateway's own messages on stderr. A client that never reads stderr must not stall the relay."""

import json
import logging
import os
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gateway.errors import GatepostError
from gateway.text import visible

log = logging.getLogger("gatepost")


class _Entry(NamedTuple):
    time: float
    level: str
    message: str
    # Set for a child's own output.
    server: str | None


def _as_text(entry: _Entry) -> str:
    return ("gatepost: " if entry.server is None else "") + visible(entry.message, keep="\n\t")


def _as_json(entry: _Entry) -> str:
    time = datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="milliseconds")
    # A child's lines arrive in batches, while a traceback belongs together.
    messages = [entry.message] if entry.server is None else entry.message.split("\n")
    return "\n".join(json.dumps({**entry._asdict(), "time": time, "message": message}) for message in messages)


LOG_FORMATS = {"text": _as_text, "json": _as_json}


class _Dropping(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.entries: queue.Queue[_Entry | None] = queue.Queue(maxsize=2000)

    def emit(self, record: logging.LogRecord) -> None:
        entry = _Entry(record.created, record.levelname.lower(), self.format(record), getattr(record, "server", None))
        with suppress(queue.Full):
            self.entries.put_nowait(entry)

    def write_all(self, render: Callable[[_Entry], str], redact: Callable[[str], str] | None) -> None:
        while (entry := self.entries.get()) is not None:
            if redact:
                entry = entry._replace(message=redact(entry.message))
            with suppress(OSError):  # a full non-blocking pipe or disk costs this entry, not all later ones
                os.write(2, render(entry).encode() + b"\n")


@contextmanager
def to_stderr(log_format: str | None = None, redact: Callable[[str], str] | None = None) -> Iterator[str]:
    """Yields the format in force."""
    log_format = (log_format or os.environ.get("GATEPOST_LOG_FORMAT", "")).strip().lower() or "text"
    if log_format not in LOG_FORMATS:
        raise GatepostError(f"GATEPOST_LOG_FORMAT is {log_format!r}. Set it to text or json.")
    handler = _Dropping()
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    writer = threading.Thread(target=handler.write_all, args=(LOG_FORMATS[log_format], redact), daemon=True)
    writer.start()
    try:
        yield log_format
    except GatepostError as error:
        if log_format == "text" and (redact is None or redact(str(error)) == str(error)):
            raise
        log.error("%s", error)
        raise SystemExit(2) from None
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(handler)
        with suppress(queue.Full):
            handler.entries.put(None, timeout=0.5)
        writer.join(0.5)
