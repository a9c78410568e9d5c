"""What is announced. A notice holds no arguments, no reason for a call, and no word of a withheld definition."""

import hashlib
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from gateway.approvals import Request
from gateway.pins import Admission, Kind
from gateway.protocol.codec import Object, dumps
from gateway.scan.secrets import mask
from gateway.store import Transaction
from gateway.text import shorten, visible

_REMEMBERED = 50_000
_RATE_WINDOW = 30.0


def _name(text: str) -> str:
    return shorten(visible(mask(text)), 80)


@dataclass(frozen=True)
class Waiting:
    items: list[Request]
    title = "Gatepost: a call waits for approval"

    def subjects(self) -> list[object]:
        return [request.id for request in self.items]

    @property
    def path(self) -> str:
        return f"/console/inbox/{self.items[0].id}"

    @property
    def command(self) -> str:
        return "gatepost approvals --watch" if self.items[1:] else f"gatepost approve {self.items[0].id}"

    def text(self) -> str:
        first, *others = self.items
        call = f"Request {first.id}: {_name(first.question.tool)} on {_name(first.question.server)}"
        return f"{call}, and {len(others)} more." if others else f"{call}."

    def fields(self) -> Object:
        request = self.items[0]
        names = {key: _name(getattr(request.question, key)) for key in ("server", "tool", "effect", "caller")}
        return {"event": "call.waiting", "request": request.id, **names, "expires": request.expires}


@dataclass(frozen=True)
class Withheld:
    server: str
    items: list[tuple[Kind, str]]
    title = "Gatepost withheld a definition"
    path = "/console/reviews"
    command = "gatepost review"

    @classmethod
    def of(cls, server: str, kinds: Mapping[Kind, list[Admission]]) -> "Withheld":
        return cls(server, sorted({(kind, one.hash) for kind, withheld in kinds.items() for one in withheld}))

    def subjects(self) -> list[object]:
        return [[self.server, *item] for item in self.items]

    def _counts(self) -> dict[str, int]:
        return dict(Counter(kind for kind, _ in self.items))

    def text(self) -> str:
        parts = [
            "the instructions" if kind == "instructions" else f"{count} {kind}{'s' * (count > 1)}"
            for kind, count in self._counts().items()
        ]
        return f"Withheld from the model: {' and '.join(parts)} of {_name(self.server)}."

    def fields(self) -> Object:
        return {"event": "definitions.withheld", "server": _name(self.server), "withheld": self._counts()}


Notice = Waiting | Withheld


class TooSoon(Exception):
    """The channel has had its share of messages for now."""


def take_news(tx: Transaction, channel: str, notice: Notice, rate: int | None) -> Notice | None:
    """The part of a notice that no process has announced on this channel, which now counts as announced.

    `rate` is how many messages the channel may carry in half a minute.
    """
    digests = [hashlib.sha256(dumps([channel, subject])).hexdigest() for subject in notice.subjects()]
    news = {
        digest: index
        for index, digest in enumerate(digests)
        if not tx.execute("SELECT 1 FROM notices WHERE digest = ?", (digest,)).fetchone()
    }
    if not news:
        return None
    now = time.time()
    recent = "SELECT count(DISTINCT sent) FROM notices WHERE channel = ? AND sent BETWEEN ? AND ?"
    if rate and tx.execute(recent, (channel, now - _RATE_WINDOW, now)).fetchone()[0] >= rate:
        raise TooSoon
    for digest in news:
        tx.execute("INSERT INTO notices (digest, channel, sent) VALUES (?, ?, ?)", (digest, channel, now))
    tx.execute(
        "DELETE FROM notices WHERE sent < (SELECT sent FROM notices ORDER BY sent DESC LIMIT 1 OFFSET ?)",
        (_REMEMBERED,),
    )
    if isinstance(notice, Waiting):
        return Waiting([notice.items[index] for index in news.values()])
    return replace(notice, items=[notice.items[index] for index in news.values()])
