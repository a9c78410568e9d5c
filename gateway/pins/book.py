"""Deciding which of a server's definitions are served."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from gateway.audit import AuditLog
from gateway.pins import records
from gateway.pins.hashing import Kind
from gateway.pins.identity import ServerIdentity
from gateway.pins.listing import Admission, Entry, PinIndex, read_listing
from gateway.pins.lockfile import LockFile
from gateway.pins.records import REASONS, Baseline, Pin, Reason
from gateway.pins.scanning import PinScanner, is_blocked
from gateway.policy import Policy
from gateway.protocol.codec import Object
from gateway.store import Store, Transaction, announce

ListAs = Callable[[frozenset[str]], Awaitable[list[Object]]]

# How many versions that are no longer listed stay in the review queue, per name and per server and kind.
STALE_PER_NAME = 3
STALE_PER_SERVER = 200

_SERVER_CHANGED = "another definition of its server changed"
_REJECTED = "a reviewer rejected it"
_NOT_LOCKED = "the lock file does not list it"


@dataclass(frozen=True)
class _Known:
    """What the store holds for one server and kind."""

    distrust: Reason | None  # why a first contact pins nothing
    baseline: Baseline | None
    pins: PinIndex
    server_changed: bool


@dataclass
class _Round:
    """One call of `admit`."""

    kind: Kind
    entries: list[Entry]
    capabilities: frozenset[str]
    scanner: PinScanner
    # What the server shows its first client now. None until asked; `probe_failed` if it could not be.
    probe: list[Entry] | None = None
    probe_failed: bool = False


class PinBook:
    def __init__(
        self,
        store: Store,
        audit: AuditLog,
        server: ServerIdentity,
        policy: Policy,
        locked: LockFile | None = None,
        on_judged: Callable[[str, Kind, list[Admission]], None] | None = None,
    ) -> None:
        """`on_judged` hears of each listing: what it withholds that no reviewer has rejected."""
        self._on_judged = on_judged
        self._store, self._audit, self._server, self._policy, self._locked = store, audit, server, policy, locked
        self._keep_text = policy.pins.keeps_text(server.name)
        self._last: dict[Kind, list[Entry]] = {}
        # Hash and fault of what the last listing withheld. None is queued twice, or wrappers could evict
        # each other's versions without end.
        self._raised: dict[Kind, set[tuple[str, str | None]]] = {}
        self._differs_from_lock: dict[Kind, bool] = {}
        self._scanners: dict[Kind, tuple[object, PinScanner]] = {}

    async def admit(
        self,
        kind: Kind,
        definitions: list[Object],
        *,
        capabilities: frozenset[str] = frozenset(),
        list_as: ListAs | None = None,
    ) -> list[Admission]:
        """Judge a complete listing: one admission per definition, in order.

        `list_as` lists the server afresh, as a client with the given capabilities.
        """
        entries = self._last[kind] = read_listing(kind, definitions, self._last.get(kind, []))
        if self._locked is None:
            scanner = await self._scanner(kind, entries)
            known = await self._settle(_Round(kind, entries, capabilities, scanner, probe_failed=not list_as), list_as)
            admissions = [self._admission(entry, known) for entry in entries]
            server_changed = known.server_changed
        else:
            admissions = self._admit_locked(self._locked, kind, entries)
            server_changed = any(self._differs_from_lock.values())
        await self._log_unpinnable(kind, entries, admissions)
        if self._on_judged:
            self._on_judged(self._server.name, kind, [a for a in admissions if a.withheld not in (None, _REJECTED)])
        if server_changed and self._policy.pins.on_change == "server":
            return [replace(admission, withheld=admission.withheld or _SERVER_CHANGED) for admission in admissions]
        return admissions

    async def _scanner(self, kind: Kind, entries: list[Entry]) -> PinScanner:
        """One that knows every server in the store, and this listing."""
        listed = frozenset(entry.name for entry in entries if kind == "tool")
        basis = (await self._store.revision("pins"), listed)
        if kind not in self._scanners or self._scanners[kind][0] != basis:
            names = await self._store.read(records.tool_names)
            own = names.get(self._server.name, set()) | listed
            self._scanners[kind] = (basis, PinScanner({**names, self._server.name: own}))
        return self._scanners[kind][1]

    def _admit_locked(self, locked: LockFile, kind: Kind, entries: list[Entry]) -> list[Admission]:
        pins = PinIndex(locked.pins_for(self._server, kind), keep_text=self._keep_text)
        admissions, self._differs_from_lock[kind] = [], False
        for entry in entries:
            if entry.fault:
                admissions.append(entry.withheld(entry.fault))
            elif pin := pins.serving(entry):
                admissions.append(entry.served_as(pin))
            elif entry.name in pins.by_name:
                admissions.append(entry.withheld("its definition differs from the lock file's"))
                self._differs_from_lock[kind] = True
            else:
                admissions.append(entry.withheld(_NOT_LOCKED))
        return admissions

    async def _log_unpinnable(self, kind: Kind, entries: list[Entry], admissions: list[Admission]) -> None:
        """Log, once, what is withheld and has no record in the store."""
        raised = self._raised.get(kind, set())
        withheld = [(entry, cause) for entry, one in zip(entries, admissions, strict=True) if (cause := one.withheld)]
        news = [
            (entry, cause)
            for entry, cause in withheld
            if (entry.hash, entry.fault) not in raised and (entry.fault or self._locked)
        ]

        def log(tx: Transaction) -> None:
            for entry, cause in news:
                pin = Pin(self._server, kind, entry.name, entry.hash, entry.text, "pending")
                records.log_pin(tx, self._audit, pin, "withheld", reason=cause, enforced=self._policy.enforce)

        if news:
            await self._store.write(log)
        self._raised[kind] = {(entry.hash, entry.fault) for entry, _ in withheld}

    def _admission(self, entry: Entry, known: _Known) -> Admission:
        if entry.fault:
            return entry.withheld(entry.fault)
        if pin := known.pins.serving(entry):
            return entry.served_as(pin)
        if own := known.pins.by_hash.get(entry.hash):
            is_only_flagged = (own.state, own.reason, self._policy.pins.first_contact) == ("pending", "flagged", "pin")
            if is_only_flagged and not is_blocked(own, self._policy):
                return entry.served_as(own)
            return entry.withheld(_REJECTED if own.state == "rejected" else REASONS[own.reason])
        return entry.withheld(REASONS["changed" if entry.name in known.pins.by_name else "new"])

    def _load(self, tx: Transaction, kind: Kind) -> _Known:
        namesakes = records.load_servers(tx, self._server.name)
        return _Known(
            None if namesakes.get(self._server, True) else "target" if len(namesakes) > 1 else "revoked",
            records.load_baseline(tx, self._server, kind),
            PinIndex(records.load_pins(tx, self._server, kind), keep_text=self._keep_text),
            records.has_unreviewed_change(tx, self._server),
        )

    async def _settle(self, this: _Round, list_as: ListAs | None) -> _Known:
        """Bring the store up to date with the listing. Scans and the probe happen before the write lock is taken."""
        while True:
            known = await self._store.read(lambda tx: self._load(tx, this.kind))
            if list_as and (first := self._probe_as(this, known)) is not None:
                try:
                    this.probe = read_listing(this.kind, await list_as(first), this.entries)
                except Exception:  # whatever went wrong, the extra definitions wait for review
                    this.probe_failed = True
                continue
            if not self._changes(this, known) and known.baseline and this.capabilities <= known.baseline.seen:
                return known
            if settled := await self._store.write(lambda tx: self._record(tx, this)):
                return settled

    def _record(self, tx: Transaction, this: _Round) -> _Known | None:
        """Decide again under the lock. None if another process got there first and a probe is now needed."""
        records.register_server(tx, self._server)
        known = self._load(tx, this.kind)
        if self._probe_as(this, known) is not None:
            return None
        moved = False
        for pin in self._changes(this, known):
            before = known.pins.by_hash.get(pin.hash)
            if before and before.state == pin.state:
                records.save_pin(tx, pin)
            elif pin.served:
                records.change_state(tx, self._audit, pin, "pinned")
            else:
                cause = REASONS[pin.reason]
                records.change_state(tx, self._audit, pin, "withheld", reason=cause, enforced=self._policy.enforce)
            moved |= before is None or before.state != pin.state
        baseline = known.baseline or Baseline(this.capabilities, frozenset())
        records.save_baseline(tx, self._server, this.kind, replace(baseline, seen=baseline.seen | this.capabilities))
        if moved:
            _drop_stale(tx, known.pins, this.entries)
            announce(tx, "pins")
        return self._load(tx, this.kind)

    def _probe_as(self, this: _Round, known: _Known) -> frozenset[str] | None:
        """The capabilities to list the server with, if new names may be owed to this client's new capability."""
        if this.probe is not None or this.probe_failed or self._policy.pins.first_contact != "pin":
            return None
        if known.distrust or known.baseline is None or this.capabilities <= known.baseline.seen:
            return None
        unseen = any(not entry.fault and entry.name not in known.pins.by_name for entry in this.entries)
        return known.baseline.first if unseen else None

    def _is_first_contact(self, this: _Round, known: _Known) -> bool:
        """Whether never-seen names in this listing are the server's first, and not later additions."""
        if known.baseline is None:
            return True
        if this.probe is None:
            return False
        as_at_first = {pin.hash for pin in known.pins.by_hash.values() if pin.reason not in ("changed", "new")}
        extra = {entry.name for entry in this.entries if not entry.fault} - known.pins.by_name.keys()
        return all(
            entry.name not in extra and (entry.fault or entry.hash in as_at_first or known.pins.serving(entry))
            for entry in this.probe
        )

    def _changes(self, this: _Round, known: _Known) -> list[Pin]:
        """The pins to add or update."""
        changes = self._rescanned(this, known)
        first_contact = self._is_first_contact(this, known)
        raised = self._raised.get(this.kind, set())
        for entry in this.entries:
            if entry.fault or known.pins.serving(entry):
                continue
            if own := known.pins.by_hash.get(entry.hash):
                if own.state == "revoked":
                    changes.append(replace(own, state="pending", reason="revoked", decided_by=None))
                continue
            if (entry.hash, None) in raised:
                continue
            pin = this.scanner.scanned(Pin(self._server, this.kind, entry.name, entry.hash, entry.text, "pending"))
            reason = self._reason(pin, known, first_contact)
            changes.append(replace(pin, reason=reason) if reason else replace(pin, state="pinned"))
        return changes

    def _reason(self, pin: Pin, known: _Known, first_contact: bool) -> Reason | None:
        """Why a definition that the store has never seen must wait, if it must."""
        if pin.name in known.pins.by_name:
            return "changed"
        if not first_contact:
            return "new"
        if known.distrust:
            return known.distrust
        if is_blocked(pin):
            return "flagged"
        return None if self._policy.pins.first_contact == "pin" else "first"

    def _rescanned(self, this: _Round, known: _Known) -> list[Pin]:
        """Pins that nobody reviewed, where a new scanner or a new neighbour changes the findings."""
        pins = []
        for pin in known.pins.by_hash.values():
            if pin.state in ("pinned", "pending") and (updated := this.scanner.scanned(pin)) != pin:
                is_caught = pin.state == "pinned" and is_blocked(updated)
                pins.append(replace(updated, state="pending", reason="flagged") if is_caught else updated)
        return pins


def _drop_stale(tx: Transaction, pins: PinIndex, entries: list[Entry]) -> None:
    """Bound the queue of a server that changes at every listing. The oldest versions go first."""
    listed = {entry.hash for entry in entries}
    kept: dict[str, int] = {}
    total = 0
    for pin in reversed(pins.by_hash.values()):
        if pin.state != "pending" or pin.reason not in ("changed", "new") or pin.hash in listed:
            continue
        if kept.get(pin.name, 0) < STALE_PER_NAME and total < STALE_PER_SERVER:
            kept[pin.name] = kept.get(pin.name, 0) + 1
            total += 1
        else:
            records.delete_pin(tx, pin)
