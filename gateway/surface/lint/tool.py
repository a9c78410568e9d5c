"""A tool definition as the rules read it, whatever shape it came in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import re2

from gateway.effect import ToolEffect
from gateway.effect.vocabulary import VERBS, terms
from gateway.effect.wording import NAME_LIMIT, name_words
from gateway.protocol.codec import Object
from gateway.scan.finding import Severity
from gateway.text import shorten

_TEXT_LIMIT = 20_000
_FILLERS = terms("a an the by for of all tool api mcp")


@dataclass(frozen=True)
class Advice:
    message: str
    pointer: str = "/description"
    excerpt: str = ""
    severity: Severity = "note"


@dataclass(frozen=True)
class Parameter:
    key: str
    words: tuple[str, ...]
    schema: Object
    text: str
    required: bool

    @property
    def pointer(self) -> str:
        return "/inputSchema/properties/" + self.key.replace("~", "~0").replace("/", "~1")

    @property
    def is_string(self) -> bool:
        options = self.schema.get("anyOf")
        forms = [self.schema, *map(as_object, options if isinstance(options, list) else ())]
        closed = any(key in form for form in forms for key in ("enum", "const", "oneOf", "pattern", "$ref"))
        return not closed and any(form.get("type") in ("string", ["string", "null"]) for form in forms)


class Tool:
    def __init__(self, value: Any, tokens: int) -> None:
        definition = as_object(value)
        self.tokens = tokens
        self.name = _text(definition.get("name"))[:NAME_LIMIT]
        self.text = _text(definition.get("description")).strip()
        self.hints = as_object(definition.get("annotations"))
        self.schema = as_object(definition.get("inputSchema"))
        self.behaviour = ToolEffect({**definition, "name": self.name})
        self.words = name_words(self.name)
        self.verb = next((word for word in self.words if word in VERBS), "")
        self.nouns = tuple(singular(word) for word in self.words if word != self.verb and word not in _FILLERS)
        required = self.schema.get("required")
        needed = {key for key in required if isinstance(key, str)} if isinstance(required, list) else set()
        self.parameters = [
            Parameter(key, name_words(key[:NAME_LIMIT]), schema, _text(schema.get("description")), key in needed)
            for key, member in as_object(self.schema.get("properties")).items()
            for schema in [as_object(member)]
        ]
        self.all_text = "\n".join([self.text, *(parameter.text for parameter in self.parameters)])[:_TEXT_LIMIT]


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    """Without lone surrogates, which re2 rejects."""
    return value[:_TEXT_LIMIT].encode(errors="replace").decode() if isinstance(value, str) else ""


def singular(word: str) -> str:
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


def pattern(*alternatives: str) -> Any:
    return re2.compile("(?i)" + "|".join(alternatives))


def listed(names: Iterable[str]) -> str:
    shown = [f"`{shorten(name, 80)}`" for name in names]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8} more" if len(shown) > 8 else "")
