"""What counts as the same definition."""

import hashlib
from collections.abc import Callable
from typing import Any, Literal

from gateway.protocol.codec import Object, dumps

Kind = Literal["tool", "prompt", "instructions"]
KINDS: tuple[Kind, ...] = ("tool", "prompt", "instructions")

_UNORDERED = frozenset({"required", "enum", "type"})
_WORDING = frozenset({"description", "title"})
# Keywords whose value is a schema or a list of them, and those that map names to schemas. All else is data.
_SUBSCHEMAS = frozenset(
    {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
    | {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
)
_SCHEMA_MAPS = frozenset(
    {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
)


def normalised(definition: Object, *, wording: bool = True) -> Object:
    """A copy whose schemas have their unordered lists sorted and, without `wording`, no descriptions or titles."""
    return {
        key: _schema(value, wording) if key in ("inputSchema", "outputSchema") else value
        for key, value in definition.items()
    }


def _schema(schema: Any, wording: bool) -> Any:
    if isinstance(schema, list):
        return [_schema(item, wording) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = dict(schema) if wording else _without_wording(schema)
    for key, value in result.items():
        if key in _UNORDERED and isinstance(value, list):
            result[key] = sorted(value, key=lambda item: dumps(item, sort=True))
        elif key in _SUBSCHEMAS:
            result[key] = _schema(value, wording)
        elif key in _SCHEMA_MAPS and isinstance(value, dict):
            result[key] = {name: _schema(item, wording) for name, item in value.items()}
    return result


def _without_wording(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if key not in _WORDING or not isinstance(item, str)}


def _scheme_1(definition: Object) -> str:
    return hashlib.sha256(dumps(normalised(definition), sort=True)).hexdigest()


# A released scheme stays here unchanged, since lock files name it. New hashes use the highest.
SCHEMES: dict[int, Callable[[Object], str]] = {1: _scheme_1}


def current_scheme() -> int:
    return max(SCHEMES)


def definition_hash(definition: Object) -> str:
    return SCHEMES[current_scheme()](definition)


def shape(kind: Kind, definition: Object) -> bytes:
    """Equal for two definitions that differ in wording only."""
    bare = _without_wording(normalised(definition, wording=False))
    if kind == "instructions":
        bare.pop("instructions", None)
    elif kind == "prompt" and isinstance(bare.get("arguments"), list):
        bare["arguments"] = [_without_wording(argument) for argument in bare["arguments"]]
    elif "annotations" in bare:
        bare["annotations"] = _without_wording(bare["annotations"])
    return dumps(bare, sort=True)
