"""What a server offers now, and which of it the pins admit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from gateway.effect import ToolEffect
from gateway.pins import Admission, Kind
from gateway.policy import Limits, Policy
from gateway.protocol import messages
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import OVER_LIMIT, UPSTREAM_FAILED, ProtocolError
from gateway.protocol.revisions import Client, member
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.context import Server, Services
from gateway.transport.channel import NotDelivered
from gateway.waiting import Tasks

Send = Callable[[Object], Awaitable[Object]]
ListAs = Callable[[Kind, Client, frozenset[str]], Awaitable[list[Object]]]

# A server need not announce a change, so a listing is trusted only briefly; longer where it is costly to fetch.
_SHORTEST_TRUST = 2.0
_LONGEST_TRUST = 120.0
_TRUST_PER_FETCH_TIME = 100
_BUSY_PATIENCE = 0.5


class ListingRefused(ProtocolError):
    """The server answered a listing with an error, which a client that asked for it should see."""

    def __init__(self, method: str, response: Object) -> None:
        super().__init__(UPSTREAM_FAILED, f"the server answers `{method}` with an error.")
        self.upstream_response = response


@dataclass(frozen=True)
class Entry:
    admission: Admission

    @cached_property
    def effect(self) -> ToolEffect:
        return ToolEffect(self.admission.definition, self.admission.effect)


@dataclass
class Page:
    response: Object
    definitions: list[Object]
    fingerprint: bytes


@dataclass
class Listing:
    client: Client
    pages: dict[str | None, Page]
    generation: int = -1
    announcements: int = -1
    trusted_until: float = 0
    judged_under: tuple[int, Policy] | None = None
    admissions: list[Admission] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)


def definitions_of(pages: dict[str | None, Page]) -> list[Object]:
    return [definition for page in pages.values() for definition in page.definitions]


def _fingerprints(pages: dict[str | None, Page]) -> list[bytes]:
    return [page.fingerprint for page in pages.values()]


async def fetch_pages(send: Send, method: str, key: str, first: Object, limits: Limits) -> dict[str | None, Page]:
    """Every page of a listing, by the cursor that asks for it. `first` is the first request's parameters."""
    pages: dict[str | None, Page] = {}
    cursor: str | None = None
    count = size = 0
    try:
        async with asyncio.timeout(limits.listing_timeout):
            while cursor not in pages:
                params = first if cursor is None else {**first, "cursor": cursor}
                response = await send(messages.request(method, params))
                result = member(response, "result")
                # An empty cursor is a cursor, but some servers mean "no more" by it, and then start over or fail.
                if cursor == "" and result.get(key) in (None, pages[None].definitions):
                    return pages
                if "result" not in response:
                    raise ListingRefused(method, response)
                if not isinstance(listed := result.get(key), list):
                    raise ProtocolError(UPSTREAM_FAILED, f"the server's answer to `{method}` holds no list of {key}.")
                named = [item for item in listed if isinstance(item, dict) and isinstance(item.get("name"), str)]
                pages[cursor] = page = Page(response, named, dumps(listed))
                count += len(listed) or 1
                size += len(page.fingerprint) + len(dumps({**result, key: []}))
                if count > limits.tools or size > limits.message_bytes:
                    raise ProtocolError(
                        OVER_LIMIT,
                        f"the server's listing is over the limit of {limits.tools:,} {key} or pages (limits.tools),"
                        " or too large (limits.message_bytes).",
                    )
                cursor = result.get("nextCursor")
                if not isinstance(cursor, str) or (cursor == "" and cursor in pages):
                    return pages
    except TimeoutError:
        problem = f"the server's listing did not end within {limits.listing_timeout:g} s (limits.listing_timeout)."
        raise ProtocolError(UPSTREAM_FAILED, problem) from None
    raise ProtocolError(UPSTREAM_FAILED, "the server's listing never ends: it repeats a page's cursor.")


