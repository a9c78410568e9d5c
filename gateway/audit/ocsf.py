"""Records as API Activity events of the Open Cybersecurity Schema Framework 1.3.0."""

from gateway.audit.record import Record, label
from gateway.protocol.codec import Object

_CLASS = 6003
_OTHER = 99
_ACTIVITIES = {"read": (2, "Read"), "write": (3, "Update"), "destructive": (4, "Delete")}
_SUCCESSES = {"allow", "approved", "ok"}
_REFUSALS = {"deny", "denied", "withheld", "rejected"}
_FAILURES = _REFUSALS | {"dismissed", "cancelled", "expired", "error", "lost"}


def to_ocsf(record: Record) -> Object:
    details = record.parsed_details()

    def text(name: str) -> str:
        value = details.get(name)
        return label(value) if isinstance(value, str) else ""

    activity_id, activity = _ACTIVITIES.get(text("effect") if record.kind == "call" else "", (_OTHER, record.kind))
    status_id, status = _status(record.decision)
    severity_id, severity = (3, "Medium") if record.decision in {*_REFUSALS, "flagged"} else (1, "Informational")
    user = text("by") or record.caller
    api: Object = {"operation": record.tool or text("method") or record.kind}
    metadata = {
        "version": "1.3.0",
        "product": {"name": "Gatepost", "vendor_name": "Gatepost"},
        "uid": record.hash,
        "sequence": record.seq,
        "event_code": record.kind,
    }
    if record.server:
        api["service"] = {"name": record.server}
    if record.call_id:
        api["request"] = {"uid": record.call_id}
        metadata["correlation_uid"] = record.call_id
    return {
        "category_uid": 6,
        "category_name": "Application Activity",
        "class_uid": _CLASS,
        "class_name": "API Activity",
        "activity_id": activity_id,
        "activity_name": activity,
        "type_uid": _CLASS * 100 + activity_id,
        "time": int(record.time * 1000),
        "severity_id": severity_id,
        "severity": severity,
        "status_id": status_id,
        "status": status,
        **({"status_code": record.decision} if record.decision else {}),
        "message": " ".join(filter(None, (record.kind, record.decision, record.server, record.tool))),
        "metadata": metadata,
        "actor": {"user": {"name": user}} if user else {"app_name": "Gatepost"},
        "api": api,
        "src_endpoint": {"name": record.writer},
        # As text: a SIEM would make a field of each name that a caller puts in its arguments.
        "unmapped": {"caller": record.caller, "details": record.details},
    }


def _status(decision: str) -> tuple[int, str]:
    if decision in _SUCCESSES:
        return 1, "Success"
    if decision in _FAILURES:
        return 2, "Failure"
    return (_OTHER, decision) if decision else (0, "Unknown")
