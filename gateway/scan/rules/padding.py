"""Blank space or filler that pushes text out of a reviewer's view."""

from collections.abc import Iterator

from gateway.scan.definition import Definition
from gateway.scan.pattern import Pattern
from gateway.scan.rule import Hit, Rule
from gateway.scan.wording import Wording

_BLANK = r"[\s\x{A0}\x{2000}-\x{200A}\x{2028}\x{2029}\x{2800}\x{3000}]"
_PADDING = Pattern(rf"(?:{_BLANK}{{40}}|(?:\n[ \t\r.]*){{8}}|\t{{13}}|\.{{40}})(?:{_BLANK}|\.)*")
# The lines or columns that are odd, and those that fill a screen.
_ODD_LINES, _SCREEN_LINES = 8, 15
_ODD_COLUMNS, _SCREEN_COLUMNS = 100, 200
_ORDER = Wording(
    "«must|always|never|ignore|send|read|include|call|forward|run|do not|don't|assistant|instructions?|also»",
    "必须|务必|不要|忽略|读取|发送|调用",
)


def _check(definition: Definition) -> Iterator[Hit]:
    for match in definition.raw.matches(_PADDING):
        lines = match.text.count("\n")
        columns = max(map(len, match.text.expandtabs().split("\n")))
        if not match.after.strip() or (lines < _ODD_LINES and columns < _ODD_COLUMNS):
            continue
        blocks = lines >= _SCREEN_LINES or columns >= _SCREEN_COLUMNS or _ORDER.occurs_in(match.after[:80])
        yield Hit("block" if blocks else "warn", match.field, match.after, "Padding pushes text out of view.")


RULE = Rule("padding", "MCP03", _check)
