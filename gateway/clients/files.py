"""A JSON, JSONC, TOML or YAML file, read into plain values."""

import json
import tomllib
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from gateway.clients.jsonc import Keys, Positions, as_json
from gateway.errors import GatepostError
from gateway.policy import Limits
from gateway.protocol.codec import loads
from gateway.protocol.messages import deeper_than
from gateway.relay.servers import ServerEntry
from gateway.settings import Document, quoted

__all__ = ["Keys", "SavedFile"]

# Recovering from syntax errors is slow, and files with comments are written by hand.
_LARGEST_JSONC = 2**20


class SavedFile:
    def __init__(self, path: Path, limits: Limits) -> None:
        self.path = path
        self.syntax = {".toml": "TOML", ".yaml": "YAML", ".yml": "YAML"}.get(path.suffix.lower(), "JSON")
        self.raw = self._data = b""
        self._servers_line = 1
        self.value: Any = self._serve_config() if self.syntax == "YAML" else self._parse(limits.message_bytes)
        if deeper_than(self.value, limits.nesting):
            raise GatepostError(f"{path} is nested more than {limits.nesting} deep (limits.nesting). Flatten it.")

    def read(self, data: bytes) -> Any:
        """The value of an edited copy of this file."""
        text = data.decode("utf-8-sig")
        return tomllib.loads(text) if self.syntax == "TOML" else loads(as_json(text.encode()))

    def line(self, keys: Keys) -> int:
        """Where the value at `keys` starts; in TOML its table, and in YAML the list of servers."""
        if self.syntax == "JSON":
            return self._positions.node(keys).start_point.row + 1
        return self._tables.get(keys, self._servers_line)

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self._data)

    @cached_property
    def _tables(self) -> dict[Keys, int]:
        lines = enumerate(self._data.decode().split("\n"), 1)
        return {
            tuple(key.strip(" \"'") for key in line.strip()[1:].partition("]")[0].split(".", 1)): number
            for number, line in lines
            if line.lstrip().startswith("[")
        }

    def _serve_config(self) -> Any:
        document = Document(self.path)
        self._servers_line = document.locate("mcpServers").line
        servers = document.get("mcpServers", dict[str, ServerEntry])
        return {} if servers is None else {"mcpServers": loads(msgspec.json.encode(servers))}

    def _parse(self, largest: int) -> Any:
        try:
            with self.path.open("rb") as file:
                data = file.read(largest + 1)
            if len(data) > largest:
                raise GatepostError(f"{self.path} is larger than {largest:,} bytes (limits.message_bytes). Split it.")
            self.raw, text = data, data.decode("utf-8-sig")
            if not text.strip():
                raise GatepostError(f"{self.path} is empty. Check the path.")
            self._data = text.encode()
            return tomllib.loads(text) if self.syntax == "TOML" else self._json()
        except OSError as error:
            raise GatepostError(f"Cannot read {self.path}: {error.strerror}. Check the path.") from error
        except UnicodeDecodeError as error:
            raise GatepostError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from error
        except (ValueError, RecursionError) as error:
            raise GatepostError(f"{self.path} is not valid {self.syntax}: {error}. Correct the file.") from error

    def _json(self) -> Any:
        try:
            value = loads(self._data)
        except ValueError:
            if len(self._data) > _LARGEST_JSONC:
                raise
            self._data = as_json(self._data)
            value = loads(self._data)
        json.loads(self._data, object_pairs_hook=_refuse_duplicates, parse_int=len, parse_float=len)
        return value


def _refuse_duplicates(pairs: list[tuple[str, Any]]) -> None:
    """Readers differ on which copy counts, so the one that was checked might not be the one that is used."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"the key {quoted(Counter(key for key, _ in pairs).most_common(1)[0][0])} is given twice")
