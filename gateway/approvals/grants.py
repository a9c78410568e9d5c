"""A person's standing yes to one tool, on one server instance, in some places, for a limited time."""

import secrets
import time
from dataclasses import asdict, dataclass

from gateway.approvals.places import covers
from gateway.approvals.question import Question
from gateway.audit import AuditLog, Event
from gateway.errors import GatepostError
from gateway.protocol.codec import Object, dumps, loads
from gateway.store import Transaction, announce

TOPIC = "approvals"


@dataclass(frozen=True)
class Grant:
    id: str
    server: str
    tool: str
    caller: str
    folder: str
    places: list[str]
    expires: float
    granted_by: str
    created: float


def give(tx: Transaction, question: Question, seconds: float, granted_by: str) -> Grant:
    now = time.time()
    grant = Grant(
        secrets.token_hex(4),
        question.server,
        question.tool,
        question.caller,
        question.folder,
        question.places,
        now + seconds,
        granted_by,
        now,
    )
    tx.execute("DELETE FROM grants WHERE expires <= ?", (now,))
    tx.execute(
        "INSERT INTO grants (id, subject, expires, body) VALUES (?, ?, ?, ?)",
        (grant.id, question.subject, grant.expires, dumps(asdict(grant)).decode()),
    )
    return grant


def covering(tx: Transaction, question: Question) -> Grant | None:
    if not question.longest_grant:
        return None
    rows = tx.execute("SELECT body FROM grants WHERE subject = ? AND expires > ?", (question.subject, time.time()))
    held = [Grant(**loads(body)) for (body,) in rows.fetchall()]
    return next(
        (grant for grant in held if grant.created > question.grants_since and covers(grant.places, question.places)),
        None,
    )


def standing(tx: Transaction) -> list[Grant]:
    rows = tx.execute("SELECT body FROM grants WHERE expires > ? ORDER BY expires", (time.time(),))
    return [Grant(**loads(body)) for (body,) in rows]


def revoke(tx: Transaction, audit: AuditLog, grant_id: str, by: str, identity: Object | None = None) -> Grant:
    grant = next((grant for grant in standing(tx) if grant.id == grant_id), None)
    if grant is None:
        raise GatepostError(f"No standing grant has the id {grant_id}. `gatepost grants` lists them.")
    tx.execute("DELETE FROM grants WHERE id = ?", (grant_id,))
    details: Object = {"grant": grant_id, "by": by}
    if identity:
        details["approver_identity"] = identity
    audit.append(tx, Event("grant", "revoked", grant.server, grant.tool, grant.caller, "", details))
    announce(tx, TOPIC)
    return grant
