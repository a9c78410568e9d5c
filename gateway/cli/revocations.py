"""What a store has withdrawn, carried over a restore, since the backup may be from before that."""

from dataclasses import dataclass

from gateway.audit import AuditLog
from gateway.auth import tokens
from gateway.pins import ServerIdentity, records
from gateway.store import Transaction


@dataclass(frozen=True)
class Revocations:
    token_ids: set[str]
    servers: dict[ServerIdentity, bool]
    withheld: dict[ServerIdentity, list[records.Pin]]

    @classmethod
    def read(cls, tx: Transaction) -> "Revocations":
        servers = records.load_servers(tx)
        withheld = {server: [pin for pin in records.load_pins(tx, server) if not pin.served] for server in servers}
        return cls(tokens.revoked_ids(tx), servers, withheld)

    def repeat(self, tx: Transaction, audit: AuditLog, by: str) -> int:
        """Withdraw again what the restored store serves. Returns how many tokens and pins that were."""
        revived = [token for token in tokens.standing(tx) if token.id in self.token_ids]
        for token in revived:
            tokens.revoke(tx, audit, token, by)
        count, restored = len(revived), records.load_servers(tx)
        for server, withheld in self.withheld.items():
            # A server that the backup never met would make a first contact, which pins whatever is clean.
            if not self.servers[server] or (withheld and server not in restored):
                records.save_server(tx, server, trusted=False)
            served = {(pin.kind, pin.hash) for pin in records.load_pins(tx, server) if pin.served}
            for pin in withheld:
                if (pin.kind, pin.hash) in served:
                    records.change_state(tx, audit, pin, "revoked", by=by, channel="restore")
                    count += 1
        return count
