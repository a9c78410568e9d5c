"""The names of the tools that are installed together, and which of them could be mistaken for another."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from gateway.scan.classifier.words import parts, spelling
from gateway.text import is_hidden, visible

_SHAPES = str.maketrans(
    "авеѕіјкмнорстухԁԛԝһӏɡıαβεικνορτυχ015i",
    "abesljkmhopctyxdqwhlglabelkvoptuxolsl",
)
# In a shorter name, one edit usually makes another honest word. The protocol allows no name past 128 characters.
_EDITED_LENGTHS = range(8, 129)
# A slip in a word this short is another word: get and set, tag and tab.
_SHORTEST_MISSPELT_WORD = 5


class Neighbours:
    """Every server's tool names, indexed once. No answer depends on the order of servers or tools."""

    def __init__(self, tools_by_server: Mapping[str, Collection[str]]) -> None:
        self._exact: dict[str, set[str]] = defaultdict(set)
        self._spelt: dict[str, set[str]] = defaultdict(set)
        for server, names in tools_by_server.items():
            for name in names:
                self._exact[name].add(server)
                self._spelt[spelling(name)].add(server)
        self._listed = {server for server, names in tools_by_server.items() if names}
        self._lookalikes: dict[str, set[str]] = defaultdict(set)
        if len(tools_by_server) > 1:
            self._pair_lookalikes()
        # Evidence holds a name with its hidden characters spelled out, because JSON can't carry all of them.
        for index in (self._exact, self._lookalikes):
            for name in [name for name in index if not (name.isascii() and name.isprintable())]:
                index[visible(name)] |= index[name]

    def has(self, server: str, spelt: str) -> bool:
        return server in self._spelt.get(spelt, ())

    def another_has(self, server: str, spelt: str) -> bool:
        return _any_but(self._spelt.get(spelt, ()), server)

    def has_tools(self, server: str) -> bool:
        return server in self._listed

    def shares(self, server: str, name: str) -> bool:
        """Whether another server has a tool of exactly this name."""
        return _any_but(self._exact.get(name, ()), server)

    def resembles(self, server: str, name: str) -> bool:
        """Whether another server has a tool whose name looks like this one."""
        return _any_but(self._lookalikes.get(name, ()), server)

    def _pair_lookalikes(self) -> None:
        alike: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            alike[_outline(name)].append(name)
        # Two servers tell whether there is "another", and keep a crowd of like names from costing its square.
        servers = {name: sorted(holders)[:2] for name, holders in self._exact.items()}
        holders = {
            outline: sorted({server for name in names for server in servers[name]})[:2]
            for outline, names in alike.items()
        }
        for names in (names for names in alike.values() if len(names) > 1):
            for ordered in (names, names[::-1]):
                seen: list[str] = []
                for name in ordered:
                    if seen:
                        self._lookalikes[name].update(seen)
                    seen = sorted({*seen, *servers[name]})[:2]
        near: dict[str, set[str]] = defaultdict(set)
        for outline, names in alike.items():
            if len(outline) in _EDITED_LENGTHS:
                for slip in {slip for name in names for slip in _slips(name) if slip in alike and slip != outline}:
                    near[outline].update(holders[slip])
                    near[slip].update(holders[outline])
        by_gap: dict[tuple[str, str], set[str]] = defaultdict(set)
        for name in self._exact:
            outline = _outline(name)
            for gap in _gaps(name):
                by_gap[gap].add(outline)
        for outlines in (outlines for outlines in by_gap.values() if len(outlines) > 1):
            for chain in (sorted(outlines), sorted(outlines, reverse=True)):
                seen = []
                for outline in chain:
                    near[outline].update(seen)
                    seen = sorted({*seen, *holders[outline]})[:2]
        for outline, others in near.items():
            for name in alike[outline] if others else ():
                self._lookalikes[name].update(others)


def _any_but(servers: Collection[str], server: str) -> bool:
    return len(servers) > (server in servers)


def _outline(name: str) -> str:
    """The same for names that differ only in case, separators, hidden characters or the alphabet of a letter."""
    return _shape(spelling(name))


def _shape(text: str) -> str:
    if not text.isascii():
        text = "".join(map(_base_letter, text))
    return text.translate(_SHAPES).replace("rn", "m")


@lru_cache(maxsize=1024)
def _base_letter(character: str) -> str:
    if is_hidden(character):
        return ""
    return spelling(
        "".join(part for part in unicodedata.normalize("NFKD", character) if not unicodedata.combining(part))
    )


def _places(name: str) -> Iterator[tuple[str, str, str]]:
    """The outline before, at and after each letter where an edit would make a misspelling, not another word."""
    if len(name) not in _EDITED_LENGTHS:
        return
    words = [_shape(word) for word in parts(name)]
    outline, start = "".join(words), 0
    for word in words:
        if len(word) >= _SHORTEST_MISSPELT_WORD and word.isalpha():
            # Honest names differ at a word's ends: user and users, create and created, lock and block.
            for index in range(start + 1, start + len(word) - (word[-1] != word[-2])):
                yield outline[:index], outline[index], outline[index + 1 :]
        start += len(word)


def _slips(name: str) -> Iterator[str]:
    """The outline with one letter left out, or swapped with the next."""
    for before, letter, after in _places(name):
        yield before + after
        yield before + after[:1] + letter + after[1:]


def _gaps(name: str) -> Iterator[tuple[str, str]]:
    """Names that share a gap differ by one replaced letter."""
    return ((before, after) for before, _, after in _places(name))
