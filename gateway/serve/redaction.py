"""Keeps credentials, and what the config hands to servers, out of the gateway's stderr."""

import json
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

from gateway.relay.servers import ServerEntry
from gateway.scan.secrets import find_secrets, kind_named, label

# Masking values such as `1` or `true` would leave nothing to read.
_SHORTEST = 6


class Redactor:
    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()

    def learn(self, entries: Iterable[ServerEntry]) -> None:
        """Earlier values stay, since a server that a reload replaces may still write."""
        self._values |= {form for entry in entries for value in _configured(entry) for form in _forms(value)}

    def learn_inherited(self, environment: Mapping[str, str]) -> None:
        """A wrapper cannot tell what its client's config set from the rest, so it goes by the names."""
        for name, value in environment.items():
            if kind_named(name):
                lines = map(str.strip, value.splitlines())
                self._values |= {form for line in lines if len(line) >= _SHORTEST for form in _forms(line)}

    def __call__(self, text: str) -> str:
        # Both kinds are found in the original, since masking one first could hide the rest of the other.
        spans = [(secret.start, secret.end, secret.kind) for secret in find_secrets(text)]
        for value in self._values:
            end = 0
            while (start := text.find(value, end)) >= 0:
                end = start + len(value)
                spans.append((start, end, "configured"))
        pieces: list[str] = []
        position = 0
        for start, end, kind in sorted(spans):
            if start >= position:
                pieces += text[position:start], label(kind)
            position = max(position, end)
        return "".join(pieces) + text[position:]


def _configured(entry: ServerEntry) -> Iterator[str]:
    named = [*entry.env.items(), *entry.headers.items()]
    named += [(name, value.partition(" ")[2]) for name, value in entry.headers.items()]  # without `Bearer`
    if entry.oauth and entry.oauth.client_secret:
        named.append(("client_secret", entry.oauth.client_secret))
    for name, value in named:
        for line in map(str.strip, value.splitlines()):
            if len(line) >= _SHORTEST or (line and line == value.strip() and kind_named(name)):
                yield line


def _forms(value: str) -> set[str]:
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe="", errors="replace")}
