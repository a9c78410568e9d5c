"""Pins in the store. All of this layer's SQL is here."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from gateway.audit import AuditLog, Event
from gateway.effect import Effect
from gateway.pins.hashing import Kind, current_scheme, definition_hash
from gateway.pins.identity import ServerIdentity
from gateway.protocol.codec import Object, dumps, loads
from gateway.store import Transaction

# "pinned" is served without anyone having looked; "accepted" is a person's or a lock file's yes.
PinState = Literal["pinned", "accepted", "pending", "rejected", "revoked"]
Reason = Literal["first", "flagged", "changed", "new", "target", "revoked"]

REASONS: dict[Reason, str] = {
    "first": "it has not been reviewed yet",
    "flagged": "the scanner flagged it",
    "changed": "its definition changed",
    "new": "it appeared after the server's first listing",
    "target": "its server's name is known with another target",
    "revoked": "its pin was revoked",
}
_OF_SERVER = "server = ? AND target = ?"
_PIN_COLUMNS = (
    "kind, hash, scheme, name, definition, state, reason, findings, scanner, effect, decided_by, updated, evidence"
)


@dataclass(frozen=True)
class Pin:
    """One version of one definition. `text` is the definition as JSON, and `reason` why it waits or once waited."""

    server: ServerIdentity
    kind: Kind
    name: str
    hash: str
    text: str
    state: PinState
    reason: Reason = "first"
    findings: list[Object] = field(default_factory=list)
    scanner: str = ""
    effect: Effect | None = None
    decided_by: str | None = None
    updated: float = 0.0
    # The row's key, which differs from `hash` if the row was written under another scheme.
    stored_hash: str = ""
    # What the scanner found in the definition alone, as JSON.
    evidence: str = ""

    @cached_property
    def definition(self) -> Object:
        definition: Object = loads(self.text)
        return definition

    @property
    def served(self) -> bool:
        return self.state in ("pinned", "accepted")


@dataclass(frozen=True)
class Baseline:
    """Client capabilities: those of the first listing (None if it came from a lock file), and all seen since."""

    first: frozenset[str] | None
    seen: frozenset[str]


def load_pins(tx: Transaction, server: ServerIdentity, kind: Kind | None = None) -> list[Pin]:
    """Oldest first. Rows of another hash scheme are hashed afresh, so a new scheme changes no tool."""
    rows = tx.execute(
        f"SELECT {_PIN_COLUMNS} FROM pins WHERE {_OF_SERVER} AND kind LIKE ? ORDER BY updated, name, hash",
        (server.name, server.target, kind or "%"),
    )
    pins, scheme_now = {}, current_scheme()
    for row_kind, stored, scheme, name, text, state, reason, findings, scanner, effect, by, updated, evidence in rows:
        digest = stored if scheme == scheme_now else definition_hash(loads(text))
        pins[row_kind, digest] = Pin(
            server, row_kind, loads(name), digest, text, state, reason, loads(findings), scanner,
            effect, by, updated, stored, evidence,
        )  # fmt: skip
    return list(pins.values())


def save_pin(tx: Transaction, pin: Pin) -> None:
    delete_pin(tx, pin)
    tx.execute(
        f"INSERT INTO pins (server, target, {_PIN_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(pin.server.name, pin.server.target, pin.kind, pin.hash, current_scheme(), dumps(pin.name).decode()),
            *(pin.text, pin.state, pin.reason, dumps(pin.findings).decode(), pin.scanner),
            *(pin.effect, pin.decided_by, pin.updated or time.time(), pin.evidence),
        ),
    )


def delete_pin(tx: Transaction, pin: Pin) -> None:
    tx.execute(
        f"DELETE FROM pins WHERE {_OF_SERVER} AND kind = ? AND hash IN (?, ?)",
        (pin.server.name, pin.server.target, pin.kind, pin.hash, pin.stored_hash),
    )


def change_state(tx: Transaction, audit: AuditLog, pin: Pin, decision: str, **details: Any) -> None:
    """Store a pin's new state, and log it."""
    save_pin(tx, replace(pin, updated=0.0))
    log_pin(tx, audit, pin, decision, **details)


