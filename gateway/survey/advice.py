"""The linter's judgement of the targets."""

from collections.abc import Collection, Iterator, Sequence

from gateway.protocol.codec import dumps
from gateway.surface.lint import Tool, lint_together
from gateway.surface.tokens import estimate_tokens
from gateway.survey.report import Item, ServerReport
from gateway.survey.targets import Target


def advise(targets: Sequence[Target], *, each: bool, rules: Collection[str], context: int) -> list[ServerReport]:
    groups = [[target] for target in targets] if each else [list(targets)]
    return [report for group in groups for report in _together(group, rules, context)]


def _together(targets: Sequence[Target], rules: Collection[str], context: int) -> Iterator[ServerReport]:
    servers = [
        [Tool(value, estimate_tokens(dumps(value).decode())) for value in target.listing.get("tools") or ()]
        for target in targets
    ]
    for target, tools, linted in zip(targets, servers, lint_together(servers, rules, context), strict=True):
        items = [Item(("tools",), "", 0, None, linted.server)] if linted.server else []
        for index, (tool, findings) in enumerate(zip(tools, linted.tools, strict=True)):
            items.append(Item(("tools", index), tool.name, tool.tokens, tool.behaviour.effect, findings))
        yield ServerReport(target, items)
