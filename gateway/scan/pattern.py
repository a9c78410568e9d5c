"""RE2 patterns that cost nothing until they are used."""

from collections.abc import Callable
from functools import cached_property
from typing import Any


class Pattern:
    """Matches bytes: given `str`, the re2 wrapper encodes all of it on each call, and rejects lone surrogates."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> Any:
        import re2

        options = re2.Options()
        # RE2 would write to stderr when hostile text makes it switch to its slower, still linear, engine.
        options.log_errors = False
        return re2.compile(self.source.encode(), options)

    def occurs_in(self, text: str) -> bool:
        return self.compiled.search(encode(text)) is not None

    def find_all(self, text: str) -> list[str]:
        return [found.group().decode() for found in self.compiled.finditer(encode(text))]

    def replace(self, text: str, replacement: Callable[[str], str]) -> str:
        replaced: bytes = self.compiled.sub(lambda found: encode(replacement(found.group().decode())), encode(text))
        return replaced.decode()


def encode(text: str) -> bytes:
    return text.encode(errors="replace")
