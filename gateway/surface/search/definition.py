"""Reading a tool definition whose parts may be missing or of the wrong type."""

from typing import Any

Definition = dict[str, Any]


def text_of(holder: object, key: str) -> str:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, str) else ""


def properties_of(schema: object) -> dict[str, Any]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}


def spellings(definition: Definition) -> tuple[str, str]:
    """The name with and without its `server__` prefix, as `name_in` would give it."""
    name = text_of(definition, "name").casefold()
    return name, name.split("__", 1)[-1]


def name_in(query: str) -> str:
    return query.strip().strip("`'\"").casefold()
