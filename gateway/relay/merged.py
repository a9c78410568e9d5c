"""Every server behind one endpoint. Each request still goes through its own server's relay."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version

from gateway.protocol import bridging, messages
from gateway.protocol.bridging import UNCACHED, without
from gateway.protocol.codec import Object
from gateway.protocol.messages import INVALID_PARAMS, METHOD_NOT_FOUND, ProtocolError
from gateway.protocol.revisions import CAPABILITIES, LIST_FILTERS, MODERN, SERVER_INFO, member
from gateway.relay import merged_names as names
from gateway.relay import results
from gateway.relay.catalog import ListingRefused, definitions_of, fetch_pages
from gateway.relay.context import Services
from gateway.relay.fanout import PATIENCE, Answers, Fanout
from gateway.relay.merged_streams import Renaming, Tributary
from gateway.relay.pool import Pool
from gateway.relay.resources import LISTS as RESOURCE_LISTS
from gateway.relay.session import Exchange, Session
from gateway.relay.subscriptions import ACKNOWLEDGED, closure, tagged
from gateway.waiting import Tasks

_LISTS = {"tools/list": "tools", "prompts/list": "prompts", **RESOURCE_LISTS}
_CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}
_STATUS = results.STATUS_TOOL["name"]


class Merged:
    def __init__(self, pools: Mapping[str, Pool], services: Services) -> None:
        self._pools = pools
        self._services = services
        self._fanout = Fanout(pools, self._recovered)
        self._listeners: set[Exchange] = set()
        self._links = names.Links()
        self._info = {"name": "gatepost", "version": version("gatepost")}

    async def handle(self, exchange: Exchange) -> Object:
        _drop_tasks(exchange)
        match exchange.method:
            case "initialize" | "server/discover":
                return await self._greet(exchange)
            case "tools/call" if exchange.params.get("name") == _STATUS:
                return await self._status(exchange)
            case "tools/call" | "prompts/get":
                pool, name = await self._find_name(
                    exchange, exchange.method.partition("/")[0], exchange.params.get("name")
                )
                exchange.rewrite({**exchange.params, "name": name})
            case "resources/read" | "resources/subscribe" | "resources/unsubscribe":
                pool, uri = await self._find_uri(exchange, exchange.params.get("uri"))
                if exchange.method != "resources/read" and not exchange.client.modern:
                    self._note_subscription(exchange, uri)
                exchange.rewrite({**exchange.params, "uri": uri})
            case "completion/complete":
                ref = dict(member(exchange.params, "ref"))
                if "name" in ref:
                    pool, ref["name"] = await self._find_name(exchange, "prompts", ref["name"])
                else:
                    pool, ref["uri"] = await self._find_uri(exchange, ref.get("uri"))
                exchange.rewrite({**exchange.params, "ref": ref})
            case "subscriptions/listen" if exchange.client.modern:
                return await self._listen(exchange)
            case "logging/setLevel" if not exchange.client.modern:
                await self._broadcast(exchange)
                return results.complete(exchange, {})
            case "ping" if not exchange.client.modern:
                return results.complete(exchange, {})
            case method if method in _LISTS:
                return await self._list(exchange)
            case _:
                raise ProtocolError(METHOD_NOT_FOUND, "no one server owns this method. Use /servers/NAME/mcp for it.")
        response = await pool.handle(exchange)
        self._links.note_result(exchange.session.caller.key, pool.server.name, member(response, "result"))
        return response

    def _result(self, exchange: Exchange, result: Object, failures: dict[str, str]) -> Object:
        meta: Object = {"gatepost/unavailable": failures} if failures else {}
        if exchange.client.modern:
            result, meta[SERVER_INFO] = result | UNCACHED, self._info
        return results.complete(exchange, {**result, "_meta": meta} if meta else result)

    async def _broadcast(self, exchange: Exchange) -> Answers[Object]:
        return await self._fanout.ask(exchange, lambda pool: pool.handle(exchange.branch(exchange.params)))

    async def _greet(self, exchange: Exchange) -> Object:
        answers = await self._broadcast(exchange)
        texts = {name: member(response, "result").get("instructions") for name, response in answers.by_server.items()}
        result: Object = {"capabilities": _CAPABILITIES}
        if instructions := [
            f"From the server `{name}` (its tools are named {name}__…):\n{text}" for name, text in texts.items() if text
        ]:
            result["instructions"] = "\n\n".join(instructions)
        if exchange.client.modern:
            result["supportedVersions"] = [MODERN]
        else:
            result |= {"protocolVersion": bridging.agreed_version(exchange.client.version), "serverInfo": self._info}
        return self._result(exchange, result, answers.failures)

    async def _items(self, exchange: Exchange, method: str, pool: Pool) -> list[Object]:
        async def send(request: Object) -> Object:
            return await pool.handle(exchange.branch(request["params"], method))

        try:
            return definitions_of(
                await fetch_pages(send, method, _LISTS[method], exchange.client.params(), self._services.policy.limits)
            )
        except ListingRefused as error:
            if member(error.upstream_response, "error").get("code") != METHOD_NOT_FOUND:
                raise
            return []

    async def _gather(self, exchange: Exchange, method: str) -> Answers[list[Object]]:
        topic = "" if method == "tools/list" else method
        return await self._fanout.ask(exchange, partial(self._items, exchange, method), topic)

    async def _list(self, exchange: Exchange) -> Object:
        if exchange.params.get("cursor") is not None:
            raise ProtocolError(INVALID_PARAMS, "unknown cursor: this list has one page.")
        key, answers = _LISTS[exchange.method], await self._gather(exchange, exchange.method)
        if key in ("tools", "prompts"):
            listed = [(server, item) for server, items in answers.by_server.items() for item in items]
            for server, item in listed:
                view = member(member(item, "_meta"), "ui").get("resourceUri")
                self._links.note(exchange.session.caller.key, server, view)
            merged = [
                {**item, "name": names.prefixed(server, item["name"])}
                for server, item in listed
                if item != results.STATUS_TOOL
            ]
            if key == "tools" and (answers.failures or len(merged) < len(listed)):
                merged.append(results.STATUS_TOOL)
        else:
            merged = names.merge_resources(answers.by_server, "uri" if key == "resources" else "uriTemplate")
        return self._result(exchange, {key: merged}, answers.failures)

    async def _status(self, exchange: Exchange) -> Object:
        answers = await self._broadcast(exchange)
        lines = [f"The server `{name}` is unavailable: {cause}" for name, cause in answers.failures.items()]
        lines += [response["result"]["content"][0]["text"] for response in answers.by_server.values()]
        return results.text(exchange, "\n".join(lines))

    async def _find_name(self, exchange: Exchange, kind: str, merged_name: object) -> tuple[Pool, str]:
        server, name = names.split(merged_name)
        if not name or (pool := self._pools.get(server)) is None:
            raise ProtocolError(INVALID_PARAMS, f"unknown {kind[:-1]}. Names here have the form SERVER__NAME.")
        if len(str(merged_name)) == names.LONGEST_NAME:
            listed = [item["name"] for item in await self._items(exchange, f"{kind}/list", pool)]
            name = next((own for own in listed if names.prefixed(server, own) == merged_name), name)
        return pool, name

    async def _find_uri(self, exchange: Exchange, uri: object) -> tuple[Pool, str]:
        """A URI goes only to a server that claims it: trying each in turn would show it to all."""
        if not isinstance(uri, str):
            raise ProtocolError(INVALID_PARAMS, "a `uri` is needed.")
        if (named := names.split_uri(uri)) and named[0] in self._pools:
            return self._pools[named[0]], named[1]
        resources, templates = await asyncio.gather(
            self._gather(exchange, "resources/list"), self._gather(exchange, "resources/templates/list")
        )
        offering = [name for name, items in resources.by_server.items() if items or templates.by_server.get(name)]
        owners = (
            names.claimants(uri, resources.by_server, templates.by_server)
            or [name for name in self._links.servers(exchange.session.caller.key, uri) if name in self._pools]
            # A server that did not answer may be the owner.
            or ([] if resources.failures or templates.failures else offering)
        )
        if len(owners) != 1:
            problem = "resource not found, or claimed by several servers. Name its server: gatepost://SERVER/URI."
            raise ProtocolError(INVALID_PARAMS if exchange.client.modern else -32002, problem, {"uri": uri})
        return self._pools[owners[0]], uri

    async def _listen(self, exchange: Exchange) -> Object:
        wanted = member(exchange.params, "notifications")
        lists: Object = {name: True for name in LIST_FILTERS.values() if wanted.get(name)}
        parts = {pool: Tributary(exchange, lists) for pool in self._pools.values()}
        found, asked = [], wanted.get("resourceSubscriptions")
        for uri in asked if isinstance(asked, list) else []:
            with suppress(ProtocolError):
                pool, own = await self._find_uri(exchange, uri)
                parts.setdefault(pool, Tributary(exchange, lists)).names[own].add(uri)
                found.append(uri)
        tasks = Tasks()
        try:
            for pool, part in parts.items():
                tasks.start(part.follow(pool))
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE):
                    for part in parts.values():
                        await part.settled.wait()
            declined = {uri for part in parts.values() for uri in part.declined}
            agreed = [uri for uri in found if uri not in declined]
            granted = lists | ({"resourceSubscriptions": agreed} if agreed else {})
            exchange.outlet.send(tagged(exchange, ACKNOWLEDGED, {"notifications": granted}))
            for part in parts.values():
                part.is_open = True
            self._listeners.add(exchange)
            if parts.keys() == set(self._pools.values()):  # else a reload came while it opened
                await exchange.released.wait()
            return closure(exchange)
        finally:
            self._listeners.discard(exchange)
            await tasks.cancel()

    def _note_subscription(self, exchange: Exchange, own: str) -> None:
        session, uri = exchange.session, exchange.params["uri"]
        if not isinstance(session.outlet, Renaming):
            session.outlet = Renaming(session.outlet)
        known = session.outlet.names
        if exchange.method == "resources/unsubscribe":
            known[own].discard(uri)
            if not known[own]:
                del known[own]
        elif len(known) < self._services.policy.limits.open_requests:
            known[own].add(uri)

    def _recovered(self, exchange: Exchange) -> None:
        self._announce([] if exchange.client.modern else [exchange.session], exchange.session.caller.key)

    def servers_changed(self, sessions: list[Session]) -> None:
        """Listen streams are tied to the old servers, so they end and their clients listen again."""
        self._announce(sessions, None)
        for listener in self._listeners:
            listener.released.set()

    def _announce(self, sessions: list[Session], owner: str | None) -> None:
        """Tell these sessions, and the stateless listeners of `owner` or of everyone, that the lists have changed."""
        for method, wanted in LIST_FILTERS.items():
            for session in sessions:
                session.outlet.send(messages.notification(method))
            for listener in self._listeners:
                if owner in (None, listener.session.caller.key) and member(listener.params, "notifications").get(
                    wanted
                ):
                    listener.outlet.send(tagged(listener, method, {}))

    async def notify(self, session: Session, message: Object) -> None:
        await asyncio.gather(*[pool.notify(session, message) for pool in self._pools.values()], return_exceptions=True)

    async def leave(self, session: Session) -> None:
        await asyncio.gather(*[pool.leave(session) for pool in self._pools.values()])

    async def close(self) -> None:
        await self._fanout.close()


def _drop_tasks(exchange: Exchange) -> None:
    """A task's id would not say which server holds it, so tasks are offered only at a server's own endpoint."""
    meta = member(exchange.params, "_meta")
    if "extensions" in member(meta, CAPABILITIES):
        exchange.rewrite(
            {**exchange.params, "_meta": {**meta, CAPABILITIES: bridging.without_tasks(meta[CAPABILITIES])}}
        )
    if "task" in exchange.params:
        exchange.rewrite(without(exchange.params, "task"))
