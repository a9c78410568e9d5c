"""Where one caller's model first met each value. All wrappers on a store share this."""

import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from gateway.scan.values import Value, site_of
from gateway.store import Transaction

# "own": in the caller's arguments before any result had it, so presumably from the person.
Origin = Literal["own", "result", "flagged"]

# A conversation rarely lasts longer, and what the model has forgotten cannot steer it.
KEPT_FOR = 24 * 3600.0
_MOST_LENGTHS = 500
_ROWS_A_STATEMENT = 500


class Sighting(NamedTuple):
    origin: Origin
    source: str
    seen: float


class Sightings:
    def __init__(self, digest: Callable[[str, str], str]) -> None:
        """`digest` is keyed, and differs by caller."""
        self._digest = digest
        self.caller = digest("caller", "")

    def rows(self, values: Iterable[Value]) -> dict[str, tuple[str | None, int]]:
        rows: dict[str, tuple[str | None, int]] = {}
        sites: dict[str, str] = {}
        for kind, text in values:
            site = None
            if kind == "url":
                name = site_of(text)
                site = sites[name] = sites.get(name) or self._digest("site", name)
                rows[site] = (None, 0)
            rows[self._digest(kind, text)] = (site, len(text))
        return rows

    def marker(self, name: str) -> dict[str, tuple[str | None, int]]:
        return {self._digest("marker", name): (None, 0)}

    def lookup(self, tx: Transaction) -> "Lookup":
        return Lookup(tx, self._digest)


class Lookup:
    """One transaction's questions. Each is a round trip to PostgreSQL, so they are asked together, and once."""

    def __init__(self, tx: Transaction, digest: Callable[[str, str], str]) -> None:
        self._tx = tx
        self._digest = digest
        self._found: dict[tuple[str, str], Sighting | None] = {}
        self._lengths: dict[str, list[int]] = {}

    def fetch(self, values: Iterable[tuple[str, str]]) -> None:
        wanted = {self._digest(*value): value for value in values if value not in self._found}
        self._found.update(dict.fromkeys(wanted.values()))
        digests = list(wanted)
        for start in range(0, len(digests), _ROWS_A_STATEMENT):
            batch = digests[start : start + _ROWS_A_STATEMENT]
            query = (
                f"SELECT digest, origin, source, seen FROM sightings WHERE digest IN ({', '.join('?' * len(batch))})"
            )
            for digest, origin, source, seen in self._tx.execute(query, batch):
                if seen > time.time() - KEPT_FOR:
                    self._found[wanted[digest]] = Sighting(origin, source, seen)

    def find(self, kind: str, text: str) -> Sighting | None:
        if (kind, text) not in self._found:
            self.fetch([(kind, text)])
        return self._found[kind, text]

    def beginnings(self, link: str) -> list[tuple[Sighting, str]]:
        """The known links that this one starts with, each with what follows it."""
        if (site := site_of(link)) not in self._lengths:
            query = "SELECT DISTINCT length FROM sightings WHERE site = ? ORDER BY length LIMIT ?"
            self._lengths[site] = [
                row[0] for row in self._tx.execute(query, (self._digest("site", site), _MOST_LENGTHS))
            ]
        starts = [link[:length] for length in self._lengths[site] if length < len(link)]
        self.fetch(("url", start) for start in starts)
        return [(found, link[len(start) :]) for start in starts if (found := self.find("url", start))]


def save(tx: Transaction, rows: dict[str, tuple[str | None, int]], origin: Origin, source: str) -> None:
    """The first sighting stands, except that a flagged result outranks any other result."""
    now, items = time.time(), sorted(rows.items())
    tx.execute("DELETE FROM sightings WHERE seen <= ?", (now - KEPT_FOR,))
    outranks = "excluded.origin = 'flagged' AND sightings.origin <> 'own'"
    for start in range(0, len(items), _ROWS_A_STATEMENT):
        batch = items[start : start + _ROWS_A_STATEMENT]
        places = ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(batch))
        tx.execute(
            f"INSERT INTO sightings (digest, site, length, origin, source, seen) VALUES {places}"
            " ON CONFLICT (digest) DO UPDATE SET"
            f" origin = CASE WHEN {outranks} THEN 'flagged' ELSE sightings.origin END,"
            f" source = CASE WHEN {outranks} THEN excluded.source ELSE sightings.source END, seen = excluded.seen"
            " WHERE excluded.origin <> 'own' AND (excluded.origin = 'flagged' OR sightings.origin <> 'flagged')",
            [cell for digest, (site, length) in batch for cell in (digest, site, length, origin, source, now)],
        )
