"""One pass over a text that tells where closer looks are needed."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from gateway.errors import GatepostError
from gateway.home import create_once, state_folder

# Below this, RE2 is quick enough, and hyperscan's load time and memory are saved.
LARGE = 32_768
# Of a group's hits this close together only the first is kept, which bounds their memory.
_SPACING = 32
_LOOK_BACK = 512


class Sieve:
    """Groups of byte patterns, matched without regard to case."""

    def __init__(self, groups: Sequence[Sequence[str]], spacing: int = _SPACING) -> None:
        self._spacing = spacing
        self._groups = groups
        self._scanning = threading.Lock()

    def hits(self, data: bytes) -> dict[int, list[int]]:
        """For each group that matches, by its index: where matches end, in order."""
        if len(data) >= LARGE and self._database is not None:
            return self._scan(data)
        groups = self.matching(data)
        return {group: self._search(group, data) for group in groups} if groups else {}

    def matching(self, data: bytes) -> Sequence[int]:
        """The groups that match, without where."""
        return self._set.Match(data) or ()

    def _search(self, group: int, data: bytes) -> list[int]:
        return [match.end() for match in self._patterns[group].finditer(data)]

    def _scan(self, data: bytes) -> dict[int, list[int]]:
        found: list[list[int]] = [[] for _ in self._groups]
        spacing = self._spacing

        def note(group: int, _start: int, end: int, _flags: int, _context: object) -> None:
            ends = found[group]
            if not ends or end - ends[-1] > spacing:
                ends.append(end)

        with self._scanning:
            self._database.scan(data, note)
        return {group: ends for group, ends in enumerate(found) if ends}

    @cached_property
    def _sources(self) -> list[bytes]:
        return ["|".join(f"(?:{source})" for source in group).encode() for group in self._groups]

    @cached_property
    def _options(self) -> Any:
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.case_sensitive = options.log_errors = False
        options.never_capture = True
        return options

    @cached_property
    def _set(self) -> Any:
        import re2

        patterns = re2.Set.SearchSet(self._options)
        for source in self._sources:
            patterns.Add(source)
        patterns.Compile()
        return patterns

    @cached_property
    def _patterns(self) -> list[Any]:
        import re2

        return [re2.compile(source, self._options) for source in self._sources]

    @cached_property
    def _database(self) -> Any:
        """None where hyperscan has no build. Compiling is slow, so the state folder keeps the outcome."""
        if find_spec("hyperscan") is None:
            return None
        import hyperscan

        version = hashlib.sha256(repr(self._groups).encode()).hexdigest()[:16]
        name = f"patterns-{version}.bin"
        # Hyperscan refuses a file that is damaged, or made by another version or for another processor.
        with suppress(OSError, GatepostError, hyperscan.error):
            database = hyperscan.loadb((state_folder() / name).read_bytes(), hyperscan.HS_MODE_BLOCK)
            database.scratch = hyperscan.Scratch(database)
            return database
        database = hyperscan.Database()
        database.compile(
            expressions=[source.encode() for group in self._groups for source in group],
            ids=[index for index, group in enumerate(self._groups) for _ in group],
            flags=hyperscan.HS_FLAG_CASELESS,
        )
        with suppress(OSError, GatepostError):
            (state_folder() / name).unlink(missing_ok=True)
            create_once(state_folder() / name, lambda new: new.write_bytes(hyperscan.dumpb(database)))
        return database


def passages(
    data: bytes, hits: list[int], boundary: bytes = b"\n", look_back: int = _LOOK_BACK
) -> Iterator[tuple[int, bytes]]:
    """The text round the hits, on to the next `boundary`, with where it starts. No byte comes twice."""
    start = end = -1
    for hit in hits:
        if hit + _SPACING <= end:
            continue
        if hit > end:
            floor = max(hit - look_back, end, 0)
            line = max(data.rfind(boundary, floor, max(hit - _SPACING, 0)), floor)
            if line > end:
                if end >= 0:
                    yield start, data[start:end]
                start = line
        end = data.find(boundary, hit + _SPACING)
        if end < 0:
            end = len(data)
            break
    if end >= 0:
        yield start, data[start:end]
