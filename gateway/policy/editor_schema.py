"""A JSON Schema for editors, made from the same Structs that a policy is read into."""

from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import structs

from gateway.policy.schema import PolicyFile
from gateway.protocol.codec import Object
from gateway.settings import Located, Location, is_struct


def editor_schema() -> Object:
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Gatepost policy"}
    return header | _describe(PolicyFile, inherits=True)


def _describe(kind: Any, *, inherits: bool) -> Object:
    """`inherits`: keys that are left out come from the policy that is extended."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _describe(arguments[0], inherits=inherits)
    if origin in (tuple, frozenset):
        item = _describe(arguments[0], inherits=False)
        if is_struct(arguments[0]):
            return {"type": ["array", "null"], "items": item}
        return {"anyOf": [item, {"type": "array", "items": item}]}
    if origin is dict:
        return {"type": ["object", "null"], "additionalProperties": _describe(arguments[1], inherits=False)}
    if is_struct(kind):
        fields = [field for field in structs.fields(kind) if field.type is not Location]
        required = [field.name for field in fields if field.required and not inherits]
        return {
            "type": "object" if required else ["object", "null"],
            "properties": {field.encode_name: _describe(field.type, inherits=inherits) for field in fields},
            "required": required,
            "additionalProperties": False,
        }
    if origin is Literal:
        return {"enum": list(arguments)}
    if kind is Located:
        return {"type": ["string", "boolean"]}
    # An editor takes a name such as 1.10, or bare seconds, for a number.
    return {"type": "boolean" if kind is bool else ["string", "number"] if origin is Annotated else "string"}
