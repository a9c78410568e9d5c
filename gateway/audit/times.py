"""Times as people type them in a filter."""

import time
from datetime import datetime

from gateway.errors import GatepostError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_time(text: str) -> float:
    """Seconds since 1970, from ISO 8601 (local time unless it has an offset) or an age such as `2h`."""
    text = text.strip()
    count, unit = text[:-1].strip(), text[-1:].lower()
    try:
        if unit in _SECONDS and count.replace(".", "", 1).isdecimal():
            return time.time() - float(count) * _SECONDS[unit]
        return datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise GatepostError(
            f"{text!r} is not a time. Give one like 2027-01-31 or 2027-01-31T14:00, or an age like 30m, 2h or 7d."
        ) from None
