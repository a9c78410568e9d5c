"""What waits for a person, and their decisions. The terminal, the API and the console all go through here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

from gateway.audit import AuditLog
from gateway.effect import EFFECTS, Effect, ToolEffect
from gateway.errors import GatepostError
from gateway.pins import records
from gateway.pins.diff import Change, diff
from gateway.pins.hashing import KINDS
from gateway.pins.lockfile import LockFile
from gateway.pins.records import REASONS, Baseline, Pin
from gateway.pins.scanning import PinScanner, is_stale
from gateway.protocol.codec import Object, dumps
from gateway.scan.secrets import mask
from gateway.store import Store, Transaction, announce

_VERSIONS_COMPARED = 5


@dataclass(frozen=True)
class Reviewer:
    by: str
    channel: str


@dataclass(frozen=True)
class SignedInReviewer(Reviewer):
    identity: Object | None


@dataclass(frozen=True)
class Item:
    """A definition as it is put to a person. A decision applies to this very pin, whatever the server lists by then."""

    pin: Pin
    base: Pin | None
    changes: list[Change]

    @property
    def id(self) -> str:
        """Names one version of a definition on one server, so that a decision cannot land on a later one."""
        pin = self.pin
        return sha256(dumps([pin.server.name, pin.server.target, pin.kind, pin.hash])).hexdigest()[:32]

    @property
    def reason(self) -> str:
        return "it was rejected earlier" if self.pin.state == "rejected" else REASONS[self.pin.reason]

    @cached_property
    def effect(self) -> Effect | None:
        return effect_of(self.pin)

    def corrected(self, effect: Effect) -> "Item":
        return replace(self, pin=replace(self.pin, effect=effect))

    def diff_text(self) -> str:
        return "\n".join(change.line() for change in self.changes)

    def to_json(self) -> Object:
        return {
            **describe(self.pin),
            "reason": self.reason,
            "compared_with": self.base.hash if self.base else None,
            "diff": self.diff_text(),
            "definition": self.pin.definition,
        }


def effect_of(pin: Pin) -> Effect | None:
    return ToolEffect(pin.definition, pin.effect).effect if pin.kind == "tool" else None


def describe(pin: Pin) -> Object:
    return {
        "server": pin.server.name,
        "target": pin.server.target,
        "kind": pin.kind,
        "name": pin.name,
        "hash": pin.hash,
        "state": pin.state,
        "reviewed": pin.state == "accepted",
        "effect": effect_of(pin),
        "effect_corrected": pin.effect is not None,
        "findings": pin.findings,
        "decided_by": pin.decided_by,
        "updated": pin.updated,
    }


def _load(tx: Transaction, names: Sequence[str]) -> list[Pin]:
    servers = records.load_servers(tx)
    known = sorted({server.name for server in servers})
    if unknown := sorted(set(names).difference(known)):
        hint = (
            f"Known servers: {', '.join(known)}." if known else "A server is known once `gatepost run` has listed it."
        )
        raise GatepostError(f"No server is named {unknown[0]}. {hint}")
    return [pin for server in servers if not names or server.name in names for pin in records.load_pins(tx, server)]


async def list_pins(store: Store, servers: Sequence[str] = ()) -> list[Pin]:
    """The pins of the named servers, or of all. Versions of one name come oldest first."""
    pins = await store.browse(lambda tx: _load(tx, servers))
    return sorted(pins, key=lambda pin: (pin.server, KINDS.index(pin.kind), pin.name))


async def waiting(store: Store, servers: Sequence[str] = (), *, everything: bool = False) -> list[Item]:
    """What waits for review; with `everything`, all that no person has accepted."""
    pins = await list_pins(store, servers)
    served: dict[object, list[Pin]] = {}
    for pin in pins:
        if pin.served:
            served.setdefault((pin.server, pin.kind, pin.name), []).append(pin)
    return [
        _item(pin, [] if pin.served else served.get((pin.server, pin.kind, pin.name), []))
        for pin in pins
        if pin.state == "pending" or (everything and pin.state != "accepted")
    ]


def _item(pin: Pin, served: list[Pin]) -> Item:
    if is_stale(pin):
        pin = PinScanner({}).scanned(pin)
    if not served:
        return Item(pin, None, diff(None, pin.definition))
    # A correction towards danger outlives a change of definition. One towards safety has to be made again.
    corrections = [version.effect for version in served if version.effect]
    if corrections and (own := effect_of(pin)) and EFFECTS.index(corrections[-1]) > EFFECTS.index(own):
        pin = replace(pin, effect=corrections[-1])
    candidates = [Item(pin, base, diff(base.definition, pin.definition)) for base in served[::-1][:_VERSIONS_COMPARED]]
    return min(candidates, key=lambda item: sum(len(text) for change in item.changes for _, text in change.edits()))


def grouped(items: Iterable[Item]) -> list[list[Item]]:
    """Items with the same edits in the same places and the same kinds of finding: one question each."""
    groups: dict[object, list[Item]] = {}
    for item in items:
        edits = frozenset((change.pointer, change.edits()) for change in item.changes)
        rules = frozenset(finding["rule"] for finding in item.pin.findings)
        groups.setdefault((item.pin.kind, item.reason, edits, rules), []).append(item)
    return list(groups.values())


async def decide(store: Store, audit: AuditLog, items: Sequence[Item], reviewer: Reviewer, *, accept: bool) -> None:
    shown = [{"diff": mask(item.diff_text()), "effect": item.effect, **vars(reviewer)} for item in items]

    def record(tx: Transaction) -> None:
        for item, details in zip(items, shown, strict=True):
            pin = replace(item.pin, state="accepted" if accept else "rejected", decided_by=reviewer.by)
            records.change_state(tx, audit, pin, pin.state, **details)
        announce(tx, "pins")

    await store.write(record, durable=True)


async def correct_effect(
    store: Store, audit: AuditLog, pins: Sequence[Pin], effect: Effect, reviewer: Reviewer
) -> None:
    """Set the effect of these pins. Whether they count as reviewed stays as it is."""

    def record(tx: Transaction) -> None:
        for shown in pins:
            for pin in records.load_pins(tx, shown.server, "tool"):
                if pin.hash == shown.hash and pin.effect != effect:
                    corrected = replace(pin, effect=effect)
                    records.save_pin(tx, corrected)
                    records.log_pin(tx, audit, corrected, "corrected", effect=effect, **vars(reviewer))
        announce(tx, "pins")

    await store.write(record, durable=True)


async def revoke(store: Store, audit: AuditLog, server: str, name: str | None, reviewer: Reviewer) -> int:
    """Withdraw every served version of one name, or of a whole server. Returns how many."""

    def record(tx: Transaction) -> int:
        pins = [pin for pin in _load(tx, [server]) if name in (None, pin.name)]
        if name is None:
            for identity in records.load_servers(tx, server):
                records.save_server(tx, identity, trusted=False)
        elif not pins:
            raise GatepostError(f"{server} has no pin named {name}. `gatepost pins list {server}` shows its pins.")
        served = [pin for pin in pins if pin.served]
        for pin in served:
            revoked = replace(pin, state="revoked", reason="revoked", decided_by=reviewer.by)
            records.change_state(tx, audit, revoked, "revoked", **vars(reviewer))
        announce(tx, "pins")
        return len(served)

    return await store.write(record, durable=True)


async def import_lock(store: Store, audit: AuditLog, lock: LockFile, reviewer: Reviewer) -> int:
    """Accept what a lock file lists, as each server's baseline. Returns how many pins that changed."""

    def record(tx: Transaction) -> int:
        known, count = records.load_servers(tx), 0
        for portable, pins in lock.servers.items():
            fitting = [server for server in known if server.portable() == portable]
            # A server that has not run here yet gets an entry that its first contact takes over.
            for server in [server for server in fitting if known[server]] or fitting or [portable]:
                if server not in known:
                    records.save_server(tx, server, trusted=True)
                for kind in KINDS:
                    if records.load_baseline(tx, server, kind) is None:
                        records.save_baseline(tx, server, kind, Baseline(None, frozenset()))
                stored = {(pin.kind, pin.hash): pin for pin in records.load_pins(tx, server)}
                for pin in pins:
                    before = stored.get((pin.kind, pin.hash), replace(pin, server=server, state="pending"))
                    after = replace(before, state="accepted", effect=pin.effect or before.effect)
                    if after != before:
                        after = stored[pin.kind, pin.hash] = replace(after, decided_by=reviewer.by)
                        records.change_state(tx, audit, after, "imported", **vars(reviewer))
                        count += 1
        announce(tx, "pins")
        return count

    return await store.write(record, durable=True)
