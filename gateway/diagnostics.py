"""The gateway's own messages on stderr. A client that never reads stderr must not stall the relay."""

import logging
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gateway.text import visible

log = logging.getLogger("gatepost")


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "" if hasattr(record, "server") else "gatepost: "
        return prefix + visible(super().format(record), keep="\n\t")


class _Dropping(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.Queue[str | None] = queue.Queue(maxsize=2000)

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self.lines.put_nowait(self.format(record))

    def write_all(self) -> None:
        with suppress(OSError):
            while (line := self.lines.get()) is not None:
                os.write(2, line.encode() + b"\n")


@contextmanager
def to_stderr() -> Iterator[None]:
    handler = _Dropping()
    handler.setFormatter(_Plain())
    logging.root.addHandler(handler)
    log.setLevel(logging.INFO)
    writer = threading.Thread(target=handler.write_all, daemon=True)
    writer.start()
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        with suppress(queue.Full):
            handler.lines.put(None, timeout=0.5)
        writer.join(0.5)
