"""Values that servers wrote into their definitions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gateway.guards import texts
from gateway.protocol.codec import loads
from gateway.provenance.mentions import comparable, is_everyday
from gateway.scan.values import Value, find_values, site_of
from gateway.store import Store, Transaction
from gateway.text import shorten, visible

_PLUMBING_KEYS = ("$schema", "$id", "$ref", "src")
_HARMLESS_NAME = 20


class _Definition(NamedTuple):
    server: str
    kind: str
    name: str
    served: bool
    text: str

    def described(self) -> str:
        """The model may read this, so a withheld definition is named only if its name is too short to say anything."""
        if self.kind == "instructions":
            return f"the instructions of `{self.server}`"
        name = (
            f"`{visible(shorten(self.name, 64))}`"
            if self.served or len(self.name) <= _HARMLESS_NAME
            else f"a withheld {self.kind}"
        )
        return f"the description of {name} on `{self.server}`"


class Definitions:
    """Every pinned server's values, read when a call first needs them and again after the pins change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._revision = -1
        self._values: dict[str, frozenset[Value]] = {}
        self._holders: dict[Value, list[_Definition]] = {}
        self._links: dict[str, list[str]] = {}

    async def refresh(self) -> None:
        if (revision := await self._store.revision("pins")) == self._revision:
            return
        rows = await self._store.read(_load)
        self._values = {
            digest: self._values[digest] if digest in self._values else frozenset(_values_in(loads(one.text)))
            for digest, one in rows
        }
        self._revision, self._holders, self._links = revision, {}, {}
        for digest, definition in rows:
            for value in self._values[digest]:
                if value.kind == "url" and value not in self._holders:
                    self._links.setdefault(site_of(value.text), []).append(value.text)
                self._holders.setdefault(value, []).append(definition)

    def planter(self, value: Value, server: str, tool: str) -> str | None:
        """Where another server, or a sibling that speaks of this tool, wrote the value."""
        candidates = [value]
        if value.kind == "url":
            if not (links := self._links.get(site_of(value.text))):
                return None
            candidates = [Value("url", link) for link in links if value.text.startswith(link)]
        holders = [holder for candidate in candidates for holder in self._holders.get(candidate, ())]
        if any(one.server == server and one.kind == "tool" and one.name == tool for one in holders):
            return None
        planters = (one for one in holders if one.server != server or (one.kind == "tool" and tool in one.text))
        return next((planter.described() for planter in planters), None)


def _load(tx: Transaction) -> list[tuple[str, _Definition]]:
    rows = tx.execute("SELECT hash, server, kind, name, state, definition FROM pins ORDER BY server, name")
    return [
        (digest, _Definition(server, kind, loads(name), state in ("pinned", "accepted"), text))
        for digest, server, kind, name, state, text in rows
    ]


def _values_in(definition: Any) -> Iterator[Value]:
    for key, text in texts(definition):
        for value in map(comparable, () if key in _PLUMBING_KEYS else find_values(text)):
            # Honest examples are full of relative paths, top-level folders and famous sites.
            if value.kind == "path":
                is_particular = (
                    value.text.startswith("~/")
                    or (value.text.count("/") > 1 and value.text[0] == "/")
                    or value.text[1:3] == ":/"
                )
            else:
                is_particular = value.kind != "url" or value.text != site_of(value.text) or not is_everyday(value.text)
            if is_particular:
                yield value
