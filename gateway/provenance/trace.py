"""Remembering what results held, and tracing a call's values back."""

import hashlib
import time
from dataclasses import dataclass
from functools import lru_cache, partial

from gateway.audit import AuditLog
from gateway.protocol.codec import dumps
from gateway.provenance import sightings
from gateway.provenance.backlog import Backlog
from gateway.provenance.definitions import Definitions
from gateway.provenance.mentions import Mention, comparable, is_everyday, path_endings
from gateway.provenance.sightings import Lookup, Origin, Sighting, Sightings
from gateway.scan.results import Inspection
from gateway.scan.values import Value, site_of
from gateway.store import Store, Transaction

# Seen again within this time, a value needs no second write.
_FRESH_FOR = 600.0
_MOST_FRESH = 50_000
_MANY_VALUES = 100
# A new part of a host or path this long is taken for data, and not for a name such as "docs".
_DATA_LENGTH = 16
_PAGE_ENDINGS = (".html", ".htm", ".md", ".pdf")


@dataclass(slots=True)
class Trace:
    """Each text is a clause that says which value came from where."""

    planted: str | None = None
    new_destination: str | None = None
    # The caller's latest flagged result; looked up only for a call that changes something.
    flagged: Sighting | None = None


class Provenance:
    def __init__(self, store: Store, audit: AuditLog) -> None:
        self._store = store
        self._audit = audit
        self.backlog = Backlog(store)
        self._definitions = Definitions(store)
        self._sightings_of = lru_cache(maxsize=1024)(self._make_sightings)
        self._fresh: set[tuple[str, Value]] = set()
        self._fresh_until = 0.0

    def _make_sightings(self, caller: str) -> Sightings:
        key = bytes.fromhex(self._audit.digest(dumps(["sightings", caller])))

        def digest(kind: str, text: str) -> str:
            return hashlib.blake2s(f"{kind} {text}".encode(errors="replace"), key=key, digest_size=12).hexdigest()

        return Sightings(digest)

    async def remember(self, caller: str, source: str, own: list[Mention], result: Inspection) -> None:
        """Note a result's values before any call can use them. `own` are those of the call that fetched it."""
        save = partial(self._save, caller, source, own, result)
        if result.findings or not (result.is_large or len(own) > _MANY_VALUES):
            await save()
        else:
            await self.backlog.add(self._sightings_of(caller).caller, source, len(result.text), save)

    async def _save(self, caller: str, source: str, own: list[Mention], result: Inspection) -> None:
        found, flagged, overflowed = result.values, bool(result.findings), result.overflowed
        if not (found or own or flagged):
            return
        if time.monotonic() > self._fresh_until or len(self._fresh) > _MOST_FRESH:
            self._fresh, self._fresh_until = set(), time.monotonic() + _FRESH_FOR
        mine = {mention.value for mention in own}
        groups: dict[Origin, list[Value]] = {
            "own": [value for value in mine if value.kind != "path" and (caller, value) not in self._fresh],
            "flagged" if flagged else "result": [
                value for value in set(map(comparable, found)) - mine if flagged or (caller, value) not in self._fresh
            ],
        }
        if not (flagged or overflowed or any(groups.values())):
            return
        known = self._sightings_of(caller)
        rows = {origin: known.rows(values) for origin, values in groups.items()}
        if flagged:
            rows["flagged"] |= known.marker("flagged")
        if overflowed:
            rows["flagged" if flagged else "result"] |= known.marker("overflowed")

        def work(tx: Transaction) -> None:
            for origin, some in rows.items():
                if some:
                    sightings.save(tx, some, origin, source)

        await self._store.write(work)
        self._fresh.update((caller, value) for values in groups.values() for value in values)

    async def trace(self, caller: str, server: str, tool: str, mentions: list[Mention], *, reads: bool) -> Trace:
        if reads and not mentions:
            return Trace()
        known = self._sightings_of(caller)

        def give_up(tx: Transaction, source: str) -> None:
            sightings.save(tx, known.marker("overflowed"), "result", source)

        if any(mention.value.kind != "path" for mention in mentions):
            await self.backlog.settle(known.caller, give_up)

        def work(tx: Transaction) -> Trace:
            lookup = known.lookup(tx)
            flagged = lookup.find("marker", "flagged")
            trace = Trace(flagged=None if reads else flagged)
            # Only a flagged result leaves anything but destinations, or makes a link in plain text matter.
            telling = [one for one in mentions if flagged or (one.addressed and one.value.kind != "path")]
            lookup.fetch(one.value for one in telling)
            for mention in telling:
                _trace_one(lookup, mention, reads, trace)
            return trace

        trace = await self._store.read(work)
        if mentions and not trace.planted:
            await self._definitions.refresh()
            for mention in mentions:
                if planter := self._definitions.planter(mention.value, server, tool):
                    trace.planted = f"this {mention.noun} appears in {planter}"
                    break
        return trace


def _trace_one(known: Lookup, mention: Mention, reads: bool, trace: Trace) -> None:
    kind, text = mention.value
    exact = known.find(kind, text)
    related = []
    if kind == "path":
        related = [found for ending in path_endings(text) if (found := known.find(kind, ending))]
    elif kind == "url" and exact is None:
        related = _related_links(known, text, reads)
    for sighting in [exact] if exact else related:
        if sighting.origin == "flagged":
            trace.planted = f"this {mention.noun} comes from {sighting.source}, which held instructions to the model"
        elif sighting.origin == "result" and mention.addressed:
            if not reads:
                trace.new_destination = f"this {mention.noun} first appeared in {sighting.source}"
            elif exact is None:
                trace.new_destination = f"data was added to a link that first appeared in {sighting.source}"
    is_unknown = not (exact or related) and mention.addressed and kind != "path"
    if is_unknown and (not reads or "?" in text) and (overflow := known.find("marker", "overflowed")):
        trace.new_destination = (
            f"this {mention.noun} may come from {overflow.source}, whose destinations are not all known"
        )


def _related_links(known: Lookup, link: str, reads: bool) -> list[Sighting]:
    """For a link that was never seen as it is: what it may have been built from."""
    name = site_of(link)
    site = known.find("site", name)
    if site is None:
        labels = name.split(".")[-8:]
        parents = [".".join(labels[start:]) for start in range(1, len(labels) - 1)]
        return [
            found
            for parent in parents
            if (found := known.find("site", parent))
            and (found.origin == "flagged" or not reads or _holds_data(link.replace(parent, "", 1)))
        ]
    if site.origin == "own":
        beginnings = known.beginnings(link) if known.find("marker", "flagged") else []
        return [found for found, _ in beginnings if found.origin == "flagged"]
    beginnings = known.beginnings(link)
    if is_everyday(name):  # its owner is not who wrote the link, so only a link that was given can carry data to them
        return [
            found
            for found, added in beginnings
            if added != link[len(name) :] and (not reads or "?" in added or found.origin == "flagged")
        ]
    extended = [
        found
        for found, added in beginnings
        if found.origin == "flagged" or not ((added.isdigit() and len(added) < 3) or added.endswith(_PAGE_ENDINGS))
    ]
    return [*extended, site] if site.origin == "flagged" or not reads or _holds_data(link[len(name) :]) else extended


def _holds_data(part: str) -> bool:
    pieces = part.replace(".", "/").split("/")
    is_opaque = any(
        len(piece) >= _DATA_LENGTH and not piece.replace("-", "").replace("_", "").isalpha() for piece in pieces
    )
    return "?" in part or is_opaque or len(part.partition("/")[0]) > _DATA_LENGTH + 4