class Catalog:
    """One server's tools or prompts, for each set of client capabilities that has asked."""

    def __init__(self, kind: Kind, server: Server, services: Services, upstream: Upstream, list_as: ListAs) -> None:
        self.kind = kind
        self._server = server
        self._services = services
        self._upstream = upstream
        self._link = upstream.link
        self._list_as = list_as
        self._listings: dict[frozenset[str], Listing] = {}
        self._announcements = 0
        self._judging = asyncio.Lock()
        self._refreshes: dict[frozenset[str], asyncio.Task[Listing]] = {}
        self._tasks = Tasks()

    def changed(self) -> None:
        self._announcements += 1

    def withheld(self) -> list[Admission]:
        latest = {item.hash: item for listing in self._listings.values() for item in listing.admissions}
        return [item for item in latest.values() if item.withheld]

    async def current(self, client: Client, *, fresh: bool = False, params: Object | None = None) -> Listing:
        """The listing, judged against the pins as they are now. `fresh` or a client's `params` ask the server again."""
        listing = self._listings.get(client.features)
        if params is not None:
            listing = await self._refresh(client, params)
        elif listing is None or self._is_outdated(listing):
            listing = await asyncio.shield(self._shared_refresh(client))
            if self._is_outdated(listing):  # the shared fetch had begun before the change
                listing = await asyncio.shield(self._shared_refresh(client))
        elif fresh or time.monotonic() > listing.trusted_until:
            # A server that does one thing at a time cannot list until its running call ends.
            patience = _BUSY_PATIENCE if self._link.busy else None
            refresh = self._shared_refresh(client)
            await asyncio.wait([refresh], timeout=patience)
            listing = refresh.result() if refresh.done() else listing
        if listing.judged_under != (await self._services.pin_changes.revision(), self._services.policy):
            async with self._judging:
                await self._judge(listing)
        return listing

    def _is_outdated(self, listing: Listing) -> bool:
        return listing.generation != self._link.generation or listing.announcements != self._announcements

    def _shared_refresh(self, client: Client) -> asyncio.Task[Listing]:
        """One fetch, and one failure, for all the calls that wait."""
        task = self._refreshes.get(client.features)
        if task is None or task.done():
            task = self._refreshes[client.features] = self._tasks.start(self._refresh(client, client.params()))
        return task

    async def _refresh(self, client: Client, params: Object) -> Listing:
        listing = await self._fetch(client, params)
        async with self._judging:
            await self._judge(listing)
            self._listings[client.features] = listing
        return listing

    async def _fetch(self, client: Client, params: Object) -> Listing:
        try:
            return await self._fetch_once(client, params)
        except NotDelivered:  # a remote server has forgotten the session
            return await self._fetch_once(client, params)

    async def _fetch_once(self, client: Client, params: Object) -> Listing:
        await self._upstream.ready(client)
        await self._link.open()
        was_busy = self._link.busy
        generation, announcements, started = self._link.generation, self._announcements, time.monotonic()
        send = partial(self._upstream.request, generation=generation)
        pages = await fetch_pages(send, f"{self.kind}s/list", f"{self.kind}s", params, self._services.policy.limits)
        known = self._listings.get(client.features)
        listing = known if known and _fingerprints(known.pages) == _fingerprints(pages) else Listing(client, pages)
        now = time.monotonic()
        trust = min(max(_SHORTEST_TRUST, (now - started) * _TRUST_PER_FETCH_TIME), _LONGEST_TRUST)
        if known is None or known.generation != generation or was_busy:
            trust = _SHORTEST_TRUST  # the time went on starting the server, or on its other work
        listing.pages, listing.trusted_until = pages, now + trust
        listing.generation, listing.announcements = generation, announcements
        return listing

    async def _judge(self, listing: Listing) -> None:
        services = self._services
        basis = (await services.pin_changes.revision(), services.policy)
        if listing.judged_under == basis:
            return
        admissions = await services.pin_book(self._server).admit(
            self.kind,
            definitions_of(listing.pages),
            capabilities=listing.client.features,
            list_as=partial(self._list_as, self.kind, listing.client),
        )
        listing.admissions, listing.judged_under = admissions, basis
        listing.entries = {item.name: Entry(item) for item in admissions}

    async def rejudge(self) -> bool:
        """Apply a reviewer's decision. Returns whether a client would now see another list."""
        async with self._judging:
            before = self._served()
            for listing in self._listings.values():
                await self._judge(listing)
        return before != self._served()

    async def close(self) -> None:
        await self._tasks.cancel()

    def _served(self) -> list[list[str]]:
        return [[item.hash for item in listing.admissions if not item.withheld] for listing in self._listings.values()]
