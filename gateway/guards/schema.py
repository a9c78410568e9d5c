"""Arguments that the pinned schema forbids."""

import operator
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from gateway.guards.relaxed import SPELLED, plain, relaxed
from gateway.guards.subject import Subject
from gateway.protocol.codec import Object, loads
from gateway.scan.pattern import Pattern
from gateway.scan.secrets import find_secrets

_MOST_KEPT = 256
_LONGEST_NAME = 40
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_NUMBER_LIMITS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_SIZE_LIMITS = {
    prefix + noun: (kind, compare)
    for noun, kind in (("Length", str), ("Items", list), ("Properties", dict))
    for prefix, compare in (("min", operator.ge), ("max", operator.le))
}
_by_pin: dict[str, Object | bool] = {}


def schema(subject: Subject) -> str | None:
    if subject.definition is None:
        return None
    if (rules := _by_pin.get(subject.pin)) is None:
        if len(_by_pin) >= _MOST_KEPT:
            _by_pin.clear()
        rules = _by_pin[subject.pin] = relaxed(subject.definition.get("inputSchema"))
    return None if _plainly_fits(rules, subject.arguments) else _violation(rules, plain(subject.arguments))


def _plainly_fits(rules: Object | bool, value: Any) -> bool:
    """Says yes to ordinary calls, which spares the wrapper the validator's 12 MB. Only the validator says no."""
    if isinstance(rules, bool):
        return rules
    kind = type(value)
    for keyword, rule in rules.items():
        if keyword == "type":
            fits = ("null" if value is None else _TYPE_NAMES.get(kind)) in rule or (kind is int and "number" in rule)
        elif keyword == "properties":
            fits = kind is not dict or all(_plainly_fits(rule.get(name, True), item) for name, item in value.items())
        elif keyword == "required":
            fits = kind is not dict or all(map(value.__contains__, rule))
        elif keyword == SPELLED:
            fits = kind is not str or _spells(rule, value)
        elif keyword == "additionalProperties":
            known = rules.get("properties", ())
            fits = kind is not dict or all(_plainly_fits(rule, value[name]) for name in value if name not in known)
        elif keyword == "items":
            fits = kind is not list or all(_plainly_fits(rule, item) for item in value)
        elif keyword == "enum":
            fits = value in rule and type(rule[rule.index(value)]) is kind
        elif keyword in ("anyOf", "allOf"):
            fits = (any if keyword == "anyOf" else all)(_plainly_fits(option, value) for option in rule)
        elif keyword == "pattern":
            fits = kind is not str or _matches(rule, value)
        elif keyword in _NUMBER_LIMITS:
            fits = value is None or kind in (str, bool, list, dict) or _NUMBER_LIMITS[keyword](value, rule)
        elif keyword in _SIZE_LIMITS:
            sized, compare = _SIZE_LIMITS[keyword]
            fits = kind is not sized or compare(len(value), rule)
        else:
            fits = kind is not list or len(value) < 2
        if not fits:
            return False
    return True


def _spells(rules: Object, text: str) -> bool:
    try:
        value = plain(loads(text.lower() if len(text) <= len("false") else text))
    except (ValueError, RecursionError):
        return False
    return _plainly_fits(rules, int(value) if isinstance(value, float) and value.is_integer() else value)


@lru_cache(maxsize=64)
def _compiled(source: str) -> Any:
    import re2

    try:
        return Pattern(source).compiled
    except re2.error:
        return None


def _matches(source: str, text: str) -> bool:
    # Engines disagree on whether these classes reach beyond ASCII.
    if not text.isascii() and any(name in source.lower() for name in (r"\w", r"\d", r"\s", r"\b")):
        return True
    compiled = _compiled(source)
    return compiled is None or compiled.search(text.encode(errors="replace")) is not None


class _StringKeyword:
    def __init__(self, accepts: Callable[[Any, str], bool], _parent: Object, rule: Any, _path: object) -> None:
        self._accepts = partial(accepts, rule)

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and not self._accepts(instance):
            raise ValueError("does not fit")


def _violation(rules: Object | bool, arguments: Object) -> str | None:
    import jsonschema_rs

    keywords: Any = {"pattern": partial(_StringKeyword, _matches), SPELLED: partial(_StringKeyword, _spells)}
    validator = jsonschema_rs.Draft202012Validator(rules, keywords=keywords, offline=True)
    try:
        validator.validate(arguments)
    except jsonschema_rs.ValidationError as error:
        pointer = "".join(f"/{_shown(str(name))}" for name in error.instance_path) or "the top level"
        last = error.schema_path[-1] if error.schema_path else ""
        keyword = "type" if last == SPELLED else last if error.kind.name != "falseSchema" else "false"
        return f"the tool's pinned schema forbids these arguments (`{keyword}` at {pointer})"
    return None


def _shown(name: str) -> str:
    is_plain = len(name) <= _LONGEST_NAME and name.isascii() and name.replace("_", "").replace("-", "").isalnum()
    return name if is_plain and not find_secrets(name) else "*"
