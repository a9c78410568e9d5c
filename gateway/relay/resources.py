"""Resource listings change too often to pin, so each entry is scanned, and a poisoned one left out."""

import asyncio
from typing import Any

from gateway.audit import Event
from gateway.protocol.codec import Object, dumps
from gateway.protocol.revisions import member
from gateway.relay.context import Server, Services
from gateway.scan import scan_definition

LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}
_REMEMBERED = 20_000
_BETWEEN_PAUSES = 100


class Resources:
    def __init__(self, server: Server, services: Services) -> None:
        self.withheld: dict[str, int] = {}
        self._name = server.name
        self._services = services
        self._blocking_rules: dict[int, list[str]] = {}
        self._has_more_pages: dict[str, bool] = {}

    async def filter(self, method: str, response: Object) -> Object:
        key, result = LISTS[method], member(response, "result")
        if not isinstance(listed := result.get(key), list):
            return response
        shown = [item for item in listed if await self._passes(item)]
        earlier = self.withheld[key] if self._has_more_pages.get(key) else 0
        self.withheld[key] = earlier + len(listed) - len(shown)
        self._has_more_pages[key] = result.get("nextCursor") is not None
        return {**response, "result": {**result, key: shown}}

    async def _passes(self, item: Any) -> bool:
        policy, key = self._services.policy, hash(dumps(item))
        name = str(item.get("name", "")) if isinstance(item, dict) else ""
        if (rules := self._blocking_rules.get(key)) is None:
            if len(self._blocking_rules) >= _REMEMBERED:
                self._blocking_rules.clear()
            findings = scan_definition(item if isinstance(item, dict) else {"value": item}, "resource")
            rules = sorted({finding.rule for finding in findings if finding.severity == "block"})
            if rules:
                details = {"kind": "resource", "findings": rules, "enforced": policy.enforce}
                await self._services.audit.record(Event("pin", "withheld", self._name, name, details=details))
            self._blocking_rules[key] = rules
            if len(self._blocking_rules) % _BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)  # a long first listing must not hold up other calls
        return not policy.enforce or all(policy.scanner.mutes(self._name, name, rule) for rule in rules)
