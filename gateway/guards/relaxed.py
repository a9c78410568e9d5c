"""Rewriting a server's schema into a small one that forbids only what the server surely does."""

from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from gateway.protocol.codec import Object

# A keyword of our own: a string here must spell a value that fits, as many servers accept "5" for 5.
SPELLED = "spelled"

_OLD_DIALECTS = tuple(f"json-schema.org/draft-0{number}/schema" for number in (4, 6, 7))
_NEW_DIALECTS = tuple(f"json-schema.org/draft/{date}/schema" for date in ("2019-09", "2020-12"))
_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_MOST_PARTS = 5000
_MOST_PATTERNS = 32
_LONGEST_PATTERN = 500
_LONGEST_LIST = 500
_DEEPEST = 24
# How many subschemas may apply to one value. It keeps the time to validate linear in the arguments.
_WIDEST = 32


def relaxed(schema: Any) -> Object | bool:
    """A 2020-12 schema of bounded size, without references."""
    if not isinstance(schema, dict):
        return True
    dialect = str(schema.get("$schema", _NEW_DIALECTS[-1])).rpartition("://")[2].rstrip("#")
    if dialect not in _OLD_DIALECTS + _NEW_DIALECTS:
        return True
    return _Rewriter(schema, dialect in _OLD_DIALECTS).rewrite(schema, 0, _WIDEST, nullable=False)


def plain(value: Any) -> Any:
    """A JSON value without what the validator can't take: lone surrogates and numbers of unbounded size."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Decimal) or (isinstance(value, int) and value.bit_length() > 1000):
        return max(-1e308, min(1e308, float(Decimal(value))))
    return value


def _is_short_list(value: Any) -> bool:
    return isinstance(value, list) and 0 < len(value) <= _LONGEST_LIST


class _Rewriter:
    def __init__(self, root: Object, is_old: bool) -> None:
        self._root = root
        self._is_old = is_old
        self._parts = 0
        self._patterns = 0

    def rewrite(self, schema: Any, depth: int, width: int, *, nullable: bool) -> Object | bool:
        self._parts += 1
        if not isinstance(schema, dict) or depth > _DEEPEST or self._parts > _MOST_PARTS:
            return schema is not False
        # A nested `$id` changes what the references below it mean.
        if schema is not self._root and "$id" in schema:
            return True
        nullable = nullable or schema.get("nullable") is True
        if "$ref" in schema and (self._is_old or schema.keys() <= {"$ref", "description", "title", "default"}):
            return self.rewrite(self._target(schema["$ref"]), depth + 1, width, nullable=nullable)
        branches = {key: schema[key] for key in ("allOf", "anyOf", "oneOf") if _is_short_list(schema.get(key))}
        if "$ref" in schema:
            branches["allOf"] = [*branches.get("allOf", ()), self._target(schema["$ref"])]
        has_members = any(key in schema for key in ("properties", "items", "additionalProperties"))
        share = width // max(1, sum(map(len, branches.values())) + has_members)
        new = self._of_value(schema, nullable) | self._of_members(schema, depth + 1, share or 1)
        for key, options in branches.items() if share else ():
            # Relaxed alternatives may overlap where the server's don't.
            new["allOf" if key == "allOf" else "anyOf"] = [
                self.rewrite(option, depth + 1, share, nullable=nullable) for option in options
            ]
        return new

    def _target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#/") or len(reference) > _LONGEST_PATTERN:
            return True
        node: Any = self._root
        try:
            for name in unquote(reference[2:]).split("/"):
                node = node[int(name) if isinstance(node, list) else name.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return True
        return node

    def _of_value(self, schema: Object, nullable: bool) -> Object:
        new: Object = {key: plain(schema[key]) for key in _BOUNDS if type(schema.get(key)) in (int, float, Decimal)}
        new |= {key: schema[key] for key in _SIZES if type(schema.get(key)) is int and 0 <= schema[key] < 2**32}
        if schema.get("uniqueItems") is True:
            new["uniqueItems"] = True
        pattern = schema.get("pattern")
        if isinstance(pattern, str) and len(pattern) <= _LONGEST_PATTERN and self._patterns < _MOST_PATTERNS:
            self._patterns += 1
            new["pattern"] = plain(pattern)
        choices: Any = [schema["const"]] if "const" in schema else schema.get("enum")
        if _is_short_list(choices) and not any(isinstance(choice, (dict, list)) for choice in choices):
            self._parts += len(choices) // 10
            spelled = [str(choice).lower() for choice in choices if isinstance(choice, (int, float))]
            new["enum"] = plain(choices) + spelled + [None] * nullable
        types: Any = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type")
        if _is_short_list(types) and all(name in _TYPES for name in types):
            if "string" not in types:
                new[SPELLED] = {key: new[key] for key in _BOUNDS if key in new} | {"type": sorted(set(types))}
            new["type"] = sorted({*types, "string", *["null"] * nullable})
        return new

    def _of_members(self, schema: Object, depth: int, width: int) -> Object:
        new: Object = {}
        properties = schema.get("properties", {})
        if not isinstance(properties, dict) or len(properties) > _LONGEST_LIST:
            return new
        listed = schema["required"] if _is_short_list(schema.get("required")) else ()
        self._parts += len(listed)
        required = {
            name
            for name in listed
            if isinstance(name, str) and not (isinstance(properties.get(name), dict) and "default" in properties[name])
        }
        if required:
            new["required"] = sorted(set(map(plain, required)))
        if properties:
            new["properties"] = {
                plain(name): self.rewrite(member, depth, width, nullable=name not in required)
                for name, member in properties.items()
            }
        if "additionalProperties" in schema and "patternProperties" not in schema:
            new["additionalProperties"] = self.rewrite(schema["additionalProperties"], depth, width, nullable=True)
        if "items" in schema and "prefixItems" not in schema:
            new["items"] = self.rewrite(schema["items"], depth, width, nullable=False)
        return new
