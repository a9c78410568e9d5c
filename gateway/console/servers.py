"""Each server's health, definitions and pin history."""

from collections.abc import Callable
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from gateway.audit.query import Filter, search_briefly
from gateway.audit.record import Record
from gateway.auth.refusal import Refusal
from gateway.console.render import page
from gateway.pins import review
from gateway.pins.records import Pin
from gateway.store import Store

_HISTORY = 20
_BY_OUTCOME = {"error": ("last call failed", "warn"), "lost": ("connection lost", "bad"), "ok": ("answering", "good")}


@dataclass(frozen=True)
class _Server:
    name: str
    pins: list[Pin]
    live: str | None
    last_outcome: Record | None

    @property
    def health(self) -> tuple[str, str]:
        """A few words, and their tone."""
        if self.live:
            return self.live.partition(". ")[0].lower(), "warn" if self.trouble else "good"
        if self.last_outcome is None:
            return "no recent calls", "plain"
        return _BY_OUTCOME.get(self.last_outcome.decision, ("in use", "plain"))

    @property
    def trouble(self) -> str:
        """What the live state says after its first sentence."""
        return (self.live or "").partition(". ")[2]

    @property
    def targets(self) -> list[str]:
        return sorted({pin.server.target for pin in self.pins})

    @property
    def tools(self) -> int:
        return len({pin.name for pin in self.pins if pin.kind == "tool" and pin.served})

    @property
    def pending(self) -> int:
        return sum(pin.state == "pending" for pin in self.pins)


class Servers:
    def __init__(self, store: Store, health: Callable[[], dict[str, str]]) -> None:
        self._store, self._health = store, health

    async def _known(self, only: str | None = None) -> list[_Server]:
        live = self._health()
        pins: dict[str, list[Pin]] = {name: [] for name in live}
        for pin in await review.list_pins(self._store):
            pins.setdefault(pin.server.name, []).append(pin)
        return [
            _Server(name, pins[name], live.get(name), next(iter(await self._latest(name, "outcome", 1)), None))
            for name in sorted(pins)
            if only in (None, name)
        ]

    async def _latest(self, server: str, kind: str, limit: int) -> list[Record]:
        wanted = Filter(server=server, kind=kind)
        return (await self._store.browse(lambda tx: search_briefly(tx, wanted, limit=limit)))[0]

    async def listing(self, request: Request) -> Response:
        return page(request, "servers.html", servers=await self._known())

    async def one(self, request: Request) -> Response:
        name = request.query_params.get("name", "")
        for server in await self._known(name):
            history = await self._latest(name, "pin", _HISTORY)
            return page(request, "server.html", server=server, history=history, effect_of=review.effect_of)
        raise Refusal(404, "not_found", "No server has this name. The Servers page lists those that are known.")
