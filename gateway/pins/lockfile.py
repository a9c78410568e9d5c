"""Accepted definitions as a file to commit: the same on every machine, and readable in a code review."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.effect import EFFECTS
from gateway.errors import GatepostError
from gateway.pins.hashing import KINDS, SCHEMES, Kind, current_scheme, definition_hash, normalised
from gateway.pins.identity import ServerIdentity
from gateway.pins.records import Pin
from gateway.protocol.codec import Object, dumps, loads, pretty
from gateway.text import escape_hidden, shorten, visible

FORMAT = 1


@dataclass(frozen=True)
class LockFile:
    """Accepted pins by portable identity."""

    servers: dict[ServerIdentity, list[Pin]]

    def pins_for(self, server: ServerIdentity, kind: Kind) -> list[Pin]:
        return [pin for pin in self.servers.get(server.portable(), []) if pin.kind == kind]


def lock_text(pins: Iterable[Pin]) -> str:
    """The lock file for those of `pins` that are served. The same pins give the same bytes."""
    servers: dict[ServerIdentity, dict[tuple[int, str, str], Object]] = {}
    for pin in pins:
        if pin.served:
            entry: Object = {"kind": pin.kind, "name": pin.name, "hash": pin.hash}
            if pin.effect:
                entry["effect"] = pin.effect
            entry["definition"] = loads(dumps(normalised(pin.definition), sort=True))
            servers.setdefault(pin.server.portable(), {})[KINDS.index(pin.kind), pin.name, pin.hash] = entry
    listed = [
        {"name": server.name, "target": server.target, "pins": [entries[key] for key in sorted(entries)]}
        for server, entries in sorted(servers.items())
    ]
    return escape_hidden(pretty({"gatepost_lock": FORMAT, "scheme": current_scheme(), "servers": listed})) + "\n"


def read_lock_file(path: Path | str) -> LockFile:
    try:
        return _parse(loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise GatepostError(
            f"Cannot read the lock file {path}: {error.strerror}. `gatepost pins export -o FILE` writes one."
        ) from error
    except UnicodeDecodeError as error:
        raise GatepostError(
            f"The lock file {path} is not UTF-8. Write it with `gatepost pins export -o FILE`."
        ) from error
    except (ValueError, RecursionError) as error:
        raise GatepostError(
            f"The lock file {path} is invalid: {error}. Restore it, or write it again with `gatepost pins export`."
        ) from error


def _field(holder: Any, key: str, expected: type, where: str) -> Any:
    if not isinstance(holder, dict) or type(holder.get(key)) is not expected:
        raise ValueError(f'{where} has no valid "{key}"')
    return holder[key]


def _parse(document: Any) -> LockFile:
    version, scheme = _field(document, "gatepost_lock", int, "it"), _field(document, "scheme", int, "it")
    if version != FORMAT or scheme not in SCHEMES:
        raise GatepostError(
            f"The lock file has format {version} and hash scheme {scheme}. Upgrade Gatepost to read it."
        )
    servers: dict[ServerIdentity, list[Pin]] = {}
    for entry in _field(document, "servers", list, "it"):
        server = ServerIdentity(*(visible(_field(entry, key, str, "a server")) for key in ("name", "target")))
        pins = _field(entry, "pins", list, f"server {server.name}")
        servers.setdefault(server, []).extend(_parse_pin(server, pin, scheme) for pin in pins)
    return LockFile(servers)


def _parse_pin(server: ServerIdentity, entry: Any, scheme: int) -> Pin:
    name = _field(entry, "name", str, f"a pin of {server.name}")
    where = f"{shorten(name, 80)} of {server.name}"
    kind, definition = _field(entry, "kind", str, where), _field(entry, "definition", dict, where)
    if unknown := entry.keys() - {"kind", "name", "hash", "effect", "definition"}:
        raise ValueError(f'{where} has the unknown key "{min(unknown)}"')
    if kind not in KINDS:
        raise ValueError(f'the "kind" of {where} is not tool, prompt or instructions')
    if entry.get("effect") not in (None, *EFFECTS):
        raise ValueError(f'the "effect" of {where} is not read, write or destructive')
    digest = SCHEMES[scheme](definition)
    if digest != _field(entry, "hash", str, where) or definition.get("name") != name:
        raise ValueError(f"the definition of {where} does not match its hash or name, so it was edited")
    if scheme != current_scheme():
        digest = definition_hash(definition)
    return Pin(server, kind, name, digest, dumps(definition).decode(), "accepted", effect=entry.get("effect"))
