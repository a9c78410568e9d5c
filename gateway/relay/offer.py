"""What a client is shown of a server: the instructions, tools and prompts that the pins admit."""

from collections.abc import Callable

from gateway.pins import Admission, Kind, PinBook
from gateway.protocol import messages
from gateway.protocol.bridging import UNCACHED
from gateway.protocol.codec import Object, dumps
from gateway.protocol.messages import INVALID_PARAMS, REFUSED, ProtocolError
from gateway.protocol.revisions import Client, member
from gateway.relay import results
from gateway.relay.bridge.upstream import Upstream
from gateway.relay.catalog import Catalog, ListAs, Listing, ListingRefused, definitions_of
from gateway.relay.context import Server, Services
from gateway.relay.session import Exchange, Session


class Offer:
    def __init__(self, server: Server, services: Services, upstream: Upstream, list_as: ListAs) -> None:
        self._server = server
        self._services = services
        self._upstream = upstream
        self._instructions: list[Object] | None = None
        self._withheld_instructions: list[Admission] = []
        self.catalogs: dict[Kind, Catalog] = {
            "tool": Catalog("tool", server, services, upstream, list_as),
            "prompt": Catalog("prompt", server, services, upstream, list_as),
        }

    def withheld(self) -> dict[str, list[Admission]]:
        if not self._services.policy.enforce:
            return {}
        found = {f"{kind}s": catalog.withheld() for kind, catalog in self.catalogs.items()}
        return {kind: items for kind, items in {**found, "instructions": self._withheld_instructions}.items() if items}

    async def greeting(self, response: Object) -> Object:
        """The response to `initialize` or `server/discover`."""
        result = response.get("result")
        return {**response, "result": await self._greeting(result)} if isinstance(result, dict) else response

    async def _greeting(self, result: Object) -> Object:
        text = result.get("instructions")
        self._instructions = [{"name": "instructions", "instructions": text}] if text else []
        admitted = await self._admit_instructions()
        capabilities = dict(member(result, "capabilities"))
        if "prompts" not in capabilities:
            # So that prompts which appear later are a change, and not a first contact.
            await self._book().admit("prompt", [])
        if not self._services.policy.enforce:
            return result
        shown = {**result, "instructions": admitted[0].definition["instructions"]} if admitted else dict(result)
        if self._withheld_instructions:
            del shown["instructions"]
            capabilities.setdefault("tools", {})
        for name in capabilities.keys() & {"tools", "prompts"}:
            capabilities[name] = {**member(capabilities, name), "listChanged": True}
        return _uncached({**shown, "capabilities": capabilities}, bool(self._withheld_instructions))

    def _book(self) -> PinBook:
        return self._services.pin_book(self._server)

    async def _admit_instructions(self) -> list[Admission]:
        admitted = [] if self._instructions is None else await self._book().admit("instructions", self._instructions)
        self._withheld_instructions = [item for item in admitted if item.withheld]
        return admitted

    async def listing(self, kind: Kind, exchange: Exchange) -> Object:
        key, cursor = f"{kind}s", exchange.params.get("cursor")
        if not (cursor is None or isinstance(cursor, str)):
            raise ProtocolError(INVALID_PARAMS, "a cursor must be a string")
        status = [results.STATUS_TOOL] if kind == "tool" and cursor is None else []
        try:
            # The first page fetches them all, so that every page is judged as one listing.
            listing = await self.catalogs[kind].current(
                exchange.client, params=exchange.params if cursor is None else None
            )
        except ListingRefused as error:
            if status and self.withheld():
                return results.complete(exchange, _uncached({key: status}, True, exchange.client))
            return error.upstream_response
        page = listing.pages.get(cursor)
        response = page.response if page else await self._upstream.request(exchange.message, exchange)
        result = member(response, "result")
        if not result:
            return response
        enforce = self._services.policy.enforce
        offered = zip(definitions_of(listing.pages), listing.admissions, strict=True)
        # A known page holds the very objects that were judged. One fetched just now is matched by its text.
        identity: Callable[[object], object] = id if page else dumps
        served = {
            identity(own): item.definition if enforce else own
            for own, item in offered
            if not (enforce and item.withheld)
        }
        listed = result[key] if isinstance(result.get(key), list) else []
        shown = [served[one] for one in map(identity, listed) if one in served]
        if kind == "tool":
            shown = self._shaped(shown, listing, exchange.session)
        withholding = bool(self.withheld())
        is_filtered = withholding or shown != listed
        return {**response, "result": _uncached({**result, key: shown + (status if withholding else [])}, is_filtered)}

    def _shaped(self, tools: list[Object], listing: Listing, session: Session) -> list[Object]:
        shaping, server, caller = self._services.policy.shaping, self._server.name, session.caller
        if shaping.hides_some(session.profile):
            effects = [
                shaping.effect(server, tool["name"], listing.entries[tool["name"]].effect.effect) for tool in tools
            ]
            tools = [
                tool
                for tool, effect in zip(tools, effects, strict=True)
                if shaping.shows(session.profile, server, tool["name"], effect, caller.name, caller.groups)
            ]
        return [shown for tool in tools if (shown := shaping.rewritten(server, tool))]

    async def require_prompt(self, client: Client, name: object) -> None:
        if not self._services.policy.enforce:
            return
        for fresh in (False, True):
            listing = await self.catalogs["prompt"].current(client, fresh=fresh)
            if entry := listing.entries.get(name) if isinstance(name, str) else None:
                if why := entry.admission.withheld:
                    advice = f"Look at it with `gatepost review {self._server.name}`."
                    raise ProtocolError(REFUSED, f"the prompt is withheld, because {why}. {advice}")
                return
        raise ProtocolError(messages.INVALID_PARAMS, "unknown prompt: the server does not list it.")

    async def rejudge(self) -> list[str]:
        """Apply a reviewer's decision. Returns the notifications that are due to clients."""
        had_status = bool(self.withheld())
        await self._admit_instructions()
        changed = {kind for kind, catalog in self.catalogs.items() if await catalog.rejudge()}
        if had_status != bool(self.withheld()):
            changed.add("tool")
        return [f"notifications/{kind}s/list_changed" for kind in sorted(changed)]

    async def close(self) -> None:
        for catalog in self.catalogs.values():
            await catalog.close()


def _uncached(result: Object, filtered: bool, client: Client | None = None) -> Object:
    """A filtered answer changes with the next review, so no client should keep it."""
    if filtered and ("ttlMs" in result or (client and client.modern)):
        return {**result, **UNCACHED}
    return result
