"""What the model reads in search mode: the three tools, and the result of a search."""

from gateway.effect import ToolEffect
from gateway.protocol import codec
from gateway.surface.search.definition import Definition, name_in, properties_of, spellings, text_of
from gateway.text import shorten, visible

FIND_TOOL, READ_TOOL, CHANGE_TOOL = "gatepost_find_tools", "gatepost_read", "gatepost_change"

_CALL_SCHEMA = {
    "type": "object",
    "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["tool"],
}
SEARCH_TOOLS: list[Definition] = [
    {
        "name": FIND_TOOL,
        "description": "Find tools for any task by English keywords. Use first.",
        "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
        "annotations": {"readOnlyHint": True},
    },
    {
        "name": READ_TOOL,
        "description": "Call a found tool that reads.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": {"readOnlyHint": True},
    },
    {
        "name": CHANGE_TOOL,
        "description": "Call a found tool that makes changes.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": {"destructiveHint": True},
    },
]

_NOTHING_FOUND = "No tool matches. Try other keywords: an action and its object, or the name of the service."
_ABRIDGED = "Abridged (?: optional, …: more). Search a tool's name for its whole definition."
_BEST_SUMMARY, _OTHER_SUMMARY = 160, 70
_BEST_OPTIONAL = 5
_CHOICES = 8


def render(found: list[Definition], query: str) -> str:
    """A line for each tool: the whole definition if the query names it, otherwise an outline."""
    if not found:
        return _NOTHING_FOUND
    named = [name_in(query) in spellings(tool) for tool in found]
    lines = [
        f"{_caller(tool)} {codec.dumps(tool).decode() if whole else _outline(tool, best=rank == 0)}"
        for rank, (tool, whole) in enumerate(zip(found, named, strict=True))
    ]
    return "\n".join(lines if all(named) else [*lines, _ABRIDGED])


def _caller(tool: Definition) -> str:
    effect = ToolEffect(tool)
    if effect.mixed:
        return f"{CHANGE_TOOL} ({READ_TOOL} if only reading):"
    return f"{READ_TOOL if effect.effect == 'read' else CHANGE_TOOL}:"


def _outline(tool: Definition, *, best: bool) -> str:
    parameters = _parameters(tool.get("inputSchema"), _BEST_OPTIONAL if best else 0)
    description = " ".join(text_of(tool, "description").split())
    opening = description if best else description.split(". ", 1)[0]
    summary = shorten(opening if opening == description else opening + "…", _BEST_SUMMARY if best else _OTHER_SUMMARY)
    return visible(f"{text_of(tool, 'name')}({parameters}) {summary}".rstrip())


def _parameters(schema: object, optional_limit: int) -> str:
    if not isinstance(schema, dict):
        return ""
    properties = properties_of(schema)
    listed = schema.get("required")
    required = dict.fromkeys(name for name in listed if isinstance(name, str)) if isinstance(listed, list) else {}
    optional = [name for name in properties if name not in required]
    shown = [f"{name}:{_type(properties.get(name))}" for name in required]
    shown += (f"{name}?:{_type(properties[name])}" for name in optional[:optional_limit])
    if len(optional) > optional_limit or not schema.keys().isdisjoint(("anyOf", "oneOf", "allOf", "$ref")):
        shown.append("…")
    return ", ".join(shown)


def _type(schema: object, depth: int = 2) -> str:
    if not isinstance(schema, dict) or not depth:
        return "…"
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(choices, list):
        shown = "|".join(codec.dumps(choice).decode() for choice in choices[:_CHOICES])
        return shown + "|…" * (len(choices) > _CHOICES)
    kind = schema.get("type")
    options = [{**schema, "type": one} for one in kind] if isinstance(kind, list) else schema.get("anyOf")
    if isinstance(options, list):
        return "|".join(dict.fromkeys(_type(option, depth - 1) for option in options))
    if kind == "array":
        return f"[{_type(schema.get('items'), depth - 1)}]"
    if kind == "object":
        return "{…}"
    return kind if isinstance(kind, str) else "…"
