"""The console's routes."""

from collections.abc import Callable
from pathlib import Path

from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from gateway.approvals import Queue
from gateway.audit import AuditLog
from gateway.store import Store


def console_routes(
    store: Store, audit: AuditLog, queue: Queue, home: Path, health: Callable[[], dict[str, str]]
) -> list[BaseRoute]:
    return [Mount("/console/static", StaticFiles(directory=Path(__file__).with_name("static")))]
