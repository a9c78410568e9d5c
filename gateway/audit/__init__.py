"""The audit log: one hash chain with signed checkpoints. `query`, `export` and `verify` read it."""

from gateway.audit.log import AuditLog, Event

__all__ = ["AuditLog", "Event"]
