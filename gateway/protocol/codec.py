"""JSON in and out, with every value kept: big integers, long decimals and lone surrogates."""

import json
from decimal import Decimal
from typing import Any, NoReturn

import msgspec

Object = dict[str, Any]
# A float keeps any 15 digits, here with their point.
_ALWAYS_EXACT = 16


def _exact_number(text: str) -> float | Decimal:
    number = float(text)
    if len(text) <= _ALWAYS_EXACT and "e" not in text and "E" not in text:
        return number
    if repr(number) == text or Decimal(repr(number)) == Decimal(text):
        return number
    return Decimal(text)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _exact_integer(text: str) -> int | Decimal:
    # Python refuses to convert longer digit strings, which would take quadratic time.
    return int(text) if len(text) < 4000 else Decimal(text)


_decoder = msgspec.json.Decoder(float_hook=_exact_number)
_encoder = msgspec.json.Encoder(decimal_format="number")
_sorting_encoder = msgspec.json.Encoder(decimal_format="number", order="sorted")


def loads(data: bytes | str) -> Any:
    """Parse JSON. Raises `ValueError` with the cause. A number that no float holds comes back as a `Decimal`."""
    try:
        try:
            return _decoder.decode(data)
        except (msgspec.DecodeError, UnicodeEncodeError):
            # msgspec rejects lone surrogates, which JavaScript servers send when they cut a string.
            text = data if isinstance(data, str) else data.decode("utf-8-sig")
            return json.loads(
                text, parse_float=_exact_number, parse_int=_exact_integer, parse_constant=_refuse_constant
            )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ArithmeticError:
        raise ValueError("a number's exponent is out of range") from None


def dumps(value: Any, *, sort: bool = False) -> bytes:
    """Compact UTF-8 JSON on one line; with `sort`, the same bytes whatever the order of keys."""
    try:
        return (_sorting_encoder if sort else _encoder).encode(value)
    except UnicodeEncodeError:
        return _escape_surrogates(value, sort)


def _escape_surrogates(value: Any, sort: bool) -> bytes:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    if isinstance(value, dict):
        keys = sorted(value) if sort else value
        return b"{%b}" % b",".join([b"%b:%b" % (dumps(key), dumps(value[key], sort=sort)) for key in keys])
    return b"[%b]" % b",".join([dumps(item, sort=sort) for item in value])


def pretty(value: Any) -> str:
    """Indented JSON, for people and for files that they review."""
    return _indent(value, "\n")


def _indent(value: Any, newline: str) -> str:
    if not value or not isinstance(value, dict | list | tuple):
        return dumps(value).decode()
    inner = newline + "  "
    if isinstance(value, dict):
        members = [f"{inner}{dumps(key).decode()}: {_indent(item, inner)}" for key, item in value.items()]
        return f"{{{','.join(members)}{newline}}}"
    return f"[{','.join([inner + _indent(item, inner) for item in value])}{newline}]"
