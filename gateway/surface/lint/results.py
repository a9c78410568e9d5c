"""Rules on how much a tool returns."""

from collections.abc import Iterator

from gateway.effect.vocabulary import terms
from gateway.surface.lint.tool import Advice, Tool, pattern

_BOUNDS = terms("limit max maximum top count num size first last per take n k rows length results")
_PAGES = terms("page cursor offset skip after before next token start continuation marker pagination from since")
_LIMITS = terms("limit maxresults maxitems maxrows maxcount maxrecords maxmatches pagesize perpage")
# Collections that grow with use, unlike a server's voices, languages or regions.
_GROWING = terms(
    """user issue message file record log event order customer contact email task ticket document item comment post
    transaction invoice product note commit object row entry memory job run pod page article conversation payment
    alert incident asset member repository repo session execution"""
)
_SAYS_BOUND = pattern(r"\b(up to|at most|top|first|latest|last|max\w*|limit\w*)\b|paginat|最多|前\s*\d|分页")
_SAYS_CUT = pattern(r"truncat|paginat|has_?more|\b(total|cursor|offset|next|narrow|refine)|截断|分页|总数|下一页|更多")


def unbounded_result(tool: Tool) -> Iterator[Advice]:
    lists = tool.verb in ("list", "search") or (tool.verb == "get" and "all" in tool.words)
    grows = not tool.nouns or tool.nouns[-1] in _GROWING or not tool.name.isascii()
    if not (lists and grows) or tool.behaviour.effect != "read" or _SAYS_BOUND.search(tool.all_text):
        return
    if not any(
        item.required
        or item.schema.get("type") == "object"
        or "$ref" in item.schema
        or not (_BOUNDS | _PAGES).isdisjoint(item.words)
        for item in tool.parameters
    ):
        yield Advice("One call can return everything. Add a `limit` with a default, and a `cursor`.", "/inputSchema")


def silent_truncation(tool: Tool) -> Iterator[Advice]:
    limit = next((item for item in tool.parameters if "".join(item.words) in _LIMITS), None)
    if limit is None or tool.behaviour.effect != "read" or _SAYS_CUT.search(tool.all_text):
        return
    if all(item is limit or _PAGES.isdisjoint(item.words) for item in tool.parameters):
        message = (
            f"`{limit.key}` cuts the result, and nothing says how to notice that or get the rest. Return a total or"
            " `has_more`, take an `offset`, and describe both."
        )
        yield Advice(message, limit.pointer)
