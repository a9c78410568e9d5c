"""A server written in Go reads `Path` as `path`, so it could act on a value that no check or person took for one."""

from collections.abc import Iterator
from typing import Any

from gateway.policy import Decision
from gateway.protocol.revisions import member
from gateway.relay.call import Call


def argument_case(call: Call) -> Iterator[Decision]:
    schema = member(call.entry.admission.definition, "inputSchema") if call.entry else {}
    if _has_variant(call.arguments, schema, top=True):
        reason = "an argument's name differs from another's only in letter case. Spell names as the schema does"
        yield Decision("deny", "argument-case", reason)


def _has_variant(value: Any, schema: Any, *, top: bool = False) -> bool:
    if isinstance(value, list):
        items = member(schema, "items")
        return bool(items) and any(_has_variant(item, items) for item in value)
    declared = member(schema, "properties")
    # An object that the schema leaves open is data, such as headers or variables, where both spellings may occur.
    if not isinstance(value, dict) or not (declared or top):
        return False
    if undeclared := value.keys() - declared.keys():
        folded = {key.casefold() for key in undeclared}
        if len(folded) < len(undeclared) or any(key.casefold() in folded for key in declared):
            return True
    return any(isinstance(item, dict | list) and _has_variant(item, declared.get(key)) for key, item in value.items())
