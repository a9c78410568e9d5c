"""How several servers' names and URIs are kept apart in one list, and found again."""

import hashlib
from collections import Counter, OrderedDict

from gateway.protocol.codec import Object, dumps
from gateway.protocol.revisions import member

# What the strictest clients and model APIs take.
LONGEST_NAME = 64
_SEPARATOR = "__"
_SCHEME = "gatepost://"
_MOST_LINKS = 50_000


def prefixed(server: str, name: str) -> str:
    whole = f"{server}{_SEPARATOR}{name}"
    # A name of exactly the limit is shortened too, so that no server can spell another of its tools' short forms.
    if len(whole) <= LONGEST_NAME and not (len(whole) == LONGEST_NAME and whole[-9] == "_"):
        return whole
    return f"{whole[: LONGEST_NAME - 9]}_{hashlib.sha256(dumps(name)).hexdigest()[:8]}"


def split(name: object) -> tuple[str, str]:
    server, _, rest = str(name).partition(_SEPARATOR)
    return server, rest


def merge_resources(listed: dict[str, list[Object]], key: str) -> list[Object]:
    """URIs stay as they are, since results link to them. One that two servers claim gets each server's name."""
    claims = Counter(uri for items in listed.values() for uri in {str(item.get(key)) for item in items})
    return [
        {**item, key: f"{_SCHEME}{server}/{uri}"}
        if claims[uri := str(item.get(key))] > 1 or uri.startswith(_SCHEME)
        else item
        for server, items in listed.items()
        for item in items
    ]


def split_uri(uri: str) -> tuple[str, str] | None:
    server, _, rest = uri.removeprefix(_SCHEME).partition("/")
    return (server, rest) if uri.startswith(_SCHEME) else None


def claimants(uri: str, resources: dict[str, list[Object]], templates: dict[str, list[Object]]) -> list[str]:
    """The servers that list this URI, or else those with the longest template that it starts like."""
    if exact := [server for server, items in resources.items() if any(item.get("uri") == uri for item in items)]:
        return exact
    starts = [
        (server, str(item.get("uriTemplate")).partition("{")[0])
        for server, items in templates.items()
        for item in items
    ]
    fits = [(server, len(start)) for server, start in starts if uri.startswith(start)]
    longest = max((length for _, length in fits), default=0)
    return sorted({server for server, length in fits if length == longest})


class Links:
    """The URIs that results and definitions have pointed each caller to. No listing need hold them."""

    def __init__(self) -> None:
        self._servers: OrderedDict[int, set[str]] = OrderedDict()

    def note(self, caller: str, server: str, uri: object) -> None:
        if isinstance(uri, str):
            key = hash((caller, uri))
            self._servers[key] = self._servers.pop(key, set()) | {server}
            if len(self._servers) > _MOST_LINKS:
                self._servers.popitem(last=False)

    def note_result(self, caller: str, server: str, result: Object) -> None:
        for key in ("content", "messages"):
            items = result.get(key)
            for item in items if isinstance(items, list) else ():
                block = member(item, "content") or item
                if isinstance(block, dict) and block.get("type") in ("resource_link", "resource"):
                    self.note(caller, server, (member(block, "resource") or block).get("uri"))

    def servers(self, caller: str, uri: str) -> list[str]:
        return sorted(self._servers.get(hash((caller, uri)), ()))
