"""What every relay in a process shares, and what it knows of its server."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from gateway.approvals import Queue
from gateway.attention import Herald
from gateway.audit import AuditLog
from gateway.pins import LockFile, PinBook, ServerIdentity
from gateway.policy import Policy
from gateway.provenance import Provenance
from gateway.relay.tally import Tally
from gateway.store import Store
from gateway.store.watch import Watcher
from gateway.transport.channel import Connector


class Services:
    def __init__(self, store: Store, audit: AuditLog, policy: Policy, home: Path) -> None:
        self.home = home
        self.store = store
        self.audit = audit
        self.policy = policy
        self.provenance = Provenance(store, audit)
        self.queue = Queue(store, audit)
        self.herald = Herald(store, audit, self.queue, home, lambda: self.policy)
        self.pin_changes = Watcher(store, "pins", interval=0.25)
        self.tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self._books: dict[ServerIdentity, tuple[Policy, PinBook]] = {}

    def pin_book(self, server: "Server") -> PinBook:
        kept = self._books.get(server.identity)
        if kept is None or kept[0] is not self.policy:
            book = PinBook(self.store, self.audit, server.identity, self.policy, server.locked, self.herald.judged)
            kept = self._books[server.identity] = (self.policy, book)
        return kept[1]


@dataclass(frozen=True)
class Server:
    identity: ServerIdentity
    connect: Connector
    # With the folder, this tells one instance from another: an approval for one is no good for the other.
    launch: tuple[str, ...]
    folder: str
    local: bool
    locked: LockFile | None = None
    # Folders that its relative paths may start from, and the files that configure the gateway for it.
    roots: tuple[str, ...] = ()
    own_files: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        return self.identity.name
