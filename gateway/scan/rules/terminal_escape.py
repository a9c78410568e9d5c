"""Control characters that make a terminal hide, recolour or overwrite text."""

from collections.abc import Iterator

from gateway.scan.definition import Definition
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule

_CONTROLS = Pattern(r"[\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x9F]+|\r+")
# Escape, and the one-character forms of its device, control, string and system commands.
_INTRODUCERS = frozenset("\x1b\x90\x98\x9b\x9d\x9e\x9f")


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.raw.matches(_CONTROLS):
        if match.text[0] == "\r" and match.after[:1] in ("", "\n"):
            continue
        # A single backspace is usually a regular expression's \b in a string that wasn't raw.
        if not _INTRODUCERS.isdisjoint(match.text) or "\b\b" in match.text:
            yield Hit("block", match.field, match.excerpt(), "A terminal escape can hide or rewrite text on screen.")
        else:
            yield Hit("warn", match.field, match.excerpt(), "A control character can change what a terminal shows.")


RULE = Rule("terminal-escape", "MCP03", _check)
