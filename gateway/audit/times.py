"""Times as people type them in a filter."""

import time
from datetime import datetime

from gateway.errors import GatepostError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def is_age(text: str) -> bool:
    text = text.strip()
    return text[-1:].lower() in _SECONDS and text[:-1].strip().replace(".", "", 1).isdecimal()


def parse_time(text: str) -> float:
    """Seconds since 1970, from ISO 8601 (local time unless it has an offset) or an age such as `2h`."""
    text = text.strip()
    try:
        if is_age(text):
            return time.time() - float(text[:-1]) * _SECONDS[text[-1].lower()]
        return datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise GatepostError(
            f"{text!r} is not a time. Give one like 2027-01-31 or 2027-01-31T14:00, or an age like 30m, 2h or 7d."
        ) from None
