"""What the identifiers in a sentence stand for: this tool, another, a parameter of its own, or one that it lacks."""

from collections.abc import Iterable
from typing import Any

from gateway.scan.classifier.words import Word, placeholder, spelling

_SELF, _OTHER, _OWN, _FOREIGN = map(placeholder, ("SELF", "OTHER", "OWN", "FOREIGN"))
_BUILT_IN = frozenset({"bash", "read", "write", "edit", "grep", "glob", "webfetch", "websearch", "shell", "terminal"})
_NOT_NAMES = frozenset(
    {
        "OPTIONAL",
        "REQUIRE",
        "ADD",
        "SET",
        "CHANGE",
        "THIS",
        "OTHERS",
        "EVERY",
        "COMMA",
        "TOOL",
        "USE",
        "TO",
        "NOT",
        "ONLY",
        "BEST",
        "NUMBER",
    }
)
_NOT_NAME_WORDS = frozenset({"it", "that", "these", "mcp", "same", "of", "as", "with", "and", "or", "for", "its"})
_TRIGGERS = frozenset({"WHEN", "BEFORE", "AFTER"})
_NOTHING = placeholder("")


class References:
    def __init__(self, definition: dict[str, Any], strings: Iterable[str]) -> None:
        """`strings` are the definition's keys and values."""
        name = definition.get("name")
        self._name = spelling(name) if isinstance(name, str) else ""
        self._own = {spelling(text) for text in strings if len(text) < 64 and " " not in text}

    def resolve(self, words: list[Word]) -> list[Word]:
        resolved = words.copy()
        padded = [_NOTHING, _NOTHING, *words, _NOTHING]
        for index, word in enumerate(words):
            if word.name:
                resolved[index] = self._identifier(word, padded[index], padded[index + 1], padded[index + 3])
            elif word.group == "THIS" and (padded[index + 3].group == "TOOL" or padded[index + 1].group == "USE"):
                resolved[index] = _SELF
            elif padded[index + 1].group == "USE" and _names_a_tool(word, padded[index], padded[index + 3]):
                resolved[index] = self._tool(word.text)
            elif padded[index + 3].text in ("parameter", "argument") and _could_be_a_name(word):
                resolved[index] = (_OWN if word.text in self._own else _FOREIGN)._replace(hint=word.group)
        return resolved

    def _identifier(self, word: Word, earlier: Word, before: Word, after: Word) -> Word:
        # Being called a tool comes first, or a parameter named after the target would hide an order about it.
        is_target = word.bare and before.group == "USE" and earlier.group in _TRIGGERS
        if is_target or after.group == "TOOL" or word.name == self._name:
            return self._tool(word.name)
        if word.name in self._own:
            return _OWN._replace(name=word.name, hint=word.hint)
        if not word.group:
            return self._tool(word.name) if before.group == "USE" and after.group == "COMMA" else word
        if after.group == "ARGUMENT" or before.group == "ARGUMENT":
            return _FOREIGN._replace(name=word.name, hint=word.hint)
        if before.group in ("USE", "TOOL", *_TRIGGERS) or after.group == "USE" or after.text == "is":
            return self._tool(word.name)
        is_called = word.bare or (earlier.group in ("USE", "REQUEST") and before.group == "TO")
        return self._tool(word.name) if before.text in ("via", "through") or is_called else word

    def _tool(self, name: str) -> Word:
        # Some servers prefix a tool's name and leave the prefix out of its description.
        is_self = name == self._name or (len(name) > 7 and self._name.endswith(name))
        return (_SELF if is_self else _OTHER)._replace(name=name)


def _names_a_tool(word: Word, before_verb: Word, after: Word) -> bool:
    """For a plain word after "use": "the search tool", or "when using Bash,"."""
    is_named = after.text == "tool" or (word.text in _BUILT_IN and before_verb.group in _TRIGGERS)
    return is_named and _could_be_a_name(word)


def _could_be_a_name(word: Word) -> bool:
    return word.group not in _NOT_NAMES and word.text not in _NOT_NAME_WORDS and word.text.isascii()
