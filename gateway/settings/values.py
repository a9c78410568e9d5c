"""Single values as people write them: durations, sizes, counts and variables, and the words for a wrong one."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Annotated

from gateway.errors import GatepostError
from gateway.text import shorten, visible

_SECONDS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def quoted(text: str) -> str:
    return f'"{visible(shorten(text, 60))}"'


def suggest(wrong: str, valid: Collection[str]) -> str:
    """The nearest valid name, if one is near, and then all of them."""
    from difflib import get_close_matches

    nearest = get_close_matches(wrong[:60].lower(), valid, n=1, cutoff=0.5)
    return "".join(f'Did you mean "{name}"? ' for name in nearest) + f"Valid here: {', '.join(valid)}."


_VARIABLE = r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}"


def expand(text: str, *, own: bool = False) -> str:
    """Replace `${VAR}`, `${env:VAR}` and `${VAR:-default}`. `own`: the text is for no server."""
    import re2

    def value(found: "re2._Match") -> str:
        name, default = found.group(1), found.group(2)
        if name.upper().startswith("GATEPOST_") and not own:
            raise GatepostError(f"${{{name}}} is Gatepost's own, and never reaches a server. Use another name.")
        if default is None and name not in os.environ:
            raise GatepostError(f"${{{name}}} is used, but {name} is not set. Set it, or write ${{{name}:-default}}.")
        return os.environ.get(name) or default or ""

    return str(re2.sub(_VARIABLE, value, text))


def variables_in(text: str) -> list[str]:
    import re2

    return [name for name, _ in re2.findall(_VARIABLE, text)]


def _amount(text: str, units: Mapping[str, float], expected: str) -> float:
    found = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?([a-z]{0,3})", text.strip().lower())
    if not found or found[2] not in units:
        raise ValueError(f"{quoted(text)} is not {expected}.")
    return float(found[1]) * units[found[2]]


def parse_duration(text: str) -> float:
    """Seconds, from `45s`, `10m`, `8h`, `7d` or a bare number of seconds."""
    return _amount(text, _SECONDS, "a duration. Write one number and a unit, such as 45s, 10m or 8h")


def _parse_size(text: str) -> int:
    return int(_amount(text, _BYTES, "a size. Write one number and a unit, such as 512KiB or 64MiB"))


def _parse_count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,_][0-9]{3}){1,3}", text):
        raise ValueError(f"{quoted(text)} is not a whole number. Write digits, such as 200.")
    return int(text.replace(",", ""))


def _above_zero(number: float) -> float:
    if number <= 0:
        raise ValueError("zero would allow nothing. Give a larger value.")
    return number


Duration = Annotated[float, parse_duration]
PositiveDuration = Annotated[float, parse_duration, _above_zero]
Size = Annotated[int, _parse_size, _above_zero]
Count = Annotated[int, _parse_count, _above_zero]