def log_pin(tx: Transaction, audit: AuditLog, pin: Pin, decision: str, **details: Any) -> None:
    details = {"kind": pin.kind, "hash": pin.hash, "target": pin.server.target, **details}
    if pin.findings:
        details["findings"] = sorted({finding["rule"] for finding in pin.findings})
    event = Event(
        kind="pin",
        decision=decision,
        server=pin.server.name,
        tool=pin.name,
        caller=details.get("by", ""),
        details=details,
    )
    audit.append(tx, event)


def has_unreviewed_change(tx: Transaction, server: ServerIdentity) -> bool:
    query = f"SELECT 1 FROM pins WHERE {_OF_SERVER} AND state = 'pending' AND reason IN ('changed', 'new') LIMIT 1"
    return tx.execute(query, (server.name, server.target)).fetchone() is not None


def count_pending(tx: Transaction) -> int:
    return int(tx.execute("SELECT count(*) FROM pins WHERE state = 'pending'").fetchone()[0])


def tool_names(tx: Transaction) -> dict[str, set[str]]:
    """By server: the tools that are served or wait for review."""
    names: dict[str, set[str]] = {}
    query = "SELECT server, name FROM pins WHERE kind = 'tool' AND state IN ('pinned', 'accepted', 'pending')"
    for server, name in tx.execute(query):
        names.setdefault(server, set()).add(loads(name))
    return names


def load_servers(tx: Transaction, name: str | None = None) -> dict[ServerIdentity, bool]:
    """Known servers, each with whether a first contact may pin its definitions."""
    where, values = ("", ()) if name is None else (" WHERE server = ?", (name,))
    rows = tx.execute(f"SELECT server, target, trusted FROM pin_servers{where} ORDER BY server, target", values)
    return {ServerIdentity(server, target): bool(trusted) for server, target, trusted in rows}


def save_server(tx: Transaction, server: ServerIdentity, *, trusted: bool) -> None:
    tx.execute(
        "INSERT INTO pin_servers (server, target, trusted) VALUES (?, ?, ?)"
        " ON CONFLICT (server, target) DO UPDATE SET trusted = excluded.trusted",
        (server.name, server.target, int(trusted)),
    )


def register_server(tx: Transaction, server: ServerIdentity) -> None:
    """Note a server at its first contact. It takes over what a lock file left for it."""
    namesakes = load_servers(tx, server.name)
    if server in namesakes:
        return
    imported = server.portable()
    if namesakes.keys() <= {imported} and imported in load_servers(tx, imported.name):
        for table, columns in (
            ("pin_servers", "trusted"),
            ("pin_baselines", "kind, first_capabilities, seen_capabilities"),
            (
                "pins",
                _PIN_COLUMNS,
            ),
        ):
            tx.execute(
                f"INSERT INTO {table} (server, target, {columns})"
                f" SELECT ?, ?, {columns} FROM {table} WHERE {_OF_SERVER}",
                (server.name, server.target, imported.name, imported.target),
            )
            # A derived name fits any script with that file name, so its entry stays for the others.
            if imported.name == server.name:
                tx.execute(f"DELETE FROM {table} WHERE {_OF_SERVER}", (imported.name, imported.target))
    else:
        save_server(tx, server, trusted=not namesakes)


def load_baseline(tx: Transaction, server: ServerIdentity, kind: Kind) -> Baseline | None:
    row = tx.execute(
        f"SELECT first_capabilities, seen_capabilities FROM pin_baselines WHERE {_OF_SERVER} AND kind = ?",
        (server.name, server.target, kind),
    ).fetchone()
    if row is None:
        return None
    first = loads(row[0])
    return Baseline(None if first is None else frozenset(first), frozenset(loads(row[1])))


def save_baseline(tx: Transaction, server: ServerIdentity, kind: Kind, baseline: Baseline) -> None:
    first = None if baseline.first is None else sorted(baseline.first)
    tx.execute(
        "INSERT INTO pin_baselines (server, target, kind, first_capabilities, seen_capabilities) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (server, target, kind) DO UPDATE SET seen_capabilities = excluded.seen_capabilities",
        (server.name, server.target, kind, dumps(first).decode(), dumps(sorted(baseline.seen)).decode()),
    )


def by_name(pins: Iterable[Pin]) -> dict[str, list[Pin]]:
    versions: dict[str, list[Pin]] = {}
    for pin in pins:
        versions.setdefault(pin.name, []).append(pin)
    return versions
