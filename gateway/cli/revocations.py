"""What a store has withdrawn, carried over a restore, since the backup may be from before that."""

from dataclasses import dataclass
from typing import Any

from gateway.audit import AuditLog
from gateway.auth import tokens
from gateway.errors import GatepostError
from gateway.pins import ServerIdentity, records
from gateway.store import Transaction


@dataclass(frozen=True)
class Revocations:
    token_rows: list[tuple[Any, ...]]
    servers: dict[ServerIdentity, bool]
    pins: dict[ServerIdentity, list[records.Pin]]

    @classmethod
    def read(cls, tx: Transaction) -> "Revocations":
        servers = records.load_servers(tx)
        try:
            pins = {server: list(filter(_is_withdrawn, records.load_pins(tx, server))) for server in servers}
        except ValueError as error:
            raise GatepostError(
                "The store's pins are damaged, so its revocations cannot be kept. Restore into an empty store."
            ) from error
        return cls(tokens.revoked_rows(tx), servers, pins)

    def repeat(self, tx: Transaction, audit: AuditLog, by: str) -> int:
        """Returns how many tokens and pins the backup would have revived.

        What it never knew is kept too, since a first listing or a later backup would bring that back.
        """
        count = tokens.revoke_again(tx, audit, self.token_rows, by)
        for server, pins in self.pins.items():
            if pins:
                records.register_server(tx, server)
            if not self.servers[server]:
                records.save_server(tx, server, trusted=False)
            served = {(pin.kind, pin.hash) for pin in records.load_pins(tx, server) if pin.served}
            for pin in pins:
                if (pin.kind, pin.hash) in served:
                    records.change_state(tx, audit, pin, "revoked", by=by, channel="restore")
                    count += 1
                else:
                    records.save_pin(tx, pin)
        return count


def _is_withdrawn(pin: records.Pin) -> bool:
    """By a person. A revoked pin waits for review from its next listing on, and keeps that reason."""
    return pin.state == "rejected" or (not pin.served and pin.reason == "revoked")
