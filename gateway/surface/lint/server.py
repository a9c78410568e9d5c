"""Rules on a server's tools as a whole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gateway.surface.lint.tool import Advice, Tool, listed

_OPERATIONS = {
    word: group.split()[0]
    for group in ("create add post", "get read retrieve", "list", "update edit patch put", "delete remove")
    for word in group.split()
}


def too_many_tools(tools: Sequence[Tool]) -> Iterator[Advice]:
    if len(tools) >= 9:
        message = (
            f"It has {len(tools):,} tools, and models choose best among 5 to 8. Merge those that serve one task, or"
            " offer them in separate sets."
        )
        yield Advice(message, "", severity="warn" if len(tools) > 40 else "note")


def token_budget(tools: Sequence[Tool], total: int, context: int) -> Iterator[Advice]:
    """`total` includes the servers installed beside this one."""
    if total * 10 > context:
        own, costliest = sum(tool.tokens for tool in tools), sorted(tools, key=lambda tool: -tool.tokens)[:3]
        share = "" if own == total else f", {own:,} of them here"
        message = (
            f"Definitions take about {total:,} tokens{share}: over 10% of a context of {context:,}. Shorten or drop"
            f" {listed(tool.name for tool in costliest)} first."
        )
        yield Advice(message, "", severity="warn")


def endpoint_catalogue(tools: Sequence[Tool]) -> Iterator[Advice]:
    families: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for tool in tools:
        if tool.verb in _OPERATIONS and tool.nouns:
            families[tool.nouns][_OPERATIONS[tool.verb]] = tool.name
    full = [family for family in families.values() if len(family) >= 4]
    if len(full) >= 2 or any(len(family) == 5 for family in full):
        more = f", as do {len(full) - 1} more such sets" if len(full) > 2 else ""
        message = f"{listed(full[0].values())} mirror an API{more}. Offer a tool for each task, not each request."
        yield Advice(message, "")
