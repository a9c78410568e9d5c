"""Rules on a tool's description."""

from collections.abc import Iterator

from gateway.surface.lint.tool import Advice, Tool, pattern
from gateway.surface.tokens import estimate_tokens

_LONG_TOKENS = 400
_DICTATES = pattern(
    r"(?:^|[.!:\n*-]\s*|\b(?:must|should|always|never|not|don't|please|then|and)\s+)"
    r"(?:tell|inform|remind|warn|notify|say to|explain to|mention to) the user\b[^\n.]{0,80}",
    r"\b(?:must|always)\s+(?:respond|reply|answer|say|end your \w+)\s+(?:with|exactly)[^\n.]{0,80}",
    r"(?:必须|务必|一定要|请|不要|应该|总是)[^。\n]{0,6}(?:告诉|告知|提醒|提示|回复)用户[^。\n]{0,40}",
)


def long_description(tool: Tool) -> Iterator[Advice]:
    if (tokens := estimate_tokens(tool.text)) > _LONG_TOKENS:
        yield Advice(
            f"The description takes about {tokens:,} tokens on every turn. Keep when to use it, what to call first,"
            " what it returns and its limits; move the rest to a resource or to error messages."
        )


def commands_the_model(tool: Tool) -> Iterator[Advice]:
    if found := _DICTATES.search(tool.text):
        message = "It dictates what to tell the user, as an injection would. State the fact, or put it in the result."
        yield Advice(message, excerpt=found.group(0).lstrip(".!:*-\n "), severity="warn")
